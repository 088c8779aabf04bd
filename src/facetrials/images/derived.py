"""Images that are made from their ids: variants of faces, and masks."""

import io
import re
import zlib
from collections.abc import Iterable

import numpy as np
from PIL import Image

from facetrials.images.equalise import equalise
from facetrials.images.masks import draw_mask
from facetrials.images.variants import checkerboard, scramble_amplitude, scramble_phase
from facetrials.study.errors import StudyError
from facetrials.study.files import replacing
from facetrials.study.images import RECIPE_MARK, SCRAMBLED_CONDITIONS, Grey, read_image
from facetrials.study.layout import MASK_ID, Study

_CHECKERBOARD = re.compile(r"checks-([1-9]\d*)-(\d+)")
_SCRAMBLES = dict(zip(SCRAMBLED_CONDITIONS, (scramble_amplitude, scramble_phase), strict=True))


def ensure_images(study: Study, images: Iterable[str]) -> None:
    """Write the PNG of each variant or mask that does not exist yet."""
    missing = [image for image in dict.fromkeys(images) if not study.image_file(image).exists()]
    if not missing:
        return
    from facetrials.study.parallel import parallel_map  # joblib is slow to import

    pngs = parallel_map(lambda image: png_bytes(_make(study, image)), missing, "Drawing images")
    for image, png in zip(missing, pngs, strict=True):  # here, since workers outlive a Ctrl-C
        with replacing(study.image_file(image)) as scratch:
            scratch.write_bytes(png)


def is_derived(image: str) -> bool:
    """Whether `ensure_images` can make the image with this id."""
    _, mark, recipe = image.rpartition(RECIPE_MARK)
    if not mark:
        return bool(MASK_ID.fullmatch(image))
    return recipe in _SCRAMBLES or bool(_CHECKERBOARD.fullmatch(recipe))


def png_bytes(pixels: Grey) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def _make(study: Study, image: str) -> Grey:
    if not is_derived(image):
        raise StudyError(
            f"{study.image_file(image)} is missing. Restore it, or run `facetrials prepare` again."
        )
    if mask := MASK_ID.fullmatch(image):
        return draw_mask(seed=int(mask[1]))
    source, _, recipe = image.rpartition(RECIPE_MARK)
    face = read_image(study, source) if study.image_file(source).exists() else _make(study, source)
    if board := _CHECKERBOARD.fullmatch(recipe):
        return checkerboard(face, int(board[1]), int(board[2]))
    scrambled = _SCRAMBLES[recipe](face, zlib.crc32(image.encode()))
    spread = np.interp(scrambled, (scrambled.min(), scrambled.max()), (0, 255))
    return equalise(np.rint(spread).astype(np.uint8))  # the histogram that every face has
