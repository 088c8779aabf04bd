"""`check`: validate a study, and show what its trials become on each rig."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from facetrials.commands.design import ready_to_show
from facetrials.commands.distances import find_models
from facetrials.designs.experiment import Experiment
from facetrials.designs.placement import require_room
from facetrials.designs.storyboard import storyboard
from facetrials.designs.trial import Trial
from facetrials.study.files import replacing
from facetrials.study.images import FACE_HEIGHT_PX, FACE_WIDTH_PX, read_faces
from facetrials.study.layout import Study, StudyPath
from facetrials.study.manifest import read_manifest, verify_photographs
from facetrials.study.settings.rig import Rig, read_rig


@dataclass(frozen=True)
class Checked:
    experiment: str
    summary: str
    rigs: dict[str, Rig]
    timelines: dict[str, pd.DataFrame]  # rig -> phase, asked_ms, frames, shown_ms
    storyboard: Path  # on the first rig
    warnings: list[str]  # what lets sessions run, but will stop or shrink their analysis

    def __str__(self) -> str:
        lines = [f"{self.experiment}: {self.summary}"]
        for name, rig in self.rigs.items():
            lines += [
                f"On the rig {name} ({rig.width_px} × {rig.height_px} at {rig.refresh_hz:g} Hz), "
                f"faces are magnified {rig.magnification}× and span "
                f"{rig.size_deg(FACE_WIDTH_PX):.1f}° × {rig.size_deg(FACE_HEIGHT_PX):.1f}° from "
                f"{rig.distance_cm:g} cm. The paper's angle is at {rig.paper_distance_cm:.0f} cm.",
                f"  {'phase':<16}{'asked ms':>10}{'frames':>8}{'shown ms':>10}",
                *(
                    f"  {phase:<16}{asked_ms:>10g}{frames:>8}{shown_ms:>10.1f}"
                    for phase, asked_ms, frames, shown_ms in self.timelines[name].to_numpy()
                ),
            ]
        return "\n  ".join([*lines, f"Storyboard: {self.storyboard}"])


def check(
    study: StudyPath = ".", experiment: str | None = None, rig: str | None = None
) -> list[Checked]:
    """Validate settings, rigs, faces and items, and draw each experiment's `storyboard.png`.

    Every experiment is checked on every rig, unless one is named.
    """
    study = Study.open(study)
    names = study.experiment_names(experiment)
    for name in names:
        find_models(Experiment.open(study, name))
    rigs = {
        name: read_rig(study, name) for name in ([rig] if rig else study.rig_names() or ["paper"])
    }
    verify_photographs(study, read_manifest(study))
    return [_check(ready_to_show(study, name), rigs) for name in names]


def _check(experiment: Experiment, rigs: dict[str, Rig]) -> Checked:
    settings, items, task = experiment.settings, experiment.items, experiment.task
    read_faces(experiment.study, set(items[list(task.image_columns)].to_numpy().ravel()))
    examples = {}
    for name, rig in rigs.items():
        trials = task.plan(items, rig, np.random.default_rng(0))
        require_room(trials, rig, name)
        examples[name] = trials[len(trials) // 2]

    first = next(iter(rigs))
    path = experiment.study.items_file(experiment.name).with_name("storyboard.png")
    with replacing(path) as scratch:
        storyboard(experiment, examples[first], rigs[first]).save(scratch)

    trial_ms = sum(phase.duration_ms for phase in examples[first].phases)
    total_ms = len(items) * trial_ms + settings.practice_trials * (trial_ms + settings.feedback_ms)
    keys = ", ".join(f"{key} for {response}" for response, key in task.keys(0).items())
    summary = (
        f"{settings.practice_trials} practice trials, then {len(items)} in blocks of "
        f"{settings.trials_per_block}; about {total_ms / 60_000:.0f} minutes without breaks. "
        f"Keys: {keys}{', swapped for every second observer' * settings.counterbalance_keys}."
    )
    timelines = {name: _timeline(examples[name], rig) for name, rig in rigs.items()}
    training = int((experiment.manifest["split"] == "training").sum())
    warnings = [*settings.models.shortfall(training), *experiment.study.stray_sessions()]
    return Checked(experiment.name, summary, rigs, timelines, path, warnings)


def _timeline(trial: Trial, rig: Rig) -> pd.DataFrame:
    rows = [(p.name, p.duration_ms, rig.frames(p.duration_ms)) for p in trial.phases]
    table = pd.DataFrame(rows, columns=["phase", "asked_ms", "frames"])
    return table.assign(shown_ms=table["frames"] * 1000 / rig.refresh_hz)
