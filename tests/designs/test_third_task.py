"""The borders hold: a task that is one new file goes through every stage with no other edit."""

import shutil
import sys
from pathlib import Path

import pandas as pd

import facetrials
from facetrials import designs

SETTINGS = """
blocks = 4
trials_per_block = 25
[timing]
fixation_ms = 500
pair_ms = 1500
[text]
instructions = "Are these the same person?"
"""


def test_a_third_task_is_designed_simulated_analysed_and_exported(study, tmp_path, monkeypatch):
    (tmp_path / "tasks").mkdir()
    shutil.copy(Path(__file__).with_name("simultaneous.py"), tmp_path / "tasks")
    monkeypatch.setattr(designs, "__path__", [*designs.__path__, str(tmp_path / "tasks")])
    monkeypatch.delitem(sys.modules, "facetrials.designs.simultaneous", raising=False)
    (study / "experiments" / "simultaneous").mkdir()
    (study / "experiments" / "simultaneous" / "experiment.toml").write_text(SETTINGS)

    (audit,) = facetrials.design(study, "simultaneous")
    assert audit.counts["answer"] == {"different": 50, "same": 50}
    (checked,) = facetrials.check(study, "simultaneous")
    assert checked.timelines["paper"]["frames"].tolist() == [30, 90]

    facetrials.simulate(study, "simultaneous", observers=30, model="pixel-pca-cosine", seed=1)
    assert (facetrials.load_trials(study)["pair_ms"] == 1500).all()

    facetrials.analyze(study, "simultaneous")
    results = study / "analysis" / "results"
    models = pd.read_csv(results / "simultaneous" / "models.csv", index_col="model")
    assert models["r2"].idxmax() == "pixel-pca-cosine"
    assert "Simultaneous matching" in (results / "report.html").read_text("utf-8")

    facetrials.export(study, "bids", tmp_path / "bids")
    assert len(list((tmp_path / "bids").rglob("*task-simultaneous*.tsv"))) == 30
