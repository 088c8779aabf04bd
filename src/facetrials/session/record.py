"""Describing a new session, before anything is shown."""

import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from typing import Any

from facetrials.designs.experiment import Experiment
from facetrials.designs.task import Task
from facetrials.study.images import (
    FACE_HEIGHT_PX,
    FACE_WIDTH_PX,
    Grey,
    mask_ids,
    photograph_id,
    pixel_hash,
    read_image,
)
from facetrials.study.sessions import SessionRecord, Source, protocol_version
from facetrials.study.settings.rig import Rig

_PACKAGES = ("facetrials", "psychopy-lib", "pyglet", "numpy", "pandas", "pillow")


@cache
def versions() -> dict[str, str]:
    system = {"python": platform.python_version(), "system": platform.platform()}
    return {name: version(name) for name in _PACKAGES} | system


def read_images(experiment: Experiment) -> dict[str, Grey]:
    """Every face and mask that a session may show."""
    columns = list(experiment.task.image_columns)
    tables = (experiment.items, experiment.practice_items)
    faces = {image for table in tables for image in table[columns].to_numpy().ravel()}
    images = [*sorted(faces), *mask_ids(experiment.settings.display.masks)]
    return {image: read_image(experiment.study, image) for image in images}


def describe(
    experiment: Experiment, images: dict[str, Grey], rig_name: str, rig: Rig, source: Source
) -> SessionRecord:
    """All that sessions of this experiment on this rig share. `assign` adds the observer."""
    settings, task = experiment.settings, experiment.task
    return SessionRecord(
        participant="",
        experiment=experiment.name,
        source=source,
        protocol=protocol_version(settings, experiment.items_hash),
        seed=0,
        observer_number=0,
        keys=task.keys(0),
        rig_name=rig_name,
        rig=rig.model_dump(mode="json"),
        magnification=rig.magnification,
        face_width_deg=round(rig.size_deg(FACE_WIDTH_PX), 3),
        face_height_deg=round(rig.size_deg(FACE_HEIGHT_PX), 3),
        frames={name: rig.frames(duration_ms) for name, duration_ms in settings.timing},
        settings=settings.model_dump(mode="json"),
        faces_origin=_origin(experiment, images),
        items_hash=experiment.items_hash,
        items=experiment.items.to_dict("records"),
        practice_items=experiment.practice_items.to_dict("records"),
        pixel_hashes={image: pixel_hash(pixels) for image, pixels in images.items()},
    )


def assign(
    record: SessionRecord, task: Task[Any], participant: str, number: int, seed: int, **more: Any
) -> SessionRecord:
    own = {"participant": participant, "observer_number": number, "seed": seed}
    return record.model_copy(update={**own, "keys": task.keys(number), **more})


def _origin(experiment: Experiment, images: Iterable[str]) -> Any:
    manifest = experiment.manifest
    rendered = manifest["origin"][manifest["image"].isin(map(photograph_id, images))] == "rendered"
    return "rendered" if rendered.all() else "mixed" if rendered.any() else "photographs"
