"""The tables in a file, for each format. The content decides the format where it can."""

import codecs
import gzip
import io
import json
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chronofit.errors import Refusal
from chronofit.trials.importing.delimited import read_delimited
from chronofit.trials.importing.layouts import suggests
from chronofit.trials.importing.sheets import Sheet, from_frame, from_grid

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXTS = (".csv", ".tsv", ".txt", ".dat", ".iqdat", ".json", ".gz")
SUFFIXES = (*TEXTS, *WORKBOOKS, ".sav", ".zsav", ".mat")
MOST_BYTES = 1_000_000_000
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp932", "gb18030"]
_ERROR = b' t="e"'
_TOO_LARGE = f"it holds more than the limit of {MOST_BYTES // 10**6:,} MB"
_EPRIME_LEVELS = ("Session", "Block", "Trial", "SubTrial")


def read_file(path: Path) -> list[Sheet]:
    """Every table in the file that has rows. A refusal names the file and the cause."""
    try:
        sheets = [replace(sheet, path=path) for sheet in _sheets(path) if len(sheet)]
        if not sheets:
            raise Refusal("it has no rows of data")
    except Refusal as reason:
        raise Refusal(f"{path.name} cannot be read: {reason}.") from reason
    except OSError as error:
        raise Refusal(f"{path.name} cannot be read: {error.strerror or error}.") from error
    except Exception as error:
        # Each format's library has errors of its own for a damaged file.
        raise Refusal(f"{path.name} cannot be read: it seems damaged ({error}).") from error
    return sheets


def _sheets(path: Path) -> Sequence[Sheet]:
    if path.stat().st_size > MOST_BYTES:
        raise Refusal(_TOO_LARGE)
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise Refusal(_TOO_LARGE)
    if path.suffix.lower().startswith((".edat", ".emrg")):
        raise Refusal("only E-Prime reads this format. Open the .txt log beside it, or an export")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(data)
    if data.startswith((b"$FL2", b"$FL3")):
        return [_spss(data)]
    if data.startswith(b"MATLAB ") or path.suffix.lower() == ".mat":
        return _matlab(data)
    text = _as_utf8(data)
    if b"*** Header Start ***" in text[:100]:
        return [_eprime_log(text.decode())]
    if text[:100].lstrip().startswith(b"{") or b"".join(text[:100].split()).startswith(b"[{"):
        return [_json(text)]
    return [read_delimited(text)]


def _as_utf8(data: bytes) -> bytes:
    """Text that is valid UTF-8 is that. A detector would take some of it for something else."""
    if b"\0" not in data and (data.isascii() or data.decode(errors="ignore").encode() == data):
        return data.removeprefix(codecs.BOM_UTF8)
    from charset_normalizer import from_bytes

    match = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise Refusal("it is not text, a workbook, or an SPSS or MATLAB file")
    return str(match).removeprefix("\ufeff").encode()


def _workbook(data: bytes) -> list[Sheet]:
    from python_calamine import CalamineWorkbook

    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = archive.infolist()
        if sum(member.file_size for member in members) > MOST_BYTES:
            raise Refusal(_TOO_LARGE)
        if not {"[Content_Types].xml", "mimetype"} & {member.filename for member in members}:
            raise Refusal("it is a zip archive. Unpack it and open the folder")
        data = _with_errors_as_text(archive) or data
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
    return [from_grid(sheet.to_python(skip_empty_area=False), sheet.name) for sheet in sheets]


def _with_errors_as_text(archive: zipfile.ZipFile) -> bytes | None:
    """The library reads #DIV/0! as an empty cell, which would pass for a missed response."""
    parts = {name: archive.read(name) for name in archive.namelist()}
    faulty = [name for name in parts if name.startswith("xl/worksheets/") and _ERROR in parts[name]]
    if not faulty:
        return None
    rewritten = io.BytesIO()
    with zipfile.ZipFile(rewritten, "w") as copy:
        for name, part in parts.items():
            copy.writestr(name, part.replace(_ERROR, b' t="str"') if name in faulty else part)
    return rewritten.getvalue()


