"""Does accuracy differ between two levels of a factor, over observers and over faces too?"""

from itertools import combinations

import numpy as np
import pandas as pd

from facetrials.statistics.answers import Answers
from facetrials.statistics.cell_scores import CellScores
from facetrials.statistics.columns import as_table
from facetrials.statistics.item_design import ItemDesign
from facetrials.statistics.means import Estimate, holm, mean, student

MAX_COMPARED_LEVELS = 30


def condition_tests(design: ItemDesign, answers: Answers) -> pd.DataFrame:
    """Each pair of levels of each factor."""
    rows = []
    for factor in design.dataset.factors:
        codes, levels = answers.levels(factor)
        compare = _paired if answers.varies_within_observers(factor) else _between_groups
        for a, b in combinations(range(len(levels) * (len(levels) <= MAX_COMPARED_LEVELS)), 2):
            chosen = (codes == a) | (codes == b)
            if row := compare(design, answers.only(chosen), (codes[chosen] == b) * 1):
                rows.append({"factor": factor, "level_a": levels[a], "level_b": levels[b]} | row)
    table = as_table("condition_tests", rows)
    by_factor = table.groupby("factor")
    return table.assign(**{f"{p}_holm": by_factor[p].transform(holm) for p in ("p", "p_paired")})


def _paired(design: ItemDesign, answers: Answers, level: np.ndarray) -> dict[str, float]:
    accuracy = answers.by_observer(level, 2)["accuracy"]
    table = CellScores(answers, "accuracy", accuracy, level, np.zeros(len(accuracy), int))
    if not (count := int(table.complete.sum())):
        return {}
    differences = accuracy[table.complete] @ [1, -1]
    weights, contrast = np.full((count, 1), 1 / count), np.array([[1.0], [-1.0]])
    added = table.added_by_faces(design, weights, contrast) if count > 1 else np.nan
    return _both_tests(design, mean(differences), differences.var(ddof=count > 1) / count, added)


def _between_groups(design: ItemDesign, answers: Answers, level: np.ndarray) -> dict[str, float]:
    """Welch's test."""
    accuracy = answers.by_observer()["accuracy"]
    group = np.full(len(accuracy), -1)
    group[answers.observer] = level
    table = CellScores(answers, "accuracy", accuracy, 0 * level, group)
    group, scores = group[table.complete], accuracy[table.complete, 0]
    sizes = np.bincount(group, minlength=2)
    if not sizes.all():
        return {}
    weights = np.where(group, -1, 1) / sizes[group]
    if sizes.min() < 2:
        return _both_tests(design, Estimate(weights @ scores), np.nan, np.nan)
    parts = np.array([scores[group == each].var(ddof=1) for each in (0, 1)]) / sizes
    df = parts.sum() ** 2 / max((parts**2 / (sizes - 1)).sum(), 1e-300)
    added = table.added_by_faces(design, weights[:, None], np.ones((1, 1)))
    welch = student(weights @ scores, np.sqrt(parts.sum()), df)
    return _both_tests(design, welch, parts.sum(), added)


def _both_tests(
    design: ItemDesign, plain: Estimate, variance: float, added: float
) -> dict[str, float]:
    df = min(plain.df, design.clusters.identities - 1)
    known = not np.isnan(added)
    crossed = (
        student(plain.value, np.sqrt(variance + added), df) if known else Estimate(plain.value)
    )
    over_observers = {"t_paired": plain.t, "df_paired": plain.df, "p_paired": plain.p}
    return crossed.as_difference() | over_observers
