"""Every main effect and interaction of the factors, on accuracy, d′ and correct RT."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from facetrials.statistics import anova
from facetrials.statistics.answers import Answers, Scores
from facetrials.statistics.cell_scores import MEASURES, CellScores
from facetrials.statistics.columns import COLUMNS, as_table
from facetrials.statistics.item_design import ItemDesign
from facetrials.statistics.means import mean

MAX_CELLS = 256  # of one effect
_HIGHEST_ORDER = 5

Factors = tuple[str, ...]


@dataclass(frozen=True)
class Factorial:
    design: ItemDesign
    answers: Answers
    _scored: dict[Factors, tuple[np.ndarray, Scores]] = field(default_factory=dict)
    _tables: dict[tuple[str, Factors], CellScores] = field(default_factory=dict)

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Of each factor that varies. Both right answers count towards every score."""
        factors = [name for name in self.design.dataset.factors if name != "answer"]
        levels = {factor: self.answers.levels(factor)[1] for factor in factors}
        return {factor: names for factor, names in levels.items() if len(names) > 1}

    @cached_property
    def within(self) -> Factors:
        return tuple(filter(self.answers.varies_within_observers, self.levels))

    @cached_property
    def between(self) -> Factors:
        return tuple(factor for factor in self.levels if factor not in self.within)

    @cached_property
    def effects(self) -> list[Factors]:
        """Each as its factors."""
        terms = anova.terms(list(self.levels))
        small = (term for term in terms if self._count(term) <= MAX_CELLS)
        return [term for term in small if 0 < len(term) <= _HIGHEST_ORDER]

    def tests(self) -> pd.DataFrame:
        rows = [
            {"measure": measure, "effect": " × ".join(effect)} | test
            for measure, effect in product(MEASURES, self.effects)
            if (test := self._test(measure, effect))
        ]
        return as_table("effects", rows)

    def means(self) -> pd.DataFrame:
        """For each effect, the mean over observers in each of its cells."""
        rows = [
            {"measure": measure, "effect": " × ".join(effect)} | row
            for measure, effect in product(MEASURES, self.effects)
            for row in self._means(measure, effect)
        ]
        return self._with_levels("cell_means", pd.DataFrame(rows))

    def scores(self) -> pd.DataFrame:
        """Each observer in each cell of all the factors."""
        if not self.levels or self._count(self.within) > MAX_CELLS:
            return self._with_levels("cell_scores", pd.DataFrame())
        scores = self._scores(self.within)[1]
        observer, cell = np.nonzero(scores["answered"])
        table = self.design.dataset.observers[["participant", "session"]].iloc[observer]
        codes = [*np.unravel_index(cell, self._shape(self.within) or [1])][: len(self.within)]
        levels = {
            self._column(factor): np.array([*self.levels[factor], ""])[code]
            for factor, code in zip(
                (*self.within, *self.between), [*codes, *self._groups[:, observer]], strict=True
            )
        }
        values = {name: scores[name][observer, cell] for name in MEASURES}
        trials = scores["answered"][observer, cell].astype(int)
        return self._with_levels("cell_scores", table.assign(**levels, **values, trials=trials))

    def _column(self, factor: str) -> str:
        taken = factor in COLUMNS["cell_means"] | COLUMNS["cell_scores"]
        return f"{factor}_level" if taken else factor

    def _with_levels(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        levels = rows.reindex(columns=list(map(self._column, self.levels))).reset_index(drop=True)
        return pd.concat([as_table(name, rows), levels.astype("str").fillna("")], axis=1)

    def _shape(self, factors: Sequence[str]) -> list[int]:
        return [len(self.levels[factor]) for factor in factors]

    def _count(self, factors: Sequence[str]) -> int:
        return math.prod(self._shape(factors))

    @cached_property
    def _groups(self) -> np.ndarray:
        """Between factors × observers: each one's level, or −1."""
        codes = [self.answers.observer_levels(factor) for factor in self.between]
        return np.array(codes, int).reshape(len(codes), len(self.design.dataset.observers))

    def _scores(self, within: Factors) -> tuple[np.ndarray, Scores]:
        """Each trial's cell, and observers × cells of each measure."""
        if within not in self._scored:
            cell = np.zeros(len(self.answers.rows), int)
            for factor in within:
                codes, names = self.answers.levels(factor)
                cell = np.where((cell < 0) | (codes < 0), -1, cell * len(names) + codes)
            self._scored[within] = cell, self.answers.by_observer(cell, self._count(within))
        return self._scored[within]

    def _table(self, measure: str, effect: Factors) -> tuple[Factors, CellScores]:
        """The cells of all the factors if every observer has them, or else only the effect's."""
        within = tuple(factor for factor in self.within if factor in effect)
        if self._count(self.within) <= MAX_CELLS:
            gaps = np.isnan(self._scores(self.within)[1][measure])
            took_part = ~np.isnan(self._scores(())[1][measure][:, 0])
            within = within if gaps[took_part].any() else self.within
        if (measure, within) not in self._tables:
            cell, scores = self._scores(within)
            known = (self._groups >= 0).all(axis=0)
            rows = np.vstack([known, self._groups])
            group = np.where(known, np.unique(rows, axis=1, return_inverse=True)[1].ravel(), -1)
            table = CellScores(self.answers, measure, scores[measure], cell, group)
            self._tables[measure, within] = table
        return within, self._tables[measure, within]

    def _test(self, measure: str, effect: Factors) -> dict[str, object]:
        within, table = self._table(measure, effect)
        if table.complete.sum() < 2 or self._count(self.between) > MAX_CELLS:
            return {}
        contrasts = anova.within_contrasts(self._shape(within), [f in effect for f in within])
        bases = anova.between_bases(self._groups[:, table.complete])
        own = bases[tuple(n for n, factor in enumerate(self.between) if factor in effect)]
        scores, model = table.scores[table.complete] @ contrasts, np.hstack(list(bases.values()))
        residuals, free = scores - model @ (model.T @ scores), len(scores) - model.shape[1]
        df1, df2 = own.shape[1] * scores.shape[1], free * scores.shape[1]
        squares, error = ((own.T @ scores) ** 2).sum(), (residuals**2).sum()
        if not (df1 and df2 and error > 1e-20 * (scores**2).sum()):
            return {}
        f, epsilon = squares / df1 / (error / df2), anova.greenhouse_geisser(residuals)
        # A quasi-F: the expected sum of squares under the null gains what the faces add.
        f_faces = squares / (df1 * error / df2 + table.added_by_faces(self.design, own, contrasts))
        df2_faces = epsilon * min(df2, df1 * (self.design.clusters.identities - 1))
        return {
            "observers": len(scores),
            "cells": " × ".join(within),
            "F": f,
            "df1": df1,
            "df2": df2,
            "p": fdtrc(df1, df2, f),
            "epsilon": epsilon,
            "p_gg": fdtrc(epsilon * df1, epsilon * df2, f),
            **anova.partial_eta_squared(f, df1, df2),
            "F_faces": f_faces,
            "df2_faces": df2_faces,
            "p_faces": fdtrc(epsilon * df1, df2_faces, f_faces),
        }

    def _means(self, measure: str, effect: Factors) -> Iterator[dict[str, object]]:
        within, table = self._table(measure, effect)
        others = tuple(1 + n for n, factor in enumerate(within) if factor not in effect)
        scores = table.scores.reshape(-1, *self._shape(within)).mean(axis=others)
        limits = {"accuracy": (0, 1), "d_prime": (-np.inf, np.inf)}.get(measure, (0, np.inf))
        for codes in product(*map(range, self._shape(effect))):
            level = dict(zip(effect, codes, strict=True))
            values = scores[(slice(None), *(level[f] for f in within if f in effect))]
            for factor, groups in zip(self.between, self._groups, strict=True):
                if factor in effect:
                    values = np.where(groups == level[factor], values, np.nan)
            if count := np.count_nonzero(~np.isnan(values)):
                found = mean(values).between(*limits)
                names = {self._column(f): self.levels[f][code] for f, code in level.items()}
                ends = {"mean": found.value, "low": found.low, "high": found.high}
                yield names | ends | {"observers": count}
