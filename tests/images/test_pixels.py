"""Reading, equalising, and the images that are made from ids."""

import numpy as np
import pytest
from PIL import Image
from scipy import stats
from skimage import data
from studies import synthetic_faces

import facetrials
from facetrials import StudyError
from facetrials.images.derived import ensure_images
from facetrials.images.equalise import equalise
from facetrials.images.masks import draw_mask
from facetrials.images.photograph import read_photograph
from facetrials.study.images import read_image
from facetrials.study.layout import Study

COLOUR = Image.fromarray(data.astronaut()[:240, 130:330])
GREY = np.asarray(COLOUR.convert("L"))


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown turned clockwise
    COLOUR.rotate(90, expand=True).save(path, exif=exif, quality=98)


@pytest.mark.parametrize(
    ("name", "save", "tolerance"),
    [
        ("Zoë à gauche.PNG", COLOUR.save, 0),
        ("turned.JPG", turned, 1),
        ("turned.png", turned, 0),
        ("turned.tif", lambda path: turned(path.with_suffix(".png")) or retag(path), 0),
        ("16.png", Image.fromarray(GREY.astype("uint16") * 257).save, 0),
        ("16.pgm", Image.fromarray(GREY.astype("uint16") * 257).save, 0),
        ("16.tif", Image.fromarray((GREY.astype("uint16") * 257).astype(">u2")).save, 0),
        ("12.tif", Image.fromarray(GREY.astype("uint16") * 16).save, 1),
        ("float.tiff", Image.fromarray(GREY / np.float32(255)).save, 0),
        ("cmyk.jpg", lambda path: COLOUR.convert("CMYK").save(path, quality=98), 1),
        ("alpha.png", COLOUR.convert("RGBA").save, 0),
        ("grey-alpha.png", COLOUR.convert("LA").save, 0),
        ("palette.gif", COLOUR.quantize().save, 3),
    ],
)
def test_photographs_read_alike_however_they_were_saved(tmp_path, name, save, tolerance):
    save(tmp_path / name)
    read = np.asarray(read_photograph(tmp_path / name).convert("L"), dtype=float)
    assert np.abs(read - GREY).mean() <= tolerance


def retag(path):
    with Image.open(path.with_suffix(".png")) as picture:
        picture.save(path, exif=picture.getexif())


def test_what_transparency_hides_is_not_seen(tmp_path):
    Image.new("RGBA", (20, 20), (255, 0, 0, 0)).save(tmp_path / "clear.png")
    assert (np.asarray(read_photograph(tmp_path / "clear.png")) == 128).all()


def test_raw_ar_files_are_planar_rgb_with_the_papers_grey(tmp_path):
    planes = np.random.default_rng(0).integers(0, 256, (3, 576, 768), dtype="uint8")
    planes.tofile(tmp_path / "m-001-1.raw")
    grey = np.asarray(read_photograph(tmp_path / "m-001-1.raw").convert("L"))
    assert np.abs(grey - np.tensordot([0.299, 0.587, 0.114], planes, 1)).max() < 0.51


@pytest.mark.parametrize("suffix", ["jpg", "png", "pgm", "bmp", "tif", "webp", "gif", "raw"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_truncated_file_is_named(tmp_path, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    COLOUR.save(path, "BMP" if suffix == "raw" else None)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(StudyError, match=rf"cut\.{suffix}"):
        read_photograph(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [9000, 10_000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    (tmp_path / "huge.pgm").write_text(f"P5 {side} {side} 255 ")
    with pytest.raises(StudyError, match=r"huge\.pgm is larger than the limit of 80 megapixels"):
        read_photograph(tmp_path / "huge.pgm")


def test_equalising_by_hand():
    # Middle pixels at 25%, 62.5% and 87.5% fall in the 16th, 40th and 56th of 64 levels.
    assert equalise(np.array([[3, 3, 9, 200]], "uint8")).tolist() == [[61, 61, 158, 223]]
    ramp = equalise(np.arange(256, dtype="uint8")[None])
    assert (ramp == np.repeat(np.rint(np.linspace(0, 255, 64)), 4)).all()


def test_equalising_is_monotonic_and_as_flat_as_ties_allow():
    for face in [*synthetic_faces(5), GREY, GREY // 8]:
        flat = equalise(face).ravel()
        assert (np.diff(flat[np.argsort(face.ravel())].astype(int)) >= 0).all()
        reached = np.bincount(np.rint(flat * (63 / 255)).astype(int), minlength=64).cumsum()
        wanted = np.arange(1, 65) * face.size / 64
        assert np.abs(reached - wanted).max() <= np.bincount(face.ravel()).max() / 2


@pytest.mark.parametrize("shape", [(215, 156), (64, 64), (31, 33)])
def test_scrambling_keeps_one_spectrum_and_randomises_the_other(shape):
    face = synthetic_faces(1)[0][: shape[0], : shape[1]]
    before = np.fft.fft2(face)
    phase = np.fft.fft2(facetrials.scramble_phase(face, seed=1))
    scrambled = facetrials.scramble_amplitude(face, seed=1)
    amplitude = np.fft.fft2(scrambled)
    np.testing.assert_allclose(np.abs(phase), np.abs(before), atol=1e-6)
    np.testing.assert_allclose(np.angle(amplitude / before), 0, atol=1e-6)
    assert abs(np.exp(1j * np.angle(phase / before)).mean()) < 0.1
    drawn = np.abs(amplitude).ravel()[1:]
    assert stats.kstest(drawn / drawn.max(), "uniform").statistic < 0.06
    assert (scrambled.mean(), scrambled.std()) == pytest.approx((face.mean(), face.std()))
    assert not np.allclose(scrambled, facetrials.scramble_amplitude(face, seed=2))


@pytest.fixture
def one_face(tmp_path):
    study = Study(tmp_path)
    study.image_file("a_b").parent.mkdir(parents=True)
    Image.fromarray(synthetic_faces(1)[0].clip(min=1)).save(study.image_file("a_b"))
    return study


def test_checkerboards_start_at_the_lower_left_and_shift_sideways(one_face):
    ids = [f"a_b--checks-7-{shift}" for shift in (0, 4, 7)]
    ensure_images(one_face, ids)
    face, plain, quarter, half = (read_image(one_face, image) for image in ["a_b", *ids])
    clear = np.kron(np.indices((31, 23)).sum(axis=0) % 2, np.ones((7, 7)))[:215, :156][::-1]
    assert (plain == face * clear).all()
    assert (plain + half == face).all()
    assert ((quarter[:, 4:] > 0) == clear[:, :-4]).all()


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
