"""The photographic negative."""

import numpy as np

from facetrials.images.transforms.base import Step, Transform
from facetrials.study.images import Pixels


class Negate(Transform):
    template = "negated"
    step = Step.NEGATE

    negate: bool
    """Turns each level into 255 minus itself."""

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        return 255 - pixels

    def describe(self) -> str:
        return "shown as a photographic negative"
