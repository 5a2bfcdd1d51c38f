"""The full LCA under time control: two units, and a floor at zero.

u(x, t) is the chance that the upper unit leads after a time t, from activations x. It solves

    du/dt = sum_i (input_i - leak x_i - inhibition x_j) du/dx_i + 1/2 d2u/dx_i2

with du/dx_i = 0 where x_i = 0. The linear reduction solves the same equation without the floor, in
closed form. So only the difference w between the two is found on a grid: it starts at 0, and is fed
at the floor by the reduction's gradient there. Where the floor is out of reach, w stays 0.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import vector_kernel
from chronofit.designs.design import cross
from chronofit.designs.parameters import Parameter, Values
from chronofit.models.lca.reduction import gathered, reward_weight, spread, weight
from chronofit.models.lca.timed import Linear
from chronofit.tasks.interface import Start
from chronofit.tasks.timed_choice.durations import Durations, DurationSession

NODES, STEPS, DEGREE = 24, 24, 8
"""Along each unit; in time; and of the polynomial in the root of time through the steps."""
IMPLICIT = 0.55
"""Just above a half, which damps ripples at little cost in accuracy."""
KNEE, SPACING = 1.5, 0.5
"""w is solved at the advantages KNEE sinh(SPACING j), in the scale of the longest duration."""
LEAST_SD = 0.05
"""Of the start, in the same scale. It rounds the corners of w between the nodes."""
_ROOTS = np.arange(STEPS + 1) / STEPS
_THROUGH = np.linalg.pinv(np.polynomial.chebyshev.chebvander(2 * _ROOTS - 1, DEGREE))
_CATMULL_ROM = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2

INPUTS = Parameter(
    "inputs", "Mean input", "per s", 0.0, 25.0, 2.0, (0.0, 25.0), widest=4.0, default=4.0,
    time_power=-0.5, help="Of the two units, in the full model. The floor acts if it is low.",
)  # fmt: skip
SMALLER_RATE = Parameter(
    "smaller_rate", "Smaller of leak and inhibition", "per s", 0.0, 8.0, 1.0, (0.0, 8.0),
    widest=4.0, default=1.0, time_power=-1, label="Smaller rate",
    help="The smaller of leak and inhibition, in the full model. The larger is this plus lambda.",
)  # fmt: skip
ON_THE_FLOOR = {INPUTS.name: 0.25, SMALLER_RATE.name: 0.15}
"""In scales. Far from the floor the likelihood is flat in both, and no search leads here."""


class Full(Linear):
    """Since the floor treats them differently, leak and inhibition each dominate in one model."""

    parameters = (*Linear.parameters, INPUTS, SMALLER_RATE)
    step = 1e-5

    def __init__(self, bias: str = "", lead: float = 0.0, leaks: bool = False) -> None:
        dominant = "leak" if leaks else "inhibition"
        self.account, self.noun = f"full-{dominant}", f"the full LCA under {dominant}"
        super().__init__(bias, lead, leaks)

    def starts(self, data: DurationSession) -> Sequence[Start]:
        """On the floor, near it, and far from it."""
        scales = {item.name: item.scale for item in self.parameters_for(data)}
        early, late = super().starts(data)
        return [
            {**early, **{name: size * scales[name] for name, size in ON_THE_FLOOR.items()}},
            {**early, INPUTS.name: scales[INPUTS.name]},
            {**late, INPUTS.name: 4 * scales[INPUTS.name]},
        ]

    def strength(self, values: Values, inputs: Durations) -> Floats:
        z, change = super().strength(values, inputs), self.floor(values, inputs)
        # Far in a tail, the grid's error must not turn the rarer choice's chance negative.
        sign, rarer = np.where(z > 0, -1, 1), special.ndtr(-np.abs(z)) + 1e-100
        moved = rarer + sign * change
        moved = np.where(
            moved > rarer / 2, moved, rarer**2 / np.maximum(rarer - moved, rarer / 2) / 4
        )
        return np.asarray(sign * special.ndtri(np.minimum(moved, 1 - 1e-9)))

    def floor(self, values: Values, inputs: Durations) -> Floats:
        """What the floor adds to the chance of the upper response."""
        pull, unit = self.pull(values, inputs), math.sqrt(inputs.longest)
        size, smaller = values["abs_lambda"], values["smaller_rate"]
        leak, inhibition = (smaller + size, smaller) if self.leaks else (smaller, smaller + size)
        # An input before the stimulus has become a head start by its onset.
        early = reward_weight(self.bias, leak - inhibition, 0, self.lead) if self.bias else 0.0
        start, offset = (0 * pull, pull) if self.bias == "offset" else (pull * early, 0 * pull)
        drive = values["advantage"] + (pull if self.bias == "input" else 0.0)
        # Swapping the units changes the sign of w, so only positive offsets are solved.
        mirror = np.where(offset < 0, -1, 1)
        given = np.array(
            np.broadcast_arrays(
                leak * unit**2, inhibition * unit**2, values["inputs"] * unit,
                np.abs(offset) / unit, mirror * drive * unit, mirror * start / unit,
                np.hypot(values["start_sd"] / unit, LEAST_SD),
                np.sqrt(np.minimum(self.time(values, inputs) / unit**2, 1.1)),
            )
        )  # fmt: skip
        change, (model, first) = np.empty(len(pull)), _alike(given[:4])
        for number, trial in enumerate(first):
            among = model == number
            change[among] = _read(tuple(given[:4, trial].tolist()), *given[4:, among])
        return mirror * change


def _alike(rows: Floats) -> tuple[Ints, Ints]:
    varying = (np.unique(row, return_inverse=True)[1] for row in rows if row.min() < row.max())
    return cross(varying, rows.shape[1])


def _read(
    model: tuple[float, ...], drive: Floats, start: Floats, sd: Floats, root: Floats
) -> Floats:
    """w for trials of one model: cubic in the drive, and averaged over a normal start."""
    place = np.arcsinh(np.clip(drive, -200, 200) / KNEE) / SPACING
    below = np.floor(place).astype(np.int64)
    starts, tables = _solved(*model, reach := int(np.abs(place).max()) + 2)
    group, first = _alike(np.array([start, sd]))
    # A broken line is a sum of ramps, whose means under a normal distribution are known.
    z = (start[first, None] - starts) / sd[first, None]
    ramps = sd[first, None] * (z * special.ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))
    past = -np.diff(ramps) / np.diff(starts)
    shares = -np.diff(past, prepend=1.0, append=0.0)
    series = np.moveaxis(tables @ shares.T, 2, 0)[
        group[:, None], below[:, None] + reach + np.arange(-1, 3)
    ]
    across = np.vander(place - below, 4, increasing=True) @ _CATMULL_ROM
    along = np.polynomial.chebyshev.chebvander(2 * root - 1, DEGREE)
    return np.asarray(np.einsum("tj,tjk,tk->t", across, series, along))


@lru_cache(maxsize=256)
def _solved(
    leak: float, inhibition: float, inputs: float, offset: float, reach: int
) -> tuple[Floats, Floats]:
    """The starts, as the upper unit's lead, and w's series in time, [drive, term, start].

    Time runs to 1. A start has one unit on the floor.
    """
    top = (inputs + 2) * gathered(leak, 0, 1, 1) + 3 * spread(leak, 1)
    x = 0.2 * np.sinh(np.linspace(0, np.arcsinh(top / 0.2), NODES))
    edges = np.concatenate([[0], (x[1:] + x[:-1]) / 2, x[-1:]])
    drives = KNEE * np.sinh(SPACING * np.arange(-reach if offset else 0, reach + 1))
    net, time = leak - inhibition, (_ROOTS[1:, None] ** 2 + _ROOTS[:-1, None] ** 2) / 2
    # The reduction along each floor, [drive, unit on the floor, step, edge].
    lead = np.array([1, -1])[:, None, None] * edges * weight(net, 0, time)
    lead = lead + offset * weight(net, time, time)
    mean = lead + drives[:, None, None, None] * gathered(net, 0, time, time)
    # Half its derivative by the unit on the floor, averaged over each node's cell.
    feed = -np.diff(special.ndtr(mean / spread(net, time))) / np.diff(edges) / 2 / edges[1]
    w = _THROUGH @ _march(x, np.diff(edges), leak, inhibition, inputs, drives, feed)
    return np.append(-x[:0:-1], x), w if offset else np.concatenate([-w[:0:-1, :, ::-1], w])


@vector_kernel
def _march(
    x: Floats, widths: Floats, leak: float, inhibition: float, inputs: float, drives: Floats,
    feed: Floats,
) -> Floats:  # fmt: skip
    """w at the starts, [drive, step, start], by Douglas's alternating directions.

    The rates between nodes are Scharfetter and Gummel's, which stay positive at any drift. Arrays
    are [unit, that unit's node, the other's node].
    """
    starts = np.zeros((len(drives), STEPS + 1, 2 * NODES - 1))
    up, down = np.zeros((2, NODES, NODES)), np.zeros((2, NODES, NODES))
    w, change = np.zeros((2, NODES + 2, NODES)), np.zeros((2, NODES + 2, NODES))
    ratio = np.zeros((NODES + 1, NODES))
    for d in range(len(drives)):
        for unit in range(2):
            for i in range(NODES - 1):
                gap = x[i + 1] - x[i]
                drift = inputs + (unit - 0.5) * drives[d] - leak * (x[i] + gap / 2)
                for j in range(NODES):
                    push = (drift - inhibition * x[j]) * gap
                    # Close to push / tanh(push), and cheaper.
                    blur = math.sqrt(math.sqrt(1 + push * push * (4 / 3 + push * push)))
                    up[unit, i, j] = (blur + push) / (2 * gap * widths[i])
                    down[unit, i + 1, j] = (blur - push) / (2 * gap * widths[i + 1])
        w.fill(0.0)
        for step in range(STEPS):
            dt = (2 * step + 1) / STEPS**2
            for unit in range(2):
                for i in range(NODES):
                    for j in range(NODES):
                        here = w[unit, i + 1, j]
                        flow = up[unit, i, j] * (w[unit, i + 2, j] - here)
                        flow += down[unit, i, j] * (w[unit, i, j] - here)
                        change[unit, i + 1, j] = dt * flow
                for j in range(NODES):
                    change[unit, 1, j] += dt * feed[d, unit, step, j]
            for unit in range(2):
                for i in range(NODES):
                    for j in range(NODES):
                        other = change[1 - unit, j + 1, i]
                        change[unit, i + 1, j] = other + (change[0, i + 1, j] if unit == 0 else 0.0)
                for i in range(NODES):
                    for j in range(NODES):
                        above, below = (
                            IMPLICIT * dt * up[unit, i, j],
                            IMPLICIT * dt * down[unit, i, j],
                        )
                        pivot = 1 / (1 + above + below * (1 - ratio[i, j]))
                        ratio[i + 1, j] = above * pivot
                        change[unit, i + 1, j] = (
                            change[unit, i + 1, j] + below * change[unit, i, j]
                        ) * pivot
                for i in range(NODES - 1, 0, -1):
                    for j in range(NODES):
                        change[unit, i, j] += ratio[i, j] * change[unit, i + 1, j]
            for i in range(NODES):
                for j in range(NODES):
                    w[1, i + 1, j] += change[1, i + 1, j]
                    w[0, j + 1, i] = w[1, i + 1, j]
            for j in range(NODES):
                starts[d, step + 1, NODES - 1 + j] = w[0, 1, j]
                starts[d, step + 1, NODES - 1 - j] = w[1, 1, j]
    return starts
