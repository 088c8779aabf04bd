"""The steps of `rig` that need a person: a ruler, a photometer and the keys."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.optimize import curve_fit

from facetrials.session.display import ESCAPE, SPACE, Box, Page, Stopped
from facetrials.session.frames import FrameDisplay
from facetrials.session.questions import Form, read_number
from facetrials.study.errors import StudyError
from facetrials.study.settings.session import KEY_WORDS, Text

GREY_LEVELS = 9
_ENGLISH = Text(instructions="")
_WORST_FIT = 0.05  # of the range of luminance


def grey_levels(count: int) -> list[int]:
    return [round(level) for level in np.linspace(0, 255, count)]


def fit_gamma(luminances: Sequence[float]) -> float:
    """Fit black + range × grey^gamma to readings at even steps from black to white."""
    readings = np.array(luminances, dtype=float)
    if len(readings) < 4 or not np.isfinite(readings).all() or readings[-1] <= readings[0]:
        raise StudyError("Gamma needs at least 4 readings, at even steps from black up to white.")
    grey = np.array(grey_levels(len(readings))) / 255
    relative = (readings - readings[0]) / (readings[-1] - readings[0])

    def curve(grey: np.ndarray, black: float, gain: float, gamma: float) -> np.ndarray:
        return black + gain * grey**gamma

    fitted, _ = curve_fit(curve, grey, relative, (0, 1, 2), bounds=((-1, 0, 0.5), (1, 2, 4)))
    errors = abs(curve(grey, *fitted) - relative)
    if errors.max() > _WORST_FIT:
        worst = int(errors.argmax())
        raise StudyError(
            f"The readings do not follow a gamma curve: number {worst + 1}, {readings[worst]:g}, "
            f"is {errors[worst]:.0%} of the range off. Check it, and turn off automatic contrast."
        )
    return round(float(fitted[2]), 3)


def _number(answer: str, lowest: float, highest: float, needed: bool) -> float | None:
    return read_number(answer, lowest, highest, _ENGLISH) if answer or needed else None


class Calibration:
    """Escape raises `Stopped`."""

    def __init__(self, display: FrameDisplay) -> None:
        self._display, self._form = display, Form(display, _ENGLISH)
        self._width, self._height = display.screen.size

    def width_cm(self, believed_cm: float | None) -> float | None:
        """From a bar's measured length. With a believed width, the bar is a ruler to check."""
        bar, thick = self._width * 3 // 4, max(4, self._height // 60)
        boxes = [Box(-bar // 2, -thick, bar, thick, 0)]
        prompt, footer = "Hold a ruler to the bar. How many cm long is the bar?", ""
        if believed_cm:
            step = self._width / believed_cm
            boxes += [
                Box(-bar // 2 + round(cm * step), 0, 1, thick * (1 if cm % 5 else 2), 0)
                for cm in range(int(bar / step) + 1)
            ]
            prompt += f" It should be {bar / step:.1f}, with marks 1 cm apart."
            footer = "Type the length and press Enter. Enter alone skips this."
        read = partial(_number, lowest=4, highest=750, needed=not believed_cm)
        length = self._form.type_in(prompt, read, footer=footer, boxes=tuple(boxes))
        return length and round(length * self._width / bar, 2)

    def distance_cm(self) -> float | None:
        read = partial(_number, lowest=10, highest=1000, needed=True)
        return self._form.type_in("How many cm is it from the eyes to the screen?", read)

    def luminances(self) -> list[float]:
        side, read = self._height // 2, partial(_number, lowest=0, highest=100_000, needed=True)
        readings = [
            self._form.type_in(
                f"Patch {number} of {GREY_LEVELS}: what does the photometer read, in cd/m²?",
                read,
                boxes=(Box(-side // 2, -side * 2 // 3, side, side, grey),),
            )
            for number, grey in enumerate(grey_levels(GREY_LEVELS), start=1)
        ]
        return [reading or 0.0 for reading in readings]

    def dead_keys(self, keys: Sequence[str]) -> list[str]:
        dead = []
        for key in keys:
            label = KEY_WORDS.get(key) or self._display.screen.key_cap(key)
            page = Page(
                f"Key test: press {label}, on the participants' keyboard.",
                "If nothing happens, press the space bar.",
            )
            pressed = self._display.ask(page, (key, SPACE, ESCAPE))
            if pressed == ESCAPE:
                raise Stopped
            dead += [key] * (pressed != key)
        return dead
