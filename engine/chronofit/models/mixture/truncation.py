"""The chance that a response falls within its trial's limits, which cut-offs and deadlines set.

Only such responses are fitted, so each density is divided by G(high) - G(low), with G the trial's
CDF. With F the go CDF and s the shift:

    go trial          G(x) = F(x)
    mixture or shift  G(x) = F(x) - chance (F(x) - F(x - s))
    pause             G(x) = F(x) - chance (F(x) - E F(clip(onset, x - s, x)))
    minimum           G(x) = F(x) + F(x - s) (1 - F(x))

F is the integral of the go density, interpolated linearly on an even grid. The gradient is taken
in reverse: each use of F adds to the derivative by the density at the grid's points.
"""

from math import exp, inf, log

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.jit import kernel
from chronofit.models.stopping.processes import MINIMUM, PAUSE, PAUSE_SCALE_MS

GRID_POINTS = 128
SAME_LIMIT_MS = 20.0
"""Trials that differ by less in their limits and delay share one evaluation."""
LEAST_KEPT = 0.1
"""The chance of being kept levels off here, or a fit could put nearly all responses past a limit
and describe the rest by a tail."""
LEAST_KEPT_BY_MINIMUM = 0.7
"""The faster of two can be slower than one, among kept responses, if most are said to be lost."""
ONSET_PIECES = 3
ONSET_REACH_MS = np.pi * PAUSE_SCALE_MS / ONSET_PIECES
"""Here the onset is uniform, with the logistic's variance. This is half the width of a piece."""
DENSITY, CDF, BY_DENSITY, BY_CDF = range(4)
SHIFT_ROLE, CHANCE_ROLE, ONSET_ROLE = range(3)
LOW, HIGH, COUNT, SHARED_WITH = range(4)


def with_counts(limits_ms: Floats, design: Floats) -> Floats:
    """Groups trials that can share an evaluation: [trial, LOW to SHARED_WITH].

    The first of a group has the group's size for its COUNT, and all have that trial's place for
    SHARED_WITH. `design` is [trial, anything besides the limits in which they must agree].
    """
    keys = np.column_stack([np.round(limits_ms / SAME_LIMIT_MS), design])
    order, grouped = np.lexsort(keys.T), np.pad(limits_ms, ((0, 0), (0, 2)))
    firsts = np.flatnonzero(np.r_[True, (keys[order[1:]] != keys[order[:-1]]).any(axis=1)])
    sizes = np.diff(firsts, append=len(keys))
    grouped[order[firsts], COUNT] = sizes * np.isfinite(limits_ms[order[firsts]]).any(axis=1)
    grouped[order, SHARED_WITH] = order[firsts].repeat(sizes)
    return grouped


@kernel
def _left_tail(table: Floats, place: float, weight: float) -> tuple[float, float]:
    """As `_go_cdf`, where the density is the exponential through the grid's first two points."""
    first, second = table[DENSITY, 0], table[DENSITY, 1]
    if not 0 < first < second:
        return 0.0, 0.0
    rate = log(second / first)
    value = first / rate * exp(rate * place)
    table[BY_DENSITY, 0] += weight * value * (1 - place + 1 / rate) / first
    table[BY_DENSITY, 1] += weight * value * (place - 1 / rate) / second
    return value, value * rate


@kernel
def _go_cdf(table: Floats, place: float, weight: float) -> tuple[float, float]:
    """F and its slope at this place on the grid. Adds `weight` times F's derivatives to `table`."""
    if place < 0:
        return _left_tail(table, place, weight)
    inside = place < GRID_POINTS - 1
    i = int(place) if inside else GRID_POINTS - 2
    u = place - i if inside else 1.0
    table[BY_CDF, i] += weight
    table[BY_DENSITY, i] += weight * (u - u * u / 2)
    table[BY_DENSITY, i + 1] += weight * u * u / 2
    rise = table[DENSITY, i + 1] - table[DENSITY, i]
    slope = table[DENSITY, i] + u * rise if inside else 0.0
    return table[CDF, i] + u * table[DENSITY, i] + u * u / 2 * rise, slope


@kernel
def _mean_excess(centre: float, reach: float) -> tuple[float, float]:
    """E max(U, 0) for U uniform on centre +- reach, and its derivative by the centre."""
    share = min(max((centre + reach) / (2 * reach), 0.0), 1.0)
    return reach * share * share + max(centre - reach, 0.0), share


