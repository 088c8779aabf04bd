"""p-values, intervals and power hold their stated rates, and still find what is there."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from analyses import MTS, SD, make_quick, results_of
from joblib import parallel_config
from scipy import stats
from scipy.special import expit
from simulations import false_positives as null
from studies import command

import facetrials
from facetrials import StudyError
from facetrials.simulation.driven_observer import driven_by
from facetrials.statistics import bootstrap
from facetrials.statistics.conditions import condition_tests
from facetrials.statistics.logistic import fit_logistic
from facetrials.statistics.model_fits import ModelFits
from facetrials.statistics.relabelling import jackknife_p, textbook_p

PAIR = ["pixel-pca-euclidean", "gabor-pca-euclidean"]


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    root = make_quick(facetrials.init(tmp_path_factory.mktemp("bundled") / "study"))
    facetrials.distances(root)
    return root


@pytest.fixture(params=[MTS, SD])
def design(bundled, request):
    return null.design_of(bundled, request.param)


def only(design, matrices):
    return replace(design, table=replace(design.table, matrices=matrices))


def with_models(design, models):
    return only(design, {model: design.table.matrices[model] for model in models})


@pytest.mark.parametrize("simulation", null.SIMULATIONS)
def test_false_positives_are_rare_when_items_are_clustered(design, simulation):
    """A small run of `simulations/false_positives.py`, so with a wide margin over 5%."""
    design, few = with_models(design, PAIR), slice(0, 12)
    pca = {
        space: type(w)(w.samples[:, few], w.tests[:, few], w.deviations[few], w.explained[few])
        for space, w in design.table.pca.items()
    }
    design = replace(design, table=replace(design.table, pca=pca))
    null.set_analysis(design, windows=True)
    for kind, false in null.false_positives(simulation, design, 0.8, runs=120).items():
        if not kind.startswith("(not ours)"):
            assert false.mean() <= 0.1, kind
        elif design.experiment.name == MTS:
            assert false.mean() > 0.15, kind


def test_relabelling_gives_each_person_one_stand_in_in_the_same_pose(design):
    table, experiment = design.table, design.experiment
    pairs = design.relabelled_pairs(design.draw_relabellings(1)[0])
    real, relabelled = [], []
    for column, places in pairs.items():
        rows, columns = np.divmod(places, len(table.tests))
        real += [*design.items["sample"], *design.items[column]]
        relabelled += [*np.array(table.samples)[rows], *np.array(table.tests)[columns]]
    before, after = (experiment.identities(pd.Series(images)) for images in (real, relabelled))
    assert len(set(zip(before, after, strict=True))) == after.nunique() == 17
    assert (before != after).any()
    assert [i.replace(a, b) for i, a, b in zip(real, before, after, strict=True)] == relabelled


def test_a_model_that_knows_only_the_conditions_is_not_significant(bundled):
    design = null.design_of(bundled, MTS)
    level = pd.factorize(design.items["condition"])[0]
    matrix = np.zeros_like(design.table.matrices[PAIR[0]])
    matrix.flat[design.pairs["foil"]] = level
    hits = np.random.default_rng(0).binomial(29, expit(level / 2)) * 1.0
    fit = ModelFits(only(design, {"levels": matrix}), hits, np.full(200, 29.0)).fits.iloc[0]
    assert fit["r2"] > 0.5 and fit["r_within"] == 0 and fit["p"] == 1


def test_a_model_that_is_right_only_within_conditions_has_no_significant_r2(bundled):
    design = null.design_of(bundled, MTS)
    matrix = design.table.matrices[PAIR[0]].copy()
    x = design.cells.within(design.evidence(matrix))
    hits = np.random.default_rng(0).binomial(29, expit(x / x.std())) * 1.0
    smiles = design.items.eval("condition == 'smile'").to_numpy()
    matrix.flat[design.pairs["foil"][smiles]] += np.sign(np.cov(smiles, hits)[0, 1]) * 100 * x.std()
    fit = ModelFits(only(design, {"a": matrix}), hits, np.full(200, 29.0)).fits.iloc[0]
    assert fit["r2"] < 0.02 and fit["r_within"] > 0.3 and fit["p_within"] < 0.05 < fit["p"]
    assert textbook_p(np.corrcoef(smiles, hits)[0, 1] ** 2, 200) == pytest.approx(
        stats.pearsonr(smiles * 1.0, hits).pvalue
    )


def test_the_jackknife_gives_no_credit_for_being_wrong_within_conditions(design):
    level = pd.factorize(design.items["condition"])[0]
    own = np.random.default_rng(0).normal(size=len(level))
    right, wrong = (
        jackknife_p(
            5 * level + sign * own, 5 * level + own + np.sin(9 * own), design.cells, design.people
        )
        for sign in (0.5, -0.5)
    )
    assert wrong == 1 and right < 0.001


def test_without_all_pairs_the_jackknife_finds_a_true_model_and_holm_has_room(design):
    whole, shown = design.table.matrices[PAIR[0]], list(design.pairs.values())
    gapped = np.full_like(whole, np.nan)
    gapped.flat[shown] = whole.flat[shown]
    x = stats.zscore(design.evidence(whole))
    hits = np.random.default_rng(0).binomial(29, expit(2 * x)) * 1.0
    matrices = {"gapped": gapped} | {f"copy-{n}": whole for n in range(11)}
    fits = ModelFits(only(design, matrices), hits, np.full(len(x), 29.0)).fits
    assert fits["p_method"].tolist() == ["jackknife"] + ["relabelling"] * 11
    assert (fits["p_holm"] < 0.05).all() and fits["relabellings"].iloc[-1] == 480


def test_a_harder_condition_is_found(design):
    rng = np.random.default_rng(0)
    ease = 0.5 * null.clustered(design, 0.3, rng, False) - 1.5 * design.items.eval(
        "condition == 'scream'"
    )
    tests = condition_tests(design, null.null_answers(design, ease.to_numpy(), rng))
    found = tests.loc[tests["p_holm"] < 0.05, ["level_a", "level_b"]]
    assert len(found) == 4 and (found == "scream").any(axis=1).all()


def test_the_clustered_error_agrees_with_statsmodels():
    rng = np.random.default_rng(0)
    people = rng.integers(17, size=200)
    values = rng.normal(size=17)[people] + rng.normal(size=200)
    fit = sm.OLS(values, np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": people})
    groupings = bootstrap.groupings(np.array([people, people]))
    error = bootstrap.clustered_error((values - values.mean()) / 200, groupings, 17)
    assert error == pytest.approx(fit.bse[0])


def test_intervals_cover_the_long_run_r2_and_a_better_model_is_found(design):
    rng, trials = np.random.default_rng(0), np.full(len(design.items), 29.0)
    r2, ends, p = [], [], []
    for _ in range(100):
        truth, *errors = (null.clustered(design, 0.3, rng, False) for _ in range(3))
        fits = ModelFits(design, rng.binomial(29, expit(1 + truth)) * 1.0, trials)
        vars(fits)["evidence"] = {"a": truth + errors[0], "b": truth + 4 * errors[1]}
        r2.append(fit_logistic(fits.evidence["a"], fits.hits, trials).r2)
        ends.append(fits.intervals().loc["a"])
        p.append(fits.comparisons().query("model_a == 'a'")["p"].min())
    low, high = np.transpose(ends)
    assert np.mean((low < np.mean(r2)) & (np.mean(r2) < high)) >= 0.9
    assert np.mean(high - low) < 6 * np.std(r2)  # 4 would be exact
    assert np.mean(np.array(p) < 0.05) > 0.6


def test_observers_driven_by_any_model_are_best_explained_by_it_or_by_its_twin(design):
    experiment, table, rng = design.experiment, design.table, np.random.default_rng(0)
    evidence = np.array([design.evidence(matrix) for matrix in table.matrices.values()])
    for number, model in enumerate(table.matrices):
        driven = driven_by(model, experiment, table, 0.775)
        assert driven.observer.accuracy(driven.followed, driven.truth) == pytest.approx(0.775, 1e-4)
        hits = rng.binomial(30, driven.p_target, (50, len(design.items)))
        best = fit_logistic(evidence[:, None], hits, 30).r2.argmax(axis=0)
        assert np.mean(np.corrcoef(evidence)[number, best] > 0.998) >= 0.95, model


@pytest.mark.parametrize("name", [MTS, SD])
def test_simulated_sessions_are_analysed_back_to_their_model(bundled, name):
    for model in ("gabor-euclidean", "pixel-pca-cosine", "gabor-pca-mahalanobis"):
        facetrials.simulate(bundled, name, 30, model)
        results = results_of(bundled, name)
        assert (results.summary.best_model, results.summary.observers) == (model, 30)
        # In same–different the checkerboard leaves a filter model almost no say within cells.
        if name == MTS or "pca" in model:
            assert results.models.set_index("model").loc[model, "p"] < 0.05


def test_power_is_how_often_the_analysis_itself_tells_the_models_apart(bundled):
    design, rng = null.design_of(bundled, MTS), np.random.default_rng(0)
    (found,) = facetrials.power(bundled, MTS, PAIR, runs=500)
    curve = found.curves.query("true_model == @PAIR[0]").set_index("observers")["power"]
    observers = (curve - 0.6).abs().idxmin()
    assert 0.3 < curve[observers] < 0.9 and curve.iloc[0] < curve.iloc[-1]
    rates = driven_by(PAIR[0], design.experiment, design.table, 0.775).p_target
    pair, wins = with_models(design, PAIR), []
    for _ in range(120):
        fits = ModelFits(pair, rng.binomial(observers, rates) * 1.0, np.full(200, observers * 1.0))
        test = fits.comparisons().iloc[0]
        wins.append(test["model_a"] == PAIR[0] and test["p"] < 0.05)
    assert np.mean(wins) == pytest.approx(curve[observers], abs=0.12)

    needed = found.needed.loc[0, "observers"]
    worse = found.curves.groupby("observers")["power"].min()
    assert worse.loc[needed:].min() >= 0.8 > worse.loc[: needed - 1].iloc[-1]
    (partly,) = facetrials.power(bundled, MTS, PAIR, runs=50, explained=0.3)
    assert partly.curves["power"].mean() < found.curves["power"].mean() - 0.1


def test_power_depends_neither_on_the_workers_nor_on_the_other_models(bundled, monkeypatch):
    with parallel_config(backend="sequential"):
        (alone,) = facetrials.power(bundled, MTS, PAIR, runs=300)
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 3)
    (more,) = facetrials.power(bundled, MTS, ["pixels-cosine", *PAIR], runs=300)
    same = more.curves.query("true_model in @PAIR and rival in @PAIR").reset_index(drop=True)
    pd.testing.assert_frame_equal(same, alone.curves)


def test_the_power_command_says_when_no_group_is_large_enough(bundled):
    done = command(bundled, "power", MTS, "--models", "pixels-euclidean, pixels-cosine")
    assert "over 200  pixels-euclidean  against  pixels-cosine" in done.stdout, done.stderr
    needed = pd.read_csv(bundled / "analysis" / "power" / MTS / "needed.csv")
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
def test_power_refuses_what_it_cannot_simulate(bundled, options, message):
    with pytest.raises(StudyError, match=message):
        facetrials.power(bundled, MTS, **options)
