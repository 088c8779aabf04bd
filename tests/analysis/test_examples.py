"""The tidy table, its codebook, and the scripts that an analyst starts from."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_results import LEVELS, QUICK, bare, factorial, tables
from reported import EXPERIMENTS, MTS, analysed

import facetrials
from facetrials.report.result_files import write_tables


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_trial_has_every_models_evidence(built_study, name):
    root, results = analysed(built_study)
    tidy = pd.read_csv(root / "analysis" / "results" / name / "trials.csv")
    raw = pd.concat(map(pd.read_csv, sorted(root.glob(f"participants/*/{name}/*/trials.csv"))))
    raw = raw[raw["practice"] == 0].reset_index(drop=True)
    pd.testing.assert_frame_equal(tidy[raw.columns], raw)
    assert list(facetrials.tidy_trials(results[name])) == list(tidy)

    distances = pd.read_csv(root / "analysis" / "distances" / f"{name}.csv")
    table = distances.pivot(index=["image_a", "image_b"], columns="model", values="distance")

    def to(column):
        return table.loc[list(zip(tidy["sample"], tidy[column], strict=True))].to_numpy()

    evidence = to("foil") - to("match") if name == MTS else to("test")
    np.testing.assert_allclose(tidy["evidence_" + table.columns], evidence, atol=1e-9)
    assert evidence.shape[1] == 10

    answered = tidy[tidy["response"].notna()]
    target = answered["correct"] == 1 if name == MTS else answered["response"] == "different"
    assert (answered["target"] == target).all() and tidy["target"].count() == len(answered)
    assert tidy["analysed"].sum() == results[name].summary.trials
    assert (tidy["identity"] == tidy["sample"].str.partition("_")[0]).all()


def test_the_tidy_table_has_the_factors_the_observers_traits_and_the_faces_group():
    trials, distances = tables(observers=4, people=4)
    observers = pd.DataFrame({"participant": ["p0", "p1", "p2", "p3"], "age": [20, 21, 22, 23]})
    images = pd.DataFrame({"image": trials["sample"].unique()})
    images = images.assign(identity=images["image"].str[:7], group=images["image"].str[6])
    dataset = facetrials.make_dataset(
        trials.assign(remark="seemed tired"),
        distances[["image_a", "image_b", "driver"]],
        observers=observers,
        images=images,
        factors=list(LEVELS),
    )
    tidy = facetrials.tidy_trials(facetrials.analyze_dataset(dataset, **QUICK))
    assert "remark" not in tidy and tidy[list(LEVELS)].equals(trials[list(LEVELS)])
    assert (tidy["age"] == 20 + tidy["participant"].str[1].astype(int)).all()
    assert (tidy["identity"] == "Person" + tidy["face_group"]).all()
    assert (tidy["identity"] == tidy["sample"].str[:7]).all()


def assert_all_is_explained(folder):
    book = pd.read_csv(folder / "codebook.csv")
    files = [path for path in folder.glob("*.csv") if path.name != "codebook.csv"]
    columns = [(path.name, column) for path in files for column in pd.read_csv(path, nrows=0)]
    assert sorted(zip(book["file"], book["column"], strict=True)) == sorted(columns)
    assert book[book["description"].isna()].to_dict("records") == []
    assert len(files) > 15


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_codebook_explains_every_column_of_the_papers_experiments(built_study, name):
    assert_all_is_explained(analysed(built_study)[0] / "analysis" / "results" / name)


@pytest.mark.parametrize("results", [lambda: factorial(3), bare], ids=["lineup", "bare"])
def test_the_codebook_explains_every_column_of_any_dataset(tmp_path, results):
    write_tables(results(), tmp_path)
    assert_all_is_explained(tmp_path)


def test_the_codebook_has_the_markers_codes(tmp_path):
    results = bare()
    about = replace(results.dataset.about, markers={"sample_ms": 2, "response same": 101})
    write_tables(replace(results, dataset=replace(results.dataset, about=about)), tmp_path)
    book = pd.read_csv(tmp_path / "codebook.csv").query("file == 'markers'").set_index("column")
    assert book["description"].str.rpartition(": ")[2].to_dict() == {
        "2": "sample.",
        "101": "response same.",
    }


@pytest.mark.slow
@pytest.mark.parametrize(("program", "script"), [(sys.executable, "py"), ("Rscript", "R")])
def test_the_examples_reproduce_the_reports_r2(built_study, tmp_path, program, script):
    if not shutil.which(program):
        pytest.skip("R is not installed")
    root, results = analysed(built_study)
    study, every = tmp_path / "study", [bare(), factorial(3), *results.values()]
    for each in every:
        write_tables(each, study / "analysis" / "results" / each.name)
    line = [program, root / "analysis" / f"example.{script}"]
    done = subprocess.run(line, cwd=study, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    models = pd.concat(each.models for each in every[1:])
    for measure in ("r2", "r2_beyond"):
        printed = re.findall(rf"^{measure} (\S+) (\S+)$", done.stdout, re.MULTILINE)
        assert [model for _, model in printed] == list(models["model"])
        assert [float(r2) for r2, _ in printed] == pytest.approx(list(models[measure]), abs=1e-4)
    assert done.stdout.count("(simulated data)") == 3

    elsewhere = subprocess.run(line, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert elsewhere.returncode and "Run `facetrials analyze`" in elsewhere.stderr
