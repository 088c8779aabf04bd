"""The software that a sitting ran on."""

import platform
from functools import cache
from importlib.metadata import version

_PACKAGES = ("facetrials", "psychopy-lib", "pyglet", "numpy", "pandas", "pillow")


@cache
def versions() -> dict[str, str]:
    system = {"python": platform.python_version(), "system": platform.platform()}
    return {name: version(name) for name in _PACKAGES} | system
