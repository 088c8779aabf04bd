"""Does accuracy differ between two levels of a factor?

Everyone sees the same items, so a paired test over observers takes a few hard photographs for an
effect of their condition. The main test adds the uncertainty that comes from the choice of faces.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from facetrials.statistics import bootstrap
from facetrials.statistics.columns import as_table
from facetrials.statistics.item_design import ItemDesign
from facetrials.statistics.logistic import MIN_ITEMS
from facetrials.statistics.means import Estimate, holm, mean, student
from facetrials.study.distances import Floats


def condition_tests(design: ItemDesign, right: Floats) -> pd.DataFrame:
    """Each pair of levels of each factor, from observers × items of 1, 0 and NaN."""
    answered = ~np.isnan(right).all(axis=0)
    design, right = replace(design, items=design.items[answered]), right[:, answered]
    rows = []
    for factor in design.experiment.task.factors:
        level_of = design.items[factor].to_numpy()
        for a, b in combinations(sorted(set(level_of)), 2):
            if row := _compare(design, right, level_of == a, level_of == b):
                rows.append({"factor": factor, "level_a": a, "level_b": b} | row)
    table = as_table("condition_tests", rows)
    by_factor = table.groupby("factor")
    return table.assign(**{f"{p}_holm": by_factor[p].transform(holm) for p in ("p", "p_paired")})


def _compare(design: ItemDesign, right: Floats, *levels: np.ndarray) -> dict[str, float]:
    given = ~np.isnan(right) & np.array(levels)[:, None]  # 2 × observers × items
    in_both = given.any(axis=2).all(axis=0)
    if not in_both.any():
        return {}
    given, right = given[:, in_both], np.nan_to_num(right[in_both])
    weights = given / given.sum(axis=2, keepdims=True)
    accuracy = (weights * right).sum(axis=2)
    paired = mean(accuracy[0] - accuracy[1])
    errors = weights * (right - accuracy.mean(axis=1)[:, None, None]) / len(right)
    crossed = _over_observers_and_faces(paired.value, errors[0] - errors[1], design)
    return crossed.as_difference() | {
        "t_paired": paired.t,
        "df_paired": paired.df,
        "p_paired": paired.p,
    }


def _over_observers_and_faces(value: float, errors: Floats, design: ItemDesign) -> Estimate:
    """`errors` is observers × items: each answer's share in the error of the value."""
    observers, identities, cells = len(errors), design.sample_identities, design.cells
    if observers < 2 or identities < bootstrap.MIN_IDENTITIES or cells.free_items < MIN_ITEMS:
        return Estimate(value)
    # The other factors' levels are fixed, so differences between cells are no sampling error.
    by_item = cells.within(errors.sum(axis=0)) * np.sqrt(errors.shape[1] / cells.free_items)
    faces = bootstrap.clustered_error(by_item, bootstrap.groupings(design.people), identities) ** 2
    people = (errors.sum(axis=1) ** 2).sum() * observers / (observers - 1)
    in_both = min((errors**2).sum(), faces, people)  # the noise of single answers counts once
    return student(value, np.sqrt(faces + people - in_both), min(observers, identities) - 1)
