"""Lining faces up in the stimulus frame, from six landmarks."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facetrials.study.images import FACE_HEIGHT_PX, FACE_WIDTH_PX, Grey

# Points as x + iy, in this order. (0, 0) is the centre of the photograph's top left pixel.
POINTS = ("left_eye", "right_eye", "mouth", "chin", "left_ear", "right_ear")
Landmarks = NDArray[np.complex128]

# Where they end up: the proportions of an average face, with the ears on the frame's sides.
EYE_ROW, MOUTH_ROW, CHIN_ROW = 81, 156, 211


def fill_frame(grey: Image.Image) -> Grey:
    """Resample a face that is already aligned."""
    return np.asarray(grey.resize((FACE_WIDTH_PX, FACE_HEIGHT_PX), Image.Resampling.BICUBIC))


def landmark_problem(landmarks: Landmarks, size: tuple[int, int]) -> str | None:
    """Why these cannot be the landmarks of a face in a photograph of this size, if they cannot."""
    if abs(landmarks[1] - landmarks[0]) < 4:
        return "the eyes are under 4 pixels apart"
    x, y = landmarks[:3].real, landmarks[:3].imag
    if min(*x, *y) < 0 or x.max() > size[0] or y.max() > size[1]:
        return f"an eye or the mouth is outside the photograph's {size[0]} × {size[1]} pixels"
    eye, _, mouth, chin, *ears = _levelled(landmarks)[0]
    left, right = sorted(ear.real / abs(eye) for ear in ears)
    if not 0.5 * abs(eye) < mouth.imag < chin.imag < 10 * abs(eye):
        return "eyes, mouth and chin are not in that order, in a face's proportions"
    middle = (mouth.real / abs(eye), chin.real / abs(eye))
    if not -6 < left < min(-1, *middle) or not max(1, *middle) < right < 6:
        return "the ears are not either side of the eyes, mouth and chin"
    return None


def share_outside(landmarks: Landmarks, size: tuple[int, int]) -> float:
    """How much of the frame lies beyond a photograph of this size."""
    places = frame_places(landmarks) + (0.5 + 0.5j)
    x, y = places.real, places.imag
    return float(np.mean((x < 0) | (y < 0) | (x > size[0]) | (y > size[1])))


def align(grey: Image.Image, landmarks: Landmarks) -> Grey:
    """Level the eyes, and stretch the face so that eyes, mouth, chin and ears line up."""
    from skimage.transform import warp  # slow to import

    places = frame_places(landmarks)
    step = float(np.abs(np.diff(places[EYE_ROW])).mean())
    # Shrink first, with a low-pass filter, so that warping takes about one sample per pixel.
    corners = np.array(
        [(extreme(places.real), extreme(places.imag)) for extreme in (np.min, np.max)]
    )
    box = np.clip(corners + np.array([[-3], [3]]) * max(step, 1), 0, grey.size)
    size = np.ceil((box[1] - box[0]) / max(step, 1)).astype(int)
    small = grey.resize(tuple(size), Image.Resampling.LANCZOS, tuple(box.ravel()))
    x, y = (
        (along + 0.5 - start) * pixels / (end - start) - 0.5
        for along, start, end, pixels in zip((places.real, places.imag), *box, size, strict=True)
    )
    face = warp(np.asarray(small), np.array([y, x]), order=3, mode="edge", preserve_range=True)
    return np.rint(face).astype(np.uint8)


def frame_places(landmarks: Landmarks) -> Landmarks:
    """For each pixel of the frame, its place in the photograph."""
    (_, _, mouth, chin, *ears), origin, direction = _levelled(landmarks)
    left, right = sorted(ear.real for ear in ears)
    step = (right - left) / (FACE_WIDTH_PX - 1)  # the forehead and neck keep their proportions
    bottom = FACE_HEIGHT_PX - 1
    midline = np.interp(
        np.arange(FACE_HEIGHT_PX),
        (0, EYE_ROW, MOUTH_ROW, CHIN_ROW, bottom),
        (-1j * step * EYE_ROW, 0, mouth, chin, chin + 1j * step * (bottom - CHIN_ROW)),
    )[:, None]
    outwards = np.linspace(-1, 1, FACE_WIDTH_PX)
    ear = np.where(outwards < 0, left, right)
    return origin + direction * (midline + np.abs(outwards) * (ear - midline.real))


def _levelled(landmarks: Landmarks) -> tuple[Landmarks, complex, complex]:
    """The landmarks about the point between the eyes, turned upright; that point; and the turn."""
    origin, across = landmarks[:2].mean(), landmarks[1] - landmarks[0]
    direction = across / abs(across)
    if ((landmarks[2] - origin) / direction).imag < 0:  # left and right were the sitter's own
        direction = -direction
    return (landmarks - origin) / direction, origin, direction
