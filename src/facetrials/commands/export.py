"""`export`: a study's sessions, laid out for sharing."""

from pathlib import Path

from facetrials.data.exports import bids, psych_ds
from facetrials.data.exports.shared import Extras, gather
from facetrials.data.load import sessions_from
from facetrials.study.errors import StudyError
from facetrials.study.files import replacing_folder
from facetrials.study.layout import Study, StudyPath
from facetrials.study.progress import notice

_WRITERS = {"bids": bids.write, "psych-ds": psych_ds.write}


def export(
    study: StudyPath,
    layout: str,
    folder: str | Path,
    *,
    experiment: str | None = None,
    source: str | None = None,
    photographs: bool = False,
    free_text: bool = False,
    dates: bool = False,
) -> Path:
    """Write the trials as a `bids` or `psych-ds` dataset, in a new or empty folder.

    An export holds one source, chosen as in `load_trials`. The face images, typed intake answers
    and clock dates are left out unless asked for.
    """
    study, target = Study.open(study), Path(folder).resolve()
    if layout.lower() not in _WRITERS:
        raise StudyError(f"There is no layout {layout!r}. Choose {' or '.join(_WRITERS)}.")
    if source == "all":
        raise StudyError("An export holds one source. Export each to a folder of its own.")
    if target.is_relative_to(study.participants):
        raise StudyError(f"{target} is among the raw sessions. Export to another folder.")
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise StudyError(f"{target} exists and is not an empty folder. Choose another name.")
    sessions = sessions_from(study, experiment, source)
    for warning in study.stray_trials():
        notice(warning)
    dataset = gather(study, sessions, Extras(photographs, free_text, dates))
    with replacing_folder(target) as scratch:
        _WRITERS[layout.lower()](dataset, scratch)
    return target
