"""The range of RTs that screening kept, by which a model corrects its likelihood.

A rule on RTs removes a tail that a model still expects. The automatic limits remove only what
cannot be a response, and marks by eye follow no limit, so neither counts here.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.trials.screening.cutoffs import SIDES, Side
from chronofit.trials.screening.limits import Limits, by_cell
from chronofit.trials.screening.rules import groupings
from chronofit.trials.table import Trials

OUTWARDS: dict[Side, float] = {"fast": -1.0, "slow": 1.0}
"""Times this sign, an RT is beyond either side's limit when it is greater."""
MOST_COLUMNS = 8
"""So many conditions are tried as what a saved table's limits were set by."""


def kept_range(trials: Trials) -> tuple[Floats, Floats]:
    """For each row, the fastest and slowest RT in ms that screening would have kept.

    They are -inf and inf where no rule cuts. A kept response always lies within its row's range.
    """
    if trials.kept_ms is None:
        return np.full(len(trials), -np.inf), np.full(len(trials), np.inf)
    return trials.kept_ms[:, 0].copy(), trials.kept_ms[:, 1].copy()


def ranges_of(limits: Limits, kept: Mask, cut_before: Mask, restored_before: Mask) -> Floats | None:
    """The value of `Trials.kept_ms`.

    `cut_before` are the trials that a rule took before the table was saved and today's rules
    would not, and `restored_before` those that were then kept in spite of a rule.
    """
    ends = []
    for side, spread in zip(SIDES, limits.spread, strict=True):
        sign = OUTWARDS[side]
        candidates = [limits.given(side), spread]
        if side == "fast":
            candidates.append(np.nextafter(limits.guessing, np.inf))
        if cut_before.any():
            candidates.append(_saved_limits(limits, side, cut_before, kept & ~restored_before))
        edge = np.fmin.reduce([sign * values for values in candidates], initial=np.inf)
        edge[sign * edge <= 0] = np.inf
        ends.append(sign * _without_overruled(edge, sign * limits.rt_ms, kept, limits.trials))
    return np.column_stack(ends) if np.isfinite(ends).any() else None


def _without_overruled(edge: Floats, outwards: Floats, kept: Mask, trials: Trials) -> Floats:
    """A restored trial has no limit, nor has anyone whose trials beyond one were all restored."""
    beyond = outwards > edge
    if not (restored := beyond & kept).any():
        return edge
    cells = pd.MultiIndex.from_arrays([trials.person_of, edge]).factorize()[0]
    lifted = np.isin(cells, np.setdiff1d(cells[restored], cells[beyond & ~kept]))
    return np.where(restored | lifted, np.inf, edge)


def _saved_limits(limits: Limits, side: Side, cut: Mask, kept: Mask) -> Floats:
    """One side's limits as a saved table's reasons show them; NaN where they show none.

    The reasons do not say what a limit was set by, so the coarsest cells are taken in which it
    divides the kept responses from the cut ones. A cut-off is named in its reason. The limit of an
    SD, MAD or EWMA rule is put midway between the last response kept and the first one cut.
    """
    sign, reasons = OUTWARDS[side], limits.trials.frame["excluded"][cut]
    outwards, named = sign * limits.rt_ms, np.full(len(cut), np.nan)
    named[cut] = sign * reasons.str.extract(rf"^{side}er than (\S+) ms$")[0].astype(float)
    unnamed = cut.copy()
    unnamed[cut] = reasons.str.match("more than|fast guess" if side == "fast" else "more than")
    inside = np.where(kept, outwards, np.nan)
    edges = np.full((2, len(cut)), np.nan)
    if np.isfinite(named).any():
        for cells in _cells_to_try(limits, across_people=True):
            edge = by_cell(named, cells, "min")
            if not ((inside > edge) | (named > edge)).any():
                edges[0] = edge
                break
    if unnamed.any():
        for cells in _cells_to_try(limits, across_people=False):
            this_side = unnamed & (outwards > by_cell(inside, cells, "median"))
            first_cut = by_cell(np.where(this_side, outwards, np.nan), cells, "min")
            if not (inside > first_cut).any():
                edges[1] = (by_cell(inside, cells, "max") + first_cut) / 2
                break
    return np.asarray(sign * np.fmin(*edges))


def _cells_to_try(limits: Limits, *, across_people: bool) -> Iterator[Ints]:
    """Ways to divide the trials, from coarse to fine."""
    trials = limits.trials
    kinds, columns = [*filter(trials.has, ["trial_type"])], groupings(trials)[:MOST_COLUMNS]
    if across_people:
        yield np.zeros(len(trials), dtype=np.int64)
        for column in (*kinds, *columns):
            yield pd.factorize(trials.frame[column], use_na_sentinel=False)[0]
        yield trials.person_of
    for size in range(3):
        for chosen in combinations(columns, size):
            yield limits.cells(*kinds, *chosen)
