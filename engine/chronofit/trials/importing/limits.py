"""How much is read. Each check comes before the memory that it is about is taken."""

from chronofit.core.errors import Refusal

MOST_BYTES = 1_000_000_000
LONGEST_LINE = 10_000_000
MOST_COLUMNS = 5000
MOST_ROWS = 50_000_000
MOST_CELLS = 500_000_000
MOST_FILES = 20_000
MOST_SPARSE_CELLS = 5_000_000


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise Refusal(f"it holds more than the limit of {MOST_BYTES // 10**6:,} MB")


def check_lines(text: bytes) -> None:
    start = 0
    while (stop := start + LONGEST_LINE) < len(text):
        start = 1 + max(text.rfind(end, start, stop + 1) for end in (b"\n", b"\r"))
        if not start:
            raise Refusal(f"a line is longer than the limit of {LONGEST_LINE // 10**6} MB")


def check_table(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise Refusal(f"it has more than the limit of {MOST_COLUMNS:,} columns")
    check_total(rows, rows * columns, "it has {}")


def check_total(rows: int, cells: int, sentence: str) -> None:
    for number, most, noun in (rows, MOST_ROWS, "rows"), (cells, MOST_CELLS, "cells"):
        if number > most:
            raise Refusal(sentence.format(f"more than the limit of {most:,} {noun}"))
