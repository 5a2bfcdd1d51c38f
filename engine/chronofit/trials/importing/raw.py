"""All the rows of all the files as one table, before anything is understood."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from chronofit.core.arrays import Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.monitor import checkpoint
from chronofit.core.words import count, listed
from chronofit.trials.importing.cells import Cells, Column, text_of
from chronofit.trials.importing.layouts import (
    OWN,
    TABLE,
    Layout,
    recognise,
    recognise_headerless,
    says,
    slug,
)
from chronofit.trials.importing.sheets import Sheet
from chronofit.trials.inputs import NO_INPUTS, Inputs

FILE, FOLDER, SHEET, FILE_ID = "file_name", "folder_name", "sheet_name", "file_id"
_ENTITIES = {"ses": "file_session", "task": "file_task", "run": "file_run"}
_ID = re.compile(
    r"(?<![a-z\d])(sub-[a-z\d]+|(participant|subject|subj|sub|pp|vp|p|s)[-_ ]?\d+)(?![a-z\d])",
    re.IGNORECASE,
)
_FOOTER = re.compile(
    r"(grand )?(totals?|sum|mean|average|summe|end of file):?|#.*|`{3}", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Raw:
    name: str
    layout: Layout
    sheets: Sequence[Sheet]
    columns: Mapping[str, Column]
    """The files' own columns."""
    origins: Mapping[str, Sequence[str]]
    """Further columns, such as the file's name, that have one value for each sheet."""
    notes: tuple[str, ...] = ()
    people_table: Path | None = None
    inputs: Inputs = NO_INPUTS
    places: tuple[Path, ...] = ()
    """The files and folders that were named, to read them again in another encoding."""
    encoding: str = ""
    unread: Mapping[str, str] = field(default_factory=dict)
    """Files that seem to belong with the others but gave no rows: their names, and why."""
    other_cells: int = 0
    """The size of the other tables in the files that were read."""

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def starts(self) -> Ints:
        """The first row of each sheet, and one past the last."""
        return np.cumsum([0, *map(len, self.sheets)])

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise(self.starts.tolist())]

    @cached_property
    def sheet_of(self) -> Ints:
        return np.repeat(np.arange(len(self.sheets)), np.diff(self.starts))

    def name_of(self, origin: str) -> str:
        """What an origin is called in a recipe. A file's own column of that name comes first."""
        return f"{origin} (2)" if origin in self.columns else origin

    def sheet_or_file(self, sheets: Iterable[int]) -> str:
        """The origin that tells these sheets apart."""
        one_file = len({self.origins[FILE][at] for at in sheets}) == 1
        return SHEET if one_file and SHEET in self.origins else FILE

    @cached_property
    def _origin_columns(self) -> dict[str, Column]:
        origins = self.origins.items()
        return {self.name_of(name): Column.of(texts, self.sheet_of) for name, texts in origins}

    @property
    def names(self) -> list[str]:
        return [*self.columns, *map(self.name_of, self.origins)]

    def __getitem__(self, name: str) -> Column:
        return self.columns[name] if name in self.columns else self._origin_columns[name]

    def find(self, name: str) -> str | None:
        """The column that a user means: by its name, however it is spelt, or by its position."""
        if name in self.names:
            return name
        for form in str.casefold, slug:
            if matches := [other for other in self.names if form(other) == form(name)]:
                return matches[0]
        place = re.fullmatch(r"(?:column)?([1-9]\d*)", name)
        return (
            self.names[int(place[1]) - 1] if place and int(place[1]) <= len(self.columns) else None
        )

    def require(self, name: str) -> str:
        if (actual := self.find(name)) is None:
            raise Refusal(f"There is no column '{name}'. There are: {listed(self.columns, 40)}.")
        return actual

    def locate(self, row: int) -> tuple[Sheet, int]:
        """A row's sheet, and its number there."""
        index = int(np.searchsorted(self.starts, row, side="right")) - 1
        return self.sheets[index], row - int(self.starts[index]) + self.sheets[index].first_row

    def place(self, row: int, column: str) -> str:
        """'data.csv, row 12, column rt'."""
        sheet, number = self.locate(row)
        return f"{sheet.title}, row {number}, column {column}"

    @cached_property
    def clutter(self) -> dict[str, Mask]:
        """Rows that no file means as data, by what they are."""
        empty = np.ones(len(self), dtype=bool)
        repeats = np.ones(len(self), dtype=bool)
        for name, column in self.columns.items():
            if column.is_numeric:
                empty &= ~column.filled
                repeats[:] = False
            else:
                blank = column.spread([not text for text in column.texts])
                empty &= blank
                repeats &= blank | column.spread([text == name for text in column.texts])
            if not empty.any() and not repeats.any():
                break
        remarks = np.zeros(len(self), dtype=bool)
        uses = cache(lambda column, text: np.count_nonzero(column.holds([text])))
        for span in self.spans:
            last = span.stop - 1 - int(empty[span][::-1].argmin())
            # A total or a closing remark begins with a word that no other row has there.
            for column in self.columns.values():
                if text := column.text(last):
                    remarks[last] = _FOOTER.fullmatch(text) and uses(column, text) <= len(
                        self.sheets
                    )
                    break
        cut_off = np.zeros(len(self), dtype=bool)
        cut_off[self.starts[1:] - 1] = [sheet.cut_off for sheet in self.sheets]
        return {
            "with no values": empty,
            "where the header is repeated": repeats & ~empty,
            "with a total or a closing remark": remarks,
            "where the file is cut off": cut_off,
        }

    @property
    def is_clutter(self) -> Mask:
        rows: Mask = np.logical_or.reduce(list(self.clutter.values()))
        return rows


