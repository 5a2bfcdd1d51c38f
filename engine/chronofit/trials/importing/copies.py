"""Trials that are there twice: in two files, or pasted twice into one."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chronofit.core.arrays import Ints, Mask
from chronofit.core.words import count, listed
from chronofit.trials.importing.meaning import Meaning

OPENING = 8
"""Files are compared only if this many of their first trials are the same."""
RUN, FEWEST_RTS = 8, 5
"""So many trials in a row, with so many different RTs, do not recur by chance."""
_PRIME = 0x9E3779B97F4A7C15


class Part(NamedTuple):
    """One person's trials in one sheet."""

    sheet: int
    person: str
    rows: Ints


def copies(meaning: Meaning, among: Mask) -> tuple[Mask, list[str]]:
    """The rows of the files that repeat another, and a note for each.

    Files are compared person by person, as one may be all the others merged.
    """
    raw, recipe = meaning.raw, meaning.recipe
    repeated = np.zeros(len(raw), dtype=bool)
    if len(raw.sheets) == 1 or recipe.assumes("copies") == "all":
        return repeated, []
    timed = bool(recipe.columns("rt_ms"))
    values = (
        np.nan_to_num(meaning.logged("rt_ms").round(6)) if timed else meaning.labels("response")[0]
    )
    named = not timed or bool(set(recipe.columns("participant")) & set(raw.columns))
    titles = [sheet.title for sheet in raw.sheets]
    parts = _parts(meaning, among, by_person=named)
    originals: dict[bytes, list[Part]] = defaultdict(list)
    copied: dict[tuple[int, int], int] = defaultdict(int)
    for part in sorted(
        parts,
        key=lambda one: (
            -len(one.rows),
            not one.person,
            len(raw.sheets[one.sheet]) > 2 * len(one.rows),
            len(titles[one.sheet]),
        ),
    ):
        trials = values[part.rows]
        alike = originals[trials[:OPENING].tobytes()]
        for first in alike if len(alike) and len(set(trials)) > 1 else ():
            same = first.sheet != part.sheet and part.person in ("", first.person)
            if same and np.array_equal(trials, values[first.rows[: len(trials)]]):
                repeated[part.rows] = True
                copied[part.sheet, first.sheet] += len(trials)
                break
        else:
            alike.append(part)
    return repeated, _notes(copied, titles)


def _parts(meaning: Meaning, among: Mask, by_person: bool) -> Iterator[Part]:
    codes, names = meaning.people
    for sheet, span in enumerate(meaning.raw.spans):
        rows = span.start + np.flatnonzero(among[span])
        people = codes[rows]
        if len(rows) and (not by_person or (people == people[0]).all()):
            yield Part(sheet, names[people[0]] if by_person else "", rows)
        elif len(rows):
            order = np.argsort(people, kind="stable")
            for theirs in np.split(rows[order], np.flatnonzero(np.diff(people[order])) + 1):
                yield Part(sheet, names[codes[theirs[0]]], theirs)


def _notes(copied: dict[tuple[int, int], int], titles: list[str]) -> list[str]:
    """`found` counts the trials of each copy that are in each original."""
    notes = []
    for sheet in dict.fromkeys(copy for copy, _ in copied):
        sources = {
            titles[first]: number for (copy, first), number in copied.items() if copy == sheet
        }
        notes.append(
            f"Set aside {titles[sheet]}, or the part of it that was loaded twice or is a copy: "
            f"{count(sum(sources.values()), 'trial')} that are also in {listed(sources, 4)}."
        )
    return notes


def pasted(meaning: Meaning, among: Mask) -> tuple[Mask, list[str]]:
    """The runs of trials that repeat earlier ones of their file in every column, and a note."""
    raw, rows = meaning.raw, np.flatnonzero(among)
    repeated = np.zeros(len(raw), dtype=bool)
    if meaning.recipe.assumes("copies") == "all" or not meaning.recipe.columns("rt_ms"):
        return repeated, []
    times = np.fmax(meaning.logged("rt_ms")[rows], 0)

    def varied(starts: Ints) -> Ints:
        steps = np.diff(np.sort(times[starts[:, None] + np.arange(RUN)]))
        return starts.compress(np.count_nonzero(steps, axis=1) + 1 >= FEWEST_RTS)

    # In nearly every file no run of RTs recurs, and the other columns need not be looked at.
    if not len(varied(_recurring(times.view(np.uint64)))):
        return repeated, []
    digests = raw.sheet_of[rows].astype(np.uint64)
    for column in raw.columns.values():
        digests = pd.util.hash_array(digests) + column.codes[rows].astype(np.uint64)
    starts, again = _recurring(pd.util.hash_array(digests)), np.zeros(len(rows), dtype=bool)
    again[starts[:, None] + np.arange(RUN)] = True
    # A stretch that recurs is a copy as a whole, also where some of its runs have few RTs.
    stretch = np.cumsum(~again)
    repeated[rows[again & np.isin(stretch, stretch[varied(starts)])]] = True
    if not repeated.any():
        return repeated, []
    sheet, first = raw.locate(int(repeated.argmax()))
    return repeated, [
        f"Set aside {count(int(repeated.sum()), 'trial')} that seem pasted twice: they repeat "
        f"earlier rows of their file in every column. The first is in {sheet.title}, row {first}."
    ]


def _recurring(values: NDArray[np.uint64]) -> Ints:
    """Where `RUN` values begin that have come before in the same order."""
    digests = values ^ (values >> np.uint64(32))
    for step in 1, 2, 4:
        digests = digests[:-step] * np.uint64(pow(_PRIME, step, 2**64)) + digests[step:]
    ordered = np.sort(digests)  # Several times as fast as hashing them all.
    places = np.flatnonzero(np.isin(digests, np.unique(ordered[1:][ordered[1:] == ordered[:-1]])))
    return places[pd.Index(digests[places]).duplicated()]
