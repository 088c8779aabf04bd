"""`participants/withdrawn.csv`: the people whose data may no longer be used."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from facetrials.study.files import listed
from facetrials.study.sessions import Session, same_id
from facetrials.study.tables import read_table, write_table
from facetrials.study.words import counted

_FILE = "withdrawn.csv"
_COLUMNS = ["participant", "experiment"]


def withdrawal_notes(count: int) -> list[str]:
    """For a report, which may say how many withdrew but not who."""
    return [f"Left out: {counted(count, 'person', 'people')} who withdrew."] if count else []


@dataclass(frozen=True)
class Withdrawals:
    """Pairs of a participant and an experiment. An empty experiment stands for all."""

    path: Path
    pairs: tuple[tuple[str, str], ...]

    @classmethod
    def read(cls, participants_folder: Path) -> Self:
        """Copies count too, since a sync client makes one when two rigs both add a line."""
        path = participants_folder / _FILE
        files = listed(participants_folder, f"{path.stem}*{path.suffix}")
        tables = (
            read_table(f, _COLUMNS[:1]).reindex(columns=_COLUMNS, fill_value="") for f in files
        )
        pairs = ((who, where) for table in tables for who, where in table.to_numpy() if who)
        return cls(path, tuple(dict.fromkeys(pairs)))

    def ids(self, experiment: str) -> list[str]:
        return [who for who, where in self.pairs if where.casefold() in ("", experiment.casefold())]

    def covers(self, participant: str, experiment: str) -> bool:
        return same_id(participant) in map(same_id, self.ids(experiment))

    def covers_session(self, session: Session) -> bool:
        """By its record or its folder's name, in case an id was corrected in only one."""
        record = session.record
        ids = (record.participant, session.folder.name.partition(".")[0])
        return record.source != "simulated" and any(self.covers(i, record.experiment) for i in ids)

    def adding(self, pairs: Iterable[tuple[str, str]]) -> Self:
        new = [pair for pair in dict.fromkeys(pairs) if not self.covers(*pair)]
        return type(self)(self.path, (*self.pairs, *new))

    def save(self) -> None:
        write_table(self.path, pd.DataFrame(self.pairs, columns=_COLUMNS))
