"""A study that release 0.1.0 wrote keeps its meaning. Only public names and commands are used."""

import json
from pathlib import Path

import pandas as pd
import pytest
from format_1 import scripted
from format_1.scripted import KILLED, MTS, SD, plain
from session.desk import Desk, needs_xvfb
from session.windowed_lab import press_each_key
from studies import command, set_settings

import facetrials

HERE = Path(__file__).parent
FROZEN = json.loads((HERE / "values.json").read_bytes())


@pytest.fixture
def old(tmp_path):
    return scripted.unpack(tmp_path / "study")


@pytest.fixture
def desk():
    desk = Desk()
    yield desk
    desk.close()


def assert_holds(table, frozen):
    """A later release may add columns."""
    assert plain(table[list(frozen)]) == frozen


def originals(root):
    """What no reading or analysis may change."""
    patterns = (
        "participants/*/*/*/*",
        "experiments/*/*.toml",
        "experiments/*/*.csv",
        "stimuli/*/*.png",
        "stimuli/*.csv",
    )
    return {path: path.read_bytes() for pattern in patterns for path in root.glob(pattern)}


def assert_unchanged(before):
    assert [path for path, data in before.items() if path.read_bytes() != data] == []


def frozen_protocol(experiment):
    status = pd.DataFrame(FROZEN["status"])
    (protocol,) = set(status.loc[status["experiment"] == experiment, "protocol"])
    return protocol


@pytest.mark.parametrize("source", FROZEN["trials"])
def test_trials_load_to_the_same_values(old, source):
    assert_holds(facetrials.load_trials(old, source=source), FROZEN["trials"][source])


def test_columns_keep_their_types(old):
    trials = facetrials.load_trials(old, source="all")
    assert trials.dtypes[list(FROZEN["dtypes"])].astype(str).to_dict() == FROZEN["dtypes"]


def test_status_is_the_same(old):
    assert_holds(facetrials.status(old), FROZEN["status"])


@pytest.mark.slow
@pytest.mark.parametrize("words", [["status"], ["check", "--rig", "booth"]])
def test_commands_accept_it(old, words):
    done = command(old, *words)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("frozen", FROZEN["analyses"], ids=lambda each: str(each["options"]))
def test_analyses_give_the_same_numbers(old, frozen):
    before = originals(old)
    found = {results.name: results for results in facetrials.analyze(old, **frozen["options"])}
    assert list(found) == list(frozen["results"])
    for name, expected in frozen["results"].items():
        models = pd.DataFrame(expected["models"]).set_index("model").astype(float)
        now = found[name].models.set_index("model").loc[models.index, models.columns]
        assert now.to_numpy(float) == pytest.approx(models.to_numpy(), abs=1e-6, nan_ok=True)
        for key, value in expected["summary"].items():
            if value is not None:
                assert getattr(found[name].summary, key) == pytest.approx(value, abs=1e-6), key
    assert (old / "analysis/results/report.html").is_file()
    assert_unchanged(before)


def test_images_and_distances_are_made_again_as_they_were(old):
    for pattern in ("stimuli/images/*--*.png", "stimuli/masks/*", "analysis/distances/*"):
        for path in old.glob(pattern):
            path.unlink()
    for name, table in facetrials.distances(old).items():
        sums = {model: matrix.sum() for model, matrix in table.matrices.items()}
        assert sums == pytest.approx(FROZEN["distances"][name], rel=1e-5)
        facetrials.simulate(old, name, observers=1, model="pixels-cosine")  # draws the masks
    assert scripted.pixels(old).items() >= FROZEN["pixels"].items()
    protocols = facetrials.status(old).groupby("experiment")["protocol"].agg(set)
    assert protocols.to_dict() == {name: {frozen_protocol(name)} for name in (MTS, SD)}


@pytest.mark.parametrize(
    ("layout", "pattern", "separator"),
    [("bids", "sub-*/**/*_beh.tsv", "\t"), ("psych-ds", "data/subject-*_data.csv", ",")],
)
def test_every_trial_is_exported(old, tmp_path, layout, pattern, separator):
    folder = facetrials.export(old, layout, tmp_path / "shared")
    trials = pd.concat(pd.read_csv(path, sep=separator) for path in folder.glob(pattern))
    assert sorted(trials["item"]) == sorted(FROZEN["trials"]["participant"]["item"])


@pytest.mark.slow
@needs_xvfb
@pytest.mark.parametrize("experiment", [MTS, SD])
def test_the_killed_session_resumes_with_the_trials_that_it_would_have_had(desk, old, experiment):
    frozen = FROZEN["resumed"][experiment]
    path = old / "participants/people" / experiment / KILLED / "trials.csv"
    saved = path.read_bytes()
    scripted.start(
        desk, old, "run", experiment, "--participant", KILLED, "--rig", "booth", "--resume"
    )
    press_each_key(desk)
    assert scripted.finish(desk, old, experiment, KILLED) == frozen["screens"]
    assert_holds(scripted.planned(old, experiment, KILLED), frozen["trials"])
    assert path.read_bytes().startswith(saved)


@pytest.mark.slow
@needs_xvfb
def test_a_new_session_is_pooled_with_the_old_ones(desk, old):
    before = originals(old)
    scripted.start(desk, old, "run", SD, "--participant", "P04", "--rig", "booth")
    scripted.consent_keys_and_intake(desk)
    scripted.finish(desk, old, SD, "P04")
    trials = facetrials.load_trials(old, SD)
    assert set(trials["protocol"]) == {frozen_protocol(SD)}
    items = trials.groupby("participant")["item"].agg(set)
    assert items["P04"] == items["P01"]
    assert_unchanged(before)


@pytest.mark.slow
@pytest.mark.parametrize("experiment", [MTS, SD])
def test_the_shipped_experiments_keep_their_items_pixels_and_protocol(tmp_path, experiment):
    root = facetrials.init(tmp_path / "study")
    set_settings(root, experiment, names='["pixels-cosine"]')  # the others only take time
    assert scripted.bundled_design(root, experiment) == FROZEN["bundled"][experiment]


@pytest.mark.slow
def test_a_column_of_the_list_that_sessions_ran_without_is_passed_over(old, capsys):
    path = old / "experiments" / MTS / "items.csv"
    pd.read_csv(path).assign(sample_ms=50).to_csv(path, index=False)
    (results,) = facetrials.analyze(old, MTS)
    assert results.summary.accuracy > 0 and "sample_ms" not in results.dataset.items
    assert "sample_ms had no effect on the sessions" in capsys.readouterr().err
