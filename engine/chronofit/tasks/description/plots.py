"""CDFs, delta plots and conditional accuracy: computed within people, and then averaged.

Each figure takes the observed distributions and, if a model is to be drawn over them, predicted
ones of the same shape.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats
from chronofit.core.figures import Axis, Colour, Figure, Kind, Layer
from chronofit.inference.statistics import LEVEL
from chronofit.tasks.description.distributions import DECILES, Distributions

_TIME = Axis("Response time", "ms")
_ZERO = Layer("horizontal", "No difference", np.full(1, np.nan), np.zeros(1), "faint", legend=False)


@dataclass(frozen=True, eq=False)
class Curve:
    """The mean over some participants of their mean over some conditions."""

    label: str
    colour: Colour
    people: Sequence[int]
    conditions: Sequence[int]
    baseline: Sequence[int] = ()
    """The conditions that a delta plot subtracts."""
    marker: Kind = "points"

    def pick(self, values: Floats, *, baseline: bool = False) -> Floats:
        """[participant, point], from [participant, condition, point]."""
        conditions = self.baseline if baseline else self.conditions
        if len(self.people) == len(conditions) == 1:
            return values[None, self.people[0], conditions[0]]
        return np.asarray(values[list(self.people)][:, list(conditions)].mean(axis=1))


Points = Callable[[Distributions, Curve], tuple[Floats, Floats]]
"""Each participant's x and y, as [participant, point]."""


def _averaged(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats | None]:
    """Over those who have every point, with the half-width of y's t interval."""
    if len(x) == 1:
        return x[0], y[0], None
    whole = np.isfinite(x + y).all(axis=1)
    if (people := int(whole.sum())) < 2:
        return x[whole].ravel(), y[whole].ravel(), None
    reach = special.stdtrit(people - 1, 1 - LEVEL / 2) / people**0.5
    return x[whole].mean(axis=0), y[whole].mean(axis=0), reach * y[whole].std(axis=0, ddof=1)


def _layers(
    points: Points,
    curves: Sequence[Curve],
    observed: Distributions,
    predicted: Distributions | None,
    limits: tuple[float, float] | None,
) -> tuple[Layer, ...]:
    """`limits` are those of the intervals, or None to draw no intervals."""
    layers = []
    for curve in curves:
        x, y, reach = _averaged(*points(observed, curve))
        if not np.isfinite(x + y).any():
            continue
        lower = upper = None
        if reach is not None and limits:
            lower, upper = np.clip([y - reach, y + reach], *limits)
        if predicted:
            fitted = _averaged(*points(predicted, curve))[:2]
            label = f"{curve.label}, fitted"
            layers.append(Layer("dashes", label, *fitted, curve.colour, legend=False))
        else:
            layers.append(Layer("line", curve.label, x, y, curve.colour, legend=False))
        layers.append(Layer(curve.marker, curve.label, x, y, curve.colour, lower, upper))
    return tuple(layers)


def cdf_figure(
    curves: Sequence[Curve], observed: Distributions, predicted: Distributions | None = None
) -> Figure:
    def points(summary: Distributions, curve: Curve) -> tuple[Floats, Floats]:
        deciles = curve.pick(summary.deciles_ms)
        return deciles, np.tile(DECILES, (len(deciles), 1))

    layers = _layers(points, curves, observed, predicted, None)
    cumulative = Axis("Cumulative probability", span=(0, 1))
    return Figure("rt_cdfs", "Distributions of response times", _TIME, cumulative, layers)


def delta_figure(
    curves: Sequence[Curve],
    observed: Distributions,
    predicted: Distributions | None = None,
    title: str = "Delta plot",
) -> Figure:
    """The difference between two conditions' RT quantiles, against their mean."""

    def points(summary: Distributions, curve: Curve) -> tuple[Floats, Floats]:
        later, first = curve.pick(summary.deciles_ms), curve.pick(summary.deciles_ms, baseline=True)
        return (later + first) / 2, later - first

    layers = _layers(points, curves, observed, predicted, (-np.inf, np.inf))
    axes = Axis("Mean response time", "ms"), Axis("Difference", "ms")
    return Figure("delta_plot", title, *axes, (_ZERO, *layers) if layers else ())


def conditional_accuracy_figure(
    curves: Sequence[Curve], observed: Distributions, predicted: Distributions | None = None
) -> Figure:
    def points(summary: Distributions, curve: Curve) -> tuple[Floats, Floats]:
        return curve.pick(summary.bin_ms), curve.pick(summary.bin_accuracy)

    layers = _layers(points, curves, observed, predicted, (0, 1))
    accuracy = Axis("Proportion correct")
    return Figure("conditional_accuracy", "Conditional accuracy", _TIME, accuracy, layers)
