"""Drawing figures in a second process, while the first goes on with the statistics.

Matplotlib holds the interpreter's lock, so a thread would gain nothing. The process is a plain
child on two pipes: it needs no `__main__` guard in a user's script, stays quiet on Ctrl-C, and ends
when its parent does. It writes no file. Whatever it has not drawn in time, the parent draws.
"""

import gc
import pickle
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from facetrials.report.figures.selection import figures_of
from facetrials.report.figures.sheet import Drawn, styled
from facetrials.statistics.results import Results
from facetrials.study.progress import track

_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class _Job(NamedTuple):
    results: Results
    figure: str

    def draw(self) -> Drawn:
        with styled():
            return figures_of(self.results)[self.figure](self.results).render()


def serve() -> None:
    """The second process: a job in, and its figure out, until the pipe closes."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.freeze()  # or each collection goes through all that was imported
    drawn = None  # the first reply only says that the imports are done
    while True:
        pickle.dump(drawn, replies)
        replies.flush()
        drawn = pickle.load(sys.stdin.buffer).draw()


class Drawing:
    """`begin` each experiment's figures as its results come, and then `finish` them all."""

    def __init__(self, second_process: bool) -> None:
        self._jobs: list[tuple[_Job, Future[Drawn | None]]] = []
        self._courier = ThreadPoolExecutor(1)
        self._child = None
        if second_process:
            line = [sys.executable, "-c", _CHILD, *map(str, sys.path)]
            pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
            self._child = subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=nowhere)
            self._courier.submit(self._exchange, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._child:
            self._child.kill()
        self._courier.shutdown(cancel_futures=True)
        if self._child:
            with suppress(OSError), self._child:  # closes its pipes, and waits for it
                pass

    def begin(self, results: Results) -> None:
        light = _without_trials(results)
        for job in (_Job(light, figure) for figure in figures_of(light)):
            self._jobs.append((job, self._courier.submit(self._exchange, job)))

    def finish(self, folder: Path) -> dict[str, dict[str, Drawn]]:
        """Write `<experiment>/figures/<figure>.pdf` and `.png`. Gives them by those two names."""
        figures: dict[str, dict[str, Drawn]] = {}
        for job, sent in track(self._jobs[::-1], "Drawing"):  # the child works from the other end
            drawn = (None if sent.cancel() else sent.result()) or job.draw()
            drawn.save(folder / job.results.name / "figures" / job.figure)
            figures.setdefault(job.results.name, {})[job.figure] = drawn
        return figures

    def _exchange(self, job: _Job | None) -> Drawn | None:
        """None without a child, or if it has ended. Drawing here will then show any error."""
        child = self._child
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            if child and child.stdin and child.stdout:
                if job:
                    pickle.dump(job, child.stdin)
                    child.stdin.flush()
                drawn: Drawn | None = pickle.load(child.stdout)
                return drawn
        return None


def _without_trials(results: Results) -> Results:
    """No figure needs the largest tables."""
    dataset, none = results.dataset, results.trials.head(0)
    dataset = replace(dataset, trials=none, distances=dataset.distances.head(0), components={})
    return replace(results, dataset=dataset, trials=none, disagreements=none, cell_scores=none)
