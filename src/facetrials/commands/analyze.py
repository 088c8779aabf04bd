"""`analyze`: from sessions and distances to tables, figures and the report."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from facetrials.data.imported.dataset import imported_dataset
from facetrials.data.imported.folder import Imported
from facetrials.data.load import imported_experiments
from facetrials.data.neutral_ids import neutral_ids
from facetrials.data.recorded import recorded_dataset
from facetrials.data.selection import Choice, NoSuchSessionsError, choose_sessions, require_imported
from facetrials.designs.experiment import Experiment
from facetrials.images.derived import StimulusFiles
from facetrials.report.chapter import Chapter
from facetrials.report.page import write_chapters
from facetrials.report.result_files import earlier_options, replacing_results
from facetrials.statistics.assemble import analyze_dataset
from facetrials.statistics.results import Results
from facetrials.study.errors import StudyError
from facetrials.study.layout import Study, StudyPath
from facetrials.study.progress import notice


def analyze(
    study: StudyPath = ".",
    experiment: str | None = None,
    *,
    source: str | None = None,
    protocol: str | None = None,
    simulation: str | None = None,
    visit: int | None = None,
    distances: Sequence[str | Path] = (),
    all_splits: bool = False,
    photographs: bool = True,
) -> list[Results]:
    """Analyse one experiment, or all that have sessions, and write `analysis/results/`.

    There is one report. So when an experiment is named, any other that already has results is
    analysed again as it was before, but is not returned.

    Parameters
    ----------
    study
        The study's folder.
    experiment
        Only this one.
    source, protocol, simulation, visit
        Only sessions of one source, protocol version, simulated model and visit are pooled. Each
        result says which others were set aside.
    distances
        Tables of distances from outside.
    all_splits
        Fit every split of the observers, however many there are.
    photographs
        If false, the report shows no face, so that it can be shared where the faces cannot.

    Returns
    -------
    list of Results
        Those of each experiment.
    """
    study = Study.open(study)
    files = [distances] if isinstance(distances, str | Path) else distances
    asked = {
        "choice": asdict(Choice(source, protocol, simulation, visit)),
        "distances": [str(Path(file).resolve()) for file in files],
        "all_splits": all_splits,
    }
    names, earlier = (
        _experiments(study, experiment),
        earlier_options(study.results) if experiment else {},
    )
    wanted: list[Results] = []
    options: dict[str, dict[str, Any]] = {}

    def chapters() -> Iterator[Chapter]:
        for results in _each_with_such_sessions(study, names, asked):
            wanted.append(results)
            options[results.name] = asked
            yield _chapter(study, results, photographs)
        for name in sorted(set(earlier).intersection(study.experiment_names()) - set(options)):
            try:
                chapter = _chapter(study, _results(study, name, earlier[name]), photographs)
            except StudyError as error:
                notice(f"The results of {name} are out of date, and are removed. {error}")
            else:
                options[name] = earlier[name]
                yield chapter

    with replacing_results(study.results, options) as folder:
        write_chapters(chapters(), folder)
    return wanted


def _chapter(study: Study, results: Results, photographs: bool) -> Chapter:
    dataset, name = results.dataset, results.name
    imported = study.is_imported(name)
    picture = Imported.open(study, name).image_files.get if imported else StimulusFiles(study).read
    neutral = neutral_ids(study, dataset.items, dataset.images)
    return Chapter(results, picture if photographs else None, neutral)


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


def _each_with_such_sessions(
    study: Study, names: list[str], options: dict[str, Any]
) -> Iterator[Results]:
    lacking = []
    for name in names:
        try:
            yield _results(study, name, options)
        except NoSuchSessionsError as error:
            lacking.append(str(error))
    if len(lacking) == len(names):
        raise StudyError(" ".join(lacking))
    for reason in lacking:
        notice(f"Left out: {reason}")


def _results(study: Study, name: str, options: dict[str, Any]) -> Results:
    choice, outside = Choice(**options["choice"]), options["distances"]
    if study.is_imported(name):
        require_imported(name, choice)
        dataset = imported_dataset(study, name, outside)
        settings = Imported.open(study, name).analysis.model_dump()
    else:
        experiment = Experiment.open(study, name)
        dataset = recorded_dataset(experiment, choose_sessions(experiment, choice), outside)
        settings = experiment.settings.analysis.model_dump(exclude={"factors"})
    return analyze_dataset(dataset, all_splits=options["all_splits"], **settings)
