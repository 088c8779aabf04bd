"""From an experiment to one observer's record and schedule, and back from a saved session."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from facetrials.designs.experiment import Experiment, make_task
from facetrials.designs.plan import Plan
from facetrials.designs.task import Task
from facetrials.designs.trial import RESPONSE, Trial
from facetrials.session.assignment import Assignment
from facetrials.session.format_1 import plan_from_seed
from facetrials.session.markers import marker_codes
from facetrials.session.schedule import Schedule
from facetrials.study.images import photograph_id, pixel_hash, read_image
from facetrials.study.sessions import Session, SessionRecord, Source, protocol_version
from facetrials.study.settings.rig import Rig


class Enrolment:
    """New sessions of one experiment on one rig. What they share is worked out once."""

    def __init__(self, experiment: Experiment, rig_name: str, rig: Rig, source: Source) -> None:
        self._experiment, self._rig = experiment, rig
        settings = experiment.settings
        self._hashes: dict[str, str] = {}
        width_deg, height_deg = experiment.stage(rig).face_deg
        self._shared: dict[str, Any] = {
            "experiment": experiment.name,
            "source": source,
            "protocol": protocol_version(settings, experiment.items_hash),
            "rig_name": rig_name,
            "rig": rig.model_dump(mode="json"),
            "face_width_deg": round(width_deg, 3),
            "face_height_deg": round(height_deg, 3),
            "frames": {n: rig.frames(ms) for n, ms in settings.phases.items() if not np.isnan(ms)},
            "settings": settings.model_dump(mode="json"),
            "faces_origin": _origin(experiment),
            "items_hash": experiment.items_hash,
            "items": experiment.items.to_dict("records"),
            "practice_items": experiment.practice_items.to_dict("records"),
        }

    def enrol(
        self, participant: str, assignment: Assignment, seed: int, **more: Any
    ) -> tuple[SessionRecord, Schedule]:
        """`more` are further fields of the record, such as `retest` and `pilot`."""
        rig, plan = self._rig, self._plan(assignment, seed)
        if pilot := more.get("pilot"):
            plan = self._for_pilot(plan, assignment, seed, pilot["trials"], pilot["phases"])
        sends_markers = rig.marker_port and self._shared["source"] != "simulated"
        record = SessionRecord(
            **self._shared,
            **more,
            participant=participant,
            seed=seed,
            observer_number=assignment.number,
            levels=assignment.levels,
            keys=dict(plan.keys[RESPONSE]),
            markers=marker_codes(plan) if sends_markers else {},
            magnification=plan.magnification,
            pixel_hashes={image: self._hash(image) for image in plan.images},
        )
        return record, _schedule(self._experiment.task, rig, plan, record)

    def _hash(self, image: str) -> str:
        if image not in self._hashes:
            self._hashes[image] = pixel_hash(read_image(self._experiment.study, image))
        return self._hashes[image]

    def _plan(self, assignment: Assignment, seed: int) -> Plan:
        return self._experiment.plan(self._rig, seed, assignment.number, assignment.levels)

    def _for_pilot(
        self, plan: Plan, assignment: Assignment, seed: int, wanted: int, varied: list[str]
    ) -> Plan:
        """The practice, then one block that goes through the items as often as it takes."""
        from facetrials.session.staircase import with_timed  # slow to import

        rng, passes = np.random.default_rng(seed), count(seed + 1)
        main: list[Trial] = []
        while len(main) < wanted:
            fresh = [trial for trial in self._plan(assignment, next(passes)).trials if trial.block]
            main += [fresh[index] for index in rng.permutation(len(fresh))]
        practice = [trial for trial in plan.trials if not trial.block]
        main = [replace(with_timed(trial, varied), block=1) for trial in main[:wanted]]
        return replace(plan, trials=(*practice, *main))


def saved_schedule(session: Session, rig: Rig) -> Schedule:
    """As it was before the first trial. Nothing is read but the session's own folder."""
    record = session.record
    seeded = record.format_version == 1 and not session.plan_file.exists()
    plan = plan_from_seed(record, rig) if seeded else Plan.read(session.plan_file)
    return _schedule(make_task(record.settings, session.folder / "session.json"), rig, plan, record)


def _schedule(task: Task[Any], rig: Rig, plan: Plan, record: SessionRecord) -> Schedule:
    if not record.pilot:
        return Schedule(task, rig, plan)
    from facetrials.session.staircase import Staircase

    return Staircase(task, rig, plan, record.pilot)


def _origin(experiment: Experiment) -> str:
    manifest, tables = experiment.manifest, (experiment.items, experiment.practice_items)
    shown = {photograph_id(image) for table in tables for image in experiment.images_in(table)}
    rendered = manifest["origin"][manifest["image"].isin(shown)] == "rendered"
    return "rendered" if rendered.all() else "mixed" if rendered.any() else "photographs"
