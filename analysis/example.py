"""A start for your own analysis. Run `facetrials analyze`, then this, in the study's folder."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

tables = sorted(Path("analysis/results").glob("*/trials.csv"))
if not tables:
    raise SystemExit("There are no results here. Run `facetrials analyze` in the study's folder.")

for path in tables:
    # Ids are text: read as a number, 007 would become 7. codebook.csv explains every column.
    trials = pd.read_csv(path, dtype={"participant": str, "session": str, "item": str})
    trials = trials[trials["analysed"] == 1]
    if trials.empty:
        continue
    print(f"\n{path.parent.name} ({trials['source'].iloc[0]} data)")

    # Each observer's mean first, so that all count equally.
    factors = pd.read_csv(path.with_name("conditions.csv"), dtype=str)["factor"].unique()
    for factor in trials.columns.intersection(factors):
        by_observer = trials.groupby([factor, "session"])["correct"].mean()
        print(by_observer.groupby(factor).mean().round(3).to_string())

    # The report's r²: fit each item's counts, and correlate fitted and observed proportions.
    items = trials.groupby("item")
    targets, answers = items["target"].sum(), items.size()
    # Each item is one row for its target responses and one for the others, weighted by the counts.
    outcome, counts = np.repeat([1, 0], len(answers)), np.r_[targets, answers - targets]
    regression = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-10, max_iter=1000)
    # Beyond the right answer, each answer has its own intercept and its own mean.
    target_is_right = (trials["target"] == trials["correct"]).groupby(trials["item"]).first()
    for measure, kind in {"r2": answers > 0, "r2_beyond": target_is_right}.items():
        for column in trials.filter(regex="^evidence_"):
            evidence = items[column].first()
            z_scores = (evidence - evidence.mean()) / (evidence.std() or 1)
            predictors = pd.get_dummies(kind, dtype=float).join(z_scores).to_numpy()
            regression.fit(np.r_[predictors, predictors], outcome, counts)
            fitted = regression.predict_proba(predictors)[:, 1]
            rates = pd.DataFrame({"fitted": fitted, "observed": targets / answers})
            r = (rates - rates.groupby(kind).transform("mean")).corr().iloc[0, 1]
            print(f"{measure} {r**2:.4f} {column.removeprefix('evidence_')}")
