"""The paragraphs of a Methods section that tell how the data were made."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from facetrials.designs.experiment import Experiment
from facetrials.designs.task import Task
from facetrials.images.stimulus import read_transforms
from facetrials.study.images import photograph_id, read_shape
from facetrials.study.sessions import SessionRecord
from facetrials.study.settings.experiment import Settings
from facetrials.study.settings.factors import Level
from facetrials.study.settings.models import PAPER_MODELS, ModelSettings
from facetrials.study.settings.timing import UNTIL_ANSWER
from facetrials.study.words import counted, listed, number, phase_name, sentences

# What `prepare` did, by the manifest's values. Manifests without any are of the paper's kind.
_ALIGNMENTS = {
    "": "aligned",
    "stretched": "aligned on the eyes and stretched to a common width and height",
    "rigid": "aligned by rotation and scaling alone",
    "resized": "taken as already aligned",
    "unchanged": "left as they were in place and size",
}
_CONTRASTS = {
    "": "histogram-equalised",
    "equalised": "histogram-equalised",
    "matched": "matched in mean and contrast",
    "unchanged": "left at their own contrast",
}
_ARROWS = ("left", "right", "up", "down")


def simulated_observers(records: Sequence[SessionRecord]) -> str:
    simulations = [record.simulation for record in records if record.simulation]
    knew = any(simulation.get("insight") for simulation in simulations)
    planted = dict.fromkeys(
        f"{number(change)} where {cell}"
        for simulation in simulations
        for cell, change in simulation.get("effects", {}).items()
    )
    return sentences(
        simulations and "They had noise, lapses and misses.",
        knew and "To be this accurate, they were also given some knowledge of the right answer.",
        planted and f"A change in proportion correct was planted: {listed(planted)}.",
    )


def stimuli(experiment: Experiment, origin: str) -> str:
    items, manifest = experiment.items, experiment.manifest.set_index("image")
    shown = {
        column: manifest.loc[items[column].map(photograph_id).unique()]
        for column in experiment.task.image_columns
    }
    every = pd.concat(shown.values())
    kind = {
        "photographs": "photographs of {} people",
        "rendered": "rendered faces of {} synthetic identities",
        "mixed": "photographs and rendered faces of {} identities",
    }[origin].format(every["identity"].nunique())
    done = [
        listed(dict.fromkeys(words.get(value, value) for value in every[column].unique()), "or")
        for column, words in {"alignment": _ALIGNMENTS, "contrast": _CONTRASTS}.items()
    ]
    samples = sorted(set(shown.pop("sample")["condition"]))
    tests = sorted(set(pd.concat(shown.values())["condition"]))
    return sentences(
        f"Stimuli were {kind}{_format(experiment, every.index.unique())}.",
        f"They were {done[0]}{',' * (' and ' in done[0])} and {done[1]}.",
        len({*samples, *tests}) > 1
        and f"The sample's condition was {listed(samples, 'or')}, and the test's "
        f"{listed(tests, 'or')}.",
    )


def _format(experiment: Experiment, photographs: Sequence[str]) -> str:
    """Nothing is said of images that are not here to be measured."""
    study = experiment.study
    if not all(study.image_file(image).is_file() for image in photographs):
        return ""
    shapes = {read_shape(study, image) for image in photographs}
    tones = sorted({"colour" if len(shape) == 3 else "greyscale" for shape in shapes})
    (size, *others) = {f"{shape[1]} × {shape[0]} pixels" for shape in shapes}
    return f" ({listed(tones, 'or')}, {'of various sizes' if others else size})"


def design(settings: Settings) -> str:
    """The experimenter's own factors. A task describes those that it brings."""
    crossed, plan = settings.crossed, settings.design
    return sentences(
        *(
            f"The factor {factor} varied {'between' if factor in plan.between else 'within'} "
            f"observers, with {counted(len(crossed[factor]), 'level')}: "
            f"{listed(_level(*each, crossed[factor]) for each in crossed[factor].items())}."
            for factor in dict.fromkeys([*settings.factors, *plan.between])
        ),
        plan.blocked
        and f"The levels of {listed(plan.blocked)} came in blocks, in an order that was "
        "counterbalanced over observers.",
    )


def _level(name: str, level: Level, levels: Mapping[str, Level]) -> str:
    changes = [
        f"{phase_name(key)} {_duration(value)}" for key, value in level.timing.items()
    ] + list(_transforms(level))
    unchanged = not changes and any(x.timing or x.sample or x.test for x in levels.values())
    return f"{name} ({'; '.join(changes) or 'unchanged'})" if changes or unchanged else name


