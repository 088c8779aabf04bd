"""Pages as pixels. Qt does direction, joining, wrapping, combining marks and font fallback."""

import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from facetrials.session.display import Page
from facetrials.session.qt import start_text_engine
from facetrials.study.errors import StudyError, some
from facetrials.study.images import Pixels

if TYPE_CHECKING:
    from PyQt6.QtGui import QTextLayout

_SCREEN_LETTERS, _LINE_LETTERS, _PAGE_LETTERS = 26, 29, 19  # in heights of a letter
_SMALLEST_LETTER_PX = 7
# The middle and the height of each part of a page, as shares of the screen's height from the top.
_BODY, _HEADING, _FOOTER, _PICTURES = (0.46, 0.8), (0.16, 0.28), (0.93, 0.11), (0.58, 0.54)


class Style(NamedTuple):
    background: int = 128
    font: str = "Arial"
    magnification: int = 1  # screen pixels per pixel of a picture

    @property
    def ink(self) -> int:
        return 0 if self.background > 110 else 255


def _width(layout: "QTextLayout") -> float:
    return max(layout.lineAt(line).naturalTextWidth() for line in range(layout.lineCount()))


class Typesetter:
    """Draws pages for a screen of `size` pixels. `images` holds the pictures that pages name."""

    def __init__(self, size: tuple[int, int], style: Style, images: Mapping[str, Pixels]) -> None:
        start_text_engine()
        self.size, self.style, self._images = size, style, images
        self._width, self._height = size
        self.letter_px = round(min(self._height, self._width * 3 / 4) / _SCREEN_LETTERS)
        self._line_px = self.letter_px * _LINE_LETTERS

    def draw(self, page: Page) -> Pixels:
        """The whole screen, as rows × columns × RGB."""
        screen = np.full((self._height, self._width, 3), self.style.background, np.uint8)
        pictures = page.pictures
        body = _HEADING if page.boxes or pictures else _BODY
        for text, (middle, room) in ((page.body, body), (page.footer, _FOOTER)):
            block = self.words(text, room * self._height)
            top = max(0, round(middle * self._height - len(block) / 2))
            left = (self._width - block.shape[1]) // 2
            place = screen[top : top + len(block), left : left + block.shape[1]]
            place[:] = block[: len(place)]
        for box in page.boxes:
            left, bottom = self._width // 2 + box.left, (self._height + 1) // 2 - box.bottom
            screen[max(0, bottom - box.height) : bottom, max(0, left) : left + box.width] = box.grey
        if pictures:
            self._paste(screen, [self._images[name] for name in pictures])
        return screen

    def words(self, text: str, room_px: float) -> Pixels:
        """Centred lines on the background, as RGB. Letters shrink until they fit the height."""
        from PyQt6.QtCore import QPointF
        from PyQt6.QtGui import QColor, QImage, QPainter

        letter_px = self.letter_px
        layouts, height = self._lay_out_all(text, letter_px)
        while height > room_px and letter_px > _SMALLEST_LETTER_PX:
            letter_px = int(letter_px * 0.92)
            layouts, height = self._lay_out_all(text, letter_px)
        widest = max((_width(layout) for layout in layouts), default=0)
        columns, rows = 2 * math.ceil((widest + letter_px) / 2), max(1, math.ceil(height))
        canvas = QImage(columns, rows, QImage.Format.Format_RGBA8888)
        canvas.fill(QColor(*[self.style.background] * 3))
        painter, top = QPainter(canvas), 0.0
        painter.setPen(QColor(*[self.style.ink] * 3))
        for layout in layouts:
            layout.draw(painter, QPointF((columns - self._line_px) // 2, round(top)))
            top += layout.boundingRect().height()
        painter.end()
        bits = canvas.constBits()
        assert bits is not None
        drawn = np.frombuffer(bits.asstring(canvas.sizeInBytes()), np.uint8)
        return drawn.reshape(rows, columns, 4)[..., :3]

    def split(self, text: str) -> list[str]:
        """As much as each page holds: split between paragraphs, and a long one between lines."""
        pages: list[str] = []
        for paragraph in text.strip().split("\n\n"):
            if pages and self._fits(joined := f"{pages[-1]}\n\n{paragraph}"):
                pages[-1] = joined
                continue
            first, *others = self._lines(paragraph)
            pages.append(first)
            for line in others:
                if self._fits(pages[-1] + line):
                    pages[-1] += line
                else:
                    pages.append(line)
        return [page.strip() for page in pages]

    def key_cap(self, key: str) -> str:
        """With no keyboard to ask, as on a Latin one."""
        return key.upper()

    def require_glyphs(self, texts: Iterable[str]) -> None:
        """Refuse characters that no installed font has, which would be drawn as boxes."""
        used = {letter for text in texts for letter in unicodedata.normalize("NFC", text)}
        lacking = [
            f"{letter} (U+{ord(letter):04X} {unicodedata.name(letter, 'unnamed')})"
            for letter in sorted(used)
            if not letter.isspace() and not self._has_glyph(letter)
        ]
        if lacking:
            raise StudyError(
                f"No font on this computer has {some(lacking)}, which participants would have to "
                "read. Install one that does, such as a Noto font (on Debian or Ubuntu, `sudo apt "
                "install fonts-noto-core fonts-noto-cjk`), or change the text in experiment.toml."
            )

    @property
    def font_used(self) -> str:
        """The family asked for or, if that is not installed, the one that takes its place."""
        from PyQt6.QtGui import QFontInfo

        return QFontInfo(self._lay_out("x", self.letter_px).font()).family()

    def _has_glyph(self, letter: str) -> bool:
        runs = self._lay_out(letter, self.letter_px).glyphRuns()
        # Glyph 0 is a font's box. macOS has a whole font of boxes.
        return not any(
            0 in run.glyphIndexes() or "LastResort" in run.rawFont().familyName() for run in runs
        )

    def _lay_out(self, paragraph: str, letter_px: int) -> "QTextLayout":
        """One paragraph, centred, in the direction of its own first letter."""
        from PyQt6.QtCore import QPointF, Qt
        from PyQt6.QtGui import QFont, QTextLayout, QTextOption

        font = QFont(self.style.font)
        font.setPixelSize(letter_px)
        font.setStyleHint(QFont.StyleHint.SansSerif, QFont.StyleStrategy.NoSubpixelAntialias)
        option = QTextOption(Qt.AlignmentFlag.AlignHCenter)
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTextDirection(Qt.LayoutDirection.LayoutDirectionAuto)
        layout, top = QTextLayout(unicodedata.normalize("NFC", paragraph), font), 0.0
        layout.setTextOption(option)
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            line.setLineWidth(self._line_px)
            line.setPosition(QPointF(0, top))
            top += line.height()
        layout.endLayout()
        return layout

    def _lay_out_all(self, text: str, letter_px: int) -> tuple[list["QTextLayout"], float]:
        layouts = [self._lay_out(paragraph, letter_px) for paragraph in text.splitlines()]
        return layouts, sum(layout.boundingRect().height() for layout in layouts)

    def _fits(self, text: str) -> bool:
        return self._lay_out_all(text, self.letter_px)[1] <= _PAGE_LETTERS * self.letter_px

    def _lines(self, text: str) -> list[str]:
        """The lines as they are wrapped, which together are the text again."""
        lines = []
        for layout in self._lay_out_all(text, self.letter_px)[0]:
            units = layout.text().encode("utf-16-le")  # Qt counts in these
            for line in map(layout.lineAt, range(layout.lineCount())):
                own = units[2 * line.textStart() :][: 2 * line.textLength()]
                lines.append(own.decode("utf-16-le"))
            lines[-1] += "\n"
        return [*lines[:-1], lines[-1].removesuffix("\n")] if lines else [""]

    def _paste(self, screen: Pixels, pictures: Sequence[Pixels]) -> None:
        """In a row, as large as in the trials if they fit."""
        (middle, room), gap = _PICTURES, self.letter_px
        scale = min(
            self.style.magnification,
            room * self._height / max(picture.shape[0] for picture in pictures),
            (self._width - gap * (len(pictures) + 1)) / sum(each.shape[1] for each in pictures),
        )
        scale, how = (
            (int(scale), Image.Resampling.NEAREST)
            if scale >= 1
            else (scale, Image.Resampling.LANCZOS)
        )
        sizes = [[max(1, int(side * scale)) for side in each.shape[1::-1]] for each in pictures]
        left = (self._width + gap - sum(width + gap for width, _ in sizes)) // 2
        for picture, (width, height) in zip(pictures, sizes, strict=True):
            top = round(middle * self._height - height / 2)
            shown = Image.fromarray(picture).convert("RGB").resize((width, height), how)
            screen[top : top + height, left : left + width] = np.asarray(shown)
            left += width + gap
