"""What the choice of faces adds to the error of an estimate over observers.

Everyone sees the same faces, so a test over observers takes a few hard photographs for an effect.
Observers and faces are crossed clusters: the variance is that over observers, plus that over
faces, less that of single answers, which both include (Cameron, Gelbach and Miller 2011).
"""

import numpy as np

from facetrials.statistics.item_design import ItemDesign
from facetrials.statistics.logistic import MIN_ITEMS
from facetrials.study.metrics import Floats


def added_by_faces(design: ItemDesign, by_item: Floats, by_answer: float) -> float:
    """The variance to add to that over observers. NaN if there are too few faces to tell.

    `by_item` has, for each item on its last axis, the sum of its answers' shares in the error.
    `by_answer` is the sum of those shares' squares. Any further estimates are added up.
    """
    cells, clusters = design.cells, design.clusters
    if not clusters.are_enough or cells.residual_df < MIN_ITEMS:
        return np.nan
    # The factors' levels are fixed, so differences between cells are no sampling error.
    within = cells.residuals(by_item) * np.sqrt(by_item.shape[-1] / cells.residual_df)
    return max(float(clusters.variance(within).sum()) - by_answer, 0.0)
