"""Simulated crossings under the default rule: to calibrate its p, and to judge the design.

A smoothed density is a mean over trials, so its sampling error is close to Gaussian. Drawing
that error directly makes a simulated study cost the same at 60 trials as at 60,000.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chronofit.arrays import Floats
from chronofit.fitting.inference import repeated_anova
from chronofit.fitting.resampling import batches
from chronofit.monitor import checkpoint
from chronofit.stopping.fixed_point.crossings import (
    binned,
    gaussian,
    grid,
    main_crossings,
    pooled_sd,
)

MOST_POINTS = 256
OWN_DRAWS = 250
"""Simulated for each person. Simulated studies combine them in ever new ways."""
LIGHTEST, HEAVIEST = 0.2, 0.8
"""The weights of the slow component in the mixtures that judge a design."""


class Simulated(NamedTuple):
    """Each is [draw, pair]."""

    null: Floats
    """The person's own RTs, made into an exact mixture."""
    mixture: Floats
    """Mixtures of their go RTs and a slower copy, with the group's mean RTs."""
    shift: Floats
    """Their go RTs shifted whole, with the same means."""


def mean_patterns(people: Sequence[Sequence[Floats]]) -> Floats:
    """Each person's mean RT by level, centred, with its noise shrunk away towards the group's.

    Under a mixture the means are linear in the weights, so this is the pattern of the weights.
    Noise left in would make levels that hardly differ look distinct, and hide their bias.
    """
    means = np.array([[sample.mean() for sample in own] for own in people])
    noise = np.array([[sample.var(ddof=1) / len(sample) for sample in own] for own in people])
    means -= means.mean(axis=1, keepdims=True)
    common = means.mean(axis=0)
    n, k = means.shape
    spread = ((means - common) ** 2).sum() / (max(1, n - 1) * (k - 1))
    kept = np.sqrt(max(0, 1 - noise.mean() / spread)) if spread > 0 else 0
    return np.asarray(common + kept * (means - common))


def simulate_person(
    samples: Sequence[Floats],
    go_ms: Floats,
    pattern: Floats,
    common: Floats,
    bandwidth: float | None,
    generator: np.random.Generator,
) -> Simulated:
    """`pattern` is this person's row of `mean_patterns`, and `common` the mean of all rows."""
    sizes = np.array([len(sample) for sample in samples])
    width = bandwidth or pooled_sd(samples)
    x = _coarse_grid(samples, width)
    shares = np.array([binned(sample, x) for sample in samples])
    line = np.column_stack([np.ones(len(pattern)), pattern]) * np.sqrt(sizes)[:, None]
    exact = line @ np.linalg.lstsq(line, shares * np.sqrt(sizes)[:, None])[0]
    null = _draw(x, exact / np.sqrt(sizes)[:, None], shares, sizes, width, generator)

    base = go_ms if len(go_ms) >= 20 and np.ptp(go_ms) else _centred(samples)
    gap = max(float(np.ptp(common)), 1e-3) / (HEAVIEST - LIGHTEST)
    weights = LIGHTEST + (common - common.min()) / gap
    mean_weight = weights.mean()
    width = bandwidth or np.sqrt(base.var() + gap**2 * mean_weight * (1 - mean_weight))
    x = _coarse_grid([base, base + gap], width)
    shares = np.outer(1 - weights, binned(base, x)) + np.outer(weights, binned(base + gap, x))
    mixture = _draw(x, shares, shares, sizes, width, generator)
    width = bandwidth or np.sqrt(base.var() + gap**2 * weights.var())
    shares = np.array([binned(base + gap * weight, x) for weight in weights])
    return Simulated(null, mixture, _draw(x, shares, shares, sizes, width, generator))


def _centred(samples: Sequence[Floats]) -> Floats:
    return np.concatenate([sample - sample.mean() for sample in samples])


def _coarse_grid(samples: Sequence[Floats], bandwidth: float) -> Floats:
    ends = grid(samples, bandwidth, 2)
    return grid(samples, bandwidth, int(min(4 * np.ptp(ends) / bandwidth + 2, MOST_POINTS)))


def _draw(
    x: Floats,
    centre: Floats,
    shares: Floats,
    sizes: Floats,
    bandwidth: float,
    generator: np.random.Generator,
) -> Floats:
    """Crossings of `centre` plus the multinomial error of drawing `sizes` trials from `shares`."""
    checkpoint()
    smoother = gaussian(x[:, None] - x, bandwidth)
    densities = np.empty((OWN_DRAWS, len(sizes), len(x)))
    for level, (own, size) in enumerate(zip(shares, sizes, strict=True)):
        filled = own > 0
        loadings = np.sqrt(own[filled] / size)[:, None] * (smoother[filled] - own @ smoother)
        noise = generator.standard_normal((OWN_DRAWS, len(loadings))) @ loadings
        densities[:, level] = centre[level] @ smoother + noise
    return main_crossings(densities, x)


def study_p_values(
    people: Sequence[Floats], studies: int, generator: np.random.Generator
) -> Floats:
    """The corrected ANOVA's p in studies of people drawn with replacement from these."""
    draws = np.array(people)
    found = []
    for batch in batches(studies, 200_000 // draws[:, 0].size):
        checkpoint()
        who = generator.integers(len(draws), size=(batch, len(draws)))
        which = generator.integers(OWN_DRAWS, size=who.shape)
        found.append(repeated_anova(draws[who, which], corrected=True).p)
    return np.concatenate(found)
