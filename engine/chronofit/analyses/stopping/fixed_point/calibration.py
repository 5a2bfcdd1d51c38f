"""Simulated crossings under the default rule: to calibrate its p, and to judge the design.

A smoothed density is a mean over trials, so its sampling error is close to Gaussian. Drawing
that error directly makes a simulated study cost the same at 60 trials as at 60,000.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chronofit.analyses.stopping.fixed_point.crossings import (
    binned,
    gaussian,
    grid,
    main_crossings,
    pooled_sd,
)
from chronofit.core.arrays import Floats
from chronofit.core.monitor import checkpoint
from chronofit.inference.resampling import batches
from chronofit.inference.statistics import repeated_anova

MOST_POINTS = 256
DRAWS_EACH = 250
"""Simulated for each person. Simulated studies combine them in ever new ways."""
LIGHTEST, HEAVIEST = 0.2, 0.8
"""The weights of the slow component in the mixtures that judge a design."""


class Null(NamedTuple):
    """One person's RTs, and the exact mixture that is nearest to them, as shares of a grid."""

    x: Floats
    exact: Floats
    observed: Floats
    sizes: Floats
    bandwidth: float


def nearest_mixtures(people: Sequence[Sequence[Floats]], bandwidth: float | None) -> list[Null]:
    """In a mixture, each level is the person's mean density plus a weight times one contrast.

    Both the weights and the contrast are estimated with noise, which would make the levels look
    more distinct than they are and hide the rule's bias. So each person's are shrunk towards the
    group's, on a grid of z scores, until they vary only as much as people really do.
    """
    centres = np.array([np.concatenate(person).mean() for person in people])
    sds = np.array([pooled_sd(person) for person in people])
    scores = [
        [(x - at) / sd for x in person] for person, at, sd in zip(people, centres, sds, strict=True)
    ]
    widths = bandwidth / sds if bandwidth else np.ones(len(sds))
    width = float(np.median(widths))
    z = _coarse_grid([np.clip(np.concatenate(person), -5, 8) for person in scores], width)
    shares = np.array([[binned(sample, z) for sample in person] for person in scores])
    sizes = np.array([[len(sample) for sample in person] for person in people], dtype=np.float64)

    means = shares @ z
    means -= means.mean(axis=1, keepdims=True)
    freedom = sizes.shape[1] - 1
    weights = _shrunk(means, np.eye(freedom + 1), np.full(len(sds), freedom), sizes.mean(axis=1))
    weights -= np.average(weights, axis=1, weights=sizes, keepdims=True)
    pooled = np.einsum("pl,plz->pz", sizes / sizes.sum(axis=1, keepdims=True), shares)
    precision = np.maximum((sizes * weights**2).sum(axis=1), 1e-12)
    contrasts = np.einsum("pl,plz->pz", sizes * weights, shares) / precision[:, None]
    smoother = gaussian(z[:, None] - z, width)
    noise = pooled @ (smoother**2).sum(axis=1) - ((pooled @ smoother) ** 2).sum(axis=1)
    contrasts = _shrunk(contrasts, smoother, noise, precision)
    exact = pooled[:, None] + weights[:, :, None] * contrasts[:, None]
    return [
        Null(centres[at] + sds[at] * z, exact[at], shares[at], sizes[at], widths[at] * sds[at])
        for at in range(len(people))
    ]


def _shrunk(rows: Floats, metric: Floats, noise: Floats, precision: Floats) -> Floats:
    """Shrinks [person, value] towards the mean, so that the rows vary only as people do.

    A row's error, measured through `metric`, has the squared size e = noise / precision. With v
    the variance between people beyond that, its deviation is scaled by sqrt(v / (v + e))
    (Louis, 1984).
    """
    common = np.average(rows, axis=0, weights=precision)
    spread = precision @ (((rows - common) @ metric) ** 2).sum(axis=1)
    real = max(spread - noise.sum() * (1 - 1 / len(rows)), 0) / precision.sum()
    return np.asarray(
        common + np.sqrt(real / (real + noise / precision))[:, None] * (rows - common)
    )


def null_crossings(null: Null, generator: np.random.Generator) -> Floats:
    """Simulated crossings of an exact mixture: [draw, pair]."""
    return _draw(*null, generator)


def design_crossings(
    samples: Sequence[Floats],
    go_ms: Floats,
    means_ms: Floats,
    bandwidth: float | None,
    generator: np.random.Generator,
) -> tuple[Floats, Floats]:
    """For mixtures of the go RTs with a slower copy, and for plain shifts of them.

    Both have the person's trial counts, and the differences between levels of `means_ms`.
    """
    sizes = np.array([len(sample) for sample in samples], dtype=np.float64)
    base = go_ms if len(go_ms) >= 20 and np.ptp(go_ms) else _centred(samples)
    gap = max(float(np.ptp(means_ms)), 1e-3) / (HEAVIEST - LIGHTEST)
    weights = LIGHTEST + (means_ms - means_ms.min()) / gap
    width = bandwidth or np.sqrt(base.var() + gap**2 * weights.mean() * (1 - weights.mean()))
    x = _coarse_grid([base, base + gap], width)
    shares = np.outer(1 - weights, binned(base, x)) + np.outer(weights, binned(base + gap, x))
    mixture = _draw(x, shares, shares, sizes, width, generator)
    width = bandwidth or np.sqrt(base.var() + gap**2 * weights.var())
    shares = np.array([binned(base + gap * weight, x) for weight in weights])
    return mixture, _draw(x, shares, shares, sizes, width, generator)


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
    densities = np.empty((DRAWS_EACH, len(sizes), len(x)))
    for level, (chances, size) in enumerate(zip(shares, sizes, strict=True)):
        filled = chances > 0
        loadings = np.sqrt(chances[filled] / size)[:, None] * (
            smoother[filled] - chances @ smoother
        )
        noise = generator.standard_normal((DRAWS_EACH, len(loadings))) @ loadings
        densities[:, level] = centre[level] @ smoother + noise
    return main_crossings(densities, x)


def study_p_values(
    people: Sequence[Floats], studies: int, generator: np.random.Generator
) -> Floats:
    """The corrected ANOVA's p in studies of people drawn with replacement from these."""
    draws = np.array(people)
    p_values = []
    for batch in batches(studies, 200_000 // draws[:, 0].size):
        checkpoint()
        who = generator.integers(len(draws), size=(batch, len(draws)))
        which = generator.integers(DRAWS_EACH, size=who.shape)
        p_values.append(repeated_anova(draws[who, which], corrected=True).p)
    return np.concatenate(p_values)
