"""Replacing a study's faces, all or nothing, and touching no file that `prepare` did not write."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from facetrials.images.derived import is_derived
from facetrials.study.errors import StudyError, some
from facetrials.study.files import file_hash, write_json
from facetrials.study.images import read_image
from facetrials.study.layout import MASK_ID, Study, shipped_study
from facetrials.study.tables import read_table

RECORD = "prepared.json"  # what the faces were made from
CONTACT_SHEET = "contact-sheet.png"
CREDITS = "CREDITS.md"
FOUND_LANDMARKS = "found-landmarks.csv"
SKIPPED = "skipped-files.csv"


def read_record(study: Study) -> dict[str, Any]:
    """Empty if there is none. A damaged record only means that the work is done again."""
    try:
        return dict(json.loads((study.stimuli / RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def own_files(study: Study) -> list[Path]:
    """The files in stimuli/ that came with the study, or that facetrials wrote."""
    recorded = read_record(study).get("files", {})
    images = {Path(name).stem for name in recorded if name.startswith("images/")}
    with suppress(StudyError):
        images |= set(read_table(study.manifest_file, ["image"])["image"])
    files = [study.manifest_file, *(study.stimuli / n for n in (RECORD, CONTACT_SHEET, SKIPPED))]
    for folder in ("images", "masks"):
        found = (study.stimuli / folder).glob("*.png")
        files += [path for path in found if path.stem in images or is_derived(path.stem)]
    for name in (CREDITS, FOUND_LANDMARKS):  # once edited, these are the user's
        path, bundled = study.stimuli / name, shipped_study().stimuli / CREDITS
        written = {recorded.get(name), bundled.is_file() and file_hash(bundled)}
        if path.is_file() and file_hash(path) in written:
            files.append(path)
    return [path for path in files if path.is_file()]


def write_record(draft: Study, **facts: object) -> None:
    paths = sorted(filter(Path.is_file, draft.stimuli.rglob("*")))
    files = {path.relative_to(draft.stimuli).as_posix(): file_hash(path) for path in paths}
    write_json(draft.stimuli / RECORD, facts | {"files": files})


def is_intact(study: Study) -> bool:
    """Whether every file of the record is still just as it was written."""
    files = read_record(study)["files"].items()
    paths = [(study.stimuli / name, sha256) for name, sha256 in files]
    return all(path.is_file() and file_hash(path) == sha256 for path, sha256 in paths)


def refuse_to_replace_sources(study: Study, sources: Iterable[Path], images: Iterable[str]) -> None:
    doomed = [*own_files(study), *filter(Path.exists, map(study.image_file, images))]
    keys = set(map(_file_key, doomed))
    if lost := [path for path in sources if _file_key(path) in keys]:
        raise StudyError(
            f"{some(lost, 3)}: `prepare` would replace what it is asked to read. "
            f"Copy the file(s) out of {study.stimuli}, and name the copies."
        )


def keep_masks(study: Study, draft: Study) -> None:
    """Give the draft the masks that sessions have shown, but for damaged ones."""
    (draft.stimuli / "masks").mkdir()
    for path in (study.stimuli / "masks").glob("*.png"):
        if MASK_ID.fullmatch(path.stem):
            with suppress(StudyError):
                read_image(study, path.stem)
                shutil.copyfile(path, draft.image_file(path.stem))


@contextmanager
def new_stimuli(study: Study) -> Iterator[Study]:
    """Give an empty study to fill. Its stimuli replace this one's only if the block ends well."""
    scratch = study.stimuli / f".prepare-{uuid4().hex[:8]}"
    draft = Study(scratch / "new")
    try:
        (draft.stimuli / "images").mkdir(parents=True)
        yield draft
        _move_all(_moves(study, draft, scratch / "old"))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _moves(study: Study, draft: Study, discarded: Path) -> list[tuple[Path, Path]]:
    """The manifest leaves first and arrives last, so it never lists a mixture of two sets."""
    old = own_files(study)
    own = set(map(_file_key, old))
    new = sorted(filter(Path.is_file, draft.stimuli.rglob("*")), key=draft.manifest_file.__eq__)
    arrivals = [(path, study.stimuli / path.relative_to(draft.stimuli)) for path in new]
    in_the_way = [
        place
        for path, place in arrivals
        if place.exists() and _file_key(place) not in own and file_hash(place) != file_hash(path)
    ]
    if in_the_way:
        raise StudyError(
            f"{some(in_the_way, 3)}: `prepare` did not write this, and needs the name for a file "
            "of its own. Move the file(s) to another folder."
        )
    return [(path, discarded / str(number)) for number, path in enumerate(old)] + arrivals


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    for folder in {place.parent for _, place in moves}:
        folder.mkdir(exist_ok=True)
    begun = []
    try:
        for path, place in moves:
            begun.append((path, place))
            path.replace(place)
    except BaseException:
        for path, place in reversed(begun):
            if not path.exists():
                place.replace(path)
        raise


def _file_key(path: Path) -> str:
    """The same for one file by any path, also where letter case does not count."""
    status = path.stat()
    return f"{status.st_dev}:{status.st_ino or path.resolve()}"
