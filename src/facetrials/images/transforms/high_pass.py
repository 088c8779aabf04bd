"""Fine detail only."""

import numpy as np

from facetrials.images.transforms.base import Step, Transform
from facetrials.images.transforms.butterworth import CyclesPerFace, keep_band
from facetrials.study.images import Pixels


class HighPass(Transform):
    template = "high-pass-{high_pass_cpf}"
    step = Step.FILTER

    high_pass_cpf: CyclesPerFace
    """Keeps the spatial frequencies above this cutoff, in cycles per face."""

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        return keep_band(pixels, lowest=self.high_pass_cpf)

    def describe(self) -> str:
        return f"high-pass filtered at {self.high_pass_cpf:g} cycles per face"
