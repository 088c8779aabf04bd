"""Wall time and peak memory, for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import suppress
from threading import Thread

import psutil

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}


def best_seconds(work, repeats):
    return min(timeit.repeat(work, number=1, repeat=repeats))


def python_process(folder, *arguments, environment=None):
    """Seconds, peak MB (sampled every 50 ms, with children) and output of a new Python process."""
    variables = os.environ | (environment or {})
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    line, peak = [sys.executable, *map(str, arguments)], 0
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        start = time.perf_counter()
        child = subprocess.Popen(line, cwd=folder, env=variables, stdout=output, stderr=output)
        family, polls = [psutil.Process(child.pid)], 0
        (waiter := Thread(target=child.wait)).start()
        while waiter.is_alive():
            with suppress(psutil.Error):
                if (polls := polls + 1) % 10 == 0:  # listing children is slow
                    family = [family[0], *family[0].children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            waiter.join(0.05)  # sampling more often would take a share of the cores
        seconds = time.perf_counter() - start
        output.seek(0)
        printed = output.read()
    if child.returncode:
        raise subprocess.SubprocessError(f"{line} failed:\n{printed}")
    return seconds, peak / 1e6, printed


def facetrials_command(folder, *words, environment=None):
    """Seconds and peak MB."""
    return python_process(folder, "-m", "facetrials", *words, environment=environment)[:2]
