"""`power` says how often the analysis itself would tell two models apart."""

import numpy as np
import pandas as pd
import pytest
from analyses import MTS, SD, design_of
from joblib import parallel_config
from simulations.nulls import with_evidence
from studies import command

import facetrials
from facetrials import StudyError
from facetrials.simulation.observer import fit_observer
from facetrials.statistics.model_fits import ModelFits

PAIR = ["pixel-pca-euclidean", "gabor-pca-euclidean"]


@pytest.mark.slow
@pytest.mark.parametrize("name", [MTS, SD])
def test_power_is_how_often_the_analysis_itself_tells_the_models_apart(bundled_copy, name):
    design, rng = design_of(bundled_copy, name), np.random.default_rng(0)
    (found,) = facetrials.power(bundled_copy, name, PAIR, runs=300)
    curve = found.curves.query("true_model == @PAIR[0]").set_index("observers")["power"]
    observers = (curve - 0.6).abs().idxmin()
    assert 0.3 < curve[observers] < 0.9 and curve.iloc[0] < curve.iloc[-1]
    evidence = dict(zip(design.dataset.models, design.evidence, strict=True))
    pair, true = (
        with_evidence(design, {model: evidence[model] for model in PAIR}),
        evidence[PAIR[0]],
    )
    observer = fit_observer(true, design.truth, design.judgement.threshold)
    wins = []
    for _ in range(120):
        targets = rng.binomial(observers, observer.p_target(true, design.truth))
        test = ModelFits(pair, targets * 1.0, np.full(len(true), observers * 1.0)).comparisons.iloc[
            0
        ]
        wins.append(test["model_a"] == PAIR[0] and test["p"] < 0.05)
    assert np.mean(wins) == pytest.approx(curve[observers], abs=0.12)

    needed = found.needed.loc[0, "observers"]
    worse = found.curves.groupby("observers")["power"].min()
    assert worse.loc[needed:].min() >= 0.8 > worse.loc[: needed - 1].iloc[-1]
    (partly,) = facetrials.power(bundled_copy, name, PAIR, runs=50, explained=0.3)
    assert partly.curves["power"].mean() < found.curves["power"].mean() - 0.1


@pytest.mark.slow
def test_power_depends_neither_on_the_workers_nor_on_the_other_models(bundled_copy, monkeypatch):
    with parallel_config(backend="sequential"):
        (alone,) = facetrials.power(bundled_copy, MTS, PAIR, runs=300)
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 3)
    (more,) = facetrials.power(bundled_copy, MTS, ["pixels-cosine", *PAIR], runs=300)
    same = more.curves.query("true_model in @PAIR and rival in @PAIR").reset_index(drop=True)
    pd.testing.assert_frame_equal(same, alone.curves)


@pytest.mark.slow
def test_the_power_command_says_when_no_group_is_large_enough(bundled_copy):
    done = command(bundled_copy, "power", MTS, "--models", "pixels-euclidean, pixels-cosine")
    assert "over 200  pixels-euclidean  against  pixels-cosine" in done.stdout, done.stderr
    needed = pd.read_csv(bundled_copy / "analysis" / "power" / MTS / "needed.csv")
    assert needed["observers"].isna().all() and list(needed["source"]) == ["simulated"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": PAIR[:1] * 2}, "2 to 40 models, and has 1"),
        ({"models": ["pixels-euclidian", *PAIR]}, "pixels-euclidian"),
        ({"target": 80}, "--target is 80"),
        ({"accuracy": 77}, "accuracy is 77"),
        ({"explained": float("nan")}, "--explained is nan"),
        ({"runs": 10**6}, "--runs is 1000000"),
    ],
)
def test_power_refuses_what_it_cannot_simulate(bundled_copy, options, message):
    with pytest.raises(StudyError, match=message):
        facetrials.power(bundled_copy, MTS, **options)
