"""`run`: a session in a window."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from facetrials.commands.design import ready_to_show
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
from facetrials.study.errors import StudyError
from facetrials.study.images import Pixels, read_image
from facetrials.study.layout import Study, StudyPath, shipped_study
from facetrials.study.progress import notice
from facetrials.study.sessions import Session, SessionRecord
from facetrials.study.settings.rig import read_rig

if TYPE_CHECKING:
    from facetrials.session.window import Window


def run(
    study: StudyPath,
    experiment: str,
    participant: str | None = None,
    rig: str | None = None,
    *,
    resume: bool = False,
    retest: bool = False,
    rehearse: bool = False,
    levels: Mapping[str, str] | None = None,
) -> Session | None:
    """Run one session in a full-screen window, and return it, finished or not.

    Parameters
    ----------
    study, experiment
        The study's folder, and the experiment's name.
    participant, rig
        A dialog asks for these if they are not given.
    resume, retest
        Go on with this id's unfinished session, or run a finished id once more.
    rehearse
        Pace by the clock on any screen, and keep the data apart.
    levels
        This observer's level of each factor that varies between observers. Those left out are
        assigned in a balanced rotation. A group that changes no display must be given.

    Returns
    -------
    Session or None
        None if nothing was recorded, because the dialog was cancelled or consent was declined.
    """
    study = Study.open(study)
    (name,) = study.runnable_names(experiment)
    given = (participant or "", rig or "", resume, retest, rehearse)
    outcome = in_window(Request(study, name, *given, levels=dict(levels or {})))
    return outcome.session if outcome else None


def in_window(request: Request) -> Outcome | None:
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

    return sit(
        request,
        lambda: ready_to_show(request.study, request.experiment),
        "rehearsal" if request.rehearse else "participant",
        open_display,
    )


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


def preview(study: StudyPath, experiment: str, trials: int = 3) -> None:
    """Show a few trials with feedback in an ordinary window, on any screen. Nothing is saved."""
    require_psychopy()
    if trials < 1:
        raise StudyError(f"A preview needs at least 1 trial, not {trials}.")
    opened, rig = ready_to_show(study, experiment), read_rig(shipped_study(), "paper")
    settings, enrolment = opened.settings, Enrolment(opened, "paper", rig, "rehearsal")
    record, whole = enrolment.enrol("", Rotation(settings.between).assign({}), secrets.randbits(53))
    tried = [replace(trial, block=0) for trial in whole.plan.trials if trial.block][:trials]
    plan = replace(whole.plan, trials=tuple(tried))
    images = {image: read_image(opened.study, image) for image in plan.images}
    words = {
        "practice": f"Here are {len(tried)} trials to try. Nothing is saved. Escape pauses.",
        "paused": "Paused.\n\nPress Q to close this window.",
        "closing": "That was the preview.",
    }
    text = settings.text.model_copy(update=words)
    task = type(opened.task)(settings.model_copy(update={"text": text}))
    schedule = Schedule(task, rig, plan)
    with (
        suppress(Stopped),
        _window(opened.study, record, schedule, images, full_screen=False) as window,
    ):
        pages = Pages(task, record.keys, schedule.blocks, window)
        Loop(schedule, pages, FrameDisplay(window, rig), TrialWriter(record, [])).run()
