"""Distance tables made elsewhere, joined to the study's own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from facetrials.designs.experiment import Experiment
from facetrials.study.distances import COLUMNS, DistanceTable, Floats
from facetrials.study.errors import StudyError, some
from facetrials.study.images import photograph_id
from facetrials.study.progress import notice
from facetrials.study.tables import plain_text, read_numbers, read_table, refuse_rows

FOLDER = Path("analysis", "outside")
MAX_MODELS = 200
_AGREEMENT = 1e-5  # relative: what single precision and rounding on saving leave
# The observers' name in tables of results, and what pandas or R reads as missing.
_RESERVED = ("people", "na", "n/a", "nan", "-nan", "none", "null", "#n/a", "#na", "<na>")


def with_outside(
    table: DistanceTable, experiment: Experiment, files: Sequence[str | Path] = ()
) -> DistanceTable:
    """Add the models of every CSV in `analysis/outside/`, and of `files`.

    Each must give the pairs that the items show. Other pairs that it leaves out are NaN.
    """
    in_folder = [
        path
        for path in sorted((experiment.study.root / FOLDER).glob("*"))
        if path.suffix.lower() in (".csv", ".tsv") and not path.name.startswith((".", "~$"))
    ]
    matrices = dict(table.matrices)
    for path in dict.fromkeys(Path(path).resolve() for path in [*in_folder, *files]):
        for model, rows in _read(path, experiment).groupby("model", sort=False):
            matrix = _matrix(rows, table)
            if np.isnan(matrix).all():
                notice(f"{path.name}: {model} has no pair of {experiment.name}, and is left out.")
                continue
            who = f"{path}: the model {model!r}, in {len(rows)} row(s) from line {rows.index[0]},"
            _require_items(matrix, table, experiment, who)
            if _differ(matrices.setdefault(str(model), matrix), matrix).any():
                raise StudyError(
                    f"{path}, line {rows.index[0]}: there is already a model named {model!r}, "
                    "with other distances. Give this one a name of its own."
                )
    return replace(table, matrices=matrices)


def _read(path: Path, experiment: Experiment) -> pd.DataFrame:
    rows = read_table(path, COLUMNS)
    if rows.empty:
        raise StudyError(f"{path} has a header but no distances.")
    for column in ("image_a", "image_b", "model"):
        rows[column] = rows[column].map({cell: plain_text(cell) for cell in rows[column].unique()})
        refuse_rows(rows, rows[column] == "", column, "is empty")
    names = pd.Series(rows["model"].unique())
    if len(names) > MAX_MODELS:
        raise StudyError(f"{path} names {len(names)} models, and the limit is {MAX_MODELS}.")
    unfit = (names.str.len() > 60) | names.str.lower().isin(_RESERVED)
    problem = "cannot name a model. Use up to 60 characters, and not 'people' or a word like 'NA'"
    refuse_rows(rows, rows["model"].isin(names[unfit]), "model", problem)
    spelling = names.groupby(names.str.casefold()).transform("first")
    rows["model"] = rows["model"].map(dict(zip(names, spelling, strict=True)))
    rows["distance"] = read_numbers(rows, "distance")

    photographs = {plain_text(image).casefold(): image for image in experiment.manifest["image"]}
    for column in ("image_a", "image_b"):
        ids = {name: _image_id(name, photographs) for name in rows[column].unique()}
        known = [name for name, image in ids.items() if image]
        problem = "is not an image of this study. Use the file names in stimuli/images"
        refuse_rows(rows, ~rows[column].isin(known), column, problem)
        rows[column] = rows[column].map(ids)

    key = ["image_a", "image_b", "model"]
    if (again := rows.duplicated(key)).any():
        image_a, image_b, model = rows.loc[again, key].iloc[0]
        lines = rows.index[(rows[key] == [image_a, image_b, model]).all(axis=1)]
        raise StudyError(
            f"{path}, lines {some(lines)}: the pair {image_a}, {image_b} is a duplicate for the "
            f"model {model!r}. Keep one row for each pair; there are {again.sum()} too many."
        )
    return rows


def _image_id(name: str, photographs: dict[str, str]) -> str | None:
    """The id, also where a script wrote the PNG's name or path, or changed its letter case."""
    name = name.replace("\\", "/").rpartition("/")[2].casefold().removesuffix(".png")
    photograph = photograph_id(name)
    if photograph not in photographs:
        return None
    return photographs[photograph] + name.removeprefix(photograph)


def _differ(first: Floats, second: Floats) -> np.ndarray:
    """Where both have a number, and not the same one."""
    return np.abs(first - second) > _AGREEMENT * np.fmax(np.abs(first), np.abs(second))


def _matrix(rows: pd.DataFrame, table: DistanceTable) -> Floats:
    """Samples × tests, from pairs in either order."""
    shape = (2, len(table.samples), len(table.tests))
    values, lines = np.full(shape, np.nan), np.zeros(shape, dtype=int)
    for order, (sample, test) in enumerate([("image_a", "image_b"), ("image_b", "image_a")]):
        row = pd.Index(table.samples).get_indexer(rows[sample])
        column = pd.Index(table.tests).get_indexer(rows[test])
        used = (row >= 0) & (column >= 0)
        values[order, row[used], column[used]] = rows["distance"][used]
        lines[order, row[used], column[used]] = rows.index[used]
    for row, column in np.argwhere(_differ(values[0], values[1]))[:1]:
        raise StudyError(
            f"{rows.attrs['path']}, lines {some(sorted(lines[:, row, column]))}: the pair "
            f"{table.samples[row]}, {table.tests[column]} is a duplicate, given in both orders "
            "with different distances. Keep one of the two."
        )
    return np.where(np.isnan(values[0]), values[1], values[0])


def _require_items(matrix: Floats, table: DistanceTable, experiment: Experiment, who: str) -> None:
    items = experiment.items
    missing = {
        f"({sample}, {test})": None
        for column in experiment.task.test_columns
        for sample, test in items.loc[
            np.isnan(matrix[table.locate(items["sample"], items[column])]), ["sample", column]
        ].to_numpy()
    }
    if missing:
        raise StudyError(
            f"{who} is missing {len(missing)} pair(s) that {experiment.name} shows: "
            f"{some(missing)}. Add a row for each."
        )
