"""Is a model's r² more than chance, given that items share identities and conditions?

Shuffling items would break up those clusters, and give far too many false positives. Giving the
identities each other's names in the distance table keeps them. But foils are chosen to be hard,
and relabelled ones are not, so relabelled evidence is then given the real evidence's mean in each
cell of the design, and its spread within cells. What is tested is prediction within cells.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc

from facetrials.statistics.logistic import correlation
from facetrials.statistics.means import share, student
from facetrials.study.distances import Floats

_TIE = 1e-7  # fits that differ by less are the same fit


@dataclass(frozen=True)
class Cells:
    """The differences between items that the design itself makes."""

    basis: Floats  # items × dimensions, orthonormal

    @classmethod
    def of(cls, factors: Sequence[np.ndarray]) -> Self:
        """Every combination of levels; or, if that leaves under two items to each, main effects."""
        codes = np.array([np.unique(factor, return_inverse=True)[1] for factor in factors])
        cells = np.unique(codes, axis=1, return_inverse=True)[1].ravel()
        groupings = [cells] if 2 * (cells.max() + 1) <= len(cells) else list(codes)
        members = np.hstack([code[:, None] == np.arange(code.max() + 1) for code in groupings])
        vectors, lengths, _ = np.linalg.svd(members.astype(float), full_matrices=False)
        return cls(vectors[:, lengths > 1e-8])

    @property
    def free_items(self) -> int:
        """The degrees of freedom left within cells."""
        return self.basis.shape[0] - self.basis.shape[1]

    def within(self, values: Floats) -> Floats:
        """Values less their cells' means. Exactly 0 where only rounding error would be left."""
        rest = values - (values @ self.basis) @ self.basis.T
        real = np.linalg.norm(rest, axis=-1) > 1e-10 * np.linalg.norm(values, axis=-1)
        return rest * real[..., None]

    def alike(self, relabelled: Floats, real: Floats) -> Floats:
        """Relabelled evidence, with the real evidence's cell means and spread within cells."""
        own, other = self.within(real), self.within(relabelled)
        own_length, other_length = (np.linalg.norm(v, axis=-1, keepdims=True) for v in (own, other))
        return real - own + other * np.nan_to_num(share(own_length, other_length))


def relabellings(strata: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """count × people: who stands in for each person. Only those of one stratum change places."""
    stand_ins = np.tile(np.arange(len(strata)), (count, 1))
    for stratum in np.unique(strata):
        members = strata == stratum
        stand_ins[:, members] = rng.permuted(stand_ins[:, members], axis=1)
    return stand_ins


def permutation_p(observed: float, by_chance: Floats) -> float:
    """The real labelling counts as one of the draws, so p is never 0."""
    if np.isnan(observed) or not len(by_chance):
        return np.nan
    return (1 + np.count_nonzero(by_chance >= observed - _TIE)) / (1 + len(by_chance))


def textbook_p(r2: Floats, items: int) -> Floats:
    """The t-test of a correlation. It takes items as independent, so alone it is too lenient."""
    return betainc((items - 2) / 2, 0.5, 1 - r2)


def jackknife_p(evidence: Floats, rates: Floats, cells: Cells, people: np.ndarray) -> float:
    """A test of the correlation within cells that needs no distances but the items' own.

    `people` is roles × items. Each person is left out in turn, with every item that shows them.
    As with relabelling, a correlation that runs against the overall one is no support for r².
    """
    x, y = cells.within(evidence), cells.within(rates)
    if (x @ y) * correlation(evidence, rates) <= 0:
        return 1.0
    kept = np.array([(people != person).all(axis=0) for person in np.unique(people)])
    z, each = (np.arctanh(correlation(x, y, copies) * (1 - _TIE)) for copies in (1, kept))
    variance = (len(kept) - 1) * each.var() * len(x) / cells.free_items  # the cells' means cost df
    return student(float(z), np.sqrt(variance), len(kept) - 1).p
