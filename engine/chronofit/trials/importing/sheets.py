"""One table from one file: where its header is, and which of its rows are rows of data."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chronofit.trials.importing.cells import NO_NUMBER, NUMBER, Cells, text_of
from chronofit.trials.importing.encodings import Decoding
from chronofit.trials.importing.layouts import suggests
from chronofit.trials.importing.limits import check_table

HEADER_WITHIN = 80

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True, eq=False)
class Sheet:
    header: Sequence[str]
    """Empty if the table has none."""
    cells: Sequence[Cells]
    first_row: int = 2
    """The number that a spreadsheet shows beside the first row of data."""
    name: str = ""
    """The sheet or variable, in files that can hold several."""
    path: Path = field(default_factory=Path)
    cut_off: bool = False
    """Whether the file ends in the middle of its last row."""
    decoding: Decoding | None = None

    def __post_init__(self) -> None:
        check_table(len(self), len(self.cells))

    def __len__(self) -> int:
        return len(self.cells[0]) if self.cells else 0

    @property
    def title(self) -> str:
        file = self.path.name or "The data"
        return f"{file} ({self.name})" if self.name else file

    @cached_property
    def columns(self) -> dict[str, Cells]:
        """The cells by unique name. A column with neither a name nor a value is no column."""
        by_name: dict[str, Cells] = {}
        names = [*self.header, *[""] * len(self.cells)]
        for name, cells in zip(names, self.cells, strict=False):
            if name or any(map(text_of, cells)):
                unique = base = " ".join(name.split()) or f"column{len(by_name) + 1}"
                copies = 1
                while unique in by_name:
                    copies += 1
                    unique = f"{base} ({copies})"
                by_name[unique] = cells
        return by_name


def is_word(cell: str) -> bool:
    return cell.casefold() not in NO_NUMBER and not NUMBER.fullmatch(cell)


def known_names(row: Sequence[str]) -> int:
    """How many conventional column names a row has, if it could be a header at all."""
    filled = list(filter(None, row))
    if not all(map(is_word, filled[:3])) or sum(map(is_word, filled)) < 0.7 * len(filled):
        return 0
    return sum(map(suggests, set(filled)))


def find_header(rows: Rows) -> tuple[list[str], int]:
    """The column names, if there are any, and the index of the row where the data begin."""
    rows = rows[:HEADER_WITHIN]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        return [], len(rows)
    usual = np.median([cells for cells in filled if cells][-20:])
    wide = [at for at, cells in enumerate(filled) if cells >= 0.6 * usual]
    ranked = []
    numeric_rows = 0
    for at in wide:
        words = sum(map(is_word, rows[at]))
        known = known_names(rows[at])
        if known or (words == filled[at] and not numeric_rows and _tops_numbers(rows, at)):
            ranked.append((known, filled[at], -at))
        numeric_rows += words < filled[at] and not known
        if ranked and numeric_rows > 8:
            break
    if not ranked:
        return [], next(
            (at for at in wide if sum(map(is_word, rows[at])) < filled[at]),
            wide[0],
        )
    at = -max(ranked)[2]
    return list(rows[at]), at + 1 + any(map(_gives_units, rows[at + 1 : at + 2]))


def _gives_units(row: Sequence[str]) -> bool:
    timed = any(
        re.fullmatch(r"[(\[]?(ms|msec|sec|seconds)[)\]]?|[(\[]s[)\]]", cell) for cell in row
    )
    unitless = set(row) <= {"", "-", "s"} and "-" in row and len(row) > 1
    return (timed or unitless) and not any(map(NUMBER.fullmatch, row))


def _tops_numbers(rows: Rows, at: int) -> bool:
    """Whether a word in this row stands above a column of numbers, as only a name does."""
    below = [row for row in rows[at + 1 :] if any(row)][-10:]
    return any(
        (name or not place)  # R and pandas leave the column of row names unnamed.
        and any(len(row) > place and NUMBER.fullmatch(row[place]) for row in below)
        for place, name in enumerate(rows[at])
    ) and (len(rows[at]) > 1 or all(len(row) == 1 for row in below))


def from_grid(grid: Sequence[Sequence[Any]], name: str = "") -> Sheet:
    """A sheet from rows of equal length, which may begin with titles."""
    header, start = find_header([list(map(text_of, row)) for row in grid[:HEADER_WITHIN]])
    body = np.array(grid[start:], dtype=object)
    return Sheet(header, list(body.T), start + 1, name)


def from_records(records: Sequence[Mapping[Any, object]], name: str = "") -> Sheet:
    names = list(dict.fromkeys(field for record in records for field in record))
    check_table(len(records), len(names))
    cells = [
        np.array([single(record.get(field, "")) for record in records], dtype=object)
        for field in names
    ]
    return Sheet(names, cells, 1, name)


def single(cell: object) -> object:
    """A cell that holds several values, or none, as text."""
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    return (str(cell) if cell else "") if isinstance(cell, list | dict | tuple) else cell


def from_frame(frame: pd.DataFrame, name: str = "") -> Sheet:
    if any(level is not None for level in frame.index.names):
        frame = frame.reset_index(drop=any(level in frame for level in frame.index.names))
    names = [text_of(column) for column in frame.columns]
    cells = [_cells(column) for _, column in frame.items()]
    unnamed = all(re.fullmatch(r"\d+", column) for column in names)
    return Sheet([] if unnamed else names, cells, 1, name)


def _cells(column: "pd.Series[Any]") -> Cells:
    if column.dtype in (np.float64, np.int64):
        return column.to_numpy(copy=True)
    # Through text, so that a cell means what it would mean in the frame's CSV file.
    return column.astype("str").to_numpy(dtype=object, na_value="")
