"""Uses a standalone application through its command line, on any system.

python installer/check_commands.py PROGRAM FOLDER

Run it with the Python that built PROGRAM. It works in FOLDER.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyreadstat
import rdata
import scipy.io

from chronofit.catalogue import SIMULATORS

FIGURES = ("pdf", "svg", "png", "tiff")
DOCUMENTS = ("results.xlsx", "report.html", "report.pdf", "report.docx")


class Program:
    def __init__(self, path: Path, folder: Path) -> None:
        self.path, self.folder = path, folder
        self.unshipped: set[str] = set()
        """The kernels that it has put into the user's cache, or taken from there."""

    def run(self, *words: str) -> str:
        environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
        command = [str(self.path), *words]
        said = subprocess.check_output(command, cwd=self.folder, env=environment, encoding="utf-8")
        self.unshipped |= set(re.findall(r"\[cache\] data .*?([\w.-]+)\.nbc", said))
        return said


def check_formats(program: Program) -> None:
    size = ("--participants", "2", "--trials", "1000")
    program.run("simulate", "diffusion", *size, "--set", "a=1.2", "--out", "data.csv")
    data = program.folder / "data"
    frame = pd.read_csv(f"{data}.csv")
    frame.to_excel(f"{data}.xlsx", index=False)
    pyreadstat.write_sav(frame, f"{data}.sav")
    rdata.write_rds(f"{data}.rds", pd.read_csv(f"{data}.csv", dtype=object).fillna(""))
    scipy.io.savemat(f"{data}.mat", {str(name): frame[name].to_numpy() for name in frame})
    for kind in ("csv", "xlsx", "sav", "mat", "rds"):
        out = Path("Łódź", f"{kind}.csv")
        assert str(out) in program.run("import", f"da*.{kind}", "--out", str(out))
        read = pd.read_csv(program.folder / out)
        columns = ["rt_ms", "condition"]
        pd.testing.assert_frame_equal(read[columns], frame[columns], obj=f"The {kind} file")


def check_export(program: Program) -> None:
    extras = ("--workbook", "--report", "--figures", ",".join(FIGURES), "--out", "results")
    program.run("run", "diffusion", "data.xlsx", "--set", "v=~ 0 + condition", *extras)
    out = program.folder / "results"
    estimates = pd.read_csv(out / "estimates.csv").set_index("parameter")
    assert estimates.loc[["v"], "condition"].nunique() == 4
    assert estimates.loc[["a"], "estimate"].between(1.05, 1.35).all()
    for name in (*DOCUMENTS, *(f"figures/*.{kind}" for kind in FIGURES)):
        assert any(path.stat().st_size for path in out.glob(name)), f"No {name} was written."
    again = program.run("run", "results/project.chronofit", "--out", "again")
    assert "are exactly as saved" in again


def check_nothing_compiles(program: Program) -> None:
    """Every analysis that has a simulator, on a study of another size than the build's."""
    fits = {
        analysis: name
        for name, simulator in reversed(SIMULATORS.items())
        for analysis in simulator.stands_for
    }
    for analysis, name in fits.items():
        size = ("--participants", "2", "--trials", "600")
        program.run("simulate", name, *size, "--out", f"{name}.csv")
        program.run("run", analysis, f"{name}.csv", "--out", analysis)
    assert not program.unshipped, f"These kernels were not shipped: {sorted(program.unshipped)}"


def main(words: list[str]) -> None:
    if len(words) != 2:
        sys.exit(__doc__)
    program = Program(*(Path(word).resolve() for word in words))
    program.folder.mkdir(parents=True, exist_ok=True)
    for check in (check_formats, check_export, check_nothing_compiles):
        check(program)
        print(f"{check.__name__} passed", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
