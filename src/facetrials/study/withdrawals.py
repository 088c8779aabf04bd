"""`participants/withdrawn.csv`: the people whose data may no longer be used."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from facetrials.study.sessions import Session, same_id
from facetrials.study.tables import read_table, write_table

_FILE = "withdrawn.csv"
_COLUMNS = ["participant", "experiment"]


@dataclass(frozen=True)
class Withdrawals:
    """Pairs of a participant and an experiment. An empty experiment stands for all."""

    path: Path
    pairs: tuple[tuple[str, str], ...]

    @classmethod
    def read(cls, participants_folder: Path) -> Self:
        path = participants_folder / _FILE
        if not path.exists():
            return cls(path, ())
        table = read_table(path, _COLUMNS[:1]).reindex(columns=_COLUMNS, fill_value="")
        return cls(path, tuple((who, where) for who, where in table.to_numpy() if who))

    def ids(self, experiment: str) -> list[str]:
        return [who for who, where in self.pairs if where.casefold() in ("", experiment.casefold())]

    def covers(self, participant: str, experiment: str) -> bool:
        return same_id(participant) in map(same_id, self.ids(experiment))

    def covers_session(self, session: Session) -> bool:
        record = session.record
        return record.source != "simulated" and self.covers(record.participant, record.experiment)

    def adding(self, pairs: Iterable[tuple[str, str]]) -> Self:
        new = [pair for pair in dict.fromkeys(pairs) if not self.covers(*pair)]
        return type(self)(self.path, (*self.pairs, *new))

    def save(self) -> None:
        write_table(self.path, pd.DataFrame(self.pairs, columns=_COLUMNS))
