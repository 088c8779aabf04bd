"""The finding in plain words. Every sentence is chosen by the numbers that it speaks of."""

from typing import Any, NamedTuple

import pandas as pd

from facetrials.report.labels import had_insight, responders
from facetrials.statistics.caveats import FEW_OBSERVERS
from facetrials.statistics.results import Results
from facetrials.statistics.verdict import ALPHA, ranked_models
from facetrials.study.words import counted, listed, number, p_is, percent, sentences

AT_CEILING = 0.9  # a share of the ceiling from here up, if its interval reaches the ceiling too
MOST = 0.5  # a share of the ceiling that the whole interval must be above


class Finding(NamedTuple):
    headline: str
    detail: str


def finding(results: Results) -> Finding:
    summary, models = results.summary, ranked_models(results)
    if not summary.observers:
        return Finding(*_without_observers(results, models))
    who = responders(results) if summary.observers > 1 else "this observer"
    performance = (
        f"{counted(summary.observers, _observer(results))} "
        f"{'was' if summary.observers == 1 else 'were'} right on {percent(summary.accuracy)} of "
        f"trials, and the model{'s' * (len(models) > 1)} on {_model_accuracy(models)}."
    )
    if models["r2"].isna().all():
        reason = results.not_computed.get("r2", "")
        return Finding("No model can be fitted to these answers.", sentences(performance, reason))
    best = next(models.itertuples())
    if best.opposite or pd.isna(best.r2):
        reason = "In every fit, more evidence for a response goes with fewer such responses."
        return Finding(f"No model predicts the answers of {who}.", sentences(performance, reason))
    headline, support = _standing(results, models, best, who)
    alone = (
        summary.observers == 1 and "With one observer there is no noise ceiling to compare with."
    )
    detail = sentences(performance, _fit(results, best), support, _recovery(results, best), alone)
    return Finding(headline, detail)


def _observer(results: Results) -> str:
    source = results.selection.source
    return "participant" if source == "participant" else f"{source} observer"


def _model_accuracy(models: pd.DataFrame) -> str:
    ends = dict.fromkeys(percent(end) for end in models["accuracy"].agg(["min", "max"]))
    return f"{' to '.join(ends)} of items"


def _without_observers(results: Results, models: pd.DataFrame) -> tuple[str, str]:
    are = "model is" if len(models) == 1 else "models are"
    alone = f"The {are} right on {_model_accuracy(models)}."
    if sessions := len(results.selection.sessions):
        lost = "The only session was" if sessions == 1 else f"All {sessions} sessions were"
        reason = f"{lost} excluded, or had no answer to analyse: see the exclusions below."
        return "No observer is left to compare the models with.", sentences(reason, alone)
    return "There are no sessions yet.", alone


def _fit(results: Results, best: Any) -> str:
    ceiling = results.summary.ceiling
    explains = (
        f"The best fit, {best.model}, explains {percent(best.r2)} of the variation between items"
    )
    if pd.isna(ceiling):
        return f"{explains}."
    estimate = " (an estimate, which a model can pass)" if best.r2 > ceiling + 0.005 else ""
    return f"{explains}, where a perfect model could expect {percent(ceiling)}{estimate}."


def _standing(results: Results, models: pd.DataFrame, best: Any, who: str) -> tuple[str, str]:
    """The headline, and what it rests on."""
    ceiling, reliable = results.summary.ceiling, list(models["model"][models["reliable"]])
    if pd.isna(best.p_holm):
        return "These data are too few to test the models.", results.not_computed.get("p", "")
    test = f"corrected {p_is(best.p_holm)}"
    if not best.reliable:
        chance = f"It does not fit reliably better than the conditions alone would ({test})."
        if reliable:
            others = f"Within conditions, {listed(reliable)} did reliably predict the answers."
            return "The best-fitting model is not a reliable predictor.", f"{chance} {others}"
        return f"No model reliably predicts {who}, beyond differences between conditions.", chance
    support = f"It fits reliably better than chance ({test}), {_rivals(results, best.model)}"
    if pd.isna(ceiling) or ceiling <= 0:
        return f"The best model predicts the answers of {who} better than chance.", support
    share, within_reach = best.r2 / ceiling, not best.r2_high < ceiling
    if results.summary.observers < FEW_OBSERVERS or (within_reach and share < AT_CEILING):
        return f"The best model predicts {who}, but how fully is still uncertain.", support
    if within_reach:
        return f"The best model predicts {who} about as well as any model could.", support
    part = "most" if best.r2_low / ceiling > MOST else "only part"
    return f"The best model explains {part} of what {who} agree on.", support


def _rivals(results: Results, model: str) -> str:
    pairs, others = results.comparisons, len(results.models) - 1
    if not others:
        return "and no other model was tried."
    if pairs["p_holm"].isna().all():
        return "but the models cannot be compared with each other."
    beaten = int(((pairs["model_a"] == model) & (pairs["p_holm"] < ALPHA)).sum())
    if not beaten:
        return "but not reliably better than any other model."
    which = "every other model" if beaten == others else f"{beaten} of the {others} other models"
    return f"and better than {which}."


def _recovery(results: Results, best: Any) -> str:
    driver = results.selection.simulation
    if results.selection.source != "simulated":
        return ""
    # Where the target is always the right answer, the fit's intercept takes that knowledge up.
    varies = not results.experiment.task.target_is_correct(results.experiment.items).all()
    unexplained = ", which the model cannot explain" if varies else ""
    return sentences(
        "It is the model that drove the simulation."
        if driver == best.model
        else f"The simulation was driven by {driver}.",
        had_insight(results)
        and "To be this accurate, the observers were also given some knowledge of the right "
        f"answer{unexplained}.",
    )


def conditions_sentence(results: Results) -> str:
    """Which levels of each factor differ in accuracy."""
    parts = []
    for factor, tests in results.condition_tests.dropna(subset="p_holm").groupby(
        "factor", sort=False
    ):
        found = tests[tests["p_holm"] < ALPHA]
        pairs = [
            "“{}” above “{}”".format(
                *(test.level_a, test.level_b)[:: 1 if test.difference > 0 else -1]
            )
            for test in found.itertuples()
        ]
        if not pairs:
            parts.append(f"No two {factor}s differ reliably in accuracy.")
        elif len(pairs) <= 3:
            parts.append(f"Accuracy differs reliably by {factor}: {listed(pairs)}.")
        else:
            parts.append(
                f"Accuracy differs reliably in {len(pairs)} of the {len(tests)} pairs of {factor}s."
            )
    return sentences(*parts)


def learning_sentence(results: Results) -> str:
    for test in results.learning.dropna(subset="difference").itertuples():
        halves = (
            f"Accuracy was {percent(test.first_half, 1)} in the first half of a session and "
            f"{percent(test.second_half, 1)} in the second"
        )
        if pd.isna(test.p):
            return f"{halves}."
        change = "rise" if test.difference > 0 else "fall"
        verdict = f"a reliable {change}" if test.p < ALPHA else "no reliable change"
        return (
            f"{halves}: {verdict} (t({test.df:.0f})\u00a0=\u00a0{number(test.t)}, {p_is(test.p)})."
        )
    return ""
