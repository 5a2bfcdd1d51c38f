"""The sampler's moves, which need no likelihood.

Person i has coefficients theta_i ~ N(mu_i, W^-1), where mu_i is linear in the group's weights.
Their log-likelihood is a quadratic h_i' theta - theta' H_i theta / 2, the stand-in, plus a
remainder r_i. Given the group,

    U_i U_i' = H_i + W      y_i = U_i^-1 (h_i - H_i mu_i)      z_i = U_i' (theta_i - mu_i) - y_i
    M = sum over i of [log|W| / 2 - log|U_i| + y_i' y_i / 2 + h_i' mu_i - mu_i' H_i mu_i / 2]

and under the stand-in alone z_i is standard normal and M is the log marginal likelihood. A move of
the group that is reversible for prior * exp(M) carries people along, keeping every z_i, and is
accepted on the change in the summed remainders. So the draws are exact whatever the stand-in is.

W^-1 is block-diagonal, and each block has the prior of Huang and Wand (2013).

Participants are the last axis of every array. What a move may change has a first axis of two, for
the present state and the proposal.
"""

import math
from typing import NamedTuple

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import kernel
from chronofit.inference.hierarchy.triangular import backward, cholesky, forward

NU = 2.0
"""Each SD is half-t with these degrees of freedom, and each correlation is then uniform."""
TAILS = 6.0
"""The degrees of freedom of a person's proposals."""
LARGEST_TERM = 1e11
"""Of a stand-in. Beyond it, rounding would decide whether a move is accepted."""
NARROWEST = 1e-5
"""For the same reason, no SD is rescaled to less than this share of its prior's scale."""
NOW, NEXT = 0, 1


class Group(NamedTuple):
    """Entry e adds `predictor[e, i] * weights[weight[e]]` to row `coefficient[e]` of mu_i."""

    coefficient: Ints
    weight: Ints
    predictor: Floats
    centre: Floats
    precision: Floats
    """With `centre`, the weights' normal prior."""
    between: Floats
    """The scale of each SD's half-t prior."""
    block: Ints
    """Coefficients are correlated if they have the same."""


class StandIn(NamedTuple):
    H: Floats
    h: Floats


class State(NamedTuple):
    weights: Floats
    W: Floats
    theta: Floats
    U: Floats
    y: Floats
    remainder: Floats
    z: Floats
    """Like `mu`, which is work space, it has no axis for the proposal."""
    mu: Floats


@kernel
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def fill_means(group: Group, weights: Floats, mu: Floats) -> None:
    mu[:] = 0.0
    for e in range(len(group.weight)):
        j, weight = group.coefficient[e], weights[group.weight[e]]
        for i in range(mu.shape[1]):
            mu[j, i] += weight * group.predictor[e, i]


@kernel
def condition(stand_in: StandIn, W: Floats, mu: Floats, U: Floats, y: Floats) -> float:
    """Fills U and y, and gives M without its log|W|."""
    H, h = stand_in
    size, people = mu.shape
    total = 0.0
    for j in range(size):
        for i in range(people):
            y[j, i] = h[j, i]
        for k in range(size):
            for i in range(people):
                y[j, i] -= H[j, k, i] * mu[k, i]
            for i in range(people if k <= j else 0):
                U[j, k, i] = H[j, k, i] + W[j, k]
        for i in range(people):
            total += (h[j, i] + y[j, i]) * mu[j, i] / 2
    cholesky(U)
    forward(U, y)
    for i in range(people):
        product, squares = 1.0, 0.0
        for j in range(size):
            product, squares = product * U[j, j, i], squares + y[j, i] ** 2
        total += math.log(product) + squares / 2
    return total


@kernel
def _place(state: State, U: Floats, y: Floats, z: Floats) -> None:
    """The proposal for theta, from these z and the present or the proposed group."""
    theta = state.theta[NEXT]
    for j in range(len(z)):
        for i in range(z.shape[1]):
            theta[j, i] = y[j, i] + z[j, i]
    backward(U, theta)
    for j in range(len(z)):
        for i in range(z.shape[1]):
            theta[j, i] += state.mu[j, i]


@kernel
def _draw_weights(
    group: Group, Q: Floats, shift: Floats, old: Floats, size: float, noise: Floats, new: Floats
) -> None:
    """A step of this size, up to 1, that keeps the normal with precision Q and Q mean = shift.

    Both lack the prior, and have a last axis of one.
    """
    count = len(old)
    for q in range(count):
        Q[q, q, 0] += group.precision[q]
        shift[q, 0] += group.precision[q] * group.centre[q]
    cholesky(Q)
    forward(Q, shift)
    keep = math.sqrt(1 - size * size)
    for q in range(count):
        shift[q, 0] = (1 - keep) * shift[q, 0] + size * noise[q]
    backward(Q, shift)
    for q in range(count):
        new[q] = keep * old[q] + shift[q, 0]


