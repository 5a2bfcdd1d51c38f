"""Set Chronofit up in `.venv`, once, and start it. Needs nothing but Python 3.11 or newer.

python installer/start.py [ARGUMENTS]      what `chronofit [ARGUMENTS]` does
python installer/start.py test [OPTIONS]   the tests; the options go to pytest
"""

import hashlib
import os
import platform
import subprocess
import sys
import sysconfig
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


def obstacle(python: tuple[int, ...], system: str, machine: str, release: str) -> str:
    """What this computer lacks for the libraries' wheels. Without them pip would try to compile.

    `release` is that of macOS or, on Linux, of glibc. It is empty where it is not known.
    """
    numbers = tuple(int(part) for part in release.split(".")[:2] if part.isdigit())
    if python < (3, 11):
        return f"Python 3.11 or newer, and this is {python[0]}.{python[1]}"
    if system == "win32" and machine == "win32":
        return "a 64-bit Python"
    if system == "win32" and python >= (3, 15):
        return "Python 3.11 to 3.14 on Windows. NumPy for 3.15 can crash there"
    if system == "win32" and machine == "win-arm64" and python < (3, 12):
        return "Python 3.12 to 3.14 on Windows for Arm"
    # A Python that was built for an old macOS calls every later one 10.16.
    if system == "darwin" and () < numbers < (13,) and numbers != (10, 16):
        return f"macOS 13 or newer, and this is {release}"
    if system == "darwin" and machine == "x86_64" and python >= (3, 14):
        return "Python 3.11 to 3.13 on an Intel Mac"
    glibc = (2, 39) if machine == "aarch64" else (2, 34)
    if system == "linux" and () < numbers < glibc:
        return (
            f"glibc {glibc[0]}.{glibc[1]} or newer for its tested libraries, and this is "
            f"{release}. `python -m pip install .` in a virtual environment can choose older ones"
        )
    return ""


def main(words: list[str]) -> int:
    machine = sysconfig.get_platform() if os.name == "nt" else platform.machine()
    release = platform.mac_ver()[0] or platform.libc_ver()[1]
    if needed := obstacle(sys.version_info[:2], sys.platform, machine, release):
        sys.exit(f"Chronofit needs {needed}.")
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
