"""`distances`: each model's distance for every sample and test image, computed only when stale."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from facetrials.commands.design import ready
from facetrials.designs.experiment import Experiment
from facetrials.study.distance_files import read_distances, write_distances
from facetrials.study.distances import DistanceTable
from facetrials.study.errors import StudyError, some
from facetrials.study.files import file_hash, value_hash
from facetrials.study.images import Grey, pixel_hash, read_faces
from facetrials.study.layout import Study, StudyPath
from facetrials.study.manifest import verify_photographs
from facetrials.study.progress import track

if TYPE_CHECKING:
    from facetrials.models.inputs import Model, Training

_DEFINITIONS = 1  # raise when a built-in model's numbers change, so that stored ones are redone


def distances(
    study: StudyPath = ".", experiment: str | None = None, run_code: bool = False
) -> dict[str, DistanceTable]:
    """Bring the distance table of one experiment or all up to date, and return each by name.

    The Python files in `[models.code]` are run only if `run_code` is true.
    """
    study = Study.open(study)
    experiments = [ready(study, name) for name in study.experiment_names(experiment)]
    shared: list[Training] = []
    return {each.name: _update(each, (), shared, run_code) for each in experiments}


def current_distances(experiment: Experiment, models: Sequence[str] = ()) -> DistanceTable:
    """The table for a later stage. `models` are wanted too, but only the settings' are stored."""
    path = experiment.study.distances_file(experiment.name)
    stored = read_distances(path)
    if path.exists() and (stored is None or stored.csv_hash != file_hash(path)):
        raise StudyError(
            f"{path} is not as `facetrials distances` wrote it, so it is not joined. Move any rows "
            "of your own to a separate table, then run `facetrials distances` to write it again."
        )
    return _update(experiment, models, [], run_code=False)


def find_models(experiment: Experiment, names: Sequence[str] = ()) -> "dict[str, Model]":
    """Look up these models, or else all of the settings', without running any."""
    from facetrials.models.catalogue import find_model  # SciPy is slow to import

    settings, root = experiment.settings.models, experiment.study.root
    with _naming_settings_file(experiment):
        return {name: find_model(name, settings, root) for name in names or settings.chosen}


def _update(
    experiment: Experiment, extra: Sequence[str], shared: "list[Training]", run_code: bool
) -> DistanceTable:
    path, chosen = (
        experiment.study.distances_file(experiment.name),
        experiment.settings.models.chosen,
    )
    inputs = _input_hashes(experiment, [*chosen, *extra])
    stored = read_distances(path)
    kept = [name for name in inputs if stored and stored.inputs.get(name) == inputs[name]]
    parts = [_only(stored.table, kept)] if stored and kept else []
    if stale := [name for name in inputs if name not in kept]:
        models = find_models(experiment, stale)
        with _naming_settings_file(experiment):
            parts.append(_compute(experiment, models, shared, run_code))
    matrices = parts[0].matrices | parts[-1].matrices
    table = replace(parts[-1], matrices=matrices, pca=parts[0].pca | parts[-1].pca)
    to_store = {name: inputs[name] for name in chosen}
    if not (
        stored
        and stored.inputs == to_store
        and path.exists()
        and stored.csv_hash == file_hash(path)
    ):
        write_distances(path, _only(table, chosen), to_store)
    return _only(table, list(inputs))


def _only(table: DistanceTable, models: list[str]) -> DistanceTable:
    spaces = {model.rpartition("-")[0] for model in models}
    return replace(
        table,
        matrices={model: table.matrices[model] for model in models},
        pca={space: weights for space, weights in table.pca.items() if space in spaces},
    )


def _input_hashes(experiment: Experiment, models: list[str]) -> dict[str, str]:
    study, settings, manifest = experiment.study, experiment.settings.models, experiment.manifest
    shown = [[(i, file_hash(study.image_file(i))) for i in side] for side in experiment.pairs]
    training = manifest.loc[manifest["split"] == "training", ["identity", "sha256"]]
    parameters = settings.model_dump(exclude={"names", "networks", "code"})
    common = value_hash([_DEFINITIONS, shown, sorted(training.to_numpy().tolist()), parameters])

    def own_source(model: str) -> list[str]:
        source = (settings.networks | settings.code).get(model)
        if source is None:
            return []
        path = study.root / source
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return [source, *(file_hash(file) for file in files if file.is_file())]

    return {model: value_hash([common, own_source(model)]) for model in models}


@contextmanager
def _naming_settings_file(experiment: Experiment) -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        path = experiment.study.settings_file(experiment.name)
        raise StudyError(f"{path}: {error}") from error.__cause__


def _compute(
    experiment: Experiment, models: "dict[str, Model]", shared: "list[Training]", run_code: bool
) -> DistanceTable:
    from facetrials.models.catalogue import run_model
    from facetrials.models.inputs import Inputs, Training

    study, settings = experiment.study, experiment.settings.models
    if not run_code and (files := [file for name, file in settings.code.items() if name in models]):
        raise StudyError(
            f"[models.code] names {some(files)}, and Python files are never run unasked. If you "
            "trust that code, run `facetrials distances --run-code`; if not, delete its line."
        )
    rows = experiment.manifest.query("split == 'training'").sort_values("image")

    def read_training() -> Grey:
        verify_photographs(study, rows)
        return read_faces(study, rows["image"])

    if not shared:
        shared.append(Training(list(rows["identity"]), read_training))
    samples, tests = experiment.pairs
    inputs = Inputs(read_faces(study, samples), read_faces(study, tests), shared[0], settings)
    steps = track(models.items(), f"Distances for {experiment.name}")
    matrices = {name: run_model(name, model, inputs) for name, model in steps}
    seen = zip([*samples, *tests], [*inputs.samples, *inputs.tests], strict=True)
    hashes = {image: pixel_hash(pixels) for image, pixels in seen}
    return DistanceTable(samples, tests, matrices, hashes, inputs.pca)
