"""What goes into the standalone application, where PyInstaller cannot tell."""

from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

import chronofit
from chronofit_resources import FOLDER

ICON = FOLDER / "icons" / "chronofit.svg"

UNUSED = [
    "PySide6.QtNetwork",
    "curses",
    "dask",
    "distributed",
    "numba.np.ufunc.omppool",
    "numba.np.ufunc.tbbpool",
    "readline",
    "setuptools",
    "sqlite3",
    "tkinter",
]
"""Libraries import these only for features that Chronofit does not use."""

KEPT_SYSTEM_LIBRARIES = [
    *(f"lib{name}.so*" for name in ("bz2", "crypto", "expat", "ffi", "lzma", "ssl", "uuid")),
    *(f"libxcb-{name}.so*" for name in ("cursor", "icccm", "image", "keysyms", "render-util")),
    *(f"libxcb-{name}.so*" for name in ("shape", "util", "xkb")),
    "libxkbcommon*",
]
"""What Python and Qt need and a Linux desktop may lack. Copies of the rest, such as libstdc++ and
fontconfig, would clash with a newer system's drivers and settings."""


def kernel_modules() -> list[str]:
    """These stay source files: the cache of compiled kernels is keyed by their text and path."""
    package = Path(chronofit.__file__).parent
    return [
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
        for path in package.rglob("*.py")
        if "chronofit.core.jit" in path.read_text("utf-8")
    ]


def draw_icon(path: Path) -> Path:
    """PyInstaller turns this picture into the icon formats of Windows and macOS."""
    reader = QImageReader(str(ICON))
    reader.setScaledSize(QSize(1024, 1024))
    if not reader.read().save(str(path)):
        raise OSError(f"Cannot draw {ICON} to {path}: {reader.errorString()}")
    return path
