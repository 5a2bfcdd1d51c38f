"""What a fitted model predicts, and how far the data are from it."""

from math import atan, log, pi

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import kernel, vector_kernel
from chronofit.models.mixture.likelihood import (
    CENTRE,
    SCALE,
    SHARE,
    SPACING,
    TERMS,
    Panel,
    densities,
    predictors,
    spline_of,
)
from chronofit.models.mixture.truncation import CHANCE_ROLE, ONSET_ROLE, SHIFT_ROLE
from chronofit.models.stopping.processes import MINIMUM, PAUSE, PAUSE_SCALE_MS

TABLE_POINTS = 512
TRIALS_AVERAGED = 24
ONSET_NODES = 16
FEWEST_STRAYS = 0.001
"""A smaller share of them makes no visible difference to a CDF."""
SHAPES = 4
"""Misfit is measured in location, spread, skew and tails."""

Table = tuple[Floats, float, float]
"""A CDF on an even grid, with the grid's first RT and its spacing."""


@kernel
def go_cdf(basis: Floats, knots: Floats, point: Floats) -> Table:
    """Tabulates the go CDF by the midpoint rule."""
    spline, reach = spline_of(basis, knots, point), 2 * (knots[-1] - knots[0])
    first = knots[0] - min(6 / spline[1], reach)
    spacing = (knots[-1] + min(-6 / spline[TERMS], reach) - first) / (TABLE_POINTS - 1)
    x, table, total = np.zeros(TABLE_POINTS), np.zeros(TABLE_POINTS), 0.0
    for i in range(TABLE_POINTS):
        x[i] = first + (i - 0.5) * spacing
    densities(spline, knots, x, table, np.zeros(TABLE_POINTS))
    table[0] = 0
    for i in range(TABLE_POINTS):
        total += table[i]
        table[i] = total
    for i in range(TABLE_POINTS):
        table[i] /= total
    return table, first, spacing


@kernel
def go_quantiles(cdf: Table, shares: Floats) -> Floats:
    """The inverse of `go_cdf`. A second table says where each search may start."""
    table, first, spacing = cdf
    starts, x = np.zeros(TABLE_POINTS + 1, dtype=np.int64), np.zeros(len(shares))
    for i in range(TABLE_POINTS - 2, -1, -1):
        for cell in range(int(table[i] * TABLE_POINTS), int(table[i + 1] * TABLE_POINTS) + 1):
            starts[cell] = i
    for at, share in enumerate(shares):
        i = starts[int(share * TABLE_POINTS)]
        while table[i + 1] <= share:
            i += 1
        x[at] = first + spacing * (i + (share - table[i]) / (table[i + 1] - table[i]))
    return x


@vector_kernel
def _look_up(cdf: Table, x: Floats) -> Floats:
    table, first, spacing = cdf
    values = np.zeros(len(x))
    for at in range(len(x)):
        place = min(max((x[at] - first) / spacing, 0.0), TABLE_POINTS - 1.000001)
        i = np.uint64(place)
        values[at] = table[i] + (place - i) * (table[i + np.uint64(1)] - table[i])
    return values


@kernel
def _cdfs(
    kind: int, cdf: Table, strays: Floats, by_role: Floats, trials: Ints, x: Floats
) -> Floats:
    """P(RT <= x) on each of these trials, whatever its limits."""
    moved_ms, onset_ms, chance = x.copy(), x.copy(), np.zeros(len(x))
    for i, trial in enumerate(trials):
        if trial >= 0:
            moved_ms[i] -= by_role[SHIFT_ROLE, trial]
            onset_ms[i], chance[i] = by_role[ONSET_ROLE, trial], by_role[CHANCE_ROLE, trial]
    values, moved = _look_up(cdf, x), _look_up(cdf, moved_ms)
    held = np.zeros(len(x))
    for node in range(ONSET_NODES if kind == PAUSE else 0):
        # Responses held up past x, averaged over quantiles of the pause's onset.
        jitter = PAUSE_SCALE_MS * log((node + 0.5) / (ONSET_NODES - node - 0.5))
        started = _look_up((cdf[0], cdf[1] - jitter, cdf[2]), onset_ms)
        for i in range(len(x)):
            held[i] += max(values[i] - max(started[i], moved[i]), 0.0) / ONSET_NODES
    for i in range(len(x)):
        if kind != PAUSE:
            held[i] = -moved[i] * (1 - values[i]) if kind == MINIMUM else values[i] - moved[i]
        genuine = values[i] = values[i] - chance[i] * held[i]
        for stray in range(2):
            if strays[stray, SHARE] > FEWEST_STRAYS:
                cauchy = 0.5 + atan((x[i] - strays[stray, CENTRE]) / strays[stray, SCALE]) / pi
                values[i] += strays[stray, SHARE] * (cauchy - genuine)
    return values


