"""`load_trials`: a study's sessions as one table."""

from collections.abc import Sequence

import pandas as pd

from facetrials.study.errors import StudyError, some
from facetrials.study.layout import Study, StudyPath
from facetrials.study.progress import notice
from facetrials.study.read_trials import read_all_trials
from facetrials.study.sessions import Session

# A few rehearsed trials, such as the demo offers, should not hide a whole simulation.
SOURCES_BY_PREFERENCE = ("participant", "simulated", "rehearsal")


def load_trials(
    study: StudyPath = ".", experiment: str | None = None, source: str | None = None
) -> pd.DataFrame:
    """Every trial of one experiment or all, practice and misses included, as one typed table.

    The table holds one `source`, so that simulations are never pooled with people by accident.
    By default that is the participants; in a study without any, the simulations, or else the
    rehearsals. `source="all"` gives everything. No exclusion rule is applied.
    """
    study = Study.open(study)
    sessions = sessions_from(study, experiment, source)
    for warning in study.stray_trials():
        notice(warning)
    trials = session_trials(sessions)
    for name, versions in trials.groupby("experiment")["protocol"].unique().items():
        if len(versions) > 1:
            notice(f"{name} ran with different settings: see `protocol` ({some(versions)}).")
    return trials


def sessions_from(study: Study, experiment: str | None, source: str | None) -> list[Session]:
    """The sessions of one source, chosen as `load_trials` says. Pilots are never among them."""
    if source not in (None, *(choices := (*SOURCES_BY_PREFERENCE, "all"))):
        raise StudyError(f"The source is {source!r}, but must be one of {some(choices)}.")
    name = experiment and study.experiment_names(experiment)[0]
    folders = [f for f in study.session_folders(name) if f.parents[1].name != "pilot"]
    sessions = [Session.open(folder) for folder in folders]
    _refuse_copies(sessions)
    present = sorted({s.record.source for s in sessions}, key=SOURCES_BY_PREFERENCE.index)
    if source is None and present:
        source, *others = present
        if others:
            notice(f"Using the {source.upper()} sessions, and not the {' or '.join(others)} ones.")
        elif source != "participant":
            notice(f"These are {source.upper()} sessions, not participants'.")
    return [session for session in sessions if source in ("all", session.record.source)]


def _refuse_copies(sessions: Sequence[Session]) -> None:
    """A session's folder that was copied would count its observer twice, under any id."""
    seen: dict[tuple[object, ...], Session] = {}
    for session in sessions:
        if (first := seen.setdefault(session.record.fingerprint, session)) is not session:
            raise StudyError(
                f"{first.folder} and {session.folder} hold the same session. "
                "Move the copy out of participants/."
            )


def session_trials(sessions: Sequence[Session]) -> pd.DataFrame:
    """The trials of these sessions. `session` is each one's folder name."""
    return read_all_trials(sessions)
