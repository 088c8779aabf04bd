"""`Plan`: all that one observer is to be shown and asked, as plain data."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from facetrials.designs.trial import RESPONSE, Phase, Trial
from facetrials.study.errors import StudyError
from facetrials.study.files import read_bytes

MAX_PLAN_MB = 100


@dataclass(frozen=True)
class Plan:
    """Saved with the session, so that a resume needs no seed, item list or task to go on.

    Attributes
    ----------
    trials
        In the order of showing: the practice (block 0), then blocks 1, 2… Each one's `details`
        hold its item's whole row (images, factors, carried columns) and what was drawn by lot.
    keys
        For each question that a phase asks, its options in order and the key of each, such as
        `{"response": {"same": "f", "different": "j"}, "confidence": {"1": "1", "2": "2"}}`.
    magnification
        Screen pixels per image pixel.
    levels
        This observer's level of each factor that varies between observers.
    """

    trials: tuple[Trial, ...]
    keys: Mapping[str, Mapping[str, str]]
    magnification: int
    levels: Mapping[str, str] = field(default_factory=dict)

    @property
    def chance(self) -> float:
        return 1 / len(self.keys[RESPONSE])

    @property
    def answer_keys(self) -> list[str]:
        """Every key that answers any question."""
        return _once(key for options in self.keys.values() for key in options.values())

    @property
    def images(self) -> list[str]:
        """Every face and mask that is shown."""
        return sorted({picture.image for phase in self._phases() for picture in phase.pictures})

    @property
    def texts(self) -> list[str]:
        return _once(phase.text for phase in self._phases() if phase.text)

    @property
    def detail_columns(self) -> list[str]:
        return _once([*(name for trial in self.trials for name in trial.details), *self.levels])

    @property
    def rating_columns(self) -> list[str]:
        """For each question after the response, the option chosen and its latency."""
        later = [question for question in self.keys if question != RESPONSE]
        return [name for question in later for name in (question, f"{question}_rt_ms")]

    @property
    def phase_columns(self) -> list[str]:
        return _once(phase.name for phase in self._phases())

    def _phases(self) -> Iterator[Phase]:
        return (phase for trial in self.trials for phase in trial.phases)

    def to_json(self) -> bytes:
        return _schema().dump_json(self, exclude_defaults=True)

    @staticmethod
    def read(path: Path) -> "Plan":
        try:
            return _schema().validate_json(read_bytes(path, MAX_PLAN_MB))
        except ValidationError as failure:
            problem = failure.errors()[0]["msg"]
            raise StudyError(f"{path} is damaged ({problem}). Restore it from a backup.") from None


@cache
def _schema() -> TypeAdapter[Plan]:
    return TypeAdapter(Plan)


def _once(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
