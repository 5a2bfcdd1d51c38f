"""Parameters against delay, and the ridge of QMS."""

from collections.abc import Sequence
from math import nan

import numpy as np

from chronofit.core.figures import Axis, Figure, layer, ordered_colours
from chronofit.results import Estimate
from chronofit.tasks.stop_signal.plots import DELAY

PI = Axis("pi", span=(0, 1))
PI_IN_WORDS = "pi: chance that the ignore signal triggers the response"


def delay_figure(
    parameter: str, estimates: Sequence[Estimate], delay_ms: dict[str, float], names: list[str]
) -> list[Figure]:
    """Nothing, unless some value is known. `delay_ms` is by condition."""
    shown = [it for it in estimates if it.parameter == parameter and it.condition in delay_ms]
    if not any(np.isfinite(item.estimate) for item in shown):
        return []
    x = [delay_ms[item.condition] for item in shown]
    layers = [layer("line", parameter, x, [it.estimate for it in shown], "faint", legend=False)]
    for at, item in zip(x, shown, strict=True):
        colour = ordered_colours(len(names))[names.index(item.condition)]
        interval = item.lower, item.upper
        point = layer(
            "points", item.condition, at, item.estimate, colour, interval=interval, legend=False
        )
        layers.append(point)
    if parameter == "pi":
        return [Figure(f"{shown[0].model}_pi", PI_IN_WORDS, DELAY, PI, tuple(layers))]
    layers.append(layer("horizontal", "", nan, 0, "faint"))
    title = "Shift of ignore RTs, with 95% intervals"
    return [Figure(f"{shown[0].model}_shift", title, DELAY, Axis("Shift", "ms"), tuple(layers))]


def ridge_figure(
    estimates: Sequence[Estimate], delay_ms: dict[str, float], names: list[str], labels: list[str]
) -> Figure:
    alpha, layers = np.linspace(0, 300, 31), []
    for item in estimates:
        if item.parameter == "shift":
            at, reach = names.index(item.condition), delay_ms[item.condition] + alpha
            pi = item.estimate / np.where(reach > 0, reach, nan)
            layers.append(layer("line", labels[at], alpha, pi, ordered_colours(len(names))[at]))
    title = "Every alpha fits equally well, with its shown pi"
    return Figure("qms_ridge", title, Axis("alpha", "ms"), PI, tuple(layers))
