"""Choices and confidence against the stimulus: the data, and a model's means on the same trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import Axis, Colour, Figure, Layer, layer
from chronofit.inference.statistics import Z95, wilson
from chronofit.tasks.evidence.task import Observed

MOST_POINTS = 20
BINS = 12
MOST_PANELS = 7
FEWEST_SHOWN = 5
"""A mean of fewer ratings is left off a plot."""
CHOICE_AXIS = Axis("P(positive)", span=(0, 1))


@dataclass(frozen=True, eq=False)
class Sample:
    observed: Observed
    predicted: Floats
    """For each trial: the chance of a positive choice, or of each rating."""


def bins_of(place: Floats, most: int = MOST_POINTS, bins: int = BINS) -> Ints:
    """Each distinct value, or bins of about equally many trials."""
    distinct, found = np.unique(place, return_inverse=True)
    if len(distinct) <= most:
        return found
    edges = np.quantile(place, np.linspace(0, 1, bins + 1)[1:-1])
    return np.unique(np.searchsorted(edges, place), return_inverse=True)[1]


def means(bins: Ints, *columns: Floats) -> list[Floats]:
    """The size of each bin that has trials, and each column's mean in it."""
    sizes = np.bincount(bins)
    filled = sizes > 0
    sums = (np.bincount(bins, column)[filled] for column in columns)
    return [sizes[filled].astype(float), *(total / sizes[filled] for total in sums)]


def share_points(label: str, x: Floats, shares: Floats, sizes: Floats, colour: Colour) -> Layer:
    """With Wilson's 95% intervals."""
    return layer("points", label, x, shares, colour, interval=wilson(shares, sizes))


def _joined(samples: Sequence[Sample], *names: str) -> list[Floats]:
    parts = (np.concatenate([getattr(item.observed, name) for item in samples]) for name in names)
    return [np.concatenate([item.predicted for item in samples]), *parts]


def choice_figures(
    samples: Sequence[Sample], lines: Mapping[int, tuple[Floats, Floats]] | None = None
) -> tuple[Figure, ...]:
    """`lines` are smooth predictions, for the conditions that have one."""
    experiment, layers = samples[0].observed.experiment, []
    predicted, x, place, choice, conditions = _joined(samples, "x", "place", "choice", "condition")
    for condition in np.unique(conditions).tolist():
        own, name = conditions == condition, experiment.conditions[condition] or "Choices"
        columns = x[own], (choice[own] + 1) / 2, predicted[own]
        sizes, at, shares, fitted = means(bins_of(place[own]), *columns)
        line = (lines or {}).get(condition, (at, fitted))
        layers.append(layer("dashes", f"{name}, fitted", *line, condition))
        layers.append(share_points(name, at, shares, sizes, condition))
    title = "Psychometric curve" + ", all trials together" * (len(samples) > 1)
    return (Figure("psychometric", title, Axis(experiment.axis), CHOICE_AXIS, tuple(layers)),)


def confidence_figures(samples: Sequence[Sample]) -> tuple[Figure, ...]:
    """A stimulus of zero is neither correct nor wrong, and so is a point of both curves."""
    experiment = samples[0].observed.experiment
    assert experiment.scale is not None
    points = experiment.scale.points
    names = "x", "place", "choice", "rating", "condition"
    predicted, x, place, choice, rated, conditions = _joined(samples, *names)
    rating = rated.astype(np.int64)
    outcomes: dict[str, tuple[Mask, Colour]] = {
        "Correct": (place * choice >= 0, 0),
        "Wrong": (place * choice <= 0, 1),
    }
    bins, given, expected = bins_of(np.abs(place), 10, 6), points[rating], predicted @ points
    figures = []
    for condition in np.unique(conditions).tolist()[:MOST_PANELS]:
        layers, title = [], experiment.conditions[condition]
        for name, (rows, colour) in outcomes.items():
            own = rows & (conditions == condition)
            found = means(bins[own], np.abs(x[own]), given[own], given[own] ** 2, expected[own])
            sizes, at, mean, square, fitted = (part[found[0] >= FEWEST_SHOWN] for part in found)
            half = Z95 * np.sqrt(np.maximum(square - mean**2, 0) / (sizes - 1))
            layers.append(layer("dashes", f"{name}, fitted", at, fitted, colour))
            layers.append(
                layer("points", name, at, mean, colour, interval=(mean - half, mean + half))
            )
        axes = Axis(f"{experiment.axis}, unsigned"), Axis("Mean confidence")
        file = "confidence" + f"_{condition + 1}" * bool(title)
        title = f"Confidence: {title}" if title else "Confidence by stimulus"
        figures.append(Figure(file, title, *axes, tuple(layers)))
    layers = []
    for name, (rows, colour) in outcomes.items():
        if (own := rows & (place != 0)).any():
            shares = np.bincount(rating[own], minlength=len(points)) / own.sum()
            layers.append(
                layer("dashes", f"{name}, fitted", points, predicted[own].mean(0), colour)
            )
            layers.append(share_points(name, points, shares, own.sum(), colour))
    axes = Axis("Confidence"), Axis("Share of trials")
    return (*figures, Figure("ratings", "How often each rating is given", *axes, tuple(layers)))