@kernel
def cdf_values(panel: Panel, first_person: int, points: Floats, trials: Ints, x: Floats) -> Floats:
    """P(RT <= x), given that it is within the trial's limits, for a person a row.

    `trials` are places among the ignore trials or, counted back from the end, the go trials.
    """
    values, limits_ms = np.zeros(x.shape), np.zeros((2, len(trials)))
    for row in range(len(points)):
        person, point = first_person + row, points[row]
        cdf = go_cdf(panel.basis[person], panel.knots[person], point)
        given = panel.kind, cdf, panel.strays[person], predictors(panel, person, point), trials
        whole = _cdfs(*given, x[row])
        low, high = np.zeros(len(trials)), np.ones(len(trials))
        if panel.grid[person, SPACING]:
            for i, trial in enumerate(trials):
                for side in range(2):
                    if trial < 0:
                        limit_ms = panel.go_limits[panel.go_start[person + 1] + trial, side]
                    else:
                        limit_ms = panel.limits[panel.start[person] + trial, side]
                    limits_ms[side, i] = limit_ms
            low, high = _cdfs(*given, limits_ms[0]), _cdfs(*given, limits_ms[1])
        for i in range(len(trials)):
            values[row, i] = min(max((whole[i] - low[i]) / max(high[i] - low[i], 1e-9), 0.0), 1.0)
    return values


def mean_cdf(panel: Panel, point: Floats, person: int, trials: Ints, x: Floats) -> Floats:
    """The CDF of a person's RTs on these ignore trials, averaged over an even sample of them."""
    number = min(TRIALS_AVERAGED, len(trials))
    trials = trials[((np.arange(number) + 0.5) * len(trials) / number).astype(np.int64)]
    values = cdf_values(panel, person, point[None], trials.repeat(len(x)), np.tile(x, (1, number)))
    return np.asarray(values.reshape(number, -1).mean(axis=0))


@kernel
def _legendre_sums(shares: Floats, cell: Ints, cells: int) -> Floats:
    """[person, cell, degree from 1]: sums of the polynomials of 2 share - 1."""
    sums = np.zeros((len(shares), cells, SHAPES))
    for person in range(len(shares)):
        for trial in range(len(cell)):
            z = 2 * shares[person, trial] - 1
            before, value = 1.0, z
            for n in range(1, SHAPES + 1):
                sums[person, cell[trial], n - 1] += value
                before, value = value, ((2 * n + 1) * z * value - n * before) * (1 / (n + 1))
    return sums


def misfits(panel: Panel, points: Floats, level: Ints) -> Floats:
    """Neyman's smooth statistic, for each of people whose trials are at the same levels.

    Under the model each RT's CDF value is uniform. The statistic sums, over go trials and levels,
    the squared distance of their mean Legendre polynomials from the overall mean. Error in the
    spline that all trials share therefore cancels.
    """
    people, go = len(points), panel.go_start[1]
    x = np.hstack([panel.go_ms.reshape(people, -1), panel.rt_ms.reshape(people, -1)])
    shares = cdf_values(panel, 0, points, np.arange(-go, len(level)), x)
    _, cell, counts = np.unique(
        np.r_[np.full(go, -1), level], return_inverse=True, return_counts=True
    )
    sums = _legendre_sums(shares, cell, len(counts))
    gaps = sums / counts[:, None] - sums.sum(axis=1, keepdims=True) / len(cell)
    return np.asarray(counts @ gaps**2 @ (2 * np.arange(SHAPES) + 3))
