"""Effects that are planted in simulated observers, to see whether an analysis finds them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from facetrials.simulation.observer import with_effect
from facetrials.study.errors import StudyError, some
from facetrials.study.metrics import Floats


def plant(
    p_correct: Floats, levels: pd.DataFrame, effects: Mapping[str, float], chance: float
) -> Floats:
    """Change the mean proportion correct of the rows that each `FACTOR=LEVEL,…` picks out."""
    p_correct = p_correct.copy()
    for cell, change in effects.items():
        rows = np.logical_and.reduce([_rows(levels, part) for part in cell.split(",")])
        if not rows.any():
            raise StudyError(f"--effect names {cell}, but no item has those levels together.")
        accuracy = float(p_correct[rows].mean())
        p_correct[rows] = with_effect(p_correct[rows], change, accuracy, chance)
    return p_correct


def _rows(levels: pd.DataFrame, choice: str) -> "pd.Series[bool]":
    factor, _, level = (part.strip() for part in choice.partition("="))
    if factor not in levels:
        raise StudyError(f"--effect names {factor!r}, but the factors are {some([*levels], 20)}.")
    if level not in (known := list(levels[factor].unique())):
        raise StudyError(
            f"--effect gives {factor} as {level!r}, but its levels are {some(known, 20)}."
        )
    return levels[factor] == level
