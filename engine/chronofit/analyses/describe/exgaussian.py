"""Maximum-likelihood ex-Gaussian fits to many samples at once, by Newton's method.

With x standardised, a = 1 / sigma, k = sigma / tau, c = mu / sigma + k and z = a x - c,

    log f(x) = log a + log k - k z - k^2 / 2 + log Phi(z)
    F(x)     = Phi(z + k) - exp(-k z - k^2 / 2) Phi(z)

Only log Phi(z) needs a pass over the sample, and z is linear in a and c. Where screening or a
deadline cut the sample, each density is divided by F(high) - F(low).
"""

from math import erfc, exp, inf, isfinite, log, pi, sqrt

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import kernel

FEWEST_RESPONSES = 40
MOST_STEPS, MOST_HALVINGS = 60, 30
SETTLED = 1e-4
"""A last step is taken unchecked if it promises less than this in the log-likelihood."""
LARGEST_K, LARGEST_A, LARGEST_TAU = 8.0, 60.0, 10.0
"""Beyond these, tau is as good as 0, sigma is as good as 0, and the tail was cut away."""
STEP = 1e-4
INSIDE, AT_LIMIT, UNKNOWN = 0, 1, 2


@kernel
def _log_kept(a: float, c: float, k: float, low: float, high: float) -> float:
    share = 0.0
    for sign, x in ((1.0, high), (-1.0, low)):
        z = min(max(a * x - c, -30.0), 1e6)
        tail = exp(-k * z - k * k / 2) * erfc(-z / sqrt(2))
        share += sign * (erfc(-(z + k) / sqrt(2)) - tail) / 2
    return log(max(share, 1e-300))


@kernel
def _evaluate(
    x: Floats, low: float, high: float, at: Floats, gradient: Floats, hessian: Floats
) -> float:
    """The mean log-likelihood at (a, c, k). Fills in its gradient and Hessian."""
    a, c, k = at[0], at[1], at[2]
    total, product, r0, r1, w0, w1, w2 = 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for value in x:
        z = a * value - c
        if z > 7:
            continue
        if z < -20:
            ratio = -z - 1 / z
            total -= z * z / 2 + log(ratio * sqrt(2 * pi))
        else:
            cdf = erfc(-z / sqrt(2)) / 2
            ratio = exp(-z * z / 2) / (sqrt(2 * pi) * cdf)
            product *= cdf
            if product < 1e-200:
                total, product = total + log(product), 1.0
        weight = ratio * (ratio + z)
        r0, r1 = r0 + ratio, r1 + ratio * value
        w0, w1, w2 = w0 + weight, w1 + weight * value, w2 + weight * value * value
    n = len(x)
    gradient[0], gradient[1], gradient[2] = 1 / a + r1 / n, k - r0 / n, 1 / k + c - k
    hessian[0, 0], hessian[1, 1], hessian[2, 2] = -1 / a**2 - w2 / n, -w0 / n, -1 / k**2 - 1
    hessian[1, 0], hessian[2, 0], hessian[2, 1] = w1 / n, 0.0, 1.0
    loglik = log(a * k) + k * c - k * k / 2 + (total + log(product)) / n
    if low == -inf and high == inf:
        return float(loglik)
    for i in range(3):
        for j in range(i + 1):
            for u, v in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                da = STEP * (u * (i == 0) + v * (j == 0))
                dc = STEP * (u * (i == 1) + v * (j == 1))
                dk = STEP * (u * (i == 2) + v * (j == 2))
                kept = _log_kept(a + da, c + dc, k + dk, low, high)
                hessian[i, j] -= u * v * kept / (4 * STEP**2)
                if i == j and u == v:
                    gradient[i] -= u * kept / (4 * STEP)
    return float(loglik - _log_kept(a, c, k, low, high))


