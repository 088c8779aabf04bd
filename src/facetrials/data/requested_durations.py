"""The durations that sessions asked for, which may not be those that are set now."""

from collections.abc import Sequence

import pandas as pd

from facetrials.designs.experiment import Experiment, make_task
from facetrials.study.sessions import Session
from facetrials.study.settings.experiment import Settings
from facetrials.study.settings.factors import cross


def requested_durations(
    experiment: Experiment, sessions: Sequence[Session]
) -> tuple[dict[str, float], pd.DataFrame]:
    """A `Dataset`'s `phases` and `requested`. Without sessions, they are the experiment's."""
    one_each = {session.record.protocol: session for session in sessions}
    by_protocol = {
        protocol: make_task(session.record.settings, session.record_file).settings
        for protocol, session in one_each.items()
    } or {"": experiment.settings}
    asked = pd.DataFrame([settings.phases for settings in by_protocol.values()])
    phases = asked.iloc[0].where(asked.nunique(dropna=False) == 1).astype(float)
    cells = [
        {"protocol": protocol} | cell | settings.timing_in(cell).durations
        for protocol, settings in by_protocol.items()
        for cell in cross(_timed_factors(settings))
    ]
    requested = pd.DataFrame(cells)
    numbers = requested[phases.index].apply(pd.to_numeric, errors="coerce")  # not "until-answer"
    keys = requested[[column for column in requested if not column.endswith("_ms")]]
    return {str(phase): ms for phase, ms in phases.items()}, keys.join(numbers)


def _timed_factors(settings: Settings) -> dict[str, list[str]]:
    crossed = settings.crossed.items()
    return {f: list(levels) for f, levels in crossed if any(x.timing for x in levels.values())}
