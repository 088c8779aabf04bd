"""Sessions of format 1 kept no copy of their trials, so these can only be checked for sense."""

import numpy as np
import pandas as pd

from facetrials.study.trials.parsing import Columns, TrialsFile

# Twelve different measurements come in order by chance once in 240 million times.
_TELLING_VALUES = 12


def checked_columns(file: TrialsFile) -> Columns:
    """The labels follow from the session's record, and the rest must agree with them."""
    record = file.record
    items = {item["item"]: item for item in (*record.items, *record.practice_items)}
    shown = file.labels("item", items)
    file.refuse(pd.isna(shown), "item", "is empty")
    items |= {name.removeprefix("'"): item for name, item in items.items()}
    known = {
        name: np.array([items[item][name].removeprefix("'") for item in shown], dtype=object)
        for name in record.items[0]
    }
    known.setdefault("answer", file.labels("answer", record.keys))
    known["response"] = response = file.labels("response", record.keys)
    missed = pd.isna(response)
    known["key"] = np.array([record.keys.get(given, np.nan) for given in response], dtype=object)
    known["correct"] = np.where(missed, np.nan, response == known["answer"])
    columns = known | file.columns(known)
    file.refuse(np.isnan(columns["rt_ms"]) != missed, "rt_ms", "does not go with the response")
    for name, direction in () if record.pilot else (("block", 1), ("remaining", -1)):
        backwards = direction * np.diff(columns[name], prepend=columns[name][:1]) < 0
        file.refuse(backwards, name, "is out of order, so it was changed or sorted alone")
    timing = record.settings["timing"]
    columns = {name: columns[name] for name in (*known, *timing)} | columns
    for name in ("rt_ms", *timing):
        varies = name not in timing or record.pilot
        limit = 2 * sum(timing.values()) if varies else 5 * timing[name] + 100
        _refuse_impossible_times(file, name, columns[name], limit)
    for name in ("rt_ms", "test_x_px", "test_y_px", *timing):
        if name in columns and not (record.pilot and name in timing):
            _refuse_sorted(file, name, columns[name])
    return columns


def _refuse_impossible_times(file: TrialsFile, name: str, times: np.ndarray, limit: float) -> None:
    """Where the point separates thousands, a spreadsheet may read 650.0 as 6500.

    A stalled computer can stretch a few trials that far, but not most.
    """
    file.refuse(times < 0, name, "is negative")
    huge = (times > limit) & (times % 1 == 0)
    if huge.sum() > max((times > 0).sum() / 2, 2):
        file.refuse(huge, name, "is far too long: a spreadsheet has lost its decimal point")


def _refuse_sorted(file: TrialsFile, name: str, values: np.ndarray) -> None:
    """As numbers or as text, either way, in all trials or in the main ones alone."""
    for rows in (~np.isnan(values), ~np.isnan(values) & (file.values("practice") == 0)):
        for cells in (values[rows], file.text[name][file.order][rows]):
            in_order = (cells[1:] >= cells[:-1]).all() or (cells[1:] <= cells[:-1]).all()
            if in_order and len(set(cells)) >= _TELLING_VALUES:
                problem = "begins a column that was sorted without the others"
                file.refuse(rows & (rows.cumsum() == 1), name, problem)
