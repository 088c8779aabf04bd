"""Code unit probes over a gallery of unit atoms, in the plain form and in the robust one."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import pinvh

from facetrials.models.sparse.active_set import minimise_rows
from facetrials.models.sparse.newton import first_estimate, refine

_GRAM_ROWS = 256
_JOB_VALUES = 4_000_000  # probes × the gallery's values


class Codes(NamedTuple):
    """One row for each probe."""

    coefficients: np.ndarray
    errors: np.ndarray  # has no columns in the plain form
    converged: np.ndarray


def unit_rows(rows: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """Each row scaled to length 1. A blank row stays blank."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    scales = 1 / np.where(lengths > 0, lengths, 1)
    return np.multiply(rows, scales[:, None], out=np.empty(rows.shape, dtype))


def _gram(atoms: np.ndarray) -> np.ndarray:
    """`atoms @ atoms.T`, in bands, since NumPy takes long to mirror a large triangle."""
    gram = np.empty((len(atoms), len(atoms)))
    for start in range(0, len(atoms), _GRAM_ROWS):
        stop = start + _GRAM_ROWS
        np.matmul(atoms[start:stop], atoms[:stop].T, out=gram[start:stop, :stop])
        gram[:start, start:stop] = gram[start:stop, :start].T
    return gram


class PlainCoder:
    """Minimises ‖x‖₁ subject to ‖Ax − y‖ ≤ ε. Where no x is that close, gives least squares."""

    def __init__(self, gallery: np.ndarray, epsilon: float) -> None:
        self.atoms, self.epsilon = unit_rows(gallery), epsilon
        self.gram = _gram(self.atoms)
        self.probes_a_job = max(32, _JOB_VALUES // gallery.size)
        # With fewer atoms than dimensions, most probes are out of reach. Spare them the search.
        self.inverse = pinvh(self.gram) if len(gallery) < gallery.shape[1] else None

    def __call__(self, probes: np.ndarray) -> Codes:
        products = probes @ self.atoms.T
        spare = self.epsilon**2 - np.einsum("ij,ij->i", probes, probes)
        coefficients, converged = np.zeros_like(products), np.ones(len(probes), bool)
        reachable = np.ones(len(probes), bool)
        if self.inverse is not None:
            closest = products @ self.inverse
            reachable = spare + np.einsum("ij,ij->i", closest, products) > -1e-9
            coefficients[~reachable] = closest[~reachable]
        converged[reachable] = minimise_rows(
            self.gram, products, spare, probes.shape[1], np.flatnonzero(reachable), coefficients
        )
        return Codes(coefficients, np.empty((len(probes), 0)), converged)


class RobustCoder:
    """Minimises ‖x‖₁ + ‖e‖₁ subject to ‖Ax + e − y‖ ≤ ε, which can always be met."""

    probes_a_job = 4

    def __init__(self, gallery: np.ndarray, epsilon: float) -> None:
        self.atoms, self.epsilon = unit_rows(gallery, np.float32), epsilon

    def __call__(self, probes: np.ndarray) -> Codes:
        estimates = [
            refine(first_estimate(probe, len(self.atoms)), self.atoms, probe, self.epsilon)
            for probe in probes
        ]
        return Codes(
            np.array([estimate.coefficients for estimate in estimates]),
            np.array([estimate.error(self.epsilon) for estimate in estimates]),
            np.array([estimate.converged for estimate in estimates]),
        )
