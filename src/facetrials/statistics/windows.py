"""The moving window: a PCA model's r² from each contiguous run of components.

Every window is fitted to the real data. Under a relabelling, or in a fold of cross-validation,
only the best window matters. There all windows are ranked by their linear r², which one matrix
product gives, and the logistic fit is made for the leading ones.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from facetrials.judgement import DistanceTo
from facetrials.statistics.cells import Cells
from facetrials.statistics.item_design import Pairs
from facetrials.statistics.logistic import correlation, fit_logistic
from facetrials.study.metrics import Floats

MAX_EDGES = 150  # with more components than this, windows start and end on every k-th
LEADERS = 16
_BATCH_VALUES = 150_000
_TILE_VALUES, _TILE_SIDES = 500_000, (4, 17)  # pairs × windows; the fewest and most starts


def window_edges(components: int) -> np.ndarray:
    """How many components lie before each place where a window may start or end."""
    step = -(-components // MAX_EDGES)
    return np.append(np.arange(0, components, step), components)


class _PairSums:
    """Running sums over components, from which any window's distance is one subtraction."""

    def __init__(self, weights: Floats, metric: str, pairs: np.ndarray) -> None:
        shown, sides = np.unique(np.divmod(pairs, len(weights)), return_inverse=True)
        weights, self.sides = weights[shown], sides.reshape(2, -1)
        a, b = weights[self.sides]
        self.is_angle = metric == "cosine"
        self.of_pairs = _running_sums(a * b if self.is_angle else (a - b) ** 2)
        self.of_images = _running_sums(weights**2)

    def of_all_pairs(self, starts: np.ndarray, stops: np.ndarray, dtype: type) -> np.ndarray:
        """Distances as pairs × windows. It is quick where the windows share most of their edges."""
        edges = np.union1d(starts, stops)
        inside = (starts <= edges[:-1, None]) & (edges[1:, None] <= stops)
        covers: np.ndarray = inside.astype(dtype)

        def in_windows(running: Floats) -> np.ndarray:
            return np.diff(running[edges], axis=0).astype(dtype).T @ covers

        sums = in_windows(self.of_pairs)
        if not self.is_angle:
            return np.sqrt(sums, out=sums)
        lengths = np.sqrt(in_windows(self.of_images))
        return _angle(sums, *(lengths.take(side, axis=0) for side in self.sides))

    def at(self, pairs: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Floats:
        """Distances of some pairs, on the last axis, in windows on the axes before it."""

        def in_windows(running: Floats, columns: np.ndarray) -> Floats:
            low, high = (edges[..., None] * running.shape[1] for edges in (starts, stops))
            return running.take(high + columns) - running.take(low + columns)

        sums = in_windows(self.of_pairs, pairs)
        if not self.is_angle:
            return np.sqrt(sums)
        return _angle(sums, *(np.sqrt(in_windows(self.of_images, s[pairs])) for s in self.sides))


def _running_sums(terms: Floats) -> Floats:
    """Edges × rows, from rows × components."""
    return np.pad(terms.cumsum(axis=1), ((0, 0), (1, 0))).T[window_edges(terms.shape[1])].copy()


def _angle(products: np.ndarray, lengths: np.ndarray, other_lengths: np.ndarray) -> np.ndarray:
    """Works in place."""
    lengths *= other_lengths
    lengths += 1e-30
    products /= lengths
    cosines = products.clip(-1, 1, out=products)
    return _rough_arccos(cosines) if cosines.dtype == np.float32 else np.arccos(cosines)


def _rough_arccos(cosines: np.ndarray) -> np.ndarray:
    """Within 7e-5 (Abramowitz and Stegun 4.4.45), which will do for ranking, and far quicker."""
    size = np.abs(cosines)
    angles = size * -0.0187293
    for coefficient in (0.0742610, -0.2121144):
        angles += coefficient
        angles *= size
    angles += 1.5707288
    angles *= np.sqrt(np.subtract(1, size, out=size), out=size)
    angles -= np.pi / 2
    angles *= np.sign(cosines, out=size)
    angles += np.pi / 2
    return angles


@dataclass(frozen=True)
class WindowSearch:
    """One PCA model against one set of item counts. Windows are in order of start, then stop."""

    weights: Floats  # images × components; for Mahalanobis, in standard deviations
    metric: str
    evidence: Callable[[DistanceTo], Floats]  # the task's
    pairs: Pairs
    targets: Floats
    trials: Floats
    cells: Cells

    @cached_property
    def _spans(self) -> tuple[np.ndarray, ...]:
        return np.triu_indices(len(window_edges(self.weights.shape[1])), 1)

    @property
    def first_and_last(self) -> tuple[np.ndarray, np.ndarray]:
        """Each window's components, counted from 1."""
        edges = window_edges(self.weights.shape[1])
        return edges[self._spans[0]] + 1, edges[self._spans[1]]

    def r2_of_all_components(self) -> float:
        sums, pairs = self._sums(self.pairs)
        whole = np.array(len(window_edges(self.weights.shape[1])) - 2)
        return float(
            fit_logistic(self._evidence_at(sums, pairs, whole), self.targets, self.trials).r2
        )

    def fit_all(self) -> Floats:
        sums, pairs = self._sums(self.pairs)
        r2 = np.empty(len(self._spans[0]))
        for windows, distances in self._tiles(sums, float):
            evidence = np.ascontiguousarray(self._evidence_from(distances, pairs))
            r2[windows] = fit_logistic(evidence, self.targets, self.trials).r2
        return r2

    def cross_validate(self, folds: np.ndarray) -> float:
        """r² of each fold's items as predicted by the window and the fit best for the others."""
        sums, pairs = self._sums(self.pairs)
        rates, training = self.targets / self.trials, folds != np.unique(folds)[:, None]
        weights = training / training.sum(axis=1, keepdims=True)
        centred = weights * (rates - (weights @ rates)[:, None])
        scores = np.empty((len(training), len(self._spans[0])))
        for windows, distances in self._tiles(sums, float):
            x = self._evidence_from(distances, pairs).T
            x = x - x.mean(axis=0)
            variance = weights @ (x * x) - (weights @ x) ** 2
            scores[:, windows] = (centred @ x) ** 2 / np.where(variance > 0, variance, np.inf)
        candidates = self._evidence_at(sums, pairs, _leaders(scores))
        fits = fit_logistic(candidates, self.targets, self.trials, training[:, None])
        best = np.nan_to_num(fits.r2).argmax(axis=1)
        predicted = fits.predict(candidates)[np.arange(len(best)), best]
        return float(correlation(predicted.T[~training.T], rates).clip(min=0) ** 2)

    def best_by_chance(self, relabelled: Pairs) -> Floats:
        """The best window's r² under each relabelling, from pairs that are relabellings × items."""
        sums, both = self._sums({c: np.vstack([self.pairs[c], relabelled[c]]) for c in self.pairs})
        real = {column: places[0] for column, places in both.items()}
        others = {column: places[1:] for column, places in both.items()}
        leaders = _leaders(self._linear_scores(sums, real, others))
        size = max(1, _BATCH_VALUES // (LEADERS * len(self.targets)))
        best = []
        for start in range(0, len(leaders), size):
            windows = leaders[start : start + size]
            batch = {column: p[start : start + size, None] for column, p in others.items()}
            evidence = self.cells.match_moments(
                self._evidence_at(sums, batch, windows), self._evidence_at(sums, real, windows)
            )
            best.append(fit_logistic(evidence, self.targets, self.trials).r2.max(axis=1))
        return np.concatenate(best)

    def _sums(self, pairs: Pairs) -> tuple[_PairSums, Pairs]:
        """Sums for just these pairs, and the pairs as rows of those sums."""
        stacked = np.array(list(pairs.values()))
        needed, places = np.unique(stacked, return_inverse=True)
        rows = dict(zip(pairs, places.reshape(stacked.shape), strict=True))
        return _PairSums(self.weights, self.metric, needed), rows

    def _tiles(self, sums: _PairSums, dtype: type) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """All windows, in sets that start and stop near each other, and each set's distances."""
        side = int(np.clip(np.sqrt(_TILE_VALUES / sums.sides.shape[1]), *_TILE_SIDES))
        starts, stops = self._spans
        tiles = starts // side * len(starts) + (stops - 1) // side
        for tile in np.unique(tiles):
            windows = np.flatnonzero(tiles == tile)
            yield windows, sums.of_all_pairs(starts[windows], stops[windows], dtype)

    def _evidence_from(self, distances: np.ndarray, pairs: Pairs) -> np.ndarray:
        """Windows × items. In memory items come first, so that gathering copies whole rows."""
        return self.evidence(lambda column: distances.take(pairs[column], axis=0).T)

    def _evidence_at(self, sums: _PairSums, pairs: Pairs, windows: np.ndarray) -> Floats:
        starts, stops = (ends[windows] for ends in self._spans)
        return self.evidence(lambda column: sums.at(pairs[column], starts, stops))

    def _linear_scores(self, sums: _PairSums, real: Pairs, relabelled: Pairs) -> np.ndarray:
        """Relabellings × windows, in proportion to |r| of rates and moment-matched evidence.

        Relabellings give the same items over and over. So evidence is found once for each distinct
        item, and a relabelling's sums over its own items are a sparse product with that.
        """
        rates = self.targets / self.trials
        rates = rates - rates.mean()
        distinct, places = _distinct_items(relabelled)
        count = len(places)
        weighted = _summing(np.vstack([self.cells.residuals(rates), self.cells.basis.T]), places)
        plain = _summing(np.ones((1, len(rates))), places)
        scores = np.empty((count, len(self._spans[0])), np.float32)
        for windows, distances in self._tiles(sums, np.float32):
            x = self._evidence_from(distances, real).astype(float)
            own = self.cells.residuals(x)
            length = np.linalg.norm(x - x.mean(axis=1, keepdims=True), axis=1).clip(min=1e-30)
            between, reach = (x - own) @ rates / length, np.linalg.norm(own, axis=1) / length

            other = self._evidence_from(distances, distinct).T
            products = (weighted @ other).reshape(-1, count, len(windows))
            with_rates, with_cells = products[0], products[1:]
            squares = plain @ np.square(other, out=other)
            within = squares - np.einsum("crw,crw->rw", with_cells, with_cells)
            along = with_rates / np.sqrt(np.where(within > 0, within, np.inf))
            scores[:, windows] = np.abs(between + reach * along)
        return scores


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
    rows, items = np.nonzero(weights)
    count = len(places)
    values = np.tile(weights[rows, items].astype(np.float32), count)
    at = (rows * count + np.arange(count)[:, None]).ravel(), places[:, items].ravel()
    return sparse.csr_array((values, at), (len(weights) * count, places.max() + 1))


def _leaders(scores: np.ndarray) -> np.ndarray:
    count = min(LEADERS, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]
