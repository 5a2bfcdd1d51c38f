"""One participant's densities, and where each pair of them crosses, by either rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.jit import kernel

PADDING = 3
"""How far, in bandwidths, the default rule's grid reaches past the RTs."""


@dataclass(frozen=True, eq=False)
class Crossed:
    x: Floats
    densities: Floats
    """[level, x]"""
    bandwidth: float
    """Under the classic rule, the mean over levels."""
    used: Floats
    """The crossing that the test uses, for each of `pairs`."""


def pairs(levels: int) -> list[tuple[int, int]]:
    """2-1, 3-1, 3-2, 4-1, ..., counted from zero."""
    return [(later, earlier) for later in range(levels) for earlier in range(later)]


def binned(sample: Floats, x: Floats) -> Floats:
    """Each RT's share, divided linearly between its two neighbours on an even grid."""
    place = np.clip((sample - x[0]) / (x[1] - x[0]), 0, len(x) - 1 - 1e-9)
    left = place.astype(np.int64)
    to_right = place - left
    shares = np.bincount(left, 1 - to_right, len(x)) + np.bincount(left + 1, to_right, len(x))
    return shares / len(sample)


def gaussian(distance: Floats, bandwidth: float) -> Floats:
    return np.asarray(np.exp(-0.5 * (distance / bandwidth) ** 2) / (bandwidth * np.sqrt(2 * np.pi)))


def _smoothed(sample: Floats, x: Floats, bandwidth: float, spacing: float) -> Floats:
    weights = gaussian(np.arange(1.0 - len(x), len(x), dtype=np.float64) * spacing, bandwidth)
    return np.asarray(np.convolve(binned(sample, x), weights, "valid"), dtype=np.float64)


def pooled_sd(samples: Sequence[Floats]) -> float:
    return float(np.concatenate(samples).std(ddof=1))


def grid(samples: Sequence[Floats], bandwidth: float, points: int) -> Floats:
    low, high = min(map(np.min, samples)), max(map(np.max, samples))
    return np.linspace(low - PADDING * bandwidth, high + PADDING * bandwidth, points)


def by_default_rule(samples: Sequence[Floats], bandwidth: float | None, points: int) -> Crossed:
    """One bandwidth for all levels, and the crossing that divides the most probability."""
    _require_spread(samples)
    bandwidth = bandwidth or pooled_sd(samples)
    x = grid(samples, bandwidth, points)
    densities = np.array([_smoothed(sample, x, bandwidth, x[1] - x[0]) for sample in samples])
    if x[0] < 0 < min(map(np.min, samples)):
        # What the kernel spreads below zero is reflected there, which keeps a mixture a mixture.
        wide, x = x, np.linspace(0, x[-1], points)
        densities = np.array([np.interp(x, wide, y) + np.interp(-x, wide, y, 0) for y in densities])
    return Crossed(x, densities, bandwidth, main_crossings(densities[None], x)[0])


@kernel
def main_crossings(densities: Floats, x: Floats) -> Floats:
    """For each study and pair, the sign change at which the difference's integral is largest.

    `densities` is [study, level, x].
    """
    studies, levels, points = densities.shape
    crossings = np.full((studies, levels * (levels - 1) // 2), np.nan)
    for study in range(studies):
        for later in range(levels):
            for earlier in range(later):
                total, largest, after = 0.0, 0.0, 0.0
                for i in range(points):
                    before = after
                    after = densities[study, later, i] - densities[study, earlier, i]
                    if abs(total) > largest and before != 0 and before * after <= 0:
                        largest = abs(total)
                        place = x[i - 1] + (x[i] - x[i - 1]) * before / (before - after)
                        crossings[study, later * (later - 1) // 2 + earlier] = place
                    total += after
    return crossings


def by_classic_rule(samples: Sequence[Floats], bandwidth: float | None, points: int) -> Crossed:
    """As R's fixedpointproperty 1.0 does it, with R 4.2's approximation of the densities."""
    _require_spread(samples)
    x = grid(samples, 0, points)
    bandwidths = [bandwidth or _silverman(sample) for sample in samples]
    densities = np.array([_r_density(*pair, x) for pair in zip(samples, bandwidths, strict=True)])
    rise, fall = _steepest_rises(densities, x).min(), _steepest_rises(-densities, x).max()
    first, last = sorted((rise, fall))
    used = []
    for later, earlier in pairs(len(samples)):
        gap = np.abs(densities[later] - densities[earlier])[first : last + 1]
        used.append(x[first + np.argmin(np.where(gap > 0, gap, np.inf))] if gap.any() else np.nan)
    return Crossed(x, densities, float(np.mean(bandwidths)), np.array(used))


def _steepest_rises(curves: Floats, x: Floats) -> Ints:
    """Interpolation makes neighbouring rises equal but for rounding, which decides in R.

    Where the grid's rounding outweighs the densities', the longest step wins, and else the first
    is taken. That keeps the densities' last bits, which vary by machine, out of the result.
    """
    rises, steps = np.diff(curves, axis=1), np.diff(x)
    top = rises.max(axis=1, keepdims=True)
    decisive = np.abs(rises) * np.spacing(x[1:]) / steps > 2 * np.spacing(np.abs(curves[:, 1:]))
    tied = rises >= top - 1e-9 * np.abs(top)
    by_step = np.where(tied, steps, 0).argmax(axis=1)
    return np.asarray(np.where((decisive & tied).any(axis=1), by_step, tied.argmax(axis=1)))


def _silverman(sample: Floats) -> float:
    sd = float(sample.std(ddof=1))
    spread = min(sd, float(np.ptp(np.quantile(sample, [0.25, 0.75]))) / 1.34) or sd
    return 0.9 * spread * float(len(sample) ** -0.2)


def _r_density(sample: Floats, bandwidth: float, x: Floats) -> Floats:
    size = max(512, 1 << (len(x) - 1).bit_length())
    wide = np.linspace(x[0] - 4 * bandwidth, x[-1] + 4 * bandwidth, size)
    spacing = 2 * (wide[-1] - wide[0]) / (2 * size - 1)
    return np.interp(x, wide, _smoothed(sample, wide, bandwidth, spacing))


def _require_spread(samples: Sequence[Floats]) -> None:
    if not all(map(np.ptp, samples)):
        raise Refusal("All the ignore RTs at one delay are the same, so they have no density.")


def sign_changes(x: Floats, difference: Floats) -> Floats:
    """Every place at which a difference changes sign, rounding noise in empty tails aside."""
    before, after = difference[:-1], difference[1:]
    real = np.maximum(np.abs(before), np.abs(after)) > 1e-9 * np.abs(difference).max()
    at = np.flatnonzero(real & (before != 0) & (before * after <= 0))
    return np.asarray(x[at] + (x[at + 1] - x[at]) * before[at] / (before[at] - after[at]))
