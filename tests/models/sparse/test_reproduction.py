"""The reproduction script: one published figure in full, and all its outputs on a few people."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies import SHARED, needs_shared

from facetrials import SparseClassifier
from facetrials.models.sparse.features import Downsampled

sys.path.insert(0, str(Path(__file__).parents[3] / "analysis"))

import reproduce_wright_2009 as wright

pytestmark = pytest.mark.slow

YALE = SHARED / "data" / "yale-b"


@pytest.mark.parametrize("kind", ["noise", "block"])
def test_damage_covers_the_stated_share(kind):
    images = np.full((5, 96 * 84), -1)
    spoilt = wright.spoil(images, kind, 30, np.random.default_rng(0))
    np.testing.assert_allclose((spoilt != images).mean(axis=1), 0.3, atol=0.005)
    assert len(np.unique(spoilt != images, axis=0)) == 5


@needs_shared
def test_downsampled_faces_reach_the_published_figure():
    faces = wright.read_yale(YALE)
    assert (faces.subsets_1_and_2().sum(), faces.subset_3().sum()) == (719, 455)
    known = wright.random_half(faces.people, np.random.default_rng(0))
    small = Downsampled(120, image_shape=wright.HALF_SHAPE).fit_transform(faces.half)
    classifier = SparseClassifier().fit(small[known], faces.people[known])
    assert 100 * classifier.score(small[~known], faces.people[~known]) > 92.1 - 1.5


@needs_shared
def test_every_output_is_written(tmp_path, monkeypatch):
    (tmp_path / "yale").mkdir()
    for person in sorted(YALE.glob("yaleB*"))[:4]:
        (tmp_path / "yale" / person.name).symlink_to(person)
    monkeypatch.setattr(wright, "DIMENSIONS", (3, 56))
    monkeypatch.setattr(wright, "SHARES", {"noise": [50, 90], "block": [20]})
    monkeypatch.setattr(sys, "argv", ["reproduce", "yale", "--splits", "2"])
    monkeypatch.chdir(tmp_path)
    wright.main()

    out = tmp_path / "wright-2009"
    features = pd.read_csv(out / "features.csv")
    assert len(features) == 4 * 9
    assert features.query("classifier == 'sparse' and dimensions == 56")["percent"].min() > 85
    half, most, block = pd.read_csv(out / "robustness.csv")["sparse-robust"]
    assert min(half, block) > 95 > most
    assert pd.read_csv(out / "rejection.csv").query("covered == 0")["auc"].min() > 0.8
    assert sorted(path.name for path in out.glob("*.png")) == ["rejection.png", "robustness.png"]
