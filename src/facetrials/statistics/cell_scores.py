"""Observers' scores in the cells of a design, and each answer's share in their error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from facetrials.statistics.answers import Answers
from facetrials.statistics.crossed import added_by_faces
from facetrials.statistics.item_design import ItemDesign
from facetrials.statistics.means import share
from facetrials.study.metrics import Floats

# measure -> the tallies of which it is a function: a sum, and the number of trials in it
MEASURES = {
    "accuracy": ("right", "answered"),
    "d_prime": ("right", "answered"),
    "rt_correct_ms": ("rt_correct_ms", "timed_right"),
}


@dataclass(frozen=True)
class CellScores:
    answers: Answers
    measure: str
    scores: Floats  # observers × cells
    cell: np.ndarray  # of each trial, or −1
    group: np.ndarray  # of each observer, or −1

    @cached_property
    def complete(self) -> np.ndarray:
        """The observers who are in a group, and have a score in every cell."""
        return (self.group >= 0) & ~np.isnan(self.scores).any(axis=1)

    def added_by_faces(self, design: ItemDesign, weights: Floats, contrasts: Floats) -> float:
        """What faces add to the summed variances of `weights.T @ scores[complete] @ contrasts`.

        `design` has all of the dataset's items.
        """
        observer, item, cell, influence = self._influence
        shape = len(design.items), self.scores.shape[1]
        shown = np.bincount(item, minlength=shape[0]) > 0
        by_item = np.hstack(
            [
                sparse.coo_array((influence * each[observer], (item, cell)), shape) @ contrasts
                for each in weights.T
            ]
        )
        lengths = (weights**2).sum(axis=1)[observer] * (contrasts**2).sum(axis=1)[cell]
        by_answer = np.square(influence) @ lengths
        return added_by_faces(design.only(shown), by_item[shown].T, by_answer)

    @cached_property
    def _influence(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, Floats]:
        """For each answer used: its observer among the complete, item, cell and share in the error.

        Residuals are about the group's mean in the cell and the observer's own overall level.
        """
        answers, (value, counted) = self.answers, MEASURES[self.measure]
        used = answers.tallies[counted] & (self.cell >= 0) & self.complete[answers.observer]
        observer = (np.cumsum(self.complete) - 1)[answers.observer[used]]
        values, cell = answers.tallies[value][used] * 1.0, self.cell[used]
        is_d_prime = self.measure == "d_prime"
        by_kind = is_d_prime and answers.has_signal_and_noise
        stratum = 2 * cell + (answers.tallies["signals"][used] if by_kind else 0)
        strata = 2 * self.scores.shape[1]

        def means(x: Floats, by: np.ndarray) -> Floats:
            return share(np.bincount(by, x), np.bincount(by))[by]

        usual = means(values, self.group[answers.observer[used]] * strata + stratum)
        residuals = values - usual
        residuals -= means(residuals, observer)
        own = observer * strata + stratum
        n = np.bincount(own)[own]
        if is_d_prime:  # the slope of z(rate), at the usual rate
            z = ndtri((usual * n + 0.5) / (n + 1))
            scale = (
                1 if by_kind and answers.dataset.judgement.same_different else 2 ** (0.5 - by_kind)
            )
            n = (n + 1) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / scale
        return observer, answers.item[used], cell, residuals / n
