"""What is settled about a participant's go density before fitting: knots, strays and a start."""

from dataclasses import dataclass

import numpy as np

from chronofit.arrays import Floats
from chronofit.errors import Refusal
from chronofit.stopping.mixture.likelihood import KNOTS, spline_of
from chronofit.stopping.study import Person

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


def shape_of(person: Person) -> Shape:
    """The same for every model, so that their likelihoods can be compared."""
    go_ms = person.go_ms
    first, third = np.quantile(go_ms, [0.25, 0.75])
    spread = third - first
    if not spread > 0:
        raise Refusal("Most go RTs are the same, so they have no density.")
    tame = go_ms[(go_ms > first - FENCES[0] * spread) & (go_ms < third + FENCES[1] * spread)]
    # Coarsely timed RTs would put knots on top of each other.
    least = max(spread / 6, float(np.median(np.diff(np.unique(tame)))) * 1.5)
    floors = least * np.arange(KNOTS)
    knots = np.quantile(tame, KNOT_LEVELS)
    # RTs have a short left tail, so a first knot further out than this sits on fast guesses.
    knots[0] = max(knots[0], knots[1] - 1.5 * (knots[2] - knots[1]))
    knots = np.maximum.accumulate(knots - floors) + floors
    fast = go_ms[go_ms < tame.min()]
    other = len(go_ms) - len(tame) - len(fast) + 0.25
    strays = np.array(
        [
            [len(fast) / len(go_ms), np.median(fast) if len(fast) else 0, spread / 2],
            [other / len(go_ms), np.median(go_ms), STRAY_SCALE * spread],
        ]
    )
    basis = _natural_basis(knots)
    return Shape(knots, basis, strays, _start(knots, float(np.median(tame)), spread, basis))


def _natural_basis(knots: Floats) -> Floats:
    """[term, height] of the natural cubic spline, continued straight past its ends."""
    widths, heights = np.diff(knots)[:, None], np.eye(KNOTS)
    chords = np.diff(heights, axis=0) / widths
    inner = widths[1:-1, 0]
    system = np.diag(2 * (widths[:-1] + widths[1:])[:, 0]) + np.diag(inner, 1) + np.diag(inner, -1)
    bends = np.pad(np.linalg.solve(system, 6 * np.diff(chords, axis=0)), ((1, 1), (0, 0)))
    slope = chords[0] - widths[0] * bends[1] / 6
    cubes = np.diff(np.diff(bends, axis=0) / (6 * widths), axis=0, prepend=0)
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
