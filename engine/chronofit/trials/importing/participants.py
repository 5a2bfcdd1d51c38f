"""A table with a row for each participant, such as age and group, joined on to the trials."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.core.words import count, listed
from chronofit.trials.importing.cells import EMPTY, NUMBER
from chronofit.trials.importing.ids import match_ids
from chronofit.trials.importing.layouts import slug, suggests
from chronofit.trials.importing.side_tables import SideTable, read_table, stray_cell
from chronofit.trials.table import ROLES

TABLE = "participants' table"
"""Every note of a join says this, which keeps it out of exports."""
MOST_NAMED = 40

_UNNAMED = re.compile(r"column_?1|unnamed_0|x|v1|1|row|")
_COUNTS_ROWS = re.compile(r"i?d|n[ro]?|num(ber)?|i(n?d(e?x)?)?|(row|line|record|case)_?(id|n\w*)?")


@dataclass(frozen=True, eq=False)
class _Key:
    """Columns of the table that might name its participants."""

    names: tuple[str, ...]
    ids: list[str]
    people: list[str]

    @cached_property
    def places(self) -> Ints:
        """Each person's place in `distinct`, or -1."""
        return match_ids(self.people, self.distinct)

    @cached_property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self.ids)))

    @cached_property
    def rows(self) -> Ints:
        """Each person's row, or -1."""
        row_of = {name: row for row, name in enumerate(self.ids)}
        return np.array([*(row_of[name] for name in self.distinct), -1])[self.places]

    @property
    def matched(self) -> int:
        return int(np.count_nonzero(self.places >= 0))

    @property
    def counts_rows(self) -> bool:
        """Whether it runs 1, 2, 3 under a name that a row number could have."""
        name, size = slug(self.names[0]), len(self.ids)
        counting = any(self.ids == [*map(str, range(first, first + size))] for first in (0, 1))
        return counting and bool(_UNNAMED.fullmatch(name) or _COUNTS_ROWS.fullmatch(name))


def join(
    trials: pd.DataFrame,
    source: Path | pd.DataFrame,
    id_columns: Sequence[str] = (),
    *,
    encoding: str = "",
    required: bool = True,
) -> tuple[pd.DataFrame, list[str]]:
    """The trials with the table's columns as conditions, and notes on who was not matched.

    `id_columns` are the trials' own names for the participant. A table that is not `required`
    was merely found beside the data, and gives a note where it cannot be joined.
    """
    codes, people = pd.factorize(trials["participant"])
    try:
        table = read_table(source, TABLE, encoding)
        key = _choose_key(table, people.tolist(), id_columns)
    except Refusal as refusal:
        if required:
            raise
        return trials, [f"The {TABLE} was not joined. {refusal}"]
    rows, columns, strays = key.rows[codes], {}, []
    for name in (name for name in table.frame.columns if name not in key.names):
        unique = name
        while unique in trials or unique in ROLES or unique in columns:
            unique = f"participant_{unique}"
        columns[unique] = pd.api.extensions.take(table.frame[name].values, rows, allow_fill=True)
        if stray := stray_cell(table.frame[name]):
            strays.append(f"In the {TABLE}, {stray} So {name} is text.")
    what = f"the {TABLE}" if isinstance(source, pd.DataFrame) else f"the {TABLE} {table.title}"
    by = f"its column {listed(key.names)}"
    if key.counts_rows and _UNNAMED.fullmatch(slug(key.names[0])):
        by = "its first column, which has no name but exactly the trials' ids"
    notes = [f"Joined {listed(columns) or 'nothing'} from {what}, by {by}."]
    if absent := people[key.rows < 0].tolist():
        whom = f"{count(len(absent), 'participant')}: {listed(absent, MOST_NAMED)}"
        notes.append(f"The {TABLE} has no row for {whom}.")
    if spare := [key.distinct[at] for at in np.setdiff1d(range(len(key.distinct)), key.places)]:
        notes.append(f"In the {TABLE}, but without trials: {listed(spare, MOST_NAMED)}.")
    return trials.assign(**columns), [*notes, *table.notes, *strays]


def _choose_key(table: SideTable, people: list[str], id_columns: Sequence[str]) -> _Key:
    raw, rows = table.raw, np.flatnonzero(~table.raw.is_clutter).tolist()

    def key_of(*names: str) -> _Key:
        cells = ([raw[name].text(row) for name in names] for row in rows)
        ids = ["_".join(text for text in row if text.casefold() not in EMPTY) for row in cells]
        return _Key(names, ids, people)

    by_slug = {slug(name): name for name in raw.columns}
    shared = [by_slug[slug(name)] for name in id_columns if slug(name) in by_slug]
    keys = [key_of(name) for name in raw.columns]
    if not keys or not rows:
        raise Refusal(f"{table.title} has no rows of participants.")
    as_in_trials = [key_of(*shared)] if shared and len(shared) == len(id_columns) else []
    named = [key for key in keys if suggests(key.names[0], "participant") and not key.counts_rows]
    others = [key for at, key in enumerate(keys) if _holds_ids(key, first=at < 2)]
    counters = [key for key in keys if key.counts_rows and _may_be_ids(key) and not named]
    if as_in_trials and as_in_trials[0].counts_rows:
        named, as_in_trials = [*named, *as_in_trials], []
    for candidates in as_in_trials, named, others, counters:
        if matching := [key for key in candidates if key.matched]:
            return _checked(table, matching)
    likeliest = [*as_in_trials, *named, *(key for key in keys if not key.counts_rows), *keys][0]
    raise Refusal(
        f"No participant in {table.title} (column {listed(likeliest.names)}: "
        f"{listed(likeliest.distinct, 4)}) is among those with trials ({listed(people, 4)}). "
        f"Give it a column '{id_columns[0] if id_columns else 'participant'}' with their ids."
    )


def _holds_ids(key: _Key, *, first: bool) -> bool:
    """Whether values alone show that a column has the ids. Ages can equal some ids by chance."""
    if key.counts_rows or len(key.distinct) < sum(map(bool, key.ids)):
        return False
    if not all(map(NUMBER.fullmatch, key.distinct)):
        return True
    leads = first and not re.search(r"\b(age|alter|years?)\b", slug(key.names[0]).replace("_", " "))
    return leads and key.matched >= 0.8 * len(key.people)


def _may_be_ids(counter: _Key) -> bool:
    """Whether a column that counts the rows can be trusted, where no other names participants."""
    name = counter.names[0]
    everyone = counter.matched == len(counter.people) == len(counter.ids)
    return suggests(name, "participant") or (everyone and bool(_UNNAMED.fullmatch(slug(name))))


def _checked(table: SideTable, keys: Sequence[_Key]) -> _Key:
    key = max(keys, key=lambda key: key.matched)
    for rival in keys:
        both = (key.rows >= 0) & (rival.rows >= 0)
        if rival.matched > key.matched / 2 and (key.rows != rival.rows)[both].any():
            raise Refusal(
                f"In {table.title}, both {listed(key.names)} and {listed(rival.names)} could be "
                "the participant, and they disagree. Rename or remove the one that is not."
            )
    if twice := [
        name for name, rows in pd.Series(key.ids).value_counts().items() if name and rows > 1
    ]:
        raise Refusal(
            f"{table.title} has more than one row for {listed(twice)}, "
            f"in column {listed(key.names)}."
        )
    return key
