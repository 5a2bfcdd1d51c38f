"""Quantiles and conditional accuracy, for every participant and condition at once.

They take plain arrays, so a model's simulated trials are summarised just as the data are.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask

DECILES = np.arange(1, 10) / 10
BINS = 5
FEWEST_FOR_QUANTILES = 10


@dataclass(frozen=True, eq=False)
class Cells:
    """Trials sorted into [participant, condition]. Every summary has that shape, or NaN in it."""

    of_trial: Ints
    """Participant times the number of conditions, plus condition."""
    shape: tuple[int, int]

    @classmethod
    def of(cls, person: Ints, condition: Ints, people: int, conditions: int) -> Self:
        return cls(person * conditions + condition, (people, conditions))

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def counts(self, among: Mask) -> Ints:
        return np.bincount(self.of_trial[among], minlength=self.size).reshape(self.shape)

    def means(self, values: Floats | Mask, among: Mask) -> Floats:
        cell = self.of_trial[among]
        sums = np.bincount(cell, values[among], self.size)
        return _ratio(sums, np.bincount(cell, minlength=self.size)).reshape(self.shape)

    def sds(self, values: Floats, among: Mask) -> Floats:
        cell = self.of_trial[among]
        squares = (values[among] - self.means(values, among).ravel()[cell]) ** 2
        freedom = np.bincount(cell, minlength=self.size) - 1
        return np.sqrt(_ratio(np.bincount(cell, squares, self.size), freedom)).reshape(self.shape)


def _ratio(sums: Floats | Ints, counts: Ints) -> Floats:
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


@dataclass(frozen=True, eq=False)
class SortedTimes:
    """The responses of one cell after another, each from the fastest to the slowest."""

    rt_ms: Floats
    cell: Ints
    correct: Floats
    shape: tuple[int, int]

    @classmethod
    def of(cls, cells: Cells, rt_ms: Floats, correct: Floats, among: Mask) -> Self:
        """`correct` is 1, 0 or NaN. Trials without an RT are left out."""
        rows = np.flatnonzero(among & np.isfinite(rt_ms))
        rows = rows[np.argsort(rt_ms[rows])]
        # Small integers are sorted by counting, which is several times as fast.
        narrow = cells.of_trial[rows].astype(np.min_scalar_type(cells.size))
        rows = rows[np.argsort(narrow, kind="stable")]
        return cls(rt_ms[rows], cells.of_trial[rows], correct[rows], cells.shape)

    def only(self, among: Mask) -> "SortedTimes":
        return SortedTimes(self.rt_ms[among], self.cell[among], self.correct[among], self.shape)

    @cached_property
    def starts(self) -> Ints:
        """Where each cell begins, and where the last ends."""
        return np.searchsorted(self.cell, np.arange(self.shape[0] * self.shape[1] + 1))

    def quantiles(self, shares: Floats, fewest: int = 1) -> Floats:
        """[participant, condition, share], interpolated linearly (Hyndman and Fan's type 7)."""
        sizes = np.diff(self.starts)
        values = np.full((len(sizes), len(shares)), np.nan)
        enough = sizes >= fewest
        place = self.starts[:-1][enough, None] + shares * (sizes[enough, None] - 1)
        below, above = (self.rt_ms[way(place).astype(np.int64)] for way in (np.floor, np.ceil))
        values[enough] = below + place % 1 * (above - below)
        return values.reshape(*self.shape, len(shares))

    def conditional_accuracy(self) -> tuple[Floats, Floats]:
        """Mean RT and accuracy in bins of equal counts, each as [participant, condition, bin].

        Equal RTs share the bin of their middle rank, so the order of the trials does not matter.
        """
        judged = self.only(np.isfinite(self.correct))
        sizes = np.diff(judged.starts)
        is_new = (np.diff(judged.rt_ms, prepend=np.nan) != 0) | (
            np.diff(judged.cell, prepend=-1) != 0
        )
        ties = np.append(np.flatnonzero(is_new), len(is_new))
        middle = np.repeat((ties[:-1] + ties[1:]) / 2, np.diff(ties))
        share = (middle - judged.starts[judged.cell]) / sizes[judged.cell]
        bins = judged.cell * BINS + (share * BINS).astype(np.int64)
        counts = np.bincount(bins, minlength=len(sizes) * BINS)
        counts[np.repeat(sizes < FEWEST_FOR_QUANTILES, BINS)] = 0
        rt_ms, accuracy = (
            _ratio(np.bincount(bins, values, len(counts)), counts).reshape(*self.shape, BINS)
            for values in (judged.rt_ms, judged.correct)
        )
        return rt_ms, accuracy


@dataclass(frozen=True, eq=False)
class Distributions:
    """What the plots show. Each array is [participant, condition, decile or bin]."""

    deciles_ms: Floats
    """Of the responses that are not errors."""
    bin_ms: Floats
    bin_accuracy: Floats

    @classmethod
    def of(cls, times: SortedTimes) -> Self:
        deciles = times.only(times.correct != 0).quantiles(DECILES, FEWEST_FOR_QUANTILES)
        return cls(deciles, *times.conditional_accuracy())
