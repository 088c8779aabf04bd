import numpy as np
import pytest
from PIL import Image
from studies import set_settings, synthetic_faces

import facetrials


@pytest.fixture
def lab(tmp_path):
    """A new study, with one mask so that `prepare` is quick."""
    root = facetrials.init(tmp_path / "lab")
    for experiment in ("match-to-sample", "same-different"):
        set_settings(root, experiment, masks=1)
    return root


@pytest.fixture
def photographs(tmp_path):
    """Write a different small picture under each name, and give the folder."""

    def write(*names, folder=tmp_path / "photographs", seed=0):
        for name, face in zip(names, synthetic_faces(len(names), seed), strict=True):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(face).resize((60, 80)).save(folder / name)
        return folder

    return write


@pytest.fixture
def people(photographs):
    """A folder of six people in two conditions."""
    return photographs(*(f"p{n}/{c}.png" for n in range(6) for c in ("neutral", "smile")))


@pytest.fixture
def contents():
    def read(folder):
        """All but the note of which faces outside distances were made from, which stays true."""
        paths = set(folder.rglob("*")) - {folder / "analysis", folder / "analysis/outside.json"}
        return {path: path.is_file() and path.read_bytes() for path in paths}

    return read


@pytest.fixture
def stimulus():
    return lambda root, image: np.asarray(Image.open(root / "stimuli" / "images" / f"{image}.png"))
