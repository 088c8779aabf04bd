"""The `[timing]` table: how long each display of a trial lasts."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, TypeAdapter, model_validator

from facetrials.study.settings.section import Section

UNTIL_ANSWER = "until-answer"
MIN_DURATION_MS = 4  # a frame at 250 Hz. Less was meant as seconds, which PsychoPy uses.
MIN_LIMIT_MS = 100  # no one answers sooner, so less was meant as seconds too


def _not_seconds(shortest_ms: float) -> AfterValidator:
    def check(duration_ms: float) -> float:
        if 0 < duration_ms < shortest_ms:
            raise ValueError(
                f"durations are in milliseconds, from {shortest_ms} up. "
                f"For {duration_ms:g} seconds, write {duration_ms * 1000:g}"
            )
        return duration_ms

    return AfterValidator(check)


def _or_until_answer(duration: Any) -> PlainValidator:
    """Unlike a union, this gives one message for a mistake, not one for each alternative."""
    number = TypeAdapter(duration)

    def check(value: object) -> object:
        if not isinstance(value, str):
            return number.validate_python(value, strict=True)
        if value != UNTIL_ANSWER:
            raise ValueError(f'it should be a number without quotes, or "{UNTIL_ANSWER}"')
        return value

    return PlainValidator(check)


Duration = Annotated[float, Field(gt=0, le=60_000), _not_seconds(MIN_DURATION_MS)]
OptionalDuration = Annotated[float, Field(ge=0, le=60_000), _not_seconds(MIN_DURATION_MS)]
OpenDuration = Annotated[float | str, _or_until_answer(Duration)]
OptionalOpenDuration = Annotated[float | str, _or_until_answer(OptionalDuration)]
Limit = Annotated[float, Field(ge=0, le=600_000), _not_seconds(MIN_LIMIT_MS)]  # 0 is no limit


class Timing(Section):
    """A task declares one duration for each phase of its trials, in order, after the fixation.

    A phase named `…_mask_ms` shows a mask, and one named `…_blank_ms` nothing. Answers count from
    the start of `test_ms`.
    """

    limit_ms: Limit = 0
    """The longest that an `"until-answer"` display waits. With 0 there is no limit."""
    fixation_ms: Duration
    """How long the fixation cross is shown."""

    @property
    def durations(self) -> dict[str, float | str]:
        return self.model_dump(exclude={"limit_ms"})

    @property
    def waits(self) -> bool:
        return UNTIL_ANSWER in self.durations.values()

    @model_validator(mode="after")
    def _waits_once(self) -> Self:
        if list(self.durations.values()).count(UNTIL_ANSWER) > 1:
            raise ValueError(f'has two displays that last "{UNTIL_ANSWER}", and only one can')
        return self


class SequentialTiming(Timing):
    sample_ms: Duration
    """How long the sample face is shown."""
    sample_mask_ms: OptionalDuration
    """How long a mask follows the sample. With 0 there is none."""
    sample_blank_ms: OptionalDuration = 0
    """How long the screen is then empty."""
    test_ms: OpenDuration
    """How long the test display is shown. Answers count from its start."""
    test_mask_ms: OptionalOpenDuration
    """How long a mask follows the test. With 0 there is none."""
    test_blank_ms: OptionalOpenDuration = 0.0
    """How long the screen is then empty."""


class SimultaneousTiming(Timing):
    test_ms: OpenDuration
    """How long the test display is shown. Answers count from its start."""
    test_mask_ms: OptionalOpenDuration = 0.0
    """How long a mask follows the test. With 0 there is none."""
    test_blank_ms: OptionalOpenDuration = 0.0
    """How long the screen is then empty."""
