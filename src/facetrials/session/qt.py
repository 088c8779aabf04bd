"""Starting Qt, which draws all text and the assistant's dialog."""

import ctypes
import sys
from functools import cache

from facetrials.study.errors import StudyError

LIBRARIES = (
    "On Debian or Ubuntu, run `sudo apt install libgl1 libglu1-mesa libgl1-mesa-dri libegl1 "
    "libfontconfig1 libdbus-1-3 libglib2.0-0 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 "
    "libxcb-keysyms1 libxcb-shape0 fonts-dejavu-core`. On other systems, install the graphics "
    "card's own driver."
)
WHICH_PYTHON = "It comes with facetrials on Python 3.11, and outside Windows on 3.12 too."
_PER_MONITOR_AWARE, _PER_MONITOR_AWARE_V2 = 2, -4  # Qt asks for the second too


class NoTextEngine(StudyError):
    """Qt cannot be loaded on this computer."""


def use_true_pixels() -> None:
    """Otherwise Windows reports a scaled screen as a smaller one, and resamples what is drawn."""
    if sys.platform == "win32":
        ask = getattr(ctypes.windll.user32, "SetProcessDpiAwarenessContext", None)
        if not (ask and ask(ctypes.c_void_p(_PER_MONITOR_AWARE_V2))):
            ctypes.windll.shcore.SetProcessDpiAwareness(_PER_MONITOR_AWARE)  # on older systems


@cache  # the application must outlive all that is drawn with it
def start_text_engine() -> object:
    """Needs no screen. On Windows only Qt's native platform knows the installed fonts."""
    use_true_pixels()
    try:
        from PyQt6.QtGui import QGuiApplication
    except ModuleNotFoundError:
        raise NoTextEngine(f"Text is drawn by Qt, which is not installed. {WHICH_PYTHON}") from None
    except ImportError as error:
        raise NoTextEngine(f"Qt cannot draw text here ({error}). {LIBRARIES}") from None
    platform = "windows" if sys.platform == "win32" else "offscreen"
    QGuiApplication.setDesktopSettingsAware(False)  # a desktop's theme would need its screen
    return QGuiApplication.instance() or QGuiApplication(["facetrials", "-platform", platform])
