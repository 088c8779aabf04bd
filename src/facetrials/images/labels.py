"""Checking what users call their photographs, and giving each an id."""

import re
import unicodedata
from pathlib import Path

import pandas as pd

from facetrials.study.errors import StudyError, some
from facetrials.study.manifest import SPLITS, TWO_SPELLINGS, spelt_two_ways
from facetrials.study.spelling import READ_AS_MISSING, commonest_spellings, plain_text
from facetrials.study.tables import refuse_rows

LABELS = ("identity", "condition", "split", "group", "origin")

_ID_PART_BYTES = 48
_SIGN = re.compile(r"(?<!\S)[+\-\u2212](?=\d)")  # as in -30deg, but not in turn-30


def tidy_labels(table: pd.DataFrame) -> pd.DataFrame:
    """One spelling for each label, and one split and group for each person."""
    table = table.copy()
    for column in LABELS:
        table[column] = table.get(column, "")
        _refuse(table, table[column].str.contains("[\r\n]"), column, "has a line break in it")
        table[column] = table[column].map(plain_text)
    for column in ("identity", "condition"):
        problem = "would be read as a missing value by pandas or R. Choose another name"
        _refuse(table, table[column].isin(READ_AS_MISSING), column, problem)
    for column in ("split", "group", "origin"):
        table[column] = table[column].mask(table[column].isin(READ_AS_MISSING), "")
    table["split"] = table["split"].str.lower().replace("train", "training")
    table["origin"] = table["origin"].str.lower()
    _refuse(table, ~table["split"].isin(["", *SPLITS]), "split", f"is not one of {some(SPLITS)}")
    for column in ("condition", "group"):
        table[column] = table[column].map(commonest_spellings(table[column]))
    _refuse(table, spelt_two_ways(table["identity"]), "identity", TWO_SPELLINGS)
    for column in ("split", "group"):
        given = table[column].where((table[column] != "") & (table["identity"] != ""))
        theirs = given.groupby(table["identity"]).transform("first")
        problem = f"is in more than one {column}. Give each person just one"
        _refuse(table, given.notna() & (given != theirs), "identity", problem)
        table[column] = theirs.fillna(table[column])
    return table


def refuse_shared_photographs(table: pd.DataFrame, source: Path) -> None:
    """One photograph cannot show two people. Among training faces that does no harm."""
    contents = table["file_sha256"]
    people = table["identity"].groupby(contents).transform("nunique")
    shared = contents[(people > 1) & (table["split"] != "training")]
    if len(shared):
        rows = table[contents == shared.iloc[0]]
        raise StudyError(
            f"{source}: one photograph, {some(rows['file'].unique())}, is given for "
            f"different people: {some(rows['identity'].unique())}. Keep it for one of them."
        )


def image_ids(table: pd.DataFrame) -> list[str]:
    """Ids like `007_smile` that are file names on every system, and unique in any letter case."""
    ids, taken = [], dict[str, int]()
    for identity, condition in zip(table["identity"], table["condition"], strict=True):
        image = plain = f"{_id_part(identity)}_{_id_part(condition)}"
        while _folded(image) in taken:
            taken[_folded(plain)] += 1
            image = f"{plain}_{taken[_folded(plain)]}"
        taken[_folded(image)] = 1
        ids.append(image)
    return ids


def _id_part(label: str) -> str:
    signed = _SIGN.sub(lambda sign: "plus-" if sign[0] == "+" else "minus-", label)
    short = re.sub(r"[^\w+]+", "-", signed).encode()[:_ID_PART_BYTES].decode(errors="ignore")
    return short.lstrip("+-").rstrip("-") or "x"


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKD", name.upper().casefold())


def _refuse(table: pd.DataFrame, bad: "pd.Series[bool]", column: str, problem: str) -> None:
    """Name the line of a table, or the file of a folder."""
    if table.index.name == "line":
        refuse_rows(table, bad, column, problem)
    elif bad.any():
        row = table[bad].iloc[0]
        raise StudyError(f"{row['file']}: {column} {row[column]!r} {problem}.")
