"""`prepare london`, against a server on loopback."""

import hashlib
import io
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from zipfile import ZipFile

import pytest
from PIL import Image
from skimage import data
from studies import command

import facetrials
from facetrials import StudyError

NEUTRAL, SMILING, TABLE = "8541961", "8541964", "27397184"


def archive(folder, shot, cut=None):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as zipped:
        for person in (1, 2):
            jpeg = io.BytesIO()
            Image.fromarray(data.astronaut()[:280, 80 + person + shot : 370]).save(jpeg, "JPEG")
            zipped.writestr(f"{folder}/00{person}_0{shot}.jpg", jpeg.getvalue()[:cut])
            zipped.writestr(f"__MACOSX/{folder}/._00{person}_0{shot}.jpg", "resource fork")
    return buffer.getvalue()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder whose files the server gives out."""
    folder = tmp_path / "served"
    folder.mkdir()
    (folder / NEUTRAL).write_bytes(archive("neutral_front", 3))
    (folder / SMILING).write_bytes(archive("smiling_front", 8))
    (folder / TABLE).write_text(
        "face_id,age,face_gender,face_eth\n1,2,male,black\n2,3,male,black\n"
    )
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("FACETRIALS_LONDON_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("FACETRIALS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


@pytest.mark.slow
def test_the_set_is_downloaded_once_with_its_credit_and_hashes(lab, served):
    done = command(lab, "prepare", "london")
    assert done.returncode == 0, done.stderr
    assert "DeBruine and Jones" in done.stdout
    credits = (lab / "stimuli" / "CREDITS.md").read_text()
    for path in served.iterdir():
        assert hashlib.sha256(path.read_bytes()).hexdigest() in credits
        path.unlink()
    again = facetrials.prepare(lab, "london")
    assert not again.changed and not again.skipped
    assert set(again.manifest["image"]) == {
        "001_neutral",
        "001_smiling",
        "002_neutral",
        "002_smiling",
    }
    assert set(again.manifest["group"]) == {"male-black"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (NEUTRAL, None),
        (NEUTRAL, b"<html>Are you a robot?</html>"),
        (SMILING, archive("smiling_front", 8)[:-200]),
        (SMILING, archive("neutral_front", 3)),
        (SMILING, archive("smiling_front", 8, cut=2000)),
        (TABLE, b"<html>Are you a robot?</html>"),
    ],
    ids=["absent", "a page", "cut short", "other files", "bad photographs", "no table"],
)
def test_a_bad_download_says_how_to_do_it_by_hand(lab, served, contents, name, content):
    (served / name).unlink()
    if content:
        (served / name).write_bytes(content)
    before = contents(lab)
    with pytest.raises(StudyError, match=f"{name}.*by hand, open https://doi.org"):
        facetrials.prepare(lab, "london")
    assert contents(lab) == before
    assert not contents(served.parent / "cache")
