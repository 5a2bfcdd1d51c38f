"""Confidence against the stimulus: the data, and a model's means on the same trials."""

import numpy as np
from numpy.typing import ArrayLike

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import Axis, Colour, Figure, layer
from chronofit.inference.statistics import Z95
from chronofit.tasks.evidence.plots import bins_of, means, share_points
from chronofit.tasks.evidence.task import StimulusTask

ROC_AXES = Axis("P(confident | error)", span=(0, 1)), Axis("P(confident | correct)", span=(0, 1))
MOST_PANELS = 7
FEWEST_SHOWN = 5
"""A mean of fewer ratings is left off a plot."""


def confidence_figures(
    task: StimulusTask, points: Floats, rows: Ints, upper: Mask, rating: Ints, predicted: Floats
) -> tuple[Figure, ...]:
    """`predicted` is [trial, rating]. A stimulus of zero is a point of both curves."""
    x, place, conditions, choice = (
        task.x[rows],
        task.place[rows],
        task.condition[rows],
        2 * upper - 1,
    )
    outcomes: dict[str, tuple[Mask, Colour]] = {
        "Correct": (place * choice >= 0, 0),
        "Wrong": (place * choice <= 0, 1),
    }
    bins, given, expected = bins_of(np.abs(place), 10, 6), points[rating], predicted @ points
    figures = []
    graded = len(np.unique(np.abs(place))) > 1
    for condition in np.unique(conditions).tolist()[:MOST_PANELS] if graded else ():
        layers, title = [], task.conditions[condition]
        for name, (outcome, colour) in outcomes.items():
            among = outcome & (conditions == condition)
            columns = means(
                bins[among], np.abs(x[among]), given[among], given[among] ** 2, expected[among]
            )
            sizes, at, mean, square, fitted = (part[columns[0] >= FEWEST_SHOWN] for part in columns)
            half = Z95 * np.sqrt(np.maximum(square - mean**2, 0) / (sizes - 1))
            layers.append(layer("dashes", f"{name}, fitted", at, fitted, colour))
            layers.append(
                layer("points", name, at, mean, colour, interval=(mean - half, mean + half))
            )
        axes = Axis(f"{task.axis}, unsigned"), Axis("Mean confidence")
        file = f"confidence_{condition + 1}" if title else "confidence"
        title = f"Confidence: {title}" if title else "Confidence by stimulus"
        figures.append(Figure(file, title, *axes, tuple(layers)))
    layers = []
    for name, (outcome, colour) in outcomes.items():
        if (among := outcome & (place != 0)).any():
            shares = np.bincount(rating[among], minlength=len(points)) / among.sum()
            layers.append(
                layer("dashes", f"{name}, fitted", points, predicted[among].mean(0), colour)
            )
            layers.append(share_points(name, points, shares, among.sum(), colour))
    axes = Axis("Confidence"), Axis("Share of trials")
    given_often = Figure("ratings", "How often each rating is given", *axes, tuple(layers))
    return _roc_figure(task, rows, place * choice, rating, predicted), given_often, *figures


def _roc_figure(
    task: StimulusTask, rows: Ints, right: Floats, rating: Ints, predicted: Floats
) -> Figure:
    """How often each rating or a higher one is given to correct choices, against errors."""
    conditions, ratings = task.condition[rows], predicted.shape[1]
    layers = [layer("line", "Chance", [0, 1], [0, 1], "faint", legend=False)]
    for condition in np.unique(conditions).tolist():
        outcomes = [(conditions == condition) & (sign * right > 0) for sign in (-1, 1)]
        if all(among.any() for among in outcomes):
            seen = roc([np.bincount(rating[among], minlength=ratings) for among in outcomes])
            fitted = roc([predicted[among].sum(axis=0) for among in outcomes])
            name = task.conditions[condition]
            curve = f"{name}, fitted" if name else "Fitted"
            layers.append(layer("dashes", curve, fitted[0], fitted[1], condition))
            layers.append(layer("points", name or "Data", seen[0, 1:-1], seen[1, 1:-1], condition))
    return Figure("type_2_roc", "Type 2 ROC", *ROC_AXES, tuple(layers))


def roc(counts: ArrayLike) -> Floats:
    """The curve's x and y from 0 to 1, given each rating's count for errors and correct choices."""
    at_least = np.pad(np.flip(counts, axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
    return np.asarray(at_least / at_least[:, -1:])
