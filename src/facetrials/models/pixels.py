"""An image as its grey levels, 0 to 255."""

import numpy as np

from facetrials.models.inputs import Model
from facetrials.study.images import Grey


def pixel_vectors(images: Grey, dtype: type = float) -> np.ndarray:
    return images.reshape(len(images), -1).astype(dtype)


MODELS: dict[str, Model] = {
    "pixels-euclidean": lambda inputs: inputs.products("pixels", pixel_vectors).euclidean(),
    "pixels-cosine": lambda inputs: inputs.products("pixels", pixel_vectors).cosine(),
}
USES = dict.fromkeys(MODELS, ())
