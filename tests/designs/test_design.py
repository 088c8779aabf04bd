import itertools
import math

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from studies import CONDITIONS, make_study, set_settings

import facetrials
from facetrials import StudyError
from facetrials.commands.design import ready
from facetrials.designs.balance import add_foils
from facetrials.designs.experiment import Experiment
from facetrials.study.settings.rig import read_rig

MTS, SD = "match-to-sample", "same-different"


def items_file(study, name):
    return study / "experiments" / name / "items.csv"


def person(images):
    return images.str.split("_").str[0]


def correlation(study, a, b):
    a, b = (np.asarray(Image.open(study / "stimuli" / "images" / f"{i}.png")) for i in (a, b))
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def add_session(study, name):
    folder = study / "participants" / "people" / name / "P01"
    folder.mkdir(parents=True)
    (folder / "session.json").write_text("{}")


@pytest.mark.parametrize("seed", range(6))
def test_both_designs_are_balanced_for_any_seed(study, seed):
    for name in (MTS, SD):
        set_settings(study, name, seed=seed)
    facetrials.design(study)

    triads = pd.read_csv(items_file(study, MTS))
    assert list(triads.columns) == ["item", "condition", "sample", "match", "foil"]
    assert triads["condition"].value_counts().tolist() == [40] * 5
    assert not triads.duplicated(["sample", "match", "foil"]).any()
    assert (triads["match"] == person(triads["sample"]) + "_" + triads["condition"]).all()
    assert (triads["foil"] == person(triads["foil"]) + "_" + triads["condition"]).all()
    assert (person(triads["foil"]) != person(triads["sample"])).all()
    assert set(person(triads["sample"]).value_counts()) == {11, 12}
    assert set(person(triads["foil"]).value_counts()) == {11, 12}
    assert set(triads.groupby(["sample", "condition"]).size()) == {2, 3}

    pairs = pd.read_csv(items_file(study, SD))
    assert list(pairs.columns) == ["item", "condition", "checkerboard", "sample", "test", "answer"]
    assert pairs.groupby(["answer", "checkerboard", "condition"]).size().tolist() == [3] * 40
    assert not pairs.duplicated(["sample", "test"]).any()
    assert ((person(pairs["test"]) == person(pairs["sample"])) == (pairs["answer"] == "same")).all()
    assert set(pairs.groupby(["sample", "answer"]).size()) == {3, 4}
    assert pairs["sample"].str.endswith("_neutral--checks-7-0").all()
    endings = {"identical": "checks-7-0", "shifted-90": "checks-7-4", "shifted-180": "checks-7-7"}
    recipes = pairs["test"].str.partition("--")[2]
    assert (recipes == pairs["checkerboard"].map(endings).fillna("")).all()


def test_the_audit_tells_the_truth_and_matching_narrows_the_gap(study):
    def measured():
        (audit,) = facetrials.design(study, MTS)
        triads = pd.read_csv(items_file(study, MTS)).itertuples()
        r = np.array([[correlation(study, t.sample, i) for i in (t.match, t.foil)] for t in triads])
        assert audit.foil_wins == pytest.approx((r[:, 1] > r[:, 0]).mean())
        assert audit.match_correlations == pytest.approx((r[:, 0].min(), r[:, 0].max()))
        assert audit.foil_correlations == pytest.approx((r[:, 1].min(), r[:, 1].max()))
        return np.abs(r[:, 0] - r[:, 1]).mean()

    matched = measured()
    set_settings(study, MTS, match_foils="false")
    assert matched < 0.6 * measured()


def test_foils_are_the_best_even_choice_by_brute_force(built_study):
    faces = Experiment.open(built_study, MTS).practice_faces
    picks = faces.matches.query("condition == 'smile'")

    def cost(foils):
        rows = zip(picks["sample"], picks["match"], foils, strict=True)
        return sum(
            (correlation(built_study, s, m) - correlation(built_study, s, f)) ** 2
            for s, m, f in rows
        )

    even = [f for f in itertools.permutations(picks["match"]) if (picks["match"] != list(f)).all()]
    chosen = add_foils(picks, faces, True, np.random.default_rng(0))
    assert tuple(chosen["foil"]) == min(even, key=cost)


def test_a_small_set_is_filled_as_far_as_it_goes(tmp_path):
    study = make_study(tmp_path / "s", test=5, training=0, conditions=CONDITIONS[:2])
    triads, pairs = facetrials.design(study)
    assert (triads.items, pairs.items) == (20, 40)
    assert pairs.counts["answer"] == {"different": 20, "same": 20}
    assert "Only 20 of the 200 trials" in str(triads)
    assert len(Experiment.open(study, MTS).practice_items) == 10


