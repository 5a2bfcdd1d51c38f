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

from chronofit.core.errors import Refusal
from chronofit.trials.importing import limits
from chronofit.trials.importing.cells import NUMBER, Cells, Column, is_code, text_of, thousands_mark
from chronofit.trials.importing.layouts import suggests
from chronofit.trials.importing.sheets import (
    HEADER_WITHIN,
    Rows,
    Sheet,
    find_header,
    is_word,
    known_names,
)

SPACES = " "
SEPARATORS = ("\t", ";", ",", "|")
SAMPLE_BYTES = 120_000
ROWS_JUDGED = 120
LARGE_BYTES = 1_000_000
_MISSING = ["", "?", "NA", "NaN", "nan", "n/a", "N/A", "null", "None"]
"""Between spaces the first of these is no missing value but a short row, which has to show."""

csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.LONGEST_LINE))


def read_delimited(data: bytes) -> Sheet:
    """`data` is UTF-8."""
    limits.check_lines(data)
    lines = _first_lines(data)
    sample = [line.decode(errors="replace") for line in lines]
    separator, large = _separator(sample), len(data) > LARGE_BYTES
    rows, ends = _split(sample, separator, 400 if large else ROWS_JUDGED)
    header, start = find_header(rows)
    body = [row for row in rows[start:ROWS_JUDGED] if any(row)]
    if not body:
        return Sheet(header, [])
    header = _aligned(list(map(text_of, header)), body, start)
    width = max(len(header), *map(len, body))
    # Counting the lines takes time, and is needless if even a line for each byte would do.
    near = len(data) > min(limits.MOST_ROWS, limits.MOST_CELLS // width)
    limits.check_table(max(map(data.count, b"\n\r")) - start if near else 0, width)
    offset = sum(map(len, lines[: ends[start - 1]])) if start else 0
    # A first row of words keeps pandas from making numbers of categories, such as the id 001.
    # A path would be no faster: pandas gives up its threads when their categories differ.
    lead = separator.join(["?"] * width).encode()
    source = io.BytesIO(b"\n".join([lead, memoryview(data)[offset:]]))
    padded = separator != SPACES and f"{separator} ".encode() in data[:SAMPLE_BYTES]
    parse = partial(_parse, source, separator, width, start, skipinitialspace=padded)
    if large:
        frame = parse(**_typed(header, rows[start:], width, separator))
        cells = [_cells(column)[1:] for _, column in frame.items()]
    else:
        cells = list(parse(dtype=object, na_filter=False).to_numpy()[1:].T)
    if separator == SPACES:
        _refuse_short_rows(cells, start)
    elif b'"' in data and data.count(b"\n") >= start + len(cells[0]) + data.endswith(b"\n"):
        _refuse_swallowed_rows(cells, start, separator)
    even = separator != SPACES and all(len(row) == width for row in body[:-1])
    return Sheet(header, cells, start + 1, cut_off=even and _ends_short(data, separator, width))


def _first_lines(data: bytes) -> list[bytes]:
    size = SAMPLE_BYTES
    while size < len(data):
        lines = data[:size].splitlines(keepends=True)[:-1]
        if len(lines) >= 10 or size > 3 * limits.LONGEST_LINE:
            return lines
        size *= 4
    return data.splitlines(keepends=True)


def _ends_short(data: bytes, separator: str, width: int) -> bool:
    """Whether the last line has no end and lacks cells, and is not the rest of a quoted cell."""
    last = data[data.rfind(b"\n") + 1 :].rpartition(b"\r")[2]
    cells = next(csv.reader([last.decode(errors="replace")], delimiter=separator))
    return 0 < len(cells) < width and last.count(b'"') % 2 == 0


def _split(lines: list[str], separator: str, most: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and how many lines have been read at the end of each."""
    if separator == SPACES:
        lines = [" ".join(line.split()) for line in lines[:most]]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    for row in islice(reader, most):
        cells = list(map(str.strip, row[: limits.MOST_COLUMNS + 1]))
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
        width, times = Counter(map(len, rows)).most_common(1)[0]
        cells = [cell for row in rows[-5:] for cell in row if cell] or [""]
        numeric = sum(not is_word(cell) for cell in cells) / len(cells)
        headers = [row for row in rows if _could_head(row, width, separator)]
        return max(map(known_names, headers), default=0), times / len(rows), numeric

    start = "".join(lines[:HEADER_WITHIN])
    present = [mark for mark in SEPARATORS if mark in start]
    throughout = len(present) == 1 and all(present[0] in line for line in lines[:2])
    if throughout and known_names(_split(lines, present[0], 1)[0][0]) > 1:
        return present[0]
    return max([*present, SPACES], key=merit)


def _could_head(row: list[str], width: int, separator: str) -> bool:
    """Whether a row, split in this way, could name the columns of rows of the usual width.

    Words in a comment do not, nor do names that are split where the rows below them are not.
    """
    if separator == SPACES or len(row) == 1:
        # Unsplit, the header 'rt,block' would pass for one name.
        unsplit = sum(cell.count(mark) for cell in row for mark in SEPARATORS)
        return unsplit < min(2, len(row)) and len(row) <= 2 * width
    return width > 1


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


def _typed(header: list[str], rows: Rows, width: int, separator: str) -> dict[str, Any]:
    """Options that read measurements straight as numbers, and all else as categories of text."""
    columns = [{row[at] for row in rows if len(row) > at} - set(_MISSING) for at in range(width)]
    ids = {at for at, name in enumerate(header) if suggests(name, "participant")}
    measured = [
        at
        for at, texts in enumerate(columns)
        if at not in ids
        and len(texts) > len(rows) / 5
        and all(NUMBER.fullmatch(text) and not is_code(text) for text in texts)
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
        if "EOF inside string" in str(error):
            raise Refusal("a quotation mark in it is never closed") from error
        raise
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


def _refuse_swallowed_rows(cells: list[Cells], start: int, separator: str) -> None:
    """A stray quotation mark runs on to the next one, and makes one cell of whole rows."""
    gaps = len(cells) - 1
    for column in map(Column, cells):
        for level, text in enumerate([] if column.is_numeric else column.texts):
            if lines := text.count("\n"):
                # Real text seldom has tabs, or exactly as many commas as its lines would need.
                marks = text.count(separator)
                exact = gaps > 2 and marks in (lines * gaps, (lines + 1) * gaps)
                if exact or (separator == "\t" and marks >= gaps):
                    row = int(np.argmax(column.codes == level)) + start + 1
                    raise Refusal(f"a quotation mark in row {row:,} is not closed in that row")
