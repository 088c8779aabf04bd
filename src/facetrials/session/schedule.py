"""The order of a session's trials. It follows from the recorded seed and the answers so far."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from facetrials.designs.task import Task
from facetrials.designs.trial import Trial
from facetrials.study.sessions import SessionRecord
from facetrials.study.settings.rig import Rig


@dataclass(frozen=True)
class Showing:
    trial: Trial
    item: Mapping[str, str]
    block: int  # 0 is the practice
    number: int
    attempt: int = 1

    @property
    def practice(self) -> bool:
        return self.block == 0


class Schedule:
    """Practice, then the items in blocks, then repeats of the trials that were missed."""

    def __init__(self, task: Task[Any], rig: Rig, record: SessionRecord) -> None:
        self.task, self.rig = task, rig
        self._rng = np.random.default_rng(record.seed)
        practice, main = self._plan(record.practice_items), self._plan(self._items(record))
        per_block = task.settings.trials_per_block
        self.due = deque(
            [Showing(*planned, 0, n + 1) for n, planned in enumerate(practice)]
            + [Showing(*planned, n // per_block + 1, n + 1) for n, planned in enumerate(main)]
        )
        self.blocks = self.due[-1].block
        self._last_number = len(main)

    def _items(self, record: SessionRecord) -> list[dict[str, str]]:
        return record.items

    def _plan(self, items: list[dict[str, str]]) -> list[tuple[Trial, dict[str, str]]]:
        items = [items[index] for index in self._rng.permutation(len(items))]
        trials = self.task.plan(pd.DataFrame(items), self.rig, self._rng) if items else []
        return list(zip(trials, items, strict=True))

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
            self._last_number += 1
            self.due.append(
                replace(
                    done, block=self.blocks + 1, number=self._last_number, attempt=done.attempt + 1
                )
            )
