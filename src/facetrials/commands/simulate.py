"""`simulate`: observers who follow one image model."""

from dataclasses import asdict
from itertools import count, islice
from pathlib import Path

import numpy as np

from facetrials.commands.design import ready_to_show
from facetrials.commands.distances import current_distances
from facetrials.session.loop import Loop
from facetrials.session.record import assign, describe, read_images
from facetrials.session.recorder import Recorder, csv_lines, trial_columns
from facetrials.session.schedule import Schedule
from facetrials.session.simulated import SimulatedDisplay, responder
from facetrials.simulation.driven_observer import driven_by
from facetrials.simulation.observer import ACCURACY
from facetrials.study.errors import StudyError
from facetrials.study.files import replacing_folder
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
) -> list[Path]:
    """Add simulated sessions, and return their folders.

    Observers follow the model, with noise, lapses and misses, and are right on about this share
    of trials. They go through the same loop as people, on the paper's screen and a simulated
    clock. A second call adds other observers, even with the same seed.
    """
    if not 1 <= observers <= MAX_OBSERVERS:
        raise StudyError(f"--observers is {observers}, but it should be 1 to {MAX_OBSERVERS}.")
    if seed < 0:
        raise StudyError(f"--seed is {seed}, but it should be 0 or more.")
    opened = ready_to_show(study, experiment)
    task, items = opened.task, opened.items
    driven = driven_by(model, opened, current_distances(opened, [model]), accuracy)
    observer, truth, p_target = driven.observer, driven.truth, driven.p_target
    p_correct = dict(
        zip(items["item"], np.where(truth, p_target, 1 - p_target).tolist(), strict=True)
    )

    rig = read_rig(shipped_study(), "paper")
    shared = describe(opened, read_images(opened), "paper", rig, "simulated")
    simulation = {"model": model, "seed": seed, "accuracy": accuracy, **asdict(observer)}
    home = opened.study.participants / "simulated" / opened.name
    places = ((number, home / f"sim-{number + 1:03d}") for number in count())
    free = list(islice((place for place in places if not place[1].exists()), observers))
    for number, folder in track(free, "Simulating observers"):
        rng = np.random.default_rng([seed, number])
        record = assign(shared, task, folder.name, number, int(rng.integers(2**53)))
        # Practice faces have no distances, so there the observer is right at their usual rate.
        respond = responder(
            lambda trial: p_correct.get(trial.item, accuracy), observer.miss_rate, record.keys, rng
        )
        schedule, display = Schedule(task, rig, record), SimulatedDisplay(rig, respond)
        columns = trial_columns(schedule)
        recorder = Recorder(record, columns)
        Loop(schedule, record.keys, display, recorder).run()
        with replacing_folder(folder) as scratch:
            session = Session(scratch, record)
            session.trials_file.write_bytes(csv_lines([columns, *recorder.rows]).encode())
            session.changed(
                finished=True, simulation=simulation, sittings=[display.sitting()]
            ).save()
    return [folder for _, folder in free]
