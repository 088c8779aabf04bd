"""Black and clear squares in front of the face. Unshifted, the lower left one is black."""

import numpy as np
from pydantic import Field

from facetrials.images.transforms.base import Step, Transform, in_every_channel
from facetrials.study.images import Pixels


class Checkerboard(Transform):
    template = "checks-{checkerboard_px}-{checkerboard_shift_px}"
    step = Step.OVERLAY

    checkerboard_px: int = Field(ge=0, le=1000)
    """Puts black and clear squares of this size in front of the face. With 0 there are none."""
    checkerboard_shift_px: int = Field(0, ge=0, le=2000)
    """Moves those squares to the right."""

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        rows_up = np.arange(pixels.shape[0])[::-1, None]
        columns = np.arange(pixels.shape[1]) - self.checkerboard_shift_px
        clear = (rows_up // self.checkerboard_px + columns // self.checkerboard_px) % 2 == 1
        return pixels * in_every_channel(clear, pixels)

    def describe(self) -> str:
        shift = self.checkerboard_shift_px
        board = f"shown behind a checkerboard of {self.checkerboard_px}-pixel squares"
        return f"{board} shifted by {shift} pixels" if shift else board
