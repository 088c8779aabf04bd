"""Coarse structure only."""

import numpy as np

from facetrials.images.transforms.base import Step, Transform
from facetrials.images.transforms.butterworth import CyclesPerFace, keep_band
from facetrials.study.images import Pixels


class LowPass(Transform):
    template = "low-pass-{low_pass_cpf}"
    step = Step.FILTER

    low_pass_cpf: CyclesPerFace
    """Keeps the spatial frequencies below this cutoff, in cycles per face."""

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        return keep_band(pixels, highest=self.low_pass_cpf)

    def describe(self) -> str:
        return f"low-pass filtered at {self.low_pass_cpf:g} cycles per face"
