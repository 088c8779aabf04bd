"""What a task must say about itself. Every other stage works from this alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from facetrials.designs.faces import Faces
from facetrials.designs.trial import Trial
from facetrials.study.distances import Floats
from facetrials.study.images import mask_ids
from facetrials.study.settings.experiment import Settings
from facetrials.study.settings.rig import Rig

S = TypeVar("S", bound=Settings)

# Gives the distance from each item's sample to the image in the named column. Items are on the
# last axis, and any axes before it (models, permutations, windows) are carried along.
DistanceTo = Callable[[str], Floats]


class Task(ABC, Generic[S]):
    """A two-alternative judgement about a sample face and one or more test faces."""

    settings_type: ClassVar[type[Settings]]
    title: ClassVar[str]
    responses: ClassVar[Mapping[str, str]]  # its two responses, as in [keys] -> what each means
    test_columns: ClassVar[tuple[str, ...]]  # item columns that name test images
    factors: ClassVar[tuple[str, ...]] = ("condition",)  # item columns to break results down by
    columns: ClassVar[Mapping[str, str]]  # codebook of its own item columns and trial details
    evidence_is: ClassVar[str] = "a function of its distances from the sample"  # for readers
    outcome: ClassVar[str] = "correct"  # names the target response, whose rate models predict
    threshold: ClassVar[float | None] = 0.0  # evidence above it gives the target; None: fit it

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @abstractmethod
    def design(self, faces: Faces, count: int, rng: np.random.Generator) -> pd.DataFrame:
        """Up to `count` items, with `sample`, the test columns and the factors."""

    @abstractmethod
    def plan(self, items: pd.DataFrame, rig: Rig, rng: np.random.Generator) -> list[Trial]:
        """One observer's trials, in the order of the items."""

    @abstractmethod
    def evidence(self, distance_to: DistanceTo) -> Floats:
        """A model's evidence for the target response on each item."""

    @abstractmethod
    def same_person(self, items: pd.DataFrame) -> Mapping[str, NDArray[np.bool_]]:
        """For each test column, on which items it must show the sample's person."""

    def target_is_correct(self, items: pd.DataFrame) -> NDArray[np.bool_]:
        return np.ones(len(items), dtype=bool)

    def as_samples(self, image: str) -> list[str]:
        """Every way in which this face can be shown as a sample."""
        return [image]

    def as_tests(self, image: str) -> list[str]:
        """Every way in which this face can be shown as a test."""
        return [image]

    def levels_of(self, image: str) -> dict[str, dict[str, str]]:
        """For each of `as_tests`, the levels of the factors that its form decides."""
        return {shown: {} for shown in self.as_tests(image)}

    def methods(self) -> str:
        """What observers see and judge, for a Methods section. Timings are added elsewhere."""
        return f"Observers chose between {' and '.join(self.responses.values())}."

    def design_settings(self) -> dict[str, Any]:
        """The settings that the items depend on, and no others."""
        settings = self.settings
        return {"task": settings.task, "count": settings.item_count, **settings.design.model_dump()}

    def keys(self, observer_number: int) -> dict[str, str]:
        """Response -> key. With counterbalancing, every second observer has them swapped."""
        keys = [getattr(self.settings.keys, response) for response in self.responses]
        if self.settings.counterbalance_keys and observer_number % 2:
            keys.reverse()
        return dict(zip(self.responses, keys, strict=True))

    def draw_masks(self, rng: np.random.Generator) -> tuple[str, str]:
        masks = mask_ids(self.settings.display.masks)
        first, second = rng.choice(len(masks), 2, replace=len(masks) < 2)
        return masks[first], masks[second]

    @property
    def image_columns(self) -> tuple[str, ...]:
        return ("sample", *self.test_columns)

    @property
    def item_columns(self) -> tuple[str, ...]:
        in_order = ("item", *self.factors, *self.image_columns)
        return tuple(sorted(in_order, key="answer".__eq__))  # the answer last
