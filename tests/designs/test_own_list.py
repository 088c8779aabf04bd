import shutil

import numpy as np
import pandas as pd
import pytest
from designs.designing import (
    EXPOSURE,
    ORIENTATION,
    PAPER,
    change_manifest,
    designed,
    items_file,
    pixels,
    read_items,
    write,
)
from studies import set_settings

import facetrials
from facetrials import StudyError
from facetrials.commands.design import ready
from facetrials.designs import experiment as experiment_module
from facetrials.designs.experiment import Experiment

OWN = """sample,test,condition,race
test00_smile,test00_anger,hard,own
test01_anger.png,practice02_neutral,easy,other
test02_neutral--rotate-180,test02_neutral,-30deg,=own
"""


def with_list(root, text, *parts, **values):
    write(root, "sequential", *parts, names='["pixels-cosine"]', **values)
    items_file(root).write_text(text, "utf-8")
    return ready(root, "own")


def test_any_images_are_paired_under_any_labels_which_reach_the_trials(small):
    assert with_list(small, OWN, practice_trials=1).labels == ["race"]
    assert np.array_equal(
        pixels(small, "test02_neutral--rotate-180"), pixels(small, "test02_neutral")[::-1, ::-1]
    )
    facetrials.simulate(small, "own", observers=1, model="pixels-cosine")
    trials = facetrials.load_trials(small, "own").query("practice == 0").sort_values("item")
    assert trials[["sample", "test", "condition", "race", "answer"]].to_numpy().tolist() == [
        ["test00_smile", "test00_anger", "hard", "own", "same"],
        ["test01_anger", "practice02_neutral", "easy", "other", "different"],
        ["test02_neutral--rotate-180", "test02_neutral", "-30deg", "=own", "same"],
    ]
    assert items_file(small).read_text("utf-8") == OWN


def test_a_list_needs_no_faces_that_a_design_could_use(small):
    change_manifest(small, lambda m: m.assign(condition=m["image"]))
    with_list(small, "sample,test\ntest00_smile,test00_anger\n", sample_condition='"none"')
    (audit,) = facetrials.design(small, "own")
    assert "nan" not in str(audit)
    assert facetrials.check(small, "own")[0].cells["items"].tolist() == [1, 0]


def test_levels_are_applied_to_the_photographs_that_a_list_names(small):
    text = "sample;test;Orientation\ntest00_neutral;test00_smile;Inverted\n"
    (trial,) = with_list(small, text, ORIENTATION).plan(PAPER, 0, 0).trials
    assert trial.details["orientation"] == "inverted"
    assert trial.details["test"] == "test00_smile--rotate-180"


def test_levels_that_are_numbers_survive_a_spreadsheet(small):
    factor = '[factors.strength]\n"0.50" = {}\n"1.0" = {}\n'
    text = "sample;test;strength\ntest00_neutral;test00_smile;0,5\ntest01_neutral;test00_smile;1\n"
    assert list(with_list(small, text, factor).items["strength"]) == ["0.50", "1.0"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda items: items[:7],
        lambda items: items.assign(note="keep"),
        lambda items: items.assign(item="mine-" + items["item"]),
        lambda items: items[::-1],
    ],
    ids=["rows", "column", "cells", "order"],
)
@pytest.mark.parametrize("record", ["kept", "lost", "damaged"])
@pytest.mark.slow
def test_an_edited_list_is_never_replaced(small, edit, record, capsys):
    designed(small, "sequential", blocks=1)
    edit(read_items(small)).to_csv(items_file(small), index=False)
    edited = items_file(small).read_bytes()
    if record != "kept":
        items_file(small).with_suffix(".json").write_text("")
    if record == "lost":
        items_file(small).with_suffix(".json").unlink()
    assert "This is your own list" in str(facetrials.design(small, "own")[0])
    capsys.readouterr()
    set_settings(small, "own", seed=5)
    ready(small, "own")
    assert "is your own list, and is kept" in capsys.readouterr().err
    assert items_file(small).read_bytes() == edited


@pytest.mark.parametrize("change", ["resaved", "record lost", "edit undone"])
@pytest.mark.slow
def test_a_list_that_holds_nobodys_work_follows_the_settings(small, change):
    designed(small, "match-to-sample", blocks=1)
    items = read_items(small)
    if change == "record lost":
        items_file(small).with_suffix(".json").unlink()
    if change == "edit undone":
        items[:3].to_csv(items_file(small), index=False)
        ready(small, "own")
    items.to_csv(items_file(small), sep=";", index=False, encoding="utf-8-sig")
    ready(small, "own")
    set_settings(small, "own", blocks=2)
    assert len(ready(small, "own").items) == 40


