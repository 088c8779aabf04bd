"""`facetrials` in step with a desk, noting in flips.txt each flip's time and picture's checksum."""

import os
import runpy
import sys
import time
import zlib
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "session"))

from pyglet import gl
from pyglet.gl import xlib
from stand_in import keep_in_step

keep_in_step(Path(os.environ["STAND_IN_STEPS"]))
swap, pixels = xlib.XlibContext13.flip, (gl.GLuint * (640 * 480))()

with Path("flips.txt").open("w") as log:

    def flip(context):
        gl.glReadPixels(0, 0, 640, 480, gl.GL_BGRA, gl.GL_UNSIGNED_BYTE, pixels)
        checksum = zlib.crc32(pixels)
        swap(context)
        print(time.perf_counter(), checksum, file=log)

    xlib.XlibContext13.flip = flip
    runpy.run_module("facetrials", run_name="__main__")
