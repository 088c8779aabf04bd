"""The text screens of a session."""

import textwrap
from collections.abc import Mapping
from typing import Any

from facetrials.designs.task import Task
from facetrials.session.display import Page

_COLUMNS, _ROWS = 62, 13  # what one page holds at the usual letter size, about
_ARROWS = ("left", "right", "up", "down")


def paginate(text: str) -> list[str]:
    """Split a long text between paragraphs, and a long paragraph between words."""
    pages: list[str] = []
    room = 0
    for paragraph in text.strip().split("\n\n"):
        rows = sum(len(textwrap.wrap(line, _COLUMNS)) or 1 for line in paragraph.split("\n"))
        if rows > _ROWS:
            pages += textwrap.wrap(paragraph, _COLUMNS * (_ROWS - 1), replace_whitespace=False)
            room = 0
        elif rows < room:
            pages[-1] += f"\n\n{paragraph}"
            room -= rows + 1
        else:
            pages.append(paragraph)
            room = _ROWS - rows
    return pages


def _fill(template: str, **values: object) -> str:
    """Unlike `str.format`, this leaves any other braces in a user's text alone."""
    for name, value in values.items():
        template = template.replace(f"{{{name}}}", str(value))
    return template


class Pages:
    def __init__(self, task: Task[Any], keys: Mapping[str, str], blocks: int) -> None:
        self._text, self._blocks = task.settings.text, blocks
        self._keys = "\n".join(
            _fill(
                self._text.key_line,
                key=f"the {key} arrow" if key in _ARROWS else key.upper(),
                answer=self._text.answers.get(response, task.responses[response]),
            )
            for response, key in keys.items()
        )

    def _waiting(self, text: str) -> list[Page]:
        return [Page(body, self._text.advance) for body in paginate(text)]

    def _with_keys(self, text: str) -> list[Page]:
        return self._waiting(f"{text.strip()}\n\n{self._keys}")

    def instructions(self) -> list[Page]:
        return self._with_keys(self._text.instructions)

    def before(self, block: int) -> list[Page]:
        text = self._text
        words = {self._blocks + 1: text.repeats, 0: text.practice, 1: text.main}
        return self._with_keys(_fill(words.get(block, text.rest), block=block, blocks=self._blocks))

    def feedback(self, correct: bool | None) -> Page:
        text = self._text
        return Page({True: text.correct, False: text.wrong, None: text.missed}[correct])

    def paused(self) -> Page:
        return Page(self._text.paused, self._text.advance)

    def closing(self) -> list[Page]:
        return self._waiting(self._text.closing)
