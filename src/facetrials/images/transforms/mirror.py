"""Left and right, swapped."""

import numpy as np

from facetrials.images.transforms.base import Step, Transform
from facetrials.study.images import Pixels


class Mirror(Transform):
    template = "mirrored"
    step = Step.MIRROR

    mirror: bool
    """Swaps left and right."""

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        return pixels[:, ::-1]

    def describe(self) -> str:
        return "mirrored left to right"
