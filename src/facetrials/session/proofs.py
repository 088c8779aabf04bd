"""All that a participant will read, drawn without a window, to be checked before they come."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from facetrials.designs.checking import Proofread
from facetrials.designs.experiment import Experiment
from facetrials.designs.plan import Plan
from facetrials.designs.storyboard import page_tile, phase_tile
from facetrials.designs.task import Task
from facetrials.designs.templates import template_texts
from facetrials.designs.trial import RESPONSE, Scene
from facetrials.images.photograph import read_photograph
from facetrials.session.lettering import Lettering
from facetrials.session.lettering.exact import QtLettering
from facetrials.session.pages import Pages
from facetrials.session.qt import NoTextEngine, start_text_engine
from facetrials.session.scenery import Scenery
from facetrials.session.typesetter import Style, Typesetter
from facetrials.study.errors import StudyError, some
from facetrials.study.files import listed
from facetrials.study.images import Pixels, read_image
from facetrials.study.layout import Study
from facetrials.study.manifest import read_manifest
from facetrials.study.settings.rig import Rig
from facetrials.study.settings.session import KEY_WORDS, Text


class Proofs:
    """Keys are named as on a Latin keyboard."""

    def __init__(
        self,
        study: Study,
        experiment: str,
        task: Task[Any],
        plan: Plan,
        rig: Rig,
        lettering: type[Lettering] = QtLettering,
    ) -> None:
        self._task, self._text, self._plan, self._rig = task, task.settings.text, plan, rig
        self.style = Style(
            task.settings.display.background_grey, self._text.font, plan.magnification
        )
        self.examples = _read_examples(study, experiment, self._text)
        self._typesetter = Typesetter(
            (rig.width_px, rig.height_px), self.style, self.examples, lettering
        )
        pages = Pages(task, plan.keys[RESPONSE], plan.trials[-1].block, self._typesetter)
        self._pages = pages.every(plan.answer_keys)

    def require_glyphs(self) -> None:
        written = [text for _, page in self._pages for text in (page.body, page.footer)]
        captions = {
            picture.caption
            for trial in self._plan.trials
            for phase in trial.phases
            for picture in phase.pictures
        }
        self._typesetter.require_glyphs([*written, *self._plan.texts, *captions])

    def pages(self) -> list[tuple[str, Pixels]]:
        """Each page as a whole screen of RGB, under the name of its setting."""
        return [(name, self._typesetter.draw(page)) for name, page in self._pages]

    def scene(self, scene: Scene, images: dict[str, Pixels]) -> Pixels:
        """A display of a trial, as the window will show it."""
        return Scenery(self._typesetter, images, self._rig).draw(scene)

    def notes(self) -> list[str]:
        """What can be drawn, but may not be what was meant."""
        text, notes = self._text, []
        used = self._typesetter.lettering.font_used
        if text.font != Text.model_fields["font"].default and not used.startswith(text.font):
            notes.append(f"The font {text.font} is not installed here, so {used} takes its place.")
        translated = text.advance != Text.model_fields["advance"].default
        if translated and (english := self._in_english()):
            notes.append(f"In [text], these still have their English words: {some(english, 30)}.")
        return notes

    def _in_english(self) -> list[str]:
        """The settings that participants will meet with their default words."""
        shown = "\n".join(f"{page.body}\n{page.footer}" for _, page in self._pages)
        shown = " ".join(shown.split())
        english = [
            name
            for name, field in Text.model_fields.items()
            if isinstance(field.default, str)
            and getattr(self._text, name) == field.default
            and " ".join(field.default.partition("{")[0].split()) in shown
        ]
        templates, own_words = template_texts(), self._task.responses
        if self._text.instructions.strip() in [each["instructions"].strip() for each in templates]:
            english.append("instructions")
        english += [
            f"answers.{response}"
            for response, words in {**own_words, **self._text.answers}.items()
            if words
            in [own_words[response], *(each["answers"].get(response) for each in templates)]
        ]
        keys = [key for key in self._plan.answer_keys if key not in self._text.key_names]
        return english + [f"key_names.{k}" for k in keys if KEY_WORDS.get(k, "")[:1].islower()]


def proofread(experiment: Experiment, plan: Plan, rig: Rig) -> Proofread:
    """The screens of one trial, the pages, and notes on the text."""
    lettering, problems = _best_lettering()
    proofs = Proofs(experiment.study, experiment.name, experiment.task, plan, rig, lettering)
    proofs.require_glyphs()
    phases = plan.trials[-1].shown
    shown = {picture.image for phase in phases for picture in phase.pictures}
    images = {image: read_image(experiment.study, image) for image in shown}
    screens = [phase_tile(phase, proofs.scene(phase.scene, images), rig) for phase in phases]
    pages = [page_tile(*page) for page in proofs.pages()]
    return Proofread(screens, pages, lettering is QtLettering, problems + proofs.notes())


def _best_lettering() -> tuple[type[Lettering], list[str]]:
    """With a warning if Qt is installed but broken, since no session could then be run."""
    try:
        start_text_engine()
    except NoTextEngine as error:
        from facetrials.session.lettering.approximate import MatplotlibLettering  # slow to import

        return MatplotlibLettering, [str(error)] if find_spec("PyQt6") else []
    return QtLettering, []


def _read_examples(study: Study, experiment: str, text: Text) -> dict[str, Pixels]:
    """Each is a file beside experiment.toml, or one of the study's faces."""
    names = {name for example in text.examples for name in example.images}
    if not names:
        return {}
    settings = study.settings_file(experiment)
    files = {path.name: path for path in listed(settings.parent, "*")}
    if unknown := sorted(names - files.keys() - set(read_manifest(study)["image"])):
        raise StudyError(
            f"{settings}: [[text.examples]] names {some(unknown)}, which is neither a picture in "
            f"that folder nor an image in {study.manifest_file}."
        )
    return {
        name: np.asarray(read_photograph(files[name]).convert("RGB"))
        if name in files
        else read_image(study, name)
        for name in names
    }
