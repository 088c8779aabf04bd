"""One photograph to one stimulus."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from facetrials.images.align import Landmarks, align, fill_frame, landmark_problem, share_outside
from facetrials.images.contact_sheet import View, view_of
from facetrials.images.derived import png_bytes
from facetrials.images.equalise import equalise
from facetrials.images.landmarks import DETECTOR, LandmarkSource
from facetrials.images.photograph import read_photograph, read_reduced
from facetrials.study.errors import StudyError

_MAX_SHARE_OUTSIDE = 0.1  # of the frame. It is filled from the edge, in streaks that mark a face
_REDUCED_SIDE_PX = 640
_REDUCED_FACE_PX = 180  # from ear to ear: more than the frame has
_HALF_PIXEL = 0.5 + 0.5j


@dataclass(frozen=True)
class Stimulus:
    png: bytes
    landmarks: Landmarks | None = None
    view: View | None = None  # of the photograph, for the contact sheet


def convert(file: str, source: LandmarkSource | None) -> Stimulus | str:
    """The stimulus, or why the photograph is skipped. With no source, it is taken as aligned."""
    if source is None:
        grey = read_photograph(Path(file)).convert("L")
        return Stimulus(png_bytes(equalise(fill_frame(grey))))
    picture, scale = read_reduced(Path(file), _REDUCED_SIDE_PX)
    landmarks = _landmarks(file, source, picture, scale)
    if scale > 1 and (
        isinstance(landmarks, str) or abs(landmarks[5] - landmarks[4]) < scale * _REDUCED_FACE_PX
    ):
        picture, scale = read_photograph(Path(file)), 1
        landmarks = _landmarks(file, source, picture, scale)
    if isinstance(landmarks, str):
        return landmarks
    grey, within = picture.convert("L"), (landmarks + _HALF_PIXEL) / scale - _HALF_PIXEL
    return Stimulus(png_bytes(equalise(align(grey, within))), landmarks, view_of(grey, within))


def _landmarks(
    file: str, source: LandmarkSource, picture: Image.Image, scale: int
) -> Landmarks | str:
    """In the pixels of the file, which is `scale` times the picture; or why it is skipped."""
    size = (picture.width * scale, picture.height * scale)
    if source is DETECTOR:
        from facetrials.images.detector import find_faces

        faces = find_faces(picture)
        if len(faces) != 1:
            return "more than one face found" if faces else "no face found"
        landmarks = np.round((faces[0] + _HALF_PIXEL) * scale - _HALF_PIXEL, 2)  # as they are saved
        if landmark_problem(landmarks, size):
            return "no whole, frontal face found"
    else:
        landmarks = source.given[file]
        if problem := landmark_problem(landmarks, size):
            raise StudyError(f"{source.places[file]}: for {file}, {problem}. Mend the landmarks.")
    if share_outside(landmarks, size) > _MAX_SHARE_OUTSIDE:
        return "the face is cut off by the photograph's edge"
    return landmarks
