"""The distances of rival models, ours and outside ones, before any item has been chosen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from facetrials.data.model_distances import experiment_distances
from facetrials.data.outside.joining import FOLDER, outside_models, with_outside
from facetrials.designs.experiment import Experiment
from facetrials.study.distances.table import DistanceTable, Pairs
from facetrials.study.errors import StudyError, some


def rival_distances(
    experiment: Experiment, named: Sequence[str], **for_distances: Any
) -> DistanceTable:
    """Of the named models, or else of all that there are."""
    outside, nothing = outside_models(experiment.study), Pairs.listed([], [])
    ours = [model for model in named if model not in outside]
    table = experiment_distances(experiment, ours, **for_distances)
    table = with_outside(table, experiment, shown=nothing)
    if absent := some(model for model in named if model not in table.values):
        raise StudyError(" ".join([f"There are no distances for {absent}.", *table.notes]))
    return table


def require_every_pair(experiment: Experiment, table: DistanceTable, models: Sequence[str]) -> None:
    """To choose items, a model needs a distance for each pair that could be shown."""
    for model in models:
        if (lacking := np.flatnonzero(np.isnan(table.values[model]))).size:
            samples, tests = (side[lacking] for side in table.pairs.names())
            pairs = some(f"({a}, {b})" for a, b in zip(samples, tests, strict=True))
            raise StudyError(
                f"[design] separate names {model}, which needs a distance for every pair in "
                f"{experiment.study.distances_file(experiment.name)}. Its "
                f"table in {FOLDER} lacks {len(lacking)}: {pairs}."
            )
