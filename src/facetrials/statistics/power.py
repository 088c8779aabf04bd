"""How often simulated experiments tell the true model from each rival."""

import numpy as np
from scipy.special import stdtrit

from facetrials.statistics.bootstrap import clustered_error
from facetrials.statistics.logistic import fit_logistic
from facetrials.statistics.means import share
from facetrials.study.distances import Floats


def beats_rivals(
    evidence: Floats,
    true_model: int,
    hits: Floats,
    trials: Floats,
    groupings: list[np.ndarray],
    identities: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Models × runs, twice: whether the true model's r² is higher, and whether with p < .05.

    Evidence is models × items, and counts are runs × items. A bootstrap in every run would take
    hours, so its variance comes from each item's influence on r², which it equals to first order.
    """
    rates = _standardised(share(hits, trials), trials > 0)
    r2, influences = [], []
    for x in evidence:
        fit = fit_logistic(x, hits, trials)
        fitted = _standardised(fit.predict(x), trials > 0)
        r = (fitted * rates).sum(axis=1, keepdims=True)
        influences.append(2 * r * (fitted * rates - r * (fitted**2 + rates**2) / 2))
        r2.append(np.nan_to_num(fit.r2))
    error = clustered_error(influences[true_model] - np.array(influences), groupings, identities)
    lead = (r2[true_model] - np.array(r2)).round(9)  # rounding error is no lead
    return lead > 0, lead > stdtrit(identities - 1, 0.975) * error


def _standardised(values: Floats, used: np.ndarray) -> Floats:
    """Each row with mean 0 and length 1, and 0 where it is not used."""
    values = np.where(used, np.nan_to_num(values), 0)
    values = used * (values - share(values.sum(axis=1), used.sum(axis=1))[:, None])
    return np.nan_to_num(share(values, np.linalg.norm(values, axis=1, keepdims=True)))
