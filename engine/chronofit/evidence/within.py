"""Evidence as a curve that participants share, while each has their own noise and bias.

Pooling people who differ bends a straight line, so linearity is tested here. The chance of a
choice c is F(c (a s f + b)): s is the side, f the curve, and a and b the participant's own.
"""

from dataclasses import dataclass, replace

import numpy as np

from chronofit.arrays import Floats, Ints, Mask
from chronofit.evidence.links import Link
from chronofit.monitor import checkpoint

RIDGE = 1e-6
"""Keeps the steps finite for a participant who makes no errors."""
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
        return cls(person, level, key // 2 % 3 - 1.0, key % 2 * 2 - 1.0, 1.0 * trials, link)

    def take(self, rows: Mask) -> "Cells":
        parts = self.person, self.level, self.side, self.choice, self.trials
        return Cells(*(part[rows] for part in parts), self.link)  # type: ignore[arg-type,call-arg]

    def as_one_person(self) -> "Cells":
        return replace(self, person=np.zeros_like(self.person))


@dataclass(frozen=True, eq=False)
class Shared:
    curve: Floats
    """At each level."""
    own: Floats
    """Each participant's a and b."""
    loglik: float
    wobble: Floats
    """[level, direction]: changes of one standard error in the shape of the curve."""

    @property
    def free(self) -> int:
        """How many ways in which the curve could bend the data can tell."""
        return int(self.wobble.shape[1])


def fit_given(cells: Cells, curve: Floats) -> Shared:
    """Everyone's a and b for a curve that is given."""
    own = np.zeros((cells.person.max() + 1, 2))
    size = np.abs(curve).max() or 1.0
    found = _climb(cells, curve / size, np.zeros((len(curve), 0)), own)
    return replace(found, curve=curve, own=found.own / [size, 1])


def fit_free(cells: Cells, basis: Floats, start: Shared) -> Shared:
    """The best curve that is a sum of these columns, from a start that nearly is one."""
    size = np.abs(start.curve).max() or 1.0
    weights = np.linalg.lstsq(basis, start.curve / size)[0]
    # The curve's height is no parameter, since the a's have it.
    bends = basis @ np.linalg.svd(weights[None])[2][1:].T
    return _climb(cells, basis @ weights, bends, start.own * [size, 1])


def splines(levels: Floats, trials: Floats, size: int) -> Floats:
    """A column for each level if there are few; or else B-splines, which include every line."""
    from scipy.interpolate import BSpline

    if len(levels) <= size:
        return np.eye(len(levels))
    degree = 2 if size < 4 else 3
    shares = (np.cumsum(trials) - trials / 2) / trials.sum()
    knots = np.unique(np.interp(np.linspace(0, 1, size - degree + 1), shares, levels))
    knots = np.concatenate([[levels[0]] * degree, knots, [levels[-1]] * degree])
    return np.asarray(BSpline.design_matrix(levels, knots, degree).toarray())


def _climb(cells: Cells, curve: Floats, bends: Floats, own: Floats) -> Shared:
    """Gauss-Newton steps. The participants are solved out, so the cost is linear in them."""
    people, person, signed = len(own), cells.person, cells.side * cells.choice

    def terms(curve: Floats, own: Floats) -> tuple[float, Floats, Floats]:
        z = own[person, 0] * curve[cells.level] * signed + own[person, 1] * cells.choice
        logs, slope, curvature = cells.link.terms(z)
        return float(logs @ cells.trials), slope * cells.trials, curvature * cells.trials

    def by_person(values: Floats) -> Floats:
        return np.asarray(np.bincount(person, values, people), dtype=float)

    loglik, slope, weight = terms(curve, own)
    wobble, place = bends, person * len(curve) + cells.level
    for _ in range(MOST_STEPS):
        checkpoint()
        pair = curve[cells.level] * signed, cells.choice
        blocks = np.array([[by_person(weight * a * b) for a in pair] for b in pair]).T
        inverse = np.linalg.inv(blocks + RIDGE * np.eye(2))
        step = (inverse @ np.array([by_person(slope * a) for a in pair]).T[..., None])[..., 0]
        bend = np.zeros(len(curve))
        if bends.size:
            lever = own[person, 0] * signed
            mixed = [np.bincount(place, weight * lever * a, people * len(curve)) for a in pair]
            cross = np.stack([part.reshape(people, -1) @ bends for part in mixed], axis=1)
            solved = inverse @ cross
            heights = np.bincount(cells.level, weight * lever**2, len(curve))
            information = bends.T * heights @ bends - np.einsum("pia,pib->ab", cross, solved)
            gradient = np.bincount(cells.level, slope * lever, len(curve)) @ bends
            gradient -= np.einsum("pia,pi->a", cross, step)
            sizes, directions = np.linalg.eigh(information)
            known = sizes > 0.1
            axes = directions[:, known] / np.sqrt(sizes[known])
            change = axes @ (gradient @ axes)
            wobble, bend, step = bends @ axes, bends @ change, step - solved @ change
        for length in 0.5 ** np.arange(25):
            tried = terms(curve + length * bend, own + length * step)
            if tried[0] >= loglik:
                break
        else:
            break
        gain = tried[0] - loglik
        curve, own, (loglik, slope, weight) = curve + length * bend, own + length * step, tried
        if gain < SETTLED:
            break
    return Shared(curve, own, loglik, wobble)
