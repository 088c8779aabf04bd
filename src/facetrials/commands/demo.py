"""`demo`: the whole study on the bundled faces, with simulated observers."""

from collections.abc import Callable, Hashable
from itertools import count
from pathlib import Path

from facetrials.commands.analyze import analyze
from facetrials.commands.design import ready_to_show
from facetrials.commands.init import init
from facetrials.commands.simulate import add_followers
from facetrials.data.model_distances import experiment_distances
from facetrials.models.inputs import Training
from facetrials.report.figures import WARM_UP
from facetrials.study.layout import Study
from facetrials.study.progress import notice
from facetrials.study.second_process import second_process

OBSERVERS = {"match-to-sample": 29, "same-different": 30}  # as in the paper
MODEL = "gabor-pca-cosine"


def demo(folder: str | Path | None = None, first: Callable[[Path], None] | None = None) -> Path:
    """Make a study, simulate the paper's numbers of observers, and analyse them.

    Parameters
    ----------
    folder
        A new or empty folder. By default, a new `facetrials-demo`.
    first
        A function to call with the study's path as soon as the study exists.

    Returns
    -------
    pathlib.Path
        The report.
    """
    root = init(folder or _unused_folder())
    if first:
        first(root)
    with second_process(add_followers.__module__, WARM_UP):
        notice("1/4 Choosing the items")
        experiments = [ready_to_show(root, name, quiet=True) for name in OBSERVERS]
        notice("2/4 Computing the ten models' distances")
        trainings: dict[Hashable, Training] = {}
        tables = [experiment_distances(each, trainings=trainings) for each in experiments]
        del trainings
        notice(f"3/4 Simulating observers who follow {MODEL}")
        for seed, (experiment, table) in enumerate(zip(experiments, tables, strict=True)):
            add_followers(experiment, table, MODEL, OBSERVERS[experiment.name], seed)
        notice("4/4 Analysing them, and writing the report")
        analyze(root)
    return Study(root).results / "report.html"


def _unused_folder() -> Path:
    folders = (Path("facetrials-demo" + f"-{n}" * (n > 1)) for n in count(1))
    return next(folder for folder in folders if not folder.exists())
