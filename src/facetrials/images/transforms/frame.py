"""Where the face is in an image: in the largest centred frame of the paper's proportions."""

import numpy as np

from facetrials.study.images import Pixels

_WIDTH_PER_HEIGHT = 156 / 215


def face_width_px(pixels: Pixels) -> float:
    return min(pixels.shape[1], pixels.shape[0] * _WIDTH_PER_HEIGHT)


def face_places(pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's place down and across the frame, from 0 at one edge to 1 at the other."""
    rows, columns = pixels.shape[:2]
    width = face_width_px(pixels)
    down = (np.arange(rows) + 0.5 - rows / 2) * _WIDTH_PER_HEIGHT / width + 0.5
    across = (np.arange(columns) + 0.5 - columns / 2) / width + 0.5
    return down[:, None], across[None]
