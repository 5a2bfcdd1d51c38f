"""A fit of go, stop and ignore trials against the data, for one participant or for the group.

The group's figures add up everyone's counts, observed and fitted alike.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.figures import (
    GO_COLOUR,
    IGNORE_COLOUR,
    STOP_COLOUR,
    Axis,
    Colour,
    Figure,
    Layer,
    layer,
)
from chronofit.inference.statistics import wilson
from chronofit.tasks.stop_signal.plots import CUMULATIVE, DELAY, RESPOND
from chronofit.tasks.stop_signal.predictions import FITTED, OBSERVED, Grid, Predictions
from chronofit.tasks.stop_signal.session import GO, IGNORE, STOP

NAMES = {GO: "Go", STOP: "Failed stop", IGNORE: "Ignore"}
COLOURS: dict[int, Colour] = {GO: GO_COLOUR, STOP: STOP_COLOUR, IGNORE: IGNORE_COLOUR}
FEWEST_SHOWN = 3
"""Of responses, for a mean or a CDF."""
ENOUGH_FOR_BARS = 800
"""With fewer signal trials, the histogram's bars are joined in pairs."""


def figures(people: Sequence[Predictions], grid: Grid) -> tuple[Figure, ...]:
    by_level, aligned, by_bin, trials = (
        np.sum([getattr(person, name) for person in people], axis=0)
        for name in ("by_level", "aligned", "by_bin", "trials")
    )
    signals = [kind for kind in (STOP, IGNORE) if trials[0, kind].any()]
    summed_ms, axis = trials[1], DELAY
    if grid.levels.staircase and len(people) > 1:
        # As in the grid's bins, each person's mean delay is moved to that of the group.
        later_ms = (_mean_delay_ms(trials) - _mean_delay_ms(it.trials) for it in people)
        summed_ms = summed_ms + sum(
            it.trials[0] * ms for it, ms in zip(people, later_ms, strict=True)
        )
        axis = replace(DELAY, name="Signal delay, with participants' means aligned")
    delay_ms = summed_ms / np.maximum(trials[0], 1)
    return (
        _aligned(aligned, trials[0].sum(axis=1), signals, grid),
        _inhibition(by_bin[:, 0, STOP], trials[0, STOP], delay_ms[STOP], axis),
        _lags(by_bin, delay_ms, signals, axis),
        *(_cdfs(by_level, kind, grid) for kind in signals),
    )


def _mean_delay_ms(trials: Floats) -> float:
    number, summed_ms = trials[:, [STOP, IGNORE]].sum(axis=(1, 2))
    return float(summed_ms / max(number, 1))


def _fitted(name: str, x: Floats, y: Floats, colour: Colour) -> Layer:
    return layer("dashes", f"{name}, fitted", x, y, colour, legend=False)


def _aligned(responses: Floats, trials: Floats, signals: Sequence[int], grid: Grid) -> Figure:
    joined = 1 if trials[signals].sum() >= ENOUGH_FOR_BARS else 2
    shares = responses.reshape(2, 3, -1, joined).sum(axis=3) / np.maximum(trials, 1)[:, None]
    edges = grid.since_signal_ms[::joined]
    middles, heights = (edges[1:] + edges[:-1]) / 2, 100 * shares * 10 / (edges[1] - edges[0])
    layers = []
    for kind in (GO, *signals):
        layers.append(layer("line", NAMES[kind], middles, heights[OBSERVED, kind], COLOURS[kind]))
        layers.append(_fitted(NAMES[kind], middles, heights[FITTED, kind], COLOURS[kind]))
    return Figure(
        "race_model_aligned",
        "Responses after the signal (dashed: fitted)",
        Axis("Time since the signal", "ms"),
        Axis("Trials ending in 10 ms", "%"),
        tuple(layers),
    )


def _inhibition(responses: Floats, trials: Floats, delay_ms: Floats, axis: Axis) -> Figure:
    shown = trials > 0
    x, p = delay_ms[shown], responses[:, shown] / trials[shown]
    interval = wilson(p[OBSERVED], trials[shown])
    layers = (
        layer("points", "Observed", x, p[OBSERVED], STOP_COLOUR, interval=interval),
        layer("dashes", "Fitted", x, p[FITTED], STOP_COLOUR),
    )
    return Figure("race_model_inhibition", "Inhibition function", axis, RESPOND, layers)


def _lags(by_bin: Floats, delay_ms: Floats, signals: Sequence[int], axis: Axis) -> Figure:
    layers = [layer("horizontal", "As fast as go", np.nan, 0, "faint", legend=False)]
    for kind in signals:
        shown = by_bin[OBSERVED, 0, kind] >= FEWEST_SHOWN
        responses, lags = by_bin[:, :, kind, shown].swapaxes(0, 1)
        x, means = delay_ms[kind, shown], lags / np.maximum(responses, 1e-9)
        if shown.any():
            layers.append(layer("points", NAMES[kind], x, means[OBSERVED], COLOURS[kind]))
            layers.append(_fitted(NAMES[kind], x, means[FITTED], COLOURS[kind]))
    title = "Slowing against go responses (dashed: fitted)"
    return Figure("race_model_slowing", title, axis, Axis("RT minus go RT", "ms"), tuple(layers))


def _cdfs(by_level: Floats, kind: int, grid: Grid) -> Figure:
    series: list[tuple[str, Floats, Colour]] = [("Go", by_level[:, GO, 0], GO_COLOUR)]
    for level, name in enumerate(grid.levels.labels):
        series.append((name.capitalize(), by_level[:, kind, level], grid.levels.colours[level]))
    layers = []
    for name, counts, colour in series:
        if counts[OBSERVED, -1] >= FEWEST_SHOWN:
            shares = counts[:, :-1] / np.maximum(counts[:, -1:], 1e-9)
            layers.append(layer("line", name, grid.rt_ms, shares[OBSERVED], colour))
            layers.append(_fitted(name, grid.rt_ms, shares[FITTED], colour))
    name, what = ("cdfs", "Failed stops") if kind == STOP else ("ignore_cdfs", "Ignore responses")
    title = f"{what} by delay (dashed: fitted)"
    return Figure(f"race_model_{name}", title, Axis("Response time", "ms"), CUMULATIVE, (*layers,))
