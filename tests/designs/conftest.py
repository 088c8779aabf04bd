import shutil

import pytest
from studies import CONDITIONS, make_study


@pytest.fixture(scope="session")
def _few_faces(tmp_path_factory):
    root = tmp_path_factory.mktemp("few") / "study"
    return make_study(root, test=6, practice=4, training=0, conditions=CONDITIONS[:3])


@pytest.fixture
def small(_few_faces, tmp_path):
    """Six test people who are neutral, smiling and angry, with nothing designed yet."""
    return shutil.copytree(_few_faces, tmp_path / "study")
