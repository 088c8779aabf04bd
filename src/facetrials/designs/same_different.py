"""Experiment 2: is this the person just seen through a checkerboard?"""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, model_validator

from facetrials.designs.balance import add_foils, spread
from facetrials.designs.faces import Faces
from facetrials.designs.task import DistanceTo, Task
from facetrials.designs.trial import Picture, Trial, masked_phases
from facetrials.study.distances import Floats
from facetrials.study.images import checkerboard_recipe, variant_id
from facetrials.study.settings.experiment import Display, Key, Keys, MaskedTiming, Settings
from facetrials.study.settings.rig import Rig
from facetrials.study.settings.section import Section

CHECKERBOARDS = ("identical", "shifted-90", "shifted-180", "absent")


class AnswerKeys(Keys):
    same: Key = "f"
    different: Key = "j"


class OffsetDisplay(Display):
    offset_deg: float = Field(4, ge=0, le=30)


class Checkerboard(Section):
    square_px: int = Field(7, ge=2, le=100)
    shift_90_px: int = Field(4, ge=0, le=200)
    shift_180_px: int = Field(7, ge=0, le=200)

    @model_validator(mode="after")
    def _shifts_fit_their_names(self) -> Self:
        square = self.square_px
        if self.shift_180_px != square or abs(2 * self.shift_90_px - square) > 1:
            raise ValueError(
                f"has shifts that are not 90° and 180° of {square}-pixel squares. "
                f"Set shift_90_px = {(square + 1) // 2} and shift_180_px = {square}"
            )
        return self


class SameDifferentSettings(Settings):
    blocks: int = Field(6, ge=1)
    trials_per_block: int = Field(20, ge=1)
    max_repeats: int = Field(2, ge=0, le=10)
    counterbalance_keys: bool = True
    timing: MaskedTiming
    keys: AnswerKeys = AnswerKeys()
    display: OffsetDisplay = OffsetDisplay()
    checkerboard: Checkerboard = Checkerboard()


class SameDifferent(Task[SameDifferentSettings]):
    settings_type = SameDifferentSettings
    title = "Same–different"
    responses = {"same": "the same person", "different": "a different person"}
    test_columns = ("test",)
    factors = ("condition", "checkerboard", "answer")
    evidence_is = "its distance from sample to test"
    outcome = "different"
    threshold = None
    columns = {
        "test": "The test image, with its checkerboard if it has one.",
        "checkerboard": f"The test's checkerboard beside the sample's: {', '.join(CHECKERBOARDS)}.",
        "test_x_px": "Screen pixels from the centre rightwards to the test face's centre.",
        "test_y_px": "Screen pixels from the centre upwards to the test face's centre.",
    }

    def _behind(self, image: str, checkerboard: str) -> str:
        if checkerboard == "absent":
            return image
        board = self.settings.checkerboard
        shift_px = (0, board.shift_90_px, board.shift_180_px)[CHECKERBOARDS.index(checkerboard)]
        return variant_id(image, checkerboard_recipe(board.square_px, shift_px))

    def as_samples(self, image: str) -> list[str]:
        return [self._behind(image, "identical")]

    def as_tests(self, image: str) -> list[str]:
        return [self._behind(image, checkerboard) for checkerboard in CHECKERBOARDS]

    def levels_of(self, image: str) -> dict[str, dict[str, str]]:
        return {self._behind(image, board): {"checkerboard": board} for board in CHECKERBOARDS}

    def design_settings(self) -> dict[str, Any]:
        return super().design_settings() | self.settings.checkerboard.model_dump()

    def design(self, faces: Faces, count: int, rng: np.random.Generator) -> pd.DataFrame:
        cells = faces.matches.merge(pd.DataFrame({"checkerboard": CHECKERBOARDS}), how="cross")
        options = cells.merge(pd.DataFrame({"answer": list(self.responses)}), how="cross")
        room = options["foils"].where(options["answer"] == "different", 1)
        evenly = [
            ["answer"],
            ["answer", "checkerboard", "condition"],
            ["answer", "checkerboard"],
            ["answer", "condition"],
            ["answer", "identity"],
            ["identity"],
            ["identity", "condition"],
            ["identity", "checkerboard"],
        ]
        picks = spread(options, room, min(count, 2 * len(cells)), evenly, rng)
        same = picks["answer"] == "same"
        parts = [picks[same].assign(test=picks["match"][same])]
        if not same.all():
            foiled = add_foils(picks[~same], faces, self.settings.design.match_foils, rng)
            parts.append(foiled.assign(test=foiled["foil"]))
        items = pd.concat(parts, ignore_index=True)
        return items.assign(
            sample=[self._behind(image, "identical") for image in items["sample"]],
            test=list(map(self._behind, items["test"], items["checkerboard"])),
        )

    def plan(self, items: pd.DataFrame, rig: Rig, rng: np.random.Generator) -> list[Trial]:
        radius_px = rig.offset_px(self.settings.display.offset_deg)
        trials = []
        for item in items.to_dict("records"):
            direction = rng.uniform(0, 2 * math.pi)
            x_px = round(radius_px * math.cos(direction))
            y_px = round(radius_px * math.sin(direction))
            test = (Picture(item["test"], x_px, y_px),)
            phases = masked_phases(self.settings.timing, item["sample"], test, self.draw_masks(rng))
            place = {"test_x_px": x_px, "test_y_px": y_px}
            trials.append(Trial(item["item"], phases, item["answer"], "different", place))
        return trials

    def methods(self) -> str:
        board = self.settings.checkerboard
        return (
            f"Observers saw a sample face through a checkerboard of {board.square_px}-pixel "
            f"squares, then a test face {self.settings.display.offset_deg:g}° from the centre in "
            "a random direction, and judged whether the two were the same person. The test's "
            f"checkerboard was identical, shifted sideways by {board.shift_90_px} or "
            f"{board.shift_180_px} pixels, or absent."
        )

    def evidence(self, distance_to: DistanceTo) -> Floats:
        return distance_to("test")

    def target_is_correct(self, items: pd.DataFrame) -> NDArray[np.bool_]:
        return (items["answer"] == "different").to_numpy()

    def same_person(self, items: pd.DataFrame) -> Mapping[str, NDArray[np.bool_]]:
        return {"test": ~self.target_is_correct(items)}


TASK = SameDifferent
