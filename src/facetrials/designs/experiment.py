"""An experiment of a study: its task, settings and items."""

import pkgutil
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from facetrials import designs
from facetrials.designs.faces import Faces
from facetrials.designs.task import Task
from facetrials.study.distances import DistanceTable, Floats
from facetrials.study.errors import StudyError
from facetrials.study.files import value_hash
from facetrials.study.images import photograph_id
from facetrials.study.layout import Study, StudyPath
from facetrials.study.manifest import IMAGE_ID, read_manifest
from facetrials.study.settings.experiment import Settings
from facetrials.study.settings.section import read_toml, validate
from facetrials.study.tables import as_cell, read_table, refuse_rows


def task_types() -> dict[str, type[Task[Any]]]:
    names = [module.name for module in pkgutil.iter_modules(designs.__path__)]
    modules = {
        name.replace("_", "-"): import_module(f"{designs.__name__}.{name}") for name in names
    }
    return {name: module.TASK for name, module in modules.items() if hasattr(module, "TASK")}


def make_task(values: dict[str, Any], path: Path) -> Task[Any]:
    """A task from the values of an `experiment.toml`, or from those that a session stored."""
    known = task_types()
    name = values["task"]
    if not isinstance(name, str) or name not in known:
        raise StudyError(f"{path}: task is {name!r}, but the tasks are {', '.join(known)}.")
    return known[name](validate(known[name].settings_type, values, path))


@dataclass(frozen=True)
class Experiment:
    """Files are read once, on first use. `commands.design.ready` builds those that are missing."""

    study: Study
    name: str
    task: Task[Any]

    @classmethod
    def open(cls, folder: StudyPath, name: str) -> "Experiment":
        study = Study.open(folder)
        (name,) = study.experiment_names(name)
        path = study.settings_file(name)
        return cls(study, name, make_task({"task": name} | read_toml(path), path))

    @property
    def settings(self) -> Settings:
        return self.task.settings

    @cached_property
    def manifest(self) -> pd.DataFrame:
        return read_manifest(self.study)

    @cached_property
    def faces(self) -> Faces:
        return Faces.of(self.study, self.manifest, "test", self.settings.design)

    @cached_property
    def practice_faces(self) -> Faces:
        return Faces.of(self.study, self.manifest, "practice", self.settings.design)

    def design(self, faces: Faces, count: int, prefix: str) -> pd.DataFrame:
        """New items, the same every time for the same faces and settings."""
        items = self.task.design(faces, count, np.random.default_rng(self.settings.design.seed))
        columns = list(self.task.item_columns)
        items = items.sort_values(columns[1:], ignore_index=True)
        return items.assign(item=[f"{prefix}-{n + 1:03d}" for n in items.index])[columns]

    @cached_property
    def practice_items(self) -> pd.DataFrame:
        """Exactly `practice_trials` items, some of them twice if the practice faces are few."""
        count = self.settings.practice_trials
        if not count:
            return pd.DataFrame(columns=list(self.task.item_columns), dtype="str")
        items = self.design(self.practice_faces, count, "practice")
        return items.iloc[np.arange(count) % len(items)].reset_index(drop=True)

    @cached_property
    def items(self) -> pd.DataFrame:
        """The main trials in `items.csv`, which may have been edited by hand."""
        task, path = self.task, self.study.items_file(self.name)
        table = read_table(path, task.item_columns)
        if table.empty:
            raise StudyError(f"{path} has no items. Run `facetrials design {self.name}`.")
        for column in table.columns.intersection(task.item_columns):
            refuse_rows(table, table[column] == "", column, "is empty")
        refuse_rows(table, ~table["item"].str.fullmatch(IMAGE_ID), "item", "is not a plain name")
        refuse_rows(table, table["item"].duplicated(), "item", "is listed twice")
        if "answer" in task.factors:
            table["answer"] = table["answer"].str.lower()
            problem = f"is not {' or '.join(task.responses)}"
            refuse_rows(table, ~table["answer"].isin(list(task.responses)), "answer", problem)
        samples, tests = self.pairs
        problem = "is not among this experiment's images, given its settings and the test faces"
        refuse_rows(table, ~table["sample"].isin(samples), "sample", problem)
        for column, expected in task.same_person(table).items():
            refuse_rows(table, ~table[column].isin(tests), column, problem)
            same = self.identities(table[column]) == self.identities(table["sample"])
            refuse_rows(table, same != expected, column, "shows the wrong person for this item")
        self._require_true_labels(table)
        return table[list(task.item_columns)].reset_index(drop=True).rename_axis(None)

    def _require_true_labels(self, items: pd.DataFrame) -> None:
        """The images decide what is shown, and results are broken down by the labels."""
        column = self.task.test_columns[0]
        levels = {
            shown: {"condition": as_cell(condition), **own}
            for image, condition in self.faces.tests[["image", "condition"]].to_numpy()
            for shown, own in self.task.levels_of(image).items()
        }
        true = pd.DataFrame([levels[image] for image in items[column]], items.index)
        for factor, level in true.items():
            refuse_rows(items, items[factor] != level, str(factor), f"is not that of its {column}")

    @property
    def items_hash(self) -> str:
        return items_hash(self.items)

    @cached_property
    def pairs(self) -> tuple[list[str], list[str]]:
        """Every image that can be a sample, and every one that can be a test."""
        return self.shown_forms(self.faces)

    def shown_forms(self, faces: Faces) -> tuple[list[str], list[str]]:
        samples = [shown for image in faces.samples for shown in self.task.as_samples(image)]
        tests = [shown for image in faces.tests["image"] for shown in self.task.as_tests(image)]
        return samples, list(dict.fromkeys(tests))

    def identities(self, images: "pd.Series[str]") -> "pd.Series[str]":
        return images.map(photograph_id).map(self.manifest.set_index("image")["identity"])

    def evidence(self, table: DistanceTable, model: str) -> Floats:
        """A model's evidence on each item."""
        items = self.items
        return self.task.evidence(lambda test: table.between(model, items["sample"], items[test]))


def items_hash(items: pd.DataFrame) -> str:
    """The same for the same items, however their file was saved or sorted."""
    return value_hash(sorted(items.to_numpy().tolist()))
