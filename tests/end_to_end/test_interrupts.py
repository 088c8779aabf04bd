"""Ctrl-C, just after a file is opened for writing or before it is renamed, leaves no fragment."""

import os
import shutil
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from studies import make_study, set_settings

import facetrials

MTS = "match-to-sample"
pytestmark = pytest.mark.slow
WORK = {
    "init": lambda root: facetrials.init(root / "another"),
    "design": lambda root: facetrials.design(root),
    "check": lambda root: facetrials.check(root, MTS),
    "distances": lambda root: facetrials.distances(root, MTS),
    "simulate": lambda root: facetrials.simulate(root, MTS, 2, "pixels-cosine"),
    "analyze": lambda root: facetrials.analyze(root, MTS),
    "export": lambda root: facetrials.export(root, "bids", root / "exported"),
}


class CtrlC:
    """Counts the writes and renames under a folder, and interrupts the chosen one."""

    root = None

    def arm(self, root, at=None):
        self.root, self.at, self.counter = str(root), at, count()

    def __call__(self, event, arguments):
        opens = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if not (self.root and (opens or event == "os.rename")):
            return
        path = str(arguments[0])
        if path.startswith(self.root) and next(self.counter) == self.at:
            self.root = None
            if opens:
                os.close(os.open(path, arguments[2]))
            raise KeyboardInterrupt


@pytest.fixture(scope="module")
def ctrl_c():
    sys.addaudithook(hook := CtrlC())  # for good, but idle unless armed
    yield hook
    hook.root = None


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """A small study before any command, and one with sessions."""
    new = make_study(tmp_path_factory.mktemp("interrupts") / "new", training=2)
    shutil.rmtree(new / "experiments" / "same-different")
    set_settings(new, MTS, names='["pixels-cosine"]')
    used = shutil.copytree(new, new.with_name("used"))
    facetrials.simulate(used, MTS, 3, "pixels-cosine")
    return new, used


def fragments(root):
    paths = [path for path in Path(root).rglob("*") if not path.name.startswith(".git")]
    return [p for p in paths if p.name[0] == "." or (p.is_file() and not p.stat().st_size)]


@pytest.mark.parametrize("name", WORK)
def test_an_interrupted_command_leaves_no_fragment_and_runs_again(name, ctrl_c, studies, tmp_path):
    before = studies[name in ("simulate", "analyze", "export")]
    ctrl_c.arm(whole := shutil.copytree(before, tmp_path / "whole"))
    WORK[name](whole)
    steps = next(ctrl_c.counter)
    for at in np.unique(np.linspace(0, steps - 1, 2 if name == "analyze" else 4).astype(int)):
        ctrl_c.arm(root := shutil.copytree(before, tmp_path / str(at)), at)
        with pytest.raises(KeyboardInterrupt):
            WORK[name](root)
        assert fragments(root) == []
        WORK[name](root)
