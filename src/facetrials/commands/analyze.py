"""`analyze`: from sessions and distances to tables, figures and the report."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from facetrials.data.for_analysis import Analysable, analysable, each_analysable
from facetrials.data.imported.folder import Imported
from facetrials.data.neutral_ids import neutral_ids
from facetrials.data.selection import Choice
from facetrials.images.derived import StimulusFiles
from facetrials.report.chapter import Chapter
from facetrials.report.figures import WARM_UP
from facetrials.report.page import write_chapters
from facetrials.report.result_files import earlier_options, replacing_results
from facetrials.statistics.assemble import Draft, draft
from facetrials.statistics.results import Results
from facetrials.study.errors import StudyError
from facetrials.study.layout import Study, StudyPath
from facetrials.study.progress import notice
from facetrials.study.second_process import second_process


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
    choice, outside = (
        Choice(source, protocol, simulation, visit),
        [str(Path(f).resolve()) for f in files],
    )
    earlier = earlier_options(study.results) if experiment else {}
    with second_process(WARM_UP):
        drafts = {
            data.dataset.about.name: _drafted(study, data, all_splits, photographs)
            for data in each_analysable(study, experiment, choice, outside)
        }
        asked = {"choice": asdict(choice), "distances": outside, "all_splits": all_splits}
        options: dict[str, dict[str, Any]] = dict.fromkeys(drafts, asked)
        wanted = len(drafts)
        for name in sorted(set(earlier).intersection(study.experiment_names()) - set(drafts)):
            before = earlier[name]
            try:
                data = analysable(study, name, Choice(**before["choice"]), before["distances"])
                drafts[name] = _drafted(study, data, before["all_splits"], photographs)
                options[name] = before
            except StudyError as error:
                notice(f"The results of {name} are out of date, and are removed. {error}")
        results: list[Results] = []

        def completed() -> Iterator[Chapter]:
            for unfinished, chapter in drafts.values():
                results.append(unfinished.completed())
                yield replace(chapter, results=results[-1])

        with replacing_results(study.results, options) as folder:
            write_chapters(completed(), folder)
    return results[:wanted]


def _drafted(
    study: Study, data: Analysable, all_splits: bool, photographs: bool
) -> tuple[Draft, Chapter]:
    """Most figures need only the draft, so they are drawn while the rest is computed."""
    dataset, name = data.dataset, data.dataset.about.name
    unfinished = draft(dataset, all_splits, data.settings)
    imported = study.is_imported(name)
    picture = Imported.open(study, name).image_files.get if imported else StimulusFiles(study).read
    neutral = neutral_ids(study, dataset.items, dataset.images)
    chapter = Chapter(unfinished.results, picture if photographs else None, neutral)
    return unfinished, replace(chapter, figures=chapter.begin_figures())
