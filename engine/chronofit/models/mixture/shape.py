"""What is settled about a participant's go density before fitting: knots, strays and a start."""

from dataclasses import dataclass

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.models.mixture.likelihood import KNOTS, spline_of
from chronofit.models.mixture.truncation import GRID_POINTS, with_counts
from chronofit.tasks.stop_signal.study import Person, Study

KNOT_LEVELS = np.r_[0.005, 0.05, np.linspace(0.2, 0.9, 4), 0.995]
HELD_KNOT = 3
FENCES = 2.0, 6.0
"""Go RTs this many interquartile ranges below and above the quartiles count as strays."""
STRAY_SCALE = 4.0
"""In interquartile ranges."""


@dataclass(frozen=True, eq=False)
class Shape:
    knots: Floats
    basis: Floats
    strays: Floats
    heights: Floats
    grid: tuple[float, float]
    """As in `Panel`."""
    go_limits: Floats
    """As in `Panel`, in the order of the sorted go RTs."""
    limits_ms: Floats
    """[ignore trial, low and high]. One that lies beyond the grid cuts nothing, and is infinite."""


def shape_of(study: Study, person: Person) -> Shape:
    """The same for every model, so that their likelihoods can be compared."""
    go_ms = person.go_ms
    first, third = np.quantile(go_ms, [0.25, 0.75])
    spread = third - first
    if not spread > 0:
        raise Refusal("Most go RTs are the same, so they have no density.")
    bulk = go_ms[(go_ms > first - FENCES[0] * spread) & (go_ms < third + FENCES[1] * spread)]
    # Coarsely timed RTs would put knots on top of each other.
    least = max(spread / 6, float(np.median(np.diff(np.unique(bulk)))) * 1.5)
    floors = least * np.arange(KNOTS)
    knots = np.quantile(bulk, KNOT_LEVELS)
    # RTs have a short left tail, so a first knot further out than this sits on fast guesses.
    knots[0] = max(knots[0], knots[1] - 1.5 * (knots[2] - knots[1]))
    knots = np.maximum.accumulate(knots - floors) + floors
    fast = go_ms[go_ms < bulk.min()]
    other = len(go_ms) - len(bulk) - len(fast) + 0.25
    strays = np.array(
        [
            [len(fast) / len(go_ms), np.median(fast) if len(fast) else 0, spread / 2],
            [other / len(go_ms), np.median(go_ms), STRAY_SCALE * spread],
        ]
    )
    basis = _natural_basis(knots)
    heights = _start(knots, float(np.median(bulk)), spread, basis)
    return Shape(knots, basis, strays, heights, *_limits(study, person, knots))


def _limits(
    study: Study, person: Person, knots: Floats
) -> tuple[tuple[float, float], Floats, Floats]:
    reach = knots[-1] - knots[0]
    first_ms, last_ms = knots[0] - reach / 3, knots[-1] + 1.5 * reach
    # Ignore RTs are shifted, so a limit cuts them further out.
    farthest_ms = last_ms + max(float(np.quantile(person.rt_ms, 0.9)) - knots[-2], 0)
    limits_ms = study.limits_ms[np.r_[person.go_rows[np.argsort(person.go_ms)], person.rows]]
    limits_ms[limits_ms[:, 0] < first_ms, 0] = -np.inf
    limits_ms[limits_ms[:, 1] > farthest_ms, 1] = np.inf
    go_ms, ignore_ms = np.split(limits_ms, [len(person.go_ms)])
    if not np.isfinite(limits_ms).any():
        return (0.0, 0.0), np.pad(go_ms, ((0, 0), (0, 2))), ignore_ms
    highest_ms = max(limits_ms[np.isfinite(limits_ms)].max(), knots[-1]) + reach / 2
    grid = first_ms, (min(highest_ms, last_ms) - first_ms) / (GRID_POINTS - 1)
    return grid, with_counts(go_ms, np.zeros(len(go_ms))), ignore_ms


def _natural_basis(knots: Floats) -> Floats:
    """[term, height] of the natural cubic spline, continued straight past its ends."""
    widths, heights = np.diff(knots)[:, None], np.eye(KNOTS)
    chords = np.diff(heights, axis=0) / widths
    inner = widths[1:-1, 0]
    system = np.diag(2 * (widths[:-1] + widths[1:])[:, 0]) + np.diag(inner, 1) + np.diag(inner, -1)
    second_derivatives = np.pad(
        np.linalg.solve(system, 6 * np.diff(chords, axis=0)), ((1, 1), (0, 0))
    )
    slope = chords[0] - widths[0] * second_derivatives[1] / 6
    cubes = np.diff(np.diff(second_derivatives, axis=0) / (6 * widths), axis=0, prepend=0)
    return np.ascontiguousarray(np.delete(np.vstack([heights[0], slope, cubes]), HELD_KNOT, axis=1))


def _start(knots: Floats, median: float, spread: float, basis: Floats) -> Floats:
    """A logistic density, or if its spline does not fall away at both ends, a normal one."""
    z = (knots - median) / spread
    for heights in (-2 * np.logaddexp(z, -z), -(((knots - knots.mean()) / np.ptp(knots) * 4) ** 2)):
        start = np.delete(heights - heights[HELD_KNOT], HELD_KNOT)
        spline = spline_of(basis, knots, start)
        if spline[1] > 0 > spline[-1]:
            break
    return np.asarray(start)
