"""The RTs that could have been observed on each trial, given cut-offs and deadlines."""

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.words import count, listed
from chronofit.results import Finding
from chronofit.trials.table import Trials

FEWEST_OMISSIONS = 3
SLOWEST_FEW = 5
BY_CHANCE = 0.25
"""Without any deadline, the RTs of fewer than this share of participants end abruptly."""


def deadlines(trials: Trials) -> Floats:
    """Each trial's deadline in ms, or infinity.

    Files seldom state it. If a participant has omissions, and their slowest few RTs lie too close
    together for a tail, their slowest RT stands for it. That is put down to chance if it holds for
    few, and most of the others have later responses.
    """
    stated, rt_ms = trials.numbers("deadline_ms"), trials.numbers("rt_ms")
    deadline_ms = np.where(np.isnan(stated), np.inf, stated)
    omitted = np.isnan(rt_ms) & trials.kept & ~trials.of_type("stop")
    slowest, abrupt, candidates = [], [], 0
    for rows in trials.people.values():
        ordered = np.sort(rt_ms[rows][np.isfinite(rt_ms[rows])])
        slowest += [*ordered[-1:]]
        if omitted[rows].sum() < FEWEST_OMISSIONS or len(ordered) < 4 * SLOWEST_FEW:
            continue
        candidates += 1
        quartile_range = ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4]
        if (
            np.isnan(stated[rows]).all()
            and ordered[-1] - ordered[-SLOWEST_FEW] < quartile_range / 2
        ):
            abrupt.append((rows, ordered[-1]))
    for rows, last in abrupt:
        if len(abrupt) >= BY_CHANCE * candidates or last >= np.median(slowest):
            deadline_ms[rows] = last
    return np.where(rt_ms > deadline_ms, np.inf, deadline_ms)


def unstated_deadlines(trials: Trials) -> list[Finding]:
    """Says for whom `deadlines` took the slowest RT, if for anyone."""
    inferred = np.isfinite(deadlines(trials)) & np.isnan(trials.numbers("deadline_ms"))
    if not (names := [name for name, rows in trials.people.items() if inferred[rows].any()]):
        return []
    text = (
        f"The RTs of {count(len(names), 'participant')} ({listed(names)}) end abruptly, and they "
        "have omissions, so the fit takes their slowest RT for a deadline."
    )
    return [Finding("", text)]
