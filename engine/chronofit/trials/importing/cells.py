"""A column as a file has it. Text is interpreted once for each distinct value, not each row."""

import operator
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.trials.table import BLANK

Cells = NDArray[Any] | pd.Categorical

ANY = "*"
EMPTY = frozenset({"", "na", "n/a", "nan", "null", "#n/a", "<na>", "undefined", BLANK})
NO_NUMBER = EMPTY | {"none", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "[]", "#null!"}
MOST_LEVELS = 60
"""A column with more values than this measures or names something; it does not label trials."""

NUMBER = re.compile(r"[+-]?(\d++[.,]?\d*+|[.,]\d++)([eE][+-]?\d++)?")
LARGEST = 1e30
"""Anything larger is a damaged cell, whose sums and squares would overflow."""
PADDED = re.compile(r"0\d+")
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_COMPARISON = re.compile(rf"([<>]=?) *({NUMBER.pattern})")
_GUARDED = re.compile(r"'\s*[=+\-@]")


def text_of(cell: object) -> str:
    """A cell as text, less the apostrophe that keeps a spreadsheet from running it."""
    if isinstance(cell, str):
        text = cell.strip()
        if not text.isascii():
            # Texts that look the same are one level: macOS keeps an accent apart from its letter.
            text = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
        return text[1:] if text[:1] == "'" and _GUARDED.match(text) else text
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell) + 0.0).removesuffix(".0")
    return "" if cell is None else str(cell)


def key_of(text: str) -> str:
    """What is left of a value when case, number format and words for 'empty' are ignored."""
    if NUMBER.fullmatch(text):
        return text_of(float(text.replace(",", ".")))
    folded = text.casefold()
    return BLANK if folded in EMPTY else folded


def numbers_in(texts: Sequence[str]) -> Floats:
    """The distinct texts of one column as numbers, with NaN for any that is none."""
    cells = np.array(texts, dtype=object)
    numbers = np.array(pd.to_numeric(cells, errors="coerce"), dtype=np.float64)
    plain = np.isfinite(numbers)
    # Python's own conversion is correctly rounded, which a table that reads back exactly needs.
    numbers[plain] = cells[plain].astype(np.float64)
    numbers[~plain] = np.nan
    mark = thousands_mark(texts)
    for index in np.flatnonzero(~plain | (mark == ".")).tolist():
        text = texts[index].replace("\N{MINUS SIGN}", "-")
        if re.fullmatch(r"-?\d{1,3}([\s']\d{3})+([.,]\d+)?", text):
            text = re.sub(r"[\s']", "", text)
        text = text.replace(mark, "") if mark else text
        if NUMBER.fullmatch(text):
            numbers[index] = float(text.replace(",", "."))
    return _in_range(numbers)


def _in_range(numbers: Floats) -> Floats:
    beyond = (numbers > LARGEST) | (numbers < -LARGEST)
    return np.where(beyond, np.nan, numbers) if beyond.any() else numbers


def thousands_mark(texts: Sequence[str]) -> str:
    """The mark in '1,204' if it groups thousands, as it does beside 850 but not beside 0,85."""
    for mark, other in (",", "."), (".", ","):
        marked = (text for text in texts if mark in text)
        grouped = re.compile(rf"-?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d+)?")
        if not any(mark in text for text in texts) or not all(map(grouped.fullmatch, marked)):
            continue
        leads = [abs(int(text.partition(mark)[0])) for text in texts if mark in text]
        wholes = [text.partition(other)[0] for text in texts if mark not in text]
        hundreds = sum(len(whole) == 3 and whole.isdigit() for whole in wholes)
        both = any(mark in text and other in text for text in texts)
        if both or (hundreds > len(wholes) / 3 and np.median(leads) < 20):
            return mark
    return ""


