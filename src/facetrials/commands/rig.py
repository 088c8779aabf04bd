"""`rig`: describe a screen, or check it against its description."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomlkit

from facetrials.designs.experiment import Experiment
from facetrials.session.display import ESCAPE, STOP, Page, Stopped
from facetrials.session.folders import safe_name
from facetrials.session.frames import FrameDisplay
from facetrials.session.launch import open_window, require_psychopy
from facetrials.session.markers import open_markers
from facetrials.session.plots import plot_intervals
from facetrials.session.rigs.calibration import Calibration, fit_gamma
from facetrials.session.rigs.measurement import (
    Refresh,
    measure_refresh,
    size_problems,
    timing_problems,
)
from facetrials.study.errors import StudyError
from facetrials.study.files import read_text, write_text
from facetrials.study.layout import Study, StudyPath, shipped_study
from facetrials.study.settings.rig import Rig, read_rig
from facetrials.study.settings.section import MAX_SETTINGS_MB, validate

if TYPE_CHECKING:
    from facetrials.session.window import Window

_MEASURE_S = 4.0
_PAPER_FACE_PX = (156, 215)
_WIDTH_TOLERANCE = 0.02


@dataclass(frozen=True)
class RigCheck:
    name: str
    rig: Rig | None  # None if a new rig was not fit to be written
    size: tuple[int, int]
    refresh: Refresh
    tested_keys: list[str]
    problems: list[str]
    written: Path | None
    plot: Path

    @property
    def ready(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        refresh, rig = self.refresh, self.rig
        lines = [
            f"Screen    {self.size[0]} × {self.size[1]} pixels",
            f"Refresh   {refresh.hz:.2f} Hz, jitter {refresh.jitter_ms:.2f} ms (SD), "
            f"{refresh.late_share:.1%} of {len(refresh.intervals_s)} frames late",
            f"Keys      {', '.join(self.tested_keys) or 'none'} tested",
        ]
        if rig:
            angles = " × ".join(f"{rig.size_deg(side):.1f}°" for side in _PAPER_FACE_PX)
            lines += [
                f"Gamma     {f'corrected for {rig.gamma:g}' if rig.gamma else 'not corrected'}",
                f"Faces     of the paper's size are magnified {rig.magnification}×, {angles} from "
                f"{rig.distance_cm:g} cm. The paper's angle needs {rig.paper_distance_cm:.0f} cm.",
                *[f"Markers   {rig.marker_port}"] * bool(rig.marker_port),
            ]
        lines += [f"Plot      {self.plot}", *[f"Wrote     {self.written}"] * bool(self.written), ""]
        if self.ready:
            lines.append(f"READY: {self.name} can collect data.")
            if refresh.late_share > 0.002 or refresh.jitter_ms > 1:
                lines.append("But expect some dropped frames, unless you close other programs.")
            return "\n".join(lines)
        unwritten = "" if rig else " No rig file was written."
        verdict = f"NOT READY: {self.name} cannot collect data.{unwritten}"
        return "\n".join([*lines, verdict, *(f"- {problem}" for problem in self.problems)])


def rig(
    study: StudyPath,
    name: str,
    *,
    width_cm: float | None = None,
    distance_cm: float | None = None,
    screen: int | None = None,
    photometer: bool = False,
    luminances: Sequence[float] = (),
    prompts: bool = True,
) -> RigCheck:
    """Measure this screen, and create the rig's file or check it. Values given here update it.

    The window asks for a ruler's reading and tests the keys, unless `prompts` is false. Gamma is
    fitted to `luminances`, or with `photometer` to readings typed beside grey patches.
    """
    require_psychopy()
    study = Study.open(study)
    exists = name.casefold() in map(str.casefold, study.rig_names())
    path = study.rig_file(name) if exists else study.rigs / f"{safe_name(name, 'a rig name')}.toml"
    given = {"width_cm": width_cm, "distance_cm": distance_cm, "screen": screen}
    changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if luminances:
        changes["gamma"] = fit_gamma(luminances)
    if not (prompts or exists or (width_cm and distance_cm)):
        raise StudyError("With --no-prompts, a new rig needs --width-cm and --distance-cm.")
    template = path if exists else shipped_study().rig_file("paper")
    values = read_rig(study if exists else shipped_study(), template.stem).model_dump()
    believed = validate(Rig, values | changes, path)
    keys = _keys(study) if prompts else []

    # A photometer must see the screen uncorrected, so gamma is tried last.
    shown = believed.model_copy(update={"gamma": None})
    try:
        with open_window(shown, {}, keys, calibrated=True) as window:
            refresh, size = measure_refresh(partial(_wait_a_frame, window), _MEASURE_S), window.size
            problems = window.problems() + (size_problems(believed, size) if exists else [])
            problems += timing_problems(believed.refresh_hz if exists else None, refresh)
            problems += _marker_problems(believed)
            if not exists:
                changes |= {
                    "width_px": size[0],
                    "height_px": size[1],
                    "refresh_hz": round(refresh.hz, 2),
                }
            steps = Calibration(FrameDisplay(window, believed))
            keys = [] if problems else keys
            if prompts and not problems:
                problems += _with_a_person(steps, believed if exists else None, changes, keys)
            if photometer and not problems:
                changes["gamma"] = fit_gamma(steps.luminances())
            written = path if changes and not problems else None
            problems += _gamma_problems(window, changes.get("gamma", believed.gamma))
    except Stopped:
        raise StudyError("The rig's check was cancelled. Nothing was changed.") from None

    described = validate(Rig, values | changes, path) if written else believed if exists else None
    if written:
        heading = "# Measured by `facetrials rig`. Run that again to check it.\n"
        text = read_text(template, MAX_SETTINGS_MB)
        write_text(
            path, _with_values(text if exists else heading + text.partition("\n")[2], changes)
        )
    plot = study.rigs / f"{path.stem}-frames.png"
    title = f"{path.stem}: {refresh.hz:.2f} Hz, jitter {refresh.jitter_ms:.2f} ms"
    plot_intervals(refresh, described.refresh_hz if described else None, title, plot)
    return RigCheck(path.stem, described, size, refresh, keys, problems, written, plot)


def _wait_a_frame(window: "Window") -> float:
    if any(press.key in (ESCAPE, STOP) for press in window.presses()):
        raise Stopped
    window.write(Page("Measuring the screen…"))
    return window.flip()


def _gamma_problems(window: "Window", gamma: float | None) -> list[str]:
    try:
        if gamma:
            window.set_gamma(gamma)
    except StudyError as error:
        return [str(error)]
    return []


def _marker_problems(rig: Rig) -> list[str]:
    try:
        with open_markers(rig, {}):
            return []
    except StudyError as error:
        return [str(error)]


def _keys(study: Study) -> list[str]:
    tasks = [Experiment.open(study, name).task for name in study.runnable_names()]
    return sorted({key for task in tasks for key in task.keys(0).values()})


def _with_a_person(
    steps: Calibration, known: Rig | None, changes: dict[str, Any], keys: list[str]
) -> list[str]:
    """Fills in `changes`, and returns the problems found."""
    problems = []
    believed_cm = known.width_cm if known else changes.get("width_cm")
    measured_cm = steps.width_cm(believed_cm)
    if not believed_cm:
        changes["width_cm"] = measured_cm
    elif measured_cm and abs(measured_cm / believed_cm - 1) > _WIDTH_TOLERANCE:
        problems.append(
            f"By the ruler the picture is {measured_cm:g} cm wide, not {believed_cm:g}. "
            f"If the ruler is right, run this again with --width-cm {measured_cm:g}."
        )
    if not known and "distance_cm" not in changes:
        changes["distance_cm"] = steps.distance_cm()
    if dead := steps.dead_keys(keys):
        problems.append(
            f"No press arrived from {', '.join(dead)}. Check the keyboard and its layout, or "
            "choose other [keys] in experiment.toml."
        )
    return problems


def _with_values(text: str, values: dict[str, Any]) -> str:
    """Set keys in a rig's file, and keep the rest as it was typed."""
    document = tomlkit.parse(text)
    document.update(values)
    return document.as_string()
