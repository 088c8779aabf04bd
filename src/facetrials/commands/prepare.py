"""`prepare`: photographs to stimuli."""

from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from facetrials.designs.experiment import Experiment
from facetrials.images import store
from facetrials.images.build import keep_usable, write_companions, write_stimuli
from facetrials.images.changes import refuse_to_undo_manipulations
from facetrials.images.derived import ensure_images
from facetrials.images.labels import LABELS
from facetrials.images.landmarks import COORDINATES, alignment_of, choose_landmarks
from facetrials.images.namings import LONDON
from facetrials.images.photograph import photograph_hash, read_photograph
from facetrials.images.sources import (
    LONDON_TABLE,
    Listing,
    Skipped,
    describe_skipped,
    list_photographs,
)
from facetrials.images.splits import assign_splits, describe_shortfall, read_test_people
from facetrials.images.treatment import choose_treatment
from facetrials.images.unlabelled import label_photographs
from facetrials.study.errors import StudyError, some
from facetrials.study.files import file_hash, value_hash
from facetrials.study.images import SCRAMBLED_CONDITIONS, mask_ids, variant_id
from facetrials.study.layout import Study, StudyPath
from facetrials.study.manifest import (
    COLUMNS,
    OPTIONAL_COLUMNS,
    SPLITS,
    UNLABELLED,
    read_manifest,
)
from facetrials.study.progress import track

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
            lines.append(f"  {split}: {people} people, {conditions} conditions, {len(rows)} images")
        lines += describe_skipped(self.skipped, most=10)
        if any(len(files) > 10 for files in self.skipped.values()):
            lines.append(f"All are listed in {self.contact_sheet.with_name(store.SKIPPED)}.")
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
        "equalise" (the default), "match" for one mean and SD of luminance, or "keep".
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
    experiments = [Experiment.open(study, name) for name in _runnable(study)]
    designs = [experiment.settings.design for experiment in experiments]
    samples = sorted({design.sample_condition for design in designs})
    source, download_credit = _locate(source)
    listing = list_photographs(source, ignore=store.own_files(study))
    named = [*samples, *(name for design in designs for name in design.conditions)]
    table = label_photographs(listing, source.is_dir(), named)
    wanted = read_test_people(test_people, table)
    table["file_sha256"] = [
        photograph_hash(Path(f)) for f in track(table["file"], "Checking files")
    ]
    if treatment.needs_landmarks and landmarks is None and _is_cropped_set(listing):
        treatment = replace(treatment, alignment="resized")
    points = choose_landmarks(table, source, landmarks) if treatment.needs_landmarks else None
    alignment = alignment_of(points)
    credits = _credits(study, source)

    inputs = {
        "options": [_METHOD, seed, samples, wanted, astuple(treatment), correct_all],
        "photographs": table[["file", "file_sha256", *LABELS]].to_numpy().tolist(),
        "skipped files": listing.skipped,
        "landmarks": [alignment, points and [str(each.tolist()) for each in points.given.values()]],
        "credits": credits and file_hash(credits),
    }
    hashes = {name: value_hash(value) for name, value in inputs.items()}
    if changed := not store.is_current(study, hashes):
        read = [source, *map(Path, table["file"]), *filter(Path.exists, [Path(landmarks or ".")])]
        store.refuse_to_replace_sources(study, read, table["image"])
        if not {face[0] for face in _faces(study)} <= set(table["image"]):
            study.refuse_if_sessions(_CHANGE)  # known at once, before the slow part
        splits_of = partial(assign_splits, sample_conditions=samples, seed=seed, test_people=wanted)
        with store.new_stimuli(study) as draft:
            table = write_stimuli(draft, table, points, treatment)
            table, unusable = keep_usable(draft, table, source, splits_of)
            if not correct_all:
                refuse_to_undo_manipulations(table[table["split"] != "training"], treatment)
            write_companions(draft, table, listing.skipped | unusable, points, credits, treatment)
            store.record_draft(draft, hashes)
            if _faces(draft) != _faces(study):
                study.refuse_if_sessions(_CHANGE)
    manifest = read_manifest(study).reset_index(drop=True)
    ensure_images(study, _shown(experiments, manifest))
    notes = (study.stimuli / store.CHANGES).read_text("utf-8").splitlines()
    notes += [*download_credit, *_unused(listing), *describe_shortfall(manifest, wanted)]
    notes += _advice(experiments, manifest)
    sheet = study.stimuli / store.CONTACT_SHEET
    return Prepared(manifest, store.read_skipped(study), alignment, sheet, notes, changed)


