"""The text screens of a session."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from facetrials.designs.task import Task
from facetrials.session.display import QUIT, Page
from facetrials.study.settings.session import KEY_WORDS, Question, Text

_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"  # Unicode's brackets for text of another direction


class Medium(Protocol):
    """What the wording depends on: the room on the screen, and the keyboard's layout."""

    def split(self, text: str) -> list[str]:
        """A text as the bodies of as many pages as it needs."""

    def key_cap(self, key: str) -> str:
        """What is printed on the key of this letter or digit."""


class _Unseen:
    """For observers who read nothing."""

    def split(self, text: str) -> list[str]:
        return [text.strip()]

    def key_cap(self, key: str) -> str:
        return key.upper()


def fill(template: str, **values: object) -> str:
    """Unlike `str.format`, this leaves any other braces in a user's text alone."""
    for name, value in values.items():
        template = template.replace(f"{{{name}}}", str(value))
    return template


def typing_page(prompt: str, footer: str, answer: str = "", complaint: str = "") -> Page:
    return Page(f"{prompt}\n\n> {answer}_\n\n{complaint}".strip(), footer)


def numbered(prompt: str, options: Sequence[str]) -> str:
    listed = "\n".join(f"{number}:  {option}" for number, option in enumerate(options, start=1))
    return f"{prompt}\n\n{listed}"


def range_complaint(text: Text, lowest: float, highest: float) -> str:
    return fill(text.out_of_range, min=f"{lowest:.15g}", max=f"{highest:.15g}")


class Pages:
    """`keys` gives each response's key. Without a `medium`, nothing is split."""

    def __init__(
        self, task: Task[Any], keys: Mapping[str, str], blocks: int, medium: Medium | None = None
    ) -> None:
        self._settings, self._text = task.settings, task.settings.text
        self._blocks, self._medium = blocks, medium or _Unseen()
        words = dict(task.responses) | self._text.answers
        self._answers = {key: words[response] for response, key in keys.items()}

    def key_label(self, key: str) -> str:
        return self._text.key_names.get(key) or KEY_WORDS.get(key) or self._medium.key_cap(key)

    def _naming(self, template: str, key: str) -> str:
        """A Latin key must not turn a Hebrew or Arabic sentence around."""
        label = self.key_label(key)
        return fill(template, key=label if template.isascii() else _ISOLATE + label + _END_ISOLATE)

    def _key_lines(self, keys: Iterable[str]) -> str:
        """A key with no words of its own, such as a rating's, is only named."""
        keys = list(keys)
        lines = [
            fill(self._naming(self._text.key_line, key), answer=self._answers[key])
            for key in keys
            if key in self._answers
        ]
        others = "    ".join(self.key_label(key) for key in keys if key not in self._answers)
        return "\n".join([*lines, others]).strip()

    def _waiting(self, text: str) -> list[Page]:
        return [Page(body, self._text.advance) for body in self._medium.split(text)]

    def _with_keys(self, text: str) -> list[Page]:
        return self._waiting(f"{text.strip()}\n\n{self._key_lines(self._answers)}")

    def consent(self) -> tuple[list[Page], str]:
        """The pages to read, and then the prompt with which to choose."""
        *first, last = self._medium.split(self._settings.session.consent)
        return [Page(body, self._text.advance) for body in first], last

    def key_test(self, untested: Iterable[str]) -> Page:
        body = f"{self._text.key_test}\n\n{self._key_lines(untested)}"
        return Page(body, self._text.key_test_help)

    def instructions(self) -> list[Page]:
        text = self._text
        if not text.examples:
            return self._with_keys(text.instructions)
        examples = [
            Page(example.caption, text.advance, pictures=tuple(example.images))
            for example in text.examples
        ]
        return [*self._waiting(text.instructions), *examples, *self._with_keys("")]

    def before(self, block: int) -> list[Page]:
        text = self._text
        words = {self._blocks + 1: text.repeats, 0: text.practice, 1: text.main}
        return self._with_keys(fill(words.get(block, text.rest), block=block, blocks=self._blocks))

    def feedback(self, correct: bool | None) -> Page:
        text = self._text
        return Page({True: text.correct, False: text.wrong, None: text.missed}[correct])

    def paused(self) -> Page:
        return Page(self._naming(self._text.paused, QUIT), self._text.advance)

    def unanswered(self) -> Page:
        """After a run of misses."""
        body = f"{self._text.unanswered}\n\n{self._key_lines(self._answers)}"
        return Page(body, self._text.advance)

    def closing(self) -> list[Page]:
        return self._waiting(self._text.closing)

    def _question(self, question: Question) -> Page:
        if question.choices:
            return typing_page(numbered(question.prompt, question.choices), self._text.choose)
        complaint = ""
        if question.min is not None and question.max is not None:
            complaint = range_complaint(self._text, question.min, question.max)
        return typing_page(question.prompt, self._text.type_in, complaint=complaint)

    def every(self, answer_keys: Iterable[str]) -> list[tuple[str, Page]]:
        """Each page that a participant may meet, under the name of its setting."""
        text, settings, session = self._text, self._settings, self._settings.session
        named: dict[str, list[Page]] = {}
        if session.consent.strip():
            reading, prompt = self.consent()
            choice = typing_page(numbered(prompt, [text.agree, text.decline]), text.choose)
            named["consent"] = [*reading, choice]
        named |= {
            "key_test": [self.key_test(answer_keys)],
            "questions": [self._question(question) for question in session.questions],
            "instructions": self.instructions(),
            "practice": self.before(0),
            "correct": [self.feedback(True)],
            "wrong": [self.feedback(False)],
            "missed": [self.feedback(None)],
            "main": self.before(1),
            "rest": self.before(2) if self._blocks > 1 else [],
            "repeats": self.before(self._blocks + 1),
            "paused": [self.paused()],
            "unanswered": [self.unanswered()],
            "closing": self.closing(),
        }
        unmet = {
            *["practice", "correct", "wrong", "missed", "main"] * (not settings.practice_trials),
            *["repeats"] * (not settings.max_repeats),
            *["unanswered"] * (not session.pause_after_misses),
        }
        return [(name, page) for name in named if name not in unmet for page in named[name]]
