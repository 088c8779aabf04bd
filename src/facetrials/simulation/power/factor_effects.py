"""How often simulated experiments on one list of items find a factor's effect of a given size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from facetrials.simulation.followers import Follower
from facetrials.simulation.planted_effects import plant
from facetrials.simulation.power.rival_models import GROUP_SIZES
from facetrials.simulation.rivals import Shown
from facetrials.statistics import anova
from facetrials.statistics.batched_tests import effect_p_values
from facetrials.statistics.cells import Cells
from facetrials.statistics.clusters import Clusters
from facetrials.statistics.verdict import ALPHA
from facetrials.study.errors import StudyError
from facetrials.study.metrics import Floats
from facetrials.study.parallel import parallel_map

SKILL_SD, CELL_SD = 0.4, 0.2  # between observers, in log odds: overall, and in each cell
_FEWEST_DRAWS = 20  # an effect is planted in their mean, so that each has its own luck in faces
_JOB_VALUES = 1_000_000  # runs × observers × items


def effect_curves(
    shown: Shown,
    followers: Sequence[Follower],
    effects: Mapping[str, float],
    accuracy: float,
    runs: int,
    seed: int,
) -> pd.DataFrame:
    """By `effect` and `observers`: the `power` over faces too, and `power_these_faces`.

    The runs follow each model in turn. Each key of `effects` is tested as the main effect or the
    interaction of the factors that it names.
    """
    terms = dict.fromkeys(
        tuple(sorted({choice.partition("=")[0].strip() for choice in cell.split(",")}))
        for cell in effects
    )
    # Every cell is named, with an effect of 0, so that the models make no other difference.
    factors = [name for name in shown.levels if any(name in term for term in terms)]
    cells = shown.levels.assign(**{"": ""}).groupby(["", *factors]).ngroup().astype("str")
    planted = {f"={cell}": 0.0 for cell in cells.unique()} | dict(effects)
    chance = followers[0].observer.chance
    plant(np.full(len(cells), accuracy), shown.levels, effects, accuracy, chance)  # or refuse them
    rng, each = np.random.default_rng(seed), max(_FEWEST_DRAWS, -(-runs // len(followers)))
    levels = pd.concat([shown.levels[factors].assign(**{"": cells})] * each).astype("category")
    by_model = []
    for follower, evidence in zip(followers, shown.evidence, strict=True):
        drawn = follower.draw(evidence, shown.truth, each, rng)
        right = np.where(shown.truth, drawn, 1 - drawn)[:, shown.seen]
        moved = plant(right.ravel(), levels, planted, accuracy, chance)
        by_model.append(moved.reshape(right.shape))
    rates = np.stack(by_model, axis=1).reshape(-1, *shown.seen.shape)[:runs]
    size = max(1, _JOB_VALUES // (GROUP_SIZES[-1] * rates.shape[-1]))
    jobs = [(start, rates[start : start + size]) for start in range(0, runs, size)]
    curves = []
    for term in terms:
        simulation = _Simulation(shown, term, seed)
        found = np.sum(parallel_map(simulation.found, jobs, "Simulating experiments"), axis=0)
        table = pd.DataFrame(found / runs, columns=["power", "power_these_faces"])
        names = pd.DataFrame({"effect": " × ".join(term), "observers": simulation.sizes})
        curves.append(names.join(table))
    return pd.concat(curves, ignore_index=True)


@dataclass(frozen=True)
class _Simulation:
    shown: Shown
    term: tuple[str, ...]
    seed: int

    def __post_init__(self) -> None:
        for factor in self.term:
            if factor == "answer" or self.shown.levels[factor].nunique() < 2:
                raise StudyError(f"--effect names {factor}, and no effect of that is tested.")
        if not np.bincount(self._cell, minlength=len(self._contrasts)).all():
            raise StudyError(f"Some combinations of {' × '.join(self.term)} have no item.")

    @cached_property
    def _codes(self) -> dict[str, np.ndarray]:
        """For each factor, groups of observers × trials of the level's number."""
        levels, shape = self.shown.levels, self.shown.seen.shape
        return {factor: pd.factorize(levels[factor])[0].reshape(shape) for factor in levels}

    @cached_property
    def _between(self) -> list[str]:
        return [factor for factor, codes in self._codes.items() if np.ptp(codes[:, 0])]

    @cached_property
    def _within(self) -> dict[str, int]:
        """The term's own factors that vary by item, with their numbers of levels."""
        return {f: self._codes[f].max() + 1 for f in self.term if f not in self._between}

    @cached_property
    def _cell(self) -> np.ndarray:
        cell = np.zeros(self.shown.seen.shape[1], int)
        for factor, count in self._within.items():
            cell = cell * count + self._codes[factor][0]
        return cell

    @cached_property
    def _contrasts(self) -> Floats:
        return anova.within_contrasts(list(self._within.values()), [True] * len(self._within))

    @cached_property
    def sizes(self) -> list[int]:
        return [size for size in GROUP_SIZES if size > len(self.shown.seen)]

    def found(self, job: tuple[int, Floats]) -> np.ndarray:
        """Group sizes × (over faces too, with these faces): how many of this job's runs."""
        first_run, rates = job
        shown, rng = self.shown, np.random.default_rng([self.seed, first_run])
        group = np.arange(GROUP_SIZES[-1]) % len(shown.seen)
        shape = len(rates), len(group)
        own = rng.normal(0, CELL_SD, (*shape, len(self._contrasts)))
        own += rng.normal(0, SKILL_SD, (*shape, 1))
        p = rates[:, group]  # moved along the logistic's tangent, which keeps the planted means
        right = (rng.random(p.shape) < p + own[..., self._cell] * p * (1 - p)).astype(float)

        cells = Cells.of([self._codes[f][0] for f in shown.factors], len(self._cell))
        clusters = Clusters(shown.clusters.people[:, shown.seen[0]])
        codes = np.array([self._codes[f][group, 0] for f in self._between], int)
        codes = codes.reshape(-1, len(group))
        named = tuple(n for n, factor in enumerate(self._between) if factor in self.term)
        counts = []
        for size in self.sizes:
            bases = anova.between_bases(codes[:, :size])
            design = self._cell, self._contrasts, bases[named], np.hstack(list(bases.values()))
            p_values = effect_p_values(right[:, :size], *design, cells, clusters)
            counts.append(np.sum(np.less(p_values, ALPHA), axis=1))
        return np.array(counts)
