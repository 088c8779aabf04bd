"""`prepare`: photographs to stimuli."""

from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from facetrials.commands.design import MAX_SPARE_IMAGES
from facetrials.data.outside.joining import remember_faces
from facetrials.designs.experiment import Experiment
from facetrials.images import replacement
from facetrials.images.build import keep_usable, write_companions, write_stimuli
from facetrials.images.changes import refuse_to_undo_manipulations
from facetrials.images.derived import ensure_images
from facetrials.images.labels import LABELS
from facetrials.images.landmarks import COORDINATES, alignment_of, choose_landmarks
from facetrials.images.missing_conditions import label_photographs
from facetrials.images.photograph import photograph_hash
from facetrials.images.sources import (
    Skipped,
    describe_skipped,
    list_photographs,
)
from facetrials.images.splits import assign_splits, describe_shortfall, read_test_people
from facetrials.images.treatment import choose_treatment
from facetrials.study.errors import StudyError
from facetrials.study.files import file_hash, value_hash
from facetrials.study.images import mask_ids
from facetrials.study.layout import Study, StudyPath
from facetrials.study.manifest import (
    SPLITS,
    UNLABELLED,
    read_manifest,
)
from facetrials.study.progress import track
from facetrials.study.words import counted

_METHOD = 3  # raise it when the same photographs would give other stimuli
_CHANGE = "replace the faces"


@dataclass(frozen=True)
class Prepared:
    """What `prepare` did. Printing it gives a summary."""

    manifest: pd.DataFrame
    skipped: Skipped  # reason -> files
    alignment: str
    contact_sheet: Path
    notes: list[str]
    changed: bool  # False if the study already had just these stimuli

    def __str__(self) -> str:
        done = "Prepared" if self.changed else "Already up to date:"
        lines = [f"{done} {len(self.manifest)} photographs, {self.alignment}."]
        for split in SPLITS:
            rows = self.manifest[self.manifest["split"] == split]
            people, conditions = rows["identity"].nunique(), rows["condition"].nunique()
            lines.append(
                f"  {split}: {counted(people, 'person', 'people')}, "
                f"{counted(conditions, 'condition')}, {counted(len(rows), 'image')}"
            )
        if (self.manifest["condition"] == UNLABELLED).all():
            lines.append("They have no conditions, so any of a person's may be the sample.")
        lines += describe_skipped(self.skipped, most=10)
        if any(len(files) > 10 for files in self.skipped.values()):
            lines.append(f"All are listed in {self.contact_sheet.with_name(replacement.SKIPPED)}.")
        last = f"Look at {self.contact_sheet}, and then run `facetrials design`."
        return "\n".join([*lines, *self.notes, last])


