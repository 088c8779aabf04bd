"""What the report says of people's performance: by condition, and over a session."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from facetrials.report import labels
from facetrials.statistics.results import Results
from facetrials.statistics.verdict import ALPHA, ranked_models
from facetrials.study.words import listed, number, p_is, percent, sentences

MOST_NAMED_EFFECTS = 6
_MEASURES = {"accuracy": "accuracy", "d_prime": "d′", "rt_correct_ms": "correct RT"}


def effects_sentence(results: Results) -> str:
    """Which effects hold for other faces too, and which only for those that were shown."""
    measures: dict[tuple[str, str], list[str]] = {}  # what was found -> on which measures
    for measure, tests in results.effects.groupby("measure", sort=False):
        general = tests["p_faces"] < ALPHA
        found = _named(tests, general), _named(tests, (tests["p_gg"] < ALPHA) & ~general)
        measures.setdefault(found, []).append(_MEASURES[str(measure)])
    parts: list[object] = []
    for (general, only_here), names in measures.items():
        on = listed(names)
        parts += [
            general and f"There is a reliable effect of {general} on {on}.",
            only_here
            and f"With these faces there is an effect of {only_here} on {on}, which was not shown "
            "to hold for other faces.",
            not (general or only_here) and f"There is no reliable effect on {on}.",
        ]
    return sentences(*parts)


def _named(tests: pd.DataFrame, chosen: "pd.Series[bool]") -> str:
    if chosen.sum() > MOST_NAMED_EFFECTS:
        return f"{chosen.sum()} of the {len(tests)} factors and interactions"
    return listed(tests["effect"][chosen])


def conditions_sentence(results: Results) -> str:
    """Which levels of each factor differ in accuracy."""
    parts, alike = [], []
    tested = results.condition_tests.dropna(subset="p_holm").query("factor != 'answer'")
    for factor, tests in tested.groupby("factor", sort=False):
        found = tests[tests["p_holm"] < ALPHA]
        pairs = [
            "“{}” above “{}”".format(
                *(test.level_a, test.level_b)[:: 1 if test.difference > 0 else -1]
            )
            for test in found.itertuples()
        ]
        if not pairs:
            alike.append(factor)
        elif len(pairs) <= 3:
            parts.append(f"Accuracy differs reliably by {factor}: {listed(pairs)}.")
        else:
            parts.append(
                f"Accuracy differs reliably by {factor}, in {len(pairs)} of {len(tests)} pairs."
            )
    none = alike and f"No two levels of {listed(alike, 'or')} differ reliably in accuracy."
    return sentences(*parts, none)


def answers_sentence(results: Results) -> str:
    """In a same–different task, whether observers leant towards one response."""
    conditions, tests = (
        table[table["factor"] == "answer"]
        for table in (results.conditions, results.condition_tests)
    )
    if len(conditions) < 2 or not results.dataset.judgement.same_different:
        return ""
    rates = (f"{percent(c.accuracy, 1)} on “{c.level}” trials" for c in conditions.itertuples())
    verdicts = (
        f": {'a' if p < ALPHA else 'no'} reliable difference over observers and faces ({p_is(p)})"
        for p in tests["p"].dropna()
    )
    return f"Accuracy was {listed(rates)}{''.join(verdicts)}."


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


class ByLevel(NamedTuple):
    """One factor's tables."""

    people: pd.DataFrame  # level × measure
    accuracy: pd.DataFrame  # model × level, as are the others
    area: pd.DataFrame
    fit: pd.DataFrame  # `r2_beyond`, with the sign of the slope
    fit_low: pd.DataFrame  # its 95% interval, signed in the same way
    fit_high: pd.DataFrame
    items: "pd.Series[float]"  # that were answered at each level
    ceiling: "pd.Series[float]"


def by_level(results: Results, factor: str) -> ByLevel:
    models, levels = list(ranked_models(results)["model"]), labels.levels(results, factor)

    def own(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["factor"] == factor].rename(columns={"responder": "model"})

    def wide(table: pd.DataFrame, values: str) -> pd.DataFrame:
        table = table.pivot(index="model", columns="level", values=values)
        return table.reindex(index=models, columns=levels).dropna(how="all")

    def signed_square(r: str) -> pd.DataFrame:
        return wide(fits.assign(signed=fits[r] * fits[r].abs()), "signed")

    effects, fits = own(results.model_effects), own(results.models_by_level)
    if effects.empty:  # nobody has answered, so the levels are only those of the items
        cells = own(results.response_rates)
        cells = cells.assign(right=cells["accuracy"] * cells["items"])
        sums = cells.groupby(["model", "level"], as_index=False)[["right", "items"]].sum()
        effects = sums.assign(accuracy=sums["right"] / sums["items"], area=np.nan)
    return ByLevel(
        own(results.conditions).set_index("level").reindex(levels),
        wide(effects, "accuracy"),
        wide(effects, "area"),
        signed_square("r_beyond"),
        signed_square("r_beyond_low").reindex(models),
        signed_square("r_beyond_high").reindex(models),
        fits.groupby("level")["items"].first().reindex(levels),
        fits.groupby("level")["ceiling_beyond"].first().reindex(levels),
    )
