"""The RTs at which each rule cuts, for every trial.

A limit depends on the participant's own responses alone, and not on what was excluded by eye or
in the file. So a click changes no other trial, and screening a screened table changes nothing.
"""

from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import Literal

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.trials.screening.cutoffs import Side, Where
from chronofit.trials.screening.ewma import chart, choice_accuracy
from chronofit.trials.screening.rules import (
    ALWAYS_POSSIBLE_MS,
    FASTEST_MS,
    SLOWEST_IN_MEDIANS,
    Screening,
)
from chronofit.trials.table import Trials

FEWEST_RESPONSES = 10
"""A smaller cell gives no usable SD, MAD or chart, and is left alone."""
MAD_TO_SD = 1.4826


class Finder:
    """Finds rows by their levels, and looks through each column only once."""

    def __init__(self, trials: Trials) -> None:
        self._size = len(trials)
        self.levels = cache(
            lambda column: trials.people if column == "participant" else trials.rows_by(column)
        )

    def rows(self, where: Where) -> Ints:
        matches = [self.levels(column).get(name, np.arange(0)) for column, name in where]
        return reduce(np.intersect1d, matches) if matches else np.arange(self._size)


@dataclass(frozen=True, eq=False)
class Limits:
    """Each array has a value for each trial, and NaN where the rule sets no limit."""

    trials: Trials
    rules: Screening

    @cached_property
    def rt_ms(self) -> Floats:
        return self.trials.numbers("rt_ms")

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.trials)

    def check(self) -> None:
        """Refuse rules that speak of what the data lack. A slip would otherwise pass unseen."""
        rules, trials = self.rules, self.trials
        terms = sorted({term for item in rules.own_cutoffs.entries for term in item.where})
        for column in (*rules.screen_within, *dict(terms)):
            if not trials.has(column):
                columns = listed(trials.frame.columns.drop("excluded"), most=30)
                raise Refusal(f"There is no column '{column}' to screen by. There are {columns}.")
        for column, name in terms:
            if name not in (levels := self.finder.levels(column)):
                raise Refusal(
                    f"There is no {column} '{name}' to set cut-offs for. "
                    f"There are {listed(levels)}."
                )
        if rules.ewma_rule != "none" and (lack := trials.lacking("rt_ms", "correct")):
            raise Refusal(f"The EWMA rule cannot be used. {lack}")

    def given(self, side: Side) -> Floats:
        """The cut-offs that the user has set."""
        general = self.rules.general(side)
        values = np.full(len(self.trials), np.nan if general is None else general, dtype=float)
        for item in self.rules.own_cutoffs.entries:
            if item.side == side:
                values[self.finder.rows(item.where)] = item.ms
        return values

    def automatic(self, side: Side) -> Floats:
        """The limits of what can be a response."""
        if side == "fast":
            return np.full(len(self.trials), FASTEST_MS)
        medians = by_cell(self.rt_ms, self.trials.person_of, "median")
        return np.fmax(SLOWEST_IN_MEDIANS * medians, ALWAYS_POSSIBLE_MS)

    @cached_property
    def absolute(self) -> dict[Side, Floats]:
        def either(side: Side) -> Floats:
            given = self.given(side)
            return np.where(np.isnan(given), self.automatic(side), given)

        return {"fast": either("fast"), "slow": either("slow")}

    @cached_property
    def within_cutoffs(self) -> Mask:
        return (self.rt_ms >= self.absolute["fast"]) & (self.rt_ms <= self.absolute["slow"])

    @cached_property
    def spread(self) -> tuple[Floats, Floats]:
        """The SD or MAD rule's limits, in one pass over the responses within the cut-offs."""
        if self.rules.outlier_rule == "none":
            return (np.full(len(self.trials), np.nan),) * 2
        cells = self.cells(*self.rules.screen_within, *filter(self.trials.has, ["trial_type"]))
        rt_ms = np.where(self.within_cutoffs, self.rt_ms, np.nan)
        if self.rules.outlier_rule == "sd":
            centre, scale = by_cell(rt_ms, cells, "mean"), by_cell(rt_ms, cells, "std")
        else:
            centre = by_cell(rt_ms, cells, "median")
            scale = MAD_TO_SD * by_cell(np.abs(rt_ms - centre), cells, "median")
        usable = (by_cell(rt_ms, cells, "count") >= FEWEST_RESPONSES) & (scale > 0)
        reach = np.where(usable, self.rules.outlier_limit * scale, np.nan)
        return centre - reach, centre + reach

    @cached_property
    def chart_rows(self) -> list[Ints]:
        """The trials that share an EWMA chart."""
        cells = self.cells(*self.rules.screen_within)
        order = np.argsort(cells, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)

    @cached_property
    def guessing(self) -> Floats:
        """The EWMA rule's cut-off. It holds for failed stops too, though they are not charted."""
        cutoffs = np.full(len(self.trials), np.nan)
        if self.rules.ewma_rule != "none":
            accuracy = choice_accuracy(self.trials)
            for rows in self.chart_rows:
                if np.isfinite(accuracy[rows]).sum() >= FEWEST_RESPONSES:
                    cutoffs[rows] = chart(self.rt_ms[rows], accuracy[rows], self.rules).cutoff_ms
        return cutoffs

    def cells(self, *columns: str) -> Ints:
        """A number for each combination of a participant and these columns' levels."""
        cells = self.trials.person_of
        for column in columns:
            codes, levels = pd.factorize(self.trials.frame[column], use_na_sentinel=False)
            cells = pd.factorize(cells * len(levels) + codes)[0]
        return cells


def by_cell(
    values: Floats, cells: Ints, statistic: Literal["count", "mean", "median", "std", "min", "max"]
) -> Floats:
    """For each row, a statistic of its cell's values. NaNs are skipped."""
    return pd.Series(values).groupby(cells).transform(statistic).to_numpy(dtype=np.float64)
