"""Tables as text that spreadsheets read as data and never as formulas."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import numpy as np
import orjson
import pandas as pd

from chronofit.core.arrays import Floats
from chronofit.core.monitor import checkpoint
from chronofit.output.atomic import replacing

CELLS_AT_ONCE = 60_000
"""Each step holds the interpreter's lock, so it has to be short for the window to stay fluid."""

_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)([eE][+-]?\d++)?")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")

Cells = Callable[[slice], list[str]]


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    decimal: str = "."

    def cell(self, text: str) -> str:
        """An apostrophe goes before text that a spreadsheet would run. Numbers stay numbers."""
        if _NUMBER.fullmatch(text):
            return text.replace(".", self.decimal)
        if _FORMULA.match(text):
            text = f"'{text}"
        # A spreadsheet that splits on another mark than ours must not find a formula behind it.
        if self.separator in text or re.search(r'["\n\r]|[,;\t]\s*[=+\-@]', text):
            return '"' + text.replace('"', '""') + '"'
        return text

    def numbers(self, block: Floats, rows: slice) -> list[str]:
        """Neighbouring columns together, in the fewest digits that read back exactly."""
        part = np.ascontiguousarray(block[rows])
        if np.isinf(part).any():
            text = repr(part.tolist()).replace(" ", "").replace("nan", "")
        else:
            text = orjson.dumps(part, option=orjson.OPT_SERIALIZE_NUMPY).decode()
            text = text.replace("null", "")
        text = text[2:-2].replace(",", self.separator).replace(".", self.decimal)
        return text.split(f"]{self.separator}[")


PLAIN = Dialect()
DECIMAL_COMMA = Dialect(";", ",")


def _labels(column: "pd.Series[str]", dialect: Dialect) -> tuple[Cells, bool]:
    """Each distinct value is worded once. Also says whether all of them are ASCII."""
    codes, values = (column.astype("str") if column.dtype == object else column).factorize()
    if column.name == "participant":
        dialect = Dialect(dialect.separator)  # The id 1.10 is a name, and has no decimal mark.
    word = str if column.dtype.kind in "iu" else lambda value: dialect.cell(str(value))
    texts = np.array([*map(word, values.tolist()), ""], dtype=object)
    return lambda rows: texts[codes[rows]].tolist(), "".join(texts).isascii()


def _pieces(frame: pd.DataFrame, dialect: Dialect, mark: str) -> Iterator[str]:
    """`mark` goes first if there is anything but ASCII."""
    header = dialect.separator.join(dialect.cell(str(name)) for name in frame.columns)
    plain, groups = header.isascii(), list[Cells]()
    floats = [dtype == np.float64 for dtype in frame.dtypes]
    for numeric, places in groupby(range(frame.shape[1]), floats.__getitem__):
        if numeric:
            groups.append(partial(dialect.numbers, frame.iloc[:, list(places)].to_numpy()))
            continue
        for place in places:
            cells, in_ascii = _labels(frame.iloc[:, place], dialect)
            groups.append(cells)
            plain &= in_ascii
    yield f"{'' if plain else mark}{header}\n"
    step = CELLS_AT_ONCE // max(1, frame.shape[1]) + 1
    for start in range(0, len(frame), step):
        checkpoint()
        columns = [cells(slice(start, start + step)) for cells in groups]
        yield "\n".join(map(dialect.separator.join, zip(*columns, strict=True))) + "\n"


def table_text(frame: pd.DataFrame, separator: str = ",", decimal: str = ".") -> str:
    """Numbers are written in full, so that they read back exactly."""
    return "".join(_pieces(frame, Dialect(separator, decimal), ""))


def stream_table(frame: pd.DataFrame, stream: BinaryIO, dialect: Dialect = PLAIN) -> None:
    # Excel needs the byte-order mark to show accents, and plain text is safest without it.
    for piece in _pieces(frame, dialect, "\N{BYTE ORDER MARK}"):
        stream.write(piece.encode(errors="replace"))


def write_table(frame: pd.DataFrame, path: Path, dialect: Dialect = PLAIN) -> None:
    with replacing(path) as stream:
        stream_table(frame, stream, dialect)
