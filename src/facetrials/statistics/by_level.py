"""Models at each level of each factor: their fit there, and their own accuracy beside people's."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from facetrials.statistics.answers import Answers
from facetrials.statistics.columns import as_table
from facetrials.statistics.conditions import MAX_COMPARED_LEVELS
from facetrials.statistics.item_design import ItemDesign
from facetrials.statistics.means import mean
from facetrials.statistics.model_fits import ModelFits
from facetrials.statistics.ratings import area_under_roc
from facetrials.statistics.split_half import split_counts

_SPLITS = 200


def _levels(answers: Answers) -> Iterator[tuple[dict[str, str], Answers]]:
    for factor in answers.dataset.factors if answers.dataset.models else ():
        codes, levels = answers.levels(factor)
        if factor != "answer" and 1 < len(levels) <= MAX_COMPARED_LEVELS:
            for code, level in enumerate(levels):
                yield {"factor": factor, "level": level}, answers.only(codes == code)


def model_fits_by_level(design: ItemDesign, answers: Answers) -> pd.DataFrame:
    parts, seed = [], design.settings.seed
    for label, own in _levels(answers):
        fits = ModelFits.of(design, own.by_item["targets"], own.by_item["answered"])
        if fits.possible:
            counts = own.counts("targets"), own.counts("answered")
            halves = split_counts(*counts, design.truth, _SPLITS, seed, most_exact=_SPLITS)
            sizes = {"observers": halves.observers, "items": len(fits.trials)}
            table = pd.concat([fits.lines, fits.beyond_tests], axis=1).reset_index(names="model")
            parts.append(table.assign(**label, **sizes, ceiling_beyond=halves.ceiling_beyond))
    return as_table("models_by_level", pd.concat(parts) if parts else ())


def model_effects(design: ItemDesign, answers: Answers, thresholds: pd.Series) -> pd.DataFrame:
    """Each model keeps one threshold throughout, as an observer who cannot foresee the level."""
    rows, truth = [], design.truth
    for label, own in _levels(answers):
        shown = own.by_item["shown"] > 0
        people = mean(own.by_observer()["accuracy"]).value
        rows.append(label | {"responder": "people", "accuracy": people})
        for (model, threshold), evidence in zip(thresholds.items(), design.evidence, strict=True):
            accuracy = ((evidence > threshold) == truth)[shown].mean()
            area = area_under_roc(evidence[shown], truth[shown], np.zeros(shown.sum(), int))[0]
            rows.append(label | {"responder": model, "accuracy": accuracy, "area": area})
    table = as_table("model_effects", rows)
    first = table.groupby(["responder", "factor"])["accuracy"].transform("first")
    return table.assign(change=table["accuracy"] - first)
