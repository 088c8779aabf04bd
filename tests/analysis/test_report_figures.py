"""Figures show the data, and the finding's words follow the numbers."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from reported import MTS, SD, analysed

import facetrials
from facetrials.report.figures import fits, performance
from facetrials.report.figures.sheet import styled
from facetrials.report.finding import finding
from facetrials.study import words

CHECKERBOARDS = ["absent", "identical", "shifted-90", "shifted-180"]


@pytest.fixture(scope="module")
def results(built_study):
    return analysed(built_study)[1]


def test_every_figure_is_saved_as_pdf_and_png(built_study):
    both = {"models", "items", "conditions", "blocks", "windows"}
    rates = {"responses-observers", "responses-best-model", "responses-models"}
    for name, expected in {MTS: both, SD: both | rates}.items():
        folder = analysed(built_study)[0] / "analysis" / "results" / name / "figures"
        assert {path.stem for path in folder.iterdir()} == expected
        for figure in expected:
            assert (folder / f"{figure}.pdf").read_bytes().startswith(b"%PDF")
            with Image.open(folder / f"{figure}.png") as picture:
                grey = np.asarray(picture.convert("L"))
            edges = np.r_[grey[0], grey[-1], grey[:, 0], grey[:, -1]]
            assert grey.min() < 60 and edges.min() == 255, f"{figure} is blank or cut off"


def test_figure_3_has_each_conditions_mean(results):
    trials = facetrials.tidy_trials(results[MTS]).query("analysed == 1")
    means = trials.groupby(["condition", "session"])["correct"].mean().groupby("condition").mean()
    axes = performance.accuracy_by_condition(results[MTS]).axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    drawn = dict(zip(names, (bar.get_width() for bar in axes.patches), strict=True))
    assert drawn == pytest.approx(means.to_dict())


@pytest.mark.parametrize("who", ["people", "pixel-pca-cosine", "gabor-euclidean"])
def test_figures_6_and_7_have_the_rates_of_different(results, who):
    trials = facetrials.tidy_trials(results[SD]).query("analysed == 1")
    if who != "people":
        threshold = results[SD].models.set_index("model").loc[who, "threshold"]
        trials = trials.drop_duplicates("item")
        trials = trials.assign(session="", target=trials[f"evidence_{who}"] > threshold)
    cells = ["answer", "checkerboard"]
    rates = trials.groupby([*cells, "session"])["target"].mean().groupby(cells).mean()
    figure = facetrials.response_figure(results[SD], who)
    (axes,) = figure.axes
    assert [label.get_text() for label in axes.get_xticklabels()] == CHECKERBOARDS
    bars = [drawn for drawn in axes.collections if type(drawn).__name__ == "PolyCollection"]
    for answer, drawn in zip(["same", "different"], bars, strict=True):
        heights = [path.vertices[:, 1].max() for path in drawn.get_paths()]
        assert heights == pytest.approx(rates[answer][CHECKERBOARDS].clip(lower=0.012).tolist())
    assert any("SIMULATED" in text.get_text() for text in figure.texts)


def test_a_figure_that_cannot_be_drawn_is_refused(results):
    with pytest.raises(facetrials.StudyError, match="Choose one of people, pixels-euclidean"):
        facetrials.response_figure(results[SD], "resnet")
    with pytest.raises(facetrials.StudyError, match="no such figure"):
        facetrials.response_figure(results[MTS])


def test_each_scatter_plots_curve_has_its_models_r2(results):
    with styled():
        lines = fits.item_fits(results[MTS]).axes.lines
    points = [line.get_xydata().T for line in lines if line.get_marker() == "o"]
    curves = [line.get_xydata().T for line in lines if line.get_linewidth() == 1.3]
    drawn = [
        np.corrcoef(np.interp(x, *curve), y)[0, 1] ** 2
        for (x, y), curve in zip(points, curves, strict=True)
    ]
    assert sorted(drawn) == pytest.approx(sorted(results[MTS].models["r2"]), abs=0.002)


@pytest.mark.parametrize(
    ("headline", "numbers"),
    [
        ("about as well as any model could", {"r2": 0.75, "r2_high": 0.85}),
        ("explains most of", {"r2": 0.6, "r2_low": 0.5, "r2_high": 0.7}),
        ("explains only part of", {"r2": 0.45, "r2_low": 0.3, "r2_high": 0.6}),
        ("explains only part of", {"r2": 0.2, "r2_low": 0.1, "r2_high": 0.3}),
        ("how fully is still uncertain", {"r2": 0.5, "r2_high": 0.85}),
        ("No model reliably predicts", {"r2": 0.75, "r2_high": 0.85, "p_holm": 0.06}),
        ("too few to test", {"p_holm": np.nan}),
        ("No model predicts", {"r2": 0.75, "slope": -1}),
        ("No model can be fitted", {"r2": np.nan}),
    ],
)
def test_the_headline_follows_the_numbers(results, headline, numbers):
    real = results[MTS]
    models = real.models.assign(**{"p_holm": 0.01, "slope": 1} | numbers)
    changed = replace(real, models=models, summary=replace(real.summary, ceiling=0.8))
    assert headline in finding(changed).headline


def test_rounding_never_misleads():
    assert (words.number(0.955), words.percent(0.955)) == ("0.96", "96%")
    assert [words.number(x) for x in (-0.001, -1.5, np.nan)] == ["0.00", "−1.50", "–"]
    assert [words.percent(x) for x in (0.9991, 0.004, 1)] == ["99.9%", "0.4%", "100%"]
    shown = [words.p_is(p).replace("\xa0", " ") for p in (0.0004, 0.0498, 0.05, 1)]
    assert shown == ["p < .001", "p < .05", "p = .050", "p > .999"]
