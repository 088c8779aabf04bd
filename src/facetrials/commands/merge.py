"""`merge`: bring in the sessions that another rig has run."""

from functools import partial
from pathlib import Path

from facetrials.commands.design import ready
from facetrials.session.merging import Merged, merge_sessions
from facetrials.study.layout import Study, StudyPath


def merge(study: StudyPath, other: str | Path) -> Merged:
    """Copy the sessions of another copy of the study, or of its `participants` folder.

    Doing it twice changes nothing. If any session conflicts or is not whole, none is copied.

    Parameters
    ----------
    study
        The study's folder.
    other
        The other copy. Its list of people who withdrew is added to this study's.

    Returns
    -------
    Merged
        The sessions that were `added`, `continued`, already `present` or `withdrawn`.
    """
    study = Study.open(study)
    return merge_sessions(study, Path(other), partial(ready, study))
