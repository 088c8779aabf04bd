"""Filling a draft of stimuli/ from a list of photographs."""

import hashlib
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
from joblib import cpu_count

from facetrials.images import store
from facetrials.images.contact_sheet import contact_sheet
from facetrials.images.convert import Stimulus, convert
from facetrials.images.labels import refuse_shared_photographs
from facetrials.images.landmarks import DETECTOR, LandmarkSource, alignment_of, landmark_table
from facetrials.images.sources import Skipped, describe_skipped
from facetrials.images.splits import assign_splits
from facetrials.study.errors import StudyError
from facetrials.study.layout import Study
from facetrials.study.parallel import parallel_map
from facetrials.study.progress import working
from facetrials.study.tables import write_table

_BATCH = 2000
_MAX_WORKERS = 4  # each holds a whole photograph
_MAX_FAULTS_TOLD = 10


def write_stimuli(draft: Study, table: pd.DataFrame, source: LandmarkSource | None) -> pd.DataFrame:
    """Write each row's PNG. The table gains `sha256`, `landmarks` and `view`, or `why_skipped`.

    Only this thread writes, so after Ctrl-C no worker can leave a file behind.
    """
    if source is DETECTOR:
        from facetrials.images.detector import start_quietly

        start_quietly()
    work, workers = partial(_attempt, source=source), min(cpu_count(), _MAX_WORKERS)
    rows = []
    for start in range(0, len(table), _BATCH):
        batch = table.iloc[start : start + _BATCH]
        part = f" {start + 1}–{start + len(batch)} of {len(table)}" if len(table) > _BATCH else ""
        outcomes = parallel_map(work, list(batch["file"]), f"Preparing photographs{part}", workers)
        _refuse([str(outcome) for outcome in outcomes if isinstance(outcome, StudyError)])
        for image, outcome in zip(batch["image"], outcomes, strict=True):
            if isinstance(outcome, Stimulus):
                draft.image_file(image).write_bytes(outcome.png)
                sha256 = hashlib.sha256(outcome.png).hexdigest()
                rows.append((sha256, outcome.landmarks, outcome.view, ""))
            else:
                rows.append(("", None, None, str(outcome)))
    made = pd.DataFrame(rows, table.index, ["sha256", "landmarks", "view", "why_skipped"])
    return table.assign(**made)


def _attempt(file: str, source: LandmarkSource | None) -> Stimulus | str | StudyError:
    try:
        return convert(file, source)
    except StudyError as error:
        return StudyError(str(error))  # without the traceback, which holds the photograph


def _refuse(faults: list[str]) -> None:
    """Name the bad files together, so that they can be mended in one go."""
    if faults:
        untold = len(faults) - _MAX_FAULTS_TOLD
        more = [f"{untold} more files have faults."] if untold > 0 else []
        lines = [*faults[:_MAX_FAULTS_TOLD], *more, "The study's faces are as they were."]
        raise StudyError("\n".join(lines))


def keep_usable(
    draft: Study, table: pd.DataFrame, source: Path, samples: list[str], seed: int
) -> tuple[pd.DataFrame, Skipped]:
    """Give splits to the photographs with a face, and drop those that their split does not use."""
    made = table["why_skipped"] == ""
    if made.any():
        table.loc[made, "split"] = assign_splits(table[made], samples, seed)
    spare = made & table["training_only"] & (table["split"] != "training")
    table.loc[spare, "why_skipped"] = "a condition that is only used for training people"
    for image in table["image"][spare]:
        draft.image_file(image).unlink()
    folder = (source if source.is_dir() else source.parent).resolve()
    skipped = {
        str(why): [_short_name(Path(file), folder) for file in files]
        for why, files in table["file"].groupby(table["why_skipped"])
        if why
    }
    if not made.any():
        raise StudyError(
            f"{source} has no usable face. {'. '.join(describe_skipped(skipped))}. "
            "If the faces are already cropped and aligned, add --aligned."
        )
    table = table[made & ~spare]
    refuse_shared_photographs(table, source)
    return table, skipped


def _short_name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else str(path)


def write_companions(
    draft: Study,
    table: pd.DataFrame,
    skipped: Skipped,
    points: LandmarkSource | None,
    credits: Path | None,
) -> None:
    """The contact sheet, the detector's landmarks, the skipped files and the credits."""
    origins = "/".join(sorted(set(table["origin"]) - {""}))
    title = f"{len(table)} faces{f' ({origins})' * bool(origins)}, {alignment_of(points)}"
    views = dict(zip(table["image"], table["view"], strict=True)) if points else {}
    with working("Drawing the contact sheet"):
        sheet = contact_sheet(draft, table, views, title)
        sheet.save(draft.stimuli / store.CONTACT_SHEET, compress_level=1)
    if points is DETECTOR:
        found = landmark_table(table["file"], list(table["landmarks"]))
        write_table(draft.stimuli / store.FOUND_LANDMARKS, found)
    if rows := [(file, why) for why, files in skipped.items() for file in files]:
        write_table(draft.stimuli / store.SKIPPED, pd.DataFrame(rows, columns=["file", "reason"]))
    if credits:
        shutil.copyfile(credits, draft.stimuli / store.CREDITS)
