"""Densities on the left and their differences on the right, with the crossings marked."""

from collections.abc import Sequence
from math import nan

import numpy as np

from chronofit.analyses.stopping.fixed_point.crossings import Crossed, pairs, sign_changes
from chronofit.core.arrays import Floats
from chronofit.core.figures import Axis, Figure, Kind, layer, ordered_colours
from chronofit.inference.statistics import mean_of

SHOWN_POINTS = 128
PER_SECOND = 1000


def pair_names(names: Sequence[str]) -> list[str]:
    return [f"{names[later]} vs {names[earlier]}" for later, earlier in pairs(len(names))]


def every_crossing(crossed: Crossed) -> list[Floats]:
    """For each pair."""
    x, densities = crossed.x, crossed.densities
    return [sign_changes(x, densities[a] - densities[b]) for a, b in pairs(len(densities))]


def density_figures(
    crossed: Crossed,
    levels: Sequence[int],
    labels: Sequence[str],
    axis: Axis,
    ring: str = "Crossing used",
) -> list[Figure]:
    """`labels` are those of all the study's levels, and `levels` says which were used."""
    x, densities = crossed.x, crossed.densities * PER_SECOND
    stride = max(1, min(len(x) // SHOWN_POINTS, int(crossed.bandwidth / 4 / (x[1] - x[0]))))
    shown, index = slice(None, None, stride), pairs(len(levels))
    colours = ordered_colours(len(labels))
    names = tuple(pair_names([labels[level] for level in levels]))
    curves = [
        layer("line", labels[level], x[shown], density[shown], colours[level])
        for level, density in zip(levels, densities, strict=True)
    ]
    crossing_densities = [
        np.interp(at, x, densities[a]) for at, (a, _) in zip(crossed.used, index, strict=True)
    ]
    curves.append(layer("rings", ring, crossed.used, crossing_densities, names=names))

    # A difference takes the colour of its later delay: there are more pairs than safe colours.
    gaps = [layer("horizontal", "", nan, 0, "faint")]
    for name, (a, b) in zip(names, index, strict=True):
        gap = (densities[a] - densities[b])[shown]
        kind: Kind = "line" if a == b + 1 else "dashes"
        gaps.append(
            layer(
                kind, name, x[shown], gap, colours[levels[a]], legend=a == b + 1 or len(levels) < 4
            )
        )
    others = every_crossing(crossed)
    whose = tuple(name for name, places in zip(names, others, strict=True) for _ in places)
    gaps.append(layer("points", "Every crossing", np.concatenate(others), 0, "faint", names=whose))
    gaps.append(layer("rings", ring, crossed.used, 0, names=names))
    return [
        Figure(
            "densities",
            "Ignore-trial densities, smoothed",
            axis,
            Axis("Density", "1/s"),
            (*curves,),
        ),
        Figure(
            "differences",
            "Pairwise differences, in the longer delay's colour",
            axis,
            Axis("Difference", "1/s"),
            (*gaps,),
        ),
    ]


def mean_densities(people: Sequence[Crossed]) -> tuple[Floats, Floats]:
    """The group's, after moving each person's mean RT to the group's mean."""
    centres = [float(np.average(one.x, weights=one.densities.sum(axis=0))) for one in people]
    ends = np.array([one.x[[0, -1]] - at for one, at in zip(people, centres, strict=True)])
    first, last = np.median(ends, axis=0)
    offsets = np.linspace(max(first, -np.mean(centres)), last, 2 * SHOWN_POINTS)
    densities = [
        [np.interp(offsets + at, one.x, density, 0, 0) for density in one.densities]
        for one, at in zip(people, centres, strict=True)
    ]
    return offsets + np.mean(centres), np.mean(densities, axis=0)


def crossing_figure(crossings: Floats, people: Sequence[str], levels: Sequence[int]) -> Figure:
    """What the ANOVA sees. `crossings` is [person, pair]."""
    within = crossings - crossings.mean(axis=1, keepdims=True)
    places = np.arange(within.shape[1])
    spread = np.linspace(-0.25, 0.25, len(people))[:, None]
    means = [mean_of(column) for column in within.T]
    interval = np.array([mean.interval for mean in means]).T
    names = tuple(name for name in people for _ in places)
    dots = layer(
        "points", "Participant", (places + spread).ravel(), within.ravel(), "faint", names=names
    )
    label = "Mean and 95% interval"
    mean = layer("points", label, places, within.mean(axis=0), interval=(*interval,))
    ticks = tuple(f"{levels[a] + 1}-{levels[b] + 1}" for a, b in pairs(len(levels)))
    return Figure(
        "crossing_points",
        "Crossings by pair: a fixed point keeps them level",
        Axis("Pair of delays (1 is the shortest)", ticks=ticks),
        Axis("From own mean", "ms"),
        (layer("horizontal", "", nan, 0, "faint"), dots, mean),
    )
