"""The global maximum of a model, its profile and covariance, and bootstrap refits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.monitor import checkpoint
from chronofit.inference.resampling import FEWEST_PEOPLE, batches
from chronofit.models.mixture import predictions
from chronofit.models.mixture.forms import START, UPPER, Form
from chronofit.models.mixture.likelihood import HEIGHTS, SPACING, UNIT_MS, Panel, predictors
from chronofit.models.mixture.newton import derivatives, make_positive, maximise
from chronofit.models.mixture.truncation import HIGH, LOW, ONSET_ROLE
from chronofit.models.stopping.processes import MINIMUM, ignore_times
from chronofit.tasks.cutoffs import Windows

TOLERANCE, SCAN_TOLERANCE = 1e-7, 1e-3
MOST_STEPS = 240
REFIT = 1e-3, 80
"""A refit's tolerance, and the steps that it may take."""
SCAN_POINTS = 16, 48
MAXIMA_REFINED = 3
ONSET_SHARES, ONSET_STRIDE = (0.1, 0.3, 0.5, 0.75), 3
TRIALS_BETWEEN_CHECKS = 300_000
"""Trials evaluated in one call of a kernel, which cannot be cancelled."""
ON_BOUND = 1e-6
MOST_REDRAWS = 100
"""After these, a simulated RT that is still cut is put at its limit."""


@dataclass(frozen=True, eq=False)
class Peak:
    form: Form
    points: Floats
    """[person, heights and then coefficients]"""
    loglik: float
    converged: bool
    last_hessians: Floats
    """Those that the search ended with, from which a nearby one can start."""

    @property
    def coefficients(self) -> Floats:
        return self.points[0, HEIGHTS:]

    @property
    def on_bound(self) -> Mask:
        low, high, _ = self.form.box
        return np.asarray(np.minimum(self.coefficients - low, high - self.coefficients) < ON_BOUND)

    @cached_property
    def hessians(self) -> Floats:
        return make_positive(derivatives(self.form.panel, self.points, self.form.box[UPPER])[0])

    @cached_property
    def covariance(self) -> Floats:
        """Of the coefficients, NaN where there is none.

        For one person it is the inverse of the observed information. For a group it is the
        jackknife over people (by one Newton step each), which reflects how they differ.
        Each person's heights are profiled out, by the Schur complement of their Hessian.
        """
        people, size = self.points.shape
        hessians, gradients = derivatives(self.form.panel, self.points, self.form.box[UPPER])
        free = np.flatnonzero(~self.on_bound)
        spline, shared = slice(HEIGHTS), HEIGHTS + free
        cross = hessians[:, shared, spline]
        through = cross @ np.linalg.pinv(hessians[:, spline, spline], hermitian=True)
        each = hessians[:, shared][:, :, shared] - through @ cross.swapaxes(1, 2)
        total = each.sum(axis=0) + 1e-6 * np.eye(len(free))
        covariance = np.full((size - HEIGHTS,) * 2, np.nan)
        if len(free) and np.linalg.eigvalsh(total)[0] > 0:
            if people == 1:
                covariance[np.ix_(free, free)] = np.linalg.inv(total)
            elif people >= FEWEST_PEOPLE:
                moves = np.linalg.solve(total - each, gradients[:, shared, None])[..., 0]
                moves -= moves.mean(axis=0)
                covariance[np.ix_(free, free)] = moves.T @ moves * (people - 1) / people
        return covariance


@dataclass(frozen=True, eq=False)
class Solution:
    peak: Peak
    scan_ms: Floats
    scan_loglik: Floats
    """The best log-likelihood at each value of the scanned parameter."""


@dataclass(frozen=True, eq=False)
class FittedMixture:
    """One participant's fit, as something to simulate from."""

    form: Form
    point: Floats
    outdated = ()

    @property
    def truth(self) -> dict[tuple[str, str], float]:
        return {
            (item.parameter, item.condition): float(item.value(self.point[HEIGHTS:]))
            for item in self.form.quantities
        }

    def replayed(self, random: np.random.Generator) -> pd.DataFrame:
        go_ms, rt_ms = simulate(self.form.panel, self.point, 1, random)
        return self.form.table(go_ms[0], rt_ms[0])


