"""One picture of all the faces, on which a bad alignment is seen at once."""

import textwrap
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from facetrials.images.align import CHIN_ROW, EYE_ROW, MOUTH_ROW, Landmarks
from facetrials.study.images import FACE_HEIGHT_PX, FACE_WIDTH_PX, Grey, read_image
from facetrials.study.layout import Study
from facetrials.study.manifest import SPLITS

MAX_PER_SPLIT = 1000
_MAX_AVERAGES = 10
_WIDTH_PX, _GAP_PX, _LINE_PX, _HEADING_PX = 1600, 6, 12, 34
_LETTER_PX = 5  # the usual width of a caption's letter
_VIEW_PX = (FACE_HEIGHT_PX + 1) // 2
_MARK = 255  # the one index of the sheet's palette that is not a grey
_PALETTE = [*np.repeat(np.arange(_MARK), 3).tolist(), 255, 40, 40]
_PAPER = _MARK - 1


class View(NamedTuple):
    """A thumbnail of the face in its photograph, and the landmarks within it."""

    picture: Image.Image
    landmarks: Landmarks


class _Tile(NamedTuple):
    picture: Image.Image
    caption: Sequence[str]


def view_of(grey: Image.Image, landmarks: Landmarks) -> View:
    centre = landmarks[:3].mean()
    side = 2.6 * np.abs(landmarks - centre).max()
    corner = np.round(centre - side * (0.5 + 0.5j))
    crop = grey.crop((corner.real, corner.imag, corner.real + side, corner.imag + side))
    small = crop.resize((_VIEW_PX, _VIEW_PX), Image.Resampling.BILINEAR, reducing_gap=1)
    return View(small, (landmarks - corner) * _VIEW_PX / side)


def contact_sheet(
    study: Study, manifest: pd.DataFrame, views: Mapping[str, View], title: str
) -> Image.Image:
    """Average faces, and then each split's stimuli, beside their landmarks where they have any."""
    sections, alike = {}, dict[str, list[Grey]]()
    for split in SPLITS:
        rows, tiles = manifest[manifest["split"] == split].sort_values("image"), []
        for row in rows.head(MAX_PER_SPLIT).itertuples():
            face = read_image(study, row.image)
            for average in ("all below", *([row.condition] if split == "test" else [])):
                alike.setdefault(average, []).append(face)
            caption = (row.identity, row.condition, *([row.origin] if row.origin else []))
            tiles.append(_Tile(_pair(Image.fromarray(face), views.get(row.image)), caption))
        if tiles:
            shown = f"the first {len(tiles)} of " if len(tiles) < len(rows) else ""
            people = rows["identity"].nunique()
            sections[f"{split.title()}: {shown}{len(rows)} photographs of {people} people"] = tiles
    averages = [
        _Tile(_average(faces, guides=bool(views)), (name, f"average of {len(faces)}"))
        for name, faces in list(alike.items())[:_MAX_AVERAGES]
    ]
    return _lay_out({title: averages} | sections)


def _greys(picture: Image.Image) -> Image.Image:
    return Image.fromarray(np.minimum(np.asarray(picture), _PAPER))


def _average(faces: list[Grey], guides: bool) -> Image.Image:
    picture = _greys(Image.fromarray(np.mean(faces, axis=0).round().astype(np.uint8)))
    for row in (EYE_ROW, MOUTH_ROW, CHIN_ROW) if guides else ():
        for start in (0, FACE_WIDTH_PX - 12):
            picture.paste(_MARK, (start, row, start + 12, row + 1))
    return picture


def _pair(face: Image.Image, view: View | None) -> Image.Image:
    small = _greys(face.reduce(2))
    if view is None:
        return small
    pair = Image.new("L", (_VIEW_PX + small.width, _VIEW_PX))
    pair.paste(_greys(view.picture))
    for point in view.landmarks:
        x, y = round(point.real), round(point.imag)
        pair.paste(_MARK, (x - 1, y - 1, x + 2, y + 2))
    pair.paste(small, (_VIEW_PX, 0))
    return pair


def _lay_out(sections: Mapping[str, list[_Tile]]) -> Image.Image:
    @cache
    def lettering(text: str, size_px: int, width_px: int) -> Image.Image:
        strip = Image.new("L", (width_px, size_px + 3), _PAPER)
        ImageDraw.Draw(strip).text((0, 0), text[:200], 0, _font(size_px))
        return strip

    pieces, top = [], 0
    for heading, tiles in sections.items():
        pieces.append((lettering(heading, 18, _WIDTH_PX), _GAP_PX, top + _GAP_PX))
        width, height = tiles[0].picture.size
        captions = [_wrapped(tile.caption, width) for tile in tiles]
        step = height + _LINE_PX * max(map(len, captions)) + _GAP_PX
        per_row = (_WIDTH_PX - _GAP_PX) // (width + _GAP_PX)
        for number, tile in enumerate(tiles):
            row, column = divmod(number, per_row)
            x, y = _GAP_PX + column * (width + _GAP_PX), top + _HEADING_PX + row * step
            pieces.append((tile.picture, x, y))
            for line, text in enumerate(captions[number]):
                pieces.append((lettering(text, 9, width + 4), x, y + height + line * _LINE_PX))
        top = y + step
    sheet = Image.new("L", (_WIDTH_PX, top), _PAPER)
    for picture, x, y in pieces:
        sheet.paste(picture, (x, y))
    sheet.putpalette(_PALETTE)
    return sheet


def _wrapped(caption: Sequence[str], width_px: int) -> list[str]:
    letters = width_px // _LETTER_PX
    return [line for text in caption for line in textwrap.wrap(text, letters, max_lines=3)]


@cache
def _font(size_px: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font has accents, as Pillow's does not. Finding it imports nothing."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    fonts = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf"
    return ImageFont.truetype(fonts / "DejaVuSans.ttf", size_px)
