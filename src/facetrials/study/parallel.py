"""The one way to spread work over cores, or over a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from operator import call
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import threadpool_limits

from facetrials.study.errors import StudyError, missing_extra
from facetrials.study.progress import track
from facetrials.study.second_process import Begun, begin, is_running

Job = TypeVar("Job")
Result = TypeVar("Result")

_CONNECT_S = 10
_ALL_CORES_BUT_ONE = -2  # to joblib


def parallel_map(
    work: Callable[[Job], Result], jobs: Sequence[Job], description: str, n_jobs: int = -1
) -> list[Result]:
    """Do every job, on threads unless `joblib.parallel_config` names another backend.

    `work` should release the GIL and be picklable. Callers cut jobs to a fixed size and seed
    each one, so that results do not depend on the number of workers.
    """
    if len(jobs) == 1:
        return [work(jobs[0])]
    pool = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
    with threadpool_limits(1):
        return list(track(pool(delayed(work)(job) for job in jobs), description, len(jobs)))


def begin_map(jobs: Sequence[Callable[[], Result]], description: str) -> Callable[[], list[Result]]:
    """Gives a function that finishes the jobs. Until then, any second process works on them."""
    on_threads = isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend)
    if not (on_threads and is_running()):
        return partial(parallel_map, call, jobs, description)
    last_first = [begin(job, when_idle=True) for job in jobs][::-1]
    return lambda: parallel_map(Begun.result, last_first, description, _ALL_CORES_BUT_ONE)[::-1]


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Send the parallel work inside a `with` block to a Dask cluster.

    Its workers need the same facetrials, and are sent the images and answers that they work on.

    Parameters
    ----------
    address
        The scheduler's address, such as "tcp://127.0.0.1:8786".

    Yields
    ------
    None
        The connection stays open until the block ends.
    """
    if not find_spec("distributed"):
        raise missing_extra("--scheduler", "cluster")
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise StudyError(f"No Dask scheduler answers at {address}: {error}") from None
    with client, parallel_config(backend="dask"):
        yield
