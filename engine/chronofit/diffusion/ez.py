"""EZ (Wagenmakers, van der Maas and Grasman, 2007): a, v and ter from three statistics."""

from math import nan

import numpy as np

from chronofit.arrays import Floats, Mask
from chronofit.diffusion.choices import Choices
from chronofit.fitting.fitted import NOT_DETERMINED
from chronofit.fitting.inference import Z95
from chronofit.fitting.layout import Parameter
from chronofit.results import Estimate

NAMES = ("a", "v", "ter")
FEWEST = 10


def invert(chance: Floats, mean: Floats, variance: Floats) -> Floats:
    """Rows a, v and ter, with s = 1, from the upper response's probability and moments."""
    chance = np.where(np.abs(chance - 0.5) < 1e-4, 0.5001, chance)
    logit = np.log(chance / (1 - chance))
    fourth_power = logit * (logit * chance * (chance - 1) + chance - 0.5) / variance
    v = np.sign(logit) * fourth_power**0.25
    a = logit / v
    return np.array([a, v, mean - a / (2 * v) * np.tanh(logit / 2)])


def _chance(upper: Mask) -> float:
    """Half a trial is moved where all responses are the same."""
    return float(np.clip(upper.sum(), 0.5, len(upper) - 0.5) / len(upper))


def rough(seconds: Floats, upper: Mask) -> Floats:
    """a, v and ter as a start. Extreme times are pulled in, so that outliers cannot spoil it."""
    times = np.sort(seconds)
    times = np.clip(times, times[len(times) // 20], times[-1 - len(times) // 25])
    variance = max(float(times.var()), 1e-4)
    return invert(np.array(_chance(upper)), times.mean(), np.array(variance))


def estimates(choices: Choices, parameters: dict[str, Parameter]) -> list[Estimate]:
    """For each condition, with standard errors by the delta method.

    Times are those of correct responses, as published; for two responses, those of both.
    """
    factors = np.array([choices.study.noise, choices.study.noise, 1])
    found = []
    for index, condition in enumerate(choices.conditions.names):
        own = (choices.conditions.of_trial == index) & ~choices.censored
        upper, times = choices.upper[own], choices.seconds[own]
        times = times[upper] if choices.study.accuracy else times
        values, errors, flags = np.full(3, nan), np.full(3, nan), [NOT_DETERMINED]
        if len(times) >= FEWEST and np.ptp(times) > 0:
            values, errors = _with_errors(upper, times) * factors
            flags = ["one response only: half a trial was moved"] * bool(
                upper.all() or not upper.any()
            )
            flags += ["ter is negative: look for slow outliers"] * bool(values[2] < 0)
        found += [
            Estimate(
                "ez", name, value, condition, se, value - Z95 * se, value + Z95 * se,
                parameters[name].unit, tuple(flags),
            )
            for name, value, se in zip(NAMES, values.tolist(), errors.tolist(), strict=True)
        ]  # fmt: skip
    return sorted(found, key=lambda item: NAMES.index(item.parameter))


def _with_errors(upper: Mask, times: Floats) -> Floats:
    chance = _chance(upper)
    statistics = np.array([chance, times.mean(), times.var(ddof=1)])
    covariance = np.zeros((3, 3))
    covariance[0, 0] = chance * (1 - chance) / len(upper)
    covariance[1:, 1:] = np.cov(times, (times - times.mean()) ** 2) / len(times)
    steps = np.diag([min(1e-3, chance / 9, (1 - chance) / 9), 1e-4, 1e-4 * statistics[2]])
    above, below = invert(*(statistics + steps).T), invert(*(statistics - steps).T)
    jacobian = (above - below) / (2 * np.diag(steps))
    return np.array([invert(*statistics), np.sqrt(np.diag(jacobian @ covariance @ jacobian.T))])
