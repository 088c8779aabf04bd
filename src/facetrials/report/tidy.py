"""The analyst's table: each trial joined to every model's evidence."""

import pandas as pd

from facetrials.report.codebook import EVIDENCE, tidy_meanings
from facetrials.report.labels import faces_origin
from facetrials.statistics.results import Results


def tidy_trials(results: Results) -> pd.DataFrame:
    """One row for each showing of a main item, with `evidence_<model>` for every model."""
    experiment, task = results.experiment, results.experiment.task
    trials = results.trials[results.trials["practice"] == 0]
    # Only described columns, so that notes typed into a trials file go no further.
    described = list(tidy_meanings(task))
    in_order = dict.fromkeys([*(name for name in trials if name in described), *described])
    trials = trials.reindex(columns=list(in_order))

    items = experiment.items.set_index("item")
    truth = pd.Series(task.target_is_correct(experiment.items), items.index, dtype=int)
    trials = trials.assign(
        faces_origin=faces_origin(results),
        identity=trials["item"].map(experiment.identities(items["sample"])),
        target=(trials["correct"] == trials["item"].map(truth)).astype("Int64"),
        analysed=(trials["correct"].notna() & (trials["excluded"] == "")).astype(int),
    )
    return trials.join(results.evidence.add_prefix(EVIDENCE), on="item").reset_index(drop=True)
