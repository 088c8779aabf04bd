"""The faces of one split, arranged for designing items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from facetrials.study.errors import StudyError, some
from facetrials.study.images import SCRAMBLED_CONDITIONS, read_faces, variant_id
from facetrials.study.layout import Study
from facetrials.study.settings.experiment import Design


@dataclass(frozen=True)
class Faces:
    study: Study
    samples: "pd.Series[str]"  # identity -> image
    tests: pd.DataFrame  # identity, condition, group, image: one row per identity and condition
    gaps: list[str]  # what the set lacks, in words

    @classmethod
    def of(cls, study: Study, manifest: pd.DataFrame, split: str, design: Design) -> "Faces":
        rows = manifest[manifest["split"] == split].sort_values("image")
        place = f"{study.manifest_file}: the {split} faces"
        mend = "Change [design] in experiment.toml, or run `facetrials prepare` with more faces."
        if rows["identity"].nunique() < 2:
            raise StudyError(
                f"{place} are of {rows['identity'].nunique()} person(s), and 2 are needed. "
                f"Run `facetrials prepare` with more people in the {split} split"
                + (", or set practice_trials = 0." if split == "practice" else ".")
            )
        spare = rows.duplicated(["identity", "condition"])
        gaps = []
        if spare.any():
            gaps.append(f"Not used, as repeats of a condition: {some(rows['image'][spare])}.")
        rows = rows[~spare]

        spelling = {name.casefold(): name for name in (*rows["condition"], *SCRAMBLED_CONDITIONS)}
        sample_condition, *conditions = [
            spelling.get(name.casefold(), name)
            for name in (design.sample_condition, *design.conditions)
        ]
        present = sorted(set(rows["condition"]))
        neutral = rows[rows["condition"] == sample_condition]
        scrambled = [
            neutral.assign(condition=name, image=[variant_id(i, name) for i in neutral["image"]])
            for name in SCRAMBLED_CONDITIONS
            if name in conditions and name not in present
        ]
        rows = pd.concat([rows, *scrambled], ignore_index=True)
        conditions = conditions or [name for name in present if name != sample_condition]
        absent = sorted({sample_condition, *conditions} - set(rows["condition"]))
        if neutral.empty or (absent and split == "test"):
            raise StudyError(
                f"{place} have no condition {some(absent)}. They have {some(present, 12)}. {mend}"
            )

        held = set(zip(rows["identity"], rows["condition"], strict=True))
        for condition in dict.fromkeys([sample_condition, *conditions]):
            if lacking := [i for i in rows["identity"].unique() if (i, condition) not in held]:
                gaps.append(f"No {condition} photograph of {some(lacking)}.")
        tests = rows.loc[
            rows["condition"].isin(conditions), ["identity", "condition", "group", "image"]
        ]
        faces = cls(study, neutral.set_index("identity")["image"], tests, gaps)
        if faces.matches.empty:
            raise StudyError(
                f"{place} give no trial. One needs a person with a {sample_condition} photograph "
                f"and one in another condition, and a second person of the same group in that "
                f"condition. They have {some(present, 12)}. {mend}"
            )
        if alone := sorted(set(faces.samples.index) - set(faces.matches["identity"])):
            gaps.append(f"Never the sample, for want of a match or a foil: {some(alone)}.")
        return faces

    @cached_property
    def matches(self) -> pd.DataFrame:
        """Each usable sample and match: identity, condition, group, sample, match, foils."""
        peers = self.tests.groupby(["condition", "group"])["image"].transform("size")
        pairs = self.tests.assign(sample=self.tests["identity"].map(self.samples), foils=peers - 1)
        usable = pairs["sample"].notna() & (pairs["foils"] > 0)
        return pairs[usable].rename(columns={"image": "match"}).reset_index(drop=True)

    @property
    def images(self) -> list[str]:
        return list(dict.fromkeys([*self.samples, *self.tests["image"]]))

    @cached_property
    def _correlations(self) -> pd.DataFrame:
        def standardised(images: "pd.Series[str]") -> np.ndarray:
            pixels = read_faces(self.study, images).reshape(len(images), -1).astype(float)
            pixels -= pixels.mean(axis=1, keepdims=True)
            pixels /= np.sqrt(np.einsum("ij,ij->i", pixels, pixels)).clip(min=1e-12)[:, None]
            return pixels

        values = standardised(self.samples) @ standardised(self.tests["image"]).T
        # Rounded, so that a design does not hang on one machine's last digits.
        return pd.DataFrame(values.round(9), index=self.samples, columns=self.tests["image"])

    def correlation(self, samples: "pd.Series[str]", tests: "pd.Series[str]") -> np.ndarray:
        """Pearson's r over pixels, pair by pair."""
        table = self._correlations
        return table.to_numpy()[table.index.get_indexer(samples), table.columns.get_indexer(tests)]
