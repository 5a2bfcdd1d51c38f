"""MMS and its rivals (Jahansa, Diederich & Colonius, 2025), as models of go and ignore RTs.

With f the go density, t the delay and S a logistic step, an ignore RT x has the density

    mms       pi f(x - t - alpha) + (1 - pi) f(x)
    qms       f(x - shift), with a shift for each delay
    constant  pi f(x - shift) + (1 - pi) f(x)
    pause     f(x) (1 - q S(x - t - latency)) + q f(x - pause) S(x - pause - t - latency)
    minimum   that of min(T, T' + t + alpha), for two go times T and T'
    none      f(x)
"""

from collections.abc import Sequence
from dataclasses import dataclass

from chronofit.designs.parameters import GroupPrior, Parameter
from chronofit.models.mixture.shape import Shape
from chronofit.models.stopping.processes import MINIMUM, MIXTURE, PAUSE, SHIFT
from chronofit.tasks.interface import Model, Start

LARGEST_LOGIT = 10.0
LONGEST_MS = 100_000.0


def _time(name: str, title: str, default: float, low: float = 0.0) -> Parameter:
    return Parameter(name, title, "ms", low, LONGEST_MS, 100.0, (0.0,), default=default)


def _chance(name: str, title: str, default: float) -> Parameter:
    return Parameter(name, title, "", 0.0, 1.0, 0.4, (0.0, 1.0), default=default)


SPLINE = tuple(
    Parameter(
        f"height{at}",
        f"Relative log density of go RTs at knot {at}",
        default=height,
        prior=GroupPrior("identity", height, 1.5),
    )
    for at, height in ((1, -3.2), (2, -1.3), (3, -0.3), (5, -0.35), (6, -1.5), (7, -4.5))
)
"""Relative to the fourth knot. Knots lie at the same quantiles of everyone's go RTs."""
ALPHA = _time("alpha", "Time added to the delay", 34)
PI = _chance("pi", "Chance that the ignore signal triggers the response", 0.5)
PI_SLOPE = Parameter(
    "pi_slope", "Slope of pi", "logit per 100 ms", -LARGEST_LOGIT, LARGEST_LOGIT, default=-0.8
)
"""Where pi is linear in the delay. Pi itself is then the chance at the mean delay."""
DELAY_SHIFT = _time("shift", "Shift at each delay", 70, -LONGEST_MS)
SHIFT_TIME = _time("shift", "Shift", 140)
PAUSE_TIME = _time("pause", "Length of the pause", 120)
LATENCY = _time("latency", "Time from the signal to the pause", 200)
Q = _chance("q", "Chance of a pause", 0.8)


@dataclass(eq=False)
class IgnoreModel(Model[Shape]):
    name: str
    title: str
    noun: str
    """As in a sentence."""
    process: int
    effects: tuple[Parameter, ...] = ()
    """The parameters of the ignore signal's effect."""

    def __post_init__(self) -> None:
        self.parameters = (*SPLINE, *self.effects)

    def starts(self, data: Shape) -> Sequence[Start]:
        return [{item.name: height for item, height in zip(SPLINE, data.heights, strict=True)}]


MODELS = {
    model.name: model
    for model in (
        IgnoreModel("mms", "MMS", "MMS", MIXTURE, (ALPHA, PI)),
        IgnoreModel("qms", "QMS", "QMS", SHIFT, (DELAY_SHIFT,)),
        IgnoreModel("constant", "Constant shift", "the constant shift", MIXTURE, (SHIFT_TIME, PI)),
        IgnoreModel("pause", "Pause", "the pause model", PAUSE, (PAUSE_TIME, LATENCY, Q)),
        IgnoreModel("minimum", "Minimum", "the minimum model", MINIMUM, (ALPHA,)),
        IgnoreModel("none", "No effect", "the no-effect model", SHIFT),
    )
}
