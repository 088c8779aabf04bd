"""The analysis's own tests, on many simulated experiments at once."""

import numpy as np
from scipy.special import fdtrc, stdtrit

from facetrials.statistics.cells import Cells
from facetrials.statistics.clusters import Clusters
from facetrials.statistics.means import share
from facetrials.study.metrics import Floats


def beats_rivals(
    predicted: Floats, true_model: int, rates: Floats, answers: Cells, clusters: Clusters
) -> tuple[np.ndarray, np.ndarray]:
    """Models × runs, twice: whether the true model's `r2_beyond` is higher, and with p < .05.

    `predicted` is models × items, as `fit_beyond` gives it, and `rates` is runs × items. A fit and
    a bootstrap in every run would be slow. So the fitted curves are held, and the variance comes
    from each item's influence on r², both of which are right to first order.
    """
    rest = answers.residuals(rates)
    observed = np.nan_to_num(share(rest, np.linalg.norm(rest, axis=1, keepdims=True)))
    x, r = predicted[:, None], (predicted @ observed.T)[..., None]
    influences = np.abs(r) * (2 * x * observed - r * (x**2 + observed**2))
    error = np.sqrt(clusters.variance(influences[true_model] - influences, fitted=2))
    r2 = (r * np.abs(r))[..., 0]
    lead = (r2[true_model] - r2).round(9)  # rounding error is no lead
    return lead > 0, lead > stdtrit(clusters.identities - 1, 0.975) * error


def effect_p_values(
    right: Floats,
    cell: np.ndarray,
    contrasts: Floats,
    own: Floats,
    model: Floats,
    cells: Cells,
    clusters: Clusters,
) -> tuple[Floats, Floats]:
    """For each run, `p_faces` and `p_gg` of one effect on accuracy, as `Factorial` has them.

    `right` is runs × observers × items, and `cell` gives each item's row of `contrasts`. `own` and
    `model` are the bases over observers of the effect, and of all between-observer terms.
    """
    members = cell[:, None] == np.arange(len(contrasts))
    means = members / members.sum(axis=0)
    by_cell = right @ means
    usual = model @ (model.T @ by_cell)
    residuals = (by_cell - usual) @ contrasts
    df1, df2 = contrasts.shape[1] * np.array([own.shape[1], len(own) - model.shape[1]])
    squares = ((own.T @ by_cell @ contrasts) ** 2).sum(axis=(1, 2))
    scatter = residuals.transpose(0, 2, 1) @ residuals
    error = np.trace(scatter, axis1=1, axis2=2)
    epsilon = share(error**2, contrasts.shape[1] * (scatter**2).sum(axis=(1, 2)))

    rest, weights = right - usual[..., cell], (means @ contrasts).T
    rest -= rest.mean(axis=2, keepdims=True)
    by_item = cells.residuals((own.T @ rest)[:, :, None] * weights)
    by_faces = clusters.variance(by_item).sum(axis=(1, 2)) * len(cell) / max(cells.residual_df, 1)
    by_answer = rest**2 @ (weights**2).sum(axis=0) @ (own**2).sum(axis=1)
    by_observers = df1 * share(error, df2)
    f_faces = share(squares, by_observers + (by_faces - by_answer).clip(min=0))
    df2_faces = min(df2, df1 * (clusters.identities - 1))
    return (
        fdtrc(epsilon * df1, epsilon * df2_faces, f_faces),
        fdtrc(epsilon * df1, epsilon * df2, share(squares, by_observers)),
    )
