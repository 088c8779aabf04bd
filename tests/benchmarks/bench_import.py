"""Importing and analysing a million trials, in one file and in a file for each person."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import facetrials_command
from PIL import Image

PEOPLE, ITEMS = 2000, 500


def write_data(folder):
    """Made-up answers to noise images: only the size matters here."""
    rng = np.random.default_rng(0)
    (folder / "images").mkdir()
    for name in (f"{item}_{side}.png" for item in range(ITEMS) for side in "ab"):
        Image.fromarray(rng.integers(256, size=(64, 64), dtype="uint8")).save(
            folder / "images" / name
        )
    item = np.concatenate([rng.permutation(ITEMS) for _ in range(PEOPLE)])
    right = rng.random(len(item)) < rng.uniform(0.55, 0.95, ITEMS)[item]
    words = np.array(["same", "different"])
    trials = pd.DataFrame(
        {
            "participant": np.repeat([rng.bytes(12).hex() for _ in range(PEOPLE)], ITEMS),
            "sample": [f"{i}_a.png" for i in item],
            "test": [f"{i}_b.png" for i in item],
            "answer": words[item % 2],
            "response": np.where(rng.random(len(item)) < 0.01, "", words[(item + ~right) % 2]),
            "rt_ms": rng.lognormal(6.7, 0.4, len(item)).round(3),
        }
    )
    trials.to_csv(folder / "all.csv", index=False)
    (folder / "each").mkdir()
    for person, rows in trials.groupby("participant"):
        rows.assign(browser="Firefox").to_csv(folder / "each" / f"{person}.csv", index=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_data(folder)
        for label, words in {
            "import, one file": ["import", "one", "all.csv", "--images", "images"],
            "the same file again": ["import", "one", "all.csv"],
            "analyze": ["analyze", "one"],
            f"import, {PEOPLE} files": ["import", "many", "each", "--images", "images"],
        }.items():
            seconds, peak_mb = facetrials_command(folder, *words)
            print(f"{label:<22} {seconds:6.1f} s {peak_mb:6.0f} MB", flush=True)
