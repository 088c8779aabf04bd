"""A sitting, or a preview of a few trials, in a window."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from facetrials.designs.experiment import Experiment
from facetrials.session.assignment import Rotation
from facetrials.session.display import Stopped
from facetrials.session.enrolment import Enrolment
from facetrials.session.frames import FrameDisplay
from facetrials.session.launch import open_window, require_psychopy
from facetrials.session.loop import Loop
from facetrials.session.markers import open_markers
from facetrials.session.pages import Pages
from facetrials.session.proofs import Proofs
from facetrials.session.request import Request, complete
from facetrials.session.schedule import Schedule
from facetrials.session.sitting import Outcome, sit
from facetrials.session.trial_writer import TrialWriter
from facetrials.study.images import Pixels, read_image
from facetrials.study.layout import Study, shipped_study
from facetrials.study.progress import notice
from facetrials.study.sessions import SessionRecord, Source
from facetrials.study.settings.rig import read_rig

if TYPE_CHECKING:
    from facetrials.session.window import Window


def sit_in_window(request: Request, experiment: Callable[[], Experiment]) -> Outcome | None:
    """None if the dialog was cancelled. `experiment` is called only for a new session."""
    require_psychopy()
    try:
        request = complete(request)
    except Stopped:
        return None

    @contextmanager
    def open_display(
        record: SessionRecord, schedule: Schedule, images: Mapping[str, Pixels]
    ) -> Iterator[FrameDisplay]:
        rig = schedule.rig
        papers = (
            f"; {rig.paper_distance_cm:.0f} cm gives the paper's angle" * schedule.task.is_papers
        )
        notice(
            f"{record.participant}: seat them {rig.distance_cm:g} cm from the screen. Faces are "
            f"then {record.face_width_deg:.1f}° wide{papers}."
        )
        with (
            open_markers(rig, record.markers) as mark,
            _window(
                request.study, record, schedule, images, calibrated=not request.rehearse
            ) as window,
        ):
            if request.rehearse:
                yield FrameDisplay(window, rig, mark=mark)
            else:
                yield FrameDisplay.checked(window, rig, record.rig_name, mark)

    source: Source = "rehearsal" if request.rehearse else "participant"
    return sit(request, experiment, source, open_display)


def show_preview(experiment: Experiment, trials: int) -> None:
    """The first main trials of a new plan, shown as practice."""
    rig = read_rig(shipped_study(), "paper")
    settings, enrolment = experiment.settings, Enrolment(experiment, "paper", rig, "rehearsal")
    record, whole = enrolment.enrol("", Rotation(settings.between).assign({}), secrets.randbits(53))
    tried = [replace(trial, block=0) for trial in whole.plan.trials if trial.block][:trials]
    plan = replace(whole.plan, trials=tuple(tried))
    images = {image: read_image(experiment.study, image) for image in plan.images}
    words = {
        "practice": f"Here are {len(tried)} trials to try. Nothing is saved. Escape pauses.",
        "paused": "Paused.\n\nPress Q to close this window.",
        "closing": "That was the preview.",
    }
    text = settings.text.model_copy(update=words)
    task = type(experiment.task)(settings.model_copy(update={"text": text}))
    schedule = Schedule(task, rig, plan)
    with (
        suppress(Stopped),
        _window(experiment.study, record, schedule, images, full_screen=False) as window,
    ):
        pages = Pages(task, record.keys, schedule.blocks, window)
        Loop(schedule, pages, FrameDisplay(window, rig), TrialWriter(record, [])).run()


def _window(
    study: Study,
    record: SessionRecord,
    schedule: Schedule,
    images: Mapping[str, Pixels],
    **options: bool,
) -> AbstractContextManager["Window"]:
    """Text that cannot be drawn on this computer is refused before the window opens."""
    proofs = Proofs(study, record.experiment, schedule.task, schedule.plan, schedule.rig)
    proofs.require_glyphs()
    shown = {**proofs.examples, **images}
    return open_window(schedule.rig, shown, schedule.plan.answer_keys, proofs.style, **options)
