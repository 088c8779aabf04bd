"""`import`: an experiment made of the trials that other software recorded."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from facetrials.data.imported.adding import Addition, add_files
from facetrials.data.imported.batch import complete, table_files
from facetrials.data.imported.folder import Imported, write_import
from facetrials.data.imported.settings import ColumnMap, ImportedSettings, Names, settings_text
from facetrials.study.errors import StudyError
from facetrials.study.files import replacing, replacing_folder
from facetrials.study.layout import Study, StudyPath, shipped_study


@dataclass(frozen=True)
class ImportSummary:
    """What the experiment holds after an import. Printed, it is the command's account."""

    experiment: str
    people: int
    trials: int
    misses: int
    accuracy: float  # of the trials that were answered
    median_rt_ms: float
    text: str

    def __str__(self) -> str:
        return self.text


def import_trials(
    study: StudyPath,
    experiment: str,
    files: str | Path | Sequence[str | Path] = (),
    *,
    images: str | Path | None = None,
    columns: Names | None = None,
    means: Mapping[str, str] | None = None,
    keep: Names | None = None,
    chance: float | None = None,
    replace: bool = False,
) -> ImportSummary:
    """Make an experiment of other software's trials, or add files to one.

    Parameters
    ----------
    study
        A study's folder, or any other folder, which then becomes one.
    experiment
        The experiment's name.
    files
        Tables with a row for each trial, or folders of them. They are never changed, and a
        trial that is already there is not added again.
    images
        The folder under which the trials name their images. They are copied unchanged.
    columns
        Each role, such as `participant`, `rt_s` or `factor` -> its column, or several. A column
        that is named for its role need not be given.
    means
        Each cell -> the response that it stands for, as in `{"z": "same", "0": "miss"}`.
    keep
        A column -> the value, or values, of the rows to read.
    chance
        The proportion that guessing gets right, where the files do not show it.
    replace
        Discard the trials that were imported before.

    Returns
    -------
    ImportSummary
        `columns`, `means`, `keep` and `chance` are saved, and apply to later files too.
    """
    study = study if isinstance(study, Study) else Study(Path(study).resolve())
    imported = _experiment(study, experiment)
    given = [files] if isinstance(files, str | Path) else files
    paths, saved = table_files(given), imported.settings.mapping
    mapping = saved.updated(columns, means, keep, chance)
    if paths:
        command = ["import", imported.name, *map(str, given)]
        command += ["--images", str(images)] * bool(images) + ["--replace"] * replace
        mapping = complete(mapping, paths, command)
    elif replace or columns or means or keep or not imported.has_trials:
        raise StudyError(f"Name the files to read: facetrials import {imported.name} FILE...")
    state = imported.state()
    addition = add_files(imported, mapping, paths, Path(images) if images else None, replace)
    _write(imported, mapping, addition, state)
    trials = addition.trials
    return ImportSummary(
        imported.name,
        trials["participant"].nunique(),
        len(trials),
        int(trials["correct"].isna().sum()),
        float(trials["correct"].mean()),
        float(trials["rt_ms"].median() if "rt_ms" in trials else "nan"),
        "\n".join(addition.lines),
    )


def _experiment(study: Study, name: str) -> Imported:
    if not re.fullmatch(r"\w[\w-]{0,59}", name) or name.casefold() == study.rigs.name:
        raise StudyError(
            f"{name!r} cannot name an experiment. The name comes before the files, and is made of "
            "letters, digits, - and _."
        )
    for known in study.experiment_names():
        if known.casefold() == name.casefold():
            if not study.is_imported(known):
                raise StudyError(f"{known} is an experiment that is run here. Choose another name.")
            return Imported.open(study, known)
    if study.session_folders(name):
        raise StudyError(f"{study.participants} has sessions of {name}. Choose another name.")
    return Imported(study, name, ImportedSettings())


def _write(imported: Imported, mapping: ColumnMap, addition: Addition, state: bytes) -> None:
    study, shipped = imported.study, shipped_study().root
    path = study.settings_file(imported.name)
    settings = settings_text(path, mapping)
    for ignore in ("participants/.gitignore", "analysis/.gitignore"):
        if not (study.root / ignore).exists():
            (study.root / ignore).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(shipped / ignore, study.root / ignore)
    with ExitStack() as stack:
        stack.enter_context(FileLock(study.imported / ".lock"))
        if imported.state() != state:
            raise StudyError(f"Another import changed {imported.name} meanwhile. Run this again.")
        stack.enter_context(replacing(path)).write_text(settings, "utf-8", newline="\n")
        folder = stack.enter_context(replacing_folder(imported.folder))
        addition.pictures.copy_to(folder)
        write_import(folder, addition.trials, addition.record, addition.key)
