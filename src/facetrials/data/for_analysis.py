"""Which of a study's experiments are analysed, and the `Dataset` of each, recorded or imported."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from facetrials.data.imported.dataset import imported_dataset
from facetrials.data.imported.folder import Imported
from facetrials.data.load import imported_experiments
from facetrials.data.recorded import recorded_dataset
from facetrials.data.selection import Choice, NoSuchSessionsError, choose_sessions, require_imported
from facetrials.dataset import Dataset
from facetrials.designs.experiment import Experiment
from facetrials.study.errors import StudyError
from facetrials.study.layout import Study
from facetrials.study.progress import notice


class Analysable(NamedTuple):
    dataset: Dataset
    settings: dict[str, Any]  # those under [analysis]


def analysable(study: Study, name: str, choice: Choice, outside: Sequence[str]) -> Analysable:
    """`outside` names tables of distances to join."""
    if study.is_imported(name):
        require_imported(name, choice)
        dataset = imported_dataset(study, name, outside)
        return Analysable(dataset, Imported.open(study, name).analysis.model_dump())
    return recorded(Experiment.open(study, name), choice, outside)


def recorded(experiment: Experiment, choice: Choice, outside: Sequence[str]) -> Analysable:
    dataset = recorded_dataset(experiment, choose_sessions(experiment, choice), outside)
    return Analysable(dataset, experiment.settings.analysis.model_dump(exclude={"factors"}))


def each_analysable(
    study: Study, experiment: str | None, choice: Choice, outside: Sequence[str]
) -> Iterator[Analysable]:
    """One experiment or all. Those without the chosen sessions are left out, unless all are."""
    names, lacking = _experiments(study, experiment), []
    for name in names:
        try:
            yield analysable(study, name, choice, outside)
        except NoSuchSessionsError as error:
            lacking.append(str(error))
    if len(lacking) == len(names):
        raise StudyError(" ".join(lacking))
    for reason in lacking:
        notice(f"Left out: {reason}")


def _experiments(study: Study, chosen: str | None) -> list[str]:
    """Without any sessions, all are analysed for the models' own accuracy."""
    names = study.experiment_names(chosen)
    run = {f.parent.name for f in study.session_folders() if f.parents[1].name != "pilot"}
    run |= {imported.name for imported in imported_experiments(study, chosen)}
    if not run.intersection(names):
        return names if chosen else study.runnable_names() or names
    for name in sorted(set(names) - run):
        notice(f"{name} has no sessions, and is left out.")
    return [name for name in names if name in run]
