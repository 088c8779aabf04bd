"""Every command and public function, at the paper's size and at ten times it, on all cores.

The paper's size is 858 training images, 17 test people, and 29 and 30 observers. The faces are
synthetic. A command's time is its whole process's, and a function's is the call's, after import.
Each has its wall time, and its CPU time, which a busy machine disturbs less.
What needs a window is paced by the screen, and is in bench_session.py.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import pandas as pd
from measure import facetrials_command, python_process
from studies import make_study

TIMED = """
import os, time, numpy as np, pandas as pd, facetrials
{setup}
facetrials.{name}
start, cpu = time.perf_counter(), sum(os.times()[:4])
made = facetrials.{call}
print("took", time.perf_counter() - start, sum(os.times()[:4]) - cpu)
"""
CELL = "{:8.2f} s {:6.2f} CPU s {:5.0f} MB"
MTS, SD = "match-to-sample", "same-different"


def steps(scale):
    """Label, command, function call and the call's set-up, in the order of a study."""
    mts, sd = 29 * scale, 30 * scale
    prepare = "prepare ../faces.csv --aligned", "prepare('.', '../faces.csv', aligned=True)"
    answers = f"t = pd.DataFrame(np.random.default_rng(0).random(({mts}, 200)) < .78).astype(int)"
    analysed = "import pickle; results = pickle.load(open('results.pickle', 'rb'))"
    tables = f"{analysed}; d = results.dataset"
    keep = "import atexit, pickle; out = open('results.pickle', 'wb', 0)\n"
    keep += "atexit.register(lambda: pickle.dump(made[1], out))"
    face = "face = np.random.default_rng(0).integers(256, size=(215, 156), dtype='uint8')"
    gallery = (
        f"x = np.random.default_rng(0).random(({102 * scale}, 504)); y = np.arange(len(x)) // 6"
    )
    return [
        ("init", "init .", "init('.')"),
        ("prepare --aligned", *prepare),
        ("prepare, unchanged", *prepare),
        ("design", "design", "design('.')"),
        ("check", "check", "check('.')"),
        ("distances", "distances", "distances('.')"),
        ("distances, unchanged", "distances", "distances('.')"),
        *(
            (f"simulate {e}", f"simulate {e} --observers {n}", f"simulate('.', '{e}', {n})")
            for e, n in {MTS: mts, SD: sd}.items()
        ),
        (
            "pilot, simulated",
            f"pilot {MTS} --simulate-ms 300",
            f"pilot('.', '{MTS}', simulate_ms=300)",
        ),
        ("status", "status", "status('.')"),
        ("analyze", "analyze", "analyze('.')", keep),
        ("power", "power", "power('.')"),
        ("export bids", "export bids bids", "export('.', 'bids', 'bids')"),
        ("export psych-ds", "export psych-ds psych", "export('.', 'psych-ds', 'psych')"),
        ("load_trials", None, "load_trials('.')"),
        ("tidy_trials", None, "tidy_trials(results)", analysed),
        ("response_figure", None, "response_figure(results).savefig('figure.pdf')", analysed),
        ("make_dataset", None, "make_dataset(d.trials, d.distances, items=d.items)", tables),
        ("analyze_dataset", None, "analyze_dataset(d)", tables),
        ("write_report", None, "write_report(results, 'own-report')", analysed),
        ("split_half", None, "split_half(t)", answers),
        ("scramble_phase", None, "scramble_phase(face, 0)", face),
        ("scramble_amplitude", None, "scramble_amplitude(face, 0)", face),
        ("SparseClassifier", None, "SparseClassifier().fit(x, y).predict(x + 0.1)", gallery),
        (
            "identify",
            "identify ../gallery.csv ../probes.csv",
            "identify('../gallery.csv', '../probes.csv')",
        ),
        ("merge", "merge ../other", "merge('.', '../other')"),
        ("new", "new other --from inversion", "new('.', 'other', 'inversion')"),
    ]


def write_tables(scratch, scale):
    source = make_study(scratch / "source", 17 * scale, 4, 143 * scale, compress=True)
    faces = pd.read_csv(source / "stimuli" / "manifest.csv")
    faces["file"] = "source/stimuli/images/" + faces["image"] + ".png"
    faces = faces[["file", "identity", "condition", "split"]]
    faces.to_csv(scratch / "faces.csv", index=False)
    for name, rows in {"gallery": "condition != 'smile'", "probes": "condition == 'smile'"}.items():
        faces.query(f"split == 'test' and {rows}").to_csv(scratch / f"{name}.csv", index=False)


def hand_sessions_to_another_rig(study):
    shutil.rmtree(study.parent / "other", ignore_errors=True)
    shutil.move(study / "participants", study.parent / "other" / "participants")


def time_function(study, call, setup=""):
    code = TIMED.format(setup=setup, name=call.partition("(")[0], call=call)
    _, peak_mb, printed = python_process(study, "-c", code)
    return *map(float, printed.rpartition("took")[2].split()[:2]), peak_mb


def time_command(study, words):
    before = sum(os.times()[2:4])
    seconds, peak_mb = facetrials_command(study, *words.split())
    return seconds, sum(os.times()[2:4]) - before, peak_mb


def time_study(scale):
    with tempfile.TemporaryDirectory() as folder:
        write_tables(scratch := Path(folder), scale)
        by_command, by_function = scratch / "command", scratch / "function"
        by_command.mkdir(), by_function.mkdir()
        for label, words, *call in steps(scale):
            cells = []
            for study in (by_command, by_function):
                if label == "merge":
                    hand_sessions_to_another_rig(study)
                if study is by_function:
                    cells.append(CELL.format(*time_function(study, *call)))
                else:
                    cells.append(CELL.format(*time_command(study, words)) if words else " " * 32)
            print(f"{label:26}", *cells, flush=True)


def time_start():
    with tempfile.TemporaryDirectory() as scratch:
        own_s = min(facetrials_command(scratch, "--help")[0] for _ in range(5))
        pandas_s = min(python_process(scratch, "-c", "import pandas")[0] for _ in range(5))
        print(f"--help {own_s:.2f} s; import pandas {pandas_s:.2f} s")
        for label, variables in {"first ever": {"NUMBA_CACHE_DIR": scratch}, "later": {}}.items():
            seconds, peak_mb = facetrials_command(scratch, "demo", environment=variables)
            print(f"demo, {label}: {seconds:.1f} s {peak_mb:.0f} MB")


def main(scales=(1, 10)):
    time_start()
    for scale in scales:
        print(f"\n{f'{scale}× the paper':26} {'command':>32} {'function':>32}")
        time_study(scale)


if __name__ == "__main__":
    main([int(scale) for scale in sys.argv[1:]] or (1, 10))
