"""Exact draws from the diffusion process, with no time steps.

The process leaves the largest interval that is centred on it and fits between the boundaries,
again and again, until it leaves at a boundary: twice on average (Tuerlinckx et al., 2001). The
side and the time of such an exit are independent. For half-width r the time is r^2 times a draw
from J*(1, |v| r), by the alternating series of Devroye (2009) and Polson, Scott and Windle (2013).
"""

import math

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.core.jit import kernel
from chronofit.core.monitor import checkpoint

SEAM = 0.64
"""Where the short-time series gives way to the long-time one."""
AT_ONCE = 200_000


def draw(values: Floats, random: np.random.Generator) -> tuple[Floats, Mask]:
    """A time in seconds and a boundary for each column of the seven parameters, with s = 1."""
    seconds, upper = np.empty(values.shape[1]), np.empty(values.shape[1], dtype=bool)
    for start in range(0, len(seconds), AT_ONCE):
        checkpoint()
        part = slice(start, start + AT_ONCE)
        _draw(np.ascontiguousarray(values[:, part]), random, seconds[part], upper[part])
    return seconds, upper


@kernel
def _draw(values: Floats, random: np.random.Generator, seconds: Floats, upper: Mask) -> None:
    for trial in range(len(seconds)):
        a = values[0, trial]
        v = values[1, trial] + values[4, trial] * random.standard_normal()
        place = a * (values[2, trial] + values[5, trial] * (random.random() - 0.5))
        t = values[3, trial] + values[6, trial] * (random.random() - 0.5)
        while 0 < place < a:
            reach = min(place, a - place)
            t += reach * reach * _exit_time(abs(v) * reach, random)
            if random.random() * (1 + math.exp(-2 * v * reach)) < 1:
                place = a if place >= a / 2 else 2 * place
            else:
                place = 0.0 if place <= a / 2 else place - reach
        seconds[trial], upper[trial] = t, place > 0


@kernel
def _exit_time(drift: float, random: np.random.Generator) -> float:
    """From the middle of (-1, 1). The proposal is the first term of each series."""
    rate = math.pi**2 / 8 + drift * drift / 2
    late = math.pi / (2 * rate) * math.exp(-rate * SEAM)
    # For strong drift the early part is proposed whole, and then cut at the seam. For weak drift
    # it is proposed without the drift, which is then applied by rejection.
    strong = drift > 1.0
    early = 2 * math.exp(-drift) if strong else 2 * math.erfc(1 / math.sqrt(2 * SEAM))
    while True:
        if random.random() * (late + early) < late:
            t = SEAM + random.standard_exponential() / rate
            decay = math.pi**2 * t / 2
        else:
            t = _inverse_gaussian(1 / drift, random) if strong else _early_levy(random)
            if t > SEAM or (not strong and random.standard_exponential() < drift * drift * t / 2):
                continue
            decay = 2 / t
        level, total, n = random.random(), 1.0, 1
        if level < 0.99:  # The series never falls below 1 - 3 exp(-4 / SEAM).
            return t
        while True:
            total -= (2 * n + 1) * math.exp(-n * (n + 1) * decay)
            if level <= total:
                return t
            total += (2 * n + 3) * math.exp(-(n + 1) * (n + 2) * decay)
            if level > total:
                break
            n += 2


@kernel
def _inverse_gaussian(mean: float, random: np.random.Generator) -> float:
    """With shape 1 (Michael, Schucany and Haas, 1976)."""
    half = mean * random.standard_normal() ** 2 / 2
    ratio = 1 + half + math.sqrt(half * (2 + half))
    return mean / ratio if random.random() * (1 + ratio) < ratio else mean * ratio


@kernel
def _early_levy(random: np.random.Generator) -> float:
    """1 / Z^2 for a normal Z, given that this is below the seam."""
    while True:
        excess = random.standard_exponential()
        if excess * excess * SEAM <= 2 * random.standard_exponential():
            return SEAM / (1 + SEAM * excess) ** 2
