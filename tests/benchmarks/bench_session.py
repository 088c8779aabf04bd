"""Sessions in a real window under Xvfb with a stand-in 60 Hz sync, beside a Builder-style loop.

Work per frame is the drawing thread's processor time from one of PsychoPy's flips to the next call
of it. The flip itself, which here paints in software, is left out on both sides. No physical screen
or keyboard is timed. With the argument `frames`, only the work per frame is measured.
"""

import json
import sys
import tempfile
import time
from contextlib import closing
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd
import psutil
from PIL import Image
from session.desk import Desk
from session.simulated_lab import configure
from studies import make_study, set_settings

import facetrials

MTS = "match-to-sample"
LOOPS = ("ours", "builder")
PHASES = ("fixation_ms", "sample_ms", "sample_mask_ms", "test_ms", "test_mask_ms")
WINDOWED = Path(__file__).with_name("windowed.py")


def study_with(folder, durations_ms, blocks, trials):
    root = make_study(folder, test=24, practice=0, training=0)
    timing = dict(zip(PHASES, durations_ms, strict=True))
    set_settings(
        root,
        MTS,
        **timing,
        blocks=blocks,
        trials_per_block=trials,
        practice_trials=0,
        pause_after_misses=0,
    )
    return root


def lineup_of_eight(folder):
    """Eight numbered 400 × 400 colour faces, on a 1920 × 1080 screen for 4 s of every 4.1."""
    root, rng = facetrials.init(folder / "study"), np.random.default_rng(0)
    for person, condition in product(range(9), ("neutral", "smile")):
        path = folder / f"photographs/{person}/{condition}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (25, 25, 3), "uint8")).resize((400, 400)).save(path)
    facetrials.prepare(root, folder / "photographs", as_is=True, test_people="all")
    facetrials.new(root, "eight", "lineup")
    timing = {"fixation_ms": 50, "sample_ms": 50, "sample_mask_ms": 0, "test_ms": 4000}
    sizes = {"blocks": 1, "trials_per_block": 4, "practice_trials": 0}
    configure(root, "eight", **sizes, timing=timing, lineup={"size": 8, "rows": 2})
    rig = "width_px = 1920\nheight_px = 1080\nwidth_cm = 53\ndistance_cm = 60\nrefresh_hz = 60\n"
    (root / "experiments/rigs/wide.toml").write_text(rig)
    return root


def press_at_random(desk, root, every_s, each_time=lambda: None):
    """Press Space and F until the process ends, and give the times before and after each F."""
    rng, times = np.random.default_rng(0), []
    while desk.process.poll() is None:
        desk.key("space")
        if "ours" in desk.process.args and not any(root.glob("participants/*/*/P1")):
            desk.key("j")  # for the key test
        time.sleep(every_s * rng.uniform(0.5, 1))
        times.append(desk.key("f"))
        each_time()
    status, output = desk.finish()
    assert status == 0, output
    return np.array(times)


def work_ms(desk, root, loop, *words, **options):
    desk.start(root, WINDOWED, loop, *words, **options)
    press_at_random(desk, root, 1)
    return np.array(json.loads((root / f"{loop}.json").read_bytes())["work_s"]) * 1000


def rt_errors_ms(desk, root, loop):
    """Against the times of the presses, and of the flips on which the test's pixels appeared."""
    desk.start(root, WINDOWED, loop, MTS, "paper", env={"STAND_IN_FLIPS": str(root / "flips.txt")})
    presses, sent = press_at_random(desk, root, 0.15).T
    recorded = np.array(json.loads((root / f"{loop}.json").read_bytes())["rt_ms"], float)
    flips, checksums, _ = np.loadtxt(root / "flips.txt").T
    onsets = np.flatnonzero(np.diff(checksums)) + 1
    cross = pd.Series(checksums[onsets]).mode()[0]
    tests = flips[onsets[np.flatnonzero(checksums[onsets] == cross)[-len(recorded) :] - 1]]
    first = np.searchsorted(presses, tests)
    # The truth is unknown if sending the key was held up, or it came within 2 ms of onset.
    known = ((sent - presses)[first] < 0.001) & (abs(sent[:, None] - tests).min(axis=0) > 0.002)
    known &= sent[first - 1] < tests
    return (recorded - (presses[first] - tests) * 1000)[known]


def memory_mb(desk, root):
    """By the number of trials saved, in a rehearsal with one frame to each display."""
    rig = root / "experiments/rigs/paper.toml"
    rig.write_text(rig.read_text().replace("refresh_hz = 60", "refresh_hz = 250"))
    words = ("run", MTS, "--participant", "P1", "--rig", "paper", "--rehearse")
    process, sizes = psutil.Process(desk.start(root, *words, hz=None).pid), {}

    def note():
        for path in root.glob("participants/rehearsal/*/P1/trials.csv"):
            if rss := process.memory_info().rss:  # 0 once it has ended
                sizes.setdefault(path.read_bytes().count(b"\n") - 1, rss / 1e6)

    press_at_random(desk, root, 0.1, note)
    return pd.Series(sizes)


def compare(name, ours, peer):
    print(f"{name:34}{ours:8.3f}{peer:15.3f}{ours / peer:7.2f}")


def report_work(title, work):
    print(f"{title}: {len(work[0])} and {len(work[1])} frames")
    compare("work per frame, median (ms)", *(np.median(each) for each in work))
    compare("work per frame, 99th pct. (ms)", *(np.percentile(each, 99) for each in work))


def frames(scratch):
    paper = study_with(scratch / "paper", (2000, 650, 500, 650, 500), 1, 4)
    with closing(Desk()) as desk:
        report_work("the paper's trials", [work_ms(desk, paper, n, MTS, "paper") for n in LOOPS])
    # Software cannot paint this screen steadily at 60 Hz, so it is a rehearsal.
    eight, words = lineup_of_eight(scratch / "eight"), ("eight", "wide", "--rehearse")
    with closing(Desk(1920, 1080)) as desk:
        report_work("eight colour faces", [work_ms(desk, eight, n, *words) for n in LOOPS])


def keys_and_memory(scratch):
    with closing(Desk()) as desk:
        brief = study_with(scratch / "brief", (50, 50, 0, 200, 0), 1, 50)
        errors = [rt_errors_ms(desk, brief, loop) for loop in LOOPS]
        sizes = memory_mb(desk, study_with(scratch / "long", (4, 4, 0, 4, 4), 21, 100))
    keyboard = json.loads((brief / "builder.json").read_bytes())["keyboard"]
    compare("RT error, SD (ms)", *(np.nanstd(each, ddof=1) for each in errors))
    print(f"{'RT error, mean (ms)':34}{np.nanmean(errors[0]):8.3f}{np.nanmean(errors[1]):15.3f}")
    counts = [f"{np.isfinite(each).sum()} of {len(each)}" for each in errors]
    print(f"{'presses caught, of those timed':34}{counts[0]:>8}{counts[1]:>15} ({keyboard})")
    for trials in (200, 1000, 2000):
        print(
            f"{f'memory after {trials} trials (MB)':34}{sizes[sizes.index >= trials].iloc[0]:8.1f}"
        )


def main(frames_only=False):
    print(f"{'':34}{'ours':>8}{'Builder-style':>15}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        frames(Path(scratch))
        if not frames_only:
            keys_and_memory(Path(scratch))


if __name__ == "__main__":
    main(frames_only="frames" in sys.argv[1:])
