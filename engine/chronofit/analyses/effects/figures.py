"""Participant-level values by group and condition."""

from collections.abc import Mapping, Sequence

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Axis, Figure, Layer, layer, level_colours, ordered_colours
from chronofit.inference.statistics import mean_of
from chronofit.trials.table import Trials

MOST_JOINED = 300
"""More participants than this would hide the means, and their lines are left out."""


def colours_of(trials: Trials, columns: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """For the combinations of these columns' levels. Ordered levels get shades."""
    if len(columns) == 1 and len(names) > 2 and trials.declaration(columns[0]).ordered:
        return dict(zip(names, ordered_colours(len(names)), strict=True))
    return level_colours(names)


def _means(label: str, x: Floats, values: Floats, colour: int, legend: bool) -> Layer:
    means = [mean_of(column) for column in values.T]
    lower, upper = np.transpose([mean.interval for mean in means])
    y = [mean.estimate for mean in means]
    return layer("points", label, x, y, colour, interval=(lower, upper), legend=legend)


def means_figure(
    name: str,
    title: str,
    axes: tuple[Axis, Axis],
    values: Floats,
    people: Sequence[str],
    group: Ints,
    colours: Mapping[str, int],
) -> Figure:
    """Each group's means and 95% intervals, beside its participants' values joined by lines.

    `values` is [participant, condition], `group` each one's place in `colours`. The x axis has
    the conditions or, if there is only one, the groups.
    """
    conditions, faint, bold = values.shape[1], [], []
    width = 0.7 if conditions == 1 else 0.7 / len(colours)
    for place, (label, colour) in enumerate(colours.items()):
        members = np.flatnonzero(group == place)
        if not len(members):
            continue
        centres = np.arange(conditions) + width * (place - (len(colours) - 1) / 2)
        if conditions == 1:
            centres = np.array([float(place)])
        x = centres + width * np.linspace(-0.35, -0.1, len(members))[:, None]
        y, names = values[members], tuple(people[who] for who in members.tolist() for _ in centres)
        if conditions > 1 and len(people) <= MOST_JOINED:
            x_broken, y_broken = (
                np.c_[part, np.full(len(part), np.nan)].ravel() for part in (x, y)
            )
            faint.append(
                layer("line", "Same participant", x_broken, y_broken, "faint", legend=False)
            )
        series = f"Participants, {label}" if label else "Participants"
        faint.append(
            layer("points", series, x.ravel(), y.ravel(), "faint", legend=False, names=names)
        )
        in_legend = conditions > 1 and len(colours) > 1
        means = _means(label or "Mean", centres + width * 0.1, y, colour, in_legend)
        if conditions > 1:
            bold.append(layer("line", means.label, means.x, means.y, colour, legend=False))
        bold.append(means)
    return Figure(name, f"{title}: means and 95% intervals", *axes, (*faint, *bold))
