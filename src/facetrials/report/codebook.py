"""What every column of an experiment's results means."""

from pathlib import Path
from typing import Any

import pandas as pd

from facetrials.designs.task import Task
from facetrials.statistics.columns import COLUMNS, SOURCE
from facetrials.statistics.paper_tables import METRICS
from facetrials.statistics.results import Results
from facetrials.study import trials

EVIDENCE = "evidence_"  # followed by the model's name
FACES_ORIGIN = "Whether the faces are `photographs`, `rendered` or `mixed`."

_SUMMARY = COLUMNS["conditions"] | {
    "observers": "Observers in the analysis.",
    "observers_excluded": "Sessions left out by a rule.",
    "trials": "Answered trials in the analysis.",
    "trials_excluded": "Answered trials left out by a rule.",
    "split_half_r2": "Mean r² of predicting half of the observers' item rates from the others'.",
    "split_half_se": "Its standard error from sampling the splits. 0 if all were used.",
    "splits": "How many splits were used.",
    "splits_exact": "1 if those were all the splits, else 0.",
    "ceiling": COLUMNS["models"]["ceiling"],
    "kappa": "Cohen's κ between two observers' errors: the mean over pairs.",
    "best_model": "The model with the highest r², of those with a positive slope.",
    "protocol": "The protocol version(s) analysed.",
    "visit": "1 for first sessions, 2 for first retests.",
    "simulation": "The model that drove the observers, if they are simulated.",
}


def recorded_meanings(task: Task[Any]) -> dict[str, str]:
    """The columns of a task's trials files."""
    book = trials.codebook(task.columns, type(task.settings.timing).model_fields)
    fallback = {name: f"The item's {name}." for name in task.item_columns}
    return fallback | {name: column.description for name, column in book.items()}


def tidy_meanings(task: Task[Any]) -> dict[str, str]:
    """The columns of the tidy table, but for the evidence."""
    return recorded_meanings(task) | {
        "session": "The name of the session's folder.",
        "excluded": "The rule that leaves this trial out of the analysis. Empty if none does.",
        "analysed": "1 if the trial was answered and not excluded, else 0. The report uses these.",
        "faces_origin": FACES_ORIGIN,
        "identity": "The person in the sample. Items that share one are not independent.",
        "target": f"1 if the response is “{task.outcome}”, which evidence speaks for, else 0. "
        "Empty for a miss.",
    }


def _meanings(results: Results, table: str) -> dict[str, str]:
    task = results.experiment.task
    if table == "trials":
        return tidy_meanings(task) | {
            EVIDENCE + model: f"The evidence of {model} for “{task.outcome}”: {task.evidence_is}."
            for model in results.evidence
        }
    if table.startswith("table-"):
        measure = table.rpartition("-")[2]
        own = {"measure": "How the images are represented."}
        for metric in METRICS:
            own[metric] = f"`{measure}` of models.csv, for the {metric} metric."
            own[f"{metric}_p"] = f"`p` of models.csv, for the {metric} metric."
    else:
        others = {"summary": _SUMMARY, "notes": {"note": "Something that a reader should know."}}
        own = (COLUMNS | others).get(table, {})
    of_items = {name: recorded_meanings(task)[name] for name in task.item_columns}
    return of_items | own | {"source": SOURCE}


def codebook(results: Results, folder: Path) -> pd.DataFrame:
    """A row for each column of each CSV in the folder of these results."""
    rows = []
    for path in sorted(folder.glob("*.csv"), key=lambda path: (path.stem != "trials", path.name)):
        meanings = _meanings(results, path.stem)
        rows += [(path.name, name, meanings.get(name)) for name in pd.read_csv(path, nrows=0)]
    return pd.DataFrame(rows, columns=["file", "column", "description"])
