"""The same trials in two files: loaded twice, saved in two formats, or cut short in one."""

import numpy as np

from chronofit.arrays import Mask
from chronofit.trials.importing.meaning import Meaning
from chronofit.words import count

OPENING = 8
"""Files are compared only if this many of their first trials are the same."""


def copies(meaning: Meaning) -> tuple[Mask, list[str]]:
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
    trials = [values[span][meaning.rows[span]] for span in raw.spans]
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
