"""Any model of choices and times without data: sliders that move its predictions."""

from collections.abc import Sequence

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.designs.fields import value_field, with_fields
from chronofit.designs.parameters import Parameter, Values
from chronofit.results import GROUP, Finding, Section, Slider
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.points import FOREVER, Points, Setup
from chronofit.tasks.choice_rt.simulation import shortfall, values_of

STEPS = 400
SIDES = ("Lower response", "Upper response")
SLIDER_SCALES = 2
"""A slider reaches so far to either side of the default."""


class Exploration:
    """`settings_of` adds a setting for each parameter."""


def settings_of(parameters: Sequence[Parameter], base: type[Exploration]) -> type[Exploration]:
    return with_fields(base, [value_field(item, item.default) for item in parameters])


def possible(model: ChoiceRTModel, values: Values) -> tuple[Values, list[Finding]]:
    """The last parameter of a constraint gives way, so that no place of a slider is refused."""
    notes = {}
    for constraint in model.constraints_for(values.index, Setup()):
        name, weight = list(constraint.weights.items())[-1]
        if (lacking := shortfall(constraint, values)) > 0:
            values = values.changed(**{name: values[name] + lacking / weight})
            headline = f"{name} is drawn as {values[name][0]:.3g}."
            notes[name] = Finding(headline, "No more is possible.")
    return values, list(notes.values())


def section(model: ChoiceRTModel, settings: Exploration) -> Section:
    values, notes = possible(model, values_of(model, settings))

    def predicted(times: Floats, cumulative: bool) -> Floats:
        points = Points.grid(np.zeros(1, dtype=np.int64), times, Setup())
        function = model.cdf if cumulative else model.density
        return np.maximum(function(values, points).reshape(2, -1), 0)

    wide = np.union1d(np.geomspace(1e-3, FOREVER, 400), values["ter"] + np.geomspace(1e-3, 20, 400))
    cdf = predicted(wide, cumulative=True)
    chance = cdf[:, -1]
    medians = [1000 * np.interp(chance[side] / 2, cdf[side], wide) for side in (0, 1)]
    # The axis moves in steps, so that it is the curves that follow the sliders.
    end = 2.0 ** np.ceil(np.log2(max(np.interp(0.97, cdf.sum(axis=0), wide), 1.1)))
    times = np.linspace(0, end, STEPS)
    axis = Axis("Response time", "ms", span=(0, 1000 * end))

    def curves(cumulative: bool) -> tuple[Layer, ...]:
        y = predicted(times, cumulative)
        return tuple(layer("line", SIDES[at], 1000 * times, y[at], 1 - at) for at in (1, 0))

    summary = Finding(
        f"{chance[1]:.1%} of responses are upper.",
        f"Median times: upper {medians[1]:.0f} ms, lower {medians[0]:.0f} ms."
        if chance.min() > 1e-6
        else f"The median time is {medians[chance.argmax()]:.0f} ms.",
    )
    figures = [
        Figure("density", "Densities", axis, Axis("Density", "per s"), curves(False)),
        Figure("cdf", "Defective CDFs", axis, Axis("Probability", span=(0, 1)), curves(True)),
        *model.illustrations(values, times),
    ]
    sliders = []
    for item in model.parameters:
        value, reach = getattr(settings, item.name), SLIDER_SCALES * item.scale
        low, high = max(item.low, item.default - reach), min(item.high, item.default + reach)
        sliders.append(Slider(item.name, value, min(low, value), max(high, value)))
    return Section("Explorer", GROUP, [summary, *notes], figures, sliders=sliders)
