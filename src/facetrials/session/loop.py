"""The one trial loop: for every plan, in a window and on the simulated clock."""

import gc
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from facetrials.designs.trial import Phase
from facetrials.session.display import ESCAPE, QUIT, SPACE, STOP, UNFOCUSED, Display, Page, Stopped
from facetrials.session.markers import CLOSING_FIXATION, answer_event
from facetrials.session.pages import Pages
from facetrials.session.running_trial import Attempt, Question
from facetrials.session.schedule import Schedule, Showing
from facetrials.session.trial_writer import TrialWriter
from facetrials.study.errors import StudyError


class _Paused(Exception):
    pass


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
        self, schedule: Schedule, pages: Pages, display: Display, writer: TrialWriter
    ) -> None:
        self._schedule, self._pages = schedule, pages
        self._display, self._writer = display, writer
        self._settings = schedule.task.settings
        self._options = {
            question: {key: option for option, key in keys.items()}
            for question, keys in schedule.plan.keys.items()
        }
        self._unsaved: deque[Attempt] = deque()
        self._after_pause = False
        self._correct: bool | None = None  # of the trial saved last
        self._misses = 0  # in a row

    def run(self, resumed: bool = False) -> None:
        """Go on to the end, or raise `Stopped`."""
        self._after_pause = resumed
        pages, block = self._pages.instructions(), None
        while self._schedule.due:
            if self._too_many(self._misses):
                self._pause(self._pages.unanswered())
                self._after_pause, self._misses = True, 0
            showings = list(self._schedule.upcoming())
            first = showings[0]
            # The instructions are introduction enough for main trials.
            if first.block != block and (block is not None or first.practice):
                pages += self._pages.before(first.block)
            block = first.block
            try:
                self._read(pages)
                self._display.prepare([showing.trial for showing in showings])
                with _no_garbage_collection(), self._keeping_answers():
                    self._show(showings)
                if first.practice:
                    self._give_feedback()
            except _Paused:
                self._pause(self._pages.paused())
                self._after_pause = True
            pages = []
        self._writer.finish()
        with suppress(Stopped):
            for page in self._pages.closing():
                self._display.ask(page, (SPACE, ESCAPE))

    def _too_many(self, misses: int) -> bool:
        return 0 < self._settings.session.pause_after_misses <= misses

    def _read(self, pages: list[Page]) -> None:
        for page in pages:
            while self._display.ask(page, (SPACE, ESCAPE)) == ESCAPE:
                self._pause(self._pages.paused())

    def _pause(self, page: Page) -> None:
        if self._display.ask(page, (SPACE, QUIT)) == QUIT:
            raise Stopped

    def _give_feedback(self) -> None:
        page = self._pages.feedback(self._correct)
        if self._display.ask(page, (ESCAPE,), self._settings.feedback_ms):
            raise _Paused

    @contextmanager
    def _keeping_answers(self) -> Iterator[None]:
        """A trial that is cut short is saved if it was answered, and otherwise stays due."""
        try:
            yield
        except (_Paused, Stopped, StudyError):
            if any(attempt.correct is not None for attempt in self._unsaved):
                self._end(self._unsaved[-1].showing)
                self._save_settled()
            raise
        finally:
            self._unsaved.clear()

    def _show(self, showings: list[Showing]) -> None:
        for showing in showings:
            fixation, *displays = showing.trial.shown
            self._hold(showing, fixation, begins=True)
            # Settle the miss that would call for a pause now, before any face is seen.
            if len(self._unsaved) > 1 and self._too_many(self._misses + 1):
                self._end(showing)
                self._collect()
            if self._too_many(self._misses):
                return
            for phase in displays:
                if self._unsaved[-1].needs(phase):
                    self._hold(showing, phase)
        self._close(showings[-1])

    def _hold(self, showing: Showing, phase: Phase, begins: bool = False) -> None:
        for frame, now in enumerate(self._flips(showing, phase, phase.name)):
            if frame == 0:
                if begins:
                    self._end_displays(now)
                    self._unsaved.append(Attempt(showing, self._display.dropped_frames))
                self._note_onset(phase, now, begins)
            self._collect()
            if phase.until_answer and not self._unsaved[-1].waiting:
                return
        if phase.until_answer:
            for question in self._unsaved[-1].questions.values():
                question.timed_out = True

    def _close(self, last: Showing) -> None:
        """A fixation with no trial after it, through which the last trial can be answered."""
        for frame, now in enumerate(self._flips(last, last.trial.phases[0], CLOSING_FIXATION)):
            if frame == 0:
                self._end_displays(now)
            self._collect()
            if not self._unsaved and self._schedule.waits_for_answer(last):
                return
        self._end(last)
        self._collect()

    def _end(self, showing: Showing) -> None:
        """One flip of the cross, to know when the display before it ended. Every window closes."""
        now = next(self._flips(showing, replace(showing.trial.phases[0], duration_ms=1), "end"))
        self._end_displays(now)
        for attempt in self._unsaved:
            attempt.close(now)

    def _flips(self, showing: Showing, phase: Phase, label: str) -> Iterator[float]:
        times = self._writer.frame_times(showing, label)
        for now in self._display.hold(phase):
            if not times:
                self._display.mark(label)
            times.append(now)
            yield now

    def _note_onset(self, phase: Phase, now: float, begins: bool) -> None:
        *earlier, attempt = self._unsaved
        if not begins:
            for before in earlier:
                before.close(now)
        attempt.close(now, only_timed_out=not phase.asks)
        attempt.onsets[phase.name] = now
        if phase.asks:
            attempt.questions[phase.asks] = Question(self._options[phase.asks], now)

    def _end_displays(self, now: float) -> None:
        for attempt in self._unsaved:
            if attempt.ended is None and attempt.questions:
                attempt.ended = now
                attempt.dropped = self._display.dropped_frames - attempt.dropped_before
                attempt.close(now, only_timed_out=True)

    def _collect(self) -> None:
        """Give each key to the question whose window holds its time, and save what is settled."""
        presses = self._display.presses()
        for press in presses:
            for attempt in self._unsaved:
                for name, question in attempt.questions.items():
                    if question.take(press):
                        self._display.mark(answer_event(name, question.options[press.key]))
        self._save_settled()
        self._writer.raise_if_failed()
        if presses:
            keys = {press.key for press in presses}
            if STOP in keys:
                raise Stopped
            if ESCAPE in keys or UNFOCUSED in keys:
                raise _Paused

    def _save_settled(self) -> None:
        while self._unsaved and self._unsaved[0].settled:
            attempt = self._unsaved.popleft()
            self._correct = attempt.correct
            self._misses = self._misses + 1 if self._correct is None else 0
            self._schedule.advance(self._correct)
            progress = {"after_pause": int(self._after_pause), "remaining": len(self._schedule.due)}
            self._writer.add({**self._schedule.plan.levels, **attempt.row(), **progress})
            self._after_pause = False
