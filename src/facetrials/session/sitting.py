"""One sitting, from claiming an id to the last trial: new or resumed, main or pilot."""

import secrets
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from facetrials.designs.experiment import Experiment, make_task
from facetrials.designs.placement import require_room
from facetrials.session import store
from facetrials.session.dialog import Request
from facetrials.session.display import Stopped
from facetrials.session.forms import Form
from facetrials.session.frames import FrameDisplay
from facetrials.session.loop import Loop
from facetrials.session.record import assign, describe, read_images
from facetrials.session.recorder import recording, trial_columns
from facetrials.session.schedule import Schedule
from facetrials.session.simulated import SimulatedDisplay
from facetrials.study.errors import StudyError, some
from facetrials.study.images import Grey, pixel_hash, read_image
from facetrials.study.progress import notice
from facetrials.study.read_trials import read_trials
from facetrials.study.sessions import Session, SessionRecord, Source, read_sessions
from facetrials.study.settings.rig import Rig, read_rig

# Opens the display for a session, given its record, schedule and images.
Opener: TypeAlias = Callable[
    [SessionRecord, Schedule, Mapping[str, Grey]],
    AbstractContextManager[FrameDisplay | SimulatedDisplay],
]


@dataclass(frozen=True)
class Outcome:
    session: Session | None  # None if it was stopped, or consent declined, before it began
    schedule: Schedule


def sit(
    request: Request,
    experiment: Callable[[], Experiment],
    source: Source,
    open_display: Opener,
    **recorded: Any,
) -> Outcome:
    """Everything that can be refused without a window is refused before one opens.

    `experiment` is called only for a new session: a resumed one goes by its own record.
    """
    participant = store.safe_name(request.participant, "an id")
    with request.store.locked(participant):
        place = request.store.place(participant, request.rig, request.resume, request.retest)
        request.store.require_room()
        if place.unfinished:
            return _resume(request, place.unfinished, source, open_display)
        return _begin(request, place, experiment(), source, open_display, recorded)


def _begin(
    request: Request,
    place: store.Place,
    experiment: Experiment,
    source: Source,
    open_display: Opener,
    recorded: dict[str, Any],
) -> Outcome:
    rig_name = request.study.rig_file(request.rig).stem
    rig, images = read_rig(request.study, rig_name), read_images(experiment)
    own = {"seed": secrets.randbits(53), "retest": place.retest, "pilot": request.pilot}
    recorded = own | recorded
    record = assign(
        describe(experiment, images, rig_name, rig, source),
        experiment.task,
        place.folder.name.partition(".")[0],
        place.observer_number,
        **recorded,
    )
    schedule = _schedule(record, rig, place.folder)
    require_room((showing.trial for showing in schedule.due), rig, rig_name)
    _mention_new_protocol(request, record)
    columns, session = trial_columns(schedule), None
    with suppress(Stopped), open_display(record, schedule, images) as display:
        consented, intake = None, []
        if isinstance(display, FrameDisplay):
            asked, form = experiment.settings.session, Form(display, experiment.settings.text)
            if asked.consent.strip() and not (consented := form.consents(asked.consent)):
                raise Stopped
            intake = [form.answer(question) for question in asked.questions]
        sittings = [display.sitting(0)]
        session = Session(place.folder, record).changed(consented=consented, sittings=sittings)
        store.create(session, columns, intake)
        with recording(session, columns) as recorder:
            Loop(schedule, record.keys, display, recorder).run()
    return Outcome(session and Session.open(session.folder), schedule)


def _resume(request: Request, session: Session, source: Source, open_display: Opener) -> Outcome:
    record = session.record
    if record.source != source:
        raise StudyError(
            f"{session.folder} is of source {record.source}, and cannot go on as {source}."
        )
    rig, images = _same_rig(request, session), _same_images(request, session)
    schedule, saved = _schedule(record, rig, session.folder), read_trials(session)
    columns = trial_columns(schedule)
    _replay(schedule, saved, session.trials_file)
    if not schedule.due:  # it was stopped just after its last trial
        session.changed(finished=True).save()
        return Outcome(Session.open(session.folder), schedule)
    with suppress(Stopped), open_display(record, schedule, images) as display:
        session = store.reopen(session, saved, columns, display.sitting(len(saved)))
        with recording(session, columns) as recorder:
            Loop(schedule, record.keys, display, recorder).run(resumed=True)
    return Outcome(Session.open(session.folder), schedule)


def _schedule(record: SessionRecord, rig: Rig, folder: Path) -> Schedule:
    task = make_task(record.settings, folder / "session.json")
    if not record.pilot:
        return Schedule(task, rig, record)
    from facetrials.session.staircase import Staircase  # slow to import

    return Staircase(task, rig, record)


def _replay(schedule: Schedule, saved: pd.DataFrame, path: Path) -> None:
    for row in saved.to_dict("records"):
        due = next(schedule.upcoming()).trial if schedule.due else None
        if due is None or (due.item, due.answer) != (row["item"], row["answer"]):
            raise StudyError(
                f"{path}: trial {row['trial']} is not the one that the session's seed gives, so it "
                "cannot be resumed. Restore the file, or go back to the versions in session.json."
            )
        schedule.advance(None if pd.isna(row["correct"]) else bool(row["correct"]))


def _same_rig(request: Request, session: Session) -> Rig:
    record = session.record
    name = request.study.rig_file(request.rig or record.rig_name).stem
    if name != record.rig_name:
        raise StudyError(
            f"{session.folder} was begun on the rig {record.rig_name!r}, not {name!r}. "
            f"Resume it with --rig {record.rig_name}."
        )
    # Where the monitor is plugged in may have changed. What the observer sees may not.
    return Rig.model_validate(record.rig | {"screen": read_rig(request.study, name).screen})


def _same_images(request: Request, session: Session) -> dict[str, Grey]:
    hashes = session.record.pixel_hashes
    images = {image: read_image(request.study, image) for image in hashes}
    if changed := [image for image in images if pixel_hash(images[image]) != hashes[image]]:
        raise StudyError(
            f"{some(changed)} in {request.study.stimuli} changed after {session.folder} was begun. "
            "Restore the stimuli, and resume it then."
        )
    return images


def _mention_new_protocol(request: Request, record: SessionRecord) -> None:
    with suppress(StudyError):  # another session's damaged record must not hold this one up
        sessions = read_sessions(request.study, record.experiment, "people")
        earlier = sorted({session.record.protocol for session in sessions})
        if earlier and record.protocol not in earlier:
            notice(
                f"The settings have changed: this is protocol {record.protocol}, and earlier "
                f"sessions ran {some(earlier)}. They will be analysed apart."
            )
