"""Classical tests and their JZS Bayes factors."""

from math import nan
from typing import NamedTuple

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats

LEVEL = 0.05
"""Of every test, and one minus the coverage of every interval."""
Z95 = float(special.ndtri(1 - LEVEL / 2))
ROUNDING = 1e-11
MOST_FOR_EXACT = 50


class Mean(NamedTuple):
    """An estimate with its standard error, and the t test of its being zero."""

    estimate: float
    se: float
    df: float

    @property
    def t(self) -> float:
        return self.estimate / self.se if self.se > 0 else nan

    @property
    def p(self) -> float:
        return float(2 * special.stdtr(self.df, -abs(self.t)))

    @property
    def p_above(self) -> float:
        """One-sided: small if the estimate is above zero."""
        return float(special.stdtr(self.df, -self.t))

    @property
    def interval(self) -> tuple[float, float]:
        half = float(special.stdtrit(self.df, 1 - LEVEL / 2)) * self.se
        return self.estimate - half, self.estimate + half


def mean_of(values: Floats) -> Mean:
    """Of the finite values."""
    known = values[np.isfinite(values)]
    if len(known) < 2:
        return Mean(float(known[0]) if len(known) else nan, nan, nan)
    # Equal values can have an SD of rounding errors, against which anything is significant.
    sd = float(known.std(ddof=1)) if np.ptp(known) > ROUNDING * np.abs(known).max() else 0.0
    return Mean(float(known.mean()), sd / len(known) ** 0.5, len(known) - 1)


def difference(first: Floats, second: Floats, *, pooled: bool = False) -> Mean:
    """First minus second, for independent samples: Welch's test, or Student's if `pooled`."""
    a, b = mean_of(first), mean_of(second)
    if pooled:
        squares = a.se**2 * a.df * (a.df + 1) + b.se**2 * b.df * (b.df + 1)
        variance = squares / (a.df + b.df) * (1 / (a.df + 1) + 1 / (b.df + 1))
        return Mean(a.estimate - b.estimate, variance**0.5, a.df + b.df)
    variance = a.se**2 + b.se**2
    df = variance**2 / (a.se**4 / a.df + b.se**4 / b.df) if variance > 0 else nan
    return Mean(a.estimate - b.estimate, variance**0.5, df)


def wilson(shares: Floats, sizes: Floats | float) -> tuple[Floats, Floats]:
    """Wilson's interval for each observed share."""
    prior = Z95**2 / sizes
    middle = (shares + prior / 2) / (1 + prior)
    half = np.sqrt(prior * shares * (1 - shares) + prior**2 / 4) / (1 + prior)
    return middle - half, middle + half


def holm(p: Floats) -> Floats:
    """Adjusted for the number of tests. NaN is no test."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(adjusted, 1))


def signed_rank_p(differences: Floats) -> float:
    """Wilcoxon's one-sided test: small if the differences tend to be above zero."""
    differences = differences[np.abs(differences) > 1e-9]
    n = len(differences)
    statistic = int((np.argsort(np.argsort(np.abs(differences))) + 1)[differences > 0].sum())
    if n > MOST_FOR_EXACT:
        sd = (n * (n + 1) * (2 * n + 1) / 24) ** 0.5
        return float(special.ndtr((n * (n + 1) / 4 - statistic + 0.5) / sd))
    ways = np.r_[1.0, np.zeros(n * (n + 1) // 2)]
    for rank in range(1, n + 1):
        ways[rank:] = ways[rank:] + ways[:-rank]
    return float(ways[statistic:].sum() / 2**n)


class Anova(NamedTuple):
    """One-way repeated measures. Each field has one value for each study."""

    f: Floats
    df1: Floats
    df2: Floats
    p: Floats


def repeated_anova(values: Floats, *, corrected: bool) -> Anova:
    """`values` is [..., person, condition]. `corrected` is by Greenhouse and Geisser."""
    n, k = values.shape[-2:]
    within = values - values.mean(axis=-1, keepdims=True)
    effects = within.mean(axis=-2, keepdims=True)
    residuals = within - effects
    products = residuals.swapaxes(-1, -2) @ residuals
    error = np.trace(products, axis1=-2, axis2=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        f = n * (n - 1) * (effects**2).sum(axis=(-2, -1)) / error
        df1 = error**2 / (products**2).sum(axis=(-2, -1)) if corrected else np.full_like(f, k - 1)
    return Anova(f, df1, df1 * (n - 1), special.fdtrc(df1, df1 * (n - 1), f))


def _g_prior(scale: float, step: float) -> tuple[Floats, Floats]:
    """Nodes and log weights for g ~ InverseGamma(1/2, scale^2 / 2), evenly spaced in log g."""
    g = scale**2 * np.exp(np.arange(-8, 30, step))
    return g, np.log(step * scale / np.sqrt(2 * np.pi * g)) - scale**2 / (2 * g)


def anova_bf01(values: Floats) -> float:
    """The JZS Bayes factor for no effect of condition (Rouder et al., 2012).

    `values` is [person, condition]. The prior scale is 0.5 for condition and 1 for person.
    """
    n, k = values.shape
    centred = values - values.mean()
    condition = n * (centred.mean(axis=0) ** 2).sum()
    person = k * (centred.mean(axis=1) ** 2).sum()
    error = max((centred**2).sum() - condition - person, 0)
    if error == 0:
        return nan
    g1, weight1 = _g_prior(0.5, min(0.2, k**-0.5))
    g2, weight2 = _g_prior(1.0, min(0.2, n**-0.5))
    a, s = 1 + n * g1[:, None], 1 + k * g2
    by_person = weight2 - (n - 1) / 2 * np.log(s)
    by_condition = weight1[:, None] - (k - 1) / 2 * np.log(a)
    power = -(n * k - 1) / 2
    effect = by_condition + by_person + power * np.log(error + condition / a + person / s)
    null = by_person + power * np.log(error + condition + person / s)
    return float(np.exp(special.logsumexp(null) - special.logsumexp(effect)))


def t_test_log_bf10(
    t: float, n1: int, n2: int = 0, scale: float = 2**-0.5, df: float | None = None
) -> float:
    """The two-sided JZS Bayes factor (Rouder et al., 2009). `n2` = 0 is the one-sample test.

    `df` is for a t that is not Student's: Welch's t with Student's df would overstate the evidence.
    """
    size, usual_df = (n1 * n2 / (n1 + n2), n1 + n2 - 2) if n2 else (n1, n1 - 1)
    df = usual_df if df is None else df
    g, weight = _g_prior(scale, 0.2)
    inflation = 1 + size * g
    ratio = np.log1p(t**2 / (inflation * df)) - np.log1p(t**2 / df)
    return float(special.logsumexp(weight - np.log(inflation) / 2 - (df + 1) / 2 * ratio))
