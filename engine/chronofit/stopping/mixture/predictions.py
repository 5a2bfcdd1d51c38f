"""What a fitted model predicts, and how far the data are from it."""

from math import atan, log, pi

import numpy as np

from chronofit.arrays import Floats, Ints
from chronofit.jit import kernel
from chronofit.stopping.mixture.likelihood import (
    CHANCE_ROLE,
    ONSET_ROLE,
    SHIFT_ROLE,
    TERMS,
    Panel,
    densities,
    predictors,
    spline_of,
)
from chronofit.stopping.processes import MINIMUM, PAUSE, PAUSE_SCALE_MS

TABLE_POINTS = 512
ONSET_NODES = 16
SHAPES = 4
"""Misfit is measured in location, spread, skew and tails."""

Table = tuple[Floats, float, float]
"""A CDF on an even grid, with the grid's first RT and its spacing."""


@kernel
def go_cdf(basis: Floats, knots: Floats, point: Floats) -> Table:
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
def _look_up(cdf: Table, x: float) -> float:
    table, first, spacing = cdf
    place = (x - first) / spacing
    if not 0 < place < TABLE_POINTS - 1:
        return 1.0 if place > 0 else 0.0
    i = int(place)
    return float(table[i] + (place - i) * (table[i + 1] - table[i]))


@kernel
def _on_signal(kind: int, cdf: Table, by_role: Floats, trial: int, x: float, value: float) -> float:
    """The CDF of an ignore trial, where that of a go trial has this value."""
    chance = by_role[CHANCE_ROLE, trial]
    moved = _look_up(cdf, x - by_role[SHIFT_ROLE, trial])
    if kind == MINIMUM:
        value = 1 - (1 - value) * (1 - moved)
    elif kind == PAUSE:
        # Responses held up past x, averaged over quantiles of the pause's onset.
        held = 0.0
        for node in range(ONSET_NODES):
            jitter = PAUSE_SCALE_MS * log((node + 0.5) / (ONSET_NODES - node - 0.5))
            start = _look_up(cdf, by_role[ONSET_ROLE, trial] + jitter)
            held += max(value - max(start, moved), 0.0)
        value -= chance * held / ONSET_NODES
    else:
        value += chance * (moved - value)
    return value


@kernel
def cdf_values(panel: Panel, first_person: int, points: Floats, trials: Ints, x: Floats) -> Floats:
    """P(RT <= x) on these ignore trials, for a person a row. Trial -1 stands for a go trial."""
    found = np.zeros(x.shape)
    for row in range(len(points)):
        person, point = first_person + row, points[row]
        cdf = go_cdf(panel.basis[person], panel.knots[person], point)
        strays, by_role = panel.strays[person], predictors(panel, person, point)
        for i in range(len(trials)):
            trial, value = trials[i], _look_up(cdf, x[row, i])
            if trial >= 0:
                value = _on_signal(panel.kind, cdf, by_role, trial, x[row, i], value)
            found[row, i] = value
            for kind in range(2):
                if strays[kind, 0]:
                    stray = 0.5 + atan((x[row, i] - strays[kind, 1]) / strays[kind, 2]) / pi
                    found[row, i] += strays[kind, 0] * (stray - value)
    return found


def misfits(panel: Panel, points: Floats, level: Ints) -> Floats:
    """Neyman's smooth statistic, for each of people whose trials are at the same levels.

    Under the model each RT's CDF value is uniform. The statistic sums, over go trials and levels,
    the squared distance of their mean Legendre polynomials from the overall mean. Error in the
    spline that all trials share therefore cancels.
    """
    people, go = len(points), np.full(panel.go_start[1], -1)
    x = np.hstack([panel.go_ms.reshape(people, -1), panel.rt_ms.reshape(people, -1)])
    z = 2 * cdf_values(panel, 0, points, np.r_[go, : len(level)], x) - 1
    polynomials = np.polynomial.legendre.legvander(z, SHAPES).transpose(2, 0, 1)[1:]
    member = np.r_[go, level][:, None] == np.r_[-1, np.unique(level)]
    sums, counts = polynomials @ member.astype(float), member.sum(axis=0)
    gaps = sums / counts - sums.sum(axis=2, keepdims=True) / len(member)
    return np.asarray((2 * np.arange(SHAPES) + 3) @ (gaps**2 @ counts))
