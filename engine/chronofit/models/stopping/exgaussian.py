"""The ex-Gaussian distribution, and the chance that one such time comes before another.

With z = (x - mu) / sigma, k = sigma / tau and T = exp(k^2 / 2 - z k) Phi(z - k),

    density  f = T / tau          CDF  F = Phi(z) - T

A distribution is given as three arrays, of mu, sigma and tau, with a value for each time.
"""

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.jit import vector_kernel
from chronofit.core.vector_math import exp, scaled_tail

ExGaussian = tuple[Floats, Floats, Floats]

DENSITY, CDF = 0, 4
"""Rows of what `curves` gives. Each is followed by its derivatives by mu, sigma and tau."""
PEAK = 0.3989422804014327
"""phi(0)"""
SIGMAS, TAUS = 4.8, 12.0
"""How far the Gaussian and the exponential part reach."""
MOST_PANELS = 8
_LEGENDRE = np.polynomial.legendre.leggauss(8)
_NODES = (2 * np.arange(MOST_PANELS)[:, None] + 1 + _LEGENDRE[0]).ravel()
_WEIGHTS = np.tile(_LEGENDRE[1], MOST_PANELS)
"""For panels of width 2, side by side from 0."""


@vector_kernel
def _at(x: float, mu: float, sigma: float, tau: float) -> tuple[float, ...]:
    by_sigma, rate = 1 / sigma, 1 / tau
    z, k = (x - mu) * by_sigma, sigma * rate
    gaussian = exp(-z * z / 2)
    beyond_z, beyond_k = gaussian * scaled_tail(abs(z)), gaussian * scaled_tail(abs(k - z))
    exponential = exp(min(k * (k / 2 - z), 0.0))
    tail = beyond_k if k > z else exponential - beyond_k
    phi, density = PEAK * gaussian, tail * rate
    cdf_by_sigma, cdf_by_tau = (phi - tail * k) * rate, (tail * (k - z) - phi) * k * rate
    return (
        density,
        (density - phi * by_sigma) * rate,
        -(cdf_by_sigma + phi * z * by_sigma) * rate,
        -(cdf_by_tau + density) * rate,
        (1 - beyond_z if z > 0 else beyond_z) - tail,
        -density,
        cdf_by_sigma,
        cdf_by_tau,
    )


@vector_kernel
def curves(time: Floats, mu: Floats, sigma: Floats, tau: Floats) -> Floats:
    """[row, time]: see `DENSITY` and `CDF`."""
    out = np.empty((8, len(time)))
    for i in range(len(time)):
        at = _at(time[i], mu[i], sigma[i], tau[i])
        out[0, i], out[1, i], out[2, i], out[3, i] = at[0], at[1], at[2], at[3]
        out[4, i], out[5, i], out[6, i], out[7, i] = at[4], at[5], at[6], at[7]
    return out


@vector_kernel
def curve(time: Floats, values: Floats, cell: Ints, cumulative: bool) -> Floats:
    """The density or the CDF alone. `values` is [mu or sigma or tau, cell]."""
    out, first = np.empty(len(time)), 0
    while first < len(time):
        c, end = cell[first], first
        while end < len(time) and cell[end] == c:
            end += 1
        mu, sigma, tau = values[0, c], values[1, c], values[2, c]
        if cumulative:
            for i in range(np.uint64(first), np.uint64(end)):
                out[i] = _at(time[i], mu, sigma, tau)[CDF]
        else:
            for i in range(np.uint64(first), np.uint64(end)):
                out[i] = _at(time[i], mu, sigma, tau)[DENSITY]
        first = end
    return out


def overtaken(go: ExGaussian, stop: ExGaussian, size: int) -> Floats:
    """P(S < G) for the first `size` pairs, then its derivatives by go's three and stop's three.

    The difference of the exponential parts is itself exponential, either with go's tau or, negated,
    with stop's, at odds of tau to tau. So G - S is a mixture of two ex-Gaussians.
    """
    spread = np.hypot(go[1][:size], stop[1][:size])
    go_first = curves(stop[0][:size], go[0], spread, go[2])
    stop_first = curves(go[0][:size], stop[0], spread, stop[2])
    return _mixed(go, stop, spread, go_first, stop_first)


