"""The likelihood of the ex-Gaussian race (Matzke et al., 2013, 2017, 2019) and its slopes.

With f the go density, G the stop process's survival function, t the delay, and tf and gf the
probabilities that the stop or the go process never starts:

    go response      (1 - gf) f(x)                            go omission   gf
    failed stop      (1 - gf) f(x) (tf + (1 - tf) G(x - t))
    successful stop  gf + (1 - gf) (1 - tf) P(stop + t < go)
"""

from math import erfc, exp, hypot, isnan, log, pi, sqrt

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.jit import kernel

STRAYS = 0.002
"""This share of trials has a response at a random time, so that one stray cannot rule the fit."""
PANELS = 6
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_TAIL_NODES, _TAIL_WEIGHTS = np.polynomial.legendre.leggauss(16)


@kernel
def _exgaussian(x: float, mu: float, sigma: float, tau: float, out: Floats) -> None:
    """Row 0 is the density and row 1 the survival, each then with its slopes by mu, sigma, tau."""
    z = (x - mu) / sigma
    normal, w = exp(-z * z / 2) / sqrt(2 * pi), sigma / tau - z
    if w < 25:
        tail = exp(sigma / tau * (sigma / tau / 2 - z)) * erfc(w / sqrt(2)) / 2
    else:
        tail = normal / w * (1 - 1 / w**2 + 3 / w**4 - 15 / w**6)  # Mills' ratio.
    by_sigma = tail * sigma / tau**2 - normal / tau
    by_tau = (normal - tail * w) * sigma / tau**2
    out[0, 0], out[0, 1] = tail / tau, (tail / tau - normal / sigma) / tau
    out[0, 2], out[0, 3] = (by_sigma - normal * z / sigma) / tau, (by_tau - tail / tau) / tau
    out[1, 0], out[1, 1] = erfc(z / sqrt(2)) / 2 + tail, tail / tau
    out[1, 2], out[1, 3] = by_sigma, by_tau


@kernel
def _stop_nodes(mu: float, sigma: float, tau: float) -> Floats:
    """A row for each node of an integral over stop times: its time, its mass and three slopes."""
    found, stop = np.zeros((2 * PANELS * len(_NODES), 5)), np.zeros((2, 4))
    for panel in range(2 * PANELS):
        low, width = mu + (2 * panel - PANELS) * sigma, 2 * sigma
        if panel >= PANELS:
            width = tau / 4 * 2.0 ** (panel - PANELS)
            low = mu + PANELS * sigma + width - tau / 4
        for node in range(len(_NODES)):
            row = panel * len(_NODES) + node
            found[row, 0] = low + width * (1 + _NODES[node]) / 2
            _exgaussian(found[row, 0], mu, sigma, tau, stop)
            for i in range(4):
                found[row, 1 + i] = width * _WEIGHTS[node] / 2 * stop[0, i]
    return found


@kernel
def _stop_wins(delay: float, values: Floats, nodes: Floats, go: Floats, slopes: Floats) -> float:
    """The integral of the stop density times the go survival, and its slopes by the six times."""
    total = 0.0
    for row in range(len(nodes)):
        _exgaussian(nodes[row, 0] + delay, values[0], values[1], values[2], go)
        total += nodes[row, 1] * go[1, 0]
        for i in range(3):
            slopes[i] += nodes[row, 1] * go[1, 1 + i]
            slopes[3 + i] += nodes[row, 2 + i] * go[1, 0]
        if go[1, 0] < 1e-16:
            break
    return total


@kernel
def race_terms(
    values: Floats, rt_ms: Floats, delay_ms: Floats, stray: float
) -> tuple[Floats, Floats]:
    """Each trial's log-likelihood, and its slopes as [trial, parameter].

    `values` is go mu, sigma and tau, the same for stopping, tf and gf. A go trial's delay is NaN,
    as is a missing response's RT. `stray` is the density of a stray RT.
    """
    tf, gf = values[6], values[7]
    terms, slopes = np.zeros(len(rt_ms)), np.zeros((len(rt_ms), 8))
    go, stop = np.zeros((2, 4)), np.zeros((2, 4))
    nodes = _stop_nodes(values[3], values[4], values[5])
    for trial in range(len(rt_ms)):
        x, delay, own = rt_ms[trial], delay_ms[trial], slopes[trial]
        if isnan(x):
            wins = 0.0 if isnan(delay) else _stop_wins(delay, values, nodes, go, own)
            for i in range(6):
                own[i] *= (1 - gf) * (1 - tf)
            own[6], own[7] = -(1 - gf) * wins, 1 - (1 - tf) * wins
            chance, floor = gf + (1 - gf) * (1 - tf) * wins, 1e-9
        else:
            _exgaussian(x, values[0], values[1], values[2], go)
            unstopped = 1.0
            if not isnan(delay):
                _exgaussian(x - delay, values[3], values[4], values[5], stop)
                unstopped = tf + (1 - tf) * stop[1, 0]
                own[6] = (1 - gf) * go[0, 0] * (1 - stop[1, 0])
                for i in range(3):
                    own[3 + i] = (1 - gf) * go[0, 0] * (1 - tf) * stop[1, 1 + i]
            for i in range(3):
                own[i] = (1 - gf) * go[0, 1 + i] * unstopped
            own[7] = -go[0, 0] * unstopped
            chance, floor = (1 - gf) * go[0, 0] * unstopped, STRAYS * stray
        total = (1 - STRAYS) * max(chance, 0.0) + floor
        terms[trial] = log(total)
        for i in range(8):
            own[i] *= (1 - STRAYS) / total
    return terms, slopes


def response_chances(values: Floats, kinds: Floats) -> Floats:
    """The chance of a response before the fast cut-off, after the slow one, and after the deadline.

    `kinds` is [kind of trial, delay and those three times], and the result is [those three, kind,
    the chance and then its slopes]. A slow cut-off past the deadline is at the deadline. Each is
    a Gauss-Legendre sum over the limit's far side, which is mapped onto (0, 1) by an exponential.
    """
    delay_ms, low_ms, high_ms, deadline_ms = kinds.T
    limits_ms = np.array([low_ms, np.minimum(high_ms, deadline_ms), deadline_ms])
    side, kind = np.nonzero(np.isfinite(limits_ms))
    scale_ms = np.array([-1.5, 2, 2])[side, None] * hypot(values[1], values[2])
    rt_ms = limits_ms[side, kind, None] - scale_ms * np.log((1 - _TAIL_NODES) / 2)
    terms, slopes = race_terms(values, rt_ms.ravel(), delay_ms[kind].repeat(rt_ms.shape[1]), 1e-300)
    masses = np.exp(terms).reshape(rt_ms.shape) * abs(scale_ms) * _TAIL_WEIGHTS / (1 - _TAIL_NODES)
    factors = np.column_stack([np.ones(len(terms)), slopes]).reshape(*rt_ms.shape, 9)
    chances = np.zeros((3, len(kinds), 9))
    chances[side, kind] = np.einsum("ln,lnp->lp", masses, factors)
    return chances
