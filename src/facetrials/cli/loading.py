"""Loading a command that draws a report, with no core left idle."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import facetrials
from facetrials.report.figures import WARM_UP


@contextmanager
def loaded(name: str) -> Iterator[Any]:
    """The public function. A second process loads Matplotlib and the statistics meanwhile."""
    from facetrials.study.second_process import second_process

    with second_process(WARM_UP, "facetrials.statistics.components"):
        function = getattr(facetrials, name)
        gc.freeze()  # or exiting spends a fifth of a second on the libraries' own objects
        yield function
