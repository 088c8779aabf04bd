"""What people did: accuracy, d′, response times and misses, however trials are grouped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from facetrials.designs.experiment import Experiment
from facetrials.statistics.columns import as_table
from facetrials.statistics.detection import d_prime
from facetrials.statistics.means import mean, share
from facetrials.study.distances import Floats

Scores = dict[str, Floats]  # measure -> its value for each session


@dataclass(frozen=True)
class Behaviour:
    """Main trials, misses among them. Each session is one observer."""

    experiment: Experiment
    sessions: Sequence[str]
    trials: pd.DataFrame

    @cached_property
    def _observer(self) -> np.ndarray:
        return pd.Index(self.sessions).get_indexer(self.trials["session"])

    @cached_property
    def _item(self) -> np.ndarray:
        return pd.Index(self.experiment.items["item"]).get_indexer(self.trials["item"])

    @cached_property
    def _tallies(self) -> dict[str, Floats]:
        """What each trial adds to each count."""
        task, trials = self.experiment.task, self.trials
        answered = trials["correct"].notna().to_numpy()
        right = trials["correct"].to_numpy(float, na_value=0) == 1
        signal = answered & (trials["answer"] == list(task.responses)[-1]).to_numpy()
        tallies = {
            "shown": np.ones(len(trials)),
            "answered": answered,
            "right": right,
            "targets": answered
            & (right == task.target_is_correct(self.experiment.items)[self._item]),
            "signals": signal,
            "hits": signal & right,
            "alarms": answered & ~signal & ~right,
            "rt_ms": trials["rt_ms"].to_numpy(float, na_value=0) * answered,
        }
        return {name: np.asarray(values, dtype=float) for name, values in tallies.items()}

    def _scores(self, by: np.ndarray, groups: int, chosen: np.ndarray | slice) -> Scores:
        n: dict[str, np.ndarray] = {
            name: np.bincount(by[chosen], values[chosen], groups)
            for name, values in self._tallies.items()
        }
        return n | {
            "accuracy": share(n["right"], n["answered"]),
            "rate": share(n["targets"], n["answered"]),
            "d_prime": d_prime(n["hits"], n["signals"], n["alarms"], n["answered"] - n["signals"]),
            "rt_ms": share(n["rt_ms"], n["answered"]),
            "miss_share": share(n["shown"] - n["answered"], n["shown"]),
        }

    def by_observer(self, chosen: np.ndarray | slice = slice(None)) -> Scores:
        return self._scores(self._observer, len(self.sessions), chosen)

    @cached_property
    def by_item(self) -> Scores:
        return self._scores(self._item, len(self.experiment.items), slice(None))

    def matrix(self, tally: str) -> Floats:
        """Observers × items of "right" or "targets", NaN without an answer. No row is empty."""
        values = np.full((len(self.sessions), len(self.experiment.items)), np.nan)
        given = self._tallies["answered"] > 0
        values[self._observer[given], self._item[given]] = self._tallies[tally][given]
        return values[~np.isnan(values).all(axis=1)]

    @cached_property
    def overall(self) -> dict[str, float]:
        return _performance(self.by_observer())

    def items(self) -> pd.DataFrame:
        counts = as_table("items", self.by_item).astype({"answered": int})
        return pd.concat([self.experiment.items, counts], axis=1)

    def conditions(self) -> pd.DataFrame:
        rows = [
            {"factor": factor, "level": level} | _performance(self.by_observer(items[self._item]))
            for factor, level, items in levels(self.experiment)
        ]
        return as_table("conditions", [row for row in rows if row["trials"]])

    def learning(self) -> pd.DataFrame:
        once = (self.trials["attempt"] == 1).to_numpy()
        early = (self.trials["trial"] <= len(self.experiment.items) // 2).to_numpy()
        first, second = (self.by_observer(once & half)["accuracy"] for half in (early, ~early))
        both = ~np.isnan(first + second)
        if not both.any():
            return as_table("learning")
        halves = {"first_half": first[both].mean(), "second_half": second[both].mean()}
        row = {"observers": int(both.sum())} | halves | mean(second - first).as_difference()
        return as_table("learning", [row])

    def blocks(self) -> pd.DataFrame:
        block, once = self.trials["block"].to_numpy(), (self.trials["attempt"] == 1).to_numpy()
        rows = [
            {"block": number} | _performance(self.by_observer(once & (block == number)))
            for number in np.unique(block[once])
        ]
        return as_table("blocks", rows)

    def response_rates(self, gives_target: dict[str, np.ndarray]) -> pd.DataFrame:
        """For people, and for each model given the items on which it gives the target response."""
        truth = self.experiment.task.target_is_correct(self.experiment.items)
        cells = list(_answer_cells(self.experiment))
        rows = []
        for cell, items in cells if self.overall["trials"] else []:
            scores = self.by_observer(items[self._item])
            people = mean(scores["rate"]).between(0, 1).columns("rate")
            accuracy = mean(scores["accuracy"]).value
            rows.append(cell | people | {"responder": "people", "accuracy": accuracy})
        for model, target in gives_target.items():
            rows += [
                cell
                | {"responder": model, "rate": target[items].mean()}
                | {"accuracy": (target == truth)[items].mean()}
                for cell, items in cells
            ]
        return as_table("response_rates", rows)


def levels(experiment: Experiment) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each factor and level with a mask of its items, after all the items together."""
    items = experiment.items
    yield "overall", "all", np.ones(len(items), dtype=bool)
    for factor in experiment.task.factors:
        for level in sorted(items[factor].unique()):
            yield factor, level, (items[factor] == level).to_numpy()


def _answer_cells(experiment: Experiment) -> Iterator[tuple[dict[str, object], np.ndarray]]:
    everything = list(levels(experiment))
    answers = [each for each in everything if each[0] == "answer"] or everything[:1]
    for factor, level, items in everything:
        for _, answer, with_answer in answers if factor != "answer" else []:
            if count := int((chosen := items & with_answer).sum()):
                yield {"factor": factor, "level": level, "answer": answer, "items": count}, chosen


def _performance(scores: Scores) -> dict[str, float]:
    answered, shown = scores["answered"].sum(), scores["shown"].sum()
    return {
        "observers": int(np.count_nonzero(scores["answered"])),
        "trials": int(answered),
        **mean(scores["accuracy"]).between(0, 1).columns("accuracy"),
        **mean(scores["d_prime"]).columns("d_prime"),
        **mean(scores["rt_ms"]).between(0, np.inf).columns("rt_ms"),
        "miss_share": float(share(shown - answered, shown)),
    }
