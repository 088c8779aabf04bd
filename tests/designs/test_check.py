import pytest
from PIL import Image
from studies import command, set_settings

import facetrials
from facetrials import StudyError


def test_check_shows_what_each_duration_becomes_on_each_rig(study):
    rigs = study / "experiments" / "rigs"
    crt = (rigs / "paper.toml").read_text().replace("refresh_hz = 60", "refresh_hz = 85")
    (rigs / "crt.toml").write_text(crt)
    set_settings(study, "match-to-sample", sample_ms=120, test_mask_ms=0)
    done = command(study, "check", "match-to-sample")
    assert done.returncode == 0, done.stderr
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["sample_ms", "120", "10", "117.6"] in rows
    assert ["sample_ms", "120", "7", "116.7"] in rows
    assert ["test_mask_ms", "0", "0", "0.0"] in rows
    with Image.open(study / "experiments" / "match-to-sample" / "storyboard.png") as board:
        assert board.width // 320 == 4


def test_a_face_off_the_screen_is_refused(study):
    set_settings(study, "same-different", offset_deg=9)
    with pytest.raises(StudyError, match="On the rig paper, a face would reach beyond the screen"):
        facetrials.check(study)


def test_a_changed_photograph_is_named(study):
    Image.new("L", (156, 215)).save(study / "stimuli" / "images" / "test02_anger.png")
    with pytest.raises(StudyError, match=r"test02_anger\.png .* changed since manifest\.csv"):
        facetrials.check(study)


def test_check_warns_of_models_that_cannot_be_computed(study):
    set_settings(study, "match-to-sample", components=120)
    done = command(study, "check", "match-to-sample")
    assert "Warning: 120 training images are too few for 120 principal" in done.stdout
    assert "No problems" not in done.stdout
    set_settings(study, "match-to-sample", names='["pixels-cosine"]')
    assert facetrials.check(study, "match-to-sample")[0].warnings == []


def test_check_warns_of_sessions_whose_experiment_was_renamed(study):
    facetrials.simulate(study, "same-different", observers=2)
    (study / "experiments" / "same-different").rename(study / "experiments" / "second")
    (checked,) = facetrials.check(study, "second")
    assert checked.warnings[0].startswith("2 session(s) of same-different are left out")


def test_an_edit_that_would_change_the_sessions_items_says_how_to_go_on(study):
    facetrials.simulate(study, "same-different", observers=1)
    set_settings(study, "same-different", blocks=3)
    with pytest.raises(StudyError, match=r"Undo that change .* copy of experiments/same-different"):
        facetrials.check(study, "same-different")
