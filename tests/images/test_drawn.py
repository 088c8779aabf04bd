"""Drawn images show what their ids say, on every computer, or are refused."""

import shutil

import numpy as np
import pytest
from PIL import Image
from studies import synthetic_faces

from facetrials import StudyError
from facetrials.images import derived
from facetrials.images.derived import ensure_images
from facetrials.images.masks import draw_mask
from facetrials.study.images import mask_ids, read_image
from facetrials.study.layout import Study

BOARD, OTHER = "a_b--checks-7-0", "a_b--checks-7-7"


@pytest.fixture
def one_face(tmp_path):
    study = Study(tmp_path)
    study.image_file("a_b").parent.mkdir(parents=True)
    Image.fromarray(synthetic_faces(1)[0].clip(min=1)).save(study.image_file("a_b"))
    return study


def test_an_id_gives_the_same_image_whatever_exists_already(one_face):
    step, chain = "a_b--phase-scrambled", "a_b--phase-scrambled--checks-7-0"
    ensure_images(one_face, [chain])
    direct = read_image(one_face, chain)
    one_face.image_file(chain).unlink()
    ensure_images(one_face, [step])
    ensure_images(one_face, [chain])
    assert (read_image(one_face, chain) == direct).all()
    assert (direct[-7:, 7:14] == read_image(one_face, step)[-7:, 7:14]).all()


@pytest.mark.parametrize("image", ["c_d", "c_d--checks-7-0", "a_b--checks-0-0", "a_b--blurred"])
def test_an_image_that_cannot_be_made_is_named(one_face, image):
    with pytest.raises(StudyError, match=r"\.png is missing|is no transform"):
        ensure_images(one_face, [image])


def test_masks_are_seeded_and_textured_everywhere(one_face):
    ensure_images(one_face, ["mask-01", "mask-02"])
    first, second = read_image(one_face, "mask-01"), read_image(one_face, "mask-02")
    assert (first == draw_mask(1)).all()
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.1
    assert first.reshape(15, 32, 20, 32).std(axis=(1, 3)).min() > 15


def test_a_mask_grows_to_cover_any_layout(one_face):
    assert mask_ids(1, 352, 215) == ["mask-01"]
    (wide,) = mask_ids(1, 999, 300)
    ensure_images(one_face, [wide])
    mask = read_image(one_face, wide)
    assert mask.shape == (480, 999) and mask[:, -32:].reshape(15, -1).std(axis=1).min() > 15


@pytest.mark.parametrize("record", ["kept", "lost", "damaged"])
@pytest.mark.parametrize("harm", ["swapped", "cut"])
def test_a_wrong_file_is_drawn_again_and_set_aside(one_face, harm, record):
    ensure_images(one_face, [BOARD, OTHER])
    right, other = read_image(one_face, BOARD), one_face.image_file(OTHER).read_bytes()
    wrong = other if harm == "swapped" else other[:100]
    one_face.image_file(BOARD).write_bytes(wrong)
    if record == "lost":
        (one_face.stimuli / "drawn.json").unlink()
    elif record == "damaged":
        (one_face.stimuli / "drawn.json").write_text("<<<<<<< HEAD")
    ensure_images(one_face, [BOARD, OTHER])
    assert (read_image(one_face, BOARD) == right).all()
    assert [path.read_bytes() for path in (one_face.stimuli / "set-aside").iterdir()] == [wrong]


def test_images_follow_a_new_photograph(one_face):
    ensure_images(one_face, [BOARD, OTHER])
    new = synthetic_faces(1, seed=1)[0]
    Image.fromarray(new).save(one_face.image_file("a_b"))
    ensure_images(one_face, [BOARD, OTHER])
    assert (read_image(one_face, BOARD) + read_image(one_face, OTHER) == new).all()
    assert not (one_face.stimuli / "set-aside").exists()


@pytest.fixture
def other_arithmetic(monkeypatch):
    """From when it is called, masks come out one grey level off in one pixel."""

    def nearly(*given):
        mask = draw_mask(*given)
        mask[0, 0] ^= 1
        return mask

    return lambda: monkeypatch.setattr(derived, "draw_mask", nearly)


def test_another_computer_shows_the_same_pixels_or_refuses(one_face, other_arithmetic):
    ensure_images(one_face, ["mask-01"])
    other_arithmetic()
    Image.fromarray(draw_mask(1)).save(one_face.image_file("mask-01"), compress_level=0)
    ensure_images(one_face, ["mask-01"])
    assert (read_image(one_face, "mask-01") == draw_mask(1)).all()
    shutil.rmtree(one_face.stimuli / "masks")
    with pytest.raises(StudyError, match="does not draw it exactly"):
        ensure_images(one_face, ["mask-01"])


def test_an_unrecorded_image_that_differs_by_rounding_is_kept(one_face, other_arithmetic):
    ensure_images(one_face, ["mask-01"])
    (one_face.stimuli / "drawn.json").unlink()
    other_arithmetic()
    ensure_images(one_face, ["mask-01"])
    assert (read_image(one_face, "mask-01") == draw_mask(1)).all()
