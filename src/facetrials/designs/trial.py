"""A trial as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from facetrials.study.settings.experiment import MaskedTiming


@dataclass(frozen=True)
class Picture:
    """An image or a mask, with its centre in screen pixels right of and above the screen's."""

    image: str
    x_px: int = 0
    y_px: int = 0


@dataclass(frozen=True)
class Phase:
    name: str  # its key in [timing], and the column of its measured duration
    duration_ms: float  # 0 leaves the phase out
    pictures: tuple[Picture, ...] = ()  # none: the fixation cross
    opens_response: bool = False


@dataclass(frozen=True)
class Trial:
    """The first phase is a fixation, through which the trial before can still be answered."""

    item: str
    phases: tuple[Phase, ...]
    answer: str  # the correct response
    target: str  # the response that a model's evidence speaks for
    details: Mapping[str, str | int] = field(default_factory=dict)  # recorded as columns


def masked_phases(
    timing: MaskedTiming, sample: str, test: tuple[Picture, ...], masks: tuple[str, str]
) -> tuple[Phase, ...]:
    """Fixation, sample, mask, test, mask."""
    return (
        Phase("fixation_ms", timing.fixation_ms),
        Phase("sample_ms", timing.sample_ms, (Picture(sample),)),
        Phase("sample_mask_ms", timing.sample_mask_ms, (Picture(masks[0]),)),
        Phase("test_ms", timing.test_ms, test, opens_response=True),
        Phase("test_mask_ms", timing.test_mask_ms, (Picture(masks[1]),)),
    )
