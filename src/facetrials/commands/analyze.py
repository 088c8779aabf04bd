"""`analyze`: from sessions and distances to tables, figures and the report."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from facetrials.commands.design import ready
from facetrials.commands.distances import current_distances
from facetrials.data.outside import with_outside
from facetrials.data.selection import NoSuchSessionsError, choose_sessions
from facetrials.report.page import write_report
from facetrials.report.result_files import earlier_options, replacing_results, write_results
from facetrials.statistics.assemble import assemble
from facetrials.statistics.results import Choice, Results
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

    Only sessions of one `source`, `protocol` version, `simulation` (its model) and `visit` are
    pooled; each result says which others were set aside. `distances` names tables from outside.
    `all_splits` fits every split of the observers, however many there are. Without `photographs`
    the report shows no face, so that it can be shared where the faces cannot.

    There is one report. So when an experiment is named, any other that already has results is
    analysed again as it was before, but is not returned.
    """
    study = Study.open(study)
    files = [distances] if isinstance(distances, str | Path) else distances
    asked = {
        "choice": asdict(Choice(source, protocol, simulation, visit)),
        "distances": [str(Path(file).resolve()) for file in files],
        "all_splits": all_splits,
    }
    wanted = _each_with_such_sessions(study, _experiments(study, experiment), asked)
    options = dict.fromkeys((each.name for each in wanted), asked)
    everything = list(wanted)
    for name, earlier in earlier_options(study).items() if experiment else ():
        if name not in options and name in study.experiment_names():
            try:
                everything.append(_results(study, name, earlier))
                options[name] = earlier
            except StudyError as error:
                notice(f"The results of {name} are out of date, and are removed. {error}")
    everything.sort(key=lambda each: each.name)
    with replacing_results(study, options) as folder:
        for each in everything:
            write_results(each, folder / each.name)
        write_report(everything, folder, photographs)
    return wanted


def _experiments(study: Study, chosen: str | None) -> list[str]:
    """Without any sessions, all are analysed for the models' own accuracy."""
    names = study.experiment_names(chosen)
    run = {f.parent.name for f in study.session_folders() if f.parents[1].name != "pilot"}
    if not run.intersection(names):
        return names
    for name in sorted(set(names) - run):
        notice(f"{name} has no sessions, and is left out.")
    return [name for name in names if name in run]


def _each_with_such_sessions(
    study: Study, names: list[str], options: dict[str, Any]
) -> list[Results]:
    results, lacking = [], []
    for name in names:
        try:
            results.append(_results(study, name, options))
        except NoSuchSessionsError as error:
            lacking.append(str(error))
    if not results:
        raise StudyError(" ".join(lacking))
    for reason in lacking:
        notice(f"Left out: {reason}")
    return results


def _results(study: Study, name: str, options: dict[str, Any]) -> Results:
    experiment, choice = ready(study, name), Choice(**options["choice"])
    selection = choose_sessions(experiment, choice)
    table = with_outside(current_distances(experiment), experiment, options["distances"])
    return assemble(experiment, table, choice, selection, options["all_splits"])
