"""`power`: how many observers are needed to tell models apart."""

from collections.abc import Sequence

from facetrials.commands.design import ready
from facetrials.data.recorded import recorded_dataset
from facetrials.designs.experiment import Experiment
from facetrials.simulation.observer import ACCURACY
from facetrials.simulation.power import Assumptions, Power, power_curves
from facetrials.statistics.clusters import MIN_IDENTITIES
from facetrials.statistics.item_design import ItemDesign
from facetrials.study.errors import StudyError, some
from facetrials.study.files import replacing_folder
from facetrials.study.layout import Study, StudyPath
from facetrials.study.tables import write_table

MAX_MODELS = 40
MAX_RUNS = 10_000


def power(
    study: StudyPath = ".",
    experiment: str | None = None,
    models: Sequence[str] = (),
    *,
    target: float = 0.8,
    accuracy: float = ACCURACY,
    explained: float = 1.0,
    runs: int = 200,
    seed: int = 0,
) -> list[Power]:
    """For each pair of models, find how many observers give `target` power on the study's items.

    Observers follow one model of the pair, as in `simulate`. A run succeeds if that model explains
    more beyond the right answer, with p < .05. With `explained` under 1, observers also share
    preferences that no model has. `models` defaults to the study's. Tables go to
    `analysis/power/<experiment>/`.
    """
    study = Study.open(study)
    limits = {
        "target": (target, 0.5, 0.99),
        "explained": (explained, 0.01, 1),
        "runs": (runs, 20, MAX_RUNS),
        "seed": (seed, 0, 2**63),
    }
    for option, (value, least, most) in limits.items():
        if not least <= value <= most:
            raise StudyError(f"--{option} is {value}, but it should be from {least} to {most}.")
    named = list(dict.fromkeys([models] if isinstance(models, str) else models))
    given = Assumptions(accuracy, explained, runs, seed)
    found = [
        Power(name, given, target, power_curves(*_design(ready(study, name), named), given))
        for name in study.runnable_names(experiment)
    ]
    for each in found:
        labels = vars(given) | {"source": "simulated"}
        with replacing_folder(study.root / "analysis" / "power" / each.experiment) as folder:
            write_table(folder / "needed.csv", each.needed.assign(target=target, **labels))
            write_table(folder / "curves.csv", each.curves.assign(**labels))
    return found


def _design(experiment: Experiment, named: list[str]) -> tuple[ItemDesign, list[str]]:
    dataset = recorded_dataset(experiment)
    models = named or dataset.models
    if not 2 <= len(models) <= MAX_MODELS:
        raise StudyError(
            f"power compares 2 to {MAX_MODELS} models, and has {len(models)}. "
            "Name them, as in `--models pixels-euclidean,gabor-euclidean`."
        )
    if others := [model for model in models if model not in dataset.models]:
        dataset = recorded_dataset(experiment, models=others)
    if absent := some(model for model in models if model not in dataset.models):
        raise StudyError(" ".join([f"There are no distances for {absent}.", *dataset.about.notes]))
    design = ItemDesign.of(dataset)
    if design.clusters.identities < MIN_IDENTITIES:
        raise StudyError(
            f"The items of {experiment.name} have {design.clusters.identities} sample identities. "
            f"Comparing models needs {MIN_IDENTITIES}: prepare more test faces, or add trials."
        )
    return design, models
