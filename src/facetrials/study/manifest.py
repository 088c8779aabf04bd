"""The manifest: one row for each prepared photograph."""

import pandas as pd

from facetrials.study.errors import StudyError, some
from facetrials.study.files import file_hash
from facetrials.study.layout import Study
from facetrials.study.spelling import spelling_key
from facetrials.study.tables import read_table, refuse_rows

COLUMNS = ("image", "identity", "condition", "split", "sha256")  # sha256 is of the PNG file
OPTIONAL_COLUMNS = ("group", "origin")  # origin is "rendered" for faces of no real person
# What `prepare` did. Empty in the bundled manifest and in older ones, whose faces are the paper's.
TREATMENT_COLUMNS = ("alignment", "contrast")
UNLABELLED = "unlabelled"  # the condition of photographs that have none
SPLITS = ("test", "practice", "training")
IMAGE_ID = r"[^\x00-\x1f/\\:*?\"<>|,.=+@-][^\x00-\x1f/\\:*?\"<>|,]*"
TWO_SPELLINGS = (
    "is also spelt in another letter case, or with other spaces, dashes or zeros. "
    "Give each person one name"
)


def spelt_two_ways(identities: "pd.Series[str]") -> "pd.Series[bool]":
    """007 and 7, or Anna and anna, may be one person, who could then be their own foil."""
    keys = {name: spelling_key(name) for name in identities.unique()}
    return identities.groupby(identities.map(keys)).transform("nunique") > 1


def read_manifest(study: Study) -> pd.DataFrame:
    if not study.manifest_file.exists():
        raise StudyError(
            f"{study.manifest_file} is missing, so the study has no faces. "
            "Run `facetrials prepare SOURCE`."
        )
    table = read_table(study.manifest_file, COLUMNS)
    for column in (*OPTIONAL_COLUMNS, *TREATMENT_COLUMNS):
        table[column] = table.get(column, "")
    for column in ("split", "origin"):
        table[column] = table[column].str.lower()
    for column in ("identity", "condition"):
        refuse_rows(table, table[column] == "", column, "is empty")
    refuse_rows(table, spelt_two_ways(table["identity"]), "identity", TWO_SPELLINGS)
    splits = table.groupby("identity")["split"].transform("nunique")
    refuse_rows(table, ~table["image"].str.fullmatch(IMAGE_ID), "image", "is not a file name")
    refuse_rows(table, table["image"].duplicated(), "image", "is listed twice")
    refuse_rows(table, ~table["split"].isin(SPLITS), "split", f"is not one of {some(SPLITS)}")
    refuse_rows(table, splits > 1, "identity", "is in more than one split")
    return table


def verify_photographs(study: Study, rows: pd.DataFrame) -> None:
    """Refuse if the PNG of any of these manifest rows is not the one that was prepared."""
    paths = [study.image_file(image) for image in rows["image"]]
    changed = [
        path.name
        for path, sha256 in zip(paths, rows["sha256"], strict=True)
        if not path.is_file() or file_hash(path) != sha256.lower()
    ]
    if changed:
        raise StudyError(
            f"{some(changed)} in {paths[0].parent}: missing, or changed since "
            f"{study.manifest_file.name} was written. Restore the file(s), or run "
            "`facetrials prepare` again."
        )
