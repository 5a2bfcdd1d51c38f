"""Trials that are there twice: in two files, or pasted twice into one."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chronofit.arrays import Ints, Mask
from chronofit.trials.importing.meaning import Meaning
from chronofit.words import count

OPENING = 8
"""Files are compared only if this many of their first trials are the same."""
RUN, FEWEST_RTS = 8, 5
"""So many trials in a row, with so many different RTs, do not recur by chance."""
_PRIME = 0x9E3779B97F4A7C15


def copies(meaning: Meaning, among: Mask) -> tuple[Mask, list[str]]:
    """The rows of the files that repeat another, and a note for each."""
    raw, recipe = meaning.raw, meaning.recipe
    repeated, notes = np.zeros(len(raw), dtype=bool), list[str]()
    if len(raw.sheets) == 1 or recipe.assumes("copies") == "all":
        return repeated, notes
    timed = bool(recipe.columns("rt_ms"))
    values = (
        np.nan_to_num(meaning.logged("rt_ms").round(6)) if timed else meaning.labels("response")[0]
    )
    if not timed or set(recipe.columns("participant")) & set(raw.columns):
        values = values + 1e8 * meaning.people[0]
    trials = [values[span][among[span]] for span in raw.spans]
    titles = [sheet.title for sheet in raw.sheets]
    originals: dict[bytes, int] = {}
    for index in sorted(range(len(trials)), key=lambda at: (-len(trials[at]), len(titles[at]))):
        own = trials[index]
        first = originals.setdefault(own[:OPENING].tobytes(), index)
        if first != index and len(set(own)) > 1 and np.array_equal(own, trials[first][: len(own)]):
            repeated[raw.spans[index]] = True
            notes.append(
                f"Set aside {titles[index]}, which was loaded twice or is a copy: its "
                f"{count(len(own), 'trial')} are also in {titles[first]}."
            )
    return repeated, notes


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
