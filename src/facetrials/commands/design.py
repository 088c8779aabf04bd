"""`design`, and getting an experiment ready for any later stage."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from facetrials.designs.audit import Audit, audit
from facetrials.designs.experiment import Experiment
from facetrials.designs.upkeep import ItemsFile, usual_items
from facetrials.study.layout import Study, StudyPath
from facetrials.study.progress import notice, working

MAX_SPARE_IMAGES = 2000  # past this, forms that no item shows are left for `distances` to draw


def design(study: StudyPath = ".", experiment: str | None = None) -> list[Audit]:
    """Write `items.csv` for one experiment or all, and return an audit of each.

    A list that someone has edited is kept, and so are items that sessions depend on.
    """
    study = Study.open(study)
    opened = [Experiment.open(study, name) for name in study.runnable_names(experiment)]
    for each in opened:
        with working(f"Choosing the items of {each.name}"):
            ItemsFile(each, _choose).update(asked=True)
        _draw_faces(each)
    return [_compared_audit(each) for each in opened]


def ready(study: StudyPath, name: str, **for_distances: Any) -> Experiment:
    """Open an experiment with current items and test images, building them where that is safe.

    The options go to `experiment_distances`, if `[design] separate` needs that to choose items.
    """
    experiment = Experiment.open(study, name)
    if ItemsFile(experiment, partial(_choose, **for_distances)).update():
        notice(str(audit(experiment)))
    _draw_faces(experiment)
    return experiment


def ready_to_show(study: StudyPath, name: str) -> Experiment:
    """As `ready`, with the practice faces too."""
    experiment = ready(study, name)
    if experiment.settings.practice_trials:
        experiment.draw(_if_few(experiment.every_form(experiment.practice_faces)))
    experiment.draw(list(experiment.sizes))
    return experiment


def _choose(experiment: Experiment, **for_distances: Any) -> pd.DataFrame:
    if not experiment.settings.design.separate:
        return usual_items(experiment)
    from facetrials.commands.rivals import rivals_to_separate  # SciPy is slow to import
    from facetrials.simulation.rivals import SEPARATING

    return rivals_to_separate(experiment, **for_distances).items(
        SEPARATING, experiment.settings.item_count
    )


def _compared_audit(experiment: Experiment) -> Audit:
    found = audit(experiment)
    if not experiment.settings.design.separate or ItemsFile(experiment).is_users:
        return found
    from facetrials.commands.rivals import rivals_to_separate
    from facetrials.simulation.separation import separation

    compared = separation(rivals_to_separate(experiment), experiment.plain_items)
    return replace(found, separation=compared)


def _draw_faces(experiment: Experiment) -> None:
    samples, tests = experiment.pairs
    experiment.draw([*experiment.images_in(experiment.shown_items), *_if_few([*samples, *tests])])


def _if_few(spare_images: list[str]) -> list[str]:
    return spare_images if len(spare_images) <= MAX_SPARE_IMAGES else []
