"""Free-response data against the model. `cdf` is always [cell, outcome, time]."""

import numpy as np

from chronofit.arrays import Floats, Ints
from chronofit.figures import Axis, Figure, Kind, Layer, layer
from chronofit.lca.free_study import FreeStudy

SHARES = np.arange(1, 40) / 40
FEWEST = 3
"""A median of fewer trials is not drawn."""
WIDEST_GAP = 0.1
"""Between an observed and a predicted CDF, if it is also beyond chance."""


def _by_group(
    study: FreeStudy, rows: Ints, cell: Ints, choice: Ints, cdf: Floats
) -> tuple[Ints, Floats]:
    """Each trial's label (-1: none), and the expected counts, [group, label, time]."""
    order, groups = study.order(rows), study.groups.of_trial[rows]
    label = np.where(choice < 0, -1, (order == choice[:, None]).argmax(axis=1))
    _, first, sizes = np.unique(cell * len(study.groups) + groups, True, return_counts=True)
    expected = np.zeros((len(study.groups), *cdf.shape[1:]))
    np.add.at(expected, groups[first], sizes[:, None, None] * cdf[cell[first, None], order[first]])
    return label, expected


def misses(
    study: FreeStudy,
    rows: Ints,
    cell: Ints,
    seconds: Floats,
    choice: Ints,
    times: Floats,
    cdf: Floats,
) -> bool:
    """Kolmogorov and Smirnov's distance, at about the 0.1% level for each group of trials."""
    label, expected = _by_group(study, rows, cell, choice, cdf)
    groups, seen = study.groups.of_trial[rows], np.zeros_like(expected)
    place = np.minimum(np.searchsorted(times, seconds), len(times) - 1)
    np.add.at(seen, (groups, label, place), label >= 0)
    sizes = np.bincount(groups, minlength=len(expected))
    open_to_all = times <= np.nanmin([np.inf, *study.deadline[rows]])
    gaps = np.abs(seen.cumsum(axis=2) - expected)[..., open_to_all].max(axis=(1, 2), initial=0)
    return bool((gaps > np.maximum(WIDEST_GAP * sizes, 1.95 * np.sqrt(sizes))).any())


def figures(
    study: FreeStudy,
    rows: Ints,
    cell: Ints,
    seconds: Floats,
    choice: Ints,
    times: Floats,
    cdf: Floats,
) -> tuple[Figure, ...]:
    label, expected = _by_group(study, rows, cell, choice, cdf)
    groups = study.groups
    own = groups.of_trial[rows]
    sizes = np.bincount(own, minlength=len(groups))
    sizes = np.where(sizes, sizes, np.nan)
    model: Kind = "rings" if groups.axis.ticks else "dashes"
    choices: list[Layer] = []
    medians: list[Layer] = []
    cdfs: list[Layer] = []
    for index, name in enumerate(study.labels):
        chosen, counts = label == index, expected[:, index]
        colour = 1 - index if study.coding.accuracy else index

        def pair(kind: Kind, *xy: Floats, name: str = name, colour: int = colour) -> list[Layer]:
            return [
                layer(kind, f"{name}, fitted", xy[0], xy[1], colour, legend=False),
                layer("points", name, xy[2], xy[3], colour),
            ]

        choices += pair(
            model, groups.x, counts[:, -1] / sizes, groups.x, groups.means(rows, chosen)
        )
        middle = np.full((2, len(groups)), np.nan)
        for group in np.flatnonzero(np.bincount(own[chosen]) >= FEWEST):
            middle[0, group] = np.interp(counts[group, -1] / 2, counts[group], times)
            middle[1, group] = np.median(seconds[chosen & (own == group)])
        medians += pair(model, groups.x, 1000 * middle[0], groups.x, 1000 * middle[1])
        whole, dots = counts.sum(axis=0), SHARES[1::4]
        seen = np.quantile(seconds[chosen], dots) if chosen.sum() >= FEWEST else dots * np.nan
        predicted = 1000 * np.interp(SHARES * whole[-1], whole, times)
        cdfs += pair(
            "dashes", predicted, SHARES * whole[-1] / len(rows), 1000 * seen, dots * chosen.mean()
        )
    time, share = Axis("Response time", "ms"), Axis("Share of trials", span=(0, 1))
    return (
        Figure("lca_choices", "Choices: data (dots) and model", groups.axis, share, tuple(choices)),
        Figure("lca_medians", "Median response times", groups.axis, time, tuple(medians)),
        Figure("lca_cdf", "All trials together", time, Axis("Cumulative probability"), tuple(cdfs)),
    )
