"""Real faces at any angle, size and place. `FACETRIALS_FULL=1` takes all of London."""

import os

import numpy as np
import pytest
from PIL import Image
from skimage import data
from studies import SHARED, needs_shared

import facetrials

pytestmark = [needs_shared, pytest.mark.slow]

LONDON = sorted((SHARED / "data" / "london").glob("*/*.jpg"))
EAR_TO_EAR_PX = 430  # of an average face in those photographs


def turned(photograph, rng):
    side = rng.integers(400, 900)
    angle = rng.choice([rng.uniform(0, 360), 90 * rng.integers(1, 4)])
    return photograph.resize((side, side)).rotate(angle, Image.Resampling.BICUBIC, expand=True)


def far_away(photograph, rng):
    """80 to 130 pixels wide, anywhere in 24 megapixels of clutter, and half at any angle."""
    side = round(photograph.width * rng.choice([80, rng.uniform(80, 130)]) / EAR_TO_EAR_PX)
    small = photograph.resize((side, side), Image.Resampling.LANCZOS)
    small = small.rotate(rng.choice([0, rng.uniform(0, 360)]), Image.Resampling.BICUBIC)
    clutter = (data.coffee, data.rocket, data.brick)[rng.integers(3)]()
    size = rng.permutation([6000, 4000])
    scene = Image.fromarray(clutter).convert("RGB").resize(tuple(size), Image.Resampling.NEAREST)
    scene.paste(small, tuple(rng.integers(0, size - side)))
    return scene


@pytest.mark.parametrize(("spoil", "every"), [(turned, 4), (far_away, 18)])
def test_an_awkward_photograph_gives_the_stimulus_of_its_close_up(
    lab, tmp_path, stimulus, spoil, every
):
    rng, paths = np.random.default_rng(11), LONDON[:: 1 if os.getenv("FACETRIALS_FULL") else every]
    rows = ["file,identity,condition,split"]
    for path in paths:
        with Image.open(path) as photograph:
            spoil(photograph, rng).save(tmp_path / path.name, quality=90)
        rows += [f"{path},{path.stem},plain,training", f"{path.name},{path.stem},spoilt,training"]
    (tmp_path / "faces.csv").write_text("\n".join(rows))
    done = facetrials.prepare(lab, tmp_path / "faces.csv", landmarks="detect")
    correlations = [
        np.corrcoef([stimulus(lab, f"{who}_{c}").ravel() for c in ("plain", "spoilt")])[0, 1]
        for who in done.manifest.query("condition == 'spoilt'")["identity"]
    ]
    print(f"{len(correlations)} of {len(paths)}, r from {min(correlations):.3f}", done.skipped)
    assert min(correlations) > 0.8 and len(correlations) >= 0.95 * len(paths)


def test_only_the_frontal_ones_of_heads_in_many_poses_are_stretched(lab, tmp_path):
    images = SHARED / "data" / "eig" / "regular" / "images"
    frontal, turned_by_20_or_more = ["15_1", "19_1"], ["10_1", "10_2", "12_1", "12_2", "13_2"]
    (tmp_path / "in" / "a").mkdir(parents=True)
    for name in frontal + turned_by_20_or_more:  # model-labelled
        ground = Image.new("RGB", (400, 400), "white")
        ground.paste(Image.open(images / f"{name}.png").convert("RGB"), (88, 88))
        ground.save(tmp_path / "in" / "a" / f"{name}.png")
    done = facetrials.prepare(lab, tmp_path / "in")
    assert list(done.manifest["image"]) == [f"a_{name}" for name in frontal]
    assert all("turned too far" in why for why in done.skipped)
