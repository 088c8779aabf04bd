"""Every stage, by its command, on real photographs."""

import pytest
from end_to_end.hasty_participant import run_in_window
from end_to_end.stages import ITEMS, MODEL, models_of_a_simulation, succeed
from session.desk import needs_xvfb
from studies import SHARED, needs_shared

import facetrials


@pytest.mark.slow
@needs_shared
@needs_xvfb
def test_both_experiments_from_photographs_to_tables(tmp_path):
    root = tmp_path / "yale"
    succeed(tmp_path, "init", root)
    succeed(root, "prepare", SHARED / "data" / "yale-b" / "study.csv", "--aligned")
    succeed(root, "design")
    succeed(root, "distances")
    for models in models_of_a_simulation(root):
        assert len(models) == 10
        assert models["r2_beyond"].idxmax() == MODEL

    for experiment, count in ITEMS.items():
        assert run_in_window(root, experiment)["item"].nunique() == count
    succeed(root, "analyze")
    people = facetrials.load_trials(root)
    assert set(people["source"]) == {"participant"}  # the simulated ones are not pooled in
    assert set(people["experiment"]) == set(ITEMS)
