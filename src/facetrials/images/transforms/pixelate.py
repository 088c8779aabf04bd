"""Square blocks from the top left, each of its mean colour."""

import numpy as np
from pydantic import Field

from facetrials.images.transforms.base import Step, Transform
from facetrials.study.images import Pixels


class Pixelate(Transform):
    template = "pixelate-{pixelate_px}"
    step = Step.PIXELATE

    pixelate_px: int = Field(ge=0, le=1000)
    """Gives each square block of this size its mean colour."""

    @property
    def changes_nothing(self) -> bool:
        return self.pixelate_px < 2

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        values = pixels.astype(float)
        for axis in (0, 1):
            starts = np.arange(0, pixels.shape[axis], self.pixelate_px)
            sides = np.diff(starts, append=pixels.shape[axis])  # the last block may be cut short
            sums = np.add.reduceat(values, starts, axis).swapaxes(axis, -1)
            values = (sums / sides).repeat(sides, axis=-1).swapaxes(axis, -1)
        return values

    def describe(self) -> str:
        return f"pixelated in blocks of {self.pixelate_px} pixels"
