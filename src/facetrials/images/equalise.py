"""Histogram equalisation."""

import numpy as np

from facetrials.study.images import Grey

LEVELS = 64


def equalise(pixels: Grey) -> Grey:
    """Map greys monotonically onto a flat histogram of 64 levels, as MATLAB's `histeq` is meant to.

    Each grey goes to the level whose share of the flat histogram holds its middle pixel.
    """
    counts = np.bincount(pixels.ravel(), minlength=256)
    middle = np.cumsum(counts) - counts / 2
    level = (np.ceil(middle * LEVELS / pixels.size) - 1).clip(0, LEVELS - 1)
    return np.rint(level * 255 / (LEVELS - 1)).astype(np.uint8)[pixels]
