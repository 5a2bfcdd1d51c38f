"""Observed against fitted CDFs, parameters against delay, and the ridge of QMS."""

from collections.abc import Sequence
from math import nan

import numpy as np

from chronofit.analyses.stopping.mixture.estimation import Estimation
from chronofit.core.arrays import Floats
from chronofit.core.figures import GO_COLOUR, Axis, Colour, Figure, Layer, layer
from chronofit.results import Estimate
from chronofit.tasks.stop_signal.plots import CUMULATIVE, DELAY, cdf_steps, rt_axis, share_below
from chronofit.tasks.stop_signal.study import levels_of

CURVE_POINTS = 64
PI = Axis("pi", span=(0, 1))
PI_IN_WORDS = "pi: chance that the ignore signal triggers the response"


def cdf_figure(estimation: Estimation) -> Figure:
    """A group's curves are means of its people's, each moved to the group's median go RT."""
    people, labels = estimation.people, estimation.study.delays.labels
    moves = np.array([np.median(one.go_ms) for one in people])
    moves -= moves.mean()
    aligned = [np.r_[one.go_ms, one.rt_ms] - move for one, move in zip(people, moves, strict=True)]
    first, last = np.quantile(np.concatenate(aligned), [0.001, 0.997])
    x = np.linspace(first, last, CURVE_POINTS)
    alone = len(people) == 1

    def observed(label: str, samples: Sequence[Floats], colour: Colour) -> Layer:
        if alone:
            return cdf_steps(label, samples[0], colour)
        moved = [own - move for own, move in zip(samples, moves, strict=True)]
        return layer("line", label, x, share_below(np.concatenate(moved), x), colour)

    layers = [observed("Go", [one.go_ms for one in people], GO_COLOUR)]
    for level in levels_of(people):
        samples = [one.at(level) for one in people]
        present = [at for at, own in enumerate(samples) if len(own)]
        curves = [estimation.predicted(at, level, x + moves[at]) for at in present]
        fitted = np.average(curves, axis=0, weights=[len(samples[at]) for at in present])
        layers.append(observed(labels[level], samples, level))
        layers.append(layer("dashes", f"{labels[level]}, fitted", x, fitted, level, legend=False))
    name = "Response time" if alone else "Response time, aligned on go median"
    title = "Ignore-trial CDFs: observed (solid), fitted (dashed)"
    return Figure(f"{estimation.model}_cdfs", title, rt_axis(x, name=name), CUMULATIVE, (*layers,))


def delay_figure(
    parameter: str, estimates: Sequence[Estimate], delay_ms: dict[str, float], names: list[str]
) -> list[Figure]:
    """Nothing, unless some value is known. `delay_ms` is by condition."""
    own = [it for it in estimates if it.parameter == parameter and it.condition in delay_ms]
    if not any(np.isfinite(item.estimate) for item in own):
        return []
    x = [delay_ms[item.condition] for item in own]
    layers = [layer("line", parameter, x, [it.estimate for it in own], "faint", legend=False)]
    for at, item in zip(x, own, strict=True):
        colour, interval = names.index(item.condition), (item.lower, item.upper)
        point = layer(
            "points", item.condition, at, item.estimate, colour, interval=interval, legend=False
        )
        layers.append(point)
    if parameter == "pi":
        return [Figure(f"{own[0].model}_pi", PI_IN_WORDS, DELAY, PI, tuple(layers))]
    layers.append(layer("horizontal", "", nan, 0, "faint"))
    title = "Shift of ignore RTs, with 95% intervals"
    return [Figure(f"{own[0].model}_shift", title, DELAY, Axis("Shift", "ms"), tuple(layers))]


def ridge_figure(
    estimates: Sequence[Estimate], delay_ms: dict[str, float], names: list[str], labels: list[str]
) -> Figure:
    alpha, layers = np.linspace(0, 300, 31), []
    for item in estimates:
        if item.parameter == "shift":
            at, reach = names.index(item.condition), delay_ms[item.condition] + alpha
            pi = item.estimate / np.where(reach > 0, reach, nan)
            layers.append(layer("line", labels[at], alpha, pi, at))
    title = "Every alpha fits equally well, with its own pi"
    return Figure("qms_ridge", title, Axis("alpha", "ms"), PI, tuple(layers))
