"""What a fitted model predicts, how far the data are from it, and refits of simulated data."""

from math import atan, exp, log, pi

import numpy as np

from chronofit.arrays import Floats, Ints
from chronofit.jit import kernel
from chronofit.stopping.mixture.climbing import climb
from chronofit.stopping.mixture.likelihood import (
    KNOTS,
    Panel,
    expit,
    height,
    locate,
    normalised,
    predictors,
)
from chronofit.stopping.processes import MINIMUM, MIXTURE, PAUSE, PAUSE_SCALE_MS

TABLE_POINTS = 512
ONSET_NODES = 16
SHAPES = 4
"""Misfit is measured in location, spread, skew and tails."""
REFIT_TOLERANCE, REFIT_STEPS = 1e-3, 80


@kernel
def go_cdf(panel: Panel, person: int, point: Floats) -> tuple[Floats, float, float]:
    """The fitted go CDF on an even grid, with the grid's first RT and its spacing."""
    spline, knots = normalised(panel, person, point)[0], panel.knots[person]
    reach = 2 * (knots[-1] - knots[0])
    first = knots[0] - min(6 / spline[0, 1], reach)
    spacing = (knots[-1] + min(-6 / spline[KNOTS, 1], reach) - first) / (TABLE_POINTS - 1)
    table = np.zeros(TABLE_POINTS)
    for i in range(1, TABLE_POINTS):
        piece, u = locate(knots, first + (i - 0.5) * spacing)
        table[i] = table[i - 1] + exp(height(spline, piece, u))
    for i in range(TABLE_POINTS):
        table[i] /= table[-1]
    return table, first, spacing


@kernel
def _look_up(table: Floats, first: float, spacing: float, x: float) -> float:
    place = (x - first) / spacing
    if not 0 < place < TABLE_POINTS - 1:
        return 1.0 if place > 0 else 0.0
    i = int(place)
    return float(table[i] + (place - i) * (table[i + 1] - table[i]))


@kernel
def cdf_values(panel: Panel, person: int, point: Floats, trials: Ints, x: Floats) -> Floats:
    """P(RT <= x) on each of these ignore trials. Trial -1 stands for a go trial."""
    table, first, spacing = go_cdf(panel, person, point)
    strays = panel.strays[person]
    found = np.zeros(len(x))
    for i in range(len(x)):
        trial, value = trials[i], _look_up(table, first, spacing, x[i])
        if trial >= 0:
            shift, chance, onset = predictors(panel.design, panel.role, trial, point)
            chance = expit(chance) if panel.logistic else chance
            moved = _look_up(table, first, spacing, x[i] - shift - panel.offset_ms[trial])
            if panel.kind == MIXTURE:
                value += chance * (moved - value)
            elif panel.kind == MINIMUM:
                value = 1 - (1 - value) * (1 - moved)
            elif panel.kind == PAUSE:
                # Responses held up past x, averaged over quantiles of the pause's onset.
                held = 0.0
                for node in range(ONSET_NODES):
                    jitter = PAUSE_SCALE_MS * log((node + 0.5) / (ONSET_NODES - node - 0.5))
                    start = _look_up(table, first, spacing, panel.delay_ms[trial] + onset + jitter)
                    held += max(value - max(start, moved), 0.0)
                value -= chance * held / ONSET_NODES
            else:
                value = moved
        found[i] = value
        for kind in range(2):
            stray = 0.5 + atan((x[i] - strays[kind, 1]) / strays[kind, 2]) / pi
            found[i] += strays[kind, 0] * (stray - value)
    return found


@kernel
def misfit(panel: Panel, point: Floats, level: Ints) -> float:
    """Neyman's smooth statistic for one person: does every level fit as the go trials do?

    Under the model each RT's CDF value is uniform. The statistic sums, over go trials and levels,
    the squared distance of their mean Legendre polynomials from the overall mean. Error in the
    spline that all trials share therefore cancels.
    """
    go, size = len(panel.go_ms), len(panel.go_ms) + len(level)
    trials, x, groups = np.full(size, -1), np.zeros(size), 1
    for i in range(size):
        x[i] = panel.go_ms[i] if i < go else panel.rt_ms[i - go]
        trials[i] = max(i - go, -1)
        groups = max(groups, level[i - go] + 2 if i >= go else 1)
    values = cdf_values(panel, 0, point, trials, x)
    sums, counts = np.zeros((groups + 1, SHAPES)), np.zeros(groups + 1)
    for i in range(size):
        group, z = level[i - go] + 1 if i >= go else 0, 2 * values[i] - 1
        before, polynomial = 1.0, z
        for order in range(1, SHAPES + 1):
            sums[group, order - 1] += polynomial
            sums[groups, order - 1] += polynomial
            following = ((2 * order + 1) * z * polynomial - order * before) / (order + 1)
            before, polynomial = polynomial, following
        counts[group] += 1
    statistic = 0.0
    for group in range(groups):
        for order in range(SHAPES if counts[group] else 0):
            gap = sums[group, order] / counts[group] - sums[groups, order] / size
            statistic += (2 * order + 3) * counts[group] * gap**2
    return statistic


@kernel
def refit_each(
    scratch: Panel,
    go_ms: Floats,
    rt_ms: Floats,
    level: Ints,
    points: Floats,
    curvatures: Floats,
    low: Floats,
    high: Floats,
    steps: int,
) -> Floats:
    """Fit one person's simulated studies, a row each, overwriting the RTs in `scratch`.

    A row of the outcome is the fitted point and then its misfit.
    """
    found = np.full((len(go_ms), points.shape[1] + 1), np.nan)
    for study in range(len(go_ms)):
        for i in range(go_ms.shape[1]):
            scratch.go_ms[i] = go_ms[study, i]
        for i in range(rt_ms.shape[1]):
            scratch.rt_ms[i] = rt_ms[study, i]
        moved = points.copy()
        climb(scratch, np.ones(1), moved, curvatures.copy(), low, high, REFIT_TOLERANCE, steps)
        for i in range(points.shape[1]):
            found[study, i] = moved[0, i]
        found[study, -1] = misfit(scratch, moved[0], level)
    return found
