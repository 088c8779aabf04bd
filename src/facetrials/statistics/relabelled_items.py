"""Sums over the items of many relabellings at once.

Relabellings give the same items over and over. So evidence is found once for each distinct item,
and a relabelling's sums over its own items are a sparse product with that.
"""

import numpy as np
from scipy import sparse

from facetrials.statistics.cells import Cells
from facetrials.statistics.item_design import Pairs
from facetrials.study.metrics import Floats


class RelabelledItems:
    def __init__(self, relabelled: Pairs, cells: Cells, rates: Floats) -> None:
        """The pairs are relabellings × items."""
        self.distinct, places = _distinct_items(relabelled)
        self.count = len(places)
        self._weighted = _summing(np.vstack([cells.residuals(rates), cells.basis.T]), places)
        self._plain = _summing(np.ones((1, len(rates))), places)

    def projections(self, evidence: np.ndarray) -> np.ndarray:
        """Relabellings × windows of (x · y) / ‖x‖, with evidence x and rates y about cells' means.

        `evidence` is the `distinct` items × windows, and is overwritten.
        """
        products = (self._weighted @ evidence).reshape(-1, self.count, evidence.shape[1])
        with_rates, with_cells = products[0], products[1:]
        squares = self._plain @ np.square(evidence, out=evidence)
        squares -= np.einsum("crw,crw->rw", with_cells, with_cells)
        return with_rates / np.sqrt(np.where(squares > 0, squares, np.inf))


def _distinct_items(relabelled: Pairs) -> tuple[Pairs, np.ndarray]:
    """Their pairs, and as relabellings × items the place of each item among them."""
    places = np.zeros_like(next(iter(relabelled.values())))
    for pairs in relabelled.values():
        codes = places * (pairs.max() + 1) + pairs
        _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
        places = inverse.reshape(pairs.shape)
    return {column: pairs.take(first) for column, pairs in relabelled.items()}, places


def _summing(weights: Floats, places: np.ndarray) -> sparse.csr_array:
    """The matrix that sums values of distinct items: for each row of weights, each relabelling."""
    used = [np.flatnonzero(row) for row in weights]
    count, rows = len(places), zip(weights.astype(np.float32), used, strict=True)
    values = np.concatenate([np.tile(row[items], count) for row, items in rows])
    columns = np.concatenate([places[:, items].ravel() for items in used])
    ends = np.repeat([len(items) for items in used], count).cumsum()
    return sparse.csr_array((values, columns, np.append(0, ends)), (len(ends), places.max() + 1))