def prepare(
    study: StudyPath,
    source: str | Path,
    aligned: bool = False,
    landmarks: str | Path | None = None,
    seed: int = 2008,
    *,
    as_is: bool = False,
    colour: bool = False,
    size: str | tuple[int, int] | None = None,
    rigid: bool = False,
    contrast: str | None = None,
    test_people: int | str | None = None,
    correct_all: bool = False,
) -> Prepared:
    """Replace the study's faces with photographs. Nothing changes unless all goes well.

    Parameters
    ----------
    study
        The study's folder.
    source
        A folder of photographs, a table that lists them, or "london" to download that set.
    aligned
        The faces are already cropped and aligned, so they are only resized.
    landmarks
        A table, a folder of .tem or .pts files, or "detect". By default the photographs' own
        landmarks are used if all have some, and otherwise the detector's.
    seed
        Shares out the people who have no split.
    as_is
        Keep every pixel: size, colour and contrast.
    colour
        Keep the colours. By default faces are made grey.
    size
        Width and height in pixels, as `(300, 400)` or "300x400". The default is 156 × 215.
    rigid
        Keep each face's shape. By default all are stretched to one shape, as in the paper.
    contrast
        "equalise", "match" for one mean and SD of luminance, or "keep". By default grey faces are
        equalised, and colour faces are kept.
    test_people
        How many people the main trials show, or "all". The default is 17, or fewer in a small set.
    correct_all
        Go on even if that undoes a difference between conditions, such as being upside down.

    Returns
    -------
    Prepared
        The manifest, the skipped files, and what was done. Printing it gives a summary.
    """
    study = Study.open(study)
    treatment = choose_treatment(aligned, as_is, rigid, landmarks, colour, size, contrast)
    names = [name for name in study.experiment_names() if not study.is_imported(name)]
    experiments = [Experiment.open(study, name) for name in names]
    designs = [experiment.settings.design for experiment in experiments]
    samples = sorted({design.sample_condition for design in designs})
    source, download_credit = _locate(source)
    listing = list_photographs(source, ignore=replacement.own_files(study))
    named = [*samples, *(name for design in designs for name in design.conditions)]
    table = label_photographs(listing, source.is_dir(), named)
    wanted = read_test_people(test_people, table)
    table["file_sha256"] = [
        photograph_hash(Path(f)) for f in track(table["file"], "Checking files")
    ]
    if treatment.needs_landmarks and landmarks is None and listing.is_cropped_set():
        treatment = replace(treatment, alignment="resized")
    points = choose_landmarks(table, source, landmarks) if treatment.needs_landmarks else None
    alignment = alignment_of(points)
    credits = replacement.credits_beside(study, source)

    inputs = {
        "options": [_METHOD, seed, samples, wanted, astuple(treatment), correct_all],
        "photographs": table[["file", "file_sha256", *LABELS]].to_numpy().tolist(),
        "skipped files": listing.skipped,
        "landmarks": [alignment, points and [str(each.tolist()) for each in points.given.values()]],
        "credits": credits and file_hash(credits),
    }
    hashes = {name: value_hash(value) for name, value in inputs.items()}
    if changed := not replacement.is_current(study, hashes):
        read = [source, *map(Path, table["file"]), *filter(Path.exists, [Path(landmarks or ".")])]
        replacement.refuse_to_replace_sources(study, read, table["image"])
        if not {face[0] for face in replacement.faces_of(study)} <= set(table["image"]):
            study.refuse_if_sessions(_CHANGE)  # known at once, before the slow part
        splits_of = partial(assign_splits, sample_conditions=samples, seed=seed, test_people=wanted)
        with replacement.new_stimuli(study) as draft:
            table = write_stimuli(draft, table, points, treatment)
            table, unusable = keep_usable(draft, table, source, splits_of)
            if not correct_all:
                refuse_to_undo_manipulations(table[table["split"] != "training"], treatment)
            write_companions(draft, table, listing.skipped | unusable, points, credits, treatment)
            replacement.record_draft(draft, hashes)
            if replacement.faces_of(draft) != replacement.faces_of(study):
                study.refuse_if_sessions(_CHANGE)
                remember_faces(study)
    manifest = read_manifest(study).reset_index(drop=True)
    notes = (study.stimuli / replacement.CHANGES).read_text("utf-8").splitlines()
    notes += [*download_credit, *listing.describe_unused(COORDINATES)]
    notes += describe_shortfall(manifest, wanted)
    notes += _draw_stimuli(study, experiments)
    sheet = study.stimuli / replacement.CONTACT_SHEET
    return Prepared(manifest, replacement.read_skipped(study), alignment, sheet, notes, changed)


def _locate(source: str | Path) -> tuple[Path, list[str]]:
    """The folder or table, and the credit that is due for a download."""
    if not (isinstance(source, str) and source.lower() == "london") or Path(source).exists():
        return Path(source), []
    from facetrials.images.london import CREDIT, fetch_london

    return fetch_london(), [CREDIT]


def _draw_stimuli(study: Study, experiments: list[Experiment]) -> list[str]:
    """Draw the masks and the transformed faces. Gives sentences on what the faces cannot serve."""
    notes, images = [], []
    for experiment in experiments:
        settings, splits = experiment.settings, experiment.manifest["split"]
        notes += settings.models.shortfall(int((splits == "training").sum()))
        shown = mask_ids(settings.display.masks)
        try:
            shown += experiment.every_form(experiment.faces)
            if settings.practice_trials:
                shown += experiment.every_form(experiment.practice_faces)
        except StudyError as error:
            notes.append(str(error))
        images += shown[:MAX_SPARE_IMAGES]  # `design` draws any others that it needs
    ensure_images(study, images)
    return list(dict.fromkeys(notes))
