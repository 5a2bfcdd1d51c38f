"""ReMeta's three ways to estimate evidence, from the counts of a whole group's choices.

With the signal set to -1 or 1, evidence is (z(hits) - z(false alarms)) / 2.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.core.errors import Refusal
from chronofit.tasks.choice.links import Link

FAINTEST = 0.02
"""Where evidence is inverted, it is first raised to this share of the strongest."""


@dataclass(frozen=True, eq=False)
class Counts:
    """Trials and positive choices, as [level, side], at rising levels other than a true zero."""

    levels: Floats
    trials: Floats
    positive: Floats
    link: Link
    falling: bool

    def drawn(self, random: np.random.Generator) -> "Counts":
        """With each level's trials drawn again, with replacement."""
        rates = self.positive / np.maximum(self.trials, 1)
        positive = random.binomial(self.trials.astype(np.int64), rates)
        return replace(self, positive=positive.astype(float))

    def evidence(self, total: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        """The evidence and its standard error in each of the sets of levels that `total` sums."""
        trials, positive = total(self.trials), total(self.positive)
        z, variance = self._scores(trials, positive)
        # A set that has only one side is measured from the overall bias.
        bias = self._scores(self.trials.sum(axis=0), self.positive.sum(axis=0))[0].mean()
        share = (trials > 0) / np.maximum((trials > 0).sum(axis=1, keepdims=True), 1)
        return (share * (z - bias)) @ [-1.0, 1.0], np.sqrt((share**2 * variance).sum(axis=1))

    def _scores(self, trials: Floats, positive: Floats) -> tuple[Floats, Floats]:
        n = np.maximum(trials, 1)
        least = np.minimum(0.5 / n, 0.25)
        rates = np.clip(positive / n, least, 1 - least)
        z = self.link.quantile(rates)
        return z, rates * (1 - rates) / n * np.exp(-2 * self.link.log_pdf(z))


Estimated = tuple[Floats, float]
"""The evidence at each level, and how many free values that is worth."""


def monotone(values: Floats, weights: Floats | None, falling: bool) -> Floats:
    from scipy.optimize import isotonic_regression

    return np.maximum(isotonic_regression(values, weights=weights, increasing=not falling).x, 0)


def by_level(counts: Counts) -> Estimated:
    evidence = counts.evidence(lambda part: part)[0]
    curve = monotone(evidence, counts.trials.sum(axis=1), counts.falling)
    return curve, len(np.unique(curve))


def usual_window(trials: float) -> int:
    return int(min(5000, max(150, round(trials / 10))))


def rolling(counts: Counts, window: int, smoothing: float) -> Callable[[Counts], Estimated]:
    """The estimator for these levels. A window grows by a level on each side until it is full."""
    from scipy.ndimage import gaussian_filter1d
    from scipy.special import ndtr

    levels = len(counts.levels)
    place = np.arange(levels)
    before = np.append(0, np.cumsum(counts.trials.sum(axis=1)))
    starts = np.maximum(place[:, None] - place, 0)
    ends = np.minimum(place[:, None] + place + 1, levels)
    reach = (before[ends] - before[starts] >= min(window, before[-1])).argmax(axis=1)
    start, end = starts[place, reach], ends[place, reach]
    sd = max(smoothing * levels, 1e-3)
    # The trace of the smoother, and one more for the two ends, whose values are repeated.
    diagonal = ndtr((end - 0.5 - place) / sd) - ndtr((start - 0.5 - place) / sd)
    free = min(float((diagonal / (end - start)).sum()) + 1, levels)

    def total(part: Floats) -> Floats:
        sums = np.vstack([np.zeros(2), np.cumsum(part, axis=0)])
        return np.asarray(sums[end] - sums[start])

    def estimate(counts: Counts) -> Estimated:
        evidence = counts.evidence(total)[0]
        noise = 1 / np.maximum(evidence, FAINTEST * max(evidence.max(), 1e-9))
        noise = monotone(noise, None, not counts.falling)
        return 1 / gaussian_filter1d(noise, sd, mode="nearest"), free

    return estimate


def bin_sums(counts: Counts, edges: Floats) -> tuple[Mask, Callable[[Floats], Floats]]:
    """Which bins hold trials, and a function that sums the levels in each of those."""
    member = np.digitize(counts.levels, edges[1:-1]) == np.arange(len(edges) - 1)[:, None]
    filled = member.any(axis=1)
    return filled, (1.0 * member[filled]).__matmul__


def binned(
    counts: Counts, bins: int, quantiles: bool, from_zero: bool
) -> Callable[[Counts], Estimated]:
    """A smooth line through the bins' midpoints, or through a bin's only level."""
    from scipy.interpolate import PchipInterpolator

    levels, shares = counts.levels, np.linspace(0, 1, bins + 1)
    edges = np.quantile(levels, shares) if quantiles else levels[0] + np.ptp(levels) * shares
    filled, total = bin_sums(counts, edges)
    middles = (edges[:-1] + edges[1:])[filled] / 2
    sizes = total(np.ones(len(levels)))
    middles = np.where(sizes == 1, total(levels), middles)
    if len(middles) < 2:
        raise Refusal("There are too few magnitudes for bins.")
    inside = np.clip(levels, middles[0], middles[-1])

    def estimate(counts: Counts) -> Estimated:
        values = monotone(counts.evidence(total)[0], total(counts.trials.sum(1)), counts.falling)
        line = PchipInterpolator(middles, values)
        curve = line(inside) + line(inside, 1) * (levels - inside)
        if from_zero and curve[0] <= 0:
            curve = np.where(levels < inside, values[0] * levels / middles[0], curve)
        return np.maximum(curve, 0), len(np.unique(values))

    return estimate
