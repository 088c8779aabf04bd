"""What observers judge, as a table of items shows it, and what a model's distances say of that."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SAME, DIFFERENT = "same", "different"
FOIL = re.compile(r"foil(_\d+)?")

# Gives the distance from each item's sample to the image in the named column. Items are on the
# last axis, and any axes before it (models, permutations, windows) are carried along.
DistanceTo = Callable[[str], np.ndarray]


def is_image_column(name: object) -> bool:
    """Whether a column of this name, in items or trials, says which image is shown."""
    return name in ("sample", "test", "match") or bool(FOIL.fullmatch(str(name)))


def images_in(table: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    """Each image that these columns name, once, in the order of the rows."""
    return list(pd.unique(table[list(columns)].to_numpy().ravel()))


@dataclass(frozen=True)
class Judgement:
    """Either whether two faces are the same person, or which of several is the sample's."""

    same_different: bool
    test_columns: tuple[str, ...]  # the item columns that name test images; none if not known

    @classmethod
    def of(cls, items: pd.DataFrame) -> Self:
        foils = tuple(name for name in items if FOIL.fullmatch(name))
        if foils and {"sample", "match"} <= set(items):
            return cls(False, ("match", *foils))
        answers = set(items["answer"].unique()) if "answer" in items else set()
        same_different = bool(answers) and answers <= {SAME, DIFFERENT}
        shown = same_different and {"sample", "test"} <= set(items)
        return cls(same_different, ("test",) if shown else ())

    @property
    def image_columns(self) -> tuple[str, ...]:
        return ("sample", *self.test_columns) if self.test_columns else ()

    @property
    def chance(self) -> float:
        """NaN if the items do not show how many answers there were to choose from."""
        return 0.5 if self.same_different else 1 / (len(self.test_columns) or np.nan)

    @property
    def outcome(self) -> str:
        """The target response: the one whose rate models predict."""
        return DIFFERENT if self.same_different else "correct"

    @property
    def threshold(self) -> float | None:
        """Evidence above it gives the target response. None where it has to be fitted."""
        return None if self.same_different else 0.0

    @property
    def evidence_is(self) -> str:
        if self.same_different:
            return "its distance from sample to test"
        foil = "the nearest foil" if len(self.test_columns) > 2 else "foil"
        return f"its distance from sample to {foil}, less that from sample to match"

    def evidence(self, distance_to: DistanceTo) -> np.ndarray:
        """A model's evidence for the target response on each item."""
        if self.same_different:
            return distance_to("test")
        return reduce(np.minimum, map(distance_to, self.test_columns[1:])) - distance_to("match")

    def target_is_correct(self, items: pd.DataFrame) -> NDArray[np.bool_]:
        if self.same_different:
            return (items["answer"] == DIFFERENT).to_numpy()
        return np.ones(len(items), dtype=bool)
