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
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from facetrials.study.tuning import tune_process

T = TypeVar("T")
_Queue = deque[tuple[Callable[[], Any], Future[Any]]]

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_PIPE_BYTES = 1 << 20  # on Linux, so that a job crosses at once
_JOBS_AT_ONCE = 24


def serve() -> None:
    """A job in, and its result out, until the pipe closes."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    tune_process()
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
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # it has one core
            pipesize=_PIPE_BYTES,
        )
        self._courier = ThreadPoolExecutor(1)
        self._queues: tuple[_Queue, _Queue] = deque(), deque()  # the second waits for the first

    def send(self, job: Callable[[], T], when_idle: bool = False) -> Future[T]:
        future: Future[T] = Future()
        self._queues[when_idle].append((job, future))
        self._courier.submit(self._send_next)
        return future

    def _send_next(self) -> None:
        job, future = (self._queues[0] or self._queues[1]).popleft()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(self._exchange(job))
            except Exception as error:
                future.set_exception(error)
                self._hang_up()  # or what is left in the pipe could pass for another job's result

    def _exchange(self, job: Callable[[], Any]) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(pickle.dumps(job))
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def end(self) -> None:
        self.process.kill()
        self._courier.shutdown(cancel_futures=True)
        self._hang_up()

    def _hang_up(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:  # closes its pipes, and waits for it
            pass


_running: ContextVar[_Child | None] = ContextVar("second_process", default=None)


@contextmanager
def second_process(*loading: str) -> Iterator[None]:
    """Have one inside this block, if there is a core for it. An enclosing block's is used as it is.

    While it has no job, it is `loading`: importing each `module`, or calling `module:function`.
    """
    with ExitStack() as stack:
        if not is_running():
            with suppress(OSError):  # such as a limit on processes
                stack.callback((child := _Child()).end)
                stack.callback(_running.reset, _running.set(child))
        for name in loading:
            begin(partial(_load, name), when_idle=True)
        from joblib import cpu_count  # only now, so that the child does not wait for this import

        if cpu_count() < 2:
            stack.close()
        yield


def is_running() -> bool:
    return _running.get() is not None


@cache
def _load(name: str) -> None:
    if callable(found := resolve_name(name)):
        found()
    gc.freeze()


@dataclass(frozen=True)
class Begun(Generic[T]):
    job: Callable[[], T]
    sent: Future[T] | None

    def result(self) -> T:
        if self.sent and not self.sent.cancel() and not self.sent.exception():
            return self.sent.result()
        return self.job()  # which shows the error, if the job itself is at fault


def begin(job: Callable[[], T], when_idle: bool = False) -> Begun[T]:
    """Offer a job to the second process, if one is running. The job and its result must pickle.

    `when_idle` lets every other job go first, for work that this process can do as well.
    """
    child = _running.get()
    return Begun(job, child.send(job, when_idle) if child else None)


def finish(jobs: Sequence[Begun[T]]) -> list[T]:
    """The results in order. The second process works from the first job, and this from the last."""
    return [job.result() for job in reversed(jobs)][::-1]


def in_both_processes(jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
    """The results in order, with only a few of them in memory. The first jobs are begun at once."""
    rounds = (jobs[n : n + _JOBS_AT_ONCE] for n in range(0, len(jobs), _JOBS_AT_ONCE))
    begun = ([begin(job) for job in each] for each in rounds)
    return chain.from_iterable(map(finish, chain([next(begun, [])], begun)))
