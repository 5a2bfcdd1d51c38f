"""The tables in a file, for each format. The content decides the format where it can."""

import codecs
import gzip
import io
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from chronofit.errors import Refusal
from chronofit.trials.importing import limits
from chronofit.trials.importing.delimited import read_delimited
from chronofit.trials.importing.layouts import suggests
from chronofit.trials.importing.matlab import read_matlab
from chronofit.trials.importing.sheets import Sheet, from_frame, from_records
from chronofit.trials.importing.workbooks import read_workbook

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXTS = (".csv", ".tsv", ".txt", ".dat", ".iqdat", ".json", ".gz")
SUFFIXES = (*TEXTS, *WORKBOOKS, ".sav", ".zsav", ".mat")
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp932", "gb18030"]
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
    except MemoryError:
        raise Refusal(f"{path.name} cannot be read: there is not enough memory.") from None
    except Exception as error:
        # Each format's library has errors of its own for a damaged file.
        raise Refusal(f"{path.name} cannot be read: it seems damaged ({error!s:.200}).") from error
    return sheets


def _sheets(path: Path) -> Sequence[Sheet]:
    limits.check_bytes(path.stat().st_size)
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        # Seeking counts what the file unpacks to, and keeps none of it.
        limits.check_bytes(gzip.GzipFile(fileobj=io.BytesIO(data)).seek(limits.MOST_BYTES + 1))
        data = gzip.decompress(data)
    if path.suffix.lower().startswith((".edat", ".emrg")):
        raise Refusal("only E-Prime reads this format. Open the .txt log beside it, or an export")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(data)
    if data.startswith((b"$FL2", b"$FL3")):
        return [_spss(data)]
    if data.startswith(b"MATLAB ") or path.suffix.lower() == ".mat":
        return read_matlab(data)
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
        raise Refusal("it is damaged, or is not text, a workbook, or an SPSS or MATLAB file")
    return str(match).removeprefix("\ufeff").encode()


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


def _json(text: bytes) -> Sheet:
    content = json.loads(text)
    records = content.get("trials") if isinstance(content, dict) else content
    if not isinstance(records, list) or not all(isinstance(item, dict) for item in records):
        raise Refusal("it is not a list of trials")
    return from_records(records)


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
    return replace(from_records([frame for _, frame in frames]), cut_off=current is not session)
