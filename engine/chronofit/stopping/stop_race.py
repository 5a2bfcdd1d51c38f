"""The ex-Gaussian race with trigger and go failures, by maximum likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import nan
from operator import sub

import numpy as np
import pandas as pd

from chronofit.arrays import Floats, Ints
from chronofit.errors import Refusal
from chronofit.figures import GO_COLOUR, STOP_COLOUR, Figure, layer
from chronofit.fitting.design import Design
from chronofit.fitting.fitted import Fitted, fit_model
from chronofit.fitting.inference import Z95
from chronofit.fitting.layout import Derived, Layout, Parameter
from chronofit.fitting.model import Model
from chronofit.fitting.optimise import RESTART, SUSPECT
from chronofit.fitting.outcomes import without_outcomes
from chronofit.fitting.people import Intervals, Person, Report, fit_people, intervals_setting
from chronofit.fitting.surface import Surface
from chronofit.fitting.times import require_variation
from chronofit.fitting.uncertainty import Uncertainty
from chronofit.monitor import Monitor
from chronofit.results import Finding, Section
from chronofit.settings import Settings, setting
from chronofit.stopping.exgaussian import race_terms
from chronofit.stopping.plots import CUMULATIVE, DELAY, RESPOND, cdf_steps, inhibition_points, rt_axis
from chronofit.stopping.stop_trials import SLOW_FAILURES
from chronofit.trials.table import Trials, fingerprint
from chronofit.words import count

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


class Race(Model):
    """Trials without a response are grouped by delay, since each needs an integral."""

    name = "exgaussian"
    likelihood = "go and stop trials, RTs in ms"
    ridge = "stop_tau"

    def __init__(self, trials: Trials, rt_ms: Floats, delay_ms: Floats, layout: Layout) -> None:
        self.trials = trials
        self.layout, self.fingerprint = layout, fingerprint([rt_ms, delay_ms])
        self.all_rt_ms, self.all_delay_ms = rt_ms, delay_ms
        silent = np.isnan(rt_ms)
        delays, counts = np.unique(delay_ms[silent], return_counts=True)
        self.rt_ms = np.r_[rt_ms[~silent], np.full(len(delays), nan)]
        self.delay_ms = np.r_[delay_ms[~silent], delays]
        self.weights = np.r_[np.ones((~silent).sum()), counts]
        self.cell = np.zeros(len(self.weights), dtype=np.int64)
        self.go_ms = rt_ms[~silent & np.isnan(delay_ms)]
        self.failed_ms = rt_ms[~silent & ~np.isnan(delay_ms)]
        self.stop = ~np.isnan(delay_ms)
        self.slowest_ms = min(float(np.nanmax(rt_ms)), SLOWEST * float(np.median(self.go_ms)))

    @property
    def strata(self) -> Ints:
        return np.where(np.isnan(self.delay_ms), 0, 1)

    def slopes(self, values: Floats) -> tuple[Floats, Floats]:
        point = _point(values)
        terms, slopes = race_terms(point, self.rt_ms, self.delay_ms, 1 / self.slowest_ms)
        slopes[:, 5] -= slopes[:, 3]
        slopes[:, 4:6] *= values[4:6, 0] / point[4:6]
        return terms, slopes.T

    def loglik(self, values: Floats) -> Floats:
        return self.slopes(values)[0]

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
        rt_ms = draw_race(_point(values), self.all_delay_ms, random)
        return Race(self.trials, rt_ms, self.all_delay_ms, self.layout)

    def table(self) -> pd.DataFrame:
        return without_outcomes(self.trials).assign(rt_ms=self.all_rt_ms)

    def doubts(self, values: Floats) -> Sequence[str]:
        failing = {
            TOO_FEW: self.stop.sum() < ENOUGH_STOP,
            SLOW_FAILURES: self.failed_ms.mean() > self.go_ms.mean(),
        }
        return [flag for flag, fails in failing.items() if fails]

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        point, axis = _point(values), rt_axis(self.go_ms)
        delays = self.all_delay_ms[self.stop]
        x = np.linspace(0, 2 * min(np.quantile(self.go_ms, 0.999), self.slowest_ms), 241)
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
        responds = 1 - np.exp(race_terms(point, np.full(len(grid), nan), grid, 0.0)[0])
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
    return Person.of(_blunted(fit_model(Race(trials, rt_ms, delay_ms, layout))), Section(TOPIC))


def _blunted(fitted: Fitted) -> Fitted:
    """Stop times without spread give failed stops a sharp edge, which seems to fix SSRT exactly.

    Its error is then at least what it would be with a modest spread.
    """
    layout, known, best = fitted.model.layout, fitted.uncertainty, fitted.optimum.coefficients
    if np.hypot(*fitted.values[4:6, 0]) > SUSPECT * layout.scales[4]:
        return fitted
    information = Surface(fitted.model).information(layout.widened(best, RESTART))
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
        Report(TOPIC, notes=[note], invalidating=[SLOW_FAILURES], same_people=True),
        lambda rows: fit_race(trials.take(rows), rt_ms[rows], delay_ms[rows], settings),
        people,
        monitor,
        settings.intervals,
        settings.resamples,
    )
