"""Seeded tables, the ways of saving them and the ways of spoiling them. All data are simulated."""

import copy
import gzip
import io
import json
import tempfile
import zipfile
from functools import cache
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import rdata
import xlsxwriter
from scipy.io import savemat

from tests.trials.importing.lookalikes import session

XLS = Path(__file__).with_name("importing") / "simulated.xls"
"""Saved by LibreOffice, since no library here writes the format."""

ODD_TEXTS = [
    *("", " ", "\t", "\n", "a\r\nb", "\0", '"', "'", "''=1", "'=1", "=1+1", "-", "+1", "#", "# a"),
    *("{}", "{0}", "%s", "\\", "*", ">=", "<3", ">1e999", "(blank)", "[", "[]", "[1, 2]", "['a']"),
    *("0", "-0", "1", "2", "-1", "007", "1.0", "1,5", "1.204", "1e308", "-1e308", "1e999"),
    *("9" * 19, "9" * 400, "9" * 5000 + "x", "[" + "a" * 5000, "inf", "-inf", "nan", "None"),
    *("TRUE", "1e-320", "1e20", "²", "٣", "\N{MINUS SIGN}5", "é", "ß", "İ", "\u202e"),
    *("\ufeff", "\u2028", "😀", "a,b", "a b"),
    *("a;b", "go", "stop", "practice", "Total", "timeout", "rt", "rt_ms", "participant", "trial"),
    *("excluded", "file_name", "folder_name", "stimulus", "response", "delay_ms", "trial_type"),
    *("correct", "SSD"),
]  # fmt: skip
ODD_VALUES = [None, True, 0, -1, 0.5, 10**30, 10**400, 1e308, np.nan, np.inf, [], {}, [[]], [None]]
ODD_VALUES += [
    {"a": 1},
    ["a", 1],
    "\ud800",
    {"$array": [0, "<f8", 1]},
    {"$array": [0, "<i1", 2, 2]},
]
_NESTED = "\1nested"


_session = cache(session)


def stop_task(random):
    """A table as a lab logs it, and the truth."""
    truth = _session(random.randrange(40), trials=random.choice([60, 120]))
    scale = random.choice([1, 1000])
    table = pd.DataFrame(
        {
            "Subject": random.choice(["001", "s2", "Zoë"]),
            "Trial": truth.trial,
            "Trial_type": truth.trial_type,
            "SSD": truth.delay_ms / scale,
            "RT": truth.rt_ms / scale,
            "Correct": truth.correct,
            "Size": np.where(truth.due == "left", "très grand", "1; 2, 3"),
        }
    )
    return table, truth


def as_text(table, random):
    separator = random.choice(",;\t|")
    text = table.to_csv(
        index=False,
        sep=separator,
        decimal=random.choice(".,"),
        quoting=random.choice([0, 0, 1, 2]),
        na_rep=random.choice(["", "NA", "n/a", "NaN"]),
        lineterminator=(end := random.choice(["\n", "\r\n", "\r"])),
    )
    title = random.choice(["", "", f"Study 1{end}{end}", f"sep={separator}{end}"])
    text = title + text.removesuffix(random.choice(["", end]))
    return text.encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def _rows(table):
    return [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]


def as_xlsx(table, random):
    stream, (down, across) = io.BytesIO(), random.choices([0, 2], k=2)
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(_rows(table)):
            sheet.write_row(at + down, across, row)
    return stream.getvalue()


def ods_of(rows):
    """From the XML of a sheet's rows."""
    return zipped(
        {
            "mimetype": b"application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": b"<manifest:manifest/>",
            "content.xml": f'<table:table table:name="a">{rows}</table:table>'.encode(),
        }
    )


def ods_rows(table):
    def cell(value):
        if isinstance(value, str):
            return f'office:value-type="string"><text:p>{escape(value)}</text:p>'
        return ">" if value is None else f'office:value-type="float" office:value="{value}">'

    cells = (
        "".join(f"<table:table-cell {cell(value)}</table:table-cell>" for value in row)
        for row in _rows(table)
    )
    return "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)


def as_spss(table, random):
    with tempfile.TemporaryDirectory() as folder:
        packing = random.choice([{}, {"compress": True}, {"row_compress": True}])
        pyreadstat.write_sav(table, path := Path(folder, "a.sav"), **packing)
        return path.read_bytes()


