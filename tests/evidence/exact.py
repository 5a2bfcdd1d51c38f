"""ReMeta's likelihood of choices and ratings by adaptive quadrature, sharing no code with ours."""

import numpy as np
from scipy import integrate, optimize, special


def _lognormal_cdf(value, mode, sd):
    ratio = (sd / mode) ** 2
    x = optimize.brentq(lambda x: x**3 * (x - 1) - ratio, 1, 2 + ratio**0.25, xtol=1e-14)
    return special.ndtr(np.log(value / (mode * x)) / np.sqrt(np.log(x)))


def log_likelihood(
    x, choice, rating, noise, bias, meta_noise, criteria, source="report", overrate=1.0
):
    """`choice` is 0 or 1, and ratings count from 0."""
    criteria = np.clip(criteria, 1e-15, 1 - 1e-15)
    crossings = noise * special.ndtri((1 + criteria) / 2) / overrate
    mean = np.where(np.asarray(choice) > 0, 1, -1) * (np.asarray(x) + bias)
    kinds, counts = np.unique(np.column_stack([mean, rating]), axis=0, return_counts=True)

    def integrand(y):
        if source == "report":
            c = 2 * special.ndtr(overrate * y / noise) - 1
            below = special.betainc(1 + c / meta_noise**2, 1 + (1 - c) / meta_noise**2, criteria)
        elif source == "readout":
            below = _lognormal_cdf(crossings, y, meta_noise)
        else:
            below = 1 - _lognormal_cdf(noise * y / crossings, noise, meta_noise)
        chances = np.diff([0, *below, 1])[kinds[:, 1].astype(int)]
        return (
            chances * np.exp(-0.5 * ((y - kinds[:, 0]) / noise) ** 2) / noise / np.sqrt(2 * np.pi)
        )

    end = mean.max() + 9 * noise
    steps = crossings[(crossings > 1e-6) & (crossings < end)]
    chances = integrate.quad_vec(integrand, 0, end, epsabs=1e-12, epsrel=1e-9, points=steps)[0]
    return float(counts @ np.log(chances))


def probit_loglik(x, choice):
    """The maximum over noise and bias."""
    x, sign = np.asarray(x) / np.abs(x).max(), np.where(np.asarray(choice) > 0, 1, -1)
    return -optimize.minimize(
        lambda p: -special.log_ndtr(sign * (p[0] * x + p[1])).sum(), [1, 0]
    ).fun
