"""A Methods section, from what the sessions recorded rather than from today's settings."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from facetrials.designs.experiment import make_task
from facetrials.designs.task import Task
from facetrials.report.labels import faces_origin, had_insight
from facetrials.statistics.exclusions import MIN_ANSWERS_TO_JUDGE
from facetrials.statistics.results import Results
from facetrials.study.images import FACE_HEIGHT_PX, FACE_WIDTH_PX
from facetrials.study.sessions import Session
from facetrials.study.settings.models import PAPER_MODELS
from facetrials.study.words import counted, listed, number, percent, phase_name, sentences


def methods(results: Results) -> dict[str, str]:
    """Heading -> paragraph."""
    by_protocol: dict[str, list[Session]] = {}
    for session in results.selection.sessions:
        by_protocol.setdefault(session.record.protocol, []).append(session)
    paragraphs = {"Observers and stimuli": sentences(_observers(results), _stimuli(results))}
    for protocol, sessions in by_protocol.items():
        first = sessions[0]
        task = make_task(first.record.settings, first.folder / "session.json")
        heading = f"Procedure, protocol {protocol}" if len(by_protocol) > 1 else "Procedure"
        procedure = _procedure(task, len(first.record.items))
        paragraphs[heading] = sentences(procedure, _apparatus(sessions))
    if not by_protocol:
        experiment = results.experiment
        paragraphs["Procedure, as now set"] = _procedure(experiment.task, len(experiment.items))
    return paragraphs | {"Models": _models(results), "Analysis": _analysis(results)}


def _observers(results: Results) -> str:
    selection, summary = results.selection, results.summary
    count = len(selection.sessions)
    if not count:
        return "No session has been run."
    insight = ", and some knowledge of the right answer" if had_insight(results) else ""
    took_part = {
        "participant": f"{counted(count, 'participant')} took part",
        "rehearsal": f"No participant took part: the data are {counted(count, 'rehearsal')}",
        "simulated": f"No person took part: {counted(count, 'simulated observer')} followed "
        f"{selection.simulation}, with noise, lapses and misses{insight}",
    }[str(selection.source)]
    visit = f", in their session number {selection.visit}" if selection.visit > 1 else ""
    were = "was" if summary.observers_excluded <= 1 else "were"
    return f"{took_part}{visit}; {summary.observers_excluded or 'none'} {were} excluded."


def _stimuli(results: Results) -> str:
    experiment = results.experiment
    items = experiment.items
    people = pd.concat(experiment.identities(items[c]) for c in experiment.task.image_columns)
    kind = {
        "photographs": "photographs of {} people",
        "rendered": "rendered faces of {} synthetic identities",
        "mixed": "photographs and rendered faces of {} identities",
    }[faces_origin(results)].format(people.nunique())
    conditions = sorted(set(items["condition"]))
    return (
        f"Stimuli were aligned, histogram-equalised greyscale {kind}, {FACE_WIDTH_PX} × "
        f"{FACE_HEIGHT_PX} pixels. The sample was in the "
        f"{experiment.settings.design.sample_condition} condition, and the test in "
        f"{listed(conditions, 'or')}."
    )


def _procedure(task: Task[Any], items: int) -> str:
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


def _apparatus(sessions: list[Session]) -> str:
    records = [session.record for session in sessions]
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


def _models(results: Results) -> str:
    experiment, names = results.experiment, list(results.models["model"])
    settings, gabor = experiment.settings.models, experiment.settings.models.gabor
    training = int((experiment.manifest["split"] == "training").sum())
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


def _analysis(results: Results) -> str:
    task, summary, models = results.experiment.task, results.summary, results.models
    rules = task.settings.analysis
    sessions = [
        rules.exclude_unfinished and "was unfinished",
        rules.exclude_at_chance
        and f"was no better than chance on {MIN_ANSWERS_TO_JUDGE} or more answers",
        rules.max_miss_share < 1 and f"missed more than {percent(rules.max_miss_share)} of trials",
        rules.exclude_participants and "was listed by the experimenter",
    ]
    trials = [
        results.selection.source != "rehearsal"
        and f"more than {counted(rules.max_dropped_frames, 'dropped frame')}",
        rules.min_rt_ms and f"a response within {rules.min_rt_ms:g} ms",
    ]
    tested = models.dropna(subset="p")
    jackknifed = list(tested["model"][tested["p_method"] == "jackknife"])
    splits = "all" if summary.splits_exact else "a random sample of"
    return sentences(
        any(sessions) and f"A session was excluded if it {listed(filter(None, sessions), 'or')}.",
        any(trials) and f"A trial was excluded if it had {listed(filter(None, trials), 'or')}.",
        f"A model's evidence on an item was {task.evidence_is}.",
        task.threshold is None and "A model's accuracy was taken at its most accurate threshold.",
        models["r2"].notna().any()
        and f"Each item's count of “{task.outcome}” responses was regressed on a model's evidence "
        "by binomial logistic regression, and r² is the squared correlation of the fitted and "
        "observed proportions.",
        models["r2_low"].notna().any()
        and f"Intervals and comparisons come from {rules.bootstraps:,} bootstrap samples of face "
        "identities.",
        len(tested) > len(jackknifed)
        and f"Prediction within the design's cells was tested against "
        f"{number(models['relabellings'].max(), 0)} relabellings of the identities in the "
        "distance table.",
        jackknifed and f"For {listed(jackknifed)}, the test was a jackknife over identities.",
        len(tested) > 0
        and "A model also had to pass the t test of its r² over items: the larger p is reported.",
        len(tested) > 1 and "P-values were corrected for the number of models by Holm's method.",
        results.condition_tests["p"].notna().any()
        and "Conditions were compared in pairs by t tests whose error spans both observers and "
        "identities, with Holm's correction.",
        models["kappa"].notna().any()
        and "Error consistency is Cohen's κ between a model's errors and each observer's.",
        results.best_windows["r2"].notna().any()
        and "The fit was repeated for every run of consecutive principal components.",
        pd.notna(summary.ceiling)
        and "The noise ceiling is 2r/(1 + r), where r² is the mean split-half consistency over "
        f"{splits} {counted(summary.splits, 'split')} of the observers.",
        f"Analyses used facetrials {version('facetrials')}, with the seed {rules.seed}.",
    )
