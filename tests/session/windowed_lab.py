"""What the tests in a real window share."""

import pandas as pd
from studies import set_settings

QUICK = {
    "fixation_ms": 500,
    "sample_ms": 300,
    "sample_mask_ms": 200,
    "test_ms": 300,
    "test_mask_ms": 200,
}
P1 = ("--participant", "P1", "--rig", "paper")


def quick(root, experiment, **more):
    set_settings(root, experiment, **QUICK | {"practice_trials": 0} | more)


def trials_of(root, kind="people", name="P1"):
    (path,) = root.glob(f"participants/{kind}/*/{name}/trials.csv")
    return pd.read_csv(path)


def press_each_key(desk, *keys):
    """The key test, with which every real session starts."""
    for key in keys or ("f", "j"):
        desk.until("page")
        desk.answer_page(key)


def begin(desk, pages=1):
    for _ in range(pages):
        desk.until("page")
        desk.answer_page()