@kernel
def _newton_step(gradient: Floats, hessian: Floats, step: Floats) -> float:
    """Solves by LDL', with positive pivots so that the step goes uphill. Gives gradient . step."""
    d0 = max(abs(hessian[0, 0]), 1e-9)
    l10, l20 = -hessian[1, 0] / d0, -hessian[2, 0] / d0
    d1 = max(abs(hessian[1, 1] + l10 * l10 * d0), 1e-9)
    l21 = (-hessian[2, 1] - l20 * l10 * d0) / d1
    d2 = max(abs(hessian[2, 2] + l20 * l20 * d0 + l21 * l21 * d1), 1e-9)
    y0 = gradient[0]
    y1 = gradient[1] - l10 * y0
    y2 = gradient[2] - l20 * y0 - l21 * y1
    step[2] = y2 / d2
    step[1] = y1 / d1 - l21 * step[2]
    step[0] = y0 / d0 - l10 * step[1] - l20 * step[2]
    return float(y0 * y0 / d0 + y1 * y1 / d1 + y2 * y2 / d2)


@kernel
def _maximise(x: Floats, starts: Ints, low: Floats, high: Floats, optima: Floats) -> None:
    """Moves each row of `optima`, (a, c, k), from its start to its maximum, or to NaN."""
    gradient, hessian, step, trial = np.zeros(3), np.zeros((3, 3)), np.zeros(3), np.zeros(3)
    for cell in range(len(optima)):
        at, sample = optima[cell], x[starts[cell] : starts[cell + 1]]
        if not isfinite(at[0]):
            continue
        loglik, done = _evaluate(sample, low[cell], high[cell], at, gradient, hessian), False
        for _ in range(MOST_STEPS):
            done = len(sample) * _newton_step(gradient, hessian, step) / 2 < SETTLED
            # Neither a nor k changes by more than half of itself.
            length, tried = min(1.0, 0.5 / max(abs(step[0]) / at[0], abs(step[2]) / at[2])), -inf
            for _ in range(MOST_HALVINGS):
                for i in range(3):
                    trial[i] = at[i] + length * step[i]
                if done:
                    break
                tried = _evaluate(sample, low[cell], high[cell], trial, gradient, hessian)
                if tried >= loglik:
                    break
                length /= 2
            at[0], at[1], at[2], loglik = trial[0], trial[1], trial[2], tried
            done = done or at[2] > LARGEST_K or at[0] > LARGEST_A
            if done or at[0] * at[2] * LARGEST_TAU < 1:
                break
        if not done:
            at[0] = np.nan


def fit_exgaussians(
    rt_ms: Floats, starts: Ints, low_ms: Floats, high_ms: Floats
) -> tuple[Floats, Ints]:
    """[sample, mu or sigma or tau], and for each sample `INSIDE`, `AT_LIMIT` or `UNKNOWN`.

    Sample i is `rt_ms[starts[i]:starts[i + 1]]`, and could only have RTs between its limits.
    """
    sizes = np.diff(starts)
    sample, divisor = np.repeat(np.arange(len(sizes)), sizes), np.maximum(sizes, 1)
    mean = np.bincount(sample, rt_ms, len(sizes)) / divisor
    x = rt_ms - mean[sample]
    sd = np.sqrt(np.bincount(sample, x * x, len(sizes)) / divisor)
    sd[(sizes < FEWEST_RESPONSES) | (sd < 1e-9)] = np.nan
    x /= sd[sample]
    skewness = np.bincount(sample, x * x * x, len(sizes)) / divisor + 0 * sd
    tau = np.cbrt(np.clip(skewness / 2, 0.1, 0.88))
    sigma = np.sqrt(1 - tau**2)
    optima = np.column_stack([1 / sigma, sigma / tau - tau / sigma, sigma / tau])
    _maximise(x, starts, (low_ms - mean) / sd, (high_ms - mean) / sd, optima)
    a, c, k = optima.T
    mu, sigma, tau = (c - k) / a, 1 / a, 1 / (a * k)
    normal, exponential = k > LARGEST_K, a > LARGEST_A
    values = np.column_stack([mu, np.where(exponential, 0, sigma), tau])
    values[normal] = np.column_stack([mu + tau, np.hypot(sigma, tau), 0 * tau])[normal]
    values *= sd[:, None]
    values[:, 0] += mean
    return values, np.select([np.isnan(values[:, 0]), normal | exponential], [UNKNOWN, AT_LIMIT])


def warm() -> None:
    rt_ms = 400 + np.arange(50.0) ** 1.5
    fit_exgaussians(rt_ms, np.array([0, 50]), np.full(1, -inf), np.full(1, inf))
