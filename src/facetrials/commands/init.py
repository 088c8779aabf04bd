"""`init`: a new study from the shipped one."""

from pathlib import Path

from facetrials.study.creation import create_study


def init(folder: str | Path) -> Path:
    """Make a study with both experiments and the bundled faces, in a new or empty folder.

    Parameters
    ----------
    folder
        Where to make it.

    Returns
    -------
    pathlib.Path
        The study's folder.
    """
    root = Path(folder).resolve()
    create_study(root)
    return root
