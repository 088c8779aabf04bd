"""A start for your own analysis. Run `facetrials analyze`, then this, in the study's folder."""

from pathlib import Path

import pandas as pd
import statsmodels.api as sm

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
    counts = pd.concat([targets, answers - targets], axis=1)
    # Beyond the right answer, each answer has its own intercept and its own mean.
    target_is_right = (trials["target"] == trials["correct"]).groupby(trials["item"]).first()
    for measure, kind in {"r2": answers > 0, "r2_beyond": target_is_right}.items():
        for column in trials.filter(regex="^evidence_"):
            evidence = items[column].first()
            predictors = pd.get_dummies(kind, dtype=float).join(evidence / evidence.abs().max())
            fit = sm.GLM(counts, predictors, sm.families.Binomial()).fit()
            rates = pd.DataFrame({"fitted": fit.fittedvalues, "observed": targets / answers})
            r = (rates - rates.groupby(kind).transform("mean")).corr().iloc[0, 1]
            print(f"{measure} {r**2:.4f} {column.removeprefix('evidence_')}")
