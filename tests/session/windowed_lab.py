"""What the tests in a real window share."""

import numpy as np
import pandas as pd
from PIL import Image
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


def screen_with(root, faces, scale=1):
    """Faces as (image, x, y), with their centres in screen pixels from the middle, y upwards."""
    screen = np.full((480 * scale, 640 * scale), 128, "uint8")
    for image, x, y in faces:
        face = np.asarray(Image.open(root / f"stimuli/images/{image}.png"))
        face = face.repeat(scale, 0).repeat(scale, 1)
        top, left = 240 * scale - y - (len(face) + 1) // 2, (320 - 78) * scale + x
        screen[top : top + len(face), left : left + 156 * scale] = face
    return screen


def faces_of(row, scale=1):
    """The sample display and the test display."""
    if "test" in row:
        return [(row["sample"], 0, 0)], [(row["test"], row["test_x_px"], row["test_y_px"])]
    x = 98 * scale * (1 if row["answer"] == "right" else -1)
    return [(row["sample"], 0, 0)], [(row["match"], x, 0), (row["foil"], -x, 0)]
