"""Says what to install when Linux lacks a library that Qt needs. Qt itself would only abort."""

import ctypes
import shutil
import sys
from collections.abc import Mapping

_INSTALLERS = ("apt-get install", "dnf install", "pacman -S")
_ALWAYS = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl", "libglvnd"),
    "libGL.so.1": ("libgl1", "libglvnd-glx", "libglvnd"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2", "glib2"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs", "dbus"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig", "fontconfig"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon", "libxkbcommon"),
}
_ON_X11 = {
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
}


def missing_libraries(environment: Mapping[str, str]) -> str:
    """Why Qt cannot start here and the command that mends it, or nothing."""
    if sys.platform != "linux":
        return ""
    chosen = environment.get("QT_QPA_PLATFORM") or ("WAYLAND_DISPLAY" in environment and "wayland")
    needed = _ALWAYS | (_ON_X11 if chosen in (False, "xcb") else {})
    if missing := [name for name in needed if not _loads(name)]:
        present = [bool(shutil.which(command.split()[0])) for command in _INSTALLERS]
        system = present.index(True) if any(present) else 0
        packages = " ".join(dict.fromkeys(needed[name][system] for name in missing))
        return (
            f"Qt needs {', '.join(missing)}, which this system lacks. To install, run:\n\n"
            f"    sudo {_INSTALLERS[system]} {packages}"
        )
    if not chosen and not environment.get("DISPLAY"):
        return "There is no display for the window. `chronofit run` works without one."
    return ""


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
