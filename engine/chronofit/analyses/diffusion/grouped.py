"""DMAT's objectives, on the counts of trials in bins of response time."""

import numpy as np

from chronofit.analyses.diffusion.settings import DiffusionSettings
from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.designs.layout import Layout
from chronofit.models.diffusion.density import FOREVER
from chronofit.models.diffusion.model import LEAST_CHANCE, Diffusion
from chronofit.tasks.choice_rt.contaminants import Kept, Points
from chronofit.tasks.choice_rt.task import Choices
from chronofit.trials.table import fingerprint

PERCENTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
FIXED_EDGES = (0.38, 0.47, 0.56, 0.70, 1.00), (0.30, 0.36, 0.42, 0.52, 0.80)
"""DMAT's, in seconds, for the lower and the upper response."""
POOLED = 11
"""A response with no more trials than this in a condition has one bin."""


def _edges(settings: DiffusionSettings, times: Floats, side: int) -> Floats:
    if len(times) <= POOLED:
        return np.zeros(0)
    if settings.bins == "percentiles":
        return np.array(sorted(set(np.quantile(times, PERCENTILES, method="hazen"))))
    if settings.bins == "fixed":
        return np.array(FIXED_EDGES[side])
    return (
        np.array(settings.edges if side else settings.lower_edges or settings.edges, np.float64)
        / 1000
    )


class Multinomial(Diffusion):
    """An observation is a bin. Trials later than a deadline share one, whatever their response."""

    likelihood = "counts in bins of response time"

    def __init__(self, choices: Choices, layout: Layout, *, far_lapses: bool = False) -> None:
        super().__init__(choices, layout, far_lapses=far_lapses)
        if any(matrix.by_trial for matrix in layout.matrices.values()):
            raise Refusal("A covariate that varies by trial needs maximum likelihood, not bins.")
        points: list[tuple[float, int, int]] = []
        """Where the CDF is needed: a time, a cell and a side."""
        bins: list[tuple[int, int, int, int]] = []
        """A stratum, a count, and the two points between which the bin lies."""
        misses = []
        windows = choices.observed.windows
        # Trials with different cut-offs cannot share bins.
        stratum, firsts = (
            windows.refine(layout.cell) if windows.cut else (layout.cell, layout.first)
        )
        for number, first_trial in enumerate(firsts):
            own, cell = stratum == number, layout.cell[first_trial]
            deadlines = np.unique(choices.seconds[own & choices.censored])
            if len(deadlines) > 1:
                raise Refusal("The grouped methods need one deadline in each condition.")
            start, end, ends = 0.0, deadlines.min(initial=FOREVER), []
            if windows.cut:
                start = max(windows.low[first_trial], start)
                if windows.end[first_trial] < windows.late[first_trial]:
                    end = min(windows.end[first_trial], end)
            timely = own & ~choices.censored & (choices.seconds <= deadlines.min(initial=np.inf))
            for side in (0, 1):
                times = choices.seconds[timely & (choices.upper == side)]
                edges = _edges(choices.study.settings, times, side)
                edges = edges[(edges > start) & (edges < end)]
                counts = np.bincount(
                    np.searchsorted(edges, times, "right"), minlength=len(edges) + 1
                )
                first = len(points)
                bins += [(number, n, first + at, first + at + 1) for at, n in enumerate(counts)]
                points += [(time, cell, side) for time in (start, *edges, end)]
                ends.append(len(points) - 1)
            if len(deadlines):
                if end < deadlines[0]:
                    ends = [len(points), len(points) + 1]
                    points += [(deadlines[0], cell, side) for side in (0, 1)]
                misses.append((number, (own & ~timely).sum(), *ends))
        seconds, cells, sides = map(np.array, zip(*points, strict=True))
        self._points = Points(self.mixture, seconds, cells, sides > 0, cumulative=True)
        self._strata, counts, self._from, self._to = np.array(bins + misses).T
        examples = firsts[self._strata]
        self.cell = layout.cell[examples]
        self.weights, self._kept = counts.astype(float), None
        if windows.cut:
            self._kept = Kept(self.mixture, windows.take(examples), self.cell, self.weights)
        self._timely = len(bins)
        self.fingerprint = fingerprint([seconds, self.weights])
        if self.freedom < 0:
            raise Refusal(
                f"The bins hold {self.freedom + layout.k} independent counts, too few for "
                f"{layout.k} free parameters. Use maximum likelihood, or hold some."
            )

    @property
    def strata(self) -> Ints:
        return np.asarray(self._strata)

    @property
    def freedom(self) -> int:
        return len(self.cell) - int(self.strata.max() + 1) - self.layout.k

    def chances(self, values: Floats) -> tuple[Floats, Floats]:
        """Each bin's probability within its condition, and the derivatives of its logarithm."""
        cdf = self._points.in_place(np.vstack(self._points.evaluate(values)))
        found = cdf[:, self._to] - cdf[:, self._from]
        late = slice(self._timely, None)
        found[:, late] = -cdf[:, self._to[late]] - cdf[:, self._from[late]]
        found[0, late] += 1
        chance = np.maximum(found[0], 0) + LEAST_CHANCE
        if not self._kept:
            return chance, found[1:] / chance
        kept, gradient = self._kept.evaluate(values)
        return chance / kept, found[1:] / chance - gradient

    def excess(self, chance: Floats) -> Floats:
        """Each bin's observed count over its expected one."""
        return np.asarray(
            self.weights / (np.bincount(self.strata, self.weights)[self.strata] * chance)
        )

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        chance, slopes = self.chances(values)
        return np.log(chance), slopes

    def misfit(self, values: Floats) -> float:
        """G squared."""
        seen = self.weights > 0
        return float(2 * self.weights[seen] @ np.log(self.excess(self.chances(values)[0])[seen]))


class ChiSquare(Multinomial):
    """Pearson's sum of (O - E)^2 / E is the sum of O (O / E - 1), here halved and negated."""

    likelihood = ""

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        chance, slopes = self.chances(values)
        excess = self.excess(chance)
        return (1 - excess) / 2, slopes * excess / 2

    def scores(self, terms: Floats, slopes: Floats) -> Floats:
        return slopes / np.maximum(0.5 - terms, 1e-12)

    def misfit(self, values: Floats) -> float:
        return float(-2 * self.weights @ self.log_likelihood(values))
