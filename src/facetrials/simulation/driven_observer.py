"""A simulated observer whom the driving model explains better than any other model does.

An observer whose model is too often wrong is given insight into the right answer. A similar model
that is right a little more often would take the credit for that insight, and outscore the driver.
So the insight is cleared of what such rivals know beyond the driver.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import root

from facetrials.designs.experiment import Experiment
from facetrials.simulation.observer import Bools, Observer, fit_observer
from facetrials.statistics.logistic import fit_logistic
from facetrials.study.distances import DistanceTable, Floats

_CLEAR_LEAD = 0.03  # in r²


@dataclass(frozen=True)
class Driven:
    observer: Observer
    followed: Floats  # the driver's evidence, shifted against the rivals' if need be
    truth: Bools  # on which items the target response is correct

    @property
    def p_target(self) -> Floats:
        return self.observer.p_target(self.followed, self.truth)


def driven_by(model: str, experiment: Experiment, table: DistanceTable, accuracy: float) -> Driven:
    """The table's other models are the rivals."""
    task, driver = experiment.task, experiment.evidence(table, model)
    truth = task.target_is_correct(experiment.items)
    plain = Driven(fit_observer(driver, truth, task.threshold, accuracy), driver, truth)
    rivals = np.array([experiment.evidence(table, m) for m in table.matrices if m != model])
    if not (plain.observer.insight and plain.observer.slope and len(rivals)):
        return plain
    cleared: list[int] = []
    tried = [(_undue_credit(plain.p_target, driver, rivals), plain)]
    while (credit := tried[-1][0]).max() > 1e-6 and credit.argmax() not in cleared:
        cleared.append(int(credit.argmax()))
        if not (solved := _unrelated_to(rivals[cleared], plain, accuracy)):
            break
        tried.append((_undue_credit(solved.p_target, driver, rivals), solved))
    return min(tried, key=lambda each: each[0].max())[1]


def _undue_credit(rates: Floats, driver: Floats, rivals: Floats) -> Floats:
    """By how much the driver's lead over each rival falls short of clear, or of half its due."""
    own = fit_logistic(driver, rates, 1)
    due_lead = own.r2 * (1 - fit_logistic(rivals, own.predict(driver), 1).r2)
    return np.minimum(due_lead / 2, _CLEAR_LEAD) - (own.r2 - fit_logistic(rivals, rates, 1).r2)


def _unrelated_to(rivals: Floats, plain: Driven, accuracy: float) -> Driven | None:
    """One in whom what the driver leaves unexplained is uncorrelated with each rival, if any."""
    driver, truth = plain.followed, plain.truth
    line = np.column_stack([np.ones(len(driver)), driver - driver.mean()])
    beyond = rivals - (line @ np.linalg.lstsq(line, rivals.T)[0]).T
    beyond /= beyond.std(axis=1, keepdims=True)

    def candidate(values: Floats) -> Driven:
        observer = replace(plain.observer, insight=float(values[0]))
        return Driven(observer, driver - values[1:] @ beyond / observer.slope, truth)

    def errors(values: Floats) -> Floats:
        p = candidate(values).p_target
        unexplained = p - fit_logistic(driver, p, 1).predict(driver)
        return np.r_[np.where(truth, p, 1 - p).mean() - accuracy, beyond @ unexplained / len(p)]

    found = root(errors, np.r_[plain.observer.insight, np.zeros(len(rivals))], method="lm")
    return candidate(found.x) if np.abs(found.fun).max() < 1e-5 else None
