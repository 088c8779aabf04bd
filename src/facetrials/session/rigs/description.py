"""A rig's file while it is checked: what it says, what is to change, and writing that."""

from typing import Any

import tomlkit

from facetrials.session.folders import safe_name
from facetrials.study.files import read_text, write_text
from facetrials.study.layout import Study, shipped_study
from facetrials.study.settings.rig import Rig, read_rig
from facetrials.study.settings.section import MAX_SETTINGS_MB, validate

_HEADING = "# Measured by `facetrials rig`. Run that again to check it."


class RigFile:
    """A rig that has no file yet starts from the paper's. `changes` holds the keys to set."""

    def __init__(self, study: Study, name: str, changes: dict[str, Any]) -> None:
        self.exists = name.casefold() in map(str.casefold, study.rig_names())
        if self.exists:
            self.path = self._template = study.rig_file(name)
        else:
            self.path = study.rigs / f"{safe_name(name, 'a rig name')}.toml"
            self._template = shipped_study().rig_file("paper")
        home = study if self.exists else shipped_study()
        self._values = read_rig(home, self._template.stem).model_dump()
        self.changes = changes

    def rig(self) -> Rig:
        """As it is with the changes so far."""
        return validate(Rig, self._values | self.changes, self.path)

    def save(self) -> Rig:
        """Set the changed keys, and keep the rest as it was typed."""
        rig = self.rig()
        document = tomlkit.parse(read_text(self._template, MAX_SETTINGS_MB))
        if not self.exists:
            _, first_comment = document.body[0]
            first_comment.trivia.comment = _HEADING
        document.update(self.changes)
        write_text(self.path, document.as_string())
        return rig
