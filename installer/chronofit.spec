"""The standalone application, for the system on which PyInstaller runs. See installing.md."""

import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

HERE = Path(SPECPATH)
sys.path.insert(0, str(HERE))

from contents import (
    ICON, KEPT_SYSTEM_LIBRARIES, UNUSED, draw_icon, is_needed, kernel_modules, stripped
)
from notices import notices

kernels = Path(workpath, "kernels")
subprocess.run(
    [sys.executable, HERE / "precompile.py", Path(workpath, "kernel-cache"), kernels], check=True
)

found = Analysis(
    [str(HERE / "frozen.py")],
    datas=[*collect_data_files("chronofit_resources"), *collect_data_files("docx"), *copy_metadata("chronofit")],
    hiddenimports=["chronofit.api", *collect_submodules("pyreadstat")],
    hooksconfig={"matplotlib": {"backends": ["Agg", "PDF", "SVG"]}},
    excludes=UNUSED,
    # python-docx reaches its templates by paths that lead through its source folders.
    module_collection_mode=dict.fromkeys([*kernel_modules(), "docx"], "pyz+py"),
)
found.datas = [entry for entry in found.datas if is_needed(entry[0])]
found.binaries = [entry for entry in found.binaries if is_needed(entry[0])]
if sys.platform == "linux":
    found.exclude_system_libraries(KEPT_SYSTEM_LIBRARIES)

icon = str(draw_icon(Path(workpath, "chronofit.png")))
archive = PYZ(found.pure)
# A Windows program either has a console or has none, so Windows gets one of each.
consoles = {"chronofit": sys.platform != "darwin"}
if sys.platform == "win32":
    consoles = {"chronofit": True, "chronofit-window": False}
programs = [
    EXE(archive, found.scripts, exclude_binaries=True, name=name, console=console, icon=icon)
    for name, console in consoles.items()
]

credits = Path(workpath, "THIRD-PARTY-NOTICES.txt")
bundled = found.scripts + found.pure + found.binaries + found.datas
credits.write_text(notices(Path(source) for _, source, _ in bundled if source), "utf-8")
if sys.platform == "linux":
    found.binaries = [stripped(entry, Path(workpath, "stripped")) for entry in found.binaries]
folder = COLLECT(
    *programs,
    found.binaries,
    found.datas,
    Tree(str(kernels), prefix="chronofit/core/compiled"),
    [(credits.name, str(credits), "DATA")],
    name="chronofit",
)
for extra in [credits, *([ICON, HERE / "add-to-menu.sh"] if sys.platform == "linux" else [])]:
    shutil.copy(extra, folder.name)

PROJECT = "org.chronofit.project"
BUNDLE(  # Does nothing except on macOS.
    folder,
    name="Chronofit.app",
    icon=icon,
    version=version("chronofit"),
    bundle_identifier="org.chronofit.Chronofit",
    info_plist={
        "CFBundleDocumentTypes": [{"CFBundleTypeRole": "Editor", "LSItemContentTypes": [PROJECT]}],
        "UTExportedTypeDeclarations": [
            {
                "UTTypeIdentifier": PROJECT,
                "UTTypeDescription": "Chronofit project",
                "UTTypeConformsTo": ["public.data"],
                "UTTypeTagSpecification": {"public.filename-extension": ["chronofit"]},
            }
        ],
    },
)
