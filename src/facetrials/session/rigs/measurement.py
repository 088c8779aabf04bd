"""Measuring a screen, and saying what is wrong with it."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facetrials.study.distances.table import Floats
from facetrials.study.settings.rig import Rig

RATE_TOLERANCE = 0.01
_WARM_UP_FLIPS, _FEWEST_FLIPS = 10, 60
# In frames. On a fixed-rate screen, a flip after such a wait still lands on a whole frame.
# On any other, the flips fall evenly around the frame, however long the drawing takes.
_PROBE_WAITS = 1 + np.arange(24) / 24
_LEAST_AGREEMENT = 0.6  # 1 if all land on whole frames; 0 ± 0.14 if they land anywhere


@dataclass(frozen=True)
class Refresh:
    intervals_s: Floats
    period_s: float
    on_the_beat: bool  # whether late flips waited for the next refresh

    @property
    def hz(self) -> float:
        return 1 / self.period_s

    @property
    def jitter_ms(self) -> float:
        return float(self.intervals_s.std() * 1000)

    @property
    def late_share(self) -> float:
        return float((self.intervals_s > 1.5 * self.period_s).mean())

    @property
    def steady(self) -> bool:
        typical_error = np.median(abs(self.intervals_s / self.period_s - 1))
        return bool(typical_error < 0.12 and self.late_share <= 0.1)


def measure_refresh(flip: Callable[[], float], seconds: float) -> Refresh:
    for _ in range(_WARM_UP_FLIPS):
        flip()
    times = [flip()]
    while len(times) < _FEWEST_FLIPS or times[-1] - times[0] < seconds:
        times.append(flip())
    period_s = _period(np.array(times))
    probes = [flip()]
    for wait in _PROBE_WAITS:
        time.sleep(wait * period_s)
        probes.append(flip())
    agreement = np.cos(2 * np.pi * np.diff(probes) / period_s).mean()
    return Refresh(np.diff(times), period_s, bool(agreement > _LEAST_AGREEMENT))


def _period(times: Floats) -> float:
    """Refined over ever longer spans, by medians, so that dropped frames do not bias it."""
    period = float(np.median(np.diff(times)))
    for lag in (4, 16, len(times) // 2):
        spans = times[lag:] - times[:-lag]
        period = float(np.median(spans / np.maximum(1, np.round(spans / period))))
    return period


def size_problems(rig: Rig, size: tuple[int, int]) -> list[str]:
    if size == (rig.width_px, rig.height_px):
        return []
    return [
        f"The screen is {size[0]} × {size[1]} pixels, but the rig's size is {rig.width_px} × "
        f"{rig.height_px}. Set that resolution, or choose the right rig. `facetrials rig NAME` "
        "describes a new one."
    ]


def timing_problems(rig_hz: float | None, refresh: Refresh) -> list[str]:
    if not refresh.on_the_beat:
        return [
            f"The screen has no vertical sync at a fixed rate (it flipped at {refresh.hz:.0f} Hz, "
            "and late frames did not wait for a refresh). A busy computer can look like this, so "
            "first close other programs and try again. If that does not help, turn vertical sync "
            "on and variable refresh (G-Sync, FreeSync, ProMotion) off in the graphics settings. A "
            "remote desktop or a virtual machine cannot be used."
        ]
    if rig_hz and abs(refresh.hz / rig_hz - 1) > RATE_TOLERANCE:
        return [
            f"The screen's refresh rate is {refresh.hz:.2f} Hz, but the rig's is {rig_hz:g} Hz. "
            "Set that rate in the display settings and switch off any other monitor, or choose "
            "the right rig. If the rate is set rightly, close other programs."
        ]
    if not refresh.steady:
        return [
            f"The screen's refresh is unsteady ({refresh.late_share:.0%} of frames late, intervals "
            f"with an SD of {refresh.jitter_ms:.1f} ms). Close other programs, plug in the power, "
            "and check that vertical sync is on."
        ]
    return []
