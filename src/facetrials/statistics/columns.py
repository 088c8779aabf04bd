"""The columns of each table of results, in order, and what they mean.

Intervals are 95%. A rate is the proportion of the task's target response: "correct" in
match-to-sample, "different" in same–different.
"""

from typing import Any

import pandas as pd

_MODEL = {"model": "The image model."}
_LEVEL = {
    "factor": "The item column that trials are grouped by, or `overall`.",
    "level": "Its value, or `all`.",
}
_SESSION = {
    "participant": "The observer's id.",
    "session": "The session, as in the table of trials.",
}


def _interval(name: str, over: str) -> dict[str, str]:
    return {
        f"{name}_low": f"Lower end of the 95% interval of `{name}`, {over}.",
        f"{name}_high": f"Upper end of the 95% interval of `{name}`, {over}.",
    }


_OVER_OBSERVERS = "by Student's t over observers"
_OVER_IDENTITIES = "by a bootstrap over face identities"
_PERFORMANCE = {
    "observers": "Observers with an answered trial here.",
    "trials": "Answered trials.",
    "accuracy": "Proportion correct: the mean over observers.",
    **_interval("accuracy", _OVER_OBSERVERS),
    "d_prime": "z(hits) − z(false alarms), with rates as (k + 0.5)/(n + 1): mean over observers.",
    **_interval("d_prime", _OVER_OBSERVERS),
    "rt_ms": "Response time of answered trials: the mean of the observers' means.",
    **_interval("rt_ms", _OVER_OBSERVERS),
    "miss_share": "Proportion of the trials shown that got no answer.",
}