@vector_kernel
def _mixed(
    go: ExGaussian, stop: ExGaussian, spread: Floats, go_first: Floats, stop_first: Floats
) -> Floats:
    out = np.empty((7, len(spread)))
    for i in range(len(spread)):
        taus = go[2][i] + stop[2][i]
        of_go, of_stop = go[2][i] / taus, stop[2][i] / taus
        gap = 1 - go_first[CDF, i] - stop_first[CDF, i]
        by_mu = of_go * go_first[DENSITY, i] + of_stop * stop_first[DENSITY, i]
        by_spread = (of_stop * stop_first[CDF + 2, i] - of_go * go_first[CDF + 2, i]) / spread[i]
        out[0, i] = stop_first[CDF, i] + of_go * gap
        out[1, i], out[4, i] = by_mu, -by_mu
        out[2, i], out[5, i] = by_spread * go[1][i], by_spread * stop[1][i]
        out[3, i] = of_stop * gap / taus - of_go * go_first[CDF + 3, i]
        out[6, i] = of_stop * stop_first[CDF + 3, i] - of_go * gap / taus
    return out


@vector_kernel
def overtaken_by(
    time: Floats, wanted: Mask, go: ExGaussian, stop: ExGaussian, go_curves: Floats, ever: Floats
) -> Floats:
    """P(S < G <= time) where it is `wanted`, with the rows of `ever`, which is `overtaken`.

    It is the integral of f_G F_S up to the time, or P(S < G) - P(G > time) plus the integral of
    f_G (1 - F_S) from there on. The one that avoids the steeper rise is summed by Gauss-Legendre.
    """
    out = np.zeros((7, len(wanted)))
    for i in range(len(wanted)):
        if not wanted[i]:
            continue
        mu, sigma, tau = go[0][i], go[1][i], go[2][i]
        stop_mu, stop_sigma, stop_tau = stop[0][i], stop[1][i], stop[2][i]
        low, high, after = max(mu - SIGMAS * sigma, stop_mu - SIGMAS * stop_sigma), time[i], 0.0
        if time[i] > (stop_mu if stop_sigma < sigma else mu):
            low, after = max(mu - SIGMAS * sigma, time[i]), 1.0
            high = min(
                mu + SIGMAS * sigma + TAUS * tau, stop_mu + SIGMAS * stop_sigma + TAUS * stop_tau
            )
            for row in range(7):
                out[row, i] = ever[row, i] + (go_curves[CDF + row, i] if row < 4 else 0.0)
            out[0, i] -= 1
        if not high > low:
            continue
        panels = int(min((high - low) / (5.5 * sigma) + 1, MOST_PANELS))
        half = (high - low) / (2 * panels)
        total = by_mu = by_sigma = by_tau = by_stop_mu = by_stop_sigma = by_stop_tau = 0.0
        for node in range(panels * len(_NODES) // MOST_PANELS):
            at = low + half * _NODES[node]
            going, stopping = _at(at, mu, sigma, tau), _at(at, stop_mu, stop_sigma, stop_tau)
            weight = half * (1 - 2 * after) * _WEIGHTS[node]
            share, mass = weight * (stopping[CDF] - after), weight * going[DENSITY]
            total += share * going[0]
            by_mu += share * going[1]
            by_sigma += share * going[2]
            by_tau += share * going[3]
            by_stop_mu += mass * stopping[CDF + 1]
            by_stop_sigma += mass * stopping[CDF + 2]
            by_stop_tau += mass * stopping[CDF + 3]
        sums = total, by_mu, by_sigma, by_tau, by_stop_mu, by_stop_sigma, by_stop_tau
        for row in range(7):
            out[row, i] += sums[row]
    return out
