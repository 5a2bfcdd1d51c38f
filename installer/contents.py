"""What goes into the standalone application, where PyInstaller cannot tell."""

import subprocess
from fnmatch import fnmatch
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

import chronofit
from chronofit_resources import FOLDER

ICON = FOLDER / "icons" / "chronofit.svg"

UNUSED = [
    "PIL._avif",
    "PIL._imagingcms",
    "PIL._imagingft",
    "PIL._webp",
    "PySide6.QtNetwork",
    "curses",
    "dask",
    "distributed",
    "hypothesis",
    "lxml.html",
    "lxml.isoschematron",
    "lxml.objectify",
    "numba.np.ufunc.omppool",
    "numba.np.ufunc.tbbpool",
    "pytest",
    "readline",
    "scipy.io._fast_matrix_market._fmm_core",
    "setuptools",
    "sqlite3",
    "tkinter",
]
"""Libraries import these only for features that Chronofit does not use."""

UNUSED_FILES = [
    "*/direct_url.json",  # It names the builder's own folder.
    # The window is in English, draws without OpenGL, and shows only PNG and SVG pictures.
    "*/PySide6/*translations/*",
    "*/opengl32sw.dll",
    *(f"*/imageformats/*q{kind}.*" for kind in ("icns", "jpeg", "tga", "tiff", "wbmp", "webp")),
    # Qt for devices without a desktop, which also brings its network library.
    "*/plugins/egldeviceintegrations/*",
    "*/plugins/generic/*",
    *(f"*/platforms/libq{kind}.so" for kind in ("eglfs", "linuxfb", "vkkhrdisplay", "vnc")),
    "*Qt6EglF*",
    "*Qt6Network.*",
    "*/matplotlib/mpl-data/fonts/*.afm",
    "*/matplotlib/mpl-data/images/*",
    "*/matplotlib/mpl-data/sample_data/*",
    "*/lxml/includes/*",
]
"""Patterns of paths within the application."""

KEPT_SYSTEM_LIBRARIES = [
    *(f"lib{name}.so*" for name in ("bz2", "crypto", "expat", "ffi", "lzma", "ssl", "uuid")),
    *(f"libxcb-{name}.so*" for name in ("cursor", "icccm", "image", "keysyms", "render-util")),
    *(f"libxcb-{name}.so*" for name in ("shape", "util", "xkb")),
    "libxkbcommon*",
]
"""What Python and Qt need and a Linux desktop may lack. Copies of the rest, such as libstdc++ and
fontconfig, would clash with a newer system's drivers and settings."""


def is_needed(name: str) -> bool:
    return not any(fnmatch(f"/{Path(name).as_posix()}", pattern) for pattern in UNUSED_FILES)


def stripped(entry: tuple[str, str, str], folder: Path) -> tuple[str, str, str]:
    """A Linux library without its debugging symbols.

    Qt stays unchanged, as the notices say. `strip` can damage the libraries that a wheel has
    renamed into its `.libs` folder, so they stay as well.
    """
    name, source, kind = entry
    if kind == "SYMLINK" or name.startswith(("PySide6", "shiboken6")) or ".libs/" in name:
        return entry
    copy = folder / name
    copy.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["strip", "--strip-unneeded", "-o", copy, source], check=True)
    return name, str(copy), kind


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
