"""The ex-Gaussian race with trigger and go failures, by maximum likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import nan
from operator import sub

import numpy as np
import pandas as pd

from chronofit.analyses.fit.people import Person, Report, fit_people
from chronofit.analyses.stopping.stop_trials import SLOW_FAILURES
from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import GO_COLOUR, STOP_COLOUR, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import count
from chronofit.designs.design import Design
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Derived, Parameter
from chronofit.inference.fitted import Fitted, fit_model
from chronofit.inference.intervals import Intervals, intervals_setting
from chronofit.inference.likelihood import Likelihood
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import RESTART, SUSPECT
from chronofit.inference.statistics import Z95
from chronofit.inference.uncertainty import Uncertainty
from chronofit.models.stopping.exgaussian import STRAYS, race_terms, response_chances
from chronofit.results import Finding, Section
from chronofit.settings import Settings, setting
from chronofit.tasks.outcomes import without_outcomes
from chronofit.tasks.stop_signal.plots import (
    CUMULATIVE,
    DELAY,
    RESPOND,
    cdf_steps,
    inhibition_points,
    rt_axis,
)
from chronofit.tasks.stop_signal.response_range import deadlines, redrawn, unstated_deadlines
from chronofit.tasks.times import require_variation
from chronofit.trials.screening import kept_range
from chronofit.trials.table import Trials, fingerprint

TOPIC = "Ex-Gaussian race"
FEWEST_GO, FEWEST_EACH, ENOUGH_STOP = 30, 5, 200
TOO_FEW = f"fewer than {ENOUGH_STOP} stop trials"
TRIALS_AVERAGED = 40
LEAST_SPREAD_MS = 0.5
SLOWEST = 30
"""In median go RTs. One stray beyond this would thin out the density of all the others."""


@dataclass(frozen=True)
class RaceSettings(Settings):
    trigger_failures: bool = setting(
        True, "Trigger failures", "Whether stopping may fail to start at all."
    )
    go_failures: bool = setting(
        True, "Go failures", "Whether going may fail to start. Without, go omissions are left out."
    )
    intervals: Intervals = intervals_setting()


def _layout(typical_ms: float, settings: RaceSettings) -> Layout:
    """Stopping is fitted by its mean, SSRT, which the data determine far better than its mu.

    An interval of either that is wider than a typical go RT says nothing.
    """
    time = partial(Parameter, unit="ms", low=0, high=10 * typical_ms, scale=typical_ms / 8)
    spread = partial(time, attainable=(0,), spread=True)
    rate = partial(Parameter, low=0, high=0.99, scale=0.15, attainable=(0,))
    parameters = [
        time("go_mu", "Mean of the Gaussian part of go times"),
        time("go_sigma", "SD of the Gaussian part of go times", low=1, attainable=(1,)),
        time("go_tau", "Exponential part of go times", low=1, attainable=(1,)),
        time("ssrt", "Mean SSRT", widest=8),
        spread("stop_sigma", "SD of the Gaussian part of stop times"),
        spread("stop_tau", "Exponential part of stop times"),
        rate("trigger_failure", "Trigger failures"),
        rate("go_failure", "Go failures"),
    ]
    free = {"trigger_failure": settings.trigger_failures, "go_failure": settings.go_failures}
    designs = {name: Design.parse("0") for name, is_free in free.items() if not is_free}
    mu = time("stop_mu", "Mean of the Gaussian part of stop times", widest=8)
    derived = [Derived(mu, ("ssrt", "stop_tau"), sub)]
    return Layout(parameters, designs, Trials(pd.DataFrame(index=[0])), derived=derived)


def _point(values: Floats) -> Floats:
    """As `race_terms` takes them. The stop spreads are kept a little above zero."""
    point = values[:, 0].copy()
    point[4:6] = np.hypot(point[4:6], LEAST_SPREAD_MS)
    point[3] -= point[5]
    return point


class Race(Likelihood):
    """Trials without a response are grouped by delay, since each needs an integral.

    A response past its deadline counts as none. One that a cut-off removed is missing from the
    data, so each trial's likelihood is divided by its chance of being kept.
    """

    name = "exgaussian"
    kind = "go and stop trials, RTs in ms"
    ridge = "stop_tau"

    def __init__(
        self, trials: Trials, rt_ms: Floats, delay_ms: Floats, limits_ms: Floats, layout: Layout
    ) -> None:
        """`limits_ms` is [trial, fast cut-off and slow cut-off and deadline]."""
        self.trials = trials
        self.layout, self.fingerprint = layout, fingerprint([rt_ms, delay_ms])
        self.all_rt_ms, self.all_delay_ms, self.limits_ms = rt_ms, delay_ms, limits_ms
        silent = np.isnan(rt_ms)
        # NaN would make each go trial a kind of its own.
        kinds = np.column_stack([np.nan_to_num(delay_ms, nan=np.inf), limits_ms])
        kinds, kind = np.unique(kinds, axis=0, return_inverse=True)
        self.kinds = np.column_stack(
            [np.where(np.isinf(kinds[:, 0]), nan, kinds[:, 0]), kinds[:, 1:]]
        )
        silent_kinds, counts = np.unique(kind[silent], return_counts=True)
        self.kind_of = np.r_[kind[~silent], silent_kinds]
        self.rt_ms = np.r_[rt_ms[~silent], np.full(len(counts), nan)]
        self.delay_ms = self.kinds[self.kind_of, 0]
        self.weights = np.r_[np.ones((~silent).sum()), counts]
        self.cell = np.zeros(len(self.weights), dtype=np.int64)
        self.go_ms = rt_ms[~silent & np.isnan(delay_ms)]
        self.failed_ms = rt_ms[~silent & ~np.isnan(delay_ms)]
        self.stop = ~np.isnan(delay_ms)
        self.slowest_ms = min(float(np.nanmax(rt_ms)), SLOWEST * float(np.median(self.go_ms)))

    @property
    def strata(self) -> Ints:
        return np.where(np.isnan(self.delay_ms), 0, 1)

    def gradient(self, values: Floats) -> tuple[Floats, Floats]:
        point = _point(values)
        terms, slopes = race_terms(point, self.rt_ms, self.delay_ms, 1 / self.slowest_ms)
        if np.isfinite(self.kinds[:, 1:]).any():
            self._allow_for_limits(point, terms, slopes)
        slopes[:, 5] -= slopes[:, 3]
        slopes[:, 4:6] *= values[4:6, 0] / point[4:6]
        return terms, slopes.T

    def _allow_for_limits(self, point: Floats, terms: Floats, slopes: Floats) -> None:
        """Changes the log-likelihoods and their slopes in place."""
        early, slow, late = response_chances(point, self.kinds)[:, self.kind_of]
        silent = np.isnan(self.rt_ms)
        unanswered = np.exp(terms[silent])[:, None]
        total = unanswered + late[silent, :1]
        terms[silent] = np.log(total[:, 0])
        slopes[silent] = (unanswered * slopes[silent] + late[silent, 1:]) / total
        removed = early + slow - late
        kept = np.maximum(1 - removed[:, :1], STRAYS)
        terms -= np.log(kept[:, 0])
        slopes += removed[:, 1:] / kept

    def log_likelihood(self, values: Floats) -> Floats:
        return self.gradient(values)[0]

    def starts(self) -> Sequence[Floats]:
        low, median, high = np.quantile(self.go_ms, [0.25, 0.5, 0.75])
        spread = max(high - low, 10) / 1.2
        finish = np.quantile(self.go_ms, len(self.failed_ms) / self.stop.sum())
        ssrt = max(finish - self.all_delay_ms[self.stop].mean(), 80)
        go = median - 0.55 * spread, 0.6 * spread, 0.75 * spread
        omitted = max(1 - len(self.go_ms) / (~self.stop).sum(), 0.002)
        return [
            np.array([*go, mu * ssrt, 0.15 * ssrt, tau * ssrt, tf, omitted])
            for mu, tau, tf in ((0.95, 0.15, 0.03), (1.0, 0.45, 0.03), (0.7, 0.1, 0.25))
        ]

    def simulated(self, values: Floats, random: np.random.Generator) -> "Race":
        low_ms, high_ms, deadline_ms = self.limits_ms.T

        def draw(trials: Ints) -> Floats:
            rt_ms = draw_race(_point(values), self.all_delay_ms[trials], random)
            return np.where(rt_ms > deadline_ms[trials], nan, rt_ms)

        rt_ms = redrawn(draw(np.arange(len(low_ms))), low_ms, high_ms, draw)
        return Race(self.trials, rt_ms, self.all_delay_ms, self.limits_ms, self.layout)

    def table(self) -> pd.DataFrame:
        return without_outcomes(self.trials).assign(rt_ms=self.all_rt_ms)

    def warnings(self, values: Floats) -> Sequence[str]:
        failing = {
            TOO_FEW: self.stop.sum() < ENOUGH_STOP,
            SLOW_FAILURES: self.failed_ms.mean() > self.go_ms.mean(),
        }
        return [flag for flag, fails in failing.items() if fails]

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        point, axis = _point(values), rt_axis(self.go_ms)
        delays = self.all_delay_ms[self.stop]
        limits_ms = np.quantile(self.limits_ms, 0.5, axis=0, method="nearest")
        last_ms = min(2 * np.quantile(self.go_ms, 0.999), 2 * self.slowest_ms, *limits_ms[1:])
        x = np.linspace(max(limits_ms[0], 0), last_ms, 241)
        middles = (x[1:] + x[:-1]) / 2

        def cdf(at: Floats) -> Floats:
            terms = race_terms(point, np.tile(middles, len(at)), np.repeat(at, len(middles)), 0.0)[
                0
            ]
            sums = np.cumsum(np.exp(terms).reshape(len(at), -1).sum(axis=0))
            return np.asarray(sums / sums[-1])

        typical = np.quantile(delays, (np.arange(TRIALS_AVERAGED) + 0.5) / TRIALS_AVERAGED)
        cdfs = (
            cdf_steps("Go", self.go_ms, GO_COLOUR),
            layer("dashes", "Go, fitted", x[1:], cdf(np.array([nan]))),
            cdf_steps("Failed stop", self.failed_ms, STOP_COLOUR),
            layer("dashes", "Failed stop, fitted", x[1:], cdf(typical), STOP_COLOUR),
        )
        grid = np.linspace(delays.min(), delays.max(), 40)
        kinds = np.column_stack([grid, np.tile(limits_ms, (len(grid), 1))])
        early, slow, late = response_chances(point, kinds)[..., 0]
        silent = np.exp(race_terms(point, np.full(len(grid), nan), grid, 0.0)[0]) + late
        responds = 1 - silent / (1 - early - slow + late)
        inhibition = (
            inhibition_points(delays, self.all_rt_ms[self.stop]),
            layer("dashes", "Fitted", grid, responds, STOP_COLOUR),
        )
        return (
            Figure("race_model_cdfs", "Observed and fitted CDFs", axis, CUMULATIVE, cdfs),
            Figure("race_model_inhibition", "Inhibition function", DELAY, RESPOND, inhibition),
        )


def draw_race(values: Floats, delay_ms: Floats, random: np.random.Generator) -> Floats:
    """RTs at these delays, NaN for go trials. `values` are as in `race_terms`."""
    size = len(delay_ms)
    go, stop = (
        random.normal(mu, sigma, size) + random.exponential(tau, size)
        for mu, sigma, tau in values[:6].reshape(2, 3)
    )
    stopped = (stop + delay_ms < go) & (random.random(size) >= values[6])
    return np.where(stopped | (random.random(size) < values[7]), nan, go)


def fit_race(trials: Trials, rt_ms: Floats, delay_ms: Floats, settings: RaceSettings) -> Person:
    go, silent = np.isnan(delay_ms), np.isnan(rt_ms)
    counts = (go & ~silent).sum(), (~go & ~silent).sum(), (~go & silent).sum()
    if counts[0] < FEWEST_GO or min(counts[1:]) < FEWEST_EACH:
        raise Refusal(
            f"The race needs {FEWEST_GO} go responses, {FEWEST_EACH} failed stops and "
            f"{FEWEST_EACH} successful ones. There are {counts[0]}, {counts[1]} and {counts[2]}."
        )
    require_variation(rt_ms[go & ~silent], "go RTs")
    layout = _layout(float(np.median(rt_ms[go & ~silent])), settings)
    (low_ms, high_ms), deadline_ms = kept_range(trials), deadlines(trials)
    if not settings.go_failures:
        # Go omissions are then left out, so for go trials the deadline is one more cut-off.
        high_ms, deadline_ms = np.where(
            go, [np.minimum(high_ms, deadline_ms), np.full(len(go), np.inf)], [high_ms, deadline_ms]
        )
    race = Race(trials, rt_ms, delay_ms, np.column_stack([low_ms, high_ms, deadline_ms]), layout)
    return Person.of(_blunted(fit_model(race)), Section(TOPIC))


def _blunted(fitted: Fitted) -> Fitted:
    """Stop times without spread give failed stops a sharp edge, which seems to fix SSRT exactly.

    Its error is then at least what it would be with a modest spread.
    """
    layout, known, best = fitted.likelihood.layout, fitted.uncertainty, fitted.optimum.coefficients
    if np.hypot(*fitted.values[4:6, 0]) > SUSPECT * layout.scales[4]:
        return fitted
    information = Objective(fitted.likelihood).information(layout.widened(best, RESTART))
    at = layout.index["ssrt"]
    variance = np.linalg.inv(information + layout.metric)[at, at]
    covariance, lower, upper = known.covariance.copy(), known.lower.copy(), known.upper.copy()
    covariance[at, at] = max(covariance[at, at], variance)
    lower[at] = min(lower[at], best[at] - Z95 * variance**0.5)
    upper[at] = max(upper[at], best[at] + Z95 * variance**0.5)
    return replace(fitted, uncertainty=Uncertainty(known.values, covariance, lower, upper))


def run_race(trials: Trials, settings: RaceSettings, monitor: Monitor) -> None:
    go, stop = trials.of_type("go"), trials.of_type("stop")
    rt_ms, delay_ms = trials.numbers("rt_ms"), np.where(go, nan, trials.numbers("delay_ms"))
    used = trials.kept & (
        stop & ~np.isnan(delay_ms) | go & (settings.go_failures | ~np.isnan(rt_ms))
    )
    people = {name: rows[used[rows]] for name, rows in trials.people.items()}
    note = Finding(
        "",
        f"The model saw {count(int(used.sum()), 'go and stop trial')}, wrong keys included; "
        f"{((go | stop) & ~used).sum():,} more were screened out, lacked a delay or were omissions "
        "that it cannot explain. SSRT is stop_mu plus stop_tau.",
    )
    fit_people(
        Report(
            TOPIC,
            notes=[note, *unstated_deadlines(trials)],
            invalidating=[SLOW_FAILURES],
            same_people=True,
        ),
        lambda rows: fit_race(trials.take(rows), rt_ms[rows], delay_ms[rows], settings),
        people,
        monitor,
        settings.intervals,
        settings.resamples,
    )
