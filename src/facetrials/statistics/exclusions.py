"""The exclusion rules of `[analysis]`, and their log."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from facetrials.statistics.columns import as_table
from facetrials.study.sessions import Session
from facetrials.study.settings.analysis import AnalysisSettings

# With fewer answers, an honest observer at 75% would fail to beat chance over 1 time in 100.
MIN_ANSWERS_TO_JUDGE = 60
_CHANCE_ALPHA = 0.05


def apply_exclusions(
    sessions: Sequence[Session], trials: pd.DataFrame, rules: AnalysisSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials with `excluded`, which is "" or the first rule that applies; and the log."""
    excluded = np.full(len(trials), "", dtype=object)
    rows_of = trials.groupby("session").indices
    values = {
        name: trials[name].to_numpy(float, na_value=np.nan)
        for name in ("practice", "correct", "rt_ms", "dropped_frames", "remaining")
    }
    log = []
    for session in sessions:
        rows = rows_of.get(session.folder.name, np.array([], dtype=int))
        main = rows[values["practice"][rows] == 0]
        own = {name: column[main] for name, column in values.items()}
        who = {"participant": session.record.participant, "session": session.folder.name}
        if failed := list(_session_rules(session, own, rules)):
            excluded[rows] = failed[0][0]
            log += [
                who | {"rule": rule, "scope": "session", "trials": len(main), "detail": detail}
                for rule, detail in failed
            ]
            continue
        for rule, bad, problem in _trial_rules(session, own, rules):
            if len(hit := main[bad & (excluded[main] == "")]):
                excluded[hit] = rule
                detail = f"{problem} Trials: {' '.join(map(str, trials['trial'].iloc[hit]))}."
                log.append(
                    who | {"rule": rule, "scope": "trials", "trials": len(hit), "detail": detail}
                )
    marked = trials.assign(excluded=pd.Series(excluded, index=trials.index, dtype="str"))
    return marked, as_table("exclusions", log)


def is_finished(session: Session, remaining: np.ndarray) -> bool:
    """Also if it was stopped after its last trial, on the closing screen."""
    return session.record.finished or bool(len(remaining) and remaining[-1] == 0)


def _session_rules(
    session: Session, trials: dict[str, np.ndarray], rules: AnalysisSettings
) -> Iterator[tuple[str, str]]:
    shown, right = len(trials["correct"]), int(np.nansum(trials["correct"]))
    answered = int(np.count_nonzero(~np.isnan(trials["correct"])))
    if session.record.participant.casefold() in map(str.casefold, rules.exclude_participants):
        yield "exclude_participants", "Listed in the settings."
    if rules.exclude_unfinished and not is_finished(session, trials["remaining"]):
        yield "exclude_unfinished", f"Stopped after {shown} of {len(session.record.items)} trials."
    if shown and (shown - answered) / shown > rules.max_miss_share:
        yield "max_miss_share", f"No answer on {shown - answered} of {shown} trials."
    judged = rules.exclude_at_chance and answered >= MIN_ANSWERS_TO_JUDGE
    if judged and (p := bdtrc(right - 1, answered, 0.5)) > _CHANCE_ALPHA:
        swapped = " So few suggests swapped keys." if p > 0.999 else ""
        finding = f"Right on {right} of {answered}, no better than guessing (p = {p:.2f})."
        yield "exclude_at_chance", finding + swapped


def _trial_rules(
    session: Session, trials: dict[str, np.ndarray], rules: AnalysisSettings
) -> Iterator[tuple[str, np.ndarray, str]]:
    if session.record.source != "rehearsal":  # paced by the clock, on any screen
        most = rules.max_dropped_frames
        yield "max_dropped_frames", trials["dropped_frames"] > most, f"Over {most} frames dropped."
    least = rules.min_rt_ms
    yield "min_rt_ms", trials["rt_ms"] < least, f"Answered in under {least:g} ms."
