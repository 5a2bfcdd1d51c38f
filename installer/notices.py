"""The third-party notices, from the files that a build really holds."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

HERE = Path(__file__).resolve().parent
_LICENCE = re.compile(r"licen[cs]e|copying|copyright|notice", re.IGNORECASE)
_QT_PACKAGES = ("pyside6", "shiboken6")
_QT = """\
Chronofit uses Qt and Qt for Python, copyright The Qt Company Ltd. and other contributors, under
the GNU Lesser General Public License, version 3. They are unchanged, and are separate files in
the PySide6 and shiboken6 folders. You may replace them with your own builds, and reverse engineer
this application to debug such changes.

Source: https://download.qt.io/official_releases/qt/ and
https://download.qt.io/official_releases/QtForPython/
Others' code within Qt: https://doc.qt.io/qt-6/licenses-used-in-qt.html
"""

Notice = tuple[str, str]


def notices(sources: Iterable[Path]) -> str:
    """`sources` are the places from which the bundled files were taken."""
    # A symbolic link's source is a relative name within the bundle.
    left = {path.resolve() for path in sources if path.is_absolute()}
    own = [HERE.with_name(name) for name in ("app", "engine", "installer", "resources")]
    left = {path for path in left if not any(map(path.is_relative_to, own))}
    found = [*sorted(_packages(left)), _python(left), *_system(left)]
    if left:
        names = "\n".join(sorted(path.name for path in left))
        print(f"No licence was found for:\n{names}", file=sys.stderr)
        found.append(("Other files, under their makers' terms", names))
    contents = "\n".join(f"  {title}" for title, _ in found)
    parts = [f"{'=' * 79}\n{title}\n{'=' * 79}\n\n{text.strip()}" for title, text in found]
    return "\n\n".join(["Chronofit includes this software:", contents, *parts]) + "\n"


def _read(path: Path) -> str:
    return path.read_text("utf-8", errors="replace")


def _packages(left: set[Path]) -> Iterator[Notice]:
    """Like `_python` and `_system`, this takes the files that it accounts for out of `left`."""
    qt = []
    for package in distributions():
        home = Path(str(package.locate_file(""))).resolve()
        files = {home / file for file in package.files or ()}
        if used := files & left:
            left -= used
            title = f"{package.name} {package.version}"
            if package.name.lower().startswith(_QT_PACKAGES):
                qt.append(title)
            elif package.name != "chronofit":
                yield title, _terms(package, used | {f for f in files if ".dist-info" in str(f)})
    if qt:  # Its wheels hold no licence text.
        texts = [_read(path) for path in sorted(HERE.glob("licences/*"), reverse=True)]
        yield f"Qt, with {' and '.join(sorted(qt))}", "\n\n".join([_QT, *texts])


def _terms(package: Distribution, files: set[Path]) -> str:
    texts = [_read(path) for path in sorted(files) if _LICENCE.search(path.name)]
    if not texts:
        raise LookupError(f"{package.name} is bundled, but comes with no licence text.")
    links = package.metadata.get_all("Project-URL") or package.metadata.get_all("Home-page") or []
    return "\n\n".join(["\n".join(links), *dict.fromkeys(texts)])


def _python(left: set[Path]) -> Notice:
    library, home = Path(sysconfig.get_path("stdlib")).resolve(), Path(sys.base_prefix).resolve()
    own = library if home == Path("/usr") else home
    left -= {
        path
        for path in left
        if (path.is_relative_to(own) and "site-packages" not in path.parts)
        or path.name.startswith(("libpython", "base_library"))
    }
    places = (library / "LICENSE.txt", home / "LICENSE.txt", home / "LICENSE_PYTHON.txt")
    licence = next((path for path in places if path.exists()), places[0])
    return f"Python {sys.version.split()[0]}", _read(licence)


def _system(left: set[Path]) -> Iterator[Notice]:
    """Libraries from Debian or Ubuntu."""
    owners: dict[str, list[str]] = {}
    for path in sorted(left) if shutil.which("dpkg") else ():
        # dpkg may know /usr/lib as /lib.
        search = ["dpkg", "--search", f"*/{path.parent.name}/{path.name}"]
        if answer := subprocess.run(search, capture_output=True, text=True).stdout:
            owners.setdefault(answer.split(":")[0], []).append(path.name)
            left.remove(path)
    for owner, names in owners.items():
        yield ", ".join(names), _read(Path("/usr/share/doc", owner, "copyright"))
