"""The plan of a format 1 session, which saved a seed in its place.

Such sessions must resume for ever, so this keeps to the draws that they were begun with, and
depends on no task.
"""

import math
from itertools import cycle, islice

import numpy as np
import pandas as pd

from facetrials.designs.plan import Plan
from facetrials.designs.trial import RESPONSE, Phase, Picture, Trial
from facetrials.study.sessions import SessionRecord
from facetrials.study.settings.rig import Rig

_FACE_WIDTH_PX = 156


def plan_from_seed(record: SessionRecord, rig: Rig) -> Plan:
    rng, items = np.random.default_rng(record.seed), record.items
    trials = _trials(record, rig, _shuffled(record.practice_items, rng), rng, practice=True)
    if record.pilot:
        items = list(islice(cycle(_shuffled(items, rng)), record.pilot["trials"]))
    trials += _trials(record, rig, _shuffled(items, rng), rng, practice=False)
    return Plan(tuple(trials), {RESPONSE: record.keys}, record.magnification)


def _shuffled(items: list[dict[str, str]], rng: np.random.Generator) -> list[dict[str, str]]:
    return [items[index] for index in rng.permutation(len(items))]


def _trials(
    record: SessionRecord,
    rig: Rig,
    items: list[dict[str, str]],
    rng: np.random.Generator,
    practice: bool,
) -> list[Trial]:
    timing, display = record.settings["timing"], record.settings["display"]
    per_block = len(items) if record.pilot else record.settings["trials_per_block"]
    in_pairs = record.settings["task"] == "match-to-sample"
    if in_pairs and items:
        conditions, _ = pd.factorize(pd.Series([item["condition"] for item in items]))
        order = np.lexsort((rng.random(len(items)), conditions))
        on_right = (np.argsort(order) + rng.integers(2)) % 2
    trials = []
    for index, item in enumerate(items):
        test: tuple[Picture, ...]
        details: dict[str, str | int] = dict(item)
        if in_pairs:
            x_px = (_FACE_WIDTH_PX + display["gap_px"]) // 2 * record.magnification
            answer, x_px = ("right", x_px) if on_right[index] else ("left", -x_px)
            test = (Picture(item["match"], x_px), Picture(item["foil"], -x_px))
        else:
            radius_px, direction = rig.offset_px(display["offset_deg"]), rng.uniform(0, math.tau)
            x_px, y_px = (round(radius_px * part(direction)) for part in (math.cos, math.sin))
            answer, test = item["answer"], (Picture(item["test"], x_px, y_px),)
            details |= {"test_x_px": x_px, "test_y_px": y_px}
        drawn = rng.choice(display["masks"], 2, replace=display["masks"] < 2)
        first_mask, second_mask = ((Picture(f"mask-{number + 1:02d}"),) for number in drawn)
        phases = (
            Phase("fixation_ms", timing["fixation_ms"], cross=True),
            Phase("sample_ms", timing["sample_ms"], (Picture(item["sample"]),)),
            Phase("sample_mask_ms", timing["sample_mask_ms"], first_mask),
            Phase("test_ms", timing["test_ms"], test, asks=RESPONSE),
            Phase("test_mask_ms", timing["test_mask_ms"], second_mask),
        )
        block = 0 if practice else index // per_block + 1
        trials.append(Trial(item["item"], phases, answer, details=details, block=block))
    return trials
