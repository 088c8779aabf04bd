"""Main trials as arrays, counted by observer, by item or in any other way."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from facetrials.dataset import Dataset
from facetrials.statistics.detection import d_prime, forced_choice_d_prime
from facetrials.statistics.means import share
from facetrials.study.metrics import Floats

Scores = dict[str, Floats]  # measure -> its value in each group


@dataclass(frozen=True)
class Answers:
    """Some of a dataset's main trials, misses among them. Each session is one observer."""

    dataset: Dataset
    rows: np.ndarray  # their places in `dataset.trials`
    observer: np.ndarray  # for each, its row of `dataset.observers`
    item: np.ndarray  # and of `dataset.items`
    tallies: dict[str, np.ndarray]  # what each adds to each count

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        rows = np.flatnonzero(dataset.trials["practice"] == 0)
        trials = dataset.trials.iloc[rows]
        observer = pd.Index(dataset.observers["session"]).get_indexer(trials["session"])
        item = pd.Index(dataset.items["item"]).get_indexer(trials["item"])
        answered = trials["correct"].notna().to_numpy()
        right = trials["correct"].to_numpy(float, na_value=0) == 1
        truth = dataset.judgement.target_is_correct(dataset.items)[item]
        is_signal = truth if dataset.judgement.same_different else _second_answer(trials)
        rt_ms = _numbers(trials, "rt_ms")
        timed = answered & ~np.isnan(rt_ms)
        tallies = {
            "shown": np.ones(len(trials), bool),
            "answered": answered,
            "right": right,
            "targets": answered & (right == truth),
            "signals": answered & is_signal,
            "hits": is_signal & right,
            "false_alarms": answered & ~is_signal & ~right,
            "timed": timed,
            "rt_ms": np.where(timed, rt_ms, 0),
            "timed_right": timed & right,
            "rt_correct_ms": np.where(timed & right, rt_ms, 0),
        }
        return cls(dataset, rows, observer, item, tallies)

    def only(self, chosen: np.ndarray) -> Self:
        if chosen.all():
            return self
        tallies = {name: values[chosen] for name, values in self.tallies.items()}
        rows, observer, item = self.rows[chosen], self.observer[chosen], self.item[chosen]
        return type(self)(self.dataset, rows, observer, item, tallies)

    def numbers(self, column: str) -> Floats:
        """NaN throughout if the trials have no such column."""
        return _numbers(self.dataset.trials, column)[self.rows]

    def levels(self, factor: str) -> tuple[np.ndarray, list[str]]:
        """Each trial's level as a number, and the levels' names. An empty level is −1."""
        if factor not in self._levels:
            values = self.dataset.trials[factor].iloc[self.rows]
            present = set(values.unique()) - {""}
            ordered = [name for name in self.dataset.levels.get(factor, ()) if name in present]
            names = [*ordered, *sorted(present.difference(ordered))]
            self._levels[factor] = pd.Index(names, dtype="str").get_indexer(values), names
        return self._levels[factor]

    @cached_property
    def _levels(self) -> dict[str, tuple[np.ndarray, list[str]]]:
        return {}

    def varies_within_observers(self, factor: str) -> bool:
        codes = self.levels(factor)[0]
        return bool(((codes >= 0) & (codes != self.observer_levels(factor)[self.observer])).any())

    def observer_levels(self, factor: str) -> np.ndarray:
        """Each observer's level of a factor that is between observers, or −1."""
        levels = np.full(len(self.dataset.observers), -1)
        np.maximum.at(levels, self.observer, self.levels(factor)[0])
        return levels

    def scores(self, group: np.ndarray, groups: int) -> Scores:
        """Counts and measures for each group of trials. Trials of group −1 are left out."""
        n: Scores = {
            name: np.bincount(group + 1, values, groups + 1)[1:].astype(float)
            for name, values in self.tallies.items()
        }
        return n | {
            "accuracy": share(n["right"], n["answered"]),
            "rate": share(n["targets"], n["answered"]),
            "d_prime": self.d_prime(n),
            "rt_ms": share(n["rt_ms"], n["timed"]),
            "rt_correct_ms": share(n["rt_correct_ms"], n["timed_right"]),
            "miss_share": share(n["shown"] - n["answered"], n["shown"]),
        }

    def d_prime(self, n: Scores) -> Floats:
        """As the task has it (Macmillan and Creelman 2005). NaN if the task is not known."""
        alternatives = len(self.dataset.judgement.test_columns)
        if self.has_signal_and_noise:
            noises = n["answered"] - n["signals"]
            z = d_prime(n["hits"], n["signals"], n["false_alarms"], noises)
            return z / np.sqrt(2) if alternatives == 2 else z
        if alternatives:
            return forced_choice_d_prime(n["right"], n["answered"], alternatives)
        return np.full(np.shape(n["right"]), np.nan)

    @cached_property
    def has_signal_and_noise(self) -> bool:
        """Whether d′ comes from hits and false alarms, and not from the proportion correct."""
        judgement = self.dataset.judgement
        two_places = len(judgement.test_columns) == 2 and self.tallies["signals"].any()
        return judgement.same_different or bool(two_places)

    def by_observer(self, level: np.ndarray | None = None, levels: int = 1) -> Scores:
        """Observers × levels of each measure."""
        count = len(self.dataset.observers)
        group = self.observer if level is None else self.observer * levels + level
        found = self.scores(
            group if level is None else np.where(level < 0, -1, group), count * levels
        )
        return {name: values.reshape(count, levels) for name, values in found.items()}

    @cached_property
    def by_item(self) -> Scores:
        return self.scores(self.item, len(self.dataset.items))

    def counts(self, tally: str) -> sparse.csr_array:
        """Observers × items."""
        shape = len(self.dataset.observers), len(self.dataset.items)
        counted = self.tallies[tally]
        places = self.observer[counted], self.item[counted]
        return sparse.csr_array((np.ones(counted.sum()), places), shape)


def _numbers(trials: pd.DataFrame, column: str) -> Floats:
    if column not in trials:
        return np.full(len(trials), np.nan)
    return trials[column].to_numpy(float, na_value=np.nan)


def _second_answer(trials: pd.DataFrame) -> np.ndarray:
    """Where one of two places holds the match: whether it is the second."""
    codes, answers = pd.factorize(trials["answer"], sort=True) if "answer" in trials else ([], [])
    return np.equal(codes, 1) if len(answers) == 2 else np.zeros(len(trials), bool)
