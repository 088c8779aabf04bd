"""What is shared, whatever the layout. Only the columns listed here ever leave the study."""

import json
import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from facetrials.data.load import session_trials
from facetrials.designs.experiment import make_task
from facetrials.designs.task import Task
from facetrials.report.codebook import FACES_ORIGIN, recorded_meanings
from facetrials.report.labels import FACES, common_origin
from facetrials.statistics.exclusions import is_finished
from facetrials.study.errors import StudyError
from facetrials.study.files import read_text, write_json
from facetrials.study.images import pixel_hash, read_image
from facetrials.study.layout import Study
from facetrials.study.sessions import MAX_RECORD_MB, Session

_SESSION_COLUMNS = {
    "finished": "1 if the session ran to its end, else 0.",
    "faces_origin": FACES_ORIGIN,
    "simulated_model": "The image model that drove this simulated observer.",
    "started": "When the session began, in ISO 8601.",
}
_WHOSE = {
    "participant": "",
    "rehearsal": "REHEARSAL data, not from participants.",
    "simulated": "SIMULATED data: no person gave these answers.",
}


@dataclass(frozen=True)
class Extras:
    """What may identify someone or may not be redistributed, and is shared only on request."""

    photographs: bool = False
    free_text: bool = False
    dates: bool = False


@dataclass(frozen=True)
class Run:
    """One session, with the letters-and-digits labels that file names need."""

    session: Session
    subject: str
    task: str
    visit: int  # from 1
    trials: pd.DataFrame
    intake: dict[str, str]  # column -> answer


@dataclass(frozen=True)
class Dataset:
    study: Study
    extras: Extras
    runs: list[Run]
    tasks: dict[str, Task[Any]]  # by label
    columns: dict[str, dict[str, str]]  # task label -> column -> description

    @property
    def has_retests(self) -> bool:
        return any(run.visit > 1 for run in self.runs)

    @property
    def source(self) -> str:
        return self.runs[0].session.record.source

    @property
    def name(self) -> str:
        titles = " and ".join(dict.fromkeys(task.title.lower() for task in self.tasks.values()))
        whose = "" if self.source == "participant" else f"{self.source.upper()}: "
        return f"{whose}Face matching, {titles}"

    @property
    def description(self) -> str:
        origin = common_origin(run.session.record.faces_origin for run in self.runs)
        sentences = [
            _WHOSE[self.source],
            FACES[origin],
            f"Trials of {len(self.runs)} session(s), recorded by facetrials with tasks after "
            "Wilbraham, Christensen, Martinez and Todd (2008), doi:10.1167/8.15.5.",
            "Practice trials, misses and unfinished sessions are included and marked, and no "
            "exclusion rule has been applied.",
            "Sessions with different values of `protocol` ran with different settings.",
        ]
        return " ".join(filter(None, sentences))

    def readme(self, settings_folder: str) -> str:
        tasks = {run.task: run.session.record.experiment for run in self.runs}
        withheld = {
            "the face images": self.extras.photographs,
            "typed intake answers": self.extras.free_text,
            "dates and times of day": self.extras.dates,
        }
        left_out = ", ".join(what for what, shared in withheld.items() if not shared)
        lines = [f"# {self.name}", "", self.description, ""]
        lines += [f"- `task-{label}` is the experiment {name}." for label, name in tasks.items()]
        lines += [f"- `{settings_folder}/` holds the settings and items of each protocol."]
        lines += [f"- Left out: {left_out}."] if left_out else []
        return "\n".join(lines) + "\n"

    def write_protocols(self, folder: Path) -> None:
        for run in {(run.task, run.session.record.protocol): run for run in self.runs}.values():
            record = run.session.record
            private = ("models", "analysis", "session")  # may hold paths, ids and contact details
            settings = {key: value for key, value in record.settings.items() if key not in private}
            protocol = {"protocol": record.protocol, "settings": settings, "items": record.items}
            write_json(folder / f"task-{run.task}_{record.protocol}.json", protocol)

    def copy_images(self, folder: Path) -> None:
        """Every face and mask shown, once it is known to be just what was shown."""
        shown = {pair for run in self.runs for pair in run.session.record.pixel_hashes.items()}
        folder.mkdir(parents=True)
        for image, seen in sorted(shown):
            path = self.study.image_file(image)
            if pixel_hash(read_image(self.study, image)) != seen:
                raise StudyError(
                    f"{path} is not the picture that the sessions showed. "
                    "Restore it, or export without the photographs."
                )
            shutil.copyfile(path, folder / f"{image}.png")
        if (credits := self.study.stimuli / "CREDITS.md").is_file():
            shutil.copyfile(credits, folder / credits.name)


