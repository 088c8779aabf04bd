"""How balanced a design is, and how far its foils overlap its matches."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from facetrials.designs.experiment import Experiment


@dataclass(frozen=True)
class Audit:
    experiment: str
    items: int
    wanted: int
    counts: dict[str, dict[str, int]]  # factor -> level -> items
    per_cell: tuple[int, int]  # fewest and most items in a combination of the factors
    as_sample: tuple[int, int]  # fewest and most times that a person is the sample
    as_foil: tuple[int, int]
    match_correlations: tuple[float, float]  # with the sample, before any checkerboard
    foil_correlations: tuple[float, float]
    overlap: float  # the share of the two ranges that both cover
    foil_wins: float  # the share of foils that correlate with the sample better than its match
    gaps: list[str]

    def __str__(self) -> str:
        def span(ends: tuple[float, float], form: str = "d") -> str:
            return " to ".join(dict.fromkeys(format(end, form) for end in ends))

        lines = [
            f"{factor}: {', '.join(f'{level} {n}' for level, n in levels.items())}"
            for factor, levels in self.counts.items()
        ]
        if len(self.counts) > 1:
            lines.append(f"items in each combination of these: {span(self.per_cell)}")
        lines += [
            f"each person is the sample {span(self.as_sample)} times, "
            f"and a foil {span(self.as_foil)} times",
            f"correlation with the sample: matches {span(self.match_correlations, '.2f')}, "
            f"foils {span(self.foil_correlations, '.2f')} (overlap {self.overlap:.0%})",
            f"the foil correlates better than the match in {self.foil_wins:.0%} of items with one",
            *self.gaps,
        ]
        return "\n  ".join([f"{self.experiment}: {self.items} items", *lines])


def audit(experiment: Experiment) -> Audit:
    task, items, faces = experiment.task, experiment.items, experiment.faces
    plain = {shown: image for image in faces.tests["image"] for shown in task.as_tests(image)}
    person = experiment.identities(items["sample"])
    shown = pd.concat(
        items.assign(identity=person, shown=items[column].map(plain), same=same)
        for column, same in task.same_person(items).items()
    )[["identity", "shown", "same"]]
    shown["sample"] = shown["identity"].map(faces.samples)
    shown["r"] = faces.correlation(shown["sample"], shown["shown"])
    shown["condition"] = shown["shown"].map(faces.tests.set_index("image")["condition"])
    matches, foils = shown[shown["same"]], shown[~shown["same"]]
    rivals = foils.merge(faces.matches[["identity", "condition", "match"]])
    wins = rivals["r"] > faces.correlation(rivals["sample"], rivals["match"])

    def times(people: "pd.Series[str]") -> tuple[int, int]:
        counts = people.value_counts().reindex(faces.samples.index, fill_value=0)
        return int(counts.min()), int(counts.max())

    ranges = np.array([[part["r"].min(), part["r"].max()] for part in (matches, foils)])
    shared = max(0.0, ranges[:, 1].min() - ranges[:, 0].max())
    cells = items[list(task.factors)].astype("category").value_counts()
    wanted, gaps = experiment.settings.item_count, list(faces.gaps)
    if len(items) < wanted:
        gaps.append(
            f"Only {len(items)} of the {wanted} trials can be filled without repeating an item. "
            "Add people or conditions, or lower blocks or trials_per_block."
        )
    return Audit(
        experiment.name,
        len(items),
        wanted,
        counts={f: items[f].value_counts().sort_index().to_dict() for f in task.factors},
        per_cell=(int(cells.min()), int(cells.max())),
        as_sample=times(person),
        as_foil=times(experiment.identities(foils["shown"])),
        match_correlations=tuple(ranges[0].tolist()),
        foil_correlations=tuple(ranges[1].tolist()),
        overlap=float(shared / max(np.ptp(ranges), 1e-12)),
        foil_wins=float(wins.mean()),
        gaps=gaps,
    )
