"""The pieces of a mixed-design analysis of variance, as R's `aov` computes it with error strata."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, combinations
from typing import TypeVar

import numpy as np
from scipy.linalg import helmert
from scipy.optimize import brentq
from scipy.special import fdtr, ncfdtr

from facetrials.study.metrics import Floats

T = TypeVar("T")
_LARGEST_NONCENTRALITY = 1e7


def terms(factors: Sequence[T]) -> Iterator[tuple[T, ...]]:
    """The intercept, the main effects, and then the interactions by order."""
    return chain.from_iterable(combinations(factors, n) for n in range(len(factors) + 1))


def within_contrasts(levels: Sequence[int], in_term: Sequence[bool]) -> Floats:
    """Cells × orthonormal contrasts for a term, averaging over the factors that are not in it."""
    parts: list[np.ndarray] = [
        helmert(count).T if used else np.full((count, 1), count**-0.5)
        for count, used in zip(levels, in_term, strict=True)
    ]
    one: np.ndarray = np.ones((1, 1))
    return reduce(np.kron, parts, one)


def between_bases(codes: np.ndarray) -> dict[tuple[int, ...], Floats]:
    """From factors × observers: for each term, observers × an orthonormal basis of what it adds.

    Each term is taken after those before it, which gives sequential (Type I) sums of squares.
    """
    bases: dict[tuple[int, ...], Floats] = {}
    for term in terms(range(len(codes))):
        rows = np.vstack([np.zeros(codes.shape[1], int), codes[list(term)]])
        group = np.unique(rows, axis=1, return_inverse=True)[1].ravel()
        rest = (group[:, None] == np.arange(group.max() + 1)) * 1.0
        for earlier in bases.values():
            rest -= earlier @ (earlier.T @ rest)
        vectors, lengths, _ = np.linalg.svd(rest, full_matrices=False)
        bases[term] = vectors[:, lengths > 1e-8]
    return bases


def greenhouse_geisser(residuals: Floats) -> float:
    """ε = tr(S)² / (q tr(S²)), from observers × q contrasts (Greenhouse and Geisser 1959)."""
    scatter = residuals.T @ residuals
    return float(np.trace(scatter) ** 2 / (len(scatter) * (scatter**2).sum()))


def partial_eta_squared(f: float, df1: float, df2: float) -> dict[str, float]:
    """With the 95% interval that inverting the noncentral F gives (Steiger 2004)."""

    def end(p: float) -> float:
        if fdtr(df1, df2, f) <= p:
            return 0.0
        most = 100 + 4 * f * df1 * (1 + 10 / df2)
        if most > _LARGEST_NONCENTRALITY:
            return np.nan
        noncentrality = brentq(lambda x: np.nan_to_num(ncfdtr(df1, df2, x, f)) - p, 0, most)
        return noncentrality / (noncentrality + df1 + df2 + 1)

    value = f * df1 / (f * df1 + df2)
    low, high = min(end(0.975), value), max(end(0.025), value)
    return {"eta2_partial": value, "eta2_partial_low": low, "eta2_partial_high": high}
