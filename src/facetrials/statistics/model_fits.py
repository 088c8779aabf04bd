"""Each model against people's item counts: r², its p-value and interval, and comparisons."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from facetrials.statistics import bootstrap
from facetrials.statistics.columns import as_table
from facetrials.statistics.item_design import ItemDesign
from facetrials.statistics.logistic import MIN_ITEMS, correlation, fit_logistic
from facetrials.statistics.means import holm
from facetrials.statistics.relabelling import jackknife_p, permutation_p, textbook_p
from facetrials.study.distances import Floats
from facetrials.study.parallel import parallel_map

_JOB_VALUES = 64_000  # resamples × items
_RELABELLINGS_PER_MODEL = 40  # so that Holm's correction always leaves room for p < .05


@dataclass(frozen=True)
class ModelFits:
    design: ItemDesign  # of the items that have an answer
    hits: Floats
    trials: Floats

    @classmethod
    def of(cls, design: ItemDesign, hits: Floats, trials: Floats) -> Self:
        answered = trials > 0
        items = design.items[answered]
        return cls(replace(design, items=items), hits[answered], trials[answered])

    @property
    def possible(self) -> bool:
        return len(self.hits) >= MIN_ITEMS and bool(np.ptp(self.hits / self.trials))

    @property
    def testable(self) -> bool:
        return self.possible and self.design.cells.free_items >= MIN_ITEMS

    @property
    def can_bootstrap(self) -> bool:
        return self.possible and self.design.sample_identities >= bootstrap.MIN_IDENTITIES

    def r2_of(self, matrix: Floats) -> float:
        return float(fit_logistic(self.design.evidence(matrix), self.hits, self.trials).r2)

    @cached_property
    def evidence(self) -> dict[str, Floats]:
        return {name: self.design.evidence(m) for name, m in self.design.table.matrices.items()}

    @cached_property
    def _lines(self) -> pd.DataFrame:
        fit = fit_logistic(list(self.evidence.values()), self.hits, self.trials)
        return pd.DataFrame(vars(fit), index=list(self.evidence))

    @cached_property
    def fits(self) -> pd.DataFrame:
        """By model: the fit, and its test if there can be one."""
        if not self.testable:
            return self._lines
        r2 = self._lines["r2"]
        tests = pd.DataFrame(self._tests(r2), index=self._lines.index)
        # A model can rank items well within cells, yet so misjudge the cells that its r² is 0.
        p = np.maximum(tests["p_within"], textbook_p(r2.to_numpy(), len(self.hits)))
        cells, evidence = self.design.cells, np.array(list(self.evidence.values()))
        within = correlation(cells.within(evidence), cells.within(self.hits / self.trials))
        return self._lines.assign(**tests, p=p, p_holm=holm(p), r_within=within)

    def intervals(self) -> pd.DataFrame:
        r = np.copysign(np.sqrt(self._lines["r2"]), self._lines["slope"])
        ends = {
            model: bootstrap.r2_interval(r[model], resampled, self.design.sample_identities)
            for model, resampled in self._resampled.items()
        }
        return pd.DataFrame.from_dict(ends, orient="index", columns=["r2_low", "r2_high"])

    def comparisons(self) -> pd.DataFrame:
        if not self._resampled:
            return as_table("comparisons")
        r2, r = self._lines["r2"].sort_values(ascending=False, kind="stable"), self._resampled
        rows = []
        for a, b in combinations(r2.index, 2):
            test = bootstrap.r2_difference(r2[a] - r2[b], r[a], r[b], self.design.sample_identities)
            rows.append({"model_a": a, "model_b": b} | test.as_difference())
        table = as_table("comparisons", rows)
        return table.assign(p_holm=holm(table["p"]))

    @cached_property
    def _resampled(self) -> dict[str, Floats]:
        """Each model's r, in groupings × resamples."""
        if not self.can_bootstrap:
            return {}
        count, rng = self.design.experiment.settings.analysis.bootstraps, self.design.rng("draws")
        groupings, size = bootstrap.groupings(self.design.people), self._job_size
        jobs = [
            (groups, min(size, count - start), int(rng.integers(2**63)))
            for groups in groupings
            for start in range(0, count, size)
        ]
        evidence = np.array(list(self.evidence.values()))
        work = partial(bootstrap.resampled_r, evidence, self.hits, self.trials)
        r = np.hstack(parallel_map(work, jobs, "Bootstrap")).reshape(-1, len(groupings), count)
        return dict(zip(self.evidence, r, strict=True))

    @property
    def _job_size(self) -> int:
        return max(1, _JOB_VALUES // len(self.hits))

    def _tests(self, r2: "pd.Series[float]") -> list[dict[str, object]]:
        design, by_chance = self.design, self._r2_by_chance()
        enough = len(np.unique(design.people)) >= bootstrap.MIN_IDENTITIES
        rows: list[dict[str, object]] = []
        for model, evidence in self.evidence.items():
            if model in by_chance:
                draws = by_chance[model]
                test = {"p_within": permutation_p(r2[model], draws), "p_method": "relabelling"}
                rows.append(test | {"r2_chance": draws.mean(), "relabellings": len(draws)})
            elif enough:
                p = jackknife_p(evidence, self.hits / self.trials, design.cells, design.people)
                rows.append({"p_within": p, "p_method": "jackknife"})
            else:
                rows.append({"p_within": np.nan})
        return rows

    def _r2_by_chance(self) -> dict[str, Floats]:
        design = self.design
        if not design.can_relabel:
            return {}
        asked = design.experiment.settings.analysis.permutations
        count = max(asked, _RELABELLINGS_PER_MODEL * len(self.evidence))
        stand_ins, size = design.draw_relabellings(count), self._job_size
        jobs = [stand_ins[start : start + size] for start in range(0, count, size)]
        r2 = np.hstack(parallel_map(self._relabelled_r2, jobs, "Relabelling identities"))
        # A table from outside may lack pairs that no item shows.
        return {m: row for m, row in zip(self.evidence, r2, strict=True) if not np.isnan(row).any()}

    def _relabelled_r2(self, stand_ins: np.ndarray) -> Floats:
        """Models × relabellings."""
        design, pairs = self.design, self.design.relabelled_pairs(stand_ins)
        r2 = np.full((len(self.evidence), len(stand_ins)), np.nan)
        for row, (model, real) in enumerate(self.evidence.items()):
            relabelled = design.evidence(design.table.matrices[model], pairs)
            if not np.isnan(relabelled).any():
                alike = design.cells.alike(relabelled, real)
                r2[row] = fit_logistic(alike, self.hits, self.trials).r2
        return r2
