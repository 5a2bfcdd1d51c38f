"""The points of a plot against the stimulus."""

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Axis, Colour, Layer, layer
from chronofit.inference.statistics import wilson

MOST_POINTS = 20
BINS = 12
CHOICE_AXIS = Axis("P(positive)", span=(0, 1))


def bins_of(place: Floats, most: int = MOST_POINTS, bins: int = BINS) -> Ints:
    """Each distinct value, or bins of about equally many trials."""
    distinct, level = np.unique(place, return_inverse=True)
    if len(distinct) <= most:
        return level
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
