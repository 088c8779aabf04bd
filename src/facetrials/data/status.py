"""Who has done what: a row for each session or imported observer, and that table in words."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from facetrials.data.imported.folder import PROTOCOL, Imported
from facetrials.data.load import copies_among, imported_experiments, withdrawn_from
from facetrials.study.errors import StudyError
from facetrials.study.layout import Study
from facetrials.study.progress import track
from facetrials.study.sessions import Session
from facetrials.study.trials.saved import read_saved
from facetrials.study.withdrawals import Withdrawals
from facetrials.study.words import counted

_MOST_IMPORTED_ROWS = 40  # printed; an online study may have thousands
_DTYPES = {
    **dict.fromkeys(("experiment", "kind", "session", "source", "state"), "str"),
    **dict.fromkeys(("trials", "remaining"), "Int64"),
    "accuracy": "float64",
    **dict.fromkeys(("misses", "dropped_frames"), "Int64"),
    **dict.fromkeys(("rig", "protocol", "date", "levels", "problem"), "str"),
}


def status_table(study: Study, name: str | None) -> pd.DataFrame:
    """Of the experiment with this name, or of all."""
    rows = [*_session_rows(study, name)]
    for imported in imported_experiments(study, name):
        rows += _imported_rows(imported)
    table = pd.DataFrame(rows, columns=[*_DTYPES]).astype(_DTYPES)
    return table.sort_values(["experiment", "kind", "session"], ignore_index=True)


def _place(folder: Path) -> dict[str, object]:
    return dict(zip(("kind", "experiment", "session"), folder.parts[-3:], strict=True))


def _session_rows(study: Study, experiment: str | None) -> Iterator[dict[str, object]]:
    withdrawals, sessions = Withdrawals.read(study.participants), []
    rows: dict[Path, dict[str, object]] = {}
    for folder in track(study.session_folders(experiment), "Reading sessions"):
        try:
            session = Session.open(folder)
            if withdrawals.covers_session(session):
                rows[folder] = {"source": session.record.source, "state": "withdrawn"}
            else:
                rows[folder] = _figures(session)
                sessions += [session] * (session.kind != "pilot")
        except StudyError as error:
            rows[folder] = {"state": "unreadable", "problem": str(error)}
    for first, copy in copies_among(sessions):
        problem = f"{copy.label} is the same session as {first.label}. Move one out of the study."
        rows[copy.folder] |= {"state": "conflicted", "problem": problem}
    for folder in study.unrecorded_folders():
        if experiment in (None, folder.parent.name):
            problem = f"{folder.name} lacks session.json. Copy its whole folder again."
            rows[folder] = {"state": "half copied", "problem": problem}
    return (_place(folder) | row for folder, row in rows.items())


def _figures(session: Session) -> dict[str, object]:
    record, saved = session.record, read_saved(session)
    trials, main = saved.columns, saved.columns["practice"] == 0
    correct = pd.Series(trials["correct"][main])
    planned = record.pilot["trials"] if record.pilot else len(record.items)
    return {
        "source": record.source,
        "state": saved.state,
        "trials": len(correct),
        "remaining": trials["remaining"][-1] if len(correct) else planned,
        "accuracy": correct.mean() if correct.count() else None,
        "misses": len(correct) - correct.count(),
        "dropped_frames": trials["dropped_frames"][main].sum(),
        "rig": record.rig_name,
        "protocol": record.protocol,
        "date": record.sittings[0].started[:10] or None if record.sittings else None,
        "levels": ", ".join(record.levels.values()) or None,
        "problem": " ".join(saved.problems) or None,
    }


def _imported_rows(imported: Imported) -> list[dict[str, object]]:
    place = {"experiment": imported.name, "kind": "imported", "source": "participant"}
    try:
        trials = imported.trials()
        gone = withdrawn_from(imported, trials)
    except StudyError as error:
        return [place | {"session": "all", "state": "unreadable", "problem": str(error)}]
    correct = trials[~trials["participant"].isin(gone)].groupby("session")["correct"]
    figures = {
        "trials": correct.size(),
        "accuracy": correct.mean().astype(float),
        "misses": correct.size() - correct.count(),
    }
    rows = pd.DataFrame(figures).assign(**place, state="imported", protocol=PROTOCOL)
    kept: list[dict[str, object]] = list(rows.reset_index().to_dict("records"))
    return kept + [{**place, "session": name, "state": "withdrawn"} for name in gone]


def describe_status(table: pd.DataFrame) -> str:
    if table.empty:
        return "There are no sessions yet. Start one with `facetrials run EXPERIMENT`."
    parts = []
    for (experiment, kind), rows in table.groupby(["experiment", "kind"]):
        finished = (rows["state"] == "finished").sum()
        count = f"{finished} of {len(rows)} finished"
        if kind == "imported":
            count = counted(len(rows), "person", "people")
        lines = [f"{experiment}, {kind}: {count}"]
        shown = rows.assign(accuracy=rows["accuracy"].map("{:.0%}".format, na_action="ignore"))
        shown = shown.drop(
            columns=["experiment", "kind", "problem", *["source"] * (kind != "pilot")]
        )
        shown = shown.dropna(axis="columns", how="all").astype(object)
        most = _MOST_IMPORTED_ROWS if kind == "imported" else None
        lines.append(shown.where(shown.notna(), "").to_string(index=False, max_rows=most))
        if rows["protocol"].nunique() > 1:
            lines.append("These ran under different settings. Each protocol is analysed apart.")
        if (rows["state"] == "unfinished").any():
            command = {"pilot": "pilot", "rehearsal": "run --rehearse"}.get(str(kind), "run")
            lines.append(f"An unfinished session goes on with `facetrials {command} --resume`.")
        parts.append("\n".join([*lines, *rows["problem"].dropna()]))
    return "\n\n".join(parts)
