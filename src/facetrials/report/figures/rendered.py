"""A figure as bytes, which can leave the process that drew it."""

from dataclasses import dataclass
from pathlib import Path

from facetrials.study.files import replacing


@dataclass(frozen=True)
class Drawn:
    """A figure's two files, and its tiles for the page, which a narrow screen can wrap."""

    pdf: bytes
    png: bytes
    tiles: list[tuple[str, bytes]]  # a description and a PNG: of the whole, or of each panel
    tile_px: tuple[int, int]
    axis_labels: tuple[str, str] = ("", "")  # of panels, which have none of their own

    def save(self, stem: Path) -> None:
        for suffix, content in {".pdf": self.pdf, ".png": self.png}.items():
            with replacing(stem.with_suffix(suffix)) as scratch:
                scratch.write_bytes(content)
