"""Set Chronofit up in `.venv`, once, and start it. Needs nothing but Python 3.11 or newer.

python installer/start.py [ARGUMENTS]      what `chronofit [ARGUMENTS]` does
python installer/start.py test [OPTIONS]   the tests; the options go to pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".venv"
PYTHON = str(HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
CHECK_QT = """
import sys
from chronofit_app.system import missing_libraries
sys.exit(missing_libraries({"QT_QPA_PLATFORM": "offscreen"}) or None)
"""


def set_up() -> None:
    """Again only when the locked versions change or the folder has moved."""
    lock, stamp = ROOT / "requirements.lock", HOME / "installed"
    wanted = lock.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(wanted).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing Chronofit and its libraries into {HOME}. This happens once.", flush=True)
    venv.create(HOME, clear=True, with_pip=True, symlinks=os.name != "nt")
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*install, "--requirement", str(lock), "--editable", str(ROOT)], check=True)
    stamp.write_text(digest)


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Chronofit needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if os.name == "nt" and sys.version_info >= (3, 15):
        sys.exit("On Windows, Chronofit needs Python 3.11 to 3.14. NumPy for 3.15 can crash there.")
    try:
        set_up()
    except subprocess.CalledProcessError:
        sys.exit("The installation failed. The messages above say why.")
    if words[:1] != ["test"]:
        return subprocess.call([PYTHON, "-m", "chronofit_app", *words])
    pytest = [PYTHON, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", *words[1:]]
    return subprocess.call([PYTHON, "-c", CHECK_QT]) or subprocess.call(pytest, cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