@kernel
def _trial_cdf(
    kind: int,
    table: Floats,
    x: float,
    roles: tuple[float, float, float],
    reach: float,
    weight: float,
) -> tuple[float, float, float, float]:
    """G(x), and its derivatives by the shift, chance and onset in `roles`, all in grid steps."""
    if abs(x) == inf:
        return 1.0 if x > 0 else 0.0, 0.0, 0.0, 0.0
    shift, chance, onset = roles
    if kind == MINIMUM and chance:
        plain, moved = _go_cdf(table, x, weight * 0)[0], _go_cdf(table, x - shift, weight * 0)[0]
        _go_cdf(table, x, weight * (1 - moved))
        slope = _go_cdf(table, x - shift, weight * (1 - plain))[1]
        return plain + moved * (1 - plain), -slope * (1 - plain), 0.0, 0.0
    plain = _go_cdf(table, x, weight * (1 - chance))[0]
    if kind != PAUSE:
        moved, slope = _go_cdf(table, x - shift, weight * chance)
        return plain + chance * (moved - plain), -chance * slope, moved - plain, 0.0
    moved = by_shift = by_onset = 0.0
    for piece in range(ONSET_PIECES):
        centre = onset + (2 * piece + 1 - ONSET_PIECES) * reach
        early, past_early = _mean_excess(centre - (x - shift), reach)
        late, past_late = _mean_excess(centre - x, reach)
        value, slope = _go_cdf(table, x - shift + early - late, weight * chance / ONSET_PIECES)
        moved += value / ONSET_PIECES
        by_shift += slope * (past_early - 1) / ONSET_PIECES
        by_onset += slope * (past_early - past_late) / ONSET_PIECES
    return plain + chance * (moved - plain), chance * by_shift, moved - plain, chance * by_onset


@kernel
def log_kept(
    kind: int,
    first_ms: float,
    spacing_ms: float,
    density: Floats,
    go_limits: Floats,
    limits: Floats,
    roles: Floats,
    strays: float,
    by_log_density: Floats,
    terms: Floats,
) -> tuple[float, Floats]:
    """Minus the summed log chance of being kept, and its derivatives by `roles`.

    `density` is the go density on the grid, and `by_log_density` receives the derivatives by its
    logarithm. `roles` is [shift in ms and chance and onset in ms, ignore trial]. The limits are as
    `with_counts` gives them. The share of `strays` counts as kept. Unless `terms` is empty, it
    receives the log chance of each trial that is evaluated.
    """
    table, by_role = np.zeros((4, GRID_POINTS)), np.zeros(roles.shape)
    for i in range(GRID_POINTS):
        table[DENSITY, i] = density[i] * spacing_ms
    start = total = 0.0
    table[CDF, 0] = _left_tail(table, start, total)[0]
    for i in range(1, GRID_POINTS):
        table[CDF, i] = table[CDF, i - 1] + (table[DENSITY, i - 1] + table[DENSITY, i]) / 2
    reach = ONSET_REACH_MS / spacing_ms
    for trial in range(-len(go_limits), len(limits)):
        source = go_limits if trial < 0 else limits
        count = source[trial, COUNT]
        if not count:
            continue
        effect = 0.0, 0.0, 0.0
        if trial >= 0:
            onset = (roles[ONSET_ROLE, trial] - first_ms) / spacing_ms
            effect = roles[SHIFT_ROLE, trial] / spacing_ms, roles[CHANCE_ROLE, trial], onset
        # The first two passes find the chance at the limits, and the next two its derivatives.
        chance, by_chance_kept = strays, 0.0
        for visit in range(4):
            sign, x = 2 * (visit % 2) - 1, (source[trial, visit % 2] - first_ms) / spacing_ms
            weight = sign * (1 - strays) * by_chance_kept
            value, by_shift, by_chance, by_onset = _trial_cdf(kind, table, x, effect, reach, weight)
            if visit < 2:
                chance += sign * (1 - strays) * value
            elif trial >= 0:
                by_role[SHIFT_ROLE, trial] += weight * by_shift / spacing_ms
                by_role[CHANCE_ROLE, trial] += weight * by_chance
                by_role[ONSET_ROLE, trial] += weight * by_onset / spacing_ms
            if visit == 1:
                least = LEAST_KEPT_BY_MINIMUM if kind == MINIMUM else LEAST_KEPT
                excess, slope = _mean_excess(chance - least, LEAST_KEPT)
                total -= count * log(least + excess)
                if len(terms):
                    terms[len(go_limits) + trial] = log(least + excess)
                by_chance_kept = -count * slope / (least + excess)
    _left_tail(table, start, table[BY_CDF].sum())
    later = 0.0
    for i in range(GRID_POINTS - 1, -1, -1):
        onwards = later + table[BY_CDF, i] if i else 0.0
        by_log_density[i] = (table[BY_DENSITY, i] + (later + onwards) / 2) * table[DENSITY, i]
        later = onwards
    return total, by_role