@kernel
def gibbs(group: Group, stand_in: StandIn, state: State, normal: Floats, gamma: Floats) -> None:
    """Draw the weights and then W, given the people.

    `normal` has a number for each weight and each element of W. `gamma` is [auxiliary variable or
    Bartlett's diagonal, coefficient], with the shapes of `gamma_shapes`.
    """
    weights, W, theta, mu, z = state.weights[NOW], state.W[NOW], state.theta[NOW], state.mu, state.z
    (size, people), count, x = theta.shape, len(weights), group.predictor
    Q, shift = np.zeros((count, count, 1)), np.zeros((count, 1))
    for e in range(len(x)):
        j, q = group.coefficient[e], group.weight[e]
        for k in range(size):
            total = 0.0
            for i in range(people if W[j, k] else 0):
                total += x[e, i] * theta[k, i]
            shift[q, 0] += W[j, k] * total
        for f in range(len(x)):
            total, w = 0.0, W[j, group.coefficient[f]]
            for i in range(people if w else 0):
                total += x[e, i] * x[f, i]
            Q[q, group.weight[f], 0] += w * total
    _draw_weights(group, Q, shift, weights, 1.0, normal, weights)
    fill_means(group, weights, mu)

    # Bartlett: with L L' the inverse scale and T triangular, W = (L'^-1 T)(L'^-1 T)'.
    L, T = np.zeros((size, size, size)), np.zeros((size, size))
    for j in range(size):
        T[j, j] = math.sqrt(2 * gamma[1, j])
        for k in range(j + 1):
            if group.block[j] == group.block[k]:
                total = 0.0
                for i in range(people):
                    total += (theta[j, i] - mu[j, i]) * (theta[k, i] - mu[k, i])
                if k == j:
                    total += 2 * NU * gamma[0, j] / (NU * W[j, j] + group.between[j] ** -2)
                else:
                    T[j, k] = normal[count + j * size + k]
                L[j, k, :] = total
    cholesky(L)
    backward(L, T)
    for j in range(size):
        for k in range(size):
            total = 0.0
            for m in range(size):
                total += T[j, m] * T[k, m]
            W[j, k] = total

    U, y = state.U[NOW], state.y[NOW]
    condition(stand_in, W, mu, U, y)
    for j in range(size):
        for i in range(people):
            z[j, i] = (theta[j, i] - mu[j, i]) / U[j, j, i] - y[j, i]
        for m in range(j + 1, size):
            for i in range(people):
                z[j, i] += U[m, j, i] * (theta[m, i] - mu[m, i])


def gamma_shapes(block: Ints, people: int) -> Floats:
    same = block[:, None] == block
    sizes, before = same.sum(axis=1), np.tril(same, -1).sum(axis=1)
    return np.array([(NU + sizes) / 2, (NU + sizes - 1 + people - before) / 2])


@kernel
def propose_people(state: State, sizes: Floats, normal: Floats, chi2: Floats) -> None:
    """A step for each person that keeps a t distribution of z. It is left in `normal`."""
    z = state.z
    for i in range(z.shape[1]):
        squares = TAILS
        for j in range(len(z)):
            squares += z[j, i] ** 2
        keep, reach = math.sqrt(1 - sizes[i] ** 2), sizes[i] * math.sqrt(squares / chi2[i])
        for j in range(len(z)):
            normal[j, i] = keep * z[j, i] + reach * normal[j, i]
    _place(state, state.U[NOW], state.y[NOW], normal)


@kernel
def subtract_stand_in(stand_in: StandIn, theta: Floats, loglik: Floats, remainder: Floats) -> None:
    H, h = stand_in
    _copy(loglik, remainder)
    for j in range(len(h)):
        for i in range(len(loglik)):
            bend, slope = H[j, j, i] * theta[j, i] ** 2 / 2, h[j, i] * theta[j, i]
            remainder[i] += bend - slope if bend + abs(slope) < LARGEST_TERM else -np.inf
        for k in range(j):
            for i in range(len(loglik)):
                remainder[i] += theta[j, i] * H[j, k, i] * theta[k, i]


@kernel
def accept_people(
    stand_in: StandIn, state: State, z_next: Floats, loglik: Floats, uniform: Floats
) -> None:
    """Each person's chance of acceptance is left in `uniform`."""
    z, theta, remainder = state.z, state.theta, state.remainder
    subtract_stand_in(stand_in, theta[NEXT], loglik, remainder[NEXT])
    for i in range(len(loglik)):
        old = new = 0.0
        for j in range(len(z)):
            old, new = old + z[j, i] ** 2, new + z_next[j, i] ** 2
        gain = remainder[NEXT, i] - remainder[NOW, i] - (new - old) / 2
        gain += (TAILS + len(z)) / 2 * math.log((TAILS + new) / (TAILS + old))
        chance = _chance(gain)
        if uniform[i] < chance:
            remainder[NOW, i] = remainder[NEXT, i]
            for j in range(len(z)):
                z[j, i], theta[NOW, j, i] = z_next[j, i], theta[NEXT, j, i]
        uniform[i] = chance


