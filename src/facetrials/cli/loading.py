"""Loading a command and its second process at the same time."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import facetrials
from facetrials.report.figures import WARM_UP

_FOR_A_REPORT = (WARM_UP, "facetrials.statistics.components")


@contextmanager
def loaded(name: str, loading: Sequence[str] = _FOR_A_REPORT) -> Iterator[Any]:
    """The public function. See `second_process` for `loading`."""
    from facetrials.study.second_process import second_process

    with second_process(*loading):
        function = getattr(facetrials, name)
        gc.freeze()  # or exiting spends a fifth of a second on the libraries' own objects
        yield function
