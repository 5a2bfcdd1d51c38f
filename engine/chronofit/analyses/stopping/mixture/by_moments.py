"""The paper's estimators: MMS from the first two moments, and QMS from quantiles."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

import numpy as np
from scipy import special

from chronofit.analyses.stopping.mixture.estimation import (
    ALPHA_AT_BOUND,
    FLAT,
    NO_EFFECT,
    Estimation,
)
from chronofit.core.arrays import Floats, Ints
from chronofit.inference.fitted import AT_LIMIT, FIXED, NOT_DETERMINED, withheld
from chronofit.inference.resampling import bootstrap
from chronofit.inference.statistics import LEVEL
from chronofit.models.mixture.forms import longest_shift_ms
from chronofit.models.mixture.settings import MixtureSettings
from chronofit.results import Estimate, Fit
from chronofit.tasks.stop_signal.plots import share_below
from chronofit.tasks.stop_signal.study import Person, Study, levels_of
from chronofit.tasks.times import EXTREME, extreme

QUANTILES = np.arange(0.05, 1, 0.1)
GRID_POINTS, ZOOMS = 65, 4
WEIGHT, SLOWING = 0, 1
"""The first two of the sums that `solve_moments` describes."""
MOST_CUT = 0.02
CUT = "not determined: moments cannot allow for the RTs that a cut-off or deadline took"


def solve_moments(sums: Floats, low_ms: float, high_ms: float) -> Floats:
    """Least squares for alpha and each pi, as [study, 1 + level], from `sums` [study, level, 7].

    With x an ignore RT, t its delay, m and s its own participant's first two go moments and
    d = t + alpha, each level's equations are  E[x - m] = pi E[d]  and
    E[x^2 - s] = pi E[d^2 + 2 d m]. The sums are of 1, x - m, x^2 - s, t, t^2, m and t m.
    For a given alpha each pi has a closed form, so alpha is found on ever finer grids.
    """
    present = sums[:, None, :, WEIGHT] > 0
    means = sums[..., 1:] / np.maximum(sums[..., :1], 1)
    first, second, t, t2, m, tm = np.moveaxis(means, -1, 0)[:, :, None, :]
    studies = np.arange(len(sums))
    low, high = np.full(len(sums), low_ms), np.full(len(sums), high_ms)
    for zoom in range(1 + ZOOMS):
        grid = np.linspace(low, high, 17 if zoom else GRID_POINTS, axis=1)
        alpha = grid[:, :, None]
        a, b = t + alpha, t2 + 2 * tm + 2 * alpha * (t + m) + alpha**2
        pi = np.clip((first * a + second * b) / np.maximum(a**2 + b**2, 1e-12), 0, 1)
        best = ((first - pi * a) ** 2 + (second - pi * b) ** 2).sum(axis=2).argmin(axis=1)
        low = grid[studies, np.maximum(best - 1, 0)]
        high = grid[studies, np.minimum(best + 1, grid.shape[1] - 1)]
    return np.column_stack([grid[studies, best], np.where(present, pi, nan)[studies, best]])


class ByMoments(Estimation):
    """A group's equations average within-person differences, never raw RTs."""

    def __init__(
        self, model: str, study: Study, people: Sequence[Person], settings: MixtureSettings
    ) -> None:
        self.model, self.study, self.people = model, study, people
        self.levels = levels_of(people)
        fixed = settings.alpha.fixed
        self._range = settings.lowest_alpha, max(longest_shift_ms(people), 200.0)
        self._range = self._range if fixed is None else (fixed, fixed)
        self._by_person = np.array([self._sums(one, self._all_of(one))[0] for one in people])
        self.values = self._solve(self._by_person.sum(axis=0)[None])[0]
        names = [study.delays.names[level] for level in self.levels]
        flags: tuple[str, ...] = ()
        if model == "qms":
            pairs = zip(names, self.values, strict=True)
            self.estimates = [Estimate(model, "shift", x, name, unit="ms") for name, x in pairs]
        else:
            flags = () if fixed is not None else self._flags()
            self.estimates = self._mms_estimates(names, flags, fixed is not None)
        if any(extreme(one.go_ms, one.rt_ms) for one in people):
            flags += (EXTREME,)
            self.estimates = [replace(it, flags=(*it.flags, EXTREME)) for it in self.estimates]
        if study.share_cut(people) > MOST_CUT:
            flags = (CUT,)
            self.estimates = [withheld(item, CUT) for item in self.estimates]
        trials = sum(len(one.go_ms) + len(one.rt_ms) for one in people)
        free = sum(FIXED not in item.flags for item in self.estimates)
        self.fit = Fit(model, trials, free, flags=flags)

    def _all_of(self, person: Person) -> list[Ints]:
        sizes = [len(person.go_ms), *(len(person.at(level)) for level in self.levels)]
        return [np.arange(size)[None] for size in sizes]

    def _sums(self, person: Person, drawn: Sequence[Ints]) -> Floats:
        """[resample, level, sum]: what adds up over people."""
        go = person.go_ms[drawn[0]]
        sums = np.zeros((len(go), len(self.levels), 7))
        m, s = go.mean(axis=1), (go**2).mean(axis=1)
        typical = np.quantile(go, QUANTILES, axis=1).mean(axis=0) if self.model == "qms" else nan
        for at, (level, rows) in enumerate(zip(self.levels, drawn[1:], strict=True)):
            if level not in person.levels:
                continue
            x, t = person.at(level)[rows], person.delay_ms[person.level == level][rows]
            if self.model == "qms":
                sums[:, at, WEIGHT] = 1
                sums[:, at, SLOWING] = np.quantile(x, QUANTILES, axis=1).mean(axis=0) - typical
            else:
                moments = x.mean(axis=1) - m, (x**2).mean(axis=1) - s
                delays = t.mean(axis=1), (t**2).mean(axis=1), m, t.mean(axis=1) * m
                sums[:, at] = x.shape[1] * np.column_stack([np.ones(len(m)), *moments, *delays])
        return sums

    def _solve(self, sums: Floats) -> Floats:
        if self.model == "mms":
            return solve_moments(sums, *self._range)
        return np.asarray(sums[..., SLOWING] / np.where(sums[..., WEIGHT], sums[..., WEIGHT], nan))

    def _flags(self) -> tuple[str, ...]:
        """Whether mean ignore RTs differ from go at all is a chi-square test over the levels."""
        gaps = self._by_person[..., SLOWING].sum(axis=0)
        variance = sum(
            counts * one.rt_ms.var() + counts**2 * one.go_ms.var() / len(one.go_ms)
            for one, counts in zip(self.people, self._by_person[..., WEIGHT], strict=True)
        )
        unslowed = special.chdtrc(len(gaps), (gaps**2 / np.maximum(variance, 1e-9)).sum()) > LEVEL
        if unslowed or not self.values[1:].any():
            return (NO_EFFECT,)
        if self.values[0] >= self._range[1]:
            return (FLAT,)
        return (ALPHA_AT_BOUND,) if self.values[0] <= self._range[0] else ()

    def _mms_estimates(
        self, names: list[str], flags: tuple[str, ...], held: bool
    ) -> list[Estimate]:
        alpha, *pis = self.values
        estimates = [Estimate("mms", "alpha", alpha, unit="ms", flags=(FIXED,) if held else flags)]
        delays = self.study.level_delays(list(self.people))[self.levels]
        for name, pi, delay in zip(names, pis, delays, strict=True):
            item = Estimate("mms", "pi", pi, name, flags=flags)
            item = replace(item, flags=(AT_LIMIT, *flags)) if pi in (0, 1) else item
            estimates.append(item if abs(delay + alpha) >= 5 else withheld(item, NOT_DETERMINED))
        if NO_EFFECT in flags or FLAT in flags:
            return [withheld(item, flags[0]) for item in estimates]
        return estimates

    def resample(self, resamples: int, generator: np.random.Generator) -> Floats:
        def refit(drawn: Sequence[Ints]) -> Floats:
            if len(self.people) == 1:
                return self._solve(self._sums(self.people[0], drawn))
            return self._solve(self._by_person[drawn[0]].sum(axis=1))

        sizes = [rows.size for rows in self._all_of(self.people[0])]
        sizes = sizes if len(self.people) == 1 else [len(self.people)]
        draws = bootstrap(refit, sizes, resamples, generator)[1]
        return np.column_stack([draws, np.full(resamples, nan)])

    def predicted(self, person: int, level: int, x: Floats) -> Floats:
        one, at = self.people[person], self.levels.index(level)
        if self.model == "qms":
            return share_below(one.go_ms, x - self.values[at])
        delays = np.quantile(one.delay_ms[one.level == level], QUANTILES)
        shifted = share_below(one.go_ms, x - delays[:, None] - self.values[0]).mean(axis=0)
        pi = self.values[1 + at]
        return np.asarray(pi * shifted + (1 - pi) * share_below(one.go_ms, x))
