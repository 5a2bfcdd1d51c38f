"""Accuracy against RT, with the charts that the EWMA rule reads."""

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.core.words import level, natural_order
from chronofit.trials.screening.ewma import Chart, chart, choice_accuracy
from chronofit.trials.screening.limits import FEWEST_RESPONSES, Limits

MOST_CHARTS = 6
MOST_BINS = 12
POINTS_AN_END = 80


def accuracy_figure(limits: Limits, shown: Ints, ceiling_ms: float) -> Figure:
    """Of the rows `shown` of one participant. A chart is always of its whole cell."""
    rules, accuracy = limits.rules, choice_accuracy(limits.trials)
    judged = shown[np.isfinite(accuracy[shown])]
    chance = 100 * rules.ewma_chance
    title, lowest = "Accuracy", chance - 10
    layers = [layer("horizontal", "chance", 0, chance, "faint", legend=False)]
    if len(judged) < FEWEST_RESPONSES:
        title = "Accuracy: too few choices"
    else:
        layers += [_binned(limits.rt_ms, accuracy, judged), *_charts(limits, accuracy, judged)]
        lowest = min(lowest, *(item.y.min() for item in layers if item.kind != "vertical"))
    x, y = Axis("RT", "ms", span=(0, ceiling_ms)), Axis("Correct", "%", span=(lowest, 102))
    return Figure("screening_accuracy", title, x, y, tuple(layers))


def _binned(rt_ms: Floats, accuracy: Floats, judged: Ints) -> Layer:
    order = judged[np.argsort(rt_ms[judged], kind="stable")]
    bins = np.array_split(order, min(MOST_BINS, len(order) // FEWEST_RESPONSES))
    x, y = [np.median(rt_ms[rows]) for rows in bins], [100 * accuracy[rows].mean() for rows in bins]
    return layer("points", "accuracy in a bin of RTs", x, y, "ink", legend=False)


def _charts(limits: Limits, accuracy: Floats, judged: Ints) -> list[Layer]:
    visible = np.zeros(len(accuracy), dtype=bool)
    visible[judged] = True
    if len(cells := [rows for rows in limits.chart_rows if visible[rows].any()]) > MOST_CHARTS:
        return []
    levels, layers = limits.trials.frame[list(limits.rules.screen_within)], []
    named = [(", ".join(map(level, levels.iloc[rows[0]].dropna())), rows) for rows in cells]
    alone = len(cells) == 1
    for place, (name, rows) in enumerate(sorted(named, key=lambda cell: natural_order(cell[0]))):
        control = chart(limits.rt_ms[rows], accuracy[rows], limits.rules)
        layers += _lines(control, "running mean" if alone else name, place)
        if np.isfinite(control.cutoff_ms) and len(control.rt_ms) >= FEWEST_RESPONSES:
            rise = f"rises at {control.cutoff_ms:,.0f} ms"
            layers.append(layer("vertical", rise, control.cutoff_ms, 0, place, legend=alone))
    return sorted(layers, key=lambda item: item.colour != "faint")


def _lines(control: Chart, name: str, colour: int) -> list[Layer]:
    """Thinned, but not at the ends: the rise is in the first responses, and the tail is long."""
    size = len(control.rt_ms)
    from_end = np.geomspace(1, size, POINTS_AN_END).astype(np.int64) - 1
    even = np.linspace(0, size - 1, POINTS_AN_END).astype(np.int64)
    drawn = np.unique(np.concatenate([from_end, even, size - 1 - from_end]))
    return [
        layer("line", name, control.rt_ms[drawn], 100 * control.average[drawn], colour),
        layer("line", "chance limit", control.rt_ms[drawn], 100 * control.limit[drawn], "faint"),
    ]
