"""A second Python process, for work that holds the interpreter's lock and so cannot use threads.

It is a plain child on two pipes: it needs no `__main__` guard in a user's script, stays quiet on
Ctrl-C, and ends when its parent does. Its jobs write no file, so any can be done twice. Whatever it
has not begun when the result is wanted, or has failed at, is done in the first process.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from joblib import cpu_count

T = TypeVar("T")

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_PIPE_BYTES = 1 << 20  # on Linux, so that a job crosses at once
_JOBS_AT_ONCE = 24


def serve() -> None:
    """A job in, and its result out, until the pipe closes."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.set_threshold(100_000)  # the libraries make many objects as they load, and little garbage
    while True:
        result = pickle.load(sys.stdin.buffer)()
        replies.write(pickle.dumps(result))
        replies.flush()


class _Child:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # or idle threads spin on a core
            pipesize=_PIPE_BYTES,
        )
        self._courier = ThreadPoolExecutor(1)

    def send(self, job: Callable[[], T]) -> Future[T]:
        return self._courier.submit(self._exchange, job)

    def _exchange(self, job: Callable[[], Any]) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(pickle.dumps(job))
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def end(self) -> None:
        self.process.kill()
        self._courier.shutdown(cancel_futures=True)
        with suppress(OSError), self.process:  # closes its pipes, and waits for it
            pass


_running: ContextVar[_Child | None] = ContextVar("second_process", default=None)


@contextmanager
def second_process(*first: str) -> Iterator[None]:
    """Have one inside this block, if there is a core for it. An enclosing block's is used as it is.

    It begins with `first`, in order: each a `module` to import, or a `module:function` to call.
    """
    if _running.get() or cpu_count() < 2:
        yield
        return
    child = _Child()
    token = _running.set(child)
    try:
        for name in first:
            child.send(partial(_load, name))
        yield
    finally:
        _running.reset(token)
        child.end()


def _load(name: str) -> None:
    if callable(found := resolve_name(name)):
        found()


@dataclass(frozen=True)
class Begun(Generic[T]):
    job: Callable[[], T]
    sent: Future[T] | None

    def result(self) -> T:
        if self.sent and not self.sent.cancel() and not self.sent.exception():
            return self.sent.result()
        return self.job()  # which shows the error, if the job itself is at fault


def begin(job: Callable[[], T]) -> Begun[T]:
    """Offer a job to the second process, if one is running. The job and its result must pickle."""
    child = _running.get()
    return Begun(job, child.send(job) if child else None)


def finish(jobs: Sequence[Begun[T]]) -> list[T]:
    """The results in order. The second process works from the first job, and this from the last."""
    return [job.result() for job in reversed(jobs)][::-1]


def in_both_processes(jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
    """The results in order, with only a few of them in memory."""
    for start in range(0, len(jobs), _JOBS_AT_ONCE):
        yield from finish([begin(job) for job in jobs[start : start + _JOBS_AT_ONCE]])
