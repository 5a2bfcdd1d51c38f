"""Every table of a result as one Excel workbook."""

import math
import re
from collections.abc import Iterable, Mapping
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from chronofit.core.monitor import checkpoint

MOST_ROWS, MOST_COLUMNS, LONGEST_NAME = 1_048_575, 16_384, 31
"""Excel's own limits."""


def write_workbook(tables: Mapping[str, pd.DataFrame], stream: BinaryIO) -> None:
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(stream, {"constant_memory": True, "tmpdir": scratch})
        bold = book.add_format({"bold": True, "bottom": 1})
        for place, (name, frame) in enumerate(tables.items(), 1):
            title = re.sub(r"[][:*?/\\']", "_", name)
            title = f"{title[:26]}_{place}" if len(title) > LONGEST_NAME else title
            if len(frame) > MOST_ROWS or frame.shape[1] > MOST_COLUMNS:
                frame = pd.DataFrame({"note": [f"Too large for Excel: see {name}.csv."]})
            _fill(book.add_worksheet(title), frame, bold)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _fill(sheet: Any, frame: pd.DataFrame, bold: object) -> None:
    sheet.freeze_panes(1, 0)
    for place, name in enumerate(frame.columns):
        texts = [item for item in frame.iloc[:50, place] if isinstance(item, str)]
        sheet.set_column(place, place, min(60, max(9, *map(len, [str(name), *texts])) + 2))
        sheet.write_string(0, place, str(name), bold)
    for row, cells in enumerate(frame.itertuples(index=False, name=None), 1):
        checkpoint()
        _write_row(sheet, row, cells)


def _write_row(sheet: Any, row: int, cells: Iterable[object]) -> None:
    """Text is written as text, whatever it looks like."""
    for place, cell in enumerate(cells):
        if isinstance(cell, bool):
            sheet.write_boolean(row, place, cell)
        elif isinstance(cell, int | float) and math.isfinite(cell):
            sheet.write_number(row, place, cell)
        elif cell is not None and cell is not pd.NA and cell == cell and (text := str(cell)):
            if text.startswith("<r>"):
                text = f" {text}"  # XlsxWriter would take it for its own markup.
            sheet.write_string(row, place, text)
