"""Rotation in the picture plane. The image grows where it must, so nothing is cut off."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from facetrials.images.transforms.base import Step, Transform
from facetrials.study.images import Pixels


class Rotate(Transform):
    template = "rotate-{rotate_deg}"
    step = Step.ROTATE

    rotate_deg: Annotated[float, Field(ge=-360, le=360), AfterValidator(lambda deg: deg % 360)]
    """Turns the face clockwise."""

    @property
    def shows_background(self) -> bool:
        return self.rotate_deg % 90 != 0

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        if not self.shows_background:
            return np.rot90(pixels, -int(self.rotate_deg) // 90)
        from scipy import ndimage

        ground = self.background_grey
        return ndimage.rotate(
            pixels, -self.rotate_deg, output=float, mode="grid-constant", cval=ground
        )

    def describe(self) -> str:
        if self.rotate_deg == 180:
            return "turned upside down"
        way = "clockwise" if self.rotate_deg < 180 else "anticlockwise"
        return f"rotated {min(self.rotate_deg, 360 - self.rotate_deg):g}° {way}"
