"""What a reader must be told: which figures could not be computed and why, and what to heed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from facetrials.statistics.bootstrap import MIN_IDENTITIES
from facetrials.statistics.results import Results
from facetrials.statistics.verdict import ALPHA
from facetrials.study.errors import some

FEW_OBSERVERS = 8


def explained(results: Results) -> Results:
    return replace(results, not_computed=dict(_gaps(results)), notes=list(_notes(results)))


def _gaps(results: Results) -> Iterator[tuple[str, str]]:
    summary, models = results.summary, results.models
    if not summary.observers:
        yield "people", f"{_why_nobody(results)} Only the models' own accuracy can be given."
        return
    if summary.observers == 1:
        yield (
            "split_half",
            "With one observer there is no split-half consistency, no noise ceiling, and no "
            "interval or test over observers. Each item's rate is 0 or 1, which keeps r² low.",
        )
    elif np.isnan(summary.split_half_r2):
        yield (
            "split_half",
            "There is no split-half consistency or noise ceiling: the observers have too few "
            "items in common, or answer them all alike.",
        )
    if results.learning.empty:
        yield "learning", "There is no learning test: nobody answered in both halves of a session."
    tests = results.condition_tests
    if (tests["p"].isna() & tests["p_paired"].notna()).any():
        yield (
            "condition_tests",
            "Conditions are compared for these very photographs only: a test over faces needs "
            f"{MIN_IDENTITIES} sample identities, and several answered items of the same kind.",
        )
    if models["r2"].isna().all():
        yield (
            "r2",
            "There is no r²: it needs at least 3 answered items, and some difference between "
            "them in how they were answered.",
        )
        return
    if len(untested := models.loc[models["p"].isna(), "model"]):
        yield (
            "p",
            f"There is no p-value for {some(untested, 3)}: that needs {MIN_IDENTITIES} face "
            "identities, and several answered items of the same kind.",
        )
    if models["r2_low"].isna().all():
        yield (
            "bootstrap",
            "There are no intervals for r², comparisons of models or cross-validated windows: "
            f"they need answered items with at least {MIN_IDENTITIES} sample identities.",
        )
    settings = results.experiment.settings.analysis
    if results.best_windows.empty:
        reason = "no PCA model is chosen" if settings.windows else "[analysis] windows is false"
        yield "windows", f"There is no moving window, since {reason}."
    elif results.best_windows["p"].isna().all():
        reason = (
            "there are too few items, or too few people with the same group and photographs"
            if settings.window_permutations
            else "[analysis] window_permutations is 0"
        )
        yield "window_chance", f"The best windows have no chance level, since {reason}."


def _why_nobody(results: Results) -> str:
    if not results.selection.sessions:
        return f"{results.name} has no sessions yet."
    if results.exclusions.empty:
        return "No main trial has been answered."
    return (
        f"The exclusion rules leave no answers ({some(results.exclusions['rule'].unique(), 10)}). "
        "exclusions.csv says why, with_and_without.csv has the results without them, and "
        "[analysis] in experiment.toml changes them."
    )


def _notes(results: Results) -> Iterator[str]:
    selection, summary, models = results.selection, results.summary, results.models
    yield from selection.set_aside
    if len(selection.protocols) > 1:
        yield f"As asked, sessions with different settings are pooled: {some(selection.protocols)}."
    if selection.visit > 1:
        yield f"These sessions are retests: each observer's visit {selection.visit}."
    ids = Counter(session.record.participant.casefold() for session in selection.sessions)
    if twice := [name for name, count in ids.items() if count > 1]:
        yield f"Several sessions have the id {some(twice)}. Each is counted as another observer."
    if summary.observers and not results.exclusions.empty:
        yield (
            f"Excluded: {summary.observers_excluded} of {len(selection.sessions)} session(s), and "
            f"{summary.trials_excluded} answer(s) in all. exclusions.csv says why."
        )
    if 1 < summary.observers < FEW_OBSERVERS:
        yield f"With only {summary.observers} observers, r² is low and its ceiling is uncertain."
    if summary.observers and (unanswered := int((results.items["answered"] == 0).sum())):
        yield f"{unanswered} item(s) have no answer, and are left out of every r²."
    if len(backwards := models.loc[(models["slope"] < 0) & (models["p_holm"] < ALPHA), "model"]):
        yield f"People do the opposite of what {some(backwards)} predicts: its slope is negative."
    if len(robust := models.loc[models["p_method"] == "jackknife", "model"]):
        yield (
            f"The p-value of {some(robust, 3)} is from a jackknife over identities, which is more "
            "cautious. Relabelling needs distances for every sample and test image, and enough "
            "people with the same group and photographs."
        )
