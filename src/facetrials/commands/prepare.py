"""`prepare`: photographs to stimuli."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from facetrials.designs.experiment import Experiment
from facetrials.images import store
from facetrials.images.build import keep_usable, write_companions, write_stimuli
from facetrials.images.derived import ensure_images
from facetrials.images.labels import LABELS, image_ids
from facetrials.images.landmarks import COORDINATES, alignment_of, choose_landmarks
from facetrials.images.photograph import photograph_hash, read_photograph
from facetrials.images.sources import Listing, Skipped, describe_skipped, list_photographs
from facetrials.study.errors import StudyError, some
from facetrials.study.files import file_hash, value_hash
from facetrials.study.images import SCRAMBLED_CONDITIONS, mask_ids, variant_id
from facetrials.study.layout import Study, StudyPath
from facetrials.study.manifest import COLUMNS, OPTIONAL_COLUMNS, SPLITS, read_manifest
from facetrials.study.progress import track
from facetrials.study.tables import write_table

_METHOD = 2  # raise it when the same photographs would give other stimuli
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
) -> Prepared:
    """Replace the study's faces with the photographs in a folder or a table, or with "london".

    `aligned` skips landmarks. `landmarks` is a table, a folder of .tem or .pts files, or "detect";
    by default the photographs' own are used if all have some, and otherwise the detector's.
    `seed` shares out the people who have no split. Nothing changes unless all goes well.
    """
    study = Study.open(study)
    if aligned and landmarks is not None:
        raise StudyError("Give either --aligned or --landmarks: aligned faces need no landmarks.")
    experiments = [Experiment.open(study, name) for name in study.experiment_names()]
    samples = sorted({each.settings.design.sample_condition for each in experiments})
    source, download_credit = _locate(source)
    listing = list_photographs(source, ignore=store.own_files(study))
    table = listing.table.assign(image=image_ids(listing.table))
    table["file_sha256"] = [
        photograph_hash(Path(f)) for f in track(table["file"], "Checking files")
    ]
    aligned = aligned or (landmarks is None and _is_cropped_set(listing))
    points = None if aligned else choose_landmarks(table, source, landmarks)
    alignment = alignment_of(points)
    credits = _credits(study, source)

    inputs = value_hash(
        [
            [_METHOD, seed, samples, alignment, listing.skipped, credits and file_hash(credits)],
            table[["file", "file_sha256", *LABELS]].to_numpy().tolist(),
            [str(marks.tolist()) for marks in points.given.values()] if points else None,
            _shown(experiments, table.assign(split="test").drop_duplicates("condition")),
        ]
    )
    changed = store.read_record(study).get("inputs") != inputs or not store.is_intact(study)
    if changed:
        read = [source, *map(Path, table["file"]), *filter(Path.exists, [Path(landmarks or ".")])]
        store.refuse_to_replace_sources(study, read, table["image"])
        if not {face[0] for face in _faces(study)} <= set(table["image"]):
            study.refuse_if_sessions(_CHANGE)  # known at once, before the slow part
        with store.new_stimuli(study) as draft:
            table = write_stimuli(draft, table, points)
            table, unusable = keep_usable(draft, table, source, samples, seed)
            skipped = listing.skipped | unusable
            write_table(draft.manifest_file, table[[*COLUMNS, *OPTIONAL_COLUMNS]])
            if study.session_folders():
                store.keep_masks(study, draft)
            ensure_images(draft, _shown(experiments, table))
            write_companions(draft, table, skipped, points, credits)
            store.write_record(draft, inputs=inputs, alignment=alignment, skipped=skipped)
            if _faces(draft) != _faces(study):
                study.refuse_if_sessions(_CHANGE)
    manifest = read_manifest(study).reset_index(drop=True)
    skipped, sheet = store.read_record(study)["skipped"], study.stimuli / store.CONTACT_SHEET
    notes = [*download_credit, *_unused_columns(listing), *_advice(experiments, manifest)]
    return Prepared(manifest, skipped, alignment, sheet, notes, changed)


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


def _unused_columns(listing: Listing) -> list[str]:
    """A column named `set` or `sex` was probably meant to count."""
    unused = listing.table.columns.difference(["file", "training_only", *LABELS, *COORDINATES])
    if unused.empty:
        return []
    return [f"Columns not used: {some(unused)}. The optional ones are split, group and origin."]


def _advice(experiments: list[Experiment], manifest: pd.DataFrame) -> list[str]:
    advice = []
    tested = set(manifest["condition"][manifest["split"] == "test"].str.casefold())
    training = int((manifest["split"] == "training").sum())
    for settings in (experiment.settings for experiment in experiments):
        if (sample := settings.design.sample_condition).casefold() not in tested:
            advice.append(
                f"No test person has a photograph in the sample's condition, {sample!r}. Name one "
                "of each person so, or change sample_condition in experiment.toml."
            )
        advice += settings.models.shortfall(training)
    return list(dict.fromkeys(advice))
