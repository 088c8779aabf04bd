"""`simulate`: observers who follow one image model."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from itertools import count, islice
from pathlib import Path

import numpy as np

from facetrials.commands.design import ready_to_show
from facetrials.data.model_distances import experiment_distances
from facetrials.designs.experiment import Experiment
from facetrials.designs.trial import Trial
from facetrials.judgement import Judgement
from facetrials.session.assignment import Rotation
from facetrials.session.enrolment import Enrolment
from facetrials.session.folders import save_whole
from facetrials.session.loop import Loop
from facetrials.session.pages import Pages
from facetrials.session.simulated import SimulatedDisplay
from facetrials.session.trial_writer import TrialWriter, trial_columns
from facetrials.simulation.observer import ACCURACY, Observer, fit_observer
from facetrials.simulation.planted_effects import plant
from facetrials.simulation.responder import responder
from facetrials.study.errors import StudyError
from facetrials.study.layout import StudyPath, shipped_study
from facetrials.study.progress import track
from facetrials.study.sessions import Session
from facetrials.study.settings.rig import read_rig

MAX_OBSERVERS = 10_000


def simulate(
    study: StudyPath,
    experiment: str,
    observers: int = 30,
    model: str = "gabor-euclidean",
    seed: int = 0,
    accuracy: float = ACCURACY,
    effects: Mapping[str, float] | None = None,
) -> list[Path]:
    """Add simulated observers who follow one model, with noise, lapses and misses.

    They go through the same loop as people, on the paper's screen and a simulated clock. They get
    the levels of between-observer factors in rotation.

    Parameters
    ----------
    study, experiment
        The study's folder, and the experiment's name.
    observers
        How many to add.
    model
        The image model that they follow.
    seed
        The same seed gives the same observers in a new study. A second call adds others.
    accuracy
        Their expected proportion correct.
    effects
        Differences in proportion correct to plant. With `{"orientation=inverted": -0.1}`,
        inverted faces get 0.1 less than `accuracy`, which the others get. A key such as
        `"orientation=inverted,exposure=brief"` makes an interaction, and `face_group` stands
        for the group of the sample's person.

    Returns
    -------
    list of pathlib.Path
        The new sessions' folders.
    """
    if not 1 <= observers <= MAX_OBSERVERS:
        raise StudyError(f"--observers is {observers}, but it should be 1 to {MAX_OBSERVERS}.")
    if seed < 0:
        raise StudyError(f"--seed is {seed}, but it should be 0 or more.")
    opened, effects = ready_to_show(study, experiment), dict(effects or {})
    observer, p_correct = _following(model, opened, accuracy, effects)
    rig = read_rig(shipped_study(), "paper")
    enrolment = Enrolment(opened, "paper", rig, "simulated")
    simulation = {"model": model, "seed": seed, "accuracy": accuracy, **asdict(observer)}
    simulation |= {"effects": effects} if effects else {}
    home = opened.study.participants / "simulated" / opened.name
    rotation = Rotation.after(opened.settings.between, home)
    places = ((number, home / f"sim-{number + 1:03d}") for number in count())
    free = list(islice((place for place in places if not place[1].exists()), observers))
    for number, folder in track(free, "Simulating observers"):
        rng = np.random.default_rng([seed, number])
        record, schedule = enrolment.enrol(
            folder.name, rotation.assign({}), int(rng.integers(2**53)), simulation=simulation
        )
        plan, columns = schedule.plan, trial_columns(schedule)
        display = SimulatedDisplay(rig, responder(p_correct, observer.miss_rate, plan, rng))
        writer = TrialWriter(record, columns)
        Loop(schedule, Pages(opened.task, record.keys, schedule.blocks), display, writer).run()
        session = Session(folder, record).changed(finished=True, sittings=[display.sitting()])
        save_whole(session, columns, writer.rows, plan.to_json())
    return [folder for _, folder in free]


def _following(
    model: str, experiment: Experiment, accuracy: float, effects: Mapping[str, float]
) -> tuple[Observer, Callable[[Trial], float]]:
    """The observer, and their chance of being right on a trial."""
    items = experiment.shown_items
    judgement, table = Judgement.of(items), experiment_distances(experiment, [model])
    evidence = judgement.evidence(lambda test: table.between(model, items["sample"], items[test]))
    truth = judgement.target_is_correct(items)
    observer = fit_observer(evidence, truth, judgement.threshold, accuracy, judgement.chance)
    levels = items[[*experiment.factors, *experiment.labels]].assign(
        face_group=items["sample"].map(experiment.images.set_index("image")["group"])
    )
    rates = plant(observer.p_correct(evidence, truth), levels, effects, accuracy, judgement.chance)
    names = ["item", *experiment.settings.between]
    rate_of = dict(zip(map(tuple, items[names].to_numpy()), rates.tolist(), strict=True))
    # Practice faces have no distances, so there the observer is right at their usual rate.
    return observer, lambda trial: rate_of.get(tuple(map(trial.details.get, names)), accuracy)
