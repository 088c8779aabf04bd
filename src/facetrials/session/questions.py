"""What is asked on the screen before the trials: consent, the key test and intake questions."""

import math
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TypeVar

from facetrials.session.display import ESCAPE, SPACE, STOP, Box, Stopped
from facetrials.session.frames import FrameDisplay
from facetrials.session.pages import Pages, numbered, range_complaint, typing_page
from facetrials.study.errors import StudyError
from facetrials.study.settings.session import Question, Text

T = TypeVar("T")

_LONGEST_ANSWER = 200
# A comma before three digits could be either a decimal one or a separator of thousands.
_NUMBER = re.compile(r"[-+]?(\d+|\d*(\.|,(?!\d{3}$)|٫)\d+)")


def read_number(answer: str, lowest: float, highest: float, text: Text) -> float:
    """In any script's digits, with a decimal point or comma."""
    answer = unicodedata.normalize("NFKC", answer)
    value = float(re.sub("[,٫]", ".", answer)) if _NUMBER.fullmatch(answer) else math.nan
    if not lowest <= value <= highest:
        raise StudyError(range_complaint(text, lowest, highest))
    return int(value) if value.is_integer() else value


class Form:
    """Escape raises `Stopped`."""

    def __init__(self, display: FrameDisplay, text: Text) -> None:
        self._display, self._text = display, text
        self._typed: deque[str] = deque()  # what is typed ahead goes to the next question

    def type_in(
        self, prompt: str, read: Callable[[str], T], footer: str = "", boxes: tuple[Box, ...] = ()
    ) -> T:
        """Ask until `read` accepts the answer."""
        screen, answer, complaint = self._display.screen, "", ""
        screen.typed(on=True)
        try:
            while True:
                page = typing_page(prompt, footer or self._text.type_in, answer, complaint)
                if self._display.ask(page._replace(boxes=boxes), [ESCAPE], 1):
                    raise Stopped
                self._typed.extend(screen.typed(on=True))
                while self._typed:
                    letter = self._typed.popleft()
                    if letter in "\r\n":
                        try:
                            return read(answer.strip())
                        except StudyError as error:
                            answer, complaint = "", str(error)
                    elif letter == "\b":
                        answer = answer[:-1]
                    elif unicodedata.category(letter) != "Cc":
                        answer = unicodedata.normalize("NFC", answer + letter)[:_LONGEST_ANSWER]
        finally:
            screen.typed(on=False)

    def choose(self, prompt: str, options: Sequence[str]) -> int:
        def read(answer: str) -> int:
            if not (answer.isdecimal() and 1 <= int(answer) <= len(options)):
                raise StudyError("")
            return int(answer) - 1

        return self.type_in(numbered(prompt, options), read, self._text.choose)

    def consents(self, pages: Pages) -> bool:
        reading, prompt = pages.consent()
        for page in reading:
            if self._display.ask(page, (SPACE, ESCAPE)) == ESCAPE:
                raise Stopped
        return self.choose(prompt, [self._text.agree, self._text.decline]) == 0

    def require_keys(self, pages: Pages, keys: Collection[str]) -> None:
        """Each key is pressed once, in any order, and leaves the page when it has been."""
        screen, untested = self._display.screen, list(keys)
        screen.presses()  # from before the page
        while untested:
            # A page made anew for each frame names the keys rightly if the layout is switched.
            screen.write(pages.key_test(untested))
            screen.flip()
            pressed = {press.key for press in screen.presses()}
            if STOP in pressed:
                raise Stopped
            if ESCAPE in pressed:
                raise StudyError(
                    "The key test was stopped before a press of "
                    f"{', '.join(map(pages.key_label, untested))} arrived, so no trial was shown. "
                    "Check the keyboard and its layout, or choose other [keys] in experiment.toml."
                )
            untested = [key for key in untested if key not in pressed]
        screen.pin_keys()

    def answer(self, question: Question) -> dict[str, object]:
        answer: object
        if question.choices:
            answer = question.choices[self.choose(question.prompt, question.choices)]
        elif question.min is not None and question.max is not None:
            read = partial(read_number, lowest=question.min, highest=question.max, text=self._text)
            answer = self.type_in(question.prompt, read)
        else:
            answer = self.type_in(question.prompt, str)
        free_text = not question.choices and question.min is None
        return {"name": question.name, "answer": answer, "free_text": free_text}
