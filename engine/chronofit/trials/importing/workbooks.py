"""The sheets of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from chronofit.core.errors import Refusal
from chronofit.core.monitor import checkpoint
from chronofit.trials.importing import limits
from chronofit.trials.importing.sheets import Sheet, from_grid

Corner = tuple[int, int]

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})\d+"[^>/]*><[^/]')
_TO_LAST_ROW = re.compile(rb'.* r="[A-Z]{1,3}(\d+)"[^>/]*><[^/]', re.DOTALL)
_TO_LAST_VALUE = re.compile(rb"(.*value-type=[^>]*)?", re.DOTALL)


def read_workbook(data: bytes) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, CellError

    merged = not data.startswith(b"PK") or _check_archive(zipfile.ZipFile(io.BytesIO(data)))
    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(data)), []
    for name in book.sheet_names:
        checkpoint()
        sheet = book.get_sheet_by_name(name, load_merged_cells=merged)
        if sheet.end and not data.startswith(b"PK"):
            _check_span(sheet.end[0] + 1, sheet.end[1] + 1, len(data))
        # An error such as #DIV/0! would otherwise be empty, and pass for a missed response.
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        grid = [[cell.value if type(cell) is CellError else cell for cell in row] for row in rows]
        if merged:
            _fill_merged(grid, sheet.merged_cell_ranges)
        sheets.append(from_grid(grid, name))
    return sheets


def _fill_merged(grid: list[list[Any]], ranges: Iterable[tuple[Corner, Corner]]) -> None:
    """A cell merged down several rows holds for each. One merged across is a title."""
    for (top, column), (bottom, _) in ranges:
        for row in grid[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = grid[top][column]


def unpacked(archive: zipfile.ZipFile, name: str) -> bytes:
    """A member, of which no more is inflated than the size that it declares."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("unknown compression")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _check_archive(archive: zipfile.ZipFile) -> bool:
    """Refuse what is too large, and say whether cells may be merged, which is slow to look up."""
    limits.check_bytes(sum(member.file_size for member in archive.infolist()))
    if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise Refusal("it is a zip archive. Unpack it and open the folder")
    merged = "xl/workbook.bin" in archive.namelist()
    for name in archive.namelist():
        xml = unpacked(archive, name)
        merged |= name.startswith("xl/worksheets/") and b"mergeCell " in xml
        if name == "content.xml" or re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            for rows, columns in (_ods_spans if name == "content.xml" else _xlsx_spans)(xml):
                _check_span(rows, columns, len(xml))
    return merged


def _check_span(rows: int, columns: int, size: int) -> None:
    """The library fills the whole rectangle, however few of its cells the file spells out."""
    if rows * columns > limits.MOST_SPARSE_CELLS + size:
        raise Refusal(
            f"a sheet reaches to row {rows:,} and column {columns:,}, but is nearly all empty or "
            "repeated. Delete any stray cells, or save the table as CSV"
        )


def _xlsx_spans(xml: bytes) -> Iterator[tuple[int, int]]:
    if last := _TO_LAST_ROW.match(xml):
        letters = max(set(_FILLED_CELL.findall(xml)), key=lambda name: (len(name), name))
        yield int(last[1]), sum((code - 64) * 26**at for at, code in enumerate(letters[::-1]))


def _ods_spans(xml: bytes) -> Iterator[tuple[int, int]]:
    def length(part: bytes, tag: bytes, what: bytes) -> int:
        filled: bytes = _TO_LAST_VALUE.findall(part)[0]
        repeats = re.findall(rb'number-%b-repeated="(\d+)"' % what, filled)
        return filled.count(tag) + sum(map(int, repeats)) - len(repeats)

    row, cell = b"<table:table-row", b"<table:table-cell"
    for table in xml.split(b"<table:table ")[1:]:
        columns = max(length(part, cell, b"columns") for part in table.split(row))
        yield length(table, row, b"rows"), columns
