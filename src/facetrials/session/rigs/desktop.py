"""What a desktop can do to a session's timing and pixels, however well its screen measures."""

import os
import sys

_NATIVE_MODE = 0x02000000  # IOKit's kDisplayModeNativeFlag


def desktop_problems(keyboard: str, size: tuple[int, int], screen: object) -> list[str]:
    """`size` is the framebuffer's, and `screen` is pyglet's."""
    problems = []
    if sys.platform == "linux" and os.environ.get("WAYLAND_DISPLAY"):
        problems.append(
            "This desktop uses Wayland, which hides when a frame reaches the screen. Install Xfce, "
            "which runs on Xorg: `sudo apt install xorg xfce4` on Ubuntu, or `sudo dnf install "
            "@xfce-desktop-environment` on Fedora. Restart, and choose Xfce Session at the login "
            "screen."
        )
    if keyboard == "polled":
        problems.append(
            "Keys are stamped by another computer's clock. Run on the computer that has the screen."
        )
    panel = _mac_panel_sizes(screen) if sys.platform == "darwin" else []
    if panel and size not in panel:
        width, height = max(panel)
        problems.append(
            f"macOS draws this screen at {size[0]} × {size[1]} pixels and resamples that to the "
            f"panel's {width} × {height}. In System Settings > Displays, show all resolutions and "
            f"choose {width} × {height}, or {width // 2} × {height // 2} on a Retina display."
        )
    return problems


def _mac_panel_sizes(screen: object) -> list[tuple[int, int]]:
    """The sizes at which each pixel drawn is one of the panel's. A CRT names none."""
    import Quartz

    every = {Quartz.kCGDisplayShowDuplicateLowResolutionModes: True}
    return [
        (Quartz.CGDisplayModeGetPixelWidth(mode), Quartz.CGDisplayModeGetPixelHeight(mode))
        for mode in Quartz.CGDisplayCopyAllDisplayModes(vars(screen)["_cg_display_id"], every) or []
        if Quartz.CGDisplayModeGetIOFlags(mode) & _NATIVE_MODE
    ]
