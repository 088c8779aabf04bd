"""Each model as an observer: its threshold and accuracy, and where its errors meet people's."""

import numpy as np
import pandas as pd

from facetrials.statistics.columns import COLUMNS
from facetrials.statistics.detection import (
    best_thresholds,
    chance_accuracies,
    cross_validated_accuracy,
    kappa,
)
from facetrials.statistics.item_design import ItemDesign
from facetrials.statistics.logistic import Fit
from facetrials.statistics.means import mean
from facetrials.study.distances import Floats


def model_accuracy(design: ItemDesign, evidence: Floats) -> dict[str, float]:
    """Over all the items, whether or not anyone answered them."""
    task, settings = design.experiment.task, design.experiment.settings.analysis
    truth = task.target_is_correct(design.items)
    if task.threshold is not None:
        accuracy = float(np.mean((evidence > task.threshold) == truth))
        return {"accuracy": accuracy, "threshold": task.threshold}
    accurate, sensitive = best_thresholds(evidence, truth)
    by_chance = chance_accuracies(evidence, truth, settings.permutations, design.rng("answers"))
    return {
        "accuracy": accurate.accuracy,
        "threshold": accurate.value,
        "d_prime": accurate.d_prime,
        "accuracy_cv": cross_validated_accuracy(evidence, truth, design.people[0]),
        "accuracy_chance": float(by_chance.mean()),
        "accuracy_chance_95": float(np.quantile(by_chance, 0.95)),
        "d_prime_best": sensitive.d_prime,
        "threshold_d_prime": sensitive.value,
        "accuracy_d_prime": sensitive.accuracy,
    }


def error_consistency(people_right: Floats, model_right: np.ndarray) -> dict[str, float]:
    return mean(kappa(people_right, model_right[None])).between(-1, 1).columns("kappa")


def consistency_between_people(people_right: Floats) -> float:
    return mean(kappa(people_right, people_right)[np.triu_indices(len(people_right), 1)]).value


def disagreements(
    items: pd.DataFrame, models: pd.DataFrame, evidence: pd.DataFrame, truth: np.ndarray
) -> pd.DataFrame:
    """The answered items for each model, ranked by how far people's accuracy is from its own."""
    parts = []
    for model, threshold, *line in models[["model", "threshold", "intercept", "slope"]].values:
        x = evidence[model].to_numpy()
        right = ((x > threshold) == truth).astype(int)
        fitted = Fit(np.array(line[0]), np.array(line[1]), np.array(np.nan)).predict(x)
        part = items.assign(
            model=model,
            difference=items["accuracy"] - right,
            model_correct=right,
            evidence=x,
            fitted=fitted,
            residual=items["rate"] - fitted,
        )
        order = np.lexsort((-np.abs(x - threshold), -part["difference"].abs().round(12)))
        part = part.iloc[order].dropna(subset="accuracy")
        parts.append(part.assign(rank=np.arange(1, len(part) + 1)))
    own = items.columns.difference([*COLUMNS["items"], "item"], sort=False)
    return pd.concat(parts, ignore_index=True)[[*COLUMNS["disagreements"], *own]]