def stem_of(path: Path) -> str:
    return path.name if path.is_dir() else Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def stack(
    sheets: Sequence[Sheet], name: str, notes: Sequence[str] = (), people: Path | None = None
) -> Raw:
    """Columns whose names differ only in case between files are the same column."""
    pieces: dict[str, dict[int, Cells]] = {}
    spelling: dict[str, str] = {}
    for index, sheet in enumerate(sheets):
        for own, cells in sheet.columns.items():
            usual = spelling.setdefault(own.casefold(), own)
            pieces.setdefault(own if usual in sheet.columns else usual, {})[index] = cells
    columns = {name: Column(_joined(parts, sheets)) for name, parts in pieces.items()}
    if sheets[0].header:
        layout = recognise(*columns)
        if layout is OWN and any(says(text, "yes", "no") for text in columns["excluded"].texts):
            layout = TABLE
    else:
        layout, names = recognise_headerless(sheets[0].name, _shape(list(columns.values())))
        columns = {names.get(at, name): columns[name] for at, name in enumerate(columns)}
        for joined, (first, second) in layout.joined.items():
            numbers = columns[first].numbers
            columns[joined] = Column(np.where(numbers != 0, numbers, columns[second].numbers))
    if len(sheets) > 1:
        notes = [f"Read {count(len(sheets), 'table')}.", *notes]
    return Raw(name, layout, sheets, columns, _origins(sheets), tuple(notes), people)


def _joined(parts: Mapping[int, Cells], sheets: Sequence[Sheet]) -> Cells:
    checkpoint()
    if len(sheets) == 1:
        return parts[0]
    numeric = all(part.dtype.kind in "fi" for part in parts.values())
    return np.concatenate(
        [
            np.asarray(parts[index], dtype=None if numeric else object)
            if index in parts
            else np.full(len(sheet), np.nan, dtype=None if numeric else object)
            for index, sheet in enumerate(sheets)
        ]
    )


def _origins(sheets: Sequence[Sheet]) -> dict[str, list[str]]:
    paths = [sheet.path.absolute() for sheet in sheets]
    stems = [stem_of(sheet.path) or "1" for sheet in sheets]
    if len(set(stems)) < len(
        {path.with_name(stem) for path, stem in zip(paths, stems, strict=True)}
    ):
        root = os.path.commonpath([path.parent for path in paths])
        stems = [
            (path.parent.relative_to(root) / stem).as_posix()
            for path, stem in zip(paths, stems, strict=True)
        ]
    labels = {FILE: stems, FOLDER: [path.parent.name for path in paths]}
    if any(sheet.name for sheet in sheets):
        labels[SHEET] = [sheet.name for sheet in sheets]
    patterns = {FILE_ID: _ID} | {
        column: re.compile(rf"_{entity}-([A-Za-z\d]+)") for entity, column in _ENTITIES.items()
    }
    for column, pattern in patterns.items():
        matches = [pattern.search(stem) for stem in stems]
        if all(matches) or (column != FILE_ID and any(matches)):
            labels[column] = [match[1] if match else "" for match in matches]
    return {name: list(map(text_of, texts)) for name, texts in labels.items()}


def _shape(columns: Sequence[Column]) -> str:
    """A letter for what each column holds, as the head of layouts.toml lists them."""
    letters = [kind_of(column) for column in columns]
    times = [column for column, letter in zip(columns, letters, strict=True) if letter == "m"]
    for at, column in enumerate(columns):
        if letters[at] == "x" and times and (late := column.numbers == 3).any():
            # A status of 3 is a timeout, so its RTs are the longest.
            timed_out = times[0].numbers[late].min() >= np.nanpercentile(
                times[0].numbers[~late], 95
            )
            letters[at] = "x" if timed_out else "l"
    return "".join(letters)


def kind_of(column: Column) -> str:
    numbers = column.numbers[np.isfinite(column.numbers)]
    if np.count_nonzero(column.wordy) >= len(numbers):
        return "t"
    levels = set(np.unique(numbers).tolist())
    if levels <= {0, 1}:
        return "b"
    if levels <= {1, 2, 3} and np.mean(numbers == 1) > 0.55:
        return "x"
    positive = numbers[numbers > 0]
    whole = all(level.is_integer() for level in levels)
    if len(levels) <= min(30, len(positive) / 2) or not len(positive):
        return "l"
    if len(positive) > 8 and np.mean(np.diff(positive) > 0) > 0.9:
        return "l" if whole and np.median(np.diff(positive)) == 1 else "o"
    typical = np.median(positive)
    if 100 < typical < 30_000:
        return "m"
    return "l" if whole else "s" if 0.1 < typical < 15 else "o"