def local_maximum(
    form: Form,
    points: Floats,
    held: Iterable[int] = (),
    tolerance: float = TOLERANCE,
    patience: int = 0,
    near: Peak | None = None,
) -> Peak:
    """The maximum nearest to these points, with the `held` coefficients kept as they are.

    A peak that is `near` lends its hessians, which spares measuring them.
    """
    panel, points, (low, high, _) = form.panel, points.copy(), form.box.copy()
    points[:, HEIGHTS:] = np.minimum(np.maximum(points[:, HEIGHTS:], low), high)
    for index in held:
        low[index] = high[index] = points[0, HEIGHTS + index]
    stride = min(max(TRIALS_BETWEEN_CHECKS // (len(panel.go_ms) + len(panel.rt_ms)), 3), 40)
    weights = np.ones(len(points))
    for done in range(0, patience or MOST_STEPS, stride):
        checkpoint()
        if near and not done:
            hessians = near.last_hessians.copy()
        elif done % 40 < stride:
            hessians = make_positive(derivatives(panel, points, form.box[UPPER])[0])
        loglik, converged = maximise(
            panel, len(points), weights, points, hessians, low, high, tolerance, stride
        )
        if converged:
            break
    return Peak(form, points, loglik, converged, hessians)


def starting_points(form: Form, heights: Floats) -> Floats:
    return np.hstack([heights, np.tile(form.box[START], (len(heights), 1))])


def solve(form: Form, heights: Floats) -> Solution:
    """The global maximum, starting from each person's heights.

    It profiles the parameter that has many local maxima, and refines the best few.
    """
    start = starting_points(form, heights)
    scan_ms, scanned = _scan(form, start)
    profile = np.array([peak.loglik for peak in scanned])
    padded = np.r_[-np.inf, profile, -np.inf]
    maxima = np.flatnonzero((profile >= padded[:-2]) & (profile >= padded[2:]))
    best_few = maxima[np.argsort(-profile[maxima], kind="stable")][:MAXIMA_REFINED]
    starts = [scanned[at].points for at in best_few] or [start]
    peak = max((local_maximum(form, points) for points in starts), key=lambda peak: peak.loglik)
    if not np.isfinite(peak.loglik):
        raise Refusal("No density could be fitted to these RTs.")
    if len(form.scan) == 1:
        scan_ms, profile = _refined_profile(peak, scan_ms, profile)
    return Solution(peak, scan_ms, profile)


def _scan(form: Form, start: Floats) -> tuple[Floats, list[Peak]]:
    if not form.scanned:
        return np.empty(0), []
    spread = np.median([np.ptp(shape.knots[2:-1]) for shape in form.shapes])
    low, high = form.scan_ms
    scan_ms = np.linspace(low, high, int(np.clip(6 * (high - low) / spread, *SCAN_POINTS)))
    held, onsets = len(form.scan), np.flatnonzero(form.panel.role == ONSET_ROLE)
    # The onset of a pause has local maxima too, and a logit can get stuck far out.
    fresh = [start.copy() for _ in (ONSET_SHARES if len(onsets) else [0])]
    for points, share in zip(fresh, ONSET_SHARES, strict=False):
        points[:, HEIGHTS + onsets] = share * form.box[UPPER][onsets]
    peaks: list[Peak] = []
    for place, value in enumerate(scan_ms):
        tries = [peak.points for peak in peaks[-1:]]
        if not tries or form.logistic or (len(onsets) and place % ONSET_STRIDE == 1):
            tries += fresh
        moved = [points.copy() for points in tries]
        for points in moved:
            points[:, HEIGHTS : HEIGHTS + held] = value * form.scan
        near = peaks[-1] if peaks else None
        maxima = (
            local_maximum(form, points, range(held), SCAN_TOLERANCE, 40, near) for points in moved
        )
        peaks.append(max(maxima, key=lambda peak: peak.loglik))
    return scan_ms, peaks


def _refined_profile(peak: Peak, scan_ms: Floats, profile: Floats) -> tuple[Floats, Floats]:
    """Adds points around the maximum, where the interval is read off."""
    form = peak.form
    best, spacing = peak.coefficients[0] * UNIT_MS, scan_ms[1] - scan_ms[0]
    information = peak.hessians[:, HEIGHTS, HEIGHTS].sum()
    step = min(1.5 * UNIT_MS / np.sqrt(information), spacing / 2)
    near = best + step * np.array([-3, -2, -1, 1, 2, 3])
    near = near[(near > scan_ms[0]) & (near < scan_ms[-1])]
    nearby = []
    for value in near:
        points = peak.points.copy()
        points[:, HEIGHTS] = value / UNIT_MS
        nearby.append(local_maximum(form, points, [0], SCAN_TOLERANCE, 40, peak).loglik)
    values, first = np.unique(np.r_[best, near, scan_ms].round(6), return_index=True)
    return values, np.minimum(np.r_[peak.loglik, nearby, profile][first], peak.loglik)


def refit_people(peak: Peak, resamples: int, generator: np.random.Generator) -> Floats:
    """A group's coefficients with its people drawn with replacement: [resample, coefficient]."""
    form, people = peak.form, len(peak.points)
    low, high, _ = form.box
    draws = np.zeros((resamples, len(low)))
    for row in draws:
        checkpoint()
        weights = generator.multinomial(people, np.full(people, 1 / people)).astype(np.float64)
        points, hessians = peak.points.copy(), peak.hessians.copy()
        maximise(form.panel, people, weights, points, hessians, low, high, *REFIT)
        row[:] = points[0, HEIGHTS:]
    return draws


def refit_simulated(
    peak: Peak, resamples: int, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """One person's coefficients and misfit, in studies simulated from their fit."""
    form, panel = peak.form, peak.form.panel
    low, high, _ = form.box
    trials = len(panel.go_ms) + len(panel.rt_ms)
    coefficients, misfits = [], []
    for batch in batches(resamples, TRIALS_BETWEEN_CHECKS // 10 // trials):
        checkpoint()
        studies = _as_people(panel, *simulate(panel, peak.points[0], batch, generator))
        points, hessians = peak.points.repeat(batch, 0), peak.hessians.repeat(batch, 0)
        maximise(studies, 1, np.ones(batch), points, hessians, low, high, *REFIT)
        coefficients.append(points[:, HEIGHTS:])
        misfits.append(predictions.misfits(studies, points, form.level))
    return np.concatenate(coefficients), np.concatenate(misfits)


def _as_people(one: Panel, go_ms: Floats, rt_ms: Floats) -> Panel:
    """A person's panel again for each row of these RTs."""
    studies = len(go_ms)
    copies = studies if one.grid[0, SPACING] else 1  # Limits that cut nothing are never read.
    return one._replace(
        go_ms=go_ms.ravel(),
        go_start=np.arange(studies + 1) * go_ms.shape[1],
        rt_ms=rt_ms.ravel(),
        start=np.arange(studies + 1) * rt_ms.shape[1],
        knots=one.knots.repeat(studies, 0),
        basis=one.basis.repeat(studies, 0),
        strays=one.strays.repeat(studies, 0),
        grid=one.grid.repeat(studies, 0),
        go_limits=np.tile(one.go_limits, (copies, 1)),
        limits=np.tile(one.limits, (copies, 1)),
        signal_ms=np.tile(one.signal_ms, studies),
        offset_ms=np.tile(one.offset_ms, studies),
        design=np.tile(one.design, studies),
    )


def simulate(
    panel: Panel, point: Floats, studies: int, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """One person's go and ignore RTs, each [study, trial], at their delays."""
    cdf = predictions.go_cdf(panel.basis[0], panel.knots[0], point)
    shift_ms, chance, onset_ms = predictors(panel, 0, point)

    def finishing(trials: Ints) -> Floats:
        return predictions.go_quantiles(cdf, generator.random(len(trials)))

    def ignoring(trials: Ints) -> Floats:
        go_ms = finishing(trials)
        rival_ms = finishing(trials) if panel.kind == MINIMUM else go_ms
        roles = shift_ms[trials], chance[trials], onset_ms[trials]
        return ignore_times(panel.kind, go_ms, rival_ms, *roles, generator)

    def observed(draw: Callable[[Ints], Floats], limits: Floats) -> Floats:
        trials = np.tile(np.arange(len(limits)), studies)
        times = with_strays(draw(trials))
        if panel.grid[0, SPACING]:
            low_ms, high_ms = np.tile(limits[:, [LOW, HIGH]].T, studies)
            unlimited = np.full(len(trials), np.inf)
            windows = Windows(low_ms, high_ms, late=unlimited, removed=unlimited)
            windows.redraw(lambda at: [draw(trials[at])], [times], MOST_REDRAWS)
            times = times.clip(low_ms, high_ms)
        return times.reshape(studies, -1)

    def with_strays(times: Floats) -> Floats:
        for share, centre, scale in panel.strays[0]:
            places = generator.integers(times.size, size=generator.binomial(times.size, share))
            times[places] = centre + scale * generator.standard_cauchy(len(places))
        return times

    return observed(finishing, panel.go_limits), observed(ignoring, panel.limits)
