"""How many observers an experiment needs to tell models apart, by simulation."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from facetrials.simulation.observer import MISS_RATE, fit_observer
from facetrials.statistics.clusters import Clusters
from facetrials.statistics.item_design import ItemDesign
from facetrials.statistics.power import beats_rivals
from facetrials.study.metrics import Floats
from facetrials.study.parallel import parallel_map

GROUP_SIZES = (2, 3, 4, 6, 8, 12, 16, 22, 30, 45, 65, 100, 150, 200)
_JOB_VALUES = 50_000  # runs × items


@dataclass(frozen=True)
class Assumptions:
    accuracy: float
    explained: float  # the true model's share of the variance in the evidence that people follow
    runs: int
    seed: int


@dataclass(frozen=True)
class Power:
    experiment: str
    assumptions: Assumptions
    target: float
    # true_model, rival, observers; the share of runs in which the true model's r² is `higher`,
    # and in which it is so with p < .05 (`power`)
    curves: pd.DataFrame

    @cached_property
    def needed(self) -> pd.DataFrame:
        """For each pair: the fewest observers from which on the target is met, whichever is true.

        `observers` is missing if the largest group is too small.
        """
        power = self.curves.set_index(["true_model", "rival", "observers"])["power"].unstack()
        rows = []
        for a, b in combinations(self.curves["true_model"].unique(), 2):
            worse = np.minimum(power.loc[a, b], power.loc[b, a])
            met = worse[::-1].cummin() >= self.target
            rows.append((a, b, met[met].index.min(), worse.iloc[-1]))
        columns = ["model_a", "model_b", "observers", f"power_at_{GROUP_SIZES[-1]}"]
        table = pd.DataFrame(rows, columns=columns).astype({"observers": "Int64"})
        return table.sort_values("observers", kind="stable", ignore_index=True)

    def __str__(self) -> str:
        given, needed = self.assumptions, self.needed
        lines = [
            f"{self.experiment}: observers needed for {self.target:.0%} power at p < .05 "
            f"(SIMULATED, {given.runs} runs, {given.accuracy:.1%} correct)"
        ]
        width = needed["model_a"].str.len().max()
        for a, b, observers, _ in needed.itertuples(index=False):
            count = f"over {GROUP_SIZES[-1]}" if pd.isna(observers) else observers
            lines.append(f"{count:>10}  {a:<{width}}  against  {b}")
        if needed["observers"].isna().any():
            lines.append(f"Over {GROUP_SIZES[-1]}: on these items the two predict nearly alike.")
        if given.explained == 1:
            lines.append(
                "This is the best case, in which people follow one of the two models and no other. "
                "Try --explained 0.5 for one that is half the story."
            )
        return "\n".join(lines)


def power_curves(design: ItemDesign, models: list[str], given: Assumptions) -> pd.DataFrame:
    simulation = _Simulation(
        models,
        design.evidence[[design.dataset.models.index(model) for model in models]],
        design.truth,
        design.judgement.threshold,
        design.dataset.chance,
        design.clusters,
        given,
    )
    size = max(1, _JOB_VALUES // len(design.items))
    jobs = [
        (true_model, start, min(size, given.runs - start))
        for true_model in range(len(models))
        for start in range(0, given.runs, size)
    ]
    wins = np.array(parallel_map(simulation.wins, jobs, "Simulating experiments"))
    shares = wins.reshape(len(models), -1, *wins.shape[1:]).sum(axis=1) / given.runs
    index = pd.MultiIndex.from_product(
        [models, models, GROUP_SIZES], names=["true_model", "rival", "observers"]
    )
    curves = pd.DataFrame(shares.reshape(-1, 2), index, ["higher", "power"]).reset_index()
    return curves[curves["true_model"] != curves["rival"]].reset_index(drop=True)


@dataclass(frozen=True)
class _Simulation:
    models: list[str]
    evidence: Floats  # models × items
    truth: np.ndarray
    threshold: float | None
    chance: float
    clusters: Clusters
    given: Assumptions

    def wins(self, job: tuple[int, int, int]) -> np.ndarray:
        """Rivals × group sizes × (higher, significantly so): how many of this job's runs."""
        true, first_run, runs = job
        # Seeded by name, so that a pair's figures do not depend on which other models are chosen.
        rng = np.random.default_rng([self.given.seed, first_run, *self.models[true].encode()])
        p_target = self._p_target(self.evidence[true], runs, rng)
        targets, trials = np.zeros((2, runs, self.evidence.shape[1]))
        wins = []
        for added in np.diff(GROUP_SIZES, prepend=0):  # each group extends the last: smooth curves
            answers = rng.binomial(added, 1 - MISS_RATE, targets.shape)
            targets, trials = targets + rng.binomial(answers, p_target), trials + answers
            won = beats_rivals(self.evidence, true, targets, trials, self.truth, self.clusters)
            wins.append(np.sum(won, axis=2))
        return np.transpose(wins, (2, 0, 1))

    def _p_target(self, evidence: Floats, runs: int, rng: np.random.Generator) -> Floats:
        """What the model leaves unexplained is drawn anew in each run."""
        given, truth = self.given, self.truth
        spread = evidence.std() * np.sqrt(1 / given.explained - 1)
        followed = rng.normal(evidence, spread, (runs if spread else 1, len(truth)))
        return np.array(
            [
                fit_observer(x, truth, self.threshold, given.accuracy, self.chance).p_target(
                    x, truth
                )
                for x in followed
            ]
        )
