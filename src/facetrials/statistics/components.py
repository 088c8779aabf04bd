"""What a PCA model's components each give: the first ones kept, and the moving window."""

from collections.abc import Iterator
from functools import partial
from operator import call

import numpy as np
import pandas as pd

from facetrials.statistics.columns import as_table
from facetrials.statistics.model_fits import ModelFits
from facetrials.statistics.relabelling import permutation_p
from facetrials.statistics.windows import WindowSearch
from facetrials.study.distances import DistanceTable, Floats, PcaWeights, component_distances
from facetrials.study.parallel import parallel_map
from facetrials.study.settings.models import PAPER_MODELS

FOLDS = 5
_JOB_RELABELLINGS = 250


def pca_models(table: DistanceTable) -> Iterator[tuple[str, PcaWeights, str]]:
    """Each with its weights and its metric."""
    for model, matrix in table.matrices.items():
        space, _, metric = model.rpartition("-")
        if space in table.pca and model in PAPER_MODELS and not np.isnan(matrix).any():
            yield model, table.pca[space], metric


def r2_with_all_components(fits: ModelFits) -> dict[str, float]:
    return {
        model: fits.r2_of(component_distances(weights, metric, 1, len(weights.deviations)))
        for model, weights, metric in (pca_models(fits.design.table) if fits.possible else ())
    }


def window_searches(fits: ModelFits) -> dict[str, WindowSearch]:
    design, experiment = fits.design, fits.design.experiment
    if not (experiment.settings.analysis.windows and fits.possible):
        return {}
    data = (experiment.task.evidence, design.pairs, fits.hits, fits.trials, design.cells)
    return {model: WindowSearch(w, metric, *data) for model, w, metric in pca_models(design.table)}


def window_tables(fits: ModelFits, ceiling: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every window of every PCA model, and each model's best."""
    if not (searches := window_searches(fits)):
        return as_table("windows"), as_table("best_windows")
    chance = chance_levels(fits, searches)
    folds = np.unique(fits.design.people[0], return_inverse=True)[1] % FOLDS
    found = parallel_map(partial(_search, folds), list(searches.values()), "Moving windows")
    every, best = [], []
    for (model, search), (r2, r2_cv) in zip(searches.items(), found, strict=True):
        first, last = search.first_and_last
        every.append(pd.DataFrame({"model": model, "first": first, "last": last, "r2": r2}))
        best.append(
            every[-1].iloc[r2.argmax()].to_dict()
            | {"r2_cv": r2_cv, "ceiling": ceiling}
            | {"variance_explained": search.weights.explained.sum()}
            | chance.get(model, {})
        )
    return as_table("windows", pd.concat(every)), as_table("best_windows", best)


def chance_levels(
    fits: ModelFits, searches: dict[str, WindowSearch]
) -> dict[str, dict[str, float]]:
    """What each model's best window reaches with identities relabelled, and its p-value."""
    design = fits.design
    count = design.experiment.settings.analysis.window_permutations
    if not (count and fits.testable and design.can_relabel):
        return {}
    drawn = design.draw_relabellings(count)
    # The real labelling is put through the same search, which keeps p exact.
    stand_ins = np.vstack([np.arange(drawn.shape[1]), drawn])
    batches = np.array_split(stand_ins, max(1, round(len(stand_ins) / _JOB_RELABELLINGS)))
    pairs = [design.relabelled_pairs(batch) for batch in batches]
    jobs = [partial(search.best_by_chance, each) for search in searches.values() for each in pairs]
    best = np.concatenate(parallel_map(call, jobs, "Best windows by chance"))
    return {
        model: {
            "r2_chance": found[1:].mean(),
            "r2_chance_95": np.quantile(found[1:], 0.95),
            "p": permutation_p(found[0], found[1:]),
        }
        for model, found in zip(searches, best.reshape(len(searches), -1), strict=True)
    }


def _search(folds: np.ndarray, search: WindowSearch) -> tuple[Floats, float]:
    return search.fit_all(), search.cross_validate(folds) if folds.max() == FOLDS - 1 else np.nan