@kernel
def _chance(gain: float) -> float:
    """NaN has none."""
    return 1.0 if gain >= 0 else math.exp(gain) if gain < 0 else 0.0


@kernel
def weights_given(group: Group, h: Floats, W: Floats, U: Floats) -> tuple[Floats, Floats]:
    """The precision and shift that a stand-in gives the weights, once people are integrated out.

    With V_i = U_i^-1 W, the mean mu_i has the precision W - V_i' V_i and the shift V_i' U_i^-1 h_i.
    """
    (size, people), count, x = h.shape, len(group.centre), group.predictor
    V, work = np.empty((size + 1, size, people)), np.empty(people)
    for k in range(size + 1):
        for j in range(size):
            for i in range(people):
                V[k, j, i] = W[j, k] if k < size else h[j, i]
        forward(U, V[k])
    Q, shift = np.zeros((count, count, 1)), np.zeros((count, 1))
    for e in range(len(x)):
        j, q = group.coefficient[e], group.weight[e]
        for f in range(len(x) + 1):
            if f < len(x) and group.weight[f] > q:
                continue
            k = group.coefficient[f] if f < len(x) else size
            work[:] = 0.0
            for m in range(size):
                for i in range(people):
                    work[i] += V[j, m, i] * V[k, m, i]
            total = 0.0
            for i in range(people):
                total += x[e, i] * (work[i] if k == size else (W[j, k] - work[i]) * x[f, i])
            if k == size:
                shift[q, 0] += total
            else:
                Q[q, group.weight[f], 0] += total
    return Q, shift


@kernel
def propose_weights(
    group: Group, stand_in: StandIn, state: State, step: float, normal: Floats
) -> None:
    """Under the stand-in they are normal given W."""
    W = state.W[NOW]
    Q, shift = weights_given(group, stand_in.h, W, state.U[NOW])
    _draw_weights(group, Q, shift, state.weights[NOW], step, normal, state.weights[NEXT])
    _copy(W.ravel(), state.W[NEXT].ravel())
    fill_means(group, state.weights[NEXT], state.mu)
    condition(stand_in, W, state.mu, state.U[NEXT], state.y[NEXT])
    _place(state, state.U[NEXT], state.y[NEXT], state.z)


@kernel
def rescale(group: Group, W: Floats, j: int, change: float) -> float:
    """Divides an SD by exp(change). Gives the gain in the log prior, with its Jacobian."""
    factor, floor, old, members = math.exp(change), group.between[j] ** -2, W[j, j], 0
    for k in range(len(W)):
        members += group.block[k] == group.block[j]
        W[j, k] *= factor
        W[k, j] *= factor
    if W[j, j] > max(old, floor / NARROWEST**2):
        return -np.inf
    ratio = (NU * W[j, j] + floor) / (NU * old + floor)
    return (NU + members - 1) * change - (NU + members) / 2 * math.log(ratio)


@kernel
def propose_spreads(
    group: Group,
    stand_in: StandIn,
    state: State,
    chosen: Ints,
    steps: Floats,
    normal: Floats,
    uniform: Floats,
) -> None:
    """Rescale the SD of each chosen coefficient in turn, by Metropolis on prior * exp(M).

    Each one's chance of acceptance is left in `uniform`.
    """
    W, U, y, mu = state.W[NEXT], state.U[NEXT], state.y[NEXT], state.mu
    _copy(state.W[NOW].ravel(), W.ravel())
    _copy(state.weights[NOW], state.weights[NEXT])
    fill_means(group, state.weights[NOW], mu)
    height, accepted = condition(stand_in, W, mu, U, y), True
    for turn in range(len(chosen)):
        j = chosen[turn]
        change = steps[j] * normal[turn]
        gain = rescale(group, W, j, change) + mu.shape[1] * change
        proposed = condition(stand_in, W, mu, U, y)
        chance = _chance(gain + proposed - height)
        accepted, uniform[turn] = uniform[turn] < chance, chance
        if accepted:
            height = proposed
        else:
            rescale(group, W, j, -change)
    if not accepted:
        condition(stand_in, W, mu, U, y)
    _place(state, state.U[NEXT], state.y[NEXT], state.z)


@kernel
def accept_carried(
    stand_in: StandIn, state: State, loglik: Floats, uniform: float, gain: float
) -> float:
    """Gives the chance of acceptance. `gain` is what counts beside the remainders."""
    remainder = state.remainder
    subtract_stand_in(stand_in, state.theta[NEXT], loglik, remainder[NEXT])
    for i in range(len(loglik)):
        gain += remainder[NEXT, i] - remainder[NOW, i]
    chance = _chance(gain)
    if uniform < chance:
        for both in (
            state.weights.ravel(),
            state.W.ravel(),
            state.theta.ravel(),
            state.U.ravel(),
            state.y.ravel(),
            remainder.ravel(),
        ):
            _copy(both[len(both) // 2 :], both)
    return chance
