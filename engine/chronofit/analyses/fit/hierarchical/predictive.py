"""Posterior predictive bands on a task's own figures.

Everyone is simulated at their own trials from joint draws, and the task plots each simulated study
as it plots the real one. The band is the range of those plots.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.figures import Figure, Layer, layer
from chronofit.core.monitor import Monitor, checkpoint
from chronofit.inference.fitted import Fitted
from chronofit.inference.hierarchy.summary import Summary

REPLICATES = 39
"""A further study lies within the range of so many with a chance of 95%."""
OF_DATA = ("points", "line", "steps")
GRID_POINTS = 60
PREDICTED = "95% predictive"

Figures = Sequence[Figure]


def replicated(
    summary: Summary,
    fits: Sequence[Fitted],
    group_figures: Callable[[Sequence[Fitted]], Figures],
    monitor: Monitor,
) -> tuple[list[Figures], list[Figures]]:
    """Each simulated study's figures for the group, and each participant's figures with bands."""
    joint = summary.joint
    values = [joint.values(summary.theta(at, REPLICATES), at) for at in range(len(fits))]

    def study(number: int) -> tuple[Figures, list[Figures]]:
        random, simulated = monitor.generator("predictive", number), []
        for fitted, draws in zip(fits, values, strict=True):
            checkpoint()
            likelihood = fitted.likelihood.simulated(draws[number], random)
            simulated.append(replace(fitted, likelihood=likelihood))
        return _data_only(group_figures(simulated)), [_data_only(it.curves) for it in simulated]

    groups, people = zip(*monitor.map(study, range(REPLICATES), 0.002 * len(fits)), strict=True)
    by_person = zip(fits, zip(*people, strict=True), strict=True)
    return list(groups), [with_bands(fitted.curves, replicates) for fitted, replicates in by_person]


def _data_only(figures: Figures) -> Figures:
    return [
        replace(figure, layers=tuple(item for item in figure.layers if _shows_data(item)))
        for figure in figures
    ]


def _shows_data(item: Layer) -> bool:
    of_model = item.colour == "faint" or item.label.lower().endswith(("fitted", "model"))
    return item.kind in OF_DATA and not of_model


def with_bands(figures: Figures, replicates: Sequence[Figures]) -> list[Figure]:
    """A series that some simulated study lacks gets no band."""
    series = [
        {(figure.name, item.kind, item.label): item for figure in study for item in figure.layers}
        for study in replicates
    ]
    banded = []
    for figure in figures:
        bands = []
        for item in filter(_shows_data, figure.layers):
            key = figure.name, item.kind, item.label
            if all(key in study for study in series):
                bands += _band(item, [study[key] for study in series], figure)
        banded.append(replace(figure, layers=(*bands, *figure.layers)))
    return banded


def _band(observed: Layer, simulated: Sequence[Layer], figure: Figure) -> list[Layer]:
    """Around a curve. Points that form none get a bar each."""
    label = f"{observed.label}, {PREDICTED}"
    curves = [_finite(item) for item in simulated]
    x = _finite(observed)[0]
    rising = all((np.diff(times) >= 0).all() for times, _ in (*curves, (x, x)))
    stacked = observed.kind == "points" and 2 * len(np.unique(x)) <= len(x)
    if (
        rising
        and not stacked
        and len(x) > 2
        and not figure.x.ticks
        and all(len(it[0]) > 1 for it in curves)
    ):
        x = x if len(x) <= GRID_POINTS else np.linspace(x[0], x[-1], GRID_POINTS)
        y = np.array([_interpolated(x, *curve) for curve in curves])
        ends = y.min(axis=0), y.max(axis=0)
        return [
            layer("band", label, x, y.mean(axis=0), observed.colour, interval=ends, legend=False)
        ]
    if any(len(item.x) != len(observed.x) for item in simulated):
        return []
    x, y = np.array([(item.x, item.y) for item in simulated]).swapaxes(0, 1)
    bars = np.array([y.min(axis=0), y.max(axis=0), np.full(y.shape[1], np.nan)]).T.ravel()
    return [layer("line", label, x.mean(axis=0).repeat(3), bars, "faint", legend=False)]


def _finite(item: Layer) -> tuple[Floats, Floats]:
    known = np.isfinite(item.x) & np.isfinite(item.y)
    return item.x[known], item.y[known]


def _interpolated(at: Floats, x: Floats, y: Floats) -> Floats:
    """Beyond its ends a curve goes on as it ended, for up to the spacing of its points."""
    xs, ys = (np.r_[2 * it[0] - it[1], it, 2 * it[-1] - it[-2]] for it in (x, y))
    values = np.interp(at, xs, ys)
    return np.asarray(np.maximum(values, 0) if y.min() >= 0 else values)
