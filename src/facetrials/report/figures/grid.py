"""A sheet of small plots, one for each model.

All share one set of axes, measured in inches, and each has only its own transform. With
Matplotlib's axes and ticks for every panel, the figures would take twice as long.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.transforms import Bbox, BboxTransform, Transform
from PIL import Image

from facetrials.report.figures.sheet import (
    DPI,
    GREY,
    HEAD_IN,
    Drawn,
    Margins,
    Sheet,
    as_png,
    shortened,
)
from facetrials.statistics.results import Results

Limits = tuple[float, float]
Ticks = Mapping[float, str]

HALVES: Ticks = {0: "0", 0.5: ".5", 1: "1"}
_SIDE_IN, _LABEL_IN, _TICK_IN = 1.9, 0.25, 0.035


class Grid(Sheet):
    def __init__(
        self,
        results: Results,
        title: str,
        names: Sequence[str],
        axis_labels: tuple[str, str],
        margins: Margins,
        most_columns: int = 5,
        has_legend: bool = False,
    ) -> None:
        """`margins` are those of each panel."""
        rows = math.ceil(len(names) / most_columns)
        self._names, self._axis_labels, self._margins = names, axis_labels, margins
        self._columns, self._legend_in = math.ceil(len(names) / rows), 0.18 if has_legend else 0
        width, height = self._columns * _SIDE_IN, rows * _SIDE_IN
        size_in = (max(width + _LABEL_IN, 4.4), height + _LABEL_IN + self._legend_in)
        super().__init__(results, title, size_in, Margins(0, 0, self._legend_in, 0))
        # Panels go down from the top left corner.
        self.axes.set(xlim=(-_LABEL_IN, size_in[0] - _LABEL_IN), ylim=(-height - _LABEL_IN, 0))
        self.axes.set_axis_off()
        centred: dict[str, Any] = {"ha": "center", "va": "center"}
        self.axes.text(width / 2, -height - 0.08, axis_labels[0], **centred)
        self.axes.text(-0.1, -height / 2, axis_labels[1], rotation=90, **centred)

    def panel(
        self,
        place: int,
        limits: tuple[Limits, Limits],
        ticks: tuple[Ticks, Ticks],
        subtitle: str = "",
        slanted: bool = False,
    ) -> Transform:
        """Draw a panel's frame. Gives the `transform` with which to plot in it on `axes`."""
        (row, column), margins = divmod(place, self._columns), self._margins
        left, top = column * _SIDE_IN + margins.left, -row * _SIDE_IN - margins.top
        right = (column + 1) * _SIDE_IN - margins.right
        bottom = -(row + 1) * _SIDE_IN + margins.bottom
        to_inches = BboxTransform(
            Bbox(np.transpose(limits)), Bbox.from_extents(left, bottom, right, top)
        )
        write, gap = self.axes.text, (np.nan, np.nan)
        write(left - 0.2, -row * _SIDE_IN - 0.17, shortened(self._names[place]))
        if subtitle:
            write(left - 0.2, -row * _SIDE_IN - 0.32, subtitle, size=8, color=GREY)
        frame = [(left, top), (left, bottom), (right, bottom)]
        lie: dict[str, Any] = {"ha": "center"}
        if slanted:
            lie = {"ha": "right", "rotation": 35, "rotation_mode": "anchor"}
        for value, label in ticks[0].items():
            x = to_inches.transform((value, 0))[0]
            frame += [gap, (x, bottom), (x, bottom - _TICK_IN)]
            write(x, bottom - 2 * _TICK_IN, label, size=7.5, va="top", **lie)
        for value, label in ticks[1].items():
            y = to_inches.transform((0, value))[1]
            frame += [gap, (left, y), (left - _TICK_IN, y)]
            write(left - 2 * _TICK_IN, y, label, size=7.5, ha="right", va="center_baseline")
        self.axes.plot(*np.transpose(frame), color=GREY, lw=0.6)
        return to_inches + self.axes.transData

    def _for_the_page(self, picture: Image.Image, png: bytes) -> Drawn:
        side = round(_SIDE_IN * DPI)
        left, top = round(_LABEL_IN * DPI), round((HEAD_IN + self._legend_in) * DPI)
        tiles = []
        for place in range(len(self._names)):
            row, column = divmod(place, self._columns)
            x, y = left + column * side, top + row * side
            tiles.append(as_png(picture.crop((x, y, x + side, y + side))))
        descriptions = [f"{self.title}, {name}" for name in self._names]
        return Drawn(tiles, descriptions, side, side, *self._axis_labels)
