"""The README's first command. `.ci/check-install` runs this against each kind of install."""

import os
import shutil
import subprocess
import time

import pandas as pd
import pytest
from end_to_end.hasty_participant import press_until_it_ends, run_in_window
from session.desk import PYTHON, Desk, needs_xvfb
from studies import set_settings

DEMO = [PYTHON, "-m", "facetrials", "demo"]
pytestmark = pytest.mark.slow


def test_the_demo_finds_the_model_that_its_observers_follow(tmp_path):
    done = subprocess.run(DEMO, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    root = tmp_path / "facetrials-demo"
    results = root / "analysis" / "results"
    assert str(results / "report.html") in done.stdout
    page = (results / "report.html").read_text("utf-8").lower()
    assert "simulated" in page and "rendered" in page
    for experiment, observers in {"match-to-sample": 29, "same-different": 30}.items():
        assert (
            len(list(root.glob(f"participants/simulated/{experiment}/*/trials.csv"))) == observers
        )
        models = pd.read_csv(results / experiment / "models.csv", index_col="model")
        assert models["r2_beyond"].idxmax() == "gabor-pca-cosine"
    if shutil.which("git"):  # nobody's trials are committed by accident
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
        offered = subprocess.check_output(["git", "status", "--short", "-uall"], cwd=root)
        assert b"experiment.toml" in offered
        assert b"trials.csv" not in offered and b"report.html" not in offered


@needs_xvfb
def test_a_new_study_runs_in_a_window_with_no_earlier_step(tmp_path):
    subprocess.run([PYTHON, "-m", "facetrials", "init", "new"], cwd=tmp_path, check=True)
    set_settings(tmp_path / "new", "same-different", blocks=2, trials_per_block=10)
    trials = run_in_window(tmp_path / "new", "same-different")
    assert trials["item"].nunique() == 20
    assert set(trials["key"].dropna()) <= {"f", "j"} and trials["key"].notna().any()


@needs_xvfb
def test_on_a_terminal_with_a_screen_the_demo_first_offers_trials(tmp_path):
    pty = pytest.importorskip("pty")
    desk, (keyboard, terminal) = Desk(800, 600), pty.openpty()
    try:
        desk.process = process = subprocess.Popen(
            DEMO,
            cwd=tmp_path,
            env=os.environ | {"DISPLAY": desk.name, "WAYLAND_DISPLAY": ""},
            stdin=terminal,
            stdout=terminal,
            stderr=subprocess.DEVNULL,
        )
        assert b"Try a few trials" in os.read(keyboard, 1000)
        os.write(keyboard, b"y\n")
        desk.next_sight()
        time.sleep(1)
        assert desk.window().get_geometry().width == 640
        press_until_it_ends(desk, process)
    finally:
        desk.process = None
        process.kill()
        desk.close()
    assert process.returncode == 0
    root = tmp_path / "facetrials-demo"
    assert (root / "analysis" / "results" / "report.html").exists()
    assert {path.name for path in root.glob("participants/*/")} == {"simulated"}
