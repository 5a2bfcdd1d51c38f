"""Free-response data against the model."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from chronofit.analyses.lca.free_study import FreeStudy
from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Axis, Figure, Kind, Layer, layer
from chronofit.inference.checks import Count
from chronofit.tasks.choice_rt.observations import Observations, summarise

SHARES = np.arange(1, 40) / 40
FEWEST = 3
"""A median of fewer trials is not drawn."""


class Predicted(NamedTuple):
    kind: Ints
    """Of each trial. Trials of a kind share their parameters and cut-offs."""
    times: Floats
    cdf: Floats
    """[kind, outcome, time]"""


def _by_group(study: FreeStudy, observed: Observations, model: Predicted) -> tuple[Ints, Floats]:
    """Each trial's label (-1: none), and the expected counts, [group, label, time]."""
    rows, choice, cell, cdf = observed.rows, observed.choice, model.kind, model.cdf
    order, groups = study.order(rows), study.groups.of_trial[rows]
    label = np.where(choice < 0, -1, (order == choice[:, None]).argmax(axis=1))
    _, first, sizes = np.unique(cell * len(study.groups) + groups, True, return_counts=True)
    expected = np.zeros((len(study.groups), *cdf.shape[1:]))
    np.add.at(expected, groups[first], sizes[:, None, None] * cdf[cell[first, None], order[first]])
    return label, expected


def counts(study: FreeStudy, observed: Observations, model: Predicted) -> dict[Hashable, Count]:
    """For the check of fit, in each group of trials that is plotted."""
    label, expected = _by_group(study, observed, model)
    groups = study.groups.of_trial[observed.rows]
    summaries: dict[Hashable, Count] = {}
    for group in np.unique(groups).tolist():
        among = groups == group
        cdf = expected[group] / among.sum()
        summaries |= summarise(group, observed.seconds[among], label[among], model.times, cdf)
    return summaries


def figures(study: FreeStudy, observed: Observations, predictions: Predicted) -> tuple[Figure, ...]:
    label, expected = _by_group(study, observed, predictions)
    rows, seconds, times = observed.rows, observed.seconds, predictions.times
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
