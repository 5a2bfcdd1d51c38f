"""The tables in a file, for each format. The content decides the format where it can."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from chronofit.core.errors import Refusal
from chronofit.trials.importing import limits
from chronofit.trials.importing.delimited import read_delimited
from chronofit.trials.importing.encodings import as_utf8
from chronofit.trials.importing.json_files import read_json
from chronofit.trials.importing.layouts import suggests
from chronofit.trials.importing.matlab import read_matlab
from chronofit.trials.importing.r_files import read_r
from chronofit.trials.importing.sheets import Sheet, from_frame, from_records
from chronofit.trials.importing.workbooks import read_workbook

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXTS = (".csv", ".tsv", ".txt", ".dat", ".iqdat", ".json", ".jsonl", ".ndjson", ".gz")
R_FILES = (".rda", ".rdata", ".rds")
SUFFIXES = (*TEXTS, *WORKBOOKS, ".sav", ".zsav", ".mat", *R_FILES)
NO_ROWS = "it has no rows of data"
_PACKINGS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_EPRIME_LEVELS = ("Session", "Block", "Trial", "SubTrial")


def read_file(path: Path, encoding: str = "") -> list[Sheet]:
    """Every table in the file that has rows. A refusal names the file and the cause."""
    try:
        sheets = [replace(sheet, path=path) for sheet in _sheets(path, encoding) if len(sheet)]
        if not sheets:
            raise Refusal(NO_ROWS)
    except Refusal as reason:
        raise Refusal(f"{path.name} cannot be read: {reason}.") from reason
    except OSError as error:
        raise Refusal(f"{path.name} cannot be read: {error.strerror or error}.") from error
    except MemoryError:
        raise Refusal(f"{path.name} cannot be read: there is not enough memory.") from None
    except Exception as error:
        # Each format's library has errors of its own for a damaged file.
        raise Refusal(f"{path.name} cannot be read: it seems damaged ({error!s:.200}).") from error
    return sheets


def _sheets(path: Path, encoding: str) -> Sequence[Sheet]:
    limits.check_bytes(path.stat().st_size)
    data = path.read_bytes()
    for magic, unpack in _PACKINGS.items():
        if data.startswith(magic):
            # Seeking counts what the file unpacks to, and keeps none of it.
            limits.check_bytes(unpack(io.BytesIO(data)).seek(limits.MOST_BYTES + 1))
            data = unpack(io.BytesIO(data)).read()
            break
    if path.suffix.lower().startswith((".edat", ".emrg")):
        raise Refusal("only E-Prime reads this format. Open the .txt log beside it, or an export")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(data)
    if data.startswith((b"$FL2", b"$FL3")):
        return [_spss(data)]
    if data.startswith(b"MATLAB ") or path.suffix.lower() == ".mat":
        return read_matlab(data)
    if re.match(rb"RD[XAB][23]\n|X\n\0\0\0", data) or path.suffix.lower() in R_FILES:
        return read_r(data)
    text, decoding = as_utf8(data, encoding)
    sheets = _text_sheets(text)
    return [replace(sheet, decoding=decoding) for sheet in sheets] if decoding else sheets


def _text_sheets(text: bytes) -> list[Sheet]:
    if b"*** Header Start ***" in text[:100]:
        return [_eprime_log(text.decode())]
    if text[:100].lstrip().startswith(b"{") or b"".join(text[:100].split()).startswith(b"[{"):
        return read_json(text.decode())
    return [read_delimited(text)]


def _spss(data: bytes) -> Sheet:
    """Codes give way to their labels only where every code has one, as for trial types."""
    import pyreadstat

    about = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True)[1]
    limits.check_table(about.number_rows or 0, about.number_columns)
    frame, about = pyreadstat.read_sav(io.BytesIO(data))
    for name, labels in about.variable_value_labels.items():
        if frame[name].dropna().isin(labels).all() and not _is_scale(name):
            frame[name] = frame[name].map(labels)
    return from_frame(frame)


def _is_scale(name: str) -> bool:
    """Whether the order of the codes matters, so that labels must not replace them."""
    return suggests(name, "confidence", "response", "stimulus")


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
        outer = {level: entry for level, entry in outer.items() if level < depth}
        inherited = [(1, session), *outer.items()]
        outer[depth] = dict(frame)
        for level, attributes in reversed(inherited):
            suffix = _EPRIME_LEVELS[level - 1] if level <= len(_EPRIME_LEVELS) else level
            for name, value in attributes.items():
                if "." not in name and frame.setdefault(name, value) != value:
                    frame[f"{name}[{suffix}]"] = value
    return replace(from_records([frame for _, frame in frames]), cut_off=current is not session)
