"""Input past a limit is refused at once, in a process that has little memory to spare."""

import gzip
import json
import struct
import subprocess
import sys
import zlib

import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from chronofit.trials.importing import import_data, limits
from tests.trials.generators import ods_of, ods_rows, unzipped, zipped
from tests.trials.importing.lookalikes import refusal, write

UNDER_A_CAP = """
import json, resource, sys
from pathlib import Path
import pyreadstat, python_calamine, scipy.io
from chronofit.core.errors import Refusal
from chronofit.output.project import read_project
from chronofit.trials.importing import import_data
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000,) * 2)
said = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        said[path.name] = repr((read_project if path.suffix == ".chronofit" else import_data)(path))
    except Refusal as refusal:
        said[path.name] = str(refusal)
print(json.dumps(said))
"""
TABLE = pd.DataFrame({"participant": "a", "rt_ms": range(400, 700, 10)})
CAUSES = {
    "large.csv": "limit of 1,000 MB",
    "large.csv.gz": "limit of 1,000 MB",
    "large.mat": "limit of 1,000 MB",
    "large.xlsx": "limit of 1,000 MB",
    "large.chronofit": "would unpack to over 50 times",
    "understated.xlsx": "damaged",
    "understated.ods": "damaged",
    "understated.chronofit": "damaged",
    "line.csv": "line is longer than the limit of 10 MB",
    "cell.csv": "line is longer than the limit of 10 MB",
    "columns.csv": "limit of 5,000 columns",
    "columns.json": "limit of 5,000 columns",
    "rows.csv": "limit of 50,000,000 rows",
    "rows.sav": "limit of 50,000,000 rows",
    "cells.csv": "limit of 500,000,000 cells",
    "stacked": "Together the files have more than the limit of 500,000,000 cells",
    "stray.xlsx": "row 100,000 and column 900, but",
    "corner.xlsx": "row 1,048,576 and column 16,384, but",
    "stray.ods": "row 100,032 and column 900, but",
    "repeated.ods": "row 1,000,031 and column 90, but",
}


def workbook(path, *stray):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([list(TABLE), *TABLE.to_numpy().tolist()]):
            sheet.write_row(at, 0, row)
        sheet.write_blank(900_000, 900, None, book.add_format({"bold": True}))
        if stray:
            sheet.write(*stray, "x")
    return path


def declaring(size, members):
    """A zip file whose directory gives this size for its last member."""
    data = bytearray(zipped(members))
    struct.pack_into("<I", data, data.rfind(b"PK\1\2") + 24, size)
    return data


def past_the_limits(folder):
    spaces, rows = b" " * 250_000_000, ods_rows(TABLE)
    xlsx = unzipped(workbook(folder / "large.xlsx").read_bytes())
    workbook(folder / "stray.xlsx", 99_999, 899)
    workbook(folder / "corner.xlsx", 1_048_575, 16_383)
    with (folder / "large.csv").open("wb") as stream:
        stream.truncate(limits.MOST_BYTES + 1)
    pyreadstat.write_sav(TABLE, folder / "rows.sav")
    spss = bytearray((folder / "rows.sav").read_bytes())
    struct.pack_into("<i", spss, 80, 60_000_000)
    array = zlib.compress(struct.pack("<II", 14, 2 * 10**9) + bytes(1000))
    matlab = b"MATLAB 5.0".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(array)) + array
    (folder / "stacked").mkdir()
    for file in range(60):
        names = ",".join(f"note{file}_{at}" for at in range(20 if file else 4000))
        (folder / "stacked" / f"{file}.csv").write_text(
            f"rt,{names}\n" + "500,1\n" * (2000 if file else 5)
        )
    down = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'.format
    across = '<table:table-cell table:number-columns-repeated="{}" {}/>'.format
    value = 'office:value-type="float" office:value="1"'
    ods = unzipped(ods_of(rows))
    return {
        "large.csv.gz": gzip.compress(b"500\n" * 2_600_000) * 100,
        "large.mat": matlab,
        "large.xlsx": declaring(2 * 10**9, xlsx),
        "large.chronofit": declaring(2 * 10**9, {"project.json": b"{}"}),
        "understated.xlsx": declaring(99, xlsx | {"xl/worksheets/sheet2.xml": spaces}),
        "understated.ods": declaring(99, ods | {"content.xml": spaces}),
        "understated.chronofit": declaring(99, {"project.json": spaces}),
        "line.csv": b"rt,correct\n" + b"500,1\n" * 500 + b"," * 30_000_000,
        "cell.csv": b"rt,note\n500," + b"a" * 30_000_000,
        "columns.csv": b"rt" + b",a" * 1_000_000 + b"\n500" + b",1" * 1_000_000,
        "columns.json": json.dumps([{f"a{at}": 1} for at in range(50_000)]).encode(),
        "rows.csv": b"rt\n500\n" + b"\n" * limits.MOST_ROWS,
        "rows.sav": spss,
        "cells.csv": b"rt" + b",a" * 4000 + b"\n" + b"500,1\n" * 200_000,
        "stray.ods": ods_of(rows + down(10**5, "") + down(1, across(899, "") + across(1, value))),
        "repeated.ods": ods_of(rows + down(10**6, across(90, value))),
    }


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, content in past_the_limits(folder).items():
        (folder / name).write_bytes(content)
    command = [sys.executable, "-c", UNDER_A_CAP, folder]
    yield json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for path in folder.glob("*.*"):
        path.unlink()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
@pytest.mark.parametrize("name", CAUSES)
def test_the_limit_is_named(said, name):
    assert CAUSES[name] in said[name]


def test_the_limits_hold_for_files_together(tmp_path, monkeypatch):
    paths = [write(tmp_path / f"{name}.csv", TABLE.assign(participant=name)) for name in "abc"]
    assert len(import_data(paths).trials) == 90
    monkeypatch.setattr(limits, "MOST_ROWS", 89)
    assert "Together the files have more than the limit of 89 rows" in refusal(tmp_path)
    monkeypatch.setattr(limits, "MOST_FILES", 2)
    assert "limit of 2 data files" in refusal(tmp_path) == refusal(paths)


def test_a_distant_cell_that_is_only_formatted_does_no_harm(tmp_path):
    assert len(import_data(workbook(tmp_path / "a.xlsx")).trials) == len(TABLE)


def test_long_cells_and_wide_headers_within_the_limits_are_read(tmp_path):
    recordings = ["9" * 200_000 + "x", "[" + "a" * 200_000] * 15
    trials = import_data(write(tmp_path / "a.csv", TABLE.assign(response=recordings))).trials
    assert trials.frame["response"].tolist() == recordings
    wide = pd.DataFrame(1, TABLE.index, [f"{'item ' * 30}{at}" for at in range(900)])
    assert import_data(write(tmp_path / "a.csv", TABLE.join(wide))).trials.frame.shape == (30, 903)
