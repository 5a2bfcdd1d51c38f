"""Installs the committed Chronofit in each way, and uses each in the real window. For Linux.

python installer/check.py FOLDER [wheel] [git] [bundle]

FOLDER lies outside the checkout. What is already built there is used again.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from desktop import Desktop, screen, settle, wait

ROOT = Path(__file__).resolve().parents[1]
UV = (sys.executable, "-m", "uv", "--quiet")
TRY_THE_EXAMPLE = ("mousemove", "914", "470", "click", "1")
NAME_OF_THE_REPORT = ("mousemove", "660", "333", "click", "1")
"""Where that button and that field are on a new user's 1366x768 screen."""


def call(*words: str | Path) -> None:
    subprocess.run(words, check=True)


def install(way: str, folder: Path) -> Path:
    """The `chronofit` program, installed from a clone of HEAD."""
    clone, home = folder / "clone", folder / way / "environment"
    built = folder / way / "chronofit" if way == "bundle" else home / "bin"
    if (built / "chronofit").exists():
        return built / "chronofit"
    if not clone.exists():
        call("git", "clone", "--quiet", ROOT, clone)
    call(*UV, "venv", "--clear", "--python", sys.executable, home)
    add = (*UV, "pip", "install", "--link-mode=copy", "--python", home)
    if way == "git":
        call(*add, f"git+{clone.as_uri()}")
    elif way == "wheel":
        call(*UV, "build", "--wheel", "--out-dir", home.parent, clone)
        call(*add, *home.parent.glob("*.whl"))
    else:
        call(*add, clone, "--requirement", clone / "installer/requirements.txt")
        places = ("--distpath", home.parent, "--workpath", home.parent / "work")
        call(home / "bin/pyinstaller", "--noconfirm", *places, clone / "installer/chronofit.spec")
    call(
        "find", built if way == "bundle" else home, "-type", "d", "-exec", "chmod", "a-w", "{}", "+"
    )
    return built / "chronofit"


def run_example(desktop: Desktop, report: Path) -> None:
    """Only a finished job can be reported on."""
    desktop.until("(simulated)", *TRY_THE_EXAMPLE)
    desktop.do("sleep", "5", "key", "ctrl+r")
    desktop.until("Report", "key", "ctrl+p")
    desktop.do(*NAME_OF_THE_REPORT, "key", "ctrl+a", "type", str(report))
    desktop.do("key", "Return")
    wait(lambda: report.exists() and report.with_suffix(".docx").exists(), "the report")
    assert "Race check" in report.read_text("utf-8")


def check_window(desktop: Desktop, program: Path) -> None:
    with desktop.window("example", program):
        run_example(desktop, desktop.home / "example.html")


def check_first_start(desktop: Desktop, program: Path) -> None:
    with desktop.window("first", program) as process:
        print(f"First start: {settle(process):.0f} s of CPU")
        run_example(desktop, desktop.home / "first.html")
        wait((desktop.home / "browser.txt").exists, "the browser")
        desktop.photograph("example")
        desktop.until("Chronofit manual", "key", "F1")
    assert "_internal" not in (desktop.home / "browser.txt").read_text(), "Our libraries leak."
    assert not any(desktop.home.rglob("*.nbc")), "The first start compiled a kernel."
    for remembered in (".config", ".local"):  # Or the window would offer to recover the example.
        shutil.rmtree(desktop.home / remembered, ignore_errors=True)


def check_command_line(desktop: Desktop, program: Path) -> None:
    python = program.parents[1] / "environment/bin/python"
    script = program.parents[2] / "clone/installer/check_commands.py"
    print(desktop.run(python, script, program, desktop.home), end="")


def check_association(desktop: Desktop, program: Path) -> None:
    project = desktop.home / "results/project.chronofit"
    desktop.run(program.with_name("add-to-menu.sh"))
    assert "application/x-chronofit" in desktop.run("gio", "info", project)
    assert "chronofit.desktop" in desktop.run("gio", "mime", "application/x-chronofit")
    with desktop.window("project", program, project) as process:
        desktop.until("project - Chronofit")
        settle(process)


CHECKS = {
    "wheel": [check_window],
    "git": [check_window],
    "bundle": [check_first_start, check_command_line, check_association],
}


def main(words: list[str]) -> None:
    if not words or set(words[1:]) - CHECKS.keys() or Path(words[0]).resolve().is_relative_to(ROOT):
        sys.exit(__doc__)
    folder = Path(words[0]).resolve()
    for way in words[1:] or CHECKS:
        program = install(way, folder)
        shutil.rmtree(folder / way / "user", ignore_errors=True)
        with screen() as display:
            desktop = Desktop(folder / way / "user", display)
            for check in CHECKS[way]:
                check(desktop, program)
                print(f"{way}: {check.__name__} passed", flush=True)
        print(f"Look at the screenshots and reports in {desktop.home}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
