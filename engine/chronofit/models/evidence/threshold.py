"""The search for a sensory threshold.

The likelihood changes only when the threshold passes a magnitude, so no optimiser can find it, and
the data can only say between which magnitudes it lies.
"""

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.core.errors import Refusal
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import Optimum, feasible, slsqp
from chronofit.models.evidence.psychometric import decision
from chronofit.tasks.choice.likelihood import ChoiceLikelihood

REFITS = 16
"""At how many thresholds the other parameters are fitted again."""
CRITICAL = 7.35
"""The 95% point of the likelihood ratio for a threshold (Hansen, 2000)."""


def search(likelihood: ChoiceLikelihood) -> dict[str, tuple[float, float]]:
    """Start the likelihood at its best free threshold. Returns each condition's 95% range."""
    layout = likelihood.layout
    if not layout.matrices["threshold"].k:
        return {}
    objective, starts = Objective(likelihood), likelihood.starts()
    matrix = layout.matrices["threshold"]
    if matrix.regression or matrix.k != len(matrix.cells):
        raise Refusal("A threshold takes a number, ~ 1, or a value for each condition.")
    maxima = (slsqp(objective, feasible(objective, layout.nearest(start))) for start in starts)
    best, ranges = max(maxima, key=lambda top: top.loglik), {}
    condition = matrix.cells.of_trial[layout.first]
    for _ in range(min(matrix.k, 2)):
        for number, name in enumerate(matrix.cells.names):
            best, ranges[name] = _scan(likelihood, objective, best, condition == number)
    likelihood.given_starts = [layout.values(best.coefficients)]
    return ranges


def _scan(
    likelihood: ChoiceLikelihood, objective: Objective, best: Optimum, cells: Mask
) -> tuple[Optimum, tuple[float, float]]:
    """Gap g lies above `edges[g]`, and a threshold in it hides the g weakest magnitudes."""
    layout, row = likelihood.layout, likelihood.layout.index["threshold"]
    x = likelihood.inputs.x[likelihood.pattern]
    inside = cells[likelihood.cell] & (x != 0)
    magnitudes, level = np.unique(np.abs(x[inside]), return_inverse=True)
    if not len(magnitudes):
        raise Refusal("A condition with a threshold of its own has only stimuli of zero.")
    edges = np.append(0, magnitudes)
    middles = np.append(0, (edges[1:-1] + edges[2:]) / 2)

    def refit(gap: int, near: Optimum) -> Optimum:
        values = layout.widened(near.coefficients, 0.1)
        values = layout.values(values)
        values[row, cells] = middles[gap]
        return slsqp(objective, feasible(objective, layout.nearest(values)))

    def terms(values: Floats, sensed: bool) -> Floats:
        mean, sd, _ = decision(likelihood.by_pattern(values), likelihood.inputs, sensed)
        strength = likelihood.choice * (mean / sd)[likelihood.pattern]
        return likelihood.with_lapses(values, likelihood.model.link.log_cdf(strength))

    gaps = np.arange(len(middles))
    tried = np.unique(np.linspace(0, gaps[-1], REFITS).round().astype(np.int64))
    fits = {int(gap): refit(int(gap), best) for gap in tried}
    nearest, logliks = np.abs(gaps[:, None] - tried).argmin(axis=1), np.zeros(len(gaps))
    for number, (gap, fit) in enumerate(fits.items()):
        values = layout.bounded(fit.coefficients)
        change = (terms(values, False) - terms(values, True)) * likelihood.weights
        hidden = np.append(0, np.cumsum(np.bincount(level, change[inside])))[:-1]
        logliks[nearest == number] = (fit.loglik + hidden - hidden[gap])[nearest == number]
    top = int(logliks.argmax())
    fits[top] = refit(top, fits[int(tried[nearest[top]])])
    best = max(fits.values(), key=lambda top: top.loglik)
    likely = gaps[logliks >= min(best.loglik, logliks[top]) - CRITICAL / 2]
    return best, (float(edges[likely[0]]), float(edges[likely[-1] + 1]))
