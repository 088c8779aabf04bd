"""Contrast, as a multiple of the face's own. Each channel keeps its mean."""

import numpy as np
from pydantic import Field

from facetrials.images.transforms.base import Step, Transform
from facetrials.study.images import Pixels


class Contrast(Transform):
    template = "contrast-{contrast}"
    step = Step.CONTRAST

    contrast: float = Field(ge=0, le=4)
    """Multiplies each pixel's difference from the mean."""

    @property
    def changes_nothing(self) -> bool:
        return self.contrast == 1

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        mean = pixels.mean(axis=(0, 1))
        return mean + self.contrast * (pixels - mean)

    def describe(self) -> str:
        return f"shown at {100 * self.contrast:g}% of its contrast"
