"""A face with the phases or the amplitudes of its spectrum drawn at random."""

from typing import Literal

import numpy as np

from facetrials.images.equalise import equalise
from facetrials.images.transforms.base import Step, Transform
from facetrials.images.variants import scramble_amplitude, scramble_phase
from facetrials.study.images import Pixels

_SCRAMBLES = {"amplitude": scramble_amplitude, "phase": scramble_phase}


class Scramble(Transform):
    """Each channel keeps its histogram, and so its mean and contrast."""

    template = "scramble-{scramble}"
    step = Step.SCRAMBLE

    scramble: Literal["amplitude", "phase", "none"]

    @property
    def changes_nothing(self) -> bool:
        return self.scramble == "none"

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        channels = np.atleast_3d(pixels).transpose(2, 0, 1)
        scrambled = [self._levels(_SCRAMBLES[self.scramble](c, seed), c) for c in channels]
        return np.stack(scrambled, axis=-1).reshape(pixels.shape)

    def _levels(self, scrambled: np.ndarray, channel: Pixels) -> Pixels:
        ranked = np.empty(channel.size, np.uint8)
        ranked[np.argsort(scrambled, axis=None)] = np.sort(channel, axis=None)
        return ranked.reshape(channel.shape)

    def describe(self) -> str:
        return f"{self.scramble}-scrambled"


class EqualisedScramble(Scramble):
    """The paper's two scrambled conditions, which are equalised as its faces were."""

    template = "{scramble}-scrambled"
    in_levels = False

    def _levels(self, scrambled: np.ndarray, channel: Pixels) -> Pixels:
        spread = np.interp(scrambled, (scrambled.min(), scrambled.max()), (0, 255))
        return equalise(np.rint(spread).astype(np.uint8))
