"""`design`, and getting an experiment ready for any later stage."""

import json
from pathlib import Path

from facetrials.designs.audit import Audit, audit
from facetrials.designs.experiment import Experiment, items_hash
from facetrials.images.derived import ensure_images
from facetrials.study.errors import StudyError
from facetrials.study.files import value_hash, write_json
from facetrials.study.images import mask_ids, photograph_id
from facetrials.study.layout import Study, StudyPath
from facetrials.study.manifest import verify_photographs
from facetrials.study.progress import notice, track
from facetrials.study.tables import read_table, write_table


def design(study: StudyPath = ".", experiment: str | None = None) -> list[Audit]:
    """Write `items.csv` for one experiment or all, and return an audit of each.

    Items that sessions depend on are never changed.
    """
    study = Study.open(study)
    opened = [Experiment.open(study, name) for name in study.experiment_names(experiment)]
    for each in opened:
        _build_faces(each)
    return [audit(_write_items(each)) for each in track(opened, "Choosing items")]


def ready(study: StudyPath, name: str) -> Experiment:
    """Open an experiment with current items and test images, building them where that is safe."""
    experiment = Experiment.open(study, name)
    _build_faces(experiment)
    path, record = experiment.study.items_file(experiment.name), _read_record(experiment)
    if path.exists() and record.get("inputs", _inputs(experiment)) == _inputs(experiment):
        return experiment
    if path.exists() and _items_on_disk(experiment) != record["items"]:
        raise StudyError(
            f"{path} was edited by hand, and the faces or the design settings have changed since. "
            f"Undo that change, or replace the items with `facetrials design {experiment.name}`."
        )
    experiment = _write_items(experiment)
    notice(str(audit(experiment)))
    return experiment


def ready_to_show(study: StudyPath, name: str) -> Experiment:
    """As `ready`, with the practice faces and the masks too."""
    experiment = ready(study, name)
    images = mask_ids(experiment.settings.display.masks)
    if experiment.settings.practice_trials:
        faces = experiment.practice_faces
        _verify(experiment, faces.images)
        samples, tests = experiment.shown_forms(faces)
        images += [*faces.images, *samples, *tests]
    ensure_images(experiment.study, images)
    return experiment


def _verify(experiment: Experiment, images: list[str]) -> None:
    manifest = experiment.manifest
    used = manifest["image"].isin({photograph_id(image) for image in images})
    verify_photographs(experiment.study, manifest[used])


def _build_faces(experiment: Experiment) -> None:
    _verify(experiment, experiment.faces.images)
    samples, tests = experiment.pairs
    ensure_images(experiment.study, [*experiment.faces.images, *samples, *tests])


def _record_file(experiment: Experiment) -> Path:
    return experiment.study.items_file(experiment.name).with_suffix(".json")


def _read_record(experiment: Experiment) -> dict[str, str]:
    """What the items were made from. Items written wholly by hand have no record."""
    path = _record_file(experiment)
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise StudyError(
            f"{path} is damaged. Delete it, and run `facetrials design {experiment.name}`."
        ) from None


def _inputs(experiment: Experiment) -> str:
    manifest = experiment.manifest
    rows = manifest[manifest["image"].isin(map(photograph_id, experiment.faces.images))]
    faces = rows[["image", "identity", "condition", "group", "sha256"]].to_numpy().tolist()
    return value_hash([experiment.task.design_settings(), sorted(faces)])


def _items_on_disk(experiment: Experiment) -> str | None:
    path, columns = experiment.study.items_file(experiment.name), experiment.task.item_columns
    try:
        return items_hash(read_table(path, columns)[list(columns)])
    except StudyError:
        return None


def _write_items(experiment: Experiment) -> Experiment:
    study, name = experiment.study, experiment.name
    items = experiment.design(experiment.faces, experiment.settings.item_count, "item")
    record = {"inputs": _inputs(experiment), "items": items_hash(items)}
    # A lost or damaged items.csv may be made again just as it was.
    present = _items_on_disk(experiment) or _read_record(experiment).get("items")
    if present != record["items"]:
        change = f"change the items of {name} to fit its faces, blocks and [design] settings"
        study.refuse_if_sessions(change, name)
    write_table(study.items_file(name), items)
    write_json(_record_file(experiment), record)
    return experiment
