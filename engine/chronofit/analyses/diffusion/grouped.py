"""DMAT's objectives, on the counts of trials in bins of response time."""

import numpy as np

from chronofit.analyses.diffusion.settings import DiffusionOptions
from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.tasks.choice_rt.contaminants import Contaminated
from chronofit.tasks.choice_rt.likelihood import ChoiceRTLikelihood
from chronofit.tasks.choice_rt.points import FOREVER, Points
from chronofit.tasks.choice_rt.together import LEAST_CHANCE
from chronofit.trials.table import fingerprint

PERCENTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
FIXED_EDGES = (0.38, 0.47, 0.56, 0.70, 1.00), (0.30, 0.36, 0.42, 0.52, 0.80)
"""DMAT's, in seconds, for the lower and the upper response."""
POOLED = 11
"""A response with no more trials than this in a condition has one bin."""


def _edges(settings: DiffusionOptions, times: Floats, side: int) -> Floats:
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


class Multinomial(ChoiceRTLikelihood):
    """An observation is a bin. Trials later than a deadline share one, whatever their response."""

    kind = "counts in bins of response time"

    def _observe(self) -> None:
        session, layout, options = self.session, self.layout, self.session.study.options
        assert isinstance(options, DiffusionOptions)
        if any(matrix.by_trial for matrix in layout.matrices.values()):
            raise Refusal("A covariate that varies by trial needs maximum likelihood, not bins.")
        points: list[tuple[float, int, int]] = []
        """Where the CDF is needed: a time, a cell and a side."""
        bins: list[tuple[int, int, int, int]] = []
        """A stratum, a count, and the two points between which the bin lies."""
        misses = []
        windows = session.observed.windows
        # Trials with different cut-offs cannot share bins.
        stratum, firsts = (
            windows.refine(layout.cell) if windows.cut else (layout.cell, layout.first)
        )
        for number, first_trial in enumerate(firsts):
            trials, cell = stratum == number, layout.cell[first_trial]
            deadlines = np.unique(session.seconds[trials & session.censored])
            if len(deadlines) > 1:
                raise Refusal("The grouped methods need one deadline in each condition.")
            start, end, ends = 0.0, deadlines.min(initial=FOREVER), []
            if windows.cut:
                start = max(windows.low[first_trial], start)
                if windows.end[first_trial] < windows.late[first_trial]:
                    end = min(windows.end[first_trial], end)
            timely = trials & ~session.censored & (session.seconds <= deadlines.min(initial=np.inf))
            for side in (0, 1):
                times = session.seconds[timely & (session.upper == side)]
                edges = _edges(options, times, side)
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
                misses.append((number, (trials & ~timely).sum(), *ends))
        seconds, cells, sides = map(np.array, zip(*points, strict=True))
        at_edges = Points(seconds, cells, sides, self.setup)
        self._cdf = Contaminated(self.contaminants, at_edges, "cdf")
        self._strata, counts, self._from, self._to = np.array(bins + misses).T
        examples = firsts[self._strata]
        self.cell = layout.cell[examples]
        self.weights = counts.astype(float)
        self._allow_for_cutoffs(examples)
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
        cdf = self._cdf.evaluate(self.model, self.layout.named(values), gradient=True)
        cdf = self._cdf.points.in_place(cdf)
        inside = cdf[:, self._to] - cdf[:, self._from]
        late = slice(self._timely, None)
        inside[:, late] = -cdf[:, self._to[late]] - cdf[:, self._from[late]]
        inside[0, late] += 1
        chance = np.maximum(inside[0], 0) + LEAST_CHANCE
        return self._among_kept(values, chance, inside[1:] / chance)

    def log_likelihood(self, values: Floats) -> Floats:
        return self.gradient(values)[0]

    def excess(self, chance: Floats) -> Floats:
        """Each bin's observed count over its expected one."""
        return np.asarray(
            self.weights / (np.bincount(self.strata, self.weights)[self.strata] * chance)
        )

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        chance, log_gradient = self.chances(values)
        return np.log(chance), log_gradient

    def misfit(self, values: Floats) -> float:
        """G squared."""
        seen = self.weights > 0
        return float(2 * self.weights[seen] @ np.log(self.excess(self.chances(values)[0])[seen]))


class ChiSquare(Multinomial):
    """Pearson's sum of (O - E)^2 / E is the sum of O (O / E - 1), here halved and negated."""

    kind = ""

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        chance, log_gradient = self.chances(values)
        excess = self.excess(chance)
        return (1 - excess) / 2, log_gradient * excess / 2

    def scores(self, terms: Floats, log_gradient: Floats) -> Floats:
        return log_gradient / np.maximum(0.5 - terms, 1e-12)

    def misfit(self, values: Floats) -> float:
        return float(-2 * self.weights @ self.log_likelihood(values))
