"""What is known of a trial that has begun, and the row that it becomes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from facetrials.designs.trial import RESPONSE, Phase
from facetrials.session.display import Press
from facetrials.session.schedule import Showing


@dataclass
class Question:
    """A response window, and the first key in it that was one of its options."""

    options: Mapping[str, str]  # key -> option
    opens: float
    closes: float = math.inf
    timed_out: bool = False  # it closes at the next flip
    press: Press | None = None

    @property
    def waiting(self) -> bool:
        return self.press is None and self.closes == math.inf

    @property
    def chosen(self) -> str | None:
        return self.press and self.options[self.press.key]

    @property
    def rt_ms(self) -> float | None:
        return self.press and _ms(self.press.time_s - self.opens)

    def take(self, press: Press) -> bool:
        """Whether this key is the answer."""
        taken = not self.press and press.key in self.options
        if taken := taken and self.opens <= press.time_s < self.closes:
            self.press = press
        return taken


@dataclass
class Attempt:
    showing: Showing
    dropped_before: int
    onsets: dict[str, float] = field(default_factory=dict)
    questions: dict[str, Question] = field(default_factory=dict)  # those asked so far
    ended: float | None = None  # when its last display was replaced
    dropped: int = 0

    @property
    def waiting(self) -> bool:
        return any(question.waiting for question in self.questions.values())

    @property
    def settled(self) -> bool:
        return self.ended is not None and not self.waiting

    @property
    def correct(self) -> bool | None:
        """None until the response is given."""
        chosen = self.questions[RESPONSE].chosen if self.questions else None
        return None if chosen is None else chosen == self.showing.trial.answer

    def needs(self, phase: Phase) -> bool:
        """No display waits for an answer that is over, and a miss is not rated."""
        if phase.asks:
            return phase.asks == RESPONSE or self.correct is not None
        open_still = (each.waiting and not each.timed_out for each in self.questions.values())
        return not phase.until_answer or any(open_still)

    def close(self, now: float, only_timed_out: bool = False) -> None:
        for question in self.questions.values():
            if question.timed_out or not only_timed_out:
                question.closes = min(question.closes, now)

    def row(self) -> dict[str, object]:
        """A display that was left out lasted 0 ms."""
        showing, trial = self.showing, self.showing.trial
        assert self.ended is not None
        ends = [*self.onsets.values(), self.ended][1:]
        row: dict[str, object] = {
            **trial.details,
            **{phase.name: 0.0 for phase in trial.phases},
            **{n: _ms(end - at) for (n, at), end in zip(self.onsets.items(), ends, strict=True)},
            "item": trial.item,
            "practice": int(showing.practice),
            "block": showing.block,
            "trial": showing.number,
            "attempt": showing.attempt,
            "answer": trial.answer,
            "dropped_frames": self.dropped,
        }
        for name, question in self.questions.items():
            row[name] = question.chosen
            if name != RESPONSE:
                row[f"{name}_rt_ms"] = question.rt_ms
            elif question.press:
                correct = int(bool(self.correct))
                row.update(key=question.press.key, correct=correct, rt_ms=question.rt_ms)
        return row


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 2)
