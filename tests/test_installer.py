"""What can be tested without a build. installer/check.py tests the builds."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import numpy
import PySide6.QtCore
import pytest
from numba.extending import is_jitted
from PIL import Image

from chronofit import catalogue
from chronofit.core import jit
from installer.contents import ICON, draw_icon, kernel_modules
from installer.notices import notices
from installer.start import obstacle

INSTALLER = Path(__file__).parents[1] / "installer"
MENU_TOOLS = ("gio", "update-mime-database", "update-desktop-database", "desktop-file-validate")


def test_every_module_with_a_kernel_keeps_its_source():
    assert catalogue.ANALYSES
    modules = [module for name, module in sys.modules.items() if name.startswith("chronofit.")]
    kernels = [item for module in modules for item in vars(module).values() if is_jitted(item)]
    assert kernels
    assert {item.py_func.__module__ for item in kernels} <= set(kernel_modules())


def test_a_kernel_runs_where_nothing_can_be_cached(tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()
    monkeypatch.setenv("HOME", os.devnull)
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    monkeypatch.setattr(jit.numba.config, "CACHE_DIR", os.devnull)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "homeless.py").write_text(
        "from chronofit.core.jit import kernel\n@kernel\ndef double(x): return 2 * x"
    )
    assert __import__("homeless").double(21) == 42


def test_an_upgrade_that_changes_an_imported_constant_reaches_the_kernel(tmp_path, monkeypatch):
    monkeypatch.setattr(jit.numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "scaled.py").write_text(
        "from chronofit.core.jit import kernel\nfrom units import SCALE\n"
        "@kernel\ndef f(): return SCALE"
    )
    for value in (1.5, 2.5):
        monkeypatch.setitem(sys.modules, "units", SimpleNamespace(SCALE=value))
        monkeypatch.delitem(sys.modules, "scaled", raising=False)
        assert __import__("scaled").f() == value


def test_notices_cover_what_is_bundled_and_nothing_else(tmp_path):
    files = [Path(module.__file__) for module in (numpy, PySide6.QtCore, shutil)]
    text = notices([*files, tmp_path / "stray.so"])
    titles = text.split("=" * 79)[0].splitlines()[2:-1]
    assert [title.split()[0] for title in titles] == ["Qt,", "numpy", "Python", "Other"]
    assert f"numpy {version('numpy')}" in text
    for words in ("NumPy Developers", "GNU LESSER GENERAL", "GNU GENERAL", "PYTHON SOFTWARE"):
        assert words in text
    assert text.endswith("=\n\nstray.so\n")


@pytest.mark.parametrize(
    ("computer", "needed"),
    [
        (((3, 10), "linux", "x86_64", "2.36"), "Python 3.11"),
        (((3, 11), "linux", "x86_64", "2.31"), "glibc 2.34"),
        (((3, 11), "linux", "x86_64", "2.34"), ""),
        (((3, 11), "linux", "x86_64", ""), ""),
        (((3, 13), "darwin", "x86_64", "13.0"), ""),
        (((3, 13), "darwin", "x86_64", "10.16"), ""),
        (((3, 13), "darwin", "arm64", "12.7.6"), "macOS 13"),
        (((3, 14), "darwin", "x86_64", "15.1"), "3.11 to 3.13"),
        (((3, 14), "darwin", "arm64", "15.1"), ""),
        (((3, 14), "win32", "win-amd64", ""), ""),
        (((3, 15), "win32", "win-amd64", ""), "3.11 to 3.14"),
        (((3, 12), "win32", "win32", ""), "64-bit"),
    ],
)
def test_a_computer_without_wheels_is_told_what_it_needs(computer, needed):
    assert needed in obstacle(*computer)
    assert bool(needed) == bool(obstacle(*computer))


def test_the_icon_can_become_those_of_windows_and_macos(qapp, tmp_path):
    with Image.open(draw_icon(tmp_path / "icon.png")) as picture:
        assert picture.size == (1024, 1024)
        assert picture.getpixel((0, 0))[3] == 0
        assert picture.getpixel((512, 60)) == (0x14, 0x32, 0x4A, 255)


@pytest.mark.skipif(not all(map(shutil.which, MENU_TOOLS)), reason="needs a Linux desktop's tools")
def test_the_menu_entry_opens_projects_from_an_awkward_folder(tmp_path):
    folder, data = tmp_path / 'my "lab" $5', tmp_path / "data"
    folder.mkdir()
    script = shutil.copy(INSTALLER / "add-to-menu.sh", folder)
    shutil.copy(ICON, folder)
    (folder / "chronofit").write_text('#!/bin/sh\necho "opened $1"\n')
    (folder / "chronofit").chmod(0o755)
    project = tmp_path / "my study.chronofit"
    project.write_bytes(b"PK\3\4")

    def run(*words):
        environment = {"PATH": os.environ["PATH"], "HOME": tmp_path, "XDG_DATA_HOME": data}
        return subprocess.check_output(words, env=environment, text=True)

    run(script)
    assert run("desktop-file-validate", data / "applications/chronofit.desktop") == ""
    assert run("gio", "open", project) == f"opened {project}\n"
    run(script, "--remove")
    assert not list(data.rglob("*chronofit*"))