def test_gaps_are_named_and_foils_stay_in_their_group(study):
    path = study / "stimuli" / "manifest.csv"
    manifest = pd.read_csv(path).query("image not in ['test03_smile', 'test05_neutral']")
    manifest["group"] = np.where(manifest["identity"] < "test08", "f", "m")
    manifest.to_csv(path, index=False)
    (audit,) = facetrials.design(study, MTS)
    assert "No smile photograph of test03" in str(audit)
    assert "No neutral photograph of test05" in str(audit)
    triads = pd.read_csv(items_file(study, MTS))
    assert len(triads) == 200
    assert ((triads["sample"] < "test08") == (triads["foil"] < "test08")).all()


def test_conditions_can_be_chosen_or_scrambled(study):
    set_settings(study, MTS, conditions='["Smile", "phase-scrambled"]')
    assert facetrials.design(study, MTS)[0].counts["condition"] == {
        "phase-scrambled": 100,
        "smile": 100,
    }
    set_settings(study, MTS, conditions='["smiling"]')
    with pytest.raises(StudyError, match=r"no condition smiling\. They have anger"):
        facetrials.design(study, MTS)


def test_items_that_sessions_depend_on_never_change(study):
    before = items_file(study, MTS).read_bytes()
    add_session(study, MTS)
    set_settings(study, MTS, test_ms=100, blocks=5, trials_per_block=40, practice_trials=3)
    ready(study, MTS)
    items_file(study, MTS).unlink()
    facetrials.design(study, MTS)
    set_settings(study, MTS, seed=1)
    for attempt in (ready, facetrials.design):
        with pytest.raises(StudyError, match=r"1 session.*participants/people/match-to-sample"):
            attempt(study, MTS)
    assert items_file(study, MTS).read_bytes() == before


def test_stale_items_are_rebuilt_unless_edited_by_hand(study):
    set_settings(study, MTS, blocks=2)
    assert len(ready(study, MTS).items) == 40
    pd.read_csv(items_file(study, MTS))[:7].to_csv(items_file(study, MTS), sep=";", index=False)
    assert len(ready(study, MTS).items) == 7
    set_settings(study, MTS, blocks=3)
    with pytest.raises(StudyError, match="edited by hand"):
        ready(study, MTS)


@pytest.mark.parametrize(
    ("name", "column", "value", "message"),
    [
        (MTS, "foil", "test00_anger", "line 2: foil 'test00_anger' shows the wrong person"),
        (MTS, "match", "nobody", "line 2: match 'nobody' is not among"),
        (MTS, "item", "item-002", "line 3: item 'item-002' is listed twice"),
        (MTS, "condition", "smile", "line 2: condition 'smile' is not that of its match"),
        (SD, "checkerboard", "none", "line 2: checkerboard 'none' is not that of its test"),
        (SD, "answer", "same", "line 2: test .* shows the wrong person"),
        (SD, "answer", "yes", "line 2: answer 'yes' is not same or different"),
    ],
)
def test_a_wrong_edit_of_the_items_is_named(study, name, column, value, message):
    items = pd.read_csv(items_file(study, name)).sort_values("answer" if name == SD else "item")
    items.iloc[0, items.columns.get_loc(column)] = value
    items.to_csv(items_file(study, name), index=False)
    with pytest.raises(StudyError, match=message):
        len(ready(study, name).items)


def test_a_condition_that_looks_like_a_formula_is_its_own_label(study):
    path = study / "stimuli" / "manifest.csv"
    pd.read_csv(path).replace({"condition": {"smile": "-45deg"}}).to_csv(path, index=False)
    assert (ready(study, MTS).items["condition"] == "'-45deg").sum() == 40


def test_a_damaged_record_of_the_items_is_named(study):
    items_file(study, MTS).with_suffix(".json").write_text("")
    with pytest.raises(StudyError, match=r"items\.json is damaged"):
        ready(study, MTS)


def planned(study, name, seed):
    experiment = Experiment.open(study, name)
    rig, rng = read_rig(experiment.study, "paper"), np.random.default_rng(seed)
    return experiment.items, experiment.task.plan(experiment.items, rig, rng)


@pytest.mark.parametrize("seed", range(3))
def test_the_match_is_on_the_answers_side_and_sides_are_balanced(built_study, seed):
    items, trials = planned(built_study, MTS, seed)
    for match, trial in zip(items["match"], trials, strict=True):
        left, right = sorted(trial.phases[3].pictures, key=lambda picture: picture.x_px)
        assert {"left": left, "right": right}[trial.answer].image == match
    sides = items.assign(side=[trial.answer for trial in trials]).groupby(["condition", "side"])
    assert sides.size().tolist() == [20] * 10


def test_the_second_face_is_four_degrees_out_in_any_direction(built_study):
    faces = [trial.phases[3].pictures[0] for trial in planned(built_study, SD, 0)[1]]
    expected_px = 76 * math.tan(math.radians(4)) / 43.6 * 640
    assert all(abs(math.hypot(f.x_px, f.y_px) - expected_px) < 0.75 for f in faces)
    assert len({(f.x_px > 0, f.y_px > 0) for f in faces}) == 4
