"""The quality of the sessions: each one's performance, and how well displays kept time."""

import numpy as np
import pandas as pd

from facetrials.statistics.answers import Answers
from facetrials.statistics.columns import as_table


def observer_table(everyone: Answers, log: pd.DataFrame) -> pd.DataFrame:
    """Each session as it was recorded, before any trial is excluded."""
    observers = everyone.dataset.observers
    scores = pd.DataFrame({name: values[:, 0] for name, values in everyone.by_observer().items()})
    reasons = log[log["scope"] == "session"].groupby("session")["rule"].first()
    table = scores.assign(
        **observers[observers.columns.intersection(["participant", "session", "finished"])],
        excluded=observers["session"].map(reasons.to_dict()).astype("str").fillna(""),
        trials=scores["shown"].astype(int),
        answered=scores["answered"].astype(int),
    )
    if "dropped_frames" in everyone.dataset.trials:
        dropped = np.nan_to_num(everyone.numbers("dropped_frames"))
        for name, values in {"dropped_frames": dropped, "trials_with_drops": dropped > 0}.items():
            table[name] = np.bincount(everyone.observer, values, len(table)).astype(int)
    return as_table("observers", table)


def timing_table(answers: Answers) -> pd.DataFrame:
    rows = [
        {
            "phase": phase,
            "requested_ms": requested_ms,
            "trials": shown.count(),
            "mean_ms": shown.mean(),
            "sd_ms": shown.std(),
            "min_ms": shown.min(),
            "max_ms": shown.max(),
        }
        for phase, requested_ms in answers.dataset.phases.items()
        if (shown := pd.Series(answers.numbers(phase))).count()
    ]
    return as_table("timing", rows)
