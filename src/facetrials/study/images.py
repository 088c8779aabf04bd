"""Stimulus images: their ids, and reading them.

A photograph's id is like `007_smile`. A variant adds a recipe to the id of the image that it is
made from, as in `007_smile--checks-7-4`, so an id says all that is needed to build its PNG.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facetrials.study.errors import StudyError
from facetrials.study.layout import Study

Pixels = NDArray[np.uint8]  # rows × columns if grey, and rows × columns × 3 in colour
Grey = NDArray[np.uint8]

MASK_WIDTH_PX, MASK_HEIGHT_PX = 640, 480  # the paper's, and the least
BACKGROUND_GREY = 128

RECIPE_MARK = "--"  # never part of a photograph's own id
SCRAMBLED_CONDITIONS = ("amplitude-scrambled", "phase-scrambled")  # each is also a recipe


def variant_id(image: str, recipe: str) -> str:
    return f"{image}{RECIPE_MARK}{recipe}"


def photograph_id(image: str) -> str:
    """The photograph that an image was made from."""
    return image.partition(RECIPE_MARK)[0]


def mask_ids(count: int, width_px: int = 0, height_px: int = 0) -> list[str]:
    """Masks that cover this many image pixels. A mask's number is its seed."""
    size = (max(width_px, MASK_WIDTH_PX), max(height_px, MASK_HEIGHT_PX))
    larger = "" if size == (MASK_WIDTH_PX, MASK_HEIGHT_PX) else "-{}x{}".format(*size)
    return [f"mask-{number:02d}{larger}" for number in range(1, count + 1)]


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    mend = "Restore it, or run `facetrials prepare` again."
    try:
        with Image.open(path) as picture:
            if picture.mode not in ("L", "RGB"):
                raise StudyError(f"{path} is not an 8-bit grey or RGB image. {mend}")
            yield picture
    except FileNotFoundError:
        raise StudyError(f"{path} is missing. {mend}") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise StudyError(f"{path} cannot be read ({error}). {mend}") from None


def read_image(study: Study, image: str) -> Pixels:
    with _opened(study.image_file(image)) as picture:
        return np.asarray(picture)


def read_size(study: Study, image: str) -> tuple[int, int]:
    """Width and height in pixels, from the PNG's header."""
    height, width, *_ = read_shape(study, image)
    return width, height


def read_shape(study: Study, image: str) -> tuple[int, ...]:
    """That of its pixels, from the PNG's header."""
    with _opened(study.image_file(image)) as picture:
        return (picture.height, picture.width, 3)[: 2 if picture.mode == "L" else 3]


def luminance(pixels: Pixels) -> Grey:
    """Grey levels: .299 of red, .587 of green and .114 of blue."""
    return pixels if pixels.ndim == 2 else np.asarray(Image.fromarray(pixels).convert("L"))


def centred(pixels: Pixels, size: tuple[int, int], grey: int = BACKGROUND_GREY) -> Pixels:
    """The image in the middle of a background of this width and height, cut if it is larger."""
    if pixels.shape[1::-1] == size:
        return pixels
    picture = Image.fromarray(pixels)
    ground = Image.new("L", size, grey).convert(picture.mode)
    ground.paste(picture, ((size[0] - picture.width) // 2, (size[1] - picture.height) // 2))
    return np.asarray(ground)


def pixel_hash(pixels: Pixels) -> str:
    """Identifies what is seen, however the PNG was compressed."""
    return hashlib.sha256(pixels.tobytes()).hexdigest()
