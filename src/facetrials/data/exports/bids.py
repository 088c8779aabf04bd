"""The Brain Imaging Data Structure, for behavioural data."""

from importlib.metadata import version
from pathlib import Path

import pandas as pd

from facetrials.data.exports.shared import Dataset, Run
from facetrials.study.files import write_json, write_text
from facetrials.study.progress import track
from facetrials.study.tables import without_formulas

BIDS_VERSION = "1.10.0"


def write(dataset: Dataset, folder: Path) -> None:
    description = {
        "Name": dataset.name,
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "facetrials", "Version": version("facetrials")}],
        "ReferencesAndLinks": ["https://doi.org/10.1167/8.15.5"],
    }
    write_json(folder / "dataset_description.json", description)
    write_text(folder / "README.md", dataset.readme("code"))
    dataset.write_protocols(folder / "code")
    if dataset.extras.photographs:
        dataset.copy_images(folder / "stimuli")
    _write_participants(dataset, folder)
    for label in dataset.tasks:
        write_json(folder / f"task-{label}_beh.json", _sidecar(dataset, label))
    for run in track(dataset.runs, "Exporting sessions"):
        levels = [f"sub-{run.subject}", *([f"ses-{run.visit}"] if dataset.has_retests else [])]
        name = f"{'_'.join(levels)}_task-{run.task}_beh.tsv"
        _write_tsv(folder.joinpath(*levels, "beh", name), _trials(dataset, run))


def _write_tsv(path: Path, table: pd.DataFrame) -> None:
    filled = without_formulas(table.replace("", None))
    write_text(path, filled.to_csv(sep="\t", na_rep="n/a", index=False, lineterminator="\n"))


def _trials(dataset: Dataset, run: Run) -> pd.DataFrame:
    """Adds the columns that BIDS tools look for by name."""
    trials = run.trials
    trials = trials.assign(
        trial_type=trials["condition"], response_time=(trials["rt_ms"] / 1000).round(9)
    )
    # A `stim_file` that is not in the dataset is an error, so by default there are only image ids.
    return (
        trials.assign(stim_file=trials["sample"] + ".png") if dataset.extras.photographs else trials
    )


def _sidecar(dataset: Dataset, label: str) -> dict[str, object]:
    task = dataset.tasks[label]
    columns: dict[str, dict[str, object]] = {
        name: {"Description": meaning, **({"Units": "ms"} if name.endswith("_ms") else {})}
        for name, meaning in dataset.columns[label].items()
    }
    for name in ("answer", "response"):
        columns[name]["Levels"] = dict(task.responses)
    columns["trial_type"] = {"Description": "The same as `condition`."}
    columns["response_time"] = {"Description": "`rt_ms` in seconds.", "Units": "s"}
    return {
        "TaskName": label,
        "TaskDescription": f"{task.title}. {task.methods()} {dataset.description}",
        "Instructions": task.settings.text.instructions.strip(),
        **columns,
    }


def _write_participants(dataset: Dataset, folder: Path) -> None:
    sessions = pd.DataFrame(
        {"participant_id": f"sub-{run.subject}", "source": dataset.source, **run.intake}
        for run in dataset.runs
    )
    # An answer that changed between a person's sessions is only in those sessions' own files.
    by_person = sessions.groupby("participant_id")
    people = by_person.first().where(by_person.nunique() == 1)
    _write_tsv(folder / "participants.tsv", people.reset_index())
    meanings = {name: text for part in dataset.columns.values() for name, text in part.items()}
    sidecar = {name: {"Description": meanings[name]} for name in people}
    write_json(folder / "participants.json", sidecar)
