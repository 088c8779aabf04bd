import os
from functools import partial
from operator import truediv

import pytest

from facetrials.study import second_process as module
from facetrials.study.second_process import begin, finish, in_both_processes, second_process


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)


def done_there(job):
    begun = begin(job)
    begun.sent.exception()  # waits for it
    return begun.result()


def test_one_process_serves_nested_blocks_and_is_not_left_behind():
    with second_process():
        child = module._running.get().process
        with second_process():
            assert done_there(os.getpid) != os.getpid()
            inner = done_there(os.getpid)
        assert done_there(os.getpid) == inner
    assert child.returncode is not None
    assert begin(os.getpid).result() == os.getpid()


def test_one_core_gets_no_second_process(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    with second_process():
        assert begin(os.getpid).sent is None


def test_no_job_is_lost_with_the_process_and_results_keep_their_order():
    jobs = [partial(pow, 2, n) for n in range(60)]
    with second_process():
        results = in_both_processes(jobs)
        first = next(results)
        module._running.get().process.kill()
        assert [first, *results] == [2**n for n in range(60)]


def test_a_job_that_fails_shows_its_own_error_and_spoils_no_other():
    with second_process():
        with pytest.raises(ZeroDivisionError):
            done_there(partial(truediv, 1, 0))
        assert finish([begin(partial(truediv, 1, 2)), begin(lambda: "no pickle")]) == [
            0.5,
            "no pickle",
        ]


def test_stray_output_never_gives_a_job_the_result_of_another():
    with second_process():
        assert done_there(partial(os.write, 1, b"\xff")) == 1
        assert [done_there(partial(pow, 2, n)) for n in range(5)] == [1, 2, 4, 8, 16]