def _transforms(level: Level) -> Iterator[str]:
    roles = read_transforms({"sample": level.sample, "test": level.test})
    sample, test = (listed(each.describe() for each in role) for role in roles)
    said = {"all faces": sample} if sample == test else {"sample": sample, "test": test}
    return (f"{role} {words}" for role, words in said.items() if words)


def _duration(value: float | str) -> str:
    return "until the answer" if value == UNTIL_ANSWER else f"{value:g}\u00a0ms"


def procedure(task: Task[Any], items: int) -> str:
    settings, confidence = task.settings, task.settings.confidence
    keys = listed(map(_key, settings.response_keys.values()))
    counterbalanced = ", counterbalanced over observers" if settings.counterbalance_keys else ""
    practice = f"After {counted(settings.practice_trials, 'practice trial')} with feedback, there"
    repeats = f"repeated at the end, up to {counted(settings.max_repeats, 'time')}"
    return sentences(
        task.methods(),
        f"Each trial consisted of {listed(_phases(settings))}.",
        f"Responses were given with the {keys} keys{counterbalanced}, and were accepted from "
        f"test onset{_deadline(settings)}.",
        confidence.points
        and f"Observers then rated their confidence from 1 ({confidence.lowest}) to "
        f"{confidence.points} ({confidence.highest})"
        + (f", within {_duration(confidence.limit_ms)}." if confidence.limit_ms else "."),
        f"{practice if settings.practice_trials else 'There'} were {items} main trials without "
        f"feedback, in blocks of {settings.trials_per_block}: the same items for everyone, in an "
        "order of their own.",
        f"Unanswered trials were {repeats if settings.max_repeats else 'left out'}.",
    )


def _key(name: str) -> str:
    return f"{name} arrow" if name in _ARROWS else name.upper() if len(name) == 1 else name


def _setters(settings: Settings, key: str) -> list[str]:
    """The factors whose levels change this key of [timing]."""
    crossed = settings.crossed.items()
    return [f for f, levels in crossed if any(key in level.timing for level in levels.values())]


def _phases(settings: Settings) -> Iterator[str]:
    for key, asked_ms in settings.phases.items():
        if asked_ms and (factors := _setters(settings, key)):
            usual = settings.timing.durations[key]
            everywhere = all(key in level.timing for level in settings.crossed[factors[0]].values())
            otherwise = "" if everywhere else f", or else {_duration(usual)}"
            yield f"{phase_name(key)} (as set by {factors[0]}{otherwise})"
        elif asked_ms:
            yield f"{phase_name(key)} ({_duration(settings.timing.durations[key])})"


def _deadline(settings: Settings) -> str:
    timing = settings.timing
    if _setters(settings, "limit_ms") or any(
        UNTIL_ANSWER in level.timing.values()
        for levels in settings.crossed.values()
        for level in levels.values()
    ):
        return ""
    if not timing.waits:
        return " until the end of the next fixation"
    if timing.limit_ms:
        return f" until the display that awaited them had lasted {_duration(timing.limit_ms)}"
    return ", with no time limit"


def markers(codes: Mapping[str, int]) -> str:
    events = (f"{code} for {phase_name(event)}" for event, code in codes.items())
    sent = "A byte was sent to a serial port at each display's onset and each answer"
    return f"{sent}: {listed(events)}." if codes else ""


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
    gabor, last = settings.gabor, min(settings.components, training - 1)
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
        and f"Following Wilbraham et al. (2008), {counted(len(ours), 'model')} compared the "
        f"images' grey levels, as {used(spaces)}, by {used(metrics)}.",
        any("gabor" in name for name in ours)
        and f"The filters had {gabor.orientations} orientations and {gabor.scales} scales, from a "
        f"wavelength of {gabor.shortest_wavelength_px:g} pixels in steps of "
        f"{gabor.spacing_octaves:g} octaves, with bandwidths of {gabor.bandwidth_octaves:g} "
        f"octaves and {gabor.bandwidth_deg:g}°.",
        any("pca" in name for name in ours)
        and f"The PCA models used components {settings.first_component}–{last} of "
        f"{training} training images of other identities.",
        others and f"{'We also' if ours else 'We'} tested {listed(others)}.",
    )
