"""A trial as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

# What a phase can ask for. Each is also the column in which the chosen option is recorded.
RESPONSE, CONFIDENCE = "response", "confidence"


class Picture(NamedTuple):
    """An image or a mask, with its centre in screen pixels right of and above the screen's."""

    image: str
    x_px: int = 0
    y_px: int = 0
    caption: str = ""  # written small, just below it


class Scene(NamedTuple):
    """What is on the screen. With nothing in it, the screen is blank."""

    pictures: tuple[Picture, ...] = ()
    text: str = ""  # in the middle, or below the pictures if there are any
    cross: bool = False


@dataclass(frozen=True)
class Phase:
    """One display of a trial.

    A phase that `asks` opens a response window, which stays open through the phases after it. It
    closes when a phase that lasts `until_answer` ends, when another question is asked, or else
    when the next trial's fixation ends.
    """

    name: str  # its key in [timing], and the column of its measured duration
    duration_ms: float | None  # 0 leaves it out. With `until_answer` the limit, or None for none
    pictures: tuple[Picture, ...] = ()
    text: str = ""
    cross: bool = False
    asks: str = ""  # RESPONSE, or a question that follows it and is skipped after a miss
    until_answer: bool = False  # skipped if the answer has already been given

    def __post_init__(self) -> None:
        if self.duration_ms is None and not self.until_answer:
            raise ValueError(f"{self.name} has no duration, and no answer ends it")

    @property
    def scene(self) -> Scene:
        return Scene(self.pictures, self.text, self.cross)


@dataclass(frozen=True)
class Trial:
    """The first phase is a timed fixation, through which the trial before may still be answered."""

    item: str
    phases: tuple[Phase, ...]
    answer: str  # the correct response
    details: Mapping[str, str | int] = field(default_factory=dict)  # recorded as columns
    block: int = 1  # 0 is the practice

    @property
    def shown(self) -> list[Phase]:
        return [phase for phase in self.phases if phase.duration_ms != 0]
