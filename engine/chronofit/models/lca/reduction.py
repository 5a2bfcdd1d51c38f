"""The linear reduction under time control: dy = (v - lambda y) dt + sqrt(2) dW.

At time T, evidence from time u weighs exp(-lambda (T - u)). Only ratios decide a choice, so
weights are scaled here to be at most 1, and strong inhibition cannot overflow.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from chronofit.core.arrays import Floats
from chronofit.designs.parameters import Parameter

VARIANCE = 2.0
"""Per second, of the difference of two units that each have a noise of 1."""
ADVANTAGE = Parameter(
    "advantage", "Input advantage", "per s", scale=4.0, time_power=-0.5, design=None, folded=False,
    help="A unit's input minus the first unit's. By default it follows any stimulus column.",
)  # fmt: skip


def weight(net_leak: ArrayLike, time: ArrayLike, end: ArrayLike) -> Floats:
    """Of evidence at this time, for a choice at `end`."""
    leak, inhibition = np.maximum(net_leak, 0), np.minimum(net_leak, 0)
    return np.asarray(np.exp(inhibition * time - leak * np.subtract(end, time)))


def gathered(net_leak: ArrayLike, first: ArrayLike, last: ArrayLike, end: ArrayLike) -> Floats:
    """The integral of `weight` from `first` to `last`."""
    length, heaviest = np.subtract(last, first), np.where(np.greater(net_leak, 0), last, first)
    decay = special.exprel(-np.abs(net_leak) * length)
    return np.asarray(weight(net_leak, heaviest, end) * length * decay)


def spread(net_leak: ArrayLike, end: ArrayLike, start_sd: ArrayLike = 0.0) -> Floats:
    """The SD of the difference, in the scale of `weight`."""
    added = VARIANCE * gathered(np.multiply(2, net_leak), 0, end, end)
    return np.asarray(np.sqrt(added + np.multiply(start_sd, weight(net_leak, 0, end)) ** 2))


def reward_weight(kind: str, net_leak: ArrayLike, end: ArrayLike, lead: float = 0.0) -> Floats:
    """What a head start, an input that began `lead` before onset, or an offset of 1 adds."""
    if kind != "input":
        return weight(net_leak, 0 if kind == "start" else end, end)
    before = lead * special.exprel(np.minimum(np.multiply(net_leak, -lead), 30))
    return np.asarray(gathered(net_leak, 0, end, end) + before * weight(net_leak, 0, end))
