"""`facetrials` on a stand-in monitor: python stand_in.py [COMMAND ... | SCRIPT.py ...]

Xvfb has neither a vertical sync nor a gamma table. STAND_IN_HZ makes each flip wait for the next
tick of that rate. STAND_IN_FLIPS names a file for each flip's time, the checksum of the screen's
middle row and when the flip was asked for. STAND_IN_GAMMA names one for what is done to the gamma
table, and STAND_IN_STEPS the counters of `keep_in_step`. Under Wine the X screen stays black, so
STAND_IN_SCREEN names a file that takes its place.
"""

import math
import mmap
import os
import runpy
import sys
import time
import types
import zlib
from pathlib import Path


def context_class():
    if sys.platform == "win32":
        from pyglet.gl.win32 import Win32Context

        return Win32Context
    from pyglet.gl.xlib import XlibContext13

    return XlibContext13


def mapped(path):
    with Path(path).open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0))


def add_vertical_sync(hz, log=None):
    from pyglet import gl

    swap, row = context_class().flip, (gl.GLubyte * 640)()

    def flip(context):
        asked = time.perf_counter()
        if log:
            gl.glReadPixels(0, 240, 640, 1, gl.GL_GREEN, gl.GL_UNSIGNED_BYTE, row)
        swap(context)
        now = time.perf_counter()
        time.sleep((math.floor(now * hz) + 1) / hz - now)
        if log:
            print(time.perf_counter(), zlib.crc32(row), asked, file=log)

    context_class().flip = flip


def keep_in_step(path, screen=None):
    """However busy the machine, no picture leaves the screen before the desk is done with it.

    The file holds two counters: the pictures that the desk has asked for, and those shown.
    A desk that keeps up causes no delay.
    """
    from pyglet import gl

    counters, screen = mapped(path).cast("q"), screen and mapped(screen)
    swap, shown, since, is_new = context_class().flip, None, 0, False

    def flip(context):
        nonlocal shown, since, is_new
        if is_new:  # by now facetrials has noted that picture's onset
            if not screen:
                from pyglet.libs.x11.xlib import XSync

                XSync(context.x_display, False)
            counters[1] += 1
            since = time.perf_counter()
        gl.glGetIntegerv(gl.GL_VIEWPORT, view := (gl.GLint * 4)())
        pixels = (gl.GLuint * (view[2] * view[3]))()
        gl.glReadPixels(*view, gl.GL_BGRA, gl.GL_UNSIGNED_BYTE, pixels)
        checksum = zlib.crc32(pixels)
        is_new, shown = checksum != shown, checksum
        while counters[0] <= counters[1] and (is_new or time.perf_counter() > since + 0.1):
            time.sleep(0.001)
        if screen and is_new:
            screen[:] = bytes(pixels)
        swap(context)

    context_class().flip = flip


def add_gamma_table(log):
    from psychopy.visual.backends import pygletbackend as backend

    def note(line):
        with log.open("a") as file:
            print(line, file=file)

    backend.systemtools.isVM_CI = lambda: False
    backend.getGammaRamp = lambda *_, **__: "the desktop's"
    backend.getGammaRampSize = lambda *_, **__: 256
    backend.setGamma = lambda newGamma, **_: note(f"gamma {newGamma[0]}")
    backend.setGammaRamp = lambda _, ramp, **__: note(f"{ramp} table")


if __name__ == "__main__":
    if sys.platform == "win32":  # pyserial looks up a function that Wine 8 lacks, to list ports
        sys.modules["serial.tools.list_ports"] = types.SimpleNamespace(comports=list)
    if steps := os.environ.get("STAND_IN_STEPS"):
        keep_in_step(steps, os.environ.get("STAND_IN_SCREEN"))
    if hz := os.environ.get("STAND_IN_HZ"):
        flips = os.environ.get("STAND_IN_FLIPS")
        add_vertical_sync(float(hz), flips and Path(flips).open("w"))  # noqa: SIM115
    if log := os.environ.get("STAND_IN_GAMMA"):
        add_gamma_table(Path(log))
    if sys.argv[1].endswith(".py"):
        del sys.argv[0]
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        runpy.run_module("facetrials", run_name="__main__")
