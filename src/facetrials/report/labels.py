"""Whose data these are and which faces they saw, in the words used wherever results go."""

import re
from collections.abc import Iterable

from facetrials.statistics.results import Results

FACES = {
    "rendered": "The faces are rendered, and show no real person.",
    "mixed": "Some of the faces are rendered, and show no real person.",
    "photographs": "",
}


def faces_origin(results: Results) -> str:
    """A key of `FACES`, from the manifest or from what the sessions recorded."""
    origins = [session.record.faces_origin for session in results.selection.sessions]
    if not origins:
        manifest = results.experiment.manifest
        tested = manifest.loc[manifest["split"] == "test", "origin"]
        origins = ["rendered" if origin == "rendered" else "photographs" for origin in tested]
    return common_origin(origins)


def common_origin(origins: Iterable[str]) -> str:
    first, *others = set(origins)
    return "mixed" if others else first


def are_people(results: Results) -> bool:
    """False for simulations and rehearsals, which must be announced."""
    return results.selection.source in (None, "participant")


def had_insight(results: Results) -> bool:
    """Whether simulated observers needed more than their model to be right often enough."""
    return any((s.record.simulation or {}).get("insight") for s in results.selection.sessions)


def responders(results: Results) -> str:
    """What to call those who answered."""
    names = {"simulated": "simulated observers", "rehearsal": "rehearsal observers"}
    return names.get(results.selection.source or "", "people")


def stamp(results: Results) -> str:
    """The line at the foot of every figure. Empty for people who saw photographs."""
    faces = {"rendered": "Rendered faces", "mixed": "Partly rendered faces"}
    parts = ["" if are_people(results) else results.label, faces.get(faces_origin(results))]
    return " · ".join(filter(None, parts))


def rate_name(results: Results) -> str:
    """The proportion that models predict."""
    outcome = results.experiment.task.outcome
    return "Proportion correct" if outcome == "correct" else f"Proportion “{outcome}”"


def title(results: Results) -> str:
    """The task's title, with the experiment's name where that says more."""
    task = results.experiment.task
    return task.title if results.name == task.settings.task else f"{task.title} ({results.name})"


def in_natural_order(levels: Iterable[str]) -> list[str]:
    """Each level once, with shifted-90 before shifted-180."""
    return sorted(set(levels), key=lambda level: re.sub(r"\d+", lambda n: n[0].zfill(12), level))
