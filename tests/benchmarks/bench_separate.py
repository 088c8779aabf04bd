"""Choosing 200 items that tell ten models apart, once their distances are known."""

import sys
import tempfile
import time
from pathlib import Path

from measure import ONE_THREAD, python_process

sys.path.insert(0, str(Path(__file__).parents[1]))
from studies import CONDITIONS, make_study

PEOPLE = {142: 5, 448: 50}  # in five test conditions -> the limit in seconds
LIMIT_MB = 1000
MODELS = [f"model-{number}" for number in range(10)]


def choose(root):
    """The distances are made up, since their values do not change the work."""
    import numpy as np

    from facetrials.designs.experiment import Experiment
    from facetrials.simulation.rivals import SEPARATING, Rivals
    from facetrials.study.distances.table import DistanceTable, Pairs

    experiment, rng = Experiment.open(root, "match-to-sample"), np.random.default_rng(0)
    pairs = Pairs.crossed(experiment.compared)
    common = rng.normal(10, 1, len(pairs))
    table = DistanceTable(pairs, {model: rng.normal(common, 0.3) for model in MODELS})
    start, cpu = time.perf_counter(), time.process_time()
    assert len(Rivals(experiment, table, MODELS).items(SEPARATING, 200)) == 200
    candidates = experiment.faces.matches["foils"].sum()
    print(candidates, time.perf_counter() - start, time.process_time() - cpu)


def main():
    over = False
    for people, limit_s in PEOPLE.items():
        with tempfile.TemporaryDirectory() as folder:
            root = make_study(Path(folder) / "study", people, 0, 0, CONDITIONS)
            _, peak_mb, printed = python_process(root, __file__, root, environment=ONE_THREAD)
        candidates, seconds, cpu = map(float, printed.split())
        print(f"{candidates:,.0f} candidates: {seconds:.1f} s, {cpu:.1f} s CPU, {peak_mb:.0f} MB")
        over |= seconds > limit_s or peak_mb > LIMIT_MB
    sys.exit("That is over the limit." if over else 0)


if __name__ == "__main__":
    choose(sys.argv[1]) if sys.argv[1:] else main()