def test_a_copy_that_left_the_users_list_behind_is_refused(small):
    with_list(small, OWN)
    items_file(small).unlink()
    with pytest.raises(StudyError, match="is missing, and was a list of your own"):
        ready(small, "own")
    assert facetrials.design(small, "own")[0].items == 24


def test_a_computer_that_would_choose_other_items_uses_those_that_came_or_refuses(
    small, tmp_path, monkeypatch
):
    first = designed(small, "match-to-sample", blocks=1).items
    copy, choose = shutil.copytree(small, tmp_path / "copy"), experiment_module.choose_items

    def with_other_lots(*given):
        return choose(*given[:-1], np.random.default_rng(1))

    monkeypatch.setattr(experiment_module, "choose_items", with_other_lots)
    facetrials.design(copy, "own")
    assert ready(copy, "own").items.equals(first)
    items_file(copy).unlink()
    with pytest.raises(StudyError, match="is missing, and this computer chooses others"):
        ready(copy, "own")


def test_a_lost_list_comes_back_from_the_sessions(small):
    before = with_list(small, OWN).items
    facetrials.simulate(small, "own", observers=1, model="pixels-cosine")
    for path in items_file(small).parent.glob("items.*"):
        path.unlink()
    pd.testing.assert_frame_equal(Experiment.open(small, "own").items, before)
    assert not items_file(small).exists()
    pd.testing.assert_frame_equal(ready(small, "own").items, before)
    assert items_file(small).exists()


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("sample_ms", "sample_ms, which would not change what is shown"),
        ("rotate_deg", "rotate_deg, which would not change what is shown"),
        ("test.mirror", "test.mirror, which would not change what is shown"),
        ("exposure", "exposure, which is a factor between observers"),
        ("Block", "block, which this task's results would confuse"),
        ("foil", "foil, which this task's results would confuse"),
        ("", "column 3 holds '1', but has no name"),
    ],
)
def test_a_column_that_would_mislead_is_refused_by_name(small, column, message):
    text = f"sample,test,{column}\ntest00_neutral,test00_smile,1\n"
    with pytest.raises(StudyError, match=message):
        with_list(small, text, EXPOSURE, 'between = ["exposure"]')
    assert items_file(small).read_text("utf-8") == text


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("test", "nobody", "line 3: test 'nobody' is not an image in manifest"),
        ("test", "test01_smile--melted", "line 3: test .* that is no transform"),
        ("test", "test01_smile--rotate-180", "line 3: test .* is not what this item's levels show"),
        ("test", "test02_smile", "line 3: test 'test02_smile' shows the wrong person"),
        ("sample", "", "line 3: sample '' is empty"),
        ("answer", "yes", "line 3: answer 'yes' is not same or different"),
        ("item", "a", "line 3: item 'a' is listed twice"),
        ("condition", "anger", "line 3: condition 'anger' is not that of its images"),
        ("condition", "Smile", "line 3: condition 'Smile' is also spelt in another way"),
        ("orientation", "sideways", "line 3: orientation 'sideways' is not one of upright, inv"),
        ("orientation", None, "no column for the factor orientation"),
    ],
)
def test_a_wrong_row_is_named(small, column, value, message):
    items = pd.DataFrame({"item": ["a", "b"], "sample": "test01_neutral", "test": "test01_smile"})
    items = items.assign(answer="same", condition="smile", orientation="upright")
    items.loc[1, column] = value
    with pytest.raises(StudyError, match=message):
        with_list(small, items.dropna(axis="columns").to_csv(index=False), ORIENTATION)


def test_a_list_saved_as_a_workbook_is_used_or_named(small):
    designed(small, "sequential", blocks=1)
    edited = read_items(small).head(6)
    edited.to_excel(items_file(small).with_suffix(".xlsx"), index=False)
    with pytest.raises(StudyError, match=r"items\.xlsx differs from items\.csv"):
        ready(small, "own")
    items_file(small).unlink()
    for _ in ("copied", "kept"):
        assert "This is your own list" in str(facetrials.design(small, "own")[0])
        assert read_items(small).equals(edited)


def test_images_may_be_named_by_their_paths_but_no_label_is_an_error(small):
    listed = "sample,test,condition\nimages\\Test00_Smile.PNG,test00_anger,-happy\n"
    assert with_list(small, listed).items["sample"].tolist() == ["test00_smile"]
    items_file(small).write_text(listed.replace("-happy", "#NAME?"))
    with pytest.raises(StudyError, match=r"line 2: condition .* a spreadsheet's error"):
        ready(small, "own")


def test_a_factors_column_is_found_in_capitals(small):
    listed = "SAMPLE,TEST,GRÖSSE\ntest00_smile,test00_anger,BIG\n"
    experiment = with_list(
        small, listed, '[factors."Größe"]\nbig = {}\nsmall = { mirror = true }\n'
    )
    assert experiment.items["Größe"].tolist() == ["big"]
