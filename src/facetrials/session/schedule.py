"""Which trials are still due. It follows from the plan and the answers so far."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from facetrials.designs.plan import Plan
from facetrials.designs.task import Task
from facetrials.designs.trial import Trial
from facetrials.study.settings.rig import Rig


@dataclass(frozen=True)
class Showing:
    trial: Trial
    block: int  # 0 is the practice
    number: int  # from 1 in the practice, and from 1 again after it
    attempt: int = 1

    @property
    def practice(self) -> bool:
        return self.block == 0


class Schedule:
    """The plan's trials, then repeats of those that were missed."""

    def __init__(self, task: Task[Any], rig: Rig, plan: Plan) -> None:
        self.task, self.rig, self.plan = task, rig, plan
        self.blocks = plan.trials[-1].block
        self.due: deque[Showing] = deque()
        self._numbered: Counter[bool] = Counter()
        for trial in plan.trials:
            self._append(trial, trial.block)

    def _append(self, trial: Trial, block: int, attempt: int = 1) -> None:
        self._numbered[block == 0] += 1
        self.due.append(Showing(trial, block, self._numbered[block == 0], attempt))

    def waits_for_answer(self, showing: Showing) -> bool:
        """Whether what comes after this trial depends on its answer."""
        return showing.practice

    def upcoming(self) -> Iterator[Showing]:
        """The next trials that run back to back."""
        first = self.due[0]
        if self.waits_for_answer(first):
            return iter([first])
        return takewhile(lambda showing: showing.block == first.block, self.due)

    def advance(self, correct: bool | None) -> None:
        """Note the outcome of the first trial due. None is a miss."""
        done = self.due.popleft()
        if correct is None and not done.practice and done.attempt <= self.task.settings.max_repeats:
            self._append(done.trial, self.blocks + 1, done.attempt + 1)
