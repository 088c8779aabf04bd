"""The quality of the sessions: each one's performance, and how well displays kept time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from facetrials.statistics.behaviour import Behaviour
from facetrials.statistics.columns import as_table
from facetrials.statistics.exclusions import is_finished
from facetrials.study.sessions import Session


def observer_table(
    sessions: Sequence[Session], everyone: Behaviour, log: pd.DataFrame
) -> pd.DataFrame:
    """Each session as it was recorded, before any trial is excluded."""
    scores, trials = everyone.by_observer(), everyone.trials
    rows_of = trials.groupby("session").indices
    dropped, remaining = trials["dropped_frames"].to_numpy(), trials["remaining"].to_numpy()
    reasons = log[log["scope"] == "session"].groupby("session")["rule"].first()
    rows = []
    for place, session in enumerate(sessions):
        name = session.folder.name
        own = rows_of.get(name, np.array([], dtype=int))
        rows.append(
            {measure: values[place] for measure, values in scores.items()}
            | {
                "participant": session.record.participant,
                "session": name,
                "excluded": reasons.get(name, ""),
                "finished": int(is_finished(session, remaining[own])),
                "trials": len(own),
                "answered": int(scores["answered"][place]),
                "dropped_frames": int(dropped[own].sum()),
                "trials_with_drops": int(np.count_nonzero(dropped[own])),
            }
        )
    return as_table("observers", rows)


def timing_table(sessions: Sequence[Session], trials: pd.DataFrame) -> pd.DataFrame:
    timings = pd.DataFrame([session.record.settings["timing"] for session in sessions])
    rows = [
        {
            "phase": phase,
            "requested_ms": requested.iloc[0] if requested.nunique() == 1 else np.nan,
            "trials": trials[phase].count(),
            "mean_ms": trials[phase].mean(),
            "sd_ms": trials[phase].std(),
            "min_ms": trials[phase].min(),
            "max_ms": trials[phase].max(),
        }
        for phase, requested in timings.items()
        if phase in trials and trials[phase].count()
    ]
    return as_table("timing", rows)