@dataclass(frozen=True, eq=False)
class Column:
    cells: Cells

    @staticmethod
    def of(texts: Sequence[str], codes: Ints) -> "Column":
        return Column(pd.Categorical(np.array(texts, dtype=object)).take(codes))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the source gave numbers, so that there is no text to interpret."""
        return isinstance(self.cells, np.ndarray) and self.cells.dtype.kind in "fiu"

    @cached_property
    def _levels(self) -> tuple[Ints, list[str]]:
        if isinstance(self.cells, pd.Categorical):
            codes, levels = self.cells.codes.astype(np.int64), self.cells.categories.tolist()
        else:
            codes, distinct = pd.factorize(self.cells)
            levels = distinct.tolist()
        if codes.min(initial=0) < 0:
            codes[codes < 0] = len(levels)
            levels.append("")
        return codes, [text_of(level) for level in levels]

    @property
    def codes(self) -> Ints:
        """Each row's place in `texts`."""
        return self._levels[0]

    @property
    def texts(self) -> list[str]:
        return self._levels[1]

    @cached_property
    def keys(self) -> list[str]:
        return [key_of(text) for text in self.texts]

    @cached_property
    def values(self) -> Floats:
        """`texts` as numbers."""
        return numbers_in(self.texts)

    @cached_property
    def numbers(self) -> Floats:
        if self.is_numeric:
            return _in_range(np.asarray(self.cells, dtype=np.float64))
        return self.values[self.codes]

    @cached_property
    def filled(self) -> Mask:
        if self.is_numeric:
            return ~np.isnan(self.cells)
        return self.spread([text.casefold() not in EMPTY for text in self.texts])

    @cached_property
    def wordy(self) -> Mask:
        """The rows that hold something other than a number or a word for its absence."""
        if self.is_numeric:
            return self.filled & np.isnan(self.numbers)
        words = np.isnan(self.values)
        words[words] = [self.texts[at].casefold() not in NO_NUMBER for at in np.flatnonzero(words)]
        return self.spread(words)

    @cached_property
    def first_of_lists(self) -> "Column":
        """Where several presses are logged as a list, the first is the response."""
        if self.is_numeric or not any(text[:1] == "[" for text in self.texts):
            return self
        first = r"""\[\s*+(?:u?'([^']*+)'|"([^"]*+)"|([^,\]]*+)).*\]"""
        texts = [re.sub(rf"^{first}$", r"\1\2\3", text) for text in self.texts]
        return Column.of(texts, self.codes)

    def spread(self, by_level: Sequence[bool] | Mask) -> Mask:
        """From one flag for each of `texts` to one for each row."""
        flags = np.asarray(by_level, dtype=bool)
        if flags.all() or not flags.any():
            return np.full(len(self.cells), flags.any())
        return flags.take(self.codes)

    def take(self, rows: Ints) -> "Column":
        """These rows, whose text is not interpreted again."""
        taken = Column(self.cells[rows])
        if not self.is_numeric:
            vars(taken)["_levels"] = self.codes[rows], self.texts
            vars(taken).update(
                {name: vars(self)[name] for name in vars(self).keys() & {"keys", "values"}}
            )
        return taken

    def text(self, row: int) -> str:
        return text_of(self.cells[row])

    def holds(self, values: Iterable[str], literally: bool = False) -> Mask:
        """The rows with one of these values. '*' is any value, and '>=3' compares numbers."""
        held = np.zeros(len(self.cells), dtype=bool)
        keys = set()
        for value in values:
            if value == ANY and not literally:
                held |= self.filled
            elif not literally and (match := _COMPARISON.fullmatch(value)):
                held |= _COMPARISONS[match[1]](self.numbers, float(key_of(match[2])))
            else:
                keys.add(key_of(value))
        return held | self.spread([key in keys for key in self.keys]) if keys else held

    @cached_property
    def _all_counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.texts))

    def level_counts(self, rows: Mask) -> Ints:
        """How many of these rows hold each of `texts`."""
        if np.count_nonzero(rows) > len(rows) / 2:
            return self._all_counts - np.bincount(self.codes[~rows], minlength=len(self.texts))
        return np.bincount(self.codes[rows], minlength=len(self.texts))

    def counts(self, rows: Mask, most: int = MOST_LEVELS) -> dict[str, int]:
        """The values in these rows, commonest first; none if there are more than `most`."""
        if self.is_numeric and len(np.unique(self.numbers[:5000][rows[:5000]])) > most:
            return {}
        counts = self.level_counts(rows)
        if np.count_nonzero(counts) > 3 * most:
            return {}
        commonest = self._commonest(counts, len(counts))
        return commonest if len(commonest) <= most else {}

    def commonest(self, most: int) -> dict[str, int]:
        return self._commonest(self._all_counts, most)

    def _commonest(self, counts: Ints, most: int) -> dict[str, int]:
        spelling = {BLANK: BLANK}
        totals: dict[str, int] = {}
        for level in np.argsort(-counts, kind="stable")[: min(most, int(np.count_nonzero(counts)))]:
            text = self.texts[level]
            key = key_of(text)
            value = spelling.setdefault(key, key if NUMBER.fullmatch(text) else text)
            totals[value] = totals.get(value, 0) + int(counts[level])
        return totals

    def as_condition(self, rows: Ints | slice) -> Any:
        """Numbers if every cell is one, and otherwise text. Codes such as 001 stay text."""
        if self.is_numeric and self.cells.dtype.kind != "f":
            return self.cells[rows].astype(np.int64)
        numbers = (np.asarray(self.cells) if self.is_numeric else self.numbers)[rows]
        if not self.is_numeric:
            coded = self.spread([is_code(text) for text in self.texts])
            only_words = np.isnan(numbers).all() and self.filled[rows].any()
            if only_words or (self.wordy | coded)[rows].any():
                return text_array(self.texts, self.codes[rows])
        whole = all((part == np.rint(part)).all() for part in (numbers[:100], numbers))
        return (
            numbers.astype(np.int64)
            if whole and np.abs(numbers).max(initial=0) < 2**53
            else numbers
        )


def not_whole(numbers: Floats) -> Mask:
    """Where there is no number, or none that could count trials."""
    inexact: Mask = (numbers != np.rint(numbers)) | (np.abs(numbers) > 2**53)
    return inexact


def is_code(text: str) -> bool:
    """Whether digits would be lost if this became a number."""
    return text.isdigit() and (len(text) > 15 or bool(PADDED.fullmatch(text)))


def text_array(texts: Sequence[str], codes: Ints, empty: str | None = None) -> Any:
    """A pandas text column. Empty text becomes `empty`, which by default is missing."""
    return pd.array([text or empty for text in texts], dtype="str").take(codes)
