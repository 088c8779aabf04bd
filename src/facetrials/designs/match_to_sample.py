"""Experiment 1: which of two faces is the person just seen?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field

from facetrials.designs.balance import add_foils, spread
from facetrials.designs.faces import Faces
from facetrials.designs.task import DistanceTo, Task
from facetrials.designs.trial import Picture, Trial, masked_phases
from facetrials.study.distances import Floats
from facetrials.study.images import FACE_WIDTH_PX, MASK_WIDTH_PX
from facetrials.study.settings.experiment import Display, Key, Keys, MaskedTiming, Settings
from facetrials.study.settings.rig import Rig


class SideKeys(Keys):
    left: Key = "f"
    right: Key = "j"


class PairDisplay(Display):
    gap_px: int = Field(40, ge=0, le=MASK_WIDTH_PX - 2 * FACE_WIDTH_PX, multiple_of=2)


class MatchToSampleSettings(Settings):
    blocks: int = Field(10, ge=1)
    trials_per_block: int = Field(20, ge=1)
    timing: MaskedTiming
    keys: SideKeys = SideKeys()
    display: PairDisplay = PairDisplay()


class MatchToSample(Task[MatchToSampleSettings]):
    settings_type = MatchToSampleSettings
    title = "Match-to-sample"
    responses = {"left": "the face on the left", "right": "the face on the right"}
    test_columns = ("match", "foil")
    evidence_is = "its distance from sample to foil, less that from sample to match"
    columns = {
        "match": "The test image that shows the sample's person.",
        "foil": "The test image that shows another person, in the match's condition.",
    }

    def design(self, faces: Faces, count: int, rng: np.random.Generator) -> pd.DataFrame:
        evenly = [["condition"], ["condition", "identity"], ["identity"]]
        picks = spread(faces.matches, faces.matches["foils"], count, evenly, rng)
        return add_foils(picks, faces, self.settings.design.match_foils, rng)

    def plan(self, items: pd.DataFrame, rig: Rig, rng: np.random.Generator) -> list[Trial]:
        # Sides alternate down a shuffle within conditions, so they are balanced in each.
        order = np.lexsort((rng.random(len(items)), pd.factorize(items["condition"])[0]))
        on_right = (np.argsort(order) + rng.integers(2)) % 2
        x_px = (FACE_WIDTH_PX + self.settings.display.gap_px) // 2 * rig.magnification
        trials = []
        for item, right in zip(items.to_dict("records"), on_right, strict=True):
            side, match_x = ("right", x_px) if right else ("left", -x_px)
            test = (Picture(item["match"], match_x), Picture(item["foil"], -match_x))
            phases = masked_phases(self.settings.timing, item["sample"], test, self.draw_masks(rng))
            trials.append(Trial(item["item"], phases, answer=side, target=side))
        return trials

    def methods(self) -> str:
        return (
            "Observers saw a sample face and then two test faces side by side, and chose the one "
            "that showed the sample's person. The other, the foil, was in the same condition, and "
            "sides were balanced."
        )

    def evidence(self, distance_to: DistanceTo) -> Floats:
        return distance_to("foil") - distance_to("match")

    def same_person(self, items: pd.DataFrame) -> Mapping[str, NDArray[np.bool_]]:
        return {"match": np.full(len(items), True), "foil": np.full(len(items), False)}


TASK = MatchToSample