def _spss(data: bytes) -> Sheet:
    """Codes give way to their labels only where every code has one, as for trial types."""
    import pyreadstat

    frame, about = pyreadstat.read_sav(io.BytesIO(data))
    for name, labels in about.variable_value_labels.items():
        if frame[name].dropna().isin(labels).all() and not _is_scale(name):
            frame[name] = frame[name].map(labels)
    return from_frame(frame)


def _is_scale(name: str) -> bool:
    """Whether the order of the codes matters, so that labels must not replace them."""
    return suggests(name, "confidence", "response", "stimulus")


def _matlab(data: bytes) -> list[Sheet]:
    from scipy.io import loadmat

    if data.startswith(b"MATLAB 7.3"):
        raise Refusal("it is in MATLAB's v7.3 format. Save it again with save(..., '-v7')")
    source: Any = io.BytesIO(data)
    variables = loadmat(source, simplify_cells=True)
    sheets = list(_matlab_tables("", {k: v for k, v in variables.items() if k[:2] != "__"}))
    if not sheets:
        raise Refusal("it holds no matrix or struct of trials. Save a MATLAB table with writetable")
    return sheets


def _matlab_tables(name: str, value: object) -> Iterator[Sheet]:
    """Matrices, cell arrays, struct arrays, and the equally long vectors of a struct."""
    if isinstance(value, dict):
        vectors = {
            field: item
            for field, item in value.items()
            if isinstance(item, np.ndarray) and item.ndim == 1 and not item.dtype.names
        }
        lengths = Counter(map(len, vectors.values()))
        if rows := max((length for length, fields in lengths.items() if fields > 1), default=0):
            columns = {field: item for field, item in vectors.items() if len(item) == rows}
            single = {f: item for f, item in value.items() if isinstance(item, str | int | float)}
            yield _records(pd.DataFrame(columns | single).to_dict("records"), name)
        for field, item in value.items():
            yield from _matlab_tables(field, item)
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        yield _records(value, name)
    elif isinstance(value, np.ndarray) and value.ndim == 2 and value.size:
        if value.dtype == object:
            yield from_grid([[_single(cell) for cell in row] for row in value], name)
        elif value.dtype.kind in "fiub":
            matrix = value.T if len(value) < value.shape[1] else value
            yield Sheet([], list(matrix.T.astype(np.float64)), 1, name)


def _single(cell: object) -> object:
    """A cell that holds several values, or none, as text."""
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    return (str(cell) if cell else "") if isinstance(cell, list | dict | tuple) else cell


def _records(records: Sequence[Mapping[Any, object]], name: str = "") -> Sheet:
    names = list(dict.fromkeys(field for record in records for field in record))
    cells = [
        np.array([_single(record.get(field, "")) for record in records], dtype=object)
        for field in names
    ]
    return Sheet(names, cells, 1, name)


def _json(text: bytes) -> Sheet:
    content = json.loads(text)
    records = content.get("trials") if isinstance(content, dict) else content
    if not isinstance(records, list) or not all(isinstance(item, dict) for item in records):
        raise Refusal("it is not a list of trials")
    return _records(records)


def _eprime_log(text: str) -> Sheet:
    """A row for each frame. A frame is logged after those within it, which inherit its design."""
    session: dict[str, str] = {}
    frames: list[tuple[int, dict[str, str]]] = []
    current = session
    for line in text.splitlines():
        name, colon, value = line.strip().partition(":")
        if name == "Level" and value.strip().isdigit() and current is session:
            frames.append((int(value), current := {}))
        elif name == "*** LogFrame End ***":
            current = session
        elif colon and name != "LevelName":
            current[name] = value.strip()
    outer: dict[int, dict[str, str]] = {}
    for depth, frame in reversed(frames):
        outer = {level: own for level, own in outer.items() if level < depth}
        inherited = [(1, session), *outer.items()]
        outer[depth] = dict(frame)
        for level, attributes in reversed(inherited):
            suffix = _EPRIME_LEVELS[level - 1] if level <= len(_EPRIME_LEVELS) else level
            for name, value in attributes.items():
                if "." not in name and frame.setdefault(name, value) != value:
                    frame[f"{name}[{suffix}]"] = value
    return _records([frame for _, frame in frames])
