"""Images with one half of their spectrum kept, and the other drawn at random."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facetrials.study.errors import StudyError


def scramble_amplitude(image: ArrayLike, seed: int = 0) -> NDArray[np.float64]:
    """Keep a grey image's phases, and draw its amplitudes from a uniform distribution.

    Parameters
    ----------
    image
        Grey levels, as rows × columns.
    seed
        The same seed gives the same draws.

    Returns
    -------
    numpy.ndarray
        An image with the same size, mean and RMS contrast. It is not clipped to 0–255.
    """
    grey = _grey(image)
    draws = np.random.default_rng(seed).uniform(size=grey.shape)
    opposite = np.roll(draws[::-1, ::-1], 1, axis=(0, 1))
    amplitude = (draws + opposite) % 1  # still uniform, and as symmetric as a real image needs
    amplitude[0, 0] = 0
    scrambled = np.fft.ifft2(amplitude * _phases(grey)).real
    return grey.mean() + scrambled * grey.std() / (scrambled.std() or 1)


def scramble_phase(image: ArrayLike, seed: int = 0) -> NDArray[np.float64]:
    """Keep a grey image's amplitudes, and draw its phases from a uniform distribution.

    Parameters
    ----------
    image
        Grey levels, as rows × columns.
    seed
        The same seed gives the same draws.

    Returns
    -------
    numpy.ndarray
        An image with the same size, mean and RMS contrast. It is not clipped to 0–255.
    """
    grey = _grey(image)
    phases = _phases(np.random.default_rng(seed).standard_normal(grey.shape))
    phases[0, 0] = 1
    return np.fft.ifft2(np.fft.fft2(grey) * phases).real


def _phases(image: NDArray[np.float64]) -> NDArray[np.complex128]:
    return np.exp(1j * np.angle(np.fft.fft2(image)))


def _grey(image: ArrayLike) -> NDArray[np.float64]:
    grey = np.asarray(image, dtype=float)
    if grey.ndim != 2 or grey.size < 2:
        raise StudyError(f"The image must be grey, as rows × columns. Its shape is {grey.shape}.")
    return grey
