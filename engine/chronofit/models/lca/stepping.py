"""The full model, stepped for many paths side by side.

    dx_i = (I_i - leak x_i - inhibition sum_(j != i) x_j) dt + noise dW_i,    x_i >= 0

Euler's steps miss what happens between them, at the floor and at the threshold, by an amount that
shrinks only with the root of the step. Here the floor reflects exactly (Lepingle, 1995), the
threshold is crossed with the probability of a Brownian bridge, and the drift is averaged over both
ends of the step (Heun). Long steps are then accurate, and a fit's objective is continuous.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import vector_kernel
from chronofit.core.monitor import checkpoint

Singles = NDArray[np.float32]
Draws = tuple[Singles, Singles, Ints]
"""Normal and exponential numbers, and where in them each unit's paths begin."""

BLOCK = 512
"""Paths that are stepped side by side."""
POOL = 1 << 15
WIDEST = 1 << 14
"""The most paths that one slice of the pool can serve."""
ZERO, HALF, ONE, THIRD = np.float32(0), np.float32(0.5), np.float32(1), np.float32(1 / 3)


@cache
def pool() -> tuple[Singles, Singles]:
    """Shuffled quantiles of both distributions, as rings. A slice at a random place is noise."""
    random, shares = np.random.default_rng(0), (np.arange(POOL) + 0.5) / POOL
    normal, exponential = (
        np.resize(random.permutation(values), POOL + WIDEST).astype(np.float32)
        for values in (special.ndtri(shares), -np.log(shares))
    )
    return normal, exponential


def pooled(random: np.random.Generator, units: int, _: int) -> Draws:
    return *pool(), random.integers(POOL, size=units)


def fresh(random: np.random.Generator, units: int, paths: int) -> Draws:
    normal = random.standard_normal(units * paths, dtype=np.float32)
    exponential = random.standard_exponential(units * paths, dtype=np.float32)
    return normal, exponential, paths * np.arange(units)


def rates(
    leak: Floats | float, inhibition: Floats | float, noise: Floats | float, step: float
) -> Singles:
    """What one step does: its length, the unit's own decay, the decay by the total, and the SD."""
    terms = step, (leak - inhibition) * step, inhibition * step, noise * math.sqrt(step)
    return np.stack(np.broadcast_arrays(*terms), axis=-1, dtype=np.float32)


@vector_kernel
def advance(
    x: Singles, y: Singles, sums: Singles, inputs: Singles, by: Singles, draws: Draws, live: int
) -> None:
    """One step from x to y, both [unit, path], for the first `live` paths. `sums` is scratch."""
    step, decay, shared, sd = by[0], by[1], by[2], by[3]
    normal, exponential, places = draws
    twice = (sd + sd) * sd
    for j in range(live):
        sums[0, j] = x[0, j]
        sums[1, j] = ZERO
    for i in range(1, len(x)):
        for j in range(live):
            sums[0, j] += x[i, j]
    for i in range(len(x)):
        place = np.uint64(places[i])
        for j in range(live):
            at = place + np.uint64(j)
            move = step * inputs[i, j] - decay * x[i, j] - shared * sums[0, j] + sd * normal[at]
            # A path that touched the floor ends as high as it has risen since its lowest point.
            risen = HALF * (move + np.sqrt(move * move + twice * exponential[at]))
            y[i, j] = change = max(move, risen - x[i, j])
            sums[1, j] += change
    for i in range(len(x)):
        for j in range(live):
            y[i, j] = max(x[i, j] + y[i, j] - HALF * (decay * y[i, j] + shared * sums[1, j]), ZERO)


@vector_kernel
def _crossed(before: np.float32, after: np.float32, sharpness: np.float32) -> np.float32:
    """exp(-8 u) for u = sharpness x both gaps to the threshold, by a series that ends at zero."""
    u = sharpness * max(before, ZERO) * max(after, ZERO)
    root = max(ONE - u * (ONE - HALF * u * (ONE - THIRD * u)), ZERO)
    root *= root
    root *= root
    return root * root


