"""How often simulated experiments tell the true model from each rival."""

import numpy as np
from scipy.special import stdtrit

from facetrials.statistics.beyond import fit_beyond
from facetrials.statistics.clusters import Clusters
from facetrials.study.metrics import Floats


def beats_rivals(
    evidence: Floats,
    true_model: int,
    targets: Floats,
    trials: Floats,
    truth: np.ndarray,
    clusters: Clusters,
) -> tuple[np.ndarray, np.ndarray]:
    """Models × runs, twice: whether the true model's `r2_beyond` is higher, and with p < .05.

    Evidence is models × items, and counts are runs × items. A bootstrap in every run would be
    slow, so its variance comes from each item's influence on r², which it equals to first order.
    """
    r2, influences = [], []
    for x in evidence:
        _, r, predicted, observed = fit_beyond(x, targets, trials, truth)
        r = np.nan_to_num(r)[:, None]
        on_r = predicted * observed - r * (predicted**2 + observed**2) / 2
        influences.append(2 * np.abs(r) * on_r)
        r2.append((r * np.abs(r))[:, 0])
    error = np.sqrt(clusters.variance(influences[true_model] - np.array(influences), fitted=2))
    lead = (r2[true_model] - np.array(r2)).round(9)  # rounding error is no lead
    return lead > 0, lead > stdtrit(clusters.identities - 1, 0.975) * error
