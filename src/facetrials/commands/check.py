"""`check`: validate a study, and show what its trials become on each rig."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from facetrials.commands.design import ready_to_show
from facetrials.commands.distances import find_models
from facetrials.designs.audit import cell_counts, imbalances, reuses, unframed
from facetrials.designs.experiment import Experiment
from facetrials.designs.overview import describe_rig, describe_session, timeline
from facetrials.designs.plan import Plan
from facetrials.designs.storyboard import Tile, cell_tiles, page_tile, phase_tile, sheet
from facetrials.session.proofs import Proofs
from facetrials.session.qt import NoTextEngine
from facetrials.study.errors import StudyError
from facetrials.study.files import replacing
from facetrials.study.images import read_image
from facetrials.study.layout import Study, StudyPath
from facetrials.study.manifest import read_manifest, verify_photographs
from facetrials.study.settings.factors import cross
from facetrials.study.settings.rig import Rig, read_rig


@dataclass(frozen=True)
class Checked:
    experiment: str
    summary: str
    rigs: dict[str, Rig]  # those that it can run on
    sizes: dict[str, str]  # rig -> how large faces are on it, in words
    timelines: dict[str, pd.DataFrame]  # rig -> phase, asked_ms, frames, shown_ms, until_answer
    cells: pd.DataFrame  # a column for each factor of the items, and their number in `items`
    storyboard: Path  # on the first rig
    pages: Path | None  # every page of text; None where text cannot be drawn
    warnings: list[str]  # what lets sessions run, but may not be what was meant

    def __str__(self) -> str:
        lines = [f"{self.experiment}: {self.summary}"]
        for name, table in self.timelines.items():
            lines += [
                self.sizes[name],
                f"  {'phase':<16}{'asked ms':>10}{'frames':>8}{'shown ms':>10}",
            ]
            for phase, asked_ms, frames, shown_ms, until_answer in table.to_numpy():
                numbers = f"{asked_ms:>10g}{frames:>8}{shown_ms:>10.1f}"
                if until_answer:
                    numbers = f"{numbers} at most," if asked_ms else " " * 2
                lines.append(f"  {phase:<16}{numbers}{' until the answer' * until_answer}")
        lines.append(f"Storyboard: {self.storyboard}")
        return "\n  ".join(lines + [f"Pages of text: {self.pages}"] * bool(self.pages))


def check(
    study: StudyPath = ".", experiment: str | None = None, rig: str | None = None
) -> list[Checked]:
    """Validate settings, rigs, faces and items, and draw `storyboard.png` and `pages.png`.

    Every experiment is checked on every rig, unless one is named. It must fit at least one.
    """
    study = Study.open(study)
    names = study.runnable_names(experiment)
    for name in names:
        find_models(Experiment.open(study, name))
    rigs = {
        name: read_rig(study, name) for name in ([rig] if rig else study.rig_names() or ["paper"])
    }
    verify_photographs(study, read_manifest(study))
    return [_check(ready_to_show(study, name), rigs) for name in names]


def _check(experiment: Experiment, rigs: dict[str, Rig]) -> Checked:
    plans, misfits = _plans(experiment, rigs)
    first, plan = next(iter(plans.items()))
    counts, folder = cell_counts(experiment), experiment.study.settings_file(experiment.name).parent
    try:
        screens, pages, notes = _proofs(experiment, plan, rigs[first])
    except NoTextEngine as error:
        screens, pages, notes = [], [], [f"Screens and texts were not drawn or checked. {error}"]

    rendered = (experiment.manifest["origin"] == "rendered").any()
    sections = [
        *[(f"One trial, on the rig {first!r}", screens)] * bool(screens),
        ("Every cell, with one item's sample and then its tests", cell_tiles(experiment, counts)),
        *[("The faces are rendered, of no real person.", [])] * int(rendered),
    ]
    _save(sections, folder / "storyboard.png")
    if pages:
        _save([(f"Every page of text, on the rig {first!r}", pages)], folder / "pages.png")

    training = int((experiment.manifest["split"] == "training").sum())
    own = [*misfits, *imbalances(experiment), *reuses(experiment), *unframed(experiment), *notes]
    return Checked(
        experiment.name,
        describe_session(experiment, plan),
        {name: rigs[name] for name in plans},
        {name: describe_rig(name, experiment.stage(rigs[name])) for name in plans},
        {name: timeline(experiment.settings, rigs[name]) for name in plans},
        counts.reset_index(name="items"),
        folder / "storyboard.png",
        folder / "pages.png" if pages else None,
        [
            *experiment.settings.models.shortfall(training),
            *experiment.study.stray_sessions(),
            *(f"{experiment.name}: {sentence}" for sentence in own),
        ],
    )


def _plans(experiment: Experiment, rigs: dict[str, Rig]) -> tuple[dict[str, Plan], list[str]]:
    """The first observer's plan on each rig that has room, and why the others have none."""
    plans, misfits = {}, []
    for name, rig in rigs.items():
        each = [experiment.plan(rig, 0, 0, levels) for levels in cross(experiment.settings.between)]
        try:
            experiment.stage(rig).require_room((t for plan in each for t in plan.trials), name)
            plans[name] = each[0]
        except StudyError as error:
            misfits.append(str(error))
    if not plans:
        raise StudyError(f"{experiment.name}: {misfits[0]}")
    return plans, misfits


def _proofs(
    experiment: Experiment, plan: Plan, rig: Rig
) -> tuple[list[Tile], list[Tile], list[str]]:
    """The screens of one trial, the pages, and notes on the text."""
    proofs = Proofs(experiment.study, experiment.name, experiment.task, plan, rig)
    proofs.require_glyphs()
    phases = plan.trials[-1].shown
    shown = {picture.image for phase in phases for picture in phase.pictures}
    images = {image: read_image(experiment.study, image) for image in shown}
    screens = [phase_tile(phase, proofs.scene(phase.scene, images), rig) for phase in phases]
    return screens, [page_tile(*page) for page in proofs.pages()], proofs.notes()


def _save(sections: list[tuple[str, list[Tile]]], path: Path) -> None:
    with replacing(path) as scratch:
        sheet(sections).save(scratch, compress_level=1)