@vector_kernel
def endings(
    inputs: Floats,
    by: Singles,
    threshold: float,
    blocks: int,
    steps: int,
    noise: tuple[Singles, Singles],
    seed: int,
) -> tuple[Floats, int]:
    """The probability that each unit wins in each step, and the number of unit-steps taken.

    A path is never stopped: it carries the probability that it has not yet ended. Its noise depends
    on the seed and on its place alone, so it is the same at any values of the parameters.
    """
    units, top, sharpness = len(inputs), np.float32(threshold), HALF * HALF / (by[3] * by[3])
    # Vectors that lie across cache lines take twice as long to load and store.
    room = np.empty((3 * units + 3) * BLOCK + 16, np.float32)
    first = 16 - np.int64(room.ctypes.data) // 4 % 16
    rows = room[first : first + (3 * units + 3) * BLOCK].reshape(3 * units + 3, BLOCK)
    x, y, drive = rows[:units], rows[units : 2 * units], rows[2 * units : 3 * units]
    sums, alive, places = rows[3 * units : -1], rows[-1], np.empty(units, np.int64)
    chances, taken = np.zeros((units, steps)), 0
    for i in range(units):
        for j in range(BLOCK):
            drive[i, j] = inputs[i]
    for block in range(blocks):
        x.fill(ZERO)
        alive.fill(ONE)
        for step in range(steps):
            for i in range(units):
                places[i] = _place(seed + (block << 32) + step * units + i)
            advance(x, y, sums, drive, by, (noise[0], noise[1], places), BLOCK)
            taken += units * BLOCK
            for j in range(BLOCK):
                sums[0, j] = ONE
                sums[1, j] = np.float32(1e-12)
            for i in range(units):
                for j in range(BLOCK):
                    chance = _crossed(top - x[i, j], top - y[i, j], sharpness)
                    x[i, j] = min(y[i, j], top)
                    y[i, j] = chance
                    sums[0, j] *= ONE - chance
                    sums[1, j] += chance
            left = ZERO
            for j in range(BLOCK):
                sums[1, j] = alive[j] * (ONE - sums[0, j]) / sums[1, j]
                alive[j] *= sums[0, j]
                left += alive[j]
            for i in range(units):
                won = ZERO
                for j in range(BLOCK):
                    won += y[i, j] * sums[1, j]
                chances[i, step] += won / (blocks * BLOCK)
            if left < 0.01:
                break
    return chances, taken


@vector_kernel
def _place(counter: int) -> int:
    """A place in the pool, by the mixing function of SplitMix64 (Steele et al., 2014)."""
    z = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int((z >> np.uint64(40)) % np.uint64(POOL))


@vector_kernel
def _race(
    x: Singles,
    drive: Singles,
    by: Singles,
    threshold: float,
    steps: int,
    random: np.random.Generator,
    taken: Floats,
    winner: Ints,
) -> None:
    """Paths that end give their places to those at the back, so that no noise is wasted."""
    (units, live), top = x.shape, np.float32(threshold)
    sharpness = HALF * HALF / (by[3] * by[3])
    y, sums, path = np.empty_like(x), np.empty((2, live), np.float32), np.arange(live)
    normal, exponential = np.empty(x.size, np.float32), np.zeros(x.size, np.float32)
    places, strongest = np.zeros(units, np.int64), ZERO
    for i in range(units):
        places[i], strongest = live * i, max(strongest, abs(drive[i, 0]))
    # From further away than this, no step touches the floor.
    reach = 7 * by[3] + by[0] * strongest + (abs(by[1]) + units * by[2]) * top
    for step in range(steps):
        for i in range(units):
            for j in range(live):
                normal[places[i] + j] = random.standard_normal()
            for j in range(live):
                if x[i, j] < reach:
                    exponential[places[i] + j] = random.standard_exponential()
        advance(x, y, sums, drive, by, (normal, exponential, places), live)
        sums.fill(ZERO)
        for i in range(units):
            for j in range(live):
                chance = _crossed(top - x[i, j], top - y[i, j], sharpness)
                x[i, j], y[i, j] = y[i, j], chance
                sums[0, j] += chance
        for j in range(live - 1, -1, -1):
            if sums[0, j] < 1e-7:
                continue
            best = -1
            for i in range(units):
                if random.random() < y[i, j] and (best < 0 or x[i, j] > x[best, j]):
                    best = i
            if best >= 0:
                winner[path[j]], taken[path[j]] = best, step + random.random()
                live -= 1
                path[j] = path[live]
                for i in range(units):
                    x[i, j] = x[i, live]
        if not live:
            break


def race(
    start: Floats,
    inputs: Floats,
    by: Singles,
    threshold: float,
    longest: float,
    random: np.random.Generator,
) -> tuple[Floats, Ints]:
    """Decision times and winners from `start`, [unit, path]. Past `longest`: NaN and -1."""
    paths, steps = start.shape[1], math.ceil(longest / by[0])
    taken, winner = np.full(paths, np.nan), np.full(paths, -1)
    for first in range(0, paths, BLOCK):
        checkpoint()
        part = slice(first, first + BLOCK)
        x = np.array(start[:, part], dtype=np.float32, order="C")
        drive = np.repeat(inputs.astype(np.float32)[:, None], x.shape[1], axis=1)
        _race(x, drive, by, float(threshold), steps, random, taken[part], winner[part])
    return taken * by[0], winner


def states(
    start: Floats,
    inputs: Callable[[int], Floats],
    by: Singles,
    steps: int,
    random: np.random.Generator,
    source: Callable[[np.random.Generator, int, int], Draws] = fresh,
) -> Iterator[Singles]:
    """The activations, [unit, path], after each step with no threshold. Copy what you keep."""
    x = np.array(start, dtype=np.float32, order="C")
    y, drive, sums = np.empty_like(x), np.empty_like(x), np.empty((2, x.shape[1]), np.float32)
    for step in range(steps):
        checkpoint()
        drive[:] = inputs(step)
        advance(x, y, sums, drive, by, source(random, *x.shape), x.shape[1])
        x, y = y, x
        yield x