COLUMNS: dict[str, dict[str, str]] = {
    "models": {
        **_MODEL,
        "accuracy": "Proportion of items that the model gets right, at `threshold`.",
        "r2": "Squared correlation of the items' observed rates and a logistic fit to evidence.",
        "p": "The larger of `p_within` and the textbook p-value of `r2`: a model must pass both.",
        "p_within": "How often unrelated evidence, alike in each design cell, reaches this `r2`.",
        "p_holm": "`p`, corrected by Holm's method for the number of models.",
        "p_method": "Of `p_within`: `relabelling`, or `jackknife` if only the items' pairs exist.",
        **_interval("r2", _OVER_IDENTITIES),
        "r2_chance": "Mean `r2` with identities relabelled: what the design's cells alone give.",
        "r_within": "Correlation of evidence and rates within design cells, as `p_within` tests.",
        "ceiling": "The r² that the true model could expect with this many observers.",
        "share_of_ceiling": "`r2` divided by `ceiling`.",
        "intercept": "Of the fit: rate = 1 / (1 + exp(−intercept − slope × evidence)).",
        "slope": "Of the fit. If negative, people do the opposite of what the model predicts.",
        "r2_all_components": "For a PCA model, `r2` with the first components kept too.",
        "kappa": "Cohen's κ between the model's errors and an observer's: mean over observers.",
        **_interval("kappa", _OVER_OBSERVERS),
        "threshold": "Evidence above this gives the target response. If free: the most accurate.",
        "d_prime": "The model's d′ at `threshold`, where that is free.",
        "accuracy_cv": "Accuracy on each sample identity, at the threshold best for the others.",
        "accuracy_chance": "Mean accuracy of the best threshold when answers are shuffled.",
        "accuracy_chance_95": "The 95th percentile of that accuracy.",
        "d_prime_best": "The highest d′ of any threshold.",
        "threshold_d_prime": "The threshold that gives `d_prime_best`.",
        "accuracy_d_prime": "The accuracy at `threshold_d_prime`.",
        "observers": "Observers in the fit.",
        "relabellings": "How many are behind `p_within`: the setting, or 40 a model if more.",
    },
    "comparisons": {
        "model_a": "The model with the higher r².",
        "model_b": "The other model.",
        "difference": "r² of `model_a` less that of `model_b`.",
        **_interval("difference", _OVER_IDENTITIES),
        "p": "Two-sided p-value of the difference, from the same bootstrap.",
        "p_holm": "`p`, corrected by Holm's method for the number of pairs.",
    },
    "items": {  # after the columns of items.csv
        "answered": "Observers who answered this item.",
        "accuracy": "Proportion of them who were right.",
        "rate": "Proportion of them who gave the target response.",
        "rt_ms": "Their mean response time.",
    },
    "disagreements": {  # followed by the other columns of items.csv
        **_MODEL,
        "rank": "1 is the item on which people and this model differ most.",
        "item": "The item's id.",
        "difference": "`accuracy` less `model_correct`: positive where people do better.",
        "accuracy": "Proportion of observers who were right.",
        "model_correct": "1 if the model is right at its threshold, else 0.",
        "evidence": "The model's evidence for the target response.",
        "rate": "Proportion of observers who gave the target response.",
        "fitted": "The rate that the model's logistic fit predicts.",
        "residual": "`rate` less `fitted`.",
    },
    "conditions": {**_LEVEL, **_PERFORMANCE},
    "condition_tests": {
        "factor": "The item column whose levels are compared.",
        "level_a": "One level.",
        "level_b": "The other.",
        "difference": "Accuracy in `level_a` less that in `level_b`: mean over observers.",
        **_interval("difference", "over both observers and face identities"),
        "t": "`difference` divided by its standard error over both.",
        "df": "Its degrees of freedom: the fewer of observers and sample identities, less 1.",
        "p": "Its two-sided p-value: would the levels differ with other observers and other faces?",
        "p_holm": "`p`, corrected by Holm's method within the factor.",
        "t_paired": "The paired t statistic over observers alone.",
        "df_paired": "Its degrees of freedom.",
        "p_paired": "Its two-sided p-value, which speaks of these very photographs only.",
        "p_paired_holm": "`p_paired`, corrected by Holm's method within the factor.",
    },
    "response_rates": {
        "responder": "`people` (simulated ones too: see `source`), or a model's name.",
        **_LEVEL,
        "answer": "The correct answer, where items have one of their own; else `all`.",
        "items": "Items in this cell.",
        "rate": "Proportion of target responses. For people, the mean over observers.",
        **_interval("rate", _OVER_OBSERVERS),
        "accuracy": "Proportion correct.",
    },
    "learning": {
        "observers": "Observers with answers in both halves.",
        "first_half": "Mean accuracy in the first half of the main trials, repeats left out.",
        "second_half": "Mean accuracy in the second half.",
        "difference": "`second_half` less `first_half`.",
        **_interval("difference", _OVER_OBSERVERS),
        "t": "The paired t statistic.",
        "df": "Its degrees of freedom.",
        "p": "Its two-sided p-value.",
    },
    "blocks": {"block": "The block's number.", **_PERFORMANCE},
    "windows": {
        **_MODEL,
        "first": "The window's first component, counting from 1.",
        "last": "Its last component.",
        "r2": "The model's r² from these components alone.",
    },
    "best_windows": {
        **_MODEL,
        "first": "The best window's first component.",
        "last": "Its last component.",
        "r2": "Its r², which choosing the best of many inflates.",
        "r2_cv": "r² on held-out identities, with window and fit chosen on the others.",
        "r2_chance": "Mean r² of the best window with identities relabelled.",
        "r2_chance_95": "The 95th percentile of that r².",
        "p": "How often the best window reaches `r2` with identities relabelled.",
        "ceiling": "The r² that the true model could expect with this many observers.",
        "variance_explained": "Share of the training variance in all the components computed.",
    },
    "observers": {
        **_SESSION,
        "excluded": "Why the whole session is left out. Empty if it is included.",
        "finished": "1 if the session ran to its end, else 0.",
        "trials": "Main trials shown, repeats included.",
        "answered": "Main trials answered.",
        "accuracy": "Proportion of those that were right.",
        "d_prime": "z(hits) − z(false alarms), with rates as (k + 0.5)/(n + 1).",
        "rt_ms": "Mean response time.",
        "miss_share": "Proportion of the trials shown that got no answer.",
        "dropped_frames": "Frames dropped during main trials.",
        "trials_with_drops": "Main trials with a dropped frame.",
    },
    "exclusions": {
        **_SESSION,
        "rule": "The setting in [analysis] that applied.",
        "scope": "`session` if all of it is left out, else `trials`.",
        "trials": "Main trials removed.",
        "detail": "What was found.",
    },
    "with_and_without": {
        "measure": "observers, trials, accuracy, d_prime, rt_ms, split_half_r2, ceiling, r2 or p.",
        "model": "The model, for r2 and p. Empty otherwise.",
        "with_exclusions": "The value as reported everywhere else.",
        "without_exclusions": "The value from every answered main trial of the chosen sessions.",
    },
    "timing": {
        "phase": "The phase's key in [timing].",
        "requested_ms": "Its duration in the sessions' settings. Empty if they differ.",
        "trials": "Main trials with a measured duration.",
        "mean_ms": "Mean measured duration.",
        "sd_ms": "Its standard deviation.",
        "min_ms": "The shortest.",
        "max_ms": "The longest.",
    },
}

# The last column of every file of results, so that no file loses its label when passed on.
SOURCE = "Whose data: `participant`, `rehearsal` or `simulated`. Empty without sessions."


def as_table(name: str, rows: Any = ()) -> pd.DataFrame:
    """The named table with all its columns, in order. Those that the rows lack are NaN."""
    return pd.DataFrame(rows).reindex(columns=list(COLUMNS[name])).reset_index(drop=True)
