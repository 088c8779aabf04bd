"""The rule against guessers leaves a hard task alone, and still catches a guesser."""

import numpy as np
import pandas as pd
import pytest

from facetrials import make_dataset
from facetrials.statistics.answers import Answers
from facetrials.statistics.exclusions import apply_exclusions
from facetrials.study.settings.analysis import AnalysisSettings


def excluded(right, chance=0.5, group=0):
    """From runs × observers × trials. Each run is a group of its own, as between observers."""
    run, observer, item = np.indices(right.shape).reshape(3, -1)
    trials = pd.DataFrame({"participant": run * right.shape[1] + observer, "item": item})
    groups = np.broadcast_to(group, right.shape[1])[observer]
    trials = trials.assign(correct=right.ravel() * 1, run=run, group=groups)
    dataset = make_dataset(trials, factors=["run", "group"], chance=chance)
    rules, _ = apply_exclusions(Answers.of(dataset), AnalysisSettings())
    return (rules != "").reshape(right.shape)[..., 0]


@pytest.mark.parametrize(("observers", "trials"), [(4, 60), (12, 120)])
@pytest.mark.parametrize("accuracy", [0.55, 0.6, 0.65, 0.75, 0.95])
def test_no_group_of_like_observers_has_its_accuracy_moved(accuracy, observers, trials):
    right = np.random.default_rng(0).random((60, observers, trials)) < accuracy
    scores = right.mean(axis=2)
    kept = np.average(scores, axis=1, weights=~excluded(right))
    assert np.abs(kept - scores.mean(axis=1)).max() <= 0.01


@pytest.mark.parametrize(("chance", "known"), [(0.5, True), (0.5, False), (0.25, True)])
def test_someone_who_guesses_among_people_at_80_percent_is_caught(chance, known):
    rates = np.r_[chance, np.full(14, 0.8)][:, None]
    out = excluded(
        np.random.default_rng(0).random((60, 15, 120)) < rates, chance if known else None
    )
    assert out[:, 0].mean() >= 0.9 and not out[:, 1:].any()


def test_patients_are_judged_among_patients():
    rates = np.r_[np.full(3, 0.52), np.full(20, 0.85)][:, None]
    right = np.random.default_rng(0).random((1, 23, 120)) < rates
    assert excluded(right).sum() == 3 and not excluded(right, group=rates[:, 0] < 0.6).any()
