"""Psych-DS: CSV files with keyword names, described by a schema.org Dataset."""

from pathlib import Path

from facetrials.data.exports.shared import Dataset
from facetrials.study.files import write_json, write_text
from facetrials.study.progress import track
from facetrials.study.tables import write_table


def write(dataset: Dataset, folder: Path) -> None:
    description = {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": dataset.name,
        "description": dataset.description,
        "citation": "https://doi.org/10.1167/8.15.5",
        "variableMeasured": _variables(dataset),
    }
    write_json(folder / "dataset_description.json", description)
    write_text(folder / "README.md", dataset.readme("materials"))
    dataset.write_protocols(folder / "materials")
    if dataset.extras.photographs:
        dataset.copy_images(folder / "materials" / "stimuli")
    for run in track(dataset.runs, "Exporting sessions"):
        visit = f"_session-{run.visit}" if dataset.has_retests else ""
        name = f"subject-{run.subject}{visit}_task-{run.task}_data.csv"
        write_table(folder / "data" / name, run.trials)


def _variables(dataset: Dataset) -> list[dict[str, str]]:
    """One list serves all files, so a column that two tasks use differently gets both meanings."""
    meanings: dict[str, dict[str, None]] = {}
    for columns in dataset.columns.values():
        for name, meaning in columns.items():
            meanings.setdefault(name, {})[meaning] = None
    return [
        {
            "@type": "PropertyValue",
            "name": name,
            "description": " Or: ".join(texts),
            **({"unitText": "milliseconds"} if name.endswith("_ms") else {}),
        }
        for name, texts in meanings.items()
    ]
