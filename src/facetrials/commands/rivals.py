"""The distances of rival models, for `design` to choose items by and for `power` to plan with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from facetrials.data.model_distances import experiment_distances
from facetrials.data.outside.joining import FOLDER, outside_models, with_outside
from facetrials.designs.experiment import Experiment
from facetrials.simulation.rivals import Rivals, redesigned
from facetrials.study.distances.table import Pairs
from facetrials.study.errors import StudyError, some


def find_rivals(experiment: Experiment, named: Sequence[str] = (), **for_distances: Any) -> Rivals:
    """The named models, or else all that there are. No item list is needed."""
    outside, nothing = outside_models(experiment.study), Pairs.listed([], [])
    ours = [model for model in named if model not in outside]
    table = experiment_distances(experiment, ours, **for_distances)
    table = with_outside(table, experiment, shown=nothing)
    if absent := some(model for model in named if model not in table.values):
        raise StudyError(" ".join([f"There are no distances for {absent}.", *table.notes]))
    return Rivals(experiment, table, list(named or table.values))


def rivals_to_separate(experiment: Experiment, **for_distances: Any) -> Rivals:
    """Those of `[design] separate`, each with a distance for every pair that could be shown."""
    rivals = find_rivals(
        redesigned(experiment), experiment.settings.design.separate, **for_distances
    )
    for model in rivals.models:
        if (lacking := np.flatnonzero(np.isnan(rivals.table.values[model]))).size:
            samples, tests = (side[lacking] for side in rivals.table.pairs.names())
            pairs = some(f"({a}, {b})" for a, b in zip(samples, tests, strict=True))
            raise StudyError(
                f"[design] separate names {model}, which needs a distance for every pair in "
                f"{experiment.study.distances_file(experiment.name)}. Its "
                f"table in {FOLDER} lacks {len(lacking)}: {pairs}."
            )
    return rivals
