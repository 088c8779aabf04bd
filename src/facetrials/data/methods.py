"""The paragraphs of a Methods section that tell how the data were made."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from facetrials.designs.experiment import Experiment
from facetrials.designs.task import Task
from facetrials.study.sessions import SessionRecord
from facetrials.study.settings.models import PAPER_MODELS, ModelSettings
from facetrials.study.words import counted, listed, number, phase_name, sentences


def simulated_observers(records: Sequence[SessionRecord]) -> str:
    simulations = [record.simulation for record in records if record.simulation]
    knew = any(simulation.get("insight") for simulation in simulations)
    return sentences(
        simulations and "They had noise, lapses and misses.",
        knew and "To be this accurate, they were also given some knowledge of the right answer.",
    )


def stimuli(experiment: Experiment, origin: str) -> str:
    items = experiment.items
    people = pd.concat(experiment.identities(items[c]) for c in experiment.task.image_columns)
    kind = {
        "photographs": "photographs of {} people",
        "rendered": "rendered faces of {} synthetic identities",
        "mixed": "photographs and rendered faces of {} identities",
    }[origin].format(people.nunique())
    conditions = sorted(set(items["condition"]))
    return (
        f"Stimuli were aligned, histogram-equalised greyscale {kind}. The sample was in the "
        f"{experiment.settings.design.sample_condition} condition, and the test in "
        f"{listed(conditions, 'or')}."
    )


def procedure(task: Task[Any], items: int) -> str:
    settings = task.settings
    phases = [f"{phase_name(key)} ({ms:g}\u00a0ms)" for key, ms in settings.timing if ms]
    keys = listed(key.upper() if len(key) == 1 else f"{key} arrow" for _, key in settings.keys)
    counterbalanced = ", counterbalanced over observers" if settings.counterbalance_keys else ""
    practice = f"After {counted(settings.practice_trials, 'practice trial')} with feedback, there"
    repeats = f"repeated at the end, up to {counted(settings.max_repeats, 'time')}"
    return sentences(
        task.methods(),
        f"Each trial consisted of {listed(phases)}.",
        f"Responses were given with the {keys} keys{counterbalanced}, and were accepted from "
        "test onset until the end of the next fixation.",
        f"{practice if settings.practice_trials else 'There'} were {items} main trials without "
        f"feedback, in blocks of {settings.trials_per_block}: the same items for everyone, in an "
        "order of their own.",
        f"Unanswered trials were {repeats if settings.max_repeats else 'left out'}.",
    )


def apparatus(records: Sequence[SessionRecord]) -> str:
    if records[0].source == "simulated":
        return "Sessions ran on a simulated clock, with no screen."
    screens = dict.fromkeys(
        f"a {r.rig['width_px']} × {r.rig['height_px']} screen at {r.rig['refresh_hz']:g} Hz, seen "
        f"from {r.rig['distance_cm']:g} cm, where a face subtended "
        f"{number(r.face_width_deg, 1)}° × {number(r.face_height_deg, 1)}°"
        for r in records
    )
    used = {sitting.versions.get("psychopy-lib") for r in records for sitting in r.sittings}
    psychopy = f"PsychoPy {listed(sorted(filter(None, used)))}".strip()
    return (
        f"Stimuli were shown with {psychopy} on {'; or on '.join(screens)}. "
        "Durations were rounded to whole frames."
    )


def models(names: Sequence[str], settings: ModelSettings, training: int) -> str:
    """`training` is the number of training images."""
    gabor = settings.gabor
    ours = [name for name in names if name in PAPER_MODELS]
    others = [name for name in names if name not in PAPER_MODELS]
    spaces = {"pixel": "pixel intensities", "gabor": "log-Gabor filter outputs"}
    metrics = {
        "euclidean": "Euclidean distance",
        "cosine": "angle",
        "mahalanobis": "Mahalanobis distance",
    }

    def used(words: dict[str, str]) -> str:
        return listed((text for key, text in words.items() if key in " ".join(ours)), "or")

    return sentences(
        ours
        and f"Following Wilbraham et al. (2008), {counted(len(ours), 'model')} compared the images "
        f"that observers saw, as {used(spaces)}, by {used(metrics)}.",
        any("gabor" in name for name in ours)
        and f"The filters had {gabor.orientations} orientations and {gabor.scales} scales, from a "
        f"wavelength of {gabor.shortest_wavelength_px:g} pixels in steps of "
        f"{gabor.spacing_octaves:g} octaves, with bandwidths of {gabor.bandwidth_octaves:g} "
        f"octaves and {gabor.bandwidth_deg:g}°.",
        any("pca" in name for name in ours)
        and f"The PCA models used components {settings.first_component}–{settings.components} of "
        f"{training} training images of other identities.",
        others and f"{'We also' if ours else 'We'} tested {listed(others)}.",
    )
