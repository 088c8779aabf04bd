"""What people did: accuracy, d′, response times and misses, overall and by level."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from facetrials.dataset import Dataset
from facetrials.statistics.answers import Answers, Scores
from facetrials.statistics.columns import as_table
from facetrials.statistics.means import mean, share

_MOST_BLOCKS = 100


def performance(scores: Scores, level: int = 0) -> dict[str, float]:
    """Means over observers, from observers × levels."""
    scores = {name: values[:, level] for name, values in scores.items()}
    answered, shown = scores["answered"].sum(), scores["shown"].sum()
    return {
        "observers": int(np.count_nonzero(scores["answered"])),
        "trials": int(answered),
        **mean(scores["accuracy"]).between(0, 1).columns("accuracy"),
        **mean(scores["d_prime"]).columns("d_prime"),
        **mean(scores["rt_ms"]).between(0, np.inf).columns("rt_ms"),
        "miss_share": float(share(shown - answered, shown)),
    }


def median_rt_ms(answers: Answers) -> float:
    timed = answers.tallies["rt_ms"][answers.tallies["timed"]]
    return float(np.median(timed)) if len(timed) else np.nan


def item_table(answers: Answers) -> pd.DataFrame:
    counts, items = as_table("items", answers.by_item), answers.dataset.items
    own = items.drop(columns=counts.columns, errors="ignore")
    return pd.concat([own, counts.astype({"answered": int})], axis=1)


def condition_table(answers: Answers) -> pd.DataFrame:
    rows = [{"factor": "overall", "level": "all"} | performance(answers.by_observer())]
    for factor in answers.dataset.factors:
        codes, levels = answers.levels(factor)
        scores = answers.by_observer(codes, len(levels))
        rows += [
            {"factor": factor, "level": level} | performance(scores, place)
            for place, level in enumerate(levels)
        ]
    return as_table("conditions", [row for row in rows if row["trials"]])


def _first_showings(answers: Answers) -> np.ndarray:
    return ~(answers.numbers("attempt") > 1)


def learning_table(answers: Answers) -> pd.DataFrame:
    """Each observer's first half against their second, where the order of the trials is known."""
    trial, observers = answers.numbers("trial"), answers.dataset.observers
    if "planned" in observers:
        middle = observers["planned"].to_numpy(float)[answers.observer] // 2
    else:
        middle = pd.Series(trial).groupby(answers.observer).transform("median").to_numpy()
    half = np.where(_first_showings(answers) & ~np.isnan(trial), trial > middle, -1)
    first, second = answers.by_observer(half, 2)["accuracy"].T
    both = ~np.isnan(first + second)
    if not both.any():
        return as_table("learning")
    halves = {"first_half": first[both].mean(), "second_half": second[both].mean()}
    row = {"observers": int(both.sum())} | halves | mean(second - first).as_difference()
    return as_table("learning", [row])


def block_table(answers: Answers) -> pd.DataFrame:
    block = np.where(_first_showings(answers), answers.numbers("block"), np.nan)
    codes, numbers = pd.factorize(block, sort=True)
    if not 0 < len(numbers) <= _MOST_BLOCKS:
        return as_table("blocks")
    scores = answers.by_observer(codes, len(numbers))
    rows = [{"block": int(n)} | performance(scores, place) for place, n in enumerate(numbers)]
    return as_table("blocks", rows)


def response_rates(answers: Answers, gives_target: dict[str, np.ndarray]) -> pd.DataFrame:
    """For people, and for each model given the items on which it gives the target response."""
    dataset = answers.dataset
    truth, cells = dataset.judgement.target_is_correct(dataset.items), list(_answer_cells(dataset))
    rows = []
    for labels, cell_of in cells if answers.tallies["answered"].any() else []:
        scores = answers.by_observer(cell_of[answers.item], len(labels))
        for place, cell in enumerate(labels):
            people = mean(scores["rate"][:, place]).between(0, 1).columns("rate")
            accuracy = mean(scores["accuracy"][:, place]).value
            rows.append(cell | people | {"responder": "people", "accuracy": accuracy})
    for model, target in gives_target.items():
        rows += [
            cell
            | {"responder": model, "rate": target[cell_of == place].mean()}
            | {"accuracy": (target == truth)[cell_of == place].mean()}
            for labels, cell_of in cells
            for place, cell in enumerate(labels)
        ]
    return as_table("response_rates", rows)


def _answer_cells(dataset: Dataset) -> Iterator[tuple[list[dict[str, object]], np.ndarray]]:
    """Overall and for each factor of the items: its cells of level and answer, and each item's."""
    items = dataset.items
    answer = items["answer"] if dataset.judgement.same_different else "all"
    factors = {factor: items[factor] for factor in dataset.item_factors if factor != "answer"}
    for factor, level in ({"overall": "all"} | factors).items():
        cells = pd.DataFrame({"level": level, "answer": answer}, items.index).groupby(
            ["level", "answer"]
        )
        labels = [
            {"factor": factor, "level": level, "answer": answer, "items": count}
            for (level, answer), count in cells.size().items()
        ]
        yield labels, cells.ngroup().to_numpy()
