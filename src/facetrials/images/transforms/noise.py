"""White Gaussian noise in luminance. Each image has a pattern of its own."""

import numpy as np
from pydantic import Field, field_validator

from facetrials.images.transforms.base import Step, Transform, in_every_channel
from facetrials.study.images import Pixels


class Noise(Transform):
    template = "noise-{noise_sd}-{noise_seed}"
    step = Step.NOISE

    noise_sd: float = Field(ge=0, le=255)
    """Adds white Gaussian noise to the luminance, with this standard deviation in grey levels."""
    noise_seed: int = Field(0, ge=0, le=999_999)
    """Chooses another pattern of noise. By default the tests' is one more than the sample's."""

    @field_validator("noise_sd")
    @classmethod
    def _is_visible(cls, sd: float) -> float:
        if 0 < sd < 1:
            raise ValueError("it is in grey levels out of 255, from 1 up")
        return sd

    def apply(self, pixels: Pixels, seed: int) -> np.ndarray:
        noise = np.random.default_rng(seed).normal(0, self.noise_sd, pixels.shape[:2])
        return pixels + in_every_channel(noise, pixels)

    def describe(self) -> str:
        return f"shown in Gaussian noise with a standard deviation of {self.noise_sd:g} grey levels"
