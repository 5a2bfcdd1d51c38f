"""Tables that go with the trials, such as participants, pulses and curves, read as trials are."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from chronofit.core.errors import Refusal
from chronofit.core.words import count, listed
from chronofit.trials.importing.cells import Column, text_of
from chronofit.trials.importing.formats import read_file
from chronofit.trials.importing.raw import Raw, stack
from chronofit.trials.importing.sheets import Sheet, from_frame, is_word
from chronofit.trials.importing.spellings import as_condition


@dataclass(frozen=True, eq=False)
class SideTable:
    raw: Raw
    frame: pd.DataFrame
    """Its rows of data, indexed by the numbers that a spreadsheet shows beside them."""
    notes: tuple[str, ...]
    """What was set aside, in sentences that name no file."""

    @property
    def title(self) -> str:
        return self.raw.sheets[0].title


def read_table(source: Path | pd.DataFrame, what: str, encoding: str = "") -> SideTable:
    """`what` is the table's name in notes, such as 'pulse table'."""
    sheets = (
        [from_frame(source)] if isinstance(source, pd.DataFrame) else read_file(source, encoding)
    )
    if not len(sheets[0]):
        raise Refusal(f"The {what} has no rows.")
    sheets = list(map(_headed, sheets))
    largest = max(sheets, key=len)
    alike = [sheet for sheet in sheets if list(sheet.columns) == list(largest.columns)]
    raw = stack(alike, largest.title)
    notes = []
    if (guess := largest.decoding) and guess.word and not encoding:
        word = guess.word.decode(guess.encoding, errors="replace")
        notes.append(f"The {what} is not Unicode. If '{word}' is garbled, save it as UTF-8.")
    if others := [sheet.name for sheet in sheets if sheet not in alike]:
        notes.append(f"The {what} is not read from {listed(others)}, with other columns.")
    kept = np.ones(len(raw), dtype=bool)
    for reason, clutter in raw.clutter.items():
        if number := int(np.count_nonzero(kept & clutter)):
            notes.append(f"Set aside {count(number, 'row')} of the {what} {reason}.")
        kept &= ~clutter
    rows = np.flatnonzero(kept)
    first_rows = np.array([sheet.first_row for sheet in alike]) - raw.starts[:-1]
    columns = {name: as_condition(raw[name], rows, raw.sheet_of) for name in raw.columns}
    return SideTable(raw, pd.DataFrame(columns, rows + first_rows[raw.sheet_of[rows]]), (*notes,))


def _headed(sheet: Sheet) -> Sheet:
    """In a table of words alone, nothing but its place shows which row is the header."""
    first = [text_of(cells[0]) for cells in sheet.cells]
    if sheet.header or len(sheet) < 2 or not all(map(is_word, first)):
        return sheet
    body = [cells[1:] for cells in sheet.cells]
    return replace(sheet, header=first, cells=body, first_row=sheet.first_row + 1)


def stray_cell(column: "pd.Series[str]") -> str:
    """Where a column of numbers holds something else, in words. Nothing for any other column."""
    if column.dtype.kind in "biuf":
        return ""
    cells = Column(column.to_numpy(dtype=object, na_value=""))
    strays = np.flatnonzero(cells.wordy)
    if not 0 < len(strays) < np.count_nonzero(np.isfinite(cells.numbers)):
        return ""
    more = f" It is one of {len(strays):,} such cells." if len(strays) > 1 else ""
    place = f"row {column.index[strays[0]]}, column {column.name}"
    return f"{place}: '{cells.text(strays[0])[:60]}' is not a number.{more}"
