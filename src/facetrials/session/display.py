"""What the trial loop needs from a screen and a keyboard, real or simulated."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from facetrials.designs.trial import Phase, Trial

SPACE, ESCAPE, QUIT = "space", "escape", "q"
# These two arrive like keys.
STOP = "stop"  # the window was closed, or the process was told to end
UNFOCUSED = "unfocused"  # keys now go to another window


class Stopped(Exception):
    """The session was ended early, on purpose."""


class Press(NamedTuple):
    key: str
    time_s: float  # on the clock of the flips


class Box(NamedTuple):
    """A filled rectangle, in screen pixels from the centre."""

    left: int
    bottom: int
    width: int
    height: int
    grey: int


class Page(NamedTuple):
    body: str
    footer: str = ""
    boxes: tuple[Box, ...] = ()
    pictures: tuple[str, ...] = ()  # examples, in a row


class Display(Protocol):
    dropped_frames: int  # in all timed displays so far

    def prepare(self, trials: Sequence[Trial]) -> None:
        """Do all slow work for these trials, which will be shown back to back."""

    def hold(self, phase: Phase) -> Iterator[float]:
        """Show a phase, giving each flip's time, until it ends or the caller stops asking."""

    def mark(self, event: str) -> None:
        """Tell any recording device that this has just happened."""

    def presses(self) -> list[Press]:
        """The keys pressed since the last call, in order."""

    def ask(self, page: Page, keys: Collection[str], timeout_ms: float | None = None) -> str | None:
        """Show text until one of these keys is pressed, and return it. May raise `Stopped`."""
