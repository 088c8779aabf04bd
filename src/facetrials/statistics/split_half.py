"""Split-half consistency between observers, and the noise ceiling that it implies."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from facetrials.statistics.logistic import fit_logistic
from facetrials.study.distances import Floats
from facetrials.study.errors import StudyError
from facetrials.study.parallel import parallel_map

MAX_EXACT_SPLITS = 100_000
MAX_OBSERVERS_FOR_ALL_SPLITS = 36  # 9 billion splits; each further observer doubles them
_JOB_VALUES = 500_000


@dataclass(frozen=True)
class SplitHalf:
    r2: float  # the mean over splits; NaN if no split has one
    se: float  # its standard error from sampling the splits; 0 if all were used
    splits: int  # how many were fitted
    exact: bool  # whether those were all that there are
    undefined: int  # splits left out of the mean, because the predicted half never varied
    observers: int

    @property
    def ceiling(self) -> float:
        """The r² that the true model could expect against all the observers (Spearman–Brown)."""
        r = math.sqrt(self.r2)
        return 2 * r / (1 + r)


def split_half(
    table: pd.DataFrame | ArrayLike, all_splits: bool = False, samples: int = 10_000, seed: int = 0
) -> SplitHalf:
    """How well half of the observers predict the others, from observers × items of 0, 1 and NaN.

    For each subset of floor(n/2) observers, the others' item counts are regressed on the subset's
    item proportions. An item that either half never answered is left out of that split. Up to
    100,000 splits, all are used. Beyond that, `samples` are drawn, unless `all_splits` is true.
    """
    answers = _answers(table)
    observers = len(answers)
    possible = math.comb(observers, observers // 2)
    exact = possible <= MAX_EXACT_SPLITS
    if all_splits and not exact:
        return _exhaustive(answers, possible)
    if samples < 2:
        raise StudyError(f"samples is {samples}, but a standard error needs at least 2.")
    halves = _every_half(observers) if exact else _random_halves(observers, samples, seed)
    size = max(1, _JOB_VALUES // answers.shape[1])
    jobs = [halves[start : start + size] for start in range(0, len(halves), size)]
    r2 = np.concatenate(parallel_map(partial(split_r2, answers), jobs, "Splitting observers"))
    defined = pd.Series(r2).dropna()
    se = 0.0 if exact else float(defined.sem())
    return SplitHalf(float(defined.mean()), se, len(r2), exact, len(r2) - len(defined), observers)


def split_r2(answers: Floats, halves: np.ndarray) -> Floats:
    """r² for each row of `halves`, which marks the observers who predict the others."""
    answered, hits = (~np.isnan(answers)).astype(float), np.nan_to_num(answers)
    halves = halves.astype(float)
    own_trials, own_hits = halves @ answered, halves @ hits
    other_trials = (answered.sum(axis=0) - own_trials) * (own_trials > 0)
    other_hits = hits.sum(axis=0) - own_hits
    return fit_logistic(own_hits / np.maximum(own_trials, 1), other_hits, other_trials).r2


def _answers(table: pd.DataFrame | ArrayLike) -> Floats:
    if np.ndim(table) != 2:
        raise StudyError("split_half needs a table with a row per observer and a column per item.")
    frame = pd.DataFrame(table)
    cells = frame.to_numpy(na_value=np.nan) if frame.isna().any(axis=None) else frame.to_numpy()
    one, missing = cells == 1, pd.isna(cells)
    if (bad := np.argwhere(~(one | missing | (cells == 0)))).size:
        row, column = bad[0]
        raise StudyError(
            f"split_half takes 0, 1 and NaN, but row {frame.index[row]}, column "
            f"{frame.columns[column]} holds {cells[row].tolist()[column]!r}. "
            "Give it a row per observer and a column per item, with ids in the index."
        )
    answers = np.where(missing, np.nan, one)[~missing.all(axis=1)][:, ~missing.all(axis=0)]
    if len(answers) < 2:
        raise StudyError(f"split_half needs answers from 2 observers, and has {len(answers)}.")
    return answers


def _every_half(observers: int) -> np.ndarray:
    members = chain.from_iterable(combinations(range(observers), observers // 2))
    chosen = np.fromiter(members, dtype=np.intp).reshape(-1, observers // 2)
    halves = np.zeros((len(chosen), observers), dtype=bool)
    np.put_along_axis(halves, chosen, True, axis=1)
    return halves


def _random_halves(observers: int, count: int, seed: int) -> np.ndarray:
    half = np.arange(observers) < observers // 2
    return np.random.default_rng(seed).permuted(np.tile(half, (count, 1)), axis=1)


def _exhaustive(answers: Floats, possible: int) -> SplitHalf:
    if len(answers) > MAX_OBSERVERS_FOR_ALL_SPLITS:
        raise StudyError(
            f"All splits are counted for at most {MAX_OBSERVERS_FOR_ALL_SPLITS} observers, and "
            f"there are {len(answers)}. Do without that option: the default sample of splits "
            "gives the same figure within the standard error that it states."
        )
    from facetrials.statistics.all_splits import sum_over_splits  # Numba loads slowly

    total, defined = sum_over_splits(answers, partial(split_r2, answers))
    r2 = total / defined if defined else math.nan
    return SplitHalf(r2, 0.0, possible, True, possible - defined, len(answers))
