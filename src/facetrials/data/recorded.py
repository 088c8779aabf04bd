"""A `Dataset` from one of the study's own experiments: its items, sessions and distances."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from facetrials.data.description import describe
from facetrials.data.load import session_trials
from facetrials.data.selection import Selection, require_joinable
from facetrials.data.tables_to_dataset import make_dataset
from facetrials.dataset import Components, Dataset
from facetrials.designs.experiment import Experiment, make_task
from facetrials.statistics.exclusions import is_finished
from facetrials.study.distances import DistanceTable
from facetrials.study.images import photograph_id
from facetrials.study.sessions import Session


def recorded_dataset(
    experiment: Experiment, table: DistanceTable, selection: Selection | None = None
) -> Dataset:
    """Without a selection it has only the items, as for planning."""
    sessions, notes = (selection.sessions, selection.set_aside) if selection else ([], [])
    require_joinable(sessions, experiment, table)
    trials = session_trials(sessions)
    rows, columns = np.divmod(np.arange(len(table.samples) * len(table.tests)), len(table.tests))
    distances = pd.DataFrame(
        {"image_a": np.array(table.samples)[rows], "image_b": np.array(table.tests)[columns]}
        | {m: v.ravel() for m, v in table.matrices.items()}
    )
    images = pd.Series(list(dict.fromkeys([*table.samples, *table.tests])))
    of = experiment.manifest.set_index("image").loc[images.map(photograph_id)].reset_index()
    components = {}
    for space, w in table.pca.items():
        weights = pd.DataFrame(np.vstack([w.samples, w.tests]), [*table.samples, *table.tests])
        components[space] = Components(
            weights[~weights.index.duplicated()],
            w.deviations,
            w.explained,
            experiment.settings.models.first_component,
        )
    return make_dataset(
        trials,
        distances,
        items=experiment.items,
        observers=_observers(sessions, trials),
        images=of.assign(
            image=images,
            form=of["condition"] + images.map(lambda i: i.removeprefix(photograph_id(i))),
        ),
        factors=experiment.task.factors,
        components=components,
        phases=_phases(experiment, sessions),
        about=describe(experiment, sessions, list(table.matrices), notes),
    )


def _observers(sessions: Sequence[Session], trials: pd.DataFrame) -> pd.DataFrame:
    remaining = trials.groupby("session")["remaining"].last()
    rows = [
        (
            s.folder.name,
            s.record.participant,
            int(is_finished(s, remaining.reindex([s.folder.name]).dropna().to_numpy())),
            len(s.record.items),
            s.record.sittings[-1].pacing if s.record.sittings else "",
            s.record.sittings[-1].refresh_hz if s.record.sittings else np.nan,
        )
        for s in sessions
    ]
    return pd.DataFrame(
        rows, columns=["session", "participant", "finished", "planned", "pacing", "refresh_hz"]
    )


def _phases(experiment: Experiment, sessions: Sequence[Session]) -> dict[str, float]:
    """As the sessions recorded them, which may not be as they are set now."""
    one_each = {session.record.protocol: session for session in sessions}.values()
    tasks = [make_task(s.record.settings, s.folder / "session.json") for s in one_each]
    asked = pd.DataFrame([task.settings.phases for task in tasks or [experiment.task]])
    return {
        phase: float(ms.iloc[0]) if ms.nunique(dropna=False) == 1 else np.nan
        for phase, ms in asked.items()
    }
