"""Axes and layers that the stopping analyses share."""

from collections.abc import Sequence

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.figures import STOP_COLOUR, Axis, Colour, Layer, layer
from chronofit.inference.statistics import mean_of, wilson

DELAY = Axis("Signal delay", "ms")
CUMULATIVE = Axis("Share of RTs below", span=(0, 1))
RESPOND = Axis("P(respond | stop)", span=(0, 1))
MOST_STEPS = 200
MOST_DELAYS_SHOWN = 25


def rt_axis(*samples: Floats, name: str = "Response time") -> Axis:
    """Opens on the bulk of the RTs, so that one stray does not squeeze the rest."""
    low, first, third, high = np.quantile(np.concatenate(samples), [0, 0.25, 0.75, 1])
    reach = 4 * (third - first) or 1.0
    return Axis(name, "ms", span=(max(low, first - reach), max(min(high, third + reach), low + 1)))


def share_below(sample: Floats, x: Floats) -> Floats:
    """The empirical CDF."""
    return np.searchsorted(np.sort(sample), x, side="right") / len(sample)


def cdf_steps(label: str, sample: Floats, colour: Colour) -> Layer:
    x = np.unique(sample)
    x = x[np.unique(np.linspace(0, len(x) - 1, MOST_STEPS).round().astype(int))]
    return layer("steps", label, np.r_[x[0], x], np.r_[0, share_below(sample, x)], colour)


def violation_band(x: Floats, lowest: Floats, go: Floats) -> Layer:
    """Shades where the lowest failed-stop CDF lies under the go CDF."""
    near = np.convolve(lowest < go, [1, 1, 1])[1:-1] > 0
    lower = np.where(near, np.minimum(lowest, go), np.nan)
    needed = near | np.r_[False, near[:-1]]
    interval = lower[needed], go[needed]
    return layer("band", "Below the go CDF", x[needed], go[needed], "alert", interval=interval)


def inhibition_points(delay_ms: Floats, rt_ms: Floats) -> Layer:
    """P(respond) with Wilson's intervals, at each delay or, if there are many, in 50 ms bins."""
    _, which, n = np.unique(delay_ms, return_inverse=True, return_counts=True)
    if len(n) > MOST_DELAYS_SHOWN:
        _, which, n = np.unique(delay_ms // 50, return_inverse=True, return_counts=True)
    x, p = np.bincount(which, delay_ms) / n, np.bincount(which, np.isfinite(rt_ms)) / n
    return layer("points", "Observed", x, p, STOP_COLOUR, interval=wilson(p, n.astype(float)))


def means_with_intervals(
    label: str, x: Floats, samples: Sequence[Floats], colour: Colour
) -> list[Layer]:
    """Joined means with 95% intervals, one sample for each x."""
    means = [mean_of(sample) for sample in samples]
    y = np.array([mean.estimate for mean in means])
    lower, upper = np.array([mean.interval for mean in means]).reshape(-1, 2).T
    known = np.isfinite(x + y)
    return [
        layer("line", label, x[known], y[known], colour, legend=False),
        layer("points", label, x[known], y[known], colour, interval=(lower[known], upper[known])),
    ]