def _runnable(study: Study) -> list[str]:
    return [name for name in study.experiment_names() if not study.is_imported(name)]


def _locate(source: str | Path) -> tuple[Path, list[str]]:
    """The folder or table, and the credit that is due for a download."""
    if not (isinstance(source, str) and source.lower() == "london") or Path(source).exists():
        return Path(source), []
    from facetrials.images.london import CREDIT, fetch_london

    return fetch_london(), [CREDIT]


def _is_cropped_set(listing: Listing) -> bool:
    if not (listing.naming and listing.naming.has_cropped_form):
        return False
    width, height = read_photograph(Path(listing.table["file"].iloc[0])).size
    return height > width


def _credits(study: Study, source: Path) -> Path | None:
    """A CREDITS.md that comes with the photographs goes with the stimuli."""
    path = (source if source.is_dir() else source.parent).resolve() / store.CREDITS
    return path if path.is_file() and path.parent != study.stimuli else None


def _faces(study: Study) -> set[tuple[str, ...]]:
    """What sessions depend on."""
    try:
        return set(read_manifest(study)[[*COLUMNS, *OPTIONAL_COLUMNS]].itertuples(False, None))
    except StudyError:
        return set()


def _shown(experiments: list[Experiment], manifest: pd.DataFrame) -> list[str]:
    """Every image that the experiments could show, even if the set is too incomplete to design."""
    rows = manifest[manifest["split"] != "training"]
    conditions, images = rows["condition"].str.casefold(), []
    for experiment in experiments:
        task, design = experiment.task, experiment.settings.design
        wanted = [condition.casefold() for condition in design.conditions]
        is_sample = conditions == design.sample_condition.casefold()
        samples = list(rows["image"][is_sample])
        tests = list(rows["image"][conditions.isin(wanted) if wanted else ~is_sample])
        scrambles = [name for name in SCRAMBLED_CONDITIONS if name in wanted]
        tests += [variant_id(image, name) for name in scrambles for image in samples]
        images += [*mask_ids(experiment.settings.display.masks), *tests]
        images += [shown for image in samples for shown in task.as_samples(image)]
        images += [shown for image in tests for shown in task.as_tests(image)]
    return images


def _unused(listing: Listing) -> list[str]:
    """What the user may think has counted, such as a column named `set` or `sex`."""
    if listing.naming is LONDON and (listing.table["group"] == "").all():
        return [
            f"The set's table, {LONDON_TABLE}, is not in the folder, so foils are not matched in "
            "gender or ethnicity. Put it there, and run `prepare` again."
        ]
    unused = listing.table.columns.difference(["file", "training_only", *LABELS, *COORDINATES])
    if unused.empty:
        return []
    return [f"Columns not used: {some(unused)}. The optional ones are {some(LABELS[1:])}."]


def _advice(experiments: list[Experiment], manifest: pd.DataFrame) -> list[str]:
    advice = []
    tested = set(manifest["condition"][manifest["split"] == "test"].str.casefold())
    training = int((manifest["split"] == "training").sum())
    if tested == {UNLABELLED}:
        advice.append("The photographs have no conditions, so any of a person's may be the sample.")
    for settings in (experiment.settings for experiment in experiments):
        sample = settings.design.sample_condition
        if len(tested) > 1 and sample.casefold() not in tested:
            advice.append(
                f"No test person has a photograph in the sample's condition, {sample!r}. Name one "
                "of each person so, or change sample_condition in experiment.toml."
            )
        advice += settings.models.shortfall(training)
    return list(dict.fromkeys(advice))
