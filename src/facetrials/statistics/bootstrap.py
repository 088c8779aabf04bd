"""Intervals for r², and for differences of r², by drawing face identities with replacement.

An item belongs to its sample's identity, and also to its foil's. So there is one bootstrap for
each role, and one over single items. The roles' variances are added, and that of single items,
which each of them includes, is counted once (two-way clustering).
"""

import numpy as np

from facetrials.statistics.logistic import fit_logistic
from facetrials.statistics.means import Estimate, student
from facetrials.study.distances import Floats

MIN_IDENTITIES = 5
_ALMOST_ONE = 1 - 1e-9


def groupings(people: np.ndarray) -> list[np.ndarray]:
    """From roles × items: the items' groups in each bootstrap, numbered from 0. Items come last."""
    roles = {tuple(role) for role in people.tolist()}  # a match repeats its sample's identity
    by_role = [np.unique(role, return_inverse=True)[1] for role in sorted(roles)]
    return [*by_role, np.arange(people.shape[1])]


def resampled_r(
    evidence: Floats, hits: Floats, trials: Floats, job: tuple[np.ndarray, int, int]
) -> Floats:
    """Models × resamples of r, signed as its slope. A job is a grouping, a count and a seed."""
    groups, count, seed = job
    size = groups.max() + 1
    draws = np.random.default_rng(seed).multinomial(size, np.full(size, 1 / size), count)
    copies = draws.astype(float)[:, groups]
    fits = [fit_logistic(x, hits, trials, copies) for x in evidence]
    return np.array([np.copysign(np.sqrt(fit.r2), fit.slope) for fit in fits])


def r2_interval(r: float, resampled: Floats, identities: int) -> tuple[float, float]:
    """From groupings × resamples of r. The interval is even about r in Fisher's z."""
    z, each = (np.arctanh(np.multiply(values, _ALMOST_ONE)) for values in (r, resampled))
    estimate = student(float(z), _standard_error(each, identities), identities - 1)
    low, high = np.tanh([estimate.low, estimate.high])
    return (0.0 if low < 0 < high else min(low**2, high**2)), max(low**2, high**2)


def r2_difference(difference: float, first: Floats, second: Floats, identities: int) -> Estimate:
    """From two models' r in the same groupings × resamples."""
    return student(difference, _standard_error(first**2 - second**2, identities), identities - 1)


def clustered_error(influence: Floats, groupings: list[np.ndarray], identities: int) -> Floats:
    """What the bootstrap gives to first order, from each item's share in an estimate's error."""
    sums = [_group_sums(influence, groups) for groups in groupings]
    return _two_way_error(np.array([(each**2).sum(axis=-1) for each in sums]), identities)


def _group_sums(values: Floats, groups: np.ndarray) -> Floats:
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(groups.max() + 1))
    return values if len(starts) == len(groups) else np.add.reduceat(values[..., order], starts, -1)


def _two_way_error(variances: Floats, identities: int) -> Floats:
    """A standard error from the variance under each grouping, along the first axis."""
    by_role = variances[:-1] * identities / (identities - 1)  # as n − 1 does for a variance
    by_item = variances[-1]
    together = by_item + (by_role - by_item).clip(min=0).sum(axis=0)
    return np.sqrt(np.maximum(together, by_role.max(axis=0)))


def _standard_error(resampled: Floats, identities: int) -> float:
    variances = np.ma.masked_invalid(resampled).var(axis=1).filled(np.nan)
    return float(_two_way_error(variances, identities))
