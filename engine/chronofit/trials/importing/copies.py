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
    # Sorting is the quickest way to see that no run of RTs recurs, as in nearly every file.
    runs = np.sort(_run_digests(times.view(np.uint64)))
    if (runs[1:] != runs[:-1]).all():
        return repeated, []
    codes = [raw.sheet_of, *(column.codes for column in raw.columns.values())]
    digests = np.zeros(len(rows), dtype=np.uint64)
    for own in codes:
        digests = pd.util.hash_array(digests + own[rows].astype(np.uint64))
    starts = np.flatnonzero(pd.Index(_run_digests(digests)).duplicated())
    within: Ints = starts[:, None] + np.arange(RUN)
    varied = np.count_nonzero(np.diff(np.sort(times[within])), axis=1) + 1 >= FEWEST_RTS
    recurring = np.zeros(len(rows), dtype=bool)
    recurring[within] = True
    # A stretch that recurs is a copy as a whole, also where some of its runs have few RTs.
    stretch = np.cumsum(~recurring)
    repeated[rows[recurring & np.isin(stretch, stretch[starts[varied]])]] = True
    if not repeated.any():
        return repeated, []
    sheet, first = raw.locate(int(repeated.argmax()))
    return repeated, [
        f"Set aside {count(int(repeated.sum()), 'trial')} that seem pasted twice: they repeat "
        f"earlier rows of their file in every column. The first is in {sheet.title}, row {first}."
    ]


def _run_digests(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One number for each `RUN` values in a row."""
    digests = values ^ (values >> np.uint64(32))
    for step in 1, 2, 4:
        digests = digests[:-step] * np.uint64(pow(_PRIME, step, 2**64)) + digests[step:]
    return digests
