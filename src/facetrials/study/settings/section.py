"""Reading TOML into validated settings, with mistakes named as the file spells them."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from facetrials.study.errors import StudyError
from facetrials.study.files import read_text

MAX_SETTINGS_MB = 1


class Section(BaseModel):
    """A table of settings. Unknown keys and wrong types are refused, never converted.

    The string under each field is its meaning in docs/settings.md.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


S = TypeVar("S", bound=Section)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_SETTINGS_MB)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        mend = (
            "That line has a non-breaking or invisible space: type it again."
            if not line.replace("\t", "").isprintable()
            else 'Each key is given once, text needs straight quotes ("f"), and numbers need a '
            "decimal point and no unit (16.7)."
        )
        shown = f": {line.strip()[:80]!r}" if line else ""
        raise StudyError(f"{path} is not valid TOML: {error}{shown}. {mend}") from None


def validate(kind: type[S], values: dict[str, Any], path: Path) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as failure:
        raise StudyError(f"{path}: {describe_problems(kind, failure)}") from None


def describe_problems(kind: type[Section], failure: ValidationError) -> str:
    errors = failure.errors()
    # A misspelt key is also a missing one: name only the cause.
    unknown = [error for error in errors if error["type"] == "extra_forbidden"]
    return " ".join(_describe(kind, error) for error in (unknown or errors)[:5])


def _describe(kind: type[Section], error: ErrorDetails) -> str:
    names = [part for part in error["loc"] if isinstance(part, str)]
    key = f"[{'.'.join(names[:-1])}] {names[-1]}" if len(names) > 1 else "".join(names)
    if error["type"] == "extra_forbidden":
        known = _keys(kind, names[:-1])
        close = get_close_matches(names[-1].lower(), known, n=1)
        mend = f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(known)}."
        return f"{key} is not a setting. {mend}"
    if error["type"] == "missing":
        return f"{key} is missing."
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if isinstance(error["input"], dict):
        return f"[{'.'.join(names)}] {reason}." if names else f"{reason}."
    return f"{key} is {error['input']!r:.60}, but {reason[0].lower()}{reason[1:]}."


def _keys(kind: type[Section], names: list[str]) -> list[str]:
    for name in names:
        annotation = kind.model_fields[name].annotation
        candidates = (annotation, *get_args(annotation))
        kind = next(c for c in candidates if isinstance(c, type) and issubclass(c, Section))
    return list(kind.model_fields)
