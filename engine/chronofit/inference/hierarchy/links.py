"""From coefficients on the real line to parameter values that obey the model's limits.

A log link gives `lower + exp(x)` and a probit link `lower + (upper - lower) Phi(x)`. The limits are
0 and 1 unless a constraint moves them, as ter >= st / 2 does. A constraint that no link can take up
is a wall, beyond which the likelihood is zero.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import kernel
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Link

LINKS = get_args(Link)
IDENTITY, LOG, PROBIT = range(len(LINKS))
WALL = -1
EDGE = 0.02
"""A starting value keeps this share of its range, or of its prior's centre, away from a limit."""


class Links(NamedTuple):
    link: Ints
    order: Ints
    """A parameter comes after those that its limits depend on."""
    owner: Ints
    """Each coefficient's parameter."""
    taken_by: Ints
    """Each constraint's parameter, or `WALL`."""


class CellTable(NamedTuple):
    """Cells are the last axis."""

    basis: Floats
    """What each coefficient adds to its parameter, on the scale of the link."""
    held: Floats
    """NaN where the parameter is free."""
    low: Floats
    high: Floats
    weights: Floats
    """Of the constraints, [constraint, parameter, cell]."""
    floors: Floats


def linked(link: Link, value: ArrayLike) -> Floats:
    functions = {"identity": np.positive, "log": np.log, "probit": special.ndtri}
    return np.asarray(functions[link](value), dtype=float)


def unlinked(link: Link, value: ArrayLike) -> Floats:
    functions = {"identity": np.positive, "log": np.exp, "probit": special.ndtr}
    return np.asarray(functions[link](value), dtype=float)


def links_of(layout: Layout, link: Mapping[str, Link], table: CellTable) -> Links:
    """A constraint goes to the last of its parameters that can take it up.

    The others must be the same in all cells and groups. If not, a parameter that its design holds
    equal would differ between them.
    """
    codes = np.array([LINKS.index(link[name]) for name in layout.index])
    weights = table.weights[..., 0]
    free = np.array([matrix.k > 0 for matrix in layout.matrices.values()])
    varies = np.array(
        [
            len(matrix.cells) > 1 or bool(name in layout.designs and layout.designs[name].between)
            for name, matrix in layout.matrices.items()
        ]
    )
    alike = (table.weights == weights[..., None]).all(axis=(1, 2))
    alike &= (table.floors == table.floors[:, :1]).all(axis=1)
    taken_by = np.full(len(weights), WALL)
    for place, row in enumerate(weights):
        able = free & (((codes == PROBIT) & (row != 0)) | ((codes == LOG) & (row > 0)))
        if able.any() and alike[place]:
            last = np.flatnonzero(able)[-1]
            if not np.delete(varies & (row != 0), last).any():
                taken_by[place] = last
    dependent = np.isin(np.arange(len(codes)), taken_by)
    for place, last in enumerate(taken_by):
        if (dependent & (weights[place] != 0))[last + 1 :].any():
            taken_by[place] = WALL
    return Links(codes, np.argsort(dependent, kind="stable"), layout.owner, taken_by)


@kernel
def _limits(
    taken_by: Ints, weights: Floats, floors: Floats, values: Floats, p: int, c: int
) -> tuple[float, float]:
    """A constraint that a link takes up is the same in all cells."""
    lower, upper = 0.0, 1.0
    for rule in range(len(taken_by)):
        if taken_by[rule] == p:
            rest, weight = floors[rule, 0], weights[rule, p, 0]
            for other in range(len(values)):
                if other != p and weights[rule, other, 0]:
                    rest -= weights[rule, other, 0] * values[other, c]
            if weight > 0:
                lower = max(lower, rest / weight)
            else:
                upper = min(upper, rest / weight)
    return lower, max(lower, upper)


@kernel
def transform(
    links: Links, table: CellTable, theta: Floats, person: Ints, column: Ints, walled: Floats
) -> Floats:
    """The values, [parameter, cell], in cells with these columns of `theta` and of the table.

    `walled` becomes minus infinity for each person who is beyond a wall, and 0 for the others.
    """
    values = np.zeros((len(links.link), len(person)))
    for j in range(len(theta)):
        p = links.owner[j]
        for c in range(len(person)):
            values[p, c] += table.basis[j, column[c]] * theta[j, person[c]]
    for p in links.order:
        link, x, unlinked_x, dependent = links.link[p], np.nan, 0.0, False
        for taker in links.taken_by:
            dependent |= taker == p
        for c in range(len(person)):
            at = column[c]
            if not math.isnan(table.held[p, at]):
                values[p, c] = table.held[p, at]
                continue
            if link != IDENTITY:
                if values[p, c] != x:
                    x = values[p, c]
                    unlinked_x = math.exp(x) if link == LOG else math.erfc(-x / math.sqrt(2)) / 2
                values[p, c] = unlinked_x
                if dependent:
                    lower, upper = _limits(
                        links.taken_by, table.weights, table.floors, values, p, c
                    )
                    values[p, c] = lower + unlinked_x * (1 if link == LOG else upper - lower)
            values[p, c] = min(max(values[p, c], table.low[p, at]), table.high[p, at])
    walled[:] = 0.0
    for rule in range(len(links.taken_by)):
        for c in range(len(person) if links.taken_by[rule] == WALL else 0):
            slack = 1e-9 - table.floors[rule, column[c]]
            for p in range(len(values)):
                slack += table.weights[rule, p, column[c]] * values[p, c]
            if not slack >= 0:
                walled[person[c]] = -np.inf
    return values


def on_link_scale(links: Links, table: CellTable, values: Floats, centres: Floats) -> Floats:
    """The inverse of the links, for starting values. `centres` are the priors', by parameter."""
    linear = values.copy()
    for p in np.flatnonzero(links.link != IDENTITY):
        rules = links.taken_by == p
        weights = table.weights[rules, :, 0]
        own = weights[:, p, None]
        limits = (table.floors[rules] - weights @ values) / own + values[p]
        lower = np.where(own > 0, limits, 0).max(axis=0, initial=0)
        upper = np.where(own < 0, limits, 1).min(axis=0, initial=1)
        if links.link[p] == LOG:
            linear[p] = np.log(np.maximum(values[p] - lower, EDGE * centres[p]))
        else:
            edge = min(EDGE, centres[p] / 2)
            share = (values[p] - lower) / np.maximum(upper - lower, 1e-9)
            linear[p] = special.ndtri(np.clip(share, edge, 1 - edge))
    return linear
