"""A display with a simulated clock, and someone in front of it who supplies keys and latencies."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from math import ceil

import numpy as np

from facetrials.designs.trial import Phase, Trial
from facetrials.session.display import SPACE, Page, Press
from facetrials.session.record import versions
from facetrials.study.sessions import Sitting
from facetrials.study.settings.rig import Rig

# A trial -> the keys pressed, each with its milliseconds from test onset.
Responder = Callable[[Trial], Sequence[tuple[str, float]]]

_MEDIAN_RT_MS, _HARD_ITEM_MS, _LOG_RT_SD = 750, 300, 0.3


def responder(
    p_correct: Callable[[Trial], float],
    miss_rate: float,
    keys: Mapping[str, str],
    rng: np.random.Generator,
) -> Responder:
    """Latencies are log-normal, longer on uncertain trials, and fitted into the response window."""

    def respond(trial: Trial) -> list[tuple[str, float]]:
        missed, luck, place = rng.random(3).tolist()
        if missed < miss_rate:
            return []
        p = p_correct(trial)
        key = next(k for response, k in keys.items() if (response == trial.answer) == (luck < p))
        latency_ms = (_MEDIAN_RT_MS + _HARD_ITEM_MS * 4 * p * (1 - p)) * rng.lognormal(
            0, _LOG_RT_SD
        )
        opening = [phase.opens_response for phase in trial.phases].index(True)
        window_ms = sum(phase.duration_ms for phase in (*trial.phases[opening:], trial.phases[0]))
        return [(key, min(latency_ms, window_ms * (0.5 + 0.4 * place)))]

    return respond


class SimulatedDisplay:
    """Skips the frames on which nothing happens."""

    def __init__(self, rig: Rig, respond: Responder) -> None:
        self.dropped_frames = 0
        self._rig, self._respond = rig, respond
        self._next_frame = 0
        self._now_s = 0.0
        self._trials: deque[Trial] = deque()
        self._coming: list[Press] = []

    def sitting(self, trials_before: int = 0) -> Sitting:
        return Sitting(
            started="",
            trials_before=trials_before,
            pacing="simulated",
            refresh_hz=self._rig.refresh_hz,
            jitter_ms=0,
            width_px=self._rig.width_px,
            height_px=self._rig.height_px,
            keyboard="simulated",
            versions=versions(),
        )

    def prepare(self, trials: Sequence[Trial]) -> None:
        self._trials = deque(trials)
        self._coming.clear()

    def hold(self, phase: Phase) -> Iterator[float]:
        rate = self._rig.refresh_hz
        frame = self._next_frame
        self._next_frame += self._rig.frames(phase.duration_ms)
        if phase.opens_response:
            pressed = self._respond(self._trials.popleft())
            self._coming += [Press(key, frame / rate + ms / 1000) for key, ms in pressed]
            self._coming.sort(key=lambda press: press.time_s)
        while frame < self._next_frame:
            self._now_s = frame / rate
            yield self._now_s
            if not self._coming:
                return
            frame = max(frame + 1, ceil(self._coming[0].time_s * rate))

    def presses(self) -> list[Press]:
        due = [press for press in self._coming if press.time_s <= self._now_s]
        del self._coming[: len(due)]
        return due

    def ask(self, page: Page, keys: Collection[str], timeout_ms: float | None = None) -> str | None:
        self._next_frame += self._rig.frames(timeout_ms or 1000)
        return SPACE if SPACE in keys else None
