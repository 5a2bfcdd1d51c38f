"""The EZ equations (Wagenmakers, van der Maas & Grasman, 2007): a, v and ter from moments."""

import numpy as np

from chronofit.core.arrays import Floats, Mask

FEWEST = 10


def invert(chance: Floats, mean: Floats, variance: Floats) -> Floats:
    """Rows a, v and ter, with s = 1, from the upper response's probability and moments."""
    chance = np.where(np.abs(chance - 0.5) < 1e-4, 0.5001, chance)
    logit = np.log(chance / (1 - chance))
    fourth_power = logit * (logit * chance * (chance - 1) + chance - 0.5) / variance
    v = np.sign(logit) * fourth_power**0.25
    a = logit / v
    return np.array([a, v, mean - a / (2 * v) * np.tanh(logit / 2)])


def upper_share(upper: Mask) -> float:
    """Half a trial is moved where all responses are the same."""
    return float(np.clip(upper.sum(), 0.5, len(upper) - 0.5) / len(upper))


def rough(seconds: Floats, upper: Mask) -> Floats:
    """a, v and ter as a start. Extreme times are pulled in, so that outliers cannot spoil it."""
    times = np.sort(seconds)
    times = np.clip(times, times[len(times) // 20], times[-1 - len(times) // 25])
    variance = max(float(times.var()), 1e-4)
    return invert(np.array(upper_share(upper)), times.mean(), np.array(variance))
