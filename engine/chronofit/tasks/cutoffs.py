"""Screening's cut-offs and the deadline, as part of any model of response times.

A trial's response is seen between the times `low` and `end`. After `late` the trial is kept again,
as one that missed its deadline. With F(t) the chance of any response by t, contaminants included,
the chance of a kept outcome is

    K = F(end) - F(low) + 1 - F(late)

and the likelihood of a kept trial is divided by it. Without cut-offs, end = late and K = 1.

Dividing by K would let a fit hide any share of its trials beyond a limit: with the leading edge cut
off, a non-decision time of zero can fit well. But the number that screening removed is known. So
below the least K that this number allows, each trial loses STIFFNESS * log(least / K)^2.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.designs.design import cross

LEAST_KEPT = 1e-9
"""Added to K, which is a difference of CDFs and is not known better than this."""
STIFFNESS = 2.0
MOST_REDRAWS = 2000


@dataclass(frozen=True, eq=False)
class Windows:
    """For each trial, in the unit of its times. A limit that does not apply is infinite."""

    low: Floats
    end: Floats
    late: Floats
    removed: Floats
    """How many of the participant's trials the limits took. Infinite if that is unknown."""

    def take(self, rows: Ints) -> "Windows":
        return Windows(self.low[rows], self.end[rows], self.late[rows], self.removed[rows])

    @cached_property
    def cut(self) -> bool:
        """Whether screening could have removed any of these trials for its time."""
        return bool(np.isfinite(self.low).any() or (self.end < self.late).any())

    @cached_property
    def limits(self) -> Floats:
        """[low, end or late, trial]"""
        return np.array([self.low, self.end, self.late])

    @cached_property
    def times(self) -> Floats:
        """Every finite limit. A grid of times for `as_kept` should include them."""
        return np.unique(self.limits[np.isfinite(self.limits)])

    def refine(self, cell: Ints) -> tuple[Ints, Ints]:
        """Number the trials that share a cell and a window: each trial's, and the first of each."""
        varying = (limit for limit in self.limits if (limit != limit[:1]).any())
        return cross(
            [cell, *(np.unique(limit, return_inverse=True)[1] for limit in varying)], len(cell)
        )

    def keeps(self, seconds: Floats) -> Mask:
        return (seconds >= self.low) & ((seconds <= self.end) | (seconds > self.late))

    def as_kept(self, times: Floats, cdf: Floats) -> Floats:
        """A model's defective CDFs, [trial, outcome, time], as they look among the kept trials."""
        if not len(self.times):
            return cdf
        places = np.minimum(np.searchsorted(times, self.limits), len(times) - 1)
        low, end, late = (np.take_along_axis(cdf, place[:, None, None], axis=2) for place in places)
        low = low * np.isfinite(self.low)[:, None, None]
        lost = (low + late - end).sum(axis=1, keepdims=True)
        # The grid may stop short of the slowest responses, which a slow cut-off takes as well.
        only_cut = (np.isfinite(self.end) & np.isinf(self.late))[:, None, None]
        lost += only_cut * (1 - late.sum(axis=1, keepdims=True))
        return np.asarray((np.clip(cdf, low, end) - low) / np.maximum(1 - lost, LEAST_KEPT))

    def draw_kept(self, draw: Callable[[Ints], tuple[Floats, Ints]]) -> tuple[Floats, Ints]:
        """A time and an outcome for every trial, from `draw(trials)`, until each would be kept."""
        seconds, choice = draw(np.arange(len(self.low)))
        if not self.redraw(draw, (seconds, choice), MOST_REDRAWS):
            raise Refusal("The fitted model gives hardly any response within the cut-offs.")
        return seconds, choice

    def redraw(
        self, draw: Callable[[Ints], Sequence[Any]], drawn: Sequence[Any], tries: int
    ) -> bool:
        """Replaces in place the trials whose time, `drawn[0]`, is cut. True if none is left."""
        again = np.flatnonzero(~self.keeps(drawn[0]))
        for _ in range(tries):
            if not len(again):
                break
            for column, fresh in zip(drawn, draw(again), strict=True):
                column[again] = fresh
            again = again[~self.take(again).keeps(drawn[0][again])]
        return not len(again)


class Truncation:
    """K for one participant's observations, from F at the points (`cell`, `seconds`)."""

    def __init__(self, windows: Windows, cell: Ints, weights: Floats) -> None:
        self._of_trial, first = windows.refine(cell)
        sizes, removed = np.bincount(self._of_trial, weights), windows.removed[first]
        self._least = sizes / (sizes + removed + 3 * np.sqrt(removed) + 3)
        """As if all removed trials were of this kind, and three SDs more were to be expected."""
        limits = windows.limits[:, first]
        self._needed = np.isfinite(limits)
        self._needed[1:] &= limits[1] < limits[2]
        self.seconds = limits[self._needed]
        self.cell = np.broadcast_to(cell[first], limits.shape)[self._needed]
        self._whole = 1.0 - (self._needed[1] & ~self._needed[2])
        """What the limits at infinity contribute."""

    @staticmethod
    def joined(parts: Sequence["Truncation"]) -> tuple["Truncation", Ints]:
        """For all their observations in a row, and the order in which it takes all their points."""
        whole, places = copy.copy(parts[0]), []
        first_points = np.cumsum([0, *(len(part.seconds) for part in parts)])
        first_kinds = np.cumsum([0, *(len(part._least) for part in parts)])
        for part, first in zip(parts, first_points, strict=False):
            places.append(first - 1 + part._needed.cumsum().reshape(part._needed.shape))
        kinds = zip(parts, first_kinds, strict=False)
        whole._of_trial = np.concatenate([part._of_trial + first for part, first in kinds])
        whole._least = np.concatenate([part._least for part in parts])
        whole._whole = np.concatenate([part._whole for part in parts])
        whole._needed = np.hstack([part._needed for part in parts])
        return whole, np.hstack(places)[whole._needed]

    def _signed_sum(self, at_points: Floats) -> Floats:
        terms = np.zeros((*at_points.shape[:-1], *self._needed.shape))
        terms[..., self._needed] = at_points
        return np.asarray(np.array([-1.0, 1.0, -1.0]) @ terms)

    def _kept(self, ended: Floats) -> tuple[Floats, Floats]:
        """Each kind's K, and how far its logarithm is below the least."""
        kept = np.maximum(self._whole + self._signed_sum(ended), 0) + LEAST_KEPT
        return kept, np.log(np.maximum(self._least / kept, 1))

    def divisor(self, ended: Floats) -> Floats:
        """What each observation's likelihood is divided by."""
        kept, shortfall = self._kept(ended)
        return np.asarray(kept * np.exp(np.minimum(STIFFNESS * shortfall**2, 200)))[self._of_trial]

    def log_gradient(self, ended: Floats, of_ended: Floats) -> Floats:
        """Of the divisor, [parameter, observation], from the gradient of F, [parameter, point]."""
        kept, shortfall = self._kept(ended)
        gradient = self._signed_sum(of_ended) * (1 - 2 * STIFFNESS * shortfall) / kept
        return np.asarray(gradient[:, self._of_trial])
