"""How often each kind of p-value is at most .05 when there is nothing to find.

    uv run python tests/simulations/false_positives.py STUDY [RUNS]

The study's own items and distances are kept. Each run draws new observers, whose answers depend
on the identities, the conditions and the photographs shown, and on no distance.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from facetrials.commands.design import ready
from facetrials.commands.distances import current_distances
from facetrials.statistics.behaviour import Behaviour
from facetrials.statistics.components import chance_levels, window_searches
from facetrials.statistics.conditions import condition_tests
from facetrials.statistics.item_design import ItemDesign
from facetrials.statistics.model_fits import ModelFits
from facetrials.statistics.relabelling import jackknife_p
from facetrials.study.layout import Study

OBSERVERS = 29
# Fewer resamples than the defaults, for speed. A relabelling test's level does not depend on them.
RESAMPLES = {"permutations": 100, "bootstraps": 100, "window_permutations": 19}


def design_of(study, name):
    experiment = ready(Study.open(study), name)
    return ItemDesign(experiment, current_distances(experiment), experiment.items)


def set_analysis(design, **values):
    task = design.experiment.task
    analysis = task.settings.analysis.model_copy(update=values)
    task.settings = task.settings.model_copy(update={"analysis": analysis})


def clustered(design, share, rng, cells_differ=True):
    """A value per item with variance 1, of which `share` is common to items that are alike."""

    def effect(*labels):
        codes = pd.factorize(np.array(list(map(hash, zip(*labels, strict=True)))))[0]
        return rng.normal(size=codes.max() + 1)[codes]

    items, (sample, *_, other) = design.items, design.people
    person = rng.normal(size=design.people.max() + 1)
    effects = [
        effect(sample),
        effect(other),
        (person[sample] + person[other]) / np.sqrt(2),
        effect(sample, items["condition"]),
        effect(other, items["condition"]),
    ]
    if cells_differ:
        effects.append(effect(items["condition"]))
        effects.append(effect(*(items[factor] for factor in design.experiment.task.factors)))
    common = np.sum(effects, axis=0) / np.sqrt(len(effects))
    return np.sqrt(share) * common + np.sqrt(1 - share) * rng.normal(size=len(items))


def null_fits(design, share, rng):
    """Items differ in how easy they are and, where there are two answers, in which they suggest."""
    truth = np.where(design.experiment.task.target_is_correct(design.items), 1, -1)
    log_odds = truth * (1.5 + clustered(design, share, rng))
    if np.ptp(truth):
        log_odds += clustered(design, share, rng) / 2
    trials = rng.binomial(OBSERVERS, 0.996, len(truth))
    return ModelFits(design, rng.binomial(trials, expit(log_odds)) * 1.0, trials * 1.0)


def null_answers(design, ease, rng):
    """Observers × items. Observers differ in skill, and in the conditions that suit them."""
    condition = pd.factorize(design.items["condition"])[0]
    own = rng.normal(size=(OBSERVERS, condition.max() + 2))
    right = rng.random((OBSERVERS, len(ease))) < expit(
        1.5 + ease + 0.5 * own[:, -1:] + 0.3 * own[:, condition]
    )
    return np.where(rng.random(right.shape) < 0.004, np.nan, right)


def models(design, share, rng):
    fits = null_fits(design, share, rng)
    rates, evidence = fits.hits / fits.trials, list(fits.evidence.values())
    return {
        "a model, by relabelling": fits.fits["p"],
        "a model, by jackknife": [
            jackknife_p(x, rates, design.cells, design.people) for x in evidence
        ],
        "(not ours) a model, items as independent": stats.pearsonr(evidence, rates, axis=-1).pvalue,
    }


def windows(design, share, rng):
    """One PCA model a run, drawn at random."""
    fits = null_fits(design, share, rng)
    searches = window_searches(fits)
    model = rng.choice(list(searches))
    return {"the best window": [chance_levels(fits, {model: searches[model]})[model]["p"]]}


def comparisons(design, share, rng):
    """Two models that are equally good: each is the truth, plus clustered errors of its own."""
    truth = clustered(design, share, rng)
    trials = np.full(len(truth), float(OBSERVERS))
    fits = ModelFits(design, rng.binomial(OBSERVERS, expit(1 + truth)) * 1.0, trials)
    errors = {model: clustered(design, share, rng, cells_differ=False) for model in "ab"}
    vars(fits)["evidence"] = {model: truth + 1.2 * error for model, error in errors.items()}
    return {"two models compared": fits.comparisons()["p"]}


def conditions(design, share, rng):
    """No level is harder than another: for faces in general, and then for these very items."""
    ease = clustered(design, share, rng, cells_differ=False)
    in_general = condition_tests(design, null_answers(design, ease, rng))
    by_person = rng.normal(size=design.people.max() + 1)[design.people[0]]
    cell = design.items.groupby(list(design.experiment.task.factors)).ngroup().to_numpy()
    place = pd.Series(by_person).groupby(cell).rank(method="first", pct=True).to_numpy()
    these_items = condition_tests(design, null_answers(design, 3 * (place - 0.5), rng))
    return {
        "two conditions": in_general["p"],
        "two conditions, paired, for these items": these_items["p_paired"],
        "(not ours) paired, read as about faces in general": in_general["p_paired"],
    }


def learning(design, share, rng):
    """Each observer meets the items in an order of their own, and learns nothing."""
    right = null_answers(design, clustered(design, share, rng), rng)
    order = rng.permuted(np.tile(np.arange(right.shape[1]), (OBSERVERS, 1)), axis=1)
    sessions = np.arange(OBSERVERS)
    trials = pd.DataFrame(
        {
            "session": sessions.repeat(right.shape[1]),
            "item": np.tile(design.items["item"], OBSERVERS),
            "trial": order.ravel() + 1,
            "correct": right.ravel(),
        }
    ).assign(attempt=1, answer="", rt_ms=1.0)
    return {"learning": Behaviour(design.experiment, sessions, trials).learning()["p"]}


SIMULATIONS = (models, windows, comparisons, conditions, learning)


def false_positives(simulation, design, share, runs, seed=0):
    """For each kind of test, runs × tests of whether p is at most .05."""
    rng, results = np.random.default_rng(seed), []
    for _ in range(runs):
        set_analysis(design, seed=int(rng.integers(2**31)), **RESAMPLES)
        results.append(simulation(design, share, rng))
    p_values = {kind: np.array([run[kind] for run in results]) for kind in results[0]}
    assert not any(np.isnan(p).any() for p in p_values.values())
    return {kind: p <= 0.05 for kind, p in p_values.items()}


def main(study, runs=1000):
    for name in Study.open(study).experiment_names():
        design = design_of(study, name)
        for seed, share in enumerate((0.3, 0.8)):
            print(f"{name}, {share:.0%} of item variance clustered, {runs} runs")
            for simulation in SIMULATIONS:
                for kind, false in false_positives(simulation, design, share, runs, seed).items():
                    by_run, worst = false.mean(axis=1), false.mean(axis=0).max()
                    print(
                        f"  {kind:52}{by_run.mean():6.1%} ± {1.96 * stats.sem(by_run):.1%}"
                        f"   the worst of {false.shape[1]}: {worst:.1%}",
                        flush=True,
                    )


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
