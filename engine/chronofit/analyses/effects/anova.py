"""Within, between and mixed ANOVA with covariates, by type III sums of squares.

Y [participant, cell] is turned into orthonormal within-person contrasts, and those are regressed
on X [participant, column], which has sum-to-zero codes for groups and centred covariates. With Z
an orthonormal basis for a term's columns after the others are projected out, SS = |Z'Y|^2. F and
Greenhouse and Geisser's epsilon are then the usual ones, as R's afex computes them.

That F assumes that all groups vary alike. Where the smaller group varies more, as patients do, it
rejects a true null several times too often. So each effect is also tested against its own
expectation under the null, sum_g tr(Z_g'Z_g) tr(S_g), with each group's own covariance S_g, and
with degrees of freedom that match two moments (Box, 1954; Brunner, Dette & Munk, 1997). That is
Welch's test for two groups, and the corrected F for one.

Fitted values may also share errors, as when everyone's sv is drawn towards one estimate. If C_k
is how far Y moves with one SD of the kth, the expectation grows by sum_k |Z'C_k|^2. The
error's degrees of freedom stay those of the participants.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import isfinite, nan
from typing import NamedTuple, SupportsFloat

import numpy as np
import scipy
from scipy import linalg, special

from chronofit.core.arrays import Floats, Ints
from chronofit.inference.statistics import LEVEL, Mean

ROUNDING = 1e-9
"""Residuals below this share of the largest value are rounding errors."""
LARGEST_EXACT = 1e5
"""Beyond this F, the noncentral distribution is too slow to invert."""

Term = tuple[str, ...]
"""The factors of an effect. The grand mean has none."""


class FTest(NamedTuple):
    f: float = nan
    df1: float = nan
    df2: float = nan

    @property
    def p(self) -> float:
        return float(special.fdtrc(self.df1, self.df2, self.f))


@dataclass(frozen=True)
class Effect:
    term: Term
    usual: FTest
    """With the degrees of freedom corrected by `epsilon`."""
    robust: FTest
    """Without assuming equal variances."""
    epsilon: float = nan
    partial_eta_squared: float = nan
    generalised_eta_squared: float = nan

    @cached_property
    def interval(self) -> tuple[float, float]:
        """Of partial eta squared, by inverting the noncentral F distribution (Steiger, 2004)."""
        f, df1, df2 = self.usual
        if not f < LARGEST_EXACT:
            return nan, nan

        def bound(share_below: float) -> float:
            if special.fdtr(df1, df2, f) <= share_below:
                return 0.0
            noncentrality = scipy.optimize.brentq(
                lambda value: (
                    _chance(special.ncfdtr(df1, df2, value, f), value < f * df1) - share_below
                ),
                1e-12,
                10 * f * df1 + 100,
            )
            return float(noncentrality / (noncentrality + df2))

        return bound(1 - LEVEL / 2), bound(LEVEL / 2)


def _terms(factors: Sequence[str]) -> Iterator[Term]:
    for size in range(len(factors) + 1):
        yield from combinations(factors, size)


def _codes(sizes: Mapping[str, int], term: Term) -> Floats:
    """[cell, contrast], orthonormal. The cells are all combinations, the last factor fastest."""
    codes: Floats = np.ones((1, 1))
    for name, size in sizes.items():
        factor = linalg.helmert(size).T if name in term else np.full((size, 1), size**-0.5)
        codes = np.asarray(np.kron(codes, factor), dtype=np.float64)
    return codes


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Every group has at least two participants, and nobody lacks a value."""

    values: Floats
    """[participant, cell of the within factors]"""
    within: Mapping[str, int]
    """Each factor's number of levels."""
    between: Mapping[str, int]
    group: Ints
    """Each participant's cell of the between factors."""
    covariates: Mapping[str, Floats]
    shared: Floats
    """[source of error, participant, cell]"""

    @cached_property
    def _columns(self) -> dict[Term, Floats]:
        columns = {it: _codes(self.between, it)[self.group] for it in _terms(list(self.between))}
        for name, values in self.covariates.items():
            columns[name,] = ((values - values.mean()) / values.std())[:, None]
        return columns

    @cached_property
    def _x(self) -> Floats:
        return np.hstack(list(self._columns.values()))

    @cached_property
    def _basis(self) -> Floats:
        return np.asarray(np.linalg.qr(self._x)[0])

    @cached_property
    def _leverage(self) -> Floats:
        return np.asarray((self._basis**2).sum(axis=1))

    @property
    def df(self) -> int:
        return int(self._x.shape[0] - self._x.shape[1])

    @cached_property
    def estimable(self) -> bool:
        return self.df > 0 and np.linalg.matrix_rank(self._x) == self._x.shape[1]

    @cached_property
    def _members(self) -> list[Ints]:
        return [np.flatnonzero(self.group == cell) for cell in range(self.group.max() + 1)]

    @cached_property
    def _group_df(self) -> Floats:
        return np.array([(1 - self._leverage[rows]).sum() for rows in self._members])

    def residuals(self, y: Floats) -> Floats:
        """Exactly zero if the model leaves nothing but rounding errors."""
        residuals = y - self._basis @ (self._basis.T @ y)
        varies = np.abs(residuals).max() > ROUNDING * np.abs(self.values).max()
        return np.asarray(residuals * varies)

    def effects(self) -> list[Effect]:
        """Of every term, the grand mean first, in the order of an ANOVA table."""
        contrasts = {it: self.values @ _codes(self.within, it) for it in _terms(list(self.within))}
        residuals = {term: self.residuals(y) for term, y in contrasts.items()}
        all_error = sum(float((errors**2).sum()) for errors in residuals.values())
        bases = {term: self._partial_basis(term) for term in self._columns}
        effects = []
        for within, y in contrasts.items():
            errors = residuals[within]
            products = errors.T @ errors
            error = float(np.trace(products))
            for between, z in bases.items():
                term = *between, *within
                if not error:
                    effects.append(Effect(term, FTest(), FTest()))
                    continue
                squares, rank = float(((z.T @ y) ** 2).sum()), z.shape[1]
                width = error**2 / float((products**2).sum())
                usual = FTest(squares / rank / (error / self.df), rank * width, self.df * width)
                shared = z.T @ self.shared @ _codes(self.within, within)
                if between and between[0] in self.covariates:
                    expected = self._jackknifed(z, errors) + float((shared**2).sum())
                    robust = usual._replace(f=squares / expected)
                else:
                    robust = self._by_group(squares, z, errors, shared)
                sizes = squares / (squares + error), squares / (squares + all_error)
                effects.append(Effect(term, usual, robust, width / y.shape[1], *sizes))
        return effects

    def _partial_basis(self, term: Term) -> Floats:
        others = [columns for name, columns in self._columns.items() if name != term]
        basis = np.linalg.qr(np.hstack([*others, self._columns[term]]))[0]
        return np.asarray(basis[:, -self._columns[term].shape[1] :])

    def _by_group(self, squares: float, z: Floats, errors: Floats, shared: Floats) -> FTest:
        """`shared` is Z'C, [source of error, column of z, contrast]."""
        shares = np.array([z[rows].T @ z[rows] for rows in self._members])
        covariances = np.array([errors[rows].T @ errors[rows] for rows in self._members])
        covariances /= self._group_df[:, None, None]
        weights = np.einsum("gii->g", shares)
        sampling = float(weights @ np.einsum("gii->g", covariances))
        expected = sampling + float((shared**2).sum())
        products = np.einsum("gij,hij->gh", covariances, covariances)
        numerator_variance = (np.einsum("gij,hij->gh", shares, shares) * products).sum()
        numerator_variance += 2 * np.einsum("kia,gij,kjb,gab", shared, shares, shared, covariances)
        numerator_variance += (np.einsum("kia,lia->kl", shared, shared) ** 2).sum()
        denominator_variance = (weights**2 * np.diag(products) / self._group_df).sum()
        df1, df2 = expected**2 / numerator_variance, sampling**2 / denominator_variance
        return FTest(squares / expected, float(df1), float(df2))

    def _jackknifed(self, z: Floats, errors: Floats) -> float:
        """A slope's expected SS by HC3 (MacKinnon & White, 1985), so no one person can make it."""
        deleted = (errors**2).sum(axis=1) / np.maximum(1 - self._leverage, ROUNDING) ** 2
        return float((z**2).sum(axis=1) @ deleted)

    def contrast(self, of_groups: Floats, of_cells: Floats) -> tuple[Mean, float]:
        """A weighted sum of cell means at the covariates' means, with Welch's error.

        Also gives the SD within the groups that take part, which standardises it.
        """
        y = self.values @ of_cells
        codes = np.hstack([_codes(self.between, term) for term in _terms(list(self.between))])
        row = np.append(of_groups @ codes, np.zeros(len(self.covariates)))
        weights = self._x @ np.linalg.solve(self._x.T @ self._x, row)
        variances = np.bincount(self.group, self.residuals(y) ** 2) / self._group_df
        parts = np.bincount(self.group, weights**2) * variances
        variance = parts.sum() + ((self.shared @ of_cells @ weights) ** 2).sum()
        df = parts.sum() ** 2 / (parts**2 / self._group_df).sum() if parts.sum() > 0 else nan
        mean = Mean(float(weights @ y), float(variance) ** 0.5, float(df))
        return mean, float(variances[of_groups != 0].mean()) ** 0.5


def _chance(cdf: SupportsFloat, high: bool) -> float:
    """Far out in either tail, SciPy's noncentral distributions give NaN."""
    return float(cdf) if isfinite(cdf) else float(high)


def standardised(mean: Mean, sd: float) -> tuple[float, float, float]:
    """Cohen's d and its interval, by inverting the noncentral t distribution."""
    if not (isfinite(mean.t) and sd > 0):
        return nan, nan, nan
    if mean.t**2 > LARGEST_EXACT:
        return mean.estimate / sd, nan, nan
    t = abs(mean.t)

    def noncentrality(share_below: float) -> float:
        def excess(value: float) -> float:
            return _chance(special.nctdtr(mean.df, value, t), value < t) - share_below

        return float(scipy.optimize.brentq(excess, -3, 3 * t + 5))

    ends = np.array([noncentrality(1 - LEVEL / 2), noncentrality(LEVEL / 2)]) * mean.se / sd
    lower, upper = np.sort(ends if mean.t >= 0 else -ends).tolist()
    return mean.estimate / sd, lower, upper
