"""Participant-level values by group and condition."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import SAME_PARTICIPANT, Axis, Figure, Layer, layer
from chronofit.inference.statistics import mean_of

MOST_TICKS = 6
MOST_JOINED = 300
"""More participants than this would hide the means, and their lines are left out."""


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
    the conditions or, if there is only one, the groups. A few groups stand side by side, so that
    their lines do not cross.
    """
    conditions, faint, bold = values.shape[1], [], []
    apart = conditions == 1 or conditions * len(colours) <= MOST_TICKS
    width = 0.7 if apart else 0.7 / len(colours)
    if apart and conditions > 1:
        axes = replace(axes[0], ticks=axes[0].ticks * len(colours)), axes[1]
    for place, (label, colour) in enumerate(colours.items()):
        members = np.flatnonzero(group == place)
        if not len(members):
            continue
        centres = np.arange(conditions) + width * (place - (len(colours) - 1) / 2)
        if apart:
            centres = np.arange(conditions) + float(place * conditions)
        x = centres + width * np.linspace(-0.35, -0.1, len(members))[:, None]
        y, names = values[members], tuple(people[who] for who in members.tolist() for _ in centres)
        if conditions > 1 and len(people) <= MOST_JOINED:
            x_broken, y_broken = (
                np.c_[part, np.full(len(part), np.nan)].ravel() for part in (x, y)
            )
            faint.append(layer("line", SAME_PARTICIPANT, x_broken, y_broken, "faint", legend=False))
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
