"""A simulated observer: how likely each response is, given one model's evidence.

The log odds of the target response are `slope × (evidence − criterion) ± insight`, where the sign
is that of the truth. A model that is right often enough only needs noise, which is a shallow
slope. One that is not gets the steepest slope, and just enough insight to reach the accuracy.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit

from facetrials.study.distances import Floats
from facetrials.study.errors import StudyError

Bools = NDArray[np.bool_]

ACCURACY = 0.775
LAPSE_RATE = 0.02
MISS_RATE = 0.004
STEEPEST = 3.0  # log odds per standard deviation of the evidence


@dataclass(frozen=True)
class Observer:
    slope: float
    criterion: float
    insight: float = 0.0
    lapse_rate: float = LAPSE_RATE  # the share of answers that are guesses
    miss_rate: float = MISS_RATE  # the share of trials with no answer

    def p_target(self, evidence: Floats, target_is_correct: Bools) -> Floats:
        """The probability of the target response on each item, given that there is an answer."""
        truth = np.where(target_is_correct, 1, -1)
        attentive = expit(self.slope * (evidence - self.criterion) + self.insight * truth)
        return self.lapse_rate / 2 + (1 - self.lapse_rate) * attentive

    def accuracy(self, evidence: Floats, target_is_correct: Bools) -> float:
        p_target = self.p_target(evidence, target_is_correct)
        return float(np.where(target_is_correct, p_target, 1 - p_target).mean())


def fit_observer(
    evidence: Floats, target_is_correct: Bools, threshold: float | None, accuracy: float = ACCURACY
) -> Observer:
    """The observer who follows this evidence, and is right on this share of these items.

    `threshold` is the task's. With None, the observer gives each response as often as it is right.
    """
    if not 0.55 <= accuracy <= 0.95:
        raise StudyError(f"The accuracy is {accuracy}, but it should be from 0.55 to 0.95.")
    if threshold is None:
        threshold = float(np.quantile(evidence, 1 - target_is_correct.mean()))
    spread = float(np.std(evidence))
    sharpest = Observer(STEEPEST / spread if spread else 0.0, threshold)

    def solve(parameter: str, highest: float) -> Observer:
        def excess(value: float) -> float:
            trial = replace(sharpest, **{parameter: value})
            return trial.accuracy(evidence, target_is_correct) - accuracy

        return replace(sharpest, **{parameter: brentq(excess, 0, highest, xtol=highest * 1e-12)})

    if sharpest.accuracy(evidence, target_is_correct) >= accuracy:
        return solve("slope", sharpest.slope)
    return solve("insight", sharpest.slope * float(np.abs(evidence - threshold).max()) + 10)
