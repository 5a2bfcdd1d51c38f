"""Delimited text: its separator, its header and its cells."""

import csv
import io
import re
import warnings
from collections import Counter
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from chronofit.errors import Refusal
from chronofit.trials.importing.cells import NUMBER, PADDED, Cells, Column, text_of, thousands_mark
from chronofit.trials.importing.sheets import (
    HEADER_WITHIN,
    Rows,
    Sheet,
    find_header,
    is_word,
    known_names,
)

SPACES = " "
SEPARATORS = ("\t", ";", ",", "|", SPACES)
SAMPLE_BYTES = 120_000
LARGE_BYTES = 1_000_000
_MISSING = ["", "?", "NA", "NaN", "nan", "n/a", "N/A", "null", "None"]
"""Between spaces the first of these is no missing value but a short row, which has to show."""


def read_delimited(data: bytes) -> Sheet:
    """`data` is UTF-8."""
    lines = data[:SAMPLE_BYTES].splitlines(keepends=True)
    if len(data) > SAMPLE_BYTES and len(lines) > 1:
        lines.pop()
    sample = [line.decode(errors="replace") for line in lines]
    separator = _separator(sample)
    rows, ends = _split(sample, separator, 2 * HEADER_WITHIN)
    header, start = find_header(rows)
    body = [row for row in rows[start:] if any(row)]
    if not body:
        return Sheet(header, [])
    header = _aligned(list(map(text_of, header)), body, start)
    width = max(len(header), *map(len, body))
    offset = sum(map(len, lines[: ends[start - 1]])) if start else 0
    # A first row of words keeps pandas from making numbers of categories, such as the id 001.
    lead = separator.join(["?"] * width).encode() + b"\n"
    source = io.BytesIO(b"".join([lead, memoryview(data)[offset:]]))
    padded = separator != SPACES and f"{separator} ".encode() in data[:SAMPLE_BYTES]
    parse = partial(_parse, source, separator, width, start, skipinitialspace=padded)
    if len(data) > LARGE_BYTES:
        frame = parse(**_typed(_split(sample, separator, 400)[0][start:], width, separator))
        cells = [_cells(column)[1:] for _, column in frame.items()]
    else:
        cells = list(parse(dtype=object, na_filter=False).to_numpy()[1:].T)
    if separator == SPACES:
        _refuse_short_rows(cells, start)
    if separator == "\t" and b'"' in data:
        _refuse_swallowed_rows(cells, start)
    last = data[data.rfind(b"\n") + 1 :]
    short = b'"' not in last and 0 < last.count(separator.encode()) < width - 1
    cut_off = short and separator != SPACES and all(len(row) == width for row in body[:-1])
    return Sheet(header, cells, start + 1, cut_off=cut_off)


def _split(lines: list[str], separator: str, most: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and how many lines have been read at the end of each."""
    if separator == SPACES:
        lines = [" ".join(line.split()) for line in lines[:most]]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    for row in islice(reader, most):
        cells = list(map(str.strip, row))
        if cells and cells[0].startswith("#") and not re.fullmatch(r"#\w*\d\w*|#N/A", cells[0]):
            # A remark, unless it is a header written as one.
            first = cells[0].lstrip("# ")
            cells = [first, *cells[1:]] if first or separator != SPACES else cells[1:]
            cells = cells if known_names(cells) else []
        rows.append(cells)
        ends.append(reader.line_num)
    return rows, ends


def _separator(lines: list[str]) -> str:
    """The one that gives known column names, then rows of equal length, then numbers."""

    def merit(separator: str) -> tuple[int, float, float]:
        rows = [row for row in _split(lines, separator, HEADER_WITHIN)[0] if any(row)] or [[""]]
        even = Counter(map(len, rows)).most_common(1)[0][1] / len(rows)
        cells = [cell for row in rows[-5:] for cell in row if cell] or [""]
        numeric = sum(not is_word(cell) for cell in cells) / len(cells)
        return max(map(known_names, rows)), even, numeric

    start = "".join(lines[:HEADER_WITHIN])
    present = [mark for mark in SEPARATORS if mark in start or mark == SPACES]
    return max(present, key=merit)


def _aligned(header: list[str], body: Rows, start: int) -> list[str]:
    """R writes row names in a first column that has no name. Any other excess is a fault."""
    excess = [row for row in body if any(row[len(header) :])]
    if not header or not excess:
        return header
    one_more = all(len(row) == len(header) + 1 for row in body)
    if one_more and len({row[0] for row in body}) == len(body):
        return ["row", *header]
    raise Refusal(
        f"its header, in row {start}, has {len(header)} names, but the row that begins "
        f"'{' '.join(excess[0][:4])}' has {len(excess[0])} cells"
    )


def _typed(rows: Rows, width: int, separator: str) -> dict[str, Any]:
    """Options that read measurements straight as numbers, and all else as categories of text."""
    columns = [{row[at] for row in rows if len(row) > at} - set(_MISSING) for at in range(width)]
    measured = [
        at
        for at, texts in enumerate(columns)
        if len(texts) > len(rows) / 5
        and all(NUMBER.fullmatch(text) and not PADDED.fullmatch(text) for text in texts)
        and not thousands_mark(list(texts))
    ]
    commas = separator != "," and any("," in text for at in measured for text in columns[at])
    return {
        "dtype": {at: "category" for at in range(width) if at not in measured},
        "na_values": dict.fromkeys(measured, _MISSING[separator == SPACES :]),
        "keep_default_na": False,
        "decimal": "," if commas else ".",
    }


def _parse(
    source: io.BytesIO, separator: str, width: int, start: int, **options: Any
) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: pd.DataFrame = pd.read_csv(
                source,
                sep=r"\s+" if separator == SPACES else separator,
                comment="#" if separator == SPACES else None,
                header=None,
                names=range(width),
                skip_blank_lines=False,
                **options,
            )
    except pd.errors.ParserError as error:
        if long := re.search(r"line (\d+), saw (\d+)", str(error)):
            row = int(long[1]) + start - 1
            raise Refusal(f"row {row:,} has {long[2]} cells, and the others {width}") from error
        raise Refusal("a quotation mark in it is never closed") from error
    return frame


def _cells(column: "pd.Series[Any]") -> Cells:
    return column.array if isinstance(column.array, pd.Categorical) else column.to_numpy()


def _refuse_short_rows(cells: list[Cells], start: int) -> None:
    """Between spaces an empty cell leaves no trace, so the cells after it would shift."""
    first, last = (np.asarray(part != "") for part in (cells[0], cells[-1]))
    if (short := np.flatnonzero(first & ~last)).size:
        raise Refusal(
            f"row {short[0] + start + 1:,} has fewer cells than the others, and with spaces "
            "between cells there is no telling which is missing"
        )


def _refuse_swallowed_rows(cells: list[Cells], start: int) -> None:
    """Programs that write tabs seldom quote, so a cell that begins with a quote runs on."""
    for column in map(Column, cells):
        for level, text in enumerate([] if column.is_numeric else column.texts):
            if "\n" in text and text.count("\t") >= len(cells) - 1:
                row = int(np.argmax(column.codes == level)) + start + 1
                raise Refusal(f"a quotation mark in row {row:,} is not closed in that row")
