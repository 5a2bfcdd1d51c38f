"""Installs the committed Chronofit in each way, and uses each in the real window. For Linux.

python installer/check.py FOLDER [wheel] [git] [bundle]

FOLDER lies outside the checkout. What is already built there is used again.
"""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

from desktop import Desktop, screen, settle, wait

ROOT = Path(__file__).resolve().parents[1]
UV = (sys.executable, "-m", "uv", "--quiet")
TRY_THE_EXAMPLE = ("mousemove", "914", "470", "click", "1")
"""Where that button is on a new user's 1366x768 screen."""
CONVERT = """
import sys, pandas, pyreadstat, rdata, scipy.io
frame = pandas.read_csv(sys.argv[1] + ".csv")
frame.to_excel(sys.argv[1] + ".xlsx", index=False)
pyreadstat.write_sav(frame, sys.argv[1] + ".sav")
texts = pandas.read_csv(sys.argv[1] + ".csv", dtype=object).fillna("")
rdata.write_rds(sys.argv[1] + ".rds", texts)
scipy.io.savemat(sys.argv[1] + ".mat", {name: frame[name].to_numpy() for name in frame})
"""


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
    desktop.until("Save the report", "key", "ctrl+p")
    desktop.do("type", str(report))
    desktop.do("key", "Return")
    wait(report.with_suffix(".pdf").exists, "the report")
    assert "Race check" in report.read_text("utf-8")


def compiled(desktop: Desktop) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in desktop.home.rglob("*.nb[ci]")}


def check_window(desktop: Desktop, program: Path) -> None:
    with desktop.window("example", program):
        run_example(desktop, desktop.home / "example.html")


def check_two_starts(desktop: Desktop, program: Path) -> None:
    with desktop.window("first", program) as process:
        print(f"First start: {settle(process):.0f} s of CPU")
        run_example(desktop, desktop.home / "first.html")
        wait((desktop.home / "browser.txt").exists, "the browser")
        desktop.photograph("example")
        desktop.until("Chronofit manual", "key", "F1")
    assert "_internal" not in (desktop.home / "browser.txt").read_text(), "Our libraries leak."
    before = compiled(desktop)
    for remembered in (".config", ".local"):  # Or the window would offer to recover the example.
        shutil.rmtree(desktop.home / remembered, ignore_errors=True)
    with desktop.window("second", program) as process:
        print(f"Second start: {settle(process):.0f} s of CPU")
        run_example(desktop, desktop.home / "second.html")
    assert before, "The first start cached no kernel."
    assert compiled(desktop) == before, "The second start compiled again."


def check_command_line(desktop: Desktop, program: Path) -> None:
    data, out = desktop.home / "data", desktop.home / "results"
    size = ("--participants", "2", "--trials", "1000")
    desktop.run(program, "simulate", "diffusion", *size, "--set", "a=1.2", "--out", f"{data}.csv")
    call(program.parents[1] / "environment/bin/python", "-c", CONVERT, data)
    tables = set()
    for kind in ("csv", "xlsx", "sav", "mat", "rds"):
        desktop.run(program, "import", f"{data}.{kind}", "--out", f"{data}-{kind}.csv")
        rows = _rows(Path(f"{data}-{kind}.csv"))
        tables.add(tuple((round(float(row["rt_ms"]), 6), row["condition"]) for row in rows))
    assert [len(table) for table in tables] == [2000], "The formats gave different trials."

    formats = ("pdf", "svg", "png", "tiff")
    extras = ("--workbook", "--report", "--figures", ",".join(formats), "--out", out)
    desktop.run(program, "run", "diffusion", f"{data}.xlsx", "--set", "v=~ 0 + condition", *extras)
    rows = _rows(out / "estimates.csv")
    assert len({row["condition"] for row in rows if row["parameter"] == "v"} - {""}) == 4
    boundaries = [float(row["estimate"]) for row in rows if row["parameter"] == "a"]
    assert boundaries and all(abs(value - 1.2) < 0.15 for value in boundaries), boundaries
    for name in (
        "results.xlsx",
        "report.html",
        "report.pdf",
        "report.docx",
        *(f"figures/*.{f}" for f in formats),
    ):
        assert any(path.stat().st_size for path in out.glob(name)), f"No {name} was written."
    again = desktop.run(program, "run", out / "project.chronofit", "--out", desktop.home / "again")
    assert "are exactly as saved" in again


def check_association(desktop: Desktop, program: Path) -> None:
    project = desktop.home / "results/project.chronofit"
    desktop.run(program.with_name("add-to-menu.sh"))
    assert "application/x-chronofit" in desktop.run("gio", "info", project)
    assert "chronofit.desktop" in desktop.run("gio", "mime", "application/x-chronofit")
    with desktop.window("project", program, project) as process:
        desktop.until("project - Chronofit")
        settle(process)


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


CHECKS = {
    "wheel": [check_window],
    "git": [check_window],
    "bundle": [check_two_starts, check_command_line, check_association],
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
