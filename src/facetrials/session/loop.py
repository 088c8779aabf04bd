"""The one trial loop: for every task, in a window and on the simulated clock."""

import gc
import math
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from facetrials.designs.trial import Phase
from facetrials.session.display import (
    ESCAPE,
    QUIT,
    SPACE,
    STOP,
    UNFOCUSED,
    Display,
    Page,
    Press,
    Stopped,
)
from facetrials.session.pages import Pages
from facetrials.session.recorder import Recorder
from facetrials.session.schedule import Schedule, Showing


class _Paused(Exception):
    pass


@dataclass
class _Attempt:
    """A trial that has begun, and is not saved yet."""

    showing: Showing
    dropped_before: int
    onsets: dict[str, float] = field(default_factory=dict)
    opens: float = math.inf  # the response window
    closes: float = math.inf
    ended: float | None = None  # when its last display was replaced
    dropped: int = 0
    press: Press | None = None

    @property
    def settled(self) -> bool:
        return self.ended is not None and (self.press is not None or self.closes < math.inf)

    def durations_ms(self) -> dict[str, float]:
        ends = [*self.onsets.values(), self.ended][1:]
        shown = {
            name: round((end - onset) * 1000, 2)
            for (name, onset), end in zip(self.onsets.items(), ends, strict=True)
            if end is not None
        }
        return {phase.name: shown.get(phase.name, 0.0) for phase in self.showing.trial.phases}


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Loop:
    """Shows what a schedule has due. A pause, like a resume, starts again from the saved trials."""

    def __init__(
        self, schedule: Schedule, keys: Mapping[str, str], display: Display, recorder: Recorder
    ) -> None:
        self._schedule, self._display, self._recorder = schedule, display, recorder
        self._responses = {key: response for response, key in keys.items()}
        self._pages = Pages(schedule.task, keys, schedule.blocks)
        self._unsaved: deque[_Attempt] = deque()
        self._after_pause = False
        self._correct: bool | None = None  # of the trial saved last

    def run(self, resumed: bool = False) -> None:
        """Go on to the end, or raise `Stopped`."""
        self._after_pause = resumed
        pages, block = self._pages.instructions(), None
        while self._schedule.due:
            showings = list(self._schedule.upcoming())
            first = showings[0]
            # The instructions are introduction enough for main trials.
            if first.block != block and (block is not None or first.practice):
                pages += self._pages.before(first.block)
            block = first.block
            try:
                self._read(pages)
                self._display.prepare([showing.trial for showing in showings])
                with _no_garbage_collection():
                    self._show(showings)
                if first.practice:
                    self._give_feedback()
            except _Paused:
                self._after_pause |= bool(self._unsaved)
                self._unsaved.clear()
                self._pause()
            pages = []
        self._recorder.finish()
        with suppress(Stopped):
            for page in self._pages.closing():
                self._display.ask(page, (SPACE, ESCAPE))

    def _read(self, pages: list[Page]) -> None:
        for page in pages:
            while self._display.ask(page, (SPACE, ESCAPE)) == ESCAPE:
                self._pause()

    def _pause(self) -> None:
        if self._display.ask(self._pages.paused(), (SPACE, QUIT)) == QUIT:
            raise Stopped

    def _give_feedback(self) -> None:
        page, feedback_ms = (
            self._pages.feedback(self._correct),
            self._schedule.task.settings.feedback_ms,
        )
        if self._display.ask(page, (ESCAPE,), feedback_ms):
            raise _Paused

    def _show(self, showings: list[Showing]) -> None:
        for showing in showings:
            shown = [phase for phase in showing.trial.phases if phase.duration_ms]
            for index, phase in enumerate(shown):
                for frame, now in enumerate(self._flips(showing, phase, phase.name)):
                    if frame == 0:
                        self._mark_onset(showing, index, phase, now)
                    self._collect()
        self._close(showings[-1])

    def _close(self, last: Showing) -> None:
        """A fixation with no trial after it, through which the last trial can be answered."""
        fixation = last.trial.phases[0]
        for frame, now in enumerate(self._flips(last, fixation, "closing_fixation")):
            if frame == 0:
                self._end_displays(now)
            self._collect()
            if not self._unsaved and self._schedule.waits_for_answer(last):
                return
        # One flip more, to know when the fixation ended.
        now = next(self._flips(last, replace(fixation, duration_ms=1), "end"))
        for attempt in self._unsaved:
            attempt.closes = now
        self._collect()

    def _flips(self, showing: Showing, phase: Phase, label: str) -> Iterator[float]:
        times = self._recorder.frame_times(showing, label)
        for now in self._display.hold(phase):
            times.append(now)
            yield now

    def _mark_onset(self, showing: Showing, index: int, phase: Phase, now: float) -> None:
        if index == 0:
            self._end_displays(now)
            self._unsaved.append(_Attempt(showing, self._display.dropped_frames))
        elif index == 1 and len(self._unsaved) > 1:
            self._unsaved[0].closes = now
        attempt = self._unsaved[-1]
        attempt.onsets[phase.name] = now
        if phase.opens_response:
            attempt.opens = now

    def _end_displays(self, now: float) -> None:
        for attempt in self._unsaved:
            attempt.ended = now
            attempt.dropped = self._display.dropped_frames - attempt.dropped_before

    def _collect(self) -> None:
        """Give each key to the trial whose window holds its time, and save what is settled."""
        presses = self._display.presses()
        for press in presses:
            for attempt in self._unsaved:
                in_window = attempt.opens <= press.time_s < attempt.closes
                if in_window and attempt.press is None and press.key in self._responses:
                    attempt.press = press
        if self._unsaved and self._unsaved[0].settled:
            self._save(self._unsaved.popleft())
        self._recorder.raise_if_failed()
        if presses:
            keys = {press.key for press in presses}
            if STOP in keys:
                raise Stopped
            if ESCAPE in keys or UNFOCUSED in keys:
                raise _Paused

    def _save(self, attempt: _Attempt) -> None:
        showing, press = attempt.showing, attempt.press
        row: dict[str, object] = {
            **showing.item,
            **showing.trial.details,
            **attempt.durations_ms(),
            "practice": int(showing.practice),
            "block": showing.block,
            "trial": showing.number,
            "attempt": showing.attempt,
            "answer": showing.trial.answer,
            "dropped_frames": attempt.dropped,
            "after_pause": int(self._after_pause),
        }
        self._correct, self._after_pause = None, False
        if press:
            response = self._responses[press.key]
            self._correct = response == showing.trial.answer
            rt_ms = round((press.time_s - attempt.opens) * 1000, 2)
            row.update(response=response, key=press.key, correct=int(self._correct), rt_ms=rt_ms)
        self._schedule.advance(self._correct)
        row["remaining"] = len(self._schedule.due)
        self._recorder.add(row)
