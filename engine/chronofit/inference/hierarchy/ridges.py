"""A move along a curved ridge of the likelihood, which no quadratic can follow.

A spread or a rare kind of trial acts on the data through u = g(theta_j), such as exp(2 theta_j) for
a log SD. Other parameters make up for changes in u, and where u is near zero nothing changes at
all. There the moves that trust the stand-in stick. So a slide shifts or rescales everyone's
theta_j, with the group's mean or SD of it. The other coefficients and their weights follow as their
means would under a stand-in that was quadratic in u:

    change in h_i = -H_i[:, j] * change in u_i / (mean slope of g for person i)

The opposite step undoes a slide, and it is accepted on the whole posterior, so it too is exact.
"""

import math
from typing import NamedTuple

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.jit import kernel
from chronofit.inference.hierarchy.links import IDENTITY, LOG
from chronofit.inference.hierarchy.steps import (
    NEXT,
    NOW,
    Group,
    StandIn,
    State,
    condition,
    fill_means,
    rescale,
    subtract_stand_in,
    weights_given,
)
from chronofit.inference.hierarchy.triangular import backward, cholesky, forward


class Curve(NamedTuple):
    """g is the inverse of the link, to this power."""

    coefficient: int
    intercept: int
    """The place of its mean among the weights."""
    link: int
    power: int


class Ridge(NamedTuple):
    curve: Curve
    H: Floats
    """The stand-in's, with zeros in the coefficient's row and column."""
    push: Floats
    """The change in h for a unit of u."""


@kernel
def _g(curve: Curve, x: float) -> float:
    if curve.link != IDENTITY:
        x = math.exp(x) if curve.link == LOG else math.erfc(-x / math.sqrt(2)) / 2
    return x * x if curve.power == 2 else x


@kernel
def _mean_slopes(curve: Curve, theta: Floats) -> Floats:
    """Of g over each person's draws, [draw, participant], which have had their mean appended."""
    slopes = np.empty(theta.shape[1])
    for i in range(len(slopes)):
        products = squares = 1e-100
        for x in theta[:-1, i]:
            away = x - theta[-1, i]
            products += (_g(curve, x) - _g(curve, theta[-1, i])) * away
            squares += away * away
        slopes[i] = products / squares
    return slopes


def ridge_of(curve: Curve, stand_in: StandIn, theta: Floats) -> Ridge:
    """`theta` has draws of the coefficient, [draw, participant]."""
    j, H = curve.coefficient, stand_in.H.copy()
    push = -H[:, j] / _mean_slopes(curve, np.vstack([theta, theta.mean(axis=0)]))
    H[j], H[:, j], push[j] = 0, 0, 0
    return Ridge(curve, H, push)


@kernel
def _height(group: Group, stand_in: StandIn, state: State, at: int) -> float:
    """The log posterior, without the remainders and the terms in W alone."""
    weights, W, theta, mu = state.weights[at], state.W[at], state.theta[at], state.mu
    (size, people), total = mu.shape, 0.0
    fill_means(group, weights, mu)
    below = np.zeros(people)
    subtract_stand_in(stand_in, theta, below, below)
    for i in range(people):
        total -= below[i]
    for q in range(len(weights)):
        total -= group.precision[q] * (weights[q] - group.centre[q]) ** 2 / 2
    for j in range(size):
        for k in range(size):
            for i in range(people if W[j, k] else 0):
                total -= (theta[j, i] - mu[j, i]) * W[j, k] * (theta[k, i] - mu[k, i]) / 2
    return total


@kernel
def _follow(group: Group, pushed: StandIn, j: int, state: State) -> None:
    """Proposes the weights and people, moved by their means under a stand-in of changes."""
    W, U, y, mu = state.W[NEXT], state.U[NEXT], state.y[NEXT], state.mu
    size, people = mu.shape
    for k in range(size):
        for m in range(size):
            W[k, m] = 0.0 if (k == j) != (m == j) else state.W[NOW, k, m]
    mu[:] = 0.0
    condition(pushed, W, mu, U, y)
    Q, change = weights_given(group, pushed.h, W, U)
    for q in range(len(Q)):
        Q[q, q, 0] += group.precision[q]
    cholesky(Q)
    forward(Q, change)
    backward(Q, change)
    fill_means(group, change.ravel(), mu)
    condition(pushed, W, mu, U, y)
    backward(U, y)
    for q in range(len(Q)):
        state.weights[NEXT, q] = state.weights[NOW, q] + change[q, 0]
    for k in range(size):
        for i in range(people if k != j else 0):
            state.theta[NEXT, k, i] = state.theta[NOW, k, i] + mu[k, i] + y[k, i]
        W[j, k] = W[k, j] = state.W[NOW, j, k]


@kernel
def propose_slide(
    group: Group, stand_in: StandIn, ridge: Ridge, state: State, shift: float, change: float
) -> float:
    """The SD is divided by exp(change). Gives the gain for `accept_carried`.

    It leaves U, y and z out of date, until the next Gibbs step.
    """
    curve, (size, people) = ridge.curve, state.mu.shape
    j, h, middle = curve.coefficient, np.empty((size, people)), 0.0
    old, new = state.theta[NOW, j], state.theta[NEXT, j]
    for i in range(people):
        middle += old[i] / people
    for i in range(people):
        new[i] = middle + shift + (old[i] - middle) * math.exp(-change)
        further = _g(curve, new[i]) - _g(curve, old[i])
        for k in range(size):
            h[k, i] = ridge.push[k, i] * further
    _follow(group, StandIn(ridge.H, h), j, state)
    state.weights[NEXT, curve.intercept] += shift
    # With N people, log|W| / 2 gains N * change, and their Jacobian loses (N - 1) * change.
    gain = rescale(group, state.W[NEXT], j, change) + change
    return gain + _height(group, stand_in, state, NEXT) - _height(group, stand_in, state, NOW)
