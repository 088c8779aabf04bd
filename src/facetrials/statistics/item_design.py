"""Who and what each item shows, as the resampling needs it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from facetrials.designs.experiment import Experiment
from facetrials.statistics.relabelling import Cells, relabellings
from facetrials.statistics.windows import Pairs
from facetrials.study.distances import DistanceTable, Floats


@dataclass(frozen=True)
class ItemDesign:
    experiment: Experiment
    table: DistanceTable
    items: pd.DataFrame  # the experiment's, or some of them

    @cached_property
    def cells(self) -> Cells:
        return Cells.of([self.items[factor].to_numpy() for factor in self.experiment.task.factors])

    @cached_property
    def people(self) -> np.ndarray:
        """Roles × items: the number of the person in each image, the sample first."""
        columns = self.experiment.task.image_columns
        shown = [self.experiment.identities(self.items[column]) for column in columns]
        return np.array([self._identities.get_indexer(identities) for identities in shown])

    @property
    def sample_identities(self) -> int:
        return len(np.unique(self.people[0]))

    @cached_property
    def pairs(self) -> Pairs:
        return self.relabelled_pairs(np.arange(len(self._identities)))

    def evidence(self, matrix: Floats, pairs: Pairs | None = None) -> Floats:
        places = pairs or self.pairs
        return self.experiment.task.evidence(lambda column: matrix.take(places[column]))

    def rng(self, purpose: str) -> np.random.Generator:
        """Each purpose has its own stream, so that one setting never changes another's results."""
        return np.random.default_rng([self.experiment.settings.analysis.seed, *purpose.encode()])

    def draw_relabellings(self, count: int) -> np.ndarray:
        return relabellings(self._strata, count, self.rng("relabelling"))

    def relabelled_pairs(self, stand_ins: np.ndarray) -> Pairs:
        """The items' pairs, with each person replaced by their stand-in in the same pose."""
        task, (samples, tests) = self.experiment.task, self._grids

        def places(grid: np.ndarray, images: list[str], role: int) -> np.ndarray:
            shown = pd.Index(images).get_indexer(self.items[task.image_columns[role]])
            form_of = np.zeros(len(images), dtype=int)
            form_of[grid[grid >= 0]] = np.nonzero(grid >= 0)[0]
            return grid[form_of[shown], stand_ins[..., self.people[role]]]

        rows = places(samples, self.table.samples, 0) * len(self.table.tests)
        return {
            column: rows + places(tests, self.table.tests, role)
            for role, column in enumerate(task.test_columns, start=1)
        }

    @property
    def can_relabel(self) -> bool:
        """Whether most people shown have a stand-in, in enough ways for a p under .01."""
        sizes = np.bincount(self._strata)
        ways = sum(np.log(np.arange(1, size + 1)).sum() for size in sizes)
        return bool(ways > np.log(100) and (sizes[self._strata[self.people]] > 1).mean() > 0.75)

    @cached_property
    def _identities(self) -> pd.Index:
        faces = self.experiment.faces
        return pd.Index(sorted({*faces.samples.index, *faces.tests["identity"]}))

    @cached_property
    def _grids(self) -> tuple[np.ndarray, np.ndarray]:
        """For samples and for tests, forms × people: the place in the table, or −1 for a gap."""
        faces, task = self.experiment.faces, self.experiment.task
        samples = [
            (form, identity, shown)
            for identity, image in faces.samples.items()
            for form, shown in enumerate(task.as_samples(image))
        ]
        tests = [
            (f"{form} {condition}", identity, shown)
            for identity, condition, image in faces.tests[["identity", "condition", "image"]].values
            for form, shown in enumerate(task.as_tests(image))
        ]

        def grid(rows: list, images: list[str]) -> np.ndarray:
            forms, identities, shown = (pd.Index(column) for column in zip(*rows, strict=True))
            form = pd.factorize(forms)[0]
            places = np.full((form.max() + 1, len(self._identities)), -1)
            places[form, self._identities.get_indexer(identities)] = pd.Index(images).get_indexer(
                shown
            )
            return places

        return grid(samples, self.table.samples), grid(tests, self.table.tests)

    @cached_property
    def _strata(self) -> np.ndarray:
        """People may stand in for each other if they have the same group and photographs."""
        groups = self.experiment.manifest.groupby("identity")["group"].first()
        traits = np.vstack([pd.factorize(groups[self._identities])[0], np.vstack(self._grids) >= 0])
        return np.unique(traits, axis=1, return_inverse=True)[1].ravel()
