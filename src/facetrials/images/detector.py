"""Finding landmarks with MediaPipe's networks: one finds faces, one their mesh, one the pupils.

Input sizes, value ranges and crop sizes are those of MediaPipe's own graphs. Here a point is
x + iy, and (0, 0) is the photograph's top left corner.
"""

import os
import threading
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray
from PIL import Image

from facetrials.images.align import Landmarks

MODELS = Path(__file__).with_name("mediapipe")

_FINDER, _MESH, _IRIS = "face_detection_full_range_sparse", "face_landmark", "iris_landmark"
_FINDER_PX, _MESH_PX, _IRIS_PX = 192, 192, 64
_ANCHOR_STEP_PX = 4
_FACE_CROP, _EYE_CROP = 1.5, 2.3
_MIN_FINDER_LOGIT = -1.0  # lenient, since the mesh network must then agree
_SURE_LOGIT = 1.0
_MAX_TILT_DEG = 50
_MAX_CANDIDATES = 8

# Vertices of the mesh, from the picture's left to its right.
_EYE_CORNERS = ((33, 133), (362, 263))
_INNER_LIPS, _CHIN = [13, 14], 152
_EARS = ([234, 93], [454, 323])  # each ear meets the head between these

_per_thread = threading.local()


class _Square(NamedTuple):
    """A part of the photograph. `side` runs along its top edge, so it gives the tilt too."""

    centre: complex
    side: complex

    def place(self, xy: NDArray[np.float32], pixels: int) -> Landmarks:
        """Points in a crop of this square, as points in the photograph."""
        within = (xy[..., 0].astype(float) + 1j * xy[..., 1]) / pixels
        return self.centre + self.side * (within - 0.5 - 0.5j)


class _Pyramid:
    """A photograph at halving sizes, to cut crops without aliasing."""

    def __init__(self, picture: Image.Image) -> None:
        self.levels = [picture]

    def crop(self, square: _Square, pixels: int) -> NDArray[np.float32]:
        """RGB from 0 to 1."""
        level = max(0, int(np.log2(abs(square.side) / pixels) + 0.25))
        while len(self.levels) <= level:
            self.levels.append(self.levels[-1].reduce(2))
        step = square.side / pixels / 2**level
        corner = (square.centre - square.side * (0.5 + 0.5j)) / 2**level
        matrix = (step.real, -step.imag, corner.real, step.imag, step.real, corner.imag)
        crop = self.levels[level].transform(
            (pixels, pixels), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )
        return np.asarray(crop.convert("RGB")) / np.float32(255)


def find_faces(picture: Image.Image) -> list[Landmarks]:
    """The landmarks of every face in a photograph."""
    pyramid = _Pyramid(picture)
    squares = _best_view(pyramid, complex(*picture.size) / 2, max(picture.size))
    meshes = [mesh for square in squares if (mesh := _fit_mesh(pyramid, square)) is not None]
    faces: list[Landmarks] = []
    for mesh in meshes:
        pupils = [_pupil(pyramid, mesh, eye) for eye in (0, 1)]
        outline = [mesh[_INNER_LIPS].mean(), mesh[_CHIN], *(mesh[ear].mean() for ear in _EARS)]
        face = np.array([*pupils, *outline]) - (0.5 + 0.5j)
        if all(abs((face - other).mean()) > abs(other[1] - other[0]) for other in faces):
            faces.append(face)
    return faces


def five_landmarks(pixels: NDArray[np.uint8]) -> NDArray[np.float64] | None:
    """The pupils, the nose's tip and the mouth's corners as rows of x and y, or None if no face."""
    pyramid = _Pyramid(Image.fromarray(pixels))
    for square in _best_view(pyramid, complex(*pixels.shape[1::-1]) / 2, max(pixels.shape)):
        if (mesh := _fit_mesh(pyramid, square)) is not None:
            points = [*(_pupil(pyramid, mesh, eye) for eye in (0, 1)), *mesh[[4, 61, 291]]]
            return np.array(points).view(float).reshape(5, 2) - 0.5
    return None


