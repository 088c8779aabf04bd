"""What the classifier finds out about some probes."""

from dataclasses import dataclass

import numpy as np

_LEAST_RESIDUAL = 1e-12  # keeps the ratio finite for an exact copy of a gallery image


@dataclass(frozen=True)
class Identification:
    """All that is known of some probes, one row each. Probes and atoms are scaled to length 1.

    Attributes
    ----------
    labels
        The class of least residual, whether it is accepted or not.
    accepted, concentration
        Whether the sparsity concentration index reaches the threshold, and that index.
    residuals
        Probes × `classes_`.
    coefficients
        Probes × gallery images, in the order given to `fit`.
    errors
        The occlusion, as probes × features. It has no columns in the plain form.
    misfit
        ‖Ax + e − y‖, which exceeds ε only where ε cannot be met.
    """

    labels: np.ndarray
    accepted: np.ndarray
    concentration: np.ndarray
    residuals: np.ndarray
    coefficients: np.ndarray
    errors: np.ndarray
    misfit: np.ndarray

    @property
    def residual_ratio(self) -> np.ndarray:
        """The second least residual over the least: 1 is a tie."""
        best = np.maximum(np.partition(self.residuals, 1, axis=1)[:, :2], _LEAST_RESIDUAL)
        return best[:, 1] / best[:, 0]
