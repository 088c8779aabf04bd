"""The moving window: a PCA model's r² from each contiguous run of components.

Every window is fitted to the real data. Under a relabelling, or in a fold of cross-validation,
only the best window matters. There all windows are ranked by their linear r², which one matrix
product gives, and the logistic fit is made for the leading ones.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facetrials.judgement import DistanceTo
from facetrials.statistics.cells import Cells
from facetrials.statistics.item_design import Pairs
from facetrials.statistics.logistic import correlation, fit_logistic
from facetrials.study.metrics import Floats

MAX_EDGES = 150  # with more components than this, windows start and end on every k-th
LEADERS = 16
_BATCH_VALUES = 150_000


def window_edges(components: int) -> np.ndarray:
    """How many components lie before each place where a window may start or end."""
    step = -(-components // MAX_EDGES)
    return np.append(np.arange(0, components, step), components)


class _PairSums:
    """Running sums over components, from which any window's distance is one subtraction."""

    def __init__(self, weights: Floats, metric: str, pairs: np.ndarray) -> None:
        a, b = (weights[images] for images in np.divmod(pairs, len(weights)))
        terms = [a * b, a * a, b * b] if metric == "cosine" else [(a - b) ** 2]
        edges = window_edges(a.shape[1])
        self.sums = [np.pad(t.cumsum(axis=1), ((0, 0), (1, 0))).take(edges, axis=1) for t in terms]

    def starting_at(self, start: int, dtype: type) -> np.ndarray:
        """Pairs × the windows that start at this edge."""
        parts: np.ndarray = np.empty((len(self.sums), *self.sums[0][:, start + 1 :].shape), dtype)
        for sums, part in zip(self.sums, parts, strict=True):
            np.subtract(sums[:, start + 1 :], sums[:, start, None], out=part)
        return _distance(list(parts))

    def at(self, pairs: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Floats:
        rows = pairs * self.sums[0].shape[1]
        high, low = rows + stops[..., None], rows + starts[..., None]
        return _distance([sums.take(high) - sums.take(low) for sums in self.sums])


def _distance(parts: list[np.ndarray]) -> np.ndarray:
    """From a sum of squared differences; or the angle, from a product and two squared lengths."""
    if len(parts) == 1:
        return np.sqrt(parts[0], out=parts[0])
    cross, lengths, other_lengths = parts
    np.sqrt(lengths, out=lengths)
    lengths *= np.sqrt(other_lengths, out=other_lengths)
    cross /= np.maximum(lengths, 1e-30, out=lengths)
    return np.arccos(cross.clip(-1, 1, out=cross), out=cross)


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
        slabs = self._real_evidence(*self._sums(self.pairs))
        return np.concatenate([fit_logistic(x, self.targets, self.trials).r2 for x in slabs])

    def cross_validate(self, folds: np.ndarray) -> float:
        """r² of each fold's items as predicted by the window and the fit best for the others."""
        sums, pairs = self._sums(self.pairs)
        rates, training = self.targets / self.trials, folds != np.unique(folds)[:, None]
        weights = training / training.sum(axis=1, keepdims=True)
        centred = weights * (rates - (weights @ rates)[:, None])
        scores = []
        for x in self._real_evidence(sums, pairs):
            x = x - x.mean(axis=1, keepdims=True)
            variance = weights @ (x * x).T - (weights @ x.T) ** 2
            scores.append((centred @ x.T) ** 2 / np.where(variance > 0, variance, np.inf))
        candidates = self._evidence_at(sums, pairs, _leaders(np.hstack(scores)))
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

    def _from_slab(self, distances: np.ndarray, pairs: Pairs) -> np.ndarray:
        """Windows × … × items. In memory items come first, so that gathering copies whole rows."""
        return self.evidence(lambda test: distances.take(pairs[test].T, axis=0).T)

    def _real_evidence(self, sums: _PairSums, pairs: Pairs) -> Iterator[Floats]:
        for start in np.unique(self._spans[0]):
            yield np.ascontiguousarray(self._from_slab(sums.starting_at(start, float), pairs))

    def _evidence_at(self, sums: _PairSums, pairs: Pairs, windows: np.ndarray) -> Floats:
        starts, stops = (ends[windows] for ends in self._spans)
        return self.evidence(lambda column: sums.at(pairs[column], starts, stops))

    def _linear_scores(self, sums: _PairSums, real: Pairs, relabelled: Pairs) -> np.ndarray:
        """Relabellings × windows, in proportion to |r| of rates and moment-matched evidence."""
        rates = self.targets / self.trials
        rates = rates - rates.mean()
        probes = np.vstack([self.cells.residuals(rates), self.cells.basis.T]).astype(np.float32)
        count = len(next(iter(relabelled.values())))
        scores = []
        for start in np.unique(self._spans[0]):
            distances = sums.starting_at(start, np.float32)
            x = self._from_slab(distances, real).astype(float)
            own = self.cells.residuals(x)
            length = np.linalg.norm(x - x.mean(axis=1, keepdims=True), axis=1).clip(min=1e-30)
            between, reach = (x - own) @ rates / length, np.linalg.norm(own, axis=1) / length

            along, within = np.empty((2, count, len(x)), dtype=np.float32)
            size = max(1, _BATCH_VALUES // x.size)
            for first in range(0, count, size):
                batch = slice(first, first + size)
                other = self._from_slab(distances, {c: p[batch] for c, p in relabelled.items()})
                other = other.T.reshape(len(rates), -1)
                products = probes @ other
                along[batch] = products[0].reshape(-1, len(x))
                within[batch] = (_squares(other) - _squares(products[1:])).reshape(-1, len(x))
            along /= np.sqrt(np.where(within > 0, within, np.inf))
            scores.append(np.abs(between + reach * along).astype(np.float32))
        return np.hstack(scores)


def _squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("iw,iw->w", values, values)


def _leaders(scores: np.ndarray) -> np.ndarray:
    count = min(LEADERS, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]