def gather(study: Study, sessions: Sequence[Session], extras: Extras) -> Dataset:
    """`sessions` are all of one source."""
    records = [session.record for session in sessions]
    subjects = file_labels(record.participant for record in records)
    task_labels = _task_labels(record.experiment for record in records)
    tables = dict(iter(session_trials(sessions).groupby(["experiment", "session"])))
    runs, tasks, taken = [], {}, set()
    columns: dict[str, dict[str, str]] = {}
    for session in sessions:
        record = session.record
        trials = tables.get((record.experiment, session.folder.name))
        if trials is None:  # stopped before its first trial
            continue
        subject, label = subjects[record.participant], task_labels[record.experiment]
        visit = record.retest + 1
        while (subject, label, visit) in taken:
            visit += 1
        taken.add((subject, label, visit))
        if label not in tasks:
            tasks[label] = make_task(record.settings, session.folder / "session.json")
        known = recorded_meanings(tasks[label])
        described = {name: known[name] for name in trials if name in known}
        facts, intake = _session_facts(session, trials, extras), _intake(session, extras)
        trials = trials[list(described)].assign(**facts, **intake)
        described |= {name: _SESSION_COLUMNS[name] for name in facts}
        described |= {name: _question(session, name) for name in intake}
        columns[label] = columns.get(label, {}) | described
        runs.append(Run(session, subject, label, visit, trials, intake))
    if not runs:
        raise StudyError(f"There are no trials in {study.participants} to export.")
    return Dataset(study, extras, runs, tasks, columns)


def file_labels(names: Iterable[str]) -> dict[str, str]:
    """Letters and digits only, and distinct even where file names ignore letter case."""
    labels: dict[str, str] = {}  # by the name in lower case, as an id is the same in any case
    used: set[str] = set()
    ordered = sorted(set(names), key=lambda name: (not name.isalnum(), name))
    for name in ordered:
        if name.casefold() not in labels:
            plain = re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", name)) or "x"
            label, number = plain, 1
            while label.lower() in used:
                number += 1
                label = f"{plain}x{number}"
            labels[name.casefold()] = label
            used.add(label.lower())
    return {name: labels[name.casefold()] for name in ordered}


def _task_labels(experiments: Iterable[str]) -> dict[str, str]:
    """Initials, such as `mts`, for names of several words, unless two names share them."""
    whole = file_labels(experiments)
    initials = {name: "".join(re.findall(r"(?<![a-z0-9])[a-z0-9]", name.lower())) for name in whole}
    uses = Counter([*initials.values(), *(label.lower() for label in whole.values())])
    return {
        name: short if len(short) > 1 and uses[short] == 1 else whole[name]
        for name, short in initials.items()
    }


def _session_facts(session: Session, trials: pd.DataFrame, extras: Extras) -> dict[str, object]:
    record, finished = session.record, is_finished(session, trials["remaining"].to_numpy())
    facts: dict[str, object] = {
        "finished": int(finished),
        "faces_origin": record.faces_origin,
    }
    if record.simulation:
        facts["simulated_model"] = record.simulation["model"]
    if extras.dates and record.sittings and record.sittings[0].started:
        facts["started"] = record.sittings[0].started
    return facts


def _intake(session: Session, extras: Extras) -> dict[str, str]:
    path = session.intake_file
    if not path.exists():
        return {}
    try:
        return {
            f"intake_{entry['name']}": " ".join(str(entry["answer"]).split())
            for entry in json.loads(read_text(path, MAX_RECORD_MB))
            if extras.free_text or not entry["free_text"]
        }
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise StudyError(f"{path} is damaged ({error!r}). Restore it from a backup.") from None


def _question(session: Session, column: str) -> str:
    questions = session.record.settings.get("session", {}).get("questions", [])
    prompts = {f"intake_{question['name']}": question["prompt"] for question in questions}
    return f"The answer to the intake question “{prompts.get(column, column)}”."
