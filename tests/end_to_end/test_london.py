"""Every stage, by its command, on photographs that the detector must align."""

import shutil

import numpy as np
import pandas as pd
import pytest
from end_to_end.hasty_participant import run_in_window
from end_to_end.stages import ITEMS, MODEL, models_of_a_simulation, succeed
from PIL import Image
from session.desk import needs_xvfb
from studies import SHARED, needs_shared

import facetrials

pytestmark = [needs_shared, pytest.mark.slow]

LONDON = (SHARED / "data" / "london").resolve()
TEMPLATE_POINTS = ([0], [1], [96, 101], [129], [110], [113])


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    root = facetrials.init(tmp_path_factory.mktemp("london") / "study")
    succeed(root, "prepare", LONDON)
    return root


def test_the_detector_finds_the_pupils_of_the_sets_own_templates(prepared):
    found = pd.read_csv(prepared / "stimuli" / "found-landmarks.csv", index_col="file")
    assert len(found) == 106
    errors = []
    for template in LONDON.glob("neutral_front/*.tem"):
        points = np.loadtxt(template, skiprows=1, max_rows=189) @ [1, 1j]
        theirs = np.array([points[group].mean() for group in TEMPLATE_POINTS])
        ours = found.loc[str(template.with_suffix(".jpg"))].to_numpy().reshape(6, 2) @ [1, 1j]
        errors.append(np.abs(ours - theirs) / abs(theirs[1] - theirs[0]))
    mean = np.mean(errors, axis=0)
    pupils, ears = mean[:2].mean(), mean[4:].mean()
    print(f"pupils {pupils:.2%}, mouth {mean[2]:.1%}, chin {mean[3]:.1%}, ears {ears:.1%}")
    assert len(errors) == 53 and pupils < 0.03


def test_tilted_and_rescaled_photographs_give_the_same_stimuli(prepared, tmp_path):
    (tmp_path / "tilted").mkdir()
    for number, path in enumerate(sorted(LONDON.glob("*/*.jpg"))):
        with Image.open(path) as photograph:
            tilted = photograph.resize((810, 810)).rotate(
                10 * (-1) ** number, Image.Resampling.BILINEAR
            )
        tilted.save(tmp_path / "tilted" / path.name, quality=95)
    roots = prepared, facetrials.init(tmp_path / "study")
    correlations = []
    for image in facetrials.prepare(roots[1], tmp_path / "tilted").manifest["image"]:
        faces = [np.ravel(Image.open(root / f"stimuli/images/{image}.png")) for root in roots]
        correlations.append(np.corrcoef(faces)[0, 1])
    print(f"correlation: mean {np.mean(correlations):.3f}, least {min(correlations):.3f}")
    assert len(correlations) == 106 and min(correlations) > 0.9


@needs_xvfb
def test_both_experiments_from_photographs_to_the_report(prepared, tmp_path):
    root = shutil.copytree(prepared, tmp_path / "study")
    succeed(root, "design")
    for models in models_of_a_simulation(root):
        assert len(models) == 10 and models["r2"].notna().all()
        assert models["r2_beyond"].idxmax() == MODEL and models.at[MODEL, "p_holm"] < 0.05
        assert models.at[MODEL, "share_beyond"] > 0.8

    for experiment, count in ITEMS.items():
        trials = run_in_window(root, experiment)
        assert trials["item"].nunique() == count
        assert set(trials["condition"]) == {"smiling"}
    succeed(root, "analyze")
    results = root / "analysis" / "results"
    for experiment in ITEMS:
        assert set(pd.read_csv(results / experiment / "trials.csv")["participant"]) == {"P1"}
    assert "rendered" not in (results / "report.html").read_text("utf-8").lower()
