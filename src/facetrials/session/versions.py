"""The software that a sitting ran on."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

_PACKAGES = ("facetrials", "psychopy-lib", "pyglet", "numpy", "pandas", "pillow")


@cache
def versions() -> dict[str, str]:
    system = {"python": platform.python_version(), "system": platform.platform()}
    found = {}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):  # a simulation needs no window, and may have none
            found[name] = version(name)
    return found | system