def as_matlab(table, random):
    stream, fields = io.BytesIO(), {name: column.to_numpy() for name, column in table.items()}
    grid = np.array(
        [["" if cell is None else cell for cell in row] for row in _rows(table)], object
    )
    savemat(stream, {"data": random.choice([fields, grid])}, do_compression=random.random() < 0.5)
    return stream.getvalue()


def as_r(table, random):
    texts = {name: object for name, column in table.items() if column.dtype.kind not in "fi"}
    with tempfile.TemporaryDirectory() as folder:
        packing = random.choice([None, None, "bzip2", "xz"])
        rdata.write_rds(path := Path(folder, "a.rds"), table.astype(texts), compression=packing)
        return path.read_bytes()


def as_eprime(table, random):
    names, *rows = _rows(table)
    lines = ["*** Header Start ***", "Experiment: a", "*** Header End ***"]
    for row in rows:
        cells = (f"\t{n}: {'' if c is None else c}" for n, c in zip(names, row, strict=True))
        lines += ["\tLevel: 3", "\t*** LogFrame Start ***", *cells, "\t*** LogFrame End ***"]
    return "\r\n".join(lines).encode(random.choice(["utf-8", "utf-16"]))


SAVERS = {
    "csv": as_text,
    "csv.gz": lambda table, random: gzip.compress(as_text(table, random), mtime=0),
    "json": lambda table, random: table.to_json(
        orient="records", indent=random.choice([0, 2])
    ).encode(),
    "txt": as_eprime,
    "xlsx": as_xlsx,
    "ods": lambda table, random: ods_of(ods_rows(table)),
    "sav": as_spss,
    "mat": as_matlab,
    "rds": as_r,
    "jsonl": lambda table, random: table.to_json(orient="records", lines=True).encode(),
}


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def spoiled_bytes(data, random):
    """Cut short, or with a few bytes flipped, overwritten, lost or repeated."""
    data = bytearray(data)
    if random.random() < 0.2:
        return bytes(data[: random.randrange(len(data))])
    for _ in range(random.choice([1, 1, 2, 8])):
        at = random.randrange(len(data) if random.random() < 0.7 else min(len(data), 600))
        part = data[at : at + random.choice([1, 4, 40])]
        flipped = bytes([part[0] ^ 1 << random.randrange(8)]) + part[1:]
        others = [b"\xff" * len(part), bytes(len(part)), random.randbytes(len(part))]
        data[at : at + len(part)] = random.choice([flipped, flipped, *others, part[1:], part * 2])
    return bytes(data)


def spoiled_cells(table, random):
    """With odd text in a few cells, columns or names, and perhaps few rows."""
    table = table.astype(object).iloc[: random.choice([1, 2, 12, None, None, None])]
    names = list(table)
    for _ in range(random.choice([1, 2, 6])):
        column, row = random.randrange(len(names)), random.randrange(len(table))
        if random.random() < 0.25:
            names[column] = random.choice(ODD_TEXTS)
        else:
            rows = random.choice([row, row, -1, slice(row, None), slice(None), slice(0, None, 2)])
            table.iloc[rows, column] = random.choice(ODD_TEXTS)
    return table.set_axis(names, axis=1)


def spoiled_json(content, random):
    """As text, with a value replaced, lost, added or nested very deeply."""
    root = [copy.deepcopy(content)]
    parent, key = root, 0
    while isinstance(parent[key], list | dict) and parent[key] and random.random() < 0.93:
        parent = parent[key]
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    odd = random.choice([_NESTED, *random.choice([ODD_VALUES, ODD_VALUES, ODD_TEXTS])])
    change = random.choice(["replace", "replace", "replace", "lose", "add"])
    if change == "replace" or parent is root:
        parent[key] = odd
    elif change == "lose":
        del parent[key]
    elif isinstance(parent, dict):
        parent[random.choice(ODD_TEXTS)] = random.choice([odd, parent[key]])
    else:
        parent.append(random.choice([odd, parent[key]]))
    depth = random.choice([50, 900, 100_000])
    return json.dumps(root[0]).replace(json.dumps(_NESTED), "[" * depth + "]" * depth).encode()
