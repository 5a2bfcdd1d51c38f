"""The search for a sensory threshold.

The likelihood changes only when the threshold passes a magnitude, so no optimiser can find it, and
the data can only say between which magnitudes it lies.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.core.errors import Refusal
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import Optimum, feasible, slsqp

if TYPE_CHECKING:
    from chronofit.models.evidence.psychometric import ChoiceModel

REFITS = 16
"""At how many thresholds the other parameters are fitted again."""
CRITICAL = 7.35
"""The 95% point of the likelihood ratio for a threshold (Hansen, 2000)."""


def search(
    model: "ChoiceModel", starts: Sequence[Floats]
) -> tuple[Floats, dict[str, tuple[float, float]]]:
    """The best values, and the 95% range of the threshold in each of its conditions."""
    layout, objective = model.layout, Objective(model)
    matrix = layout.matrices["threshold"]
    if matrix.regression or matrix.k != len(matrix.cells):
        raise Refusal("A threshold takes a number, ~ 1, or a value for each condition.")
    climbs = (slsqp(objective, feasible(objective, layout.nearest(start))) for start in starts)
    best, ranges = max(climbs, key=lambda found: found.loglik), {}
    condition = matrix.cells.of_trial[layout.first]
    for _ in range(min(matrix.k, 2)):
        for number, name in enumerate(matrix.cells.names):
            best, ranges[name] = _scan(model, objective, best, condition == number)
    return layout.values(best.coefficients), ranges


def _scan(
    model: "ChoiceModel", objective: Objective, best: Optimum, cells: Mask
) -> tuple[Optimum, tuple[float, float]]:
    """Gap g lies above `edges[g]`, and a threshold in it hides the g weakest magnitudes."""
    layout, row = model.layout, model.layout.index["threshold"]
    own = cells[model.cell] & (model.x != 0)
    magnitudes, level = np.unique(np.abs(model.x[own]), return_inverse=True)
    if not len(magnitudes):
        raise Refusal("A condition with a threshold of its own has only stimuli of zero.")
    edges = np.append(0, magnitudes)
    middles = np.append(0, (edges[1:-1] + edges[2:]) / 2)

    def refit(gap: int, near: Optimum) -> Optimum:
        values = layout.widened(near.coefficients, 0.1)
        values = layout.values(values)
        values[row, cells] = middles[gap]
        return slsqp(objective, feasible(objective, layout.nearest(values)))

    gaps = np.arange(len(middles))
    tried = np.unique(np.linspace(0, gaps[-1], REFITS).round().astype(np.int64))
    fits = {int(gap): refit(int(gap), best) for gap in tried}
    nearest, heights = np.abs(gaps[:, None] - tried).argmin(axis=1), np.zeros(len(gaps))
    for number, (gap, fit) in enumerate(fits.items()):
        values = layout.bounded(fit.coefficients)
        change = (
            model.log_likelihood(values, False) - model.log_likelihood(values, True)
        ) * model.weights
        hidden = np.append(0, np.cumsum(np.bincount(level, change[own])))[:-1]
        heights[nearest == number] = (fit.loglik + hidden - hidden[gap])[nearest == number]
    top = int(heights.argmax())
    fits[top] = refit(top, fits[int(tried[nearest[top]])])
    best = max(fits.values(), key=lambda found: found.loglik)
    likely = gaps[heights >= min(best.loglik, heights[top]) - CRITICAL / 2]
    return best, (float(edges[likely[0]]), float(edges[likely[-1] + 1]))
