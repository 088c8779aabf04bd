"""One band of spatial frequencies."""

import numpy as np
from pydantic import field_validator

from facetrials.images.transforms.base import Step, Transform
from facetrials.images.transforms.butterworth import CyclesPerFace, keep_band
from facetrials.study.images import Pixels


class BandPass(Transform):
    template = "band-pass-{band_pass_cpf}"
    step = Step.FILTER

    band_pass_cpf: list[CyclesPerFace]
    """Keeps the spatial frequencies between two cutoffs, in cycles per face, such as `[8, 16]`."""

    @field_validator("band_pass_cpf")
    @classmethod
    def _is_a_band(cls, cutoffs: list[float]) -> list[float]:
        if len(cutoffs) != 2 or cutoffs[0] >= cutoffs[1]:
            raise ValueError("a band is a lower and a higher cutoff, such as [8, 16]")
        return cutoffs

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        return keep_band(pixels, *self.band_pass_cpf)

    def describe(self) -> str:
        return "band-pass filtered from {:g} to {:g} cycles per face".format(*self.band_pass_cpf)
