"""The faces that ship with the package, as committed."""

import hashlib

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import facetrials
from facetrials.study.layout import shipped_study

STIMULI = shipped_study().stimuli
PAPER_CONDITIONS = {"neutral", "smile", "anger", "scream", "left-light", "both-lights"}


@pytest.fixture(scope="module")
def manifest():
    return pd.read_csv(STIMULI / "manifest.csv", index_col="image")


@pytest.fixture(scope="module")
def pixels(manifest):
    return {
        image: np.asarray(Image.open(STIMULI / f"images/{image}.png")) for image in manifest.index
    }


def test_the_people_and_conditions_are_the_papers(manifest):
    people = manifest.groupby(["split", "identity"])["condition"].agg(set)
    assert people.groupby("split").size().to_dict() == {"test": 17, "practice": 4, "training": 34}
    assert manifest["identity"].nunique() == len(people)
    assert not manifest.duplicated(["identity", "condition"]).any()
    assert all(shown == PAPER_CONDITIONS for shown in [*people["test"], *people["practice"]])
    assert all(shown > PAPER_CONDITIONS | {"sunglasses", "scarf"} for shown in people["training"])


def test_every_face_is_labelled_as_rendered(manifest):
    assert (manifest["origin"] == "rendered").all()
    assert manifest.index.str.startswith("rendered-").all()
    assert "rendered" in (STIMULI / "CREDITS.md").read_text("utf-8")


def test_the_files_are_those_of_the_manifest_and_under_12_mb(manifest):
    files = {p.stem: p.read_bytes() for p in STIMULI.glob("images/*.png") if "--" not in p.name}
    hashes = {image: hashlib.sha256(data).hexdigest() for image, data in files.items()}
    assert hashes == manifest["sha256"].to_dict()
    assert manifest["sha256"].is_unique
    assert sum(map(len, files.values())) < 12e6


def test_images_are_grey_and_equalised_to_64_levels(pixels):
    levels = np.rint(np.linspace(0, 255, 64))
    for image, grey in pixels.items():
        assert (grey.shape, grey.dtype) == ((215, 156), np.uint8), image
        assert np.isin(grey, levels).all(), image
        assert np.percentile(grey, [25, 50, 75]) == pytest.approx([64, 128, 191], abs=10), image


def test_the_training_faces_support_100_components(manifest, pixels):
    images = manifest.index[manifest["split"] == "training"]
    faces = np.array([pixels[image].ravel() for image in images], float)
    faces -= faces.mean(axis=0)
    variances = np.linalg.eigvalsh(faces @ faces.T)[::-1]
    assert variances[99] > 1e-3 * variances[0]


def test_pixel_correlation_finds_the_triads_hard(pixels, tmp_path):
    study = facetrials.init(tmp_path / "study")
    facetrials.design(study, "match-to-sample")
    items = pd.read_csv(study / "experiments/match-to-sample/items.csv")

    def correlation(a, b):
        return np.corrcoef(pixels[a].ravel(), pixels[b].ravel())[0, 1]

    right = [
        correlation(item.sample, item.match) > correlation(item.sample, item.foil)
        for item in items.itertuples()
    ]
    assert len(right) == 200
    assert 0.55 <= np.mean(right) <= 0.78
