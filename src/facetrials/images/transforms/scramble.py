"""A face with the phases or the amplitudes of its spectrum drawn at random."""

from typing import Literal

import numpy as np

from facetrials.images.equalise import equalise
from facetrials.images.transforms.base import Step, Transform
from facetrials.images.variants import scramble_amplitude, scramble_phase
from facetrials.study.images import Pixels

_SCRAMBLES = {"amplitude": scramble_amplitude, "phase": scramble_phase}


class Scramble(Transform):
    """Each channel keeps its mean and contrast, and all get the same random draws."""

    template = "scramble-{scramble}"
    step = Step.SCRAMBLE

    scramble: Literal["amplitude", "phase", "none"]
    """Draws the spectrum's amplitudes or its phases at random, and keeps the other."""

    @property
    def changes_nothing(self) -> bool:
        return self.scramble == "none"

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        channels = np.atleast_3d(pixels).transpose(2, 0, 1)
        scrambled = [_SCRAMBLES[self.scramble](channel, seed) for channel in channels]
        return np.stack(scrambled, axis=-1).reshape(pixels.shape)

    def describe(self) -> str:
        return f"{self.scramble}-scrambled"


class EqualisedScramble(Scramble):
    """The paper's two scrambled conditions, which are equalised as its faces were."""

    template = "{scramble}-scrambled"
    in_levels = False

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        scrambled = super().apply(pixels, seed)
        spread = np.interp(scrambled, (scrambled.min(), scrambled.max()), (0, 255))
        return equalise(np.rint(spread).astype(np.uint8))
