"""The diffusion model with boundaries that close in on their midpoint (Hawkins et al., 2015).

At decision time t their separation is a (1 - collapse t), or a exp(-collapse t). With a negative
collapse they part instead, as a (2 - exp(collapse t)), so that every decision still ends. Were
zero the least value, people with constant boundaries would on average seem to have a collapse.

Drift that varies between trials needs no integral. Given the evidence x and its start z, the
drift's expectation is (v + sv^2 (x - z)) / (1 + sv^2 t), and the process with that drift is the
same one. It depends so gently on z that a few values of z stand for a whole range of starts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from numpy.polynomial import legendre

from chronofit.core.arrays import Floats
from chronofit.core.figures import Figure
from chronofit.designs.parameters import Parameter, Values
from chronofit.inference.penalty import Prior
from chronofit.models.diffusion.model import Diffusion
from chronofit.models.diffusion.paths import paths_figure
from chronofit.models.first_passage import ORDERS
from chronofit.models.solved import Process, Solved
from chronofit.tasks.choice_rt.model import Restart
from chronofit.tasks.choice_rt.points import Setup
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.interface import Start

Bound = Literal["constant", "linear", "exponential"]

COLLAPSE = Parameter(
    "collapse", "Collapse of the boundaries", "per s", -20.0, 50.0, 1.0, widest=8.0, default=0.4,
    time_power=-1, label="Collapse",
    help="The share of a that collapsing boundaries lose each second, at first.",
)  # fmt: skip
COLLAPSE_PRIOR = Prior(-0.1, 0.6, 1.0)
"""A short session lacks the slowest decisions, so maximum likelihood mostly overstates a collapse.
Yet some estimates run far below zero, since boundaries that part at once are constant ones again.
With this Cauchy prior, the mean estimate for constant boundaries is near zero at 100 trials."""
_NODES, _WEIGHTS = legendre.leggauss(ORDERS // 2 + 1)
GENTLE = 0.5
"""Up to this product of (sv bound)^2 and the reach of the starts, three parts are enough."""


@cache
def _parts(number: int) -> tuple[Floats, Floats]:
    """Starts in (-1, 1), and Lagrange's polynomial of each at the nodes, [part, node]."""
    starts = legendre.leggauss(number)[0]
    at_starts, at_nodes = (legendre.legvander(x, number - 1) for x in (starts, _NODES))
    return starts, np.linalg.solve(at_starts.T, at_nodes.T).astype(float)


@dataclass(frozen=True, kw_only=True)
class Closing(Process):
    """The start is uniform on `centre` +- `reach`, in units of the bound."""

    linear: bool
    collapse: Floats
    sv: Floats
    centre: Floats
    reach: Floats

    def shape(self, time: Floats) -> tuple[Floats, Floats]:
        """The bound as a share of its first value, and its relative rate of change."""
        rate = self.collapse
        decay = np.exp(-np.abs(rate) * time)
        closing = np.maximum(1 - rate * time, 1e-9) if self.linear else decay
        share = np.where(rate < 0, 2 - decay, closing)
        return share, -rate * np.where(self.linear & (rate >= 0), 1, decay) / share

    @property
    def parts(self) -> tuple[Floats, Floats]:
        dependence = ((self.sv * self.bound) ** 2 * self.reach).max()
        return _parts(5 if dependence > GENTLE else 3 if dependence else 1)

    def coefficients(self, time: Floats) -> tuple[Floats, Floats, Floats]:
        share, change = self.shape(time)
        start = self.centre + self.reach * self.parts[0][:, None, None]
        bound, learnt = self.bound * share, 1 + self.sv**2 * time
        drift = self.drift - self.sv**2 * self.bound * start
        return bound, drift / (learnt * bound), change - self.sv**2 / learnt

    def start(self) -> Floats:
        at_nodes = legendre.legvander(self.centre + self.reach * _NODES[:, None, None], ORDERS - 1)
        return np.moveaxis(np.tensordot(self.parts[1] * _WEIGHTS / 2, at_nodes, 1), -1, 0)

    def least_drift(self) -> Floats:
        slowest = np.maximum(np.abs(self.drift) - 4 * self.sv, 0) / (
            1 + np.abs(self.centre) + self.reach
        )
        return np.asarray(slowest / (1 + 13 * self.bound**2 * np.maximum(self.collapse, 0)))

    def seconds(self, clock: Floats) -> Floats:
        lost = np.abs(self.collapse) * clock + 1e-12
        closing = 1 / (1 + lost) if self.linear else np.log1p(2 * lost) / (2 * lost)
        return np.asarray(clock * np.where(self.collapse < 0, (1 + 4 * lost) / (1 + lost), closing))


class Collapsing(Solved, Diffusion):
    constraints = Diffusion.constraints

    def __init__(self, bound: Bound, noise: float = 1.0) -> None:
        super().__init__(noise)
        self.linear = bound == "linear"
        # Their limits differ, so that neither form counts as nested in the other.
        self.parameters = [
            *self.parameters,
            replace(COLLAPSE, high=25.0) if self.linear else COLLAPSE,
        ]
        self.noun = f"the diffusion model with {bound}ly collapsing boundaries"
        separation = "a (1 - collapse t)" if self.linear else "a exp(-collapse t)"
        self.convention += f", and the boundaries are {separation} apart at decision time t"

    def process(self, values: Values, setup: Setup) -> Closing:
        return Closing(
            values["a"] / (2 * self.noise),
            values["v"] / self.noise,
            linear=self.linear,
            collapse=values["collapse"],
            sv=values["sv"] / self.noise,
            centre=2 * values["w"] - 1,
            reach=values["sw"],
        )

    def priors(self, typical: Mapping[str, float]) -> Mapping[str, Prior]:
        return {**super().priors(typical), "collapse": COLLAPSE_PRIOR}

    def starts(self, data: Session) -> Sequence[Start]:
        """A collapse narrows the times, which EZ mistakes for a late ter and a small a."""
        start, early = super().starts(data)[0], data.answered[len(data.answered) // 30]
        ter, median = np.minimum(start["ter"], 0.88 * early), np.median(data.answered)
        a = start["a"] * np.sqrt((median - ter) / (median - np.asarray(start["ter"])))
        return [{**start, "a": a, "ter": ter, "collapse": 0.0}]

    def restarts(self, values: Values, data: Session, guesses: float | None) -> Sequence[Restart]:
        return super().restarts(values, data, guesses)[:2]

    def illustrations(self, values: Values, times: Floats) -> Sequence[Figure]:
        share = self.process(values, Setup()).shape(times)[0]
        return [paths_figure(self._standard(values)[:, 0], times, share)]