def _best_view(pyramid: _Pyramid, centre: complex, side: int) -> list[_Square]:
    """The finder misreads a face that lies on its side or fills the photograph. So unless it is
    sure of an upright one, it looks again from further away and at each quarter turn.
    """
    best: tuple[float, list[_Square]] = (-np.inf, [])
    for change in (1, 2, 1j, -1j, -1, 2j, -2j, -2):
        logit, squares = _candidates(pyramid, _Square(centre, side * change))
        if squares and abs(np.angle(squares[0].side / change, deg=True)) <= _MAX_TILT_DEG:
            if logit > _SURE_LOGIT:
                return squares
            best = max(best, (logit, squares), key=lambda view: view[0])
    return best[1]


def _candidates(pyramid: _Pyramid, view: _Square) -> tuple[float, list[_Square]]:
    """The highest score, and a crop around each likely face, the likeliest first."""
    boxes, logits = _run(_FINDER, pyramid.crop(view, _FINDER_PX) * 2 - 1)
    logits = logits.ravel()
    squares: list[_Square] = []
    for anchor in sorted(np.flatnonzero(logits > _MIN_FINDER_LOGIT), key=lambda i: -logits[i]):
        row, column = divmod(anchor, _FINDER_PX // _ANCHOR_STEP_PX)
        offsets = boxes[0, anchor].reshape(-1, 2)  # centre, size, eye, eye, and others
        spots = offsets + (np.array([column, row]) + 0.5) * _ANCHOR_STEP_PX
        centre, _, left, right = view.place(spots[:4], _FINDER_PX)
        size = float(offsets[1].max()) * abs(view.side) / _FINDER_PX
        if all(abs(centre - other.centre) > abs(other.side) / 3 for other in squares):
            squares.append(_Square(centre, _FACE_CROP * size * np.sign(right - left)))
    return float(logits.max()), squares[:_MAX_CANDIDATES]


def _fit_mesh(pyramid: _Pyramid, square: _Square) -> Landmarks | None:
    """Fit twice: the second crop is centred on the first mesh, which steadies the result."""
    for _ in range(2):
        vertices, face_logit = _run(_MESH, pyramid.crop(square, _MESH_PX))
        mesh = square.place(vertices.reshape(-1, 3), _MESH_PX)
        direction = np.sign(mesh[_EYE_CORNERS[1][1]] - mesh[_EYE_CORNERS[0][0]])
        x, y = (mesh / direction).real, (mesh / direction).imag
        centre = complex(x.min() + x.max(), y.min() + y.max()) / 2
        square = _Square(direction * centre, direction * _FACE_CROP * max(np.ptp(x), np.ptp(y)))
    return mesh if face_logit.item() > 0 else None


def _pupil(pyramid: _Pyramid, mesh: Landmarks, eye: int) -> complex:
    """The network knows the eye on the picture's left, so the other is shown to it mirrored."""
    left, right = mesh[list(_EYE_CORNERS[eye])]
    square = _Square((left + right) / 2, _EYE_CROP * (right - left))
    crop = pyramid.crop(square, _IRIS_PX)
    x, y = _run(_IRIS, crop[:, ::-1] if eye else crop)[1][0, :2]
    return complex(square.place(np.array([_IRIS_PX - x if eye else x, y]), _IRIS_PX))


def _run(model: str, image: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    if not hasattr(_per_thread, model):  # an interpreter serves one thread
        setattr(_per_thread, model, _load(model))
    network, entrance, exits = getattr(_per_thread, model)
    network.set_tensor(entrance, image[None])
    network.invoke()
    return [network.get_tensor(index) for index in exits]


def _load(model: str) -> tuple[Interpreter, int, list[int]]:
    network = Interpreter(model_content=(MODELS / f"{model}.tflite").read_bytes(), num_threads=1)
    network.allocate_tensors()
    exits = [output["index"] for output in network.get_output_details()]
    return network, network.get_input_details()[0]["index"], exits


@cache
def start_quietly() -> None:
    """LiteRT announces its first network on standard error, and has no setting against that."""
    standard_error = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        _load(_IRIS)
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
