"""Evidence as a curve that participants share, while each has their own noise and bias.

Pooling people who differ bends a straight line, so linearity is tested here. The chance of a
choice c is F(c (a s f + b)): s is the side, f the curve, and a and b the participant's own.
"""

from dataclasses import dataclass, replace

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.monitor import checkpoint
from chronofit.tasks.choice.links import Link

RIDGE = 1e-6
"""Keeps the steps finite for a participant who makes no errors."""
LEAST_KNOWN = 0.1
"""With less information than this, the data say nothing about a bend."""
MOST_STEPS = 60
SETTLED = 1e-5


@dataclass(frozen=True, eq=False)
class Cells:
    """How many trials there are of each kind that occurs."""

    person: Ints
    level: Ints
    side: Floats
    choice: Floats
    trials: Floats
    link: Link

    @classmethod
    def of(cls, person: Ints, level: Ints, side: Floats, choice: Floats, link: Link) -> "Cells":
        levels = int(level.max()) + 1
        key = ((person * levels + level) * 3 + side.astype(np.int64) + 1) * 2 + (choice > 0)
        key, trials = np.unique(key, return_counts=True)
        person, level = np.divmod(key // 6, levels)
        return cls(person, level, key // 2 % 3 - 1.0, key % 2 * 2 - 1.0, trials.astype(float), link)


@dataclass(frozen=True, eq=False)
class Shared:
    curve: Floats
    """At each level."""
    lines: Floats
    """Each participant's a and b."""
    loglik: float
    directions: Floats
    """[level, direction]: changes of one standard error in the shape of the curve."""

    @property
    def free(self) -> int:
        """How many ways in which the curve could bend the data can tell."""
        return int(self.directions.shape[1])


def fit_given(cells: Cells, curve: Floats) -> Shared:
    """Everyone's a and b for a curve that is given."""
    lines = np.zeros((cells.person.max() + 1, 2))
    size = np.abs(curve).max() or 1.0
    fit = _maximise(cells, curve / size, np.zeros((len(curve), 0)), lines)
    return replace(fit, curve=curve, lines=fit.lines / [size, 1])


def fit_free(cells: Cells, basis: Floats, start: Shared) -> Shared:
    """The best curve that is a sum of these columns, from a start that nearly is one."""
    size = np.abs(start.curve).max() or 1.0
    weights = np.linalg.lstsq(basis, start.curve / size)[0]
    return _maximise(cells, basis @ weights, _bends(basis, start.curve), start.lines * [size, 1])


def _bends(basis: Floats, curve: Floats) -> Floats:
    """The curve's height is no parameter, since the a's have it."""
    return np.asarray(basis @ np.linalg.svd(np.linalg.lstsq(basis, curve)[0][None])[2][1:].T)


def inflation(cells: Cells, basis: Floats, given: Shared, ratio: float) -> tuple[float, int]:
    """How much fitting everyone's a and b adds to this likelihood ratio against a given curve.

    Also its degrees of freedom. Each participant biases the score a little, which with hundreds
    of short sessions would reject one true line in four. Firth's adjusted score has no such bias.
    """
    size = np.abs(given.curve).max() or 1.0
    curve, lines = given.curve / size, given.lines * [size, 1]
    bends = _bends(basis, curve)

    def scores(lines: Floats, bends: Floats, adjusted: bool) -> tuple[Floats, Floats]:
        checkpoint()
        z = _strength(cells, curve, lines)
        slope = cells.link.terms(z)[1] * cells.trials
        weight = slope * cells.link.terms(-z)[1]
        system = _System(cells, curve, bends, lines, weight)
        spread = np.einsum("ic,cij,jc->c", system.pair, system.inverse[cells.person], system.pair)
        return system.solve(slope - adjusted * weight * cells.link.decay(z) * spread / 2)

    plain = scores(lines, bends, False)[1]
    # Whoever made no errors is far out, where a step would not come back.
    lines = lines / np.maximum(np.abs(lines[:, :1]) / (4 * np.median(np.abs(lines[:, 0]))), 1)
    for _ in range(MOST_STEPS):
        step = scores(lines, bends[:, :0], True)[0]
        longest = np.abs(step / (1 + np.abs(lines[:, :1]))).max(axis=1, keepdims=True)
        lines = lines + step / np.maximum(4 * longest, 1)
        if np.quantile(longest, 0.99) < 1e-3:
            break
    fair = scores(lines, bends, True)[1]
    # A few lapses at easy levels can make the score statistic thousands of times the ratio.
    scale = min(1.0, max(ratio, 0.0) / (plain @ plain or 1.0))
    return float(scale * (plain @ plain - fair @ fair)), len(fair)


def splines(levels: Floats, trials: Floats, size: int, from_zero: bool) -> Floats:
    """A column for each level if there are few; or else cubic B-splines, which include every line.

    A curve from zero is a spline in the magnitude's square root, so that it may start steeply.
    """
    from scipy.interpolate import BSpline

    if len(levels) <= size:
        return np.eye(len(levels))
    x = np.sqrt(levels) if from_zero else levels
    degree = min(size + from_zero - 1, 3)
    shares = (np.cumsum(trials) - trials / 2) / trials.sum()
    inner = np.interp(np.linspace(0, 1, size + from_zero - degree + 1)[1:-1], shares, x)
    inner = np.unique(inner[(inner > x[0]) & (inner < x[-1])])
    knots = np.concatenate(
        [[0 if from_zero else x[0]] * (degree + 1), inner, [x[-1]] * (degree + 1)]
    )
    return np.asarray(BSpline.design_matrix(x, knots, degree).toarray()[:, int(from_zero) :])


def _strength(cells: Cells, curve: Floats, lines: Floats) -> Floats:
    a, b = lines[cells.person].T
    return np.asarray(cells.choice * (a * cells.side * curve[cells.level] + b))


class _System:
    """The equations of a Gauss-Newton step. Participants are solved out, one at a time."""

    def __init__(
        self, cells: Cells, curve: Floats, bends: Floats, lines: Floats, weight: Floats
    ) -> None:
        self.cells, people, levels = cells, len(lines), len(curve)
        signed = cells.side * cells.choice
        self.pair = np.array([curve[cells.level] * signed, cells.choice])
        """The slopes of z by a and by b."""
        self._lever = lines[cells.person, 0] * signed
        blocks = np.stack([self._by_person(weight * part) for part in self.pair], axis=1)
        self.inverse = np.linalg.inv(blocks + RIDGE * np.eye(2))
        self.directions, self._cross = bends, np.zeros((people, 2, 0))
        if bends.size:
            place = cells.person * levels + cells.level
            mixed = (
                np.bincount(place, weight * self._lever * a, people * levels) for a in self.pair
            )
            cross = np.stack([part.reshape(people, -1) @ bends for part in mixed], axis=1)
            heights = np.bincount(cells.level, weight * self._lever**2, levels)
            explained = np.einsum("pia,pib->ab", cross, self.inverse @ cross)
            sizes, directions = np.linalg.eigh(bends.T * heights @ bends - explained)
            axes = directions[:, sizes > LEAST_KNOWN] / np.sqrt(sizes[sizes > LEAST_KNOWN])
            self.directions, self._cross = bends @ axes, cross @ axes

    def _by_person(self, values: Floats) -> Floats:
        return np.column_stack([np.bincount(self.cells.person, values * a) for a in self.pair])

    def solve(self, slope: Floats) -> tuple[Floats, Floats]:
        """The step of each participant, and the curve's along `directions`."""
        gradient = self._by_person(slope)
        alone = np.einsum("pij,pj->pi", self.inverse, gradient)
        bend = (
            np.bincount(self.cells.level, slope * self._lever, len(self.directions))
            @ self.directions
        )
        bend = bend - np.einsum("pia,pi->a", self._cross, alone)
        return np.einsum("pij,pj->pi", self.inverse, gradient - self._cross @ bend), bend


def _maximise(cells: Cells, curve: Floats, bends: Floats, lines: Floats) -> Shared:
    def terms(curve: Floats, lines: Floats) -> tuple[float, Floats, Floats]:
        logs, slope, curvature = cells.link.terms(_strength(cells, curve, lines))
        return float(logs @ cells.trials), slope * cells.trials, curvature * cells.trials

    loglik, slope, weight = terms(curve, lines)
    for _ in range(MOST_STEPS):
        checkpoint()
        system = _System(cells, curve, bends, lines, weight)
        step, along = system.solve(slope)
        for length in 0.5 ** np.arange(25):
            moved = curve + length * system.directions @ along, lines + length * step
            if (tried := terms(*moved))[0] >= loglik:
                break
        else:
            break
        gain = tried[0] - loglik
        (curve, lines), (loglik, slope, weight) = moved, tried
        if gain < SETTLED:
            break
    return Shared(curve, lines, loglik, system.directions)
