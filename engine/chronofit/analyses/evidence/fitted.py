"""What the fits of this family need beyond the usual standard errors and rows."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf, nan

import numpy as np
from scipy.linalg import block_diag

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.designs.design import combinations
from chronofit.inference.fitted import AT_LIMIT, NOT_DETERMINED, Fitted, fit_model, withheld
from chronofit.inference.intervals import profile
from chronofit.inference.objective import Objective
from chronofit.inference.statistics import Z95
from chronofit.inference.uncertainty import NO_SPREAD, Uncertainty, slices, uncertainty
from chronofit.models.evidence.confidence import Confidence, SecondStage
from chronofit.models.evidence.threshold import search
from chronofit.results import Estimate, Fit
from chronofit.tasks.choice.likelihood import ChoiceLikelihood
from chronofit.tasks.confidence.likelihood import Ratings
from chronofit.tasks.evidence.task import BENDS, NO_SLOPE

WIDEST_REACH = 1.5
"""Half an interval of metacognitive noise, in its logarithm, that the curvature is good for."""


@dataclass(frozen=True, eq=False)
class ChoiceFit(Fitted):
    likelihood: ChoiceLikelihood
    ranges: Mapping[str, tuple[float, float]] = field(kw_only=True)
    """Of a free threshold, by condition."""

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        plain = Fitted(self.likelihood, self.optimum, self._skewed(), self.flags, self.intervals)
        return tuple(map(self._with_range, plain.estimates, self.uncertainty.values))

    def _skewed(self) -> Uncertainty:
        """It is 1 / noise that is normally distributed. If that may be 0, noise has no bound."""
        known, quantities = self.uncertainty, self.likelihood.layout.quantities
        lower, upper = known.lower.copy(), known.upper.copy()
        noises = [
            index
            for index, item in enumerate(quantities)
            if item.parameter.name == "noise" and not (item.coefficient or item.fixed)
        ]
        for index in noises:
            value = known.values[index]
            share = Z95 * np.sqrt(known.covariance[index, index]) / value
            lower[index] = value / (1 + share)
            longest = value + 10 * quantities[index].parameter.scale
            upper[index] = min(value / (1 - share), longest) if share < 1 else inf
        # Bias is measured against the noise.
        lost = {quantities[index].condition for index in noises if upper[index] == inf}
        for index, item in enumerate(quantities):
            if lost and (item.condition in lost or len(lost) == len(noises)):
                upper[index] = inf if item.parameter.name == "bias" else upper[index]
        return replace(known, lower=lower, upper=upper)

    def _with_range(self, estimate: Estimate, value: float) -> Estimate:
        ranges, sizes = self.ranges, np.abs(self.likelihood.inputs.x)
        if estimate.parameter != "threshold" or estimate.condition not in ranges:
            return estimate
        lower, upper = ranges[estimate.condition]
        if lower == 0 and upper == sizes.max():
            return withheld(estimate, NOT_DETERMINED, *self.flags)
        none = value < sizes[sizes > 0].min()
        flags = (AT_LIMIT, *self.flags) if none else self.flags
        value = 0.0 if none else float(value)
        return replace(estimate, estimate=value, se=nan, lower=lower, upper=upper, flags=flags)

    @property
    def measured(self) -> bool:
        """False if the noise is unknown in every condition, with no other parameter to blame."""
        noises = [item.estimate for item in self.estimates if item.parameter == "noise"]
        bends = any(self.likelihood.layout.matrices[name].k for name in BENDS)
        return bool(np.isfinite(noises).any() or bends)

    @cached_property
    def fit(self) -> Fit:
        """Fits to different evidence are not nested, whatever their designs."""
        fit = super().fit
        return replace(
            fit, designs={**fit.designs, "stimulus": self.likelihood.session.features().T}
        )


def fit_choices(likelihood: ChoiceLikelihood) -> ChoiceFit:
    ranges = search(likelihood)
    plain = fit_model(likelihood)
    fitted = ChoiceFit(
        likelihood,
        plain.optimum,
        plain.uncertainty,
        plain.flags,
        checks=plain.checks,
        ranges=ranges,
    )
    if fitted.measured or NO_SLOPE in fitted.flags:
        return fitted
    return replace(fitted, flags=(NO_SLOPE, *fitted.flags))


@dataclass(frozen=True, eq=False)
class ConfidenceFit(Fitted):
    likelihood: SecondStage
    first: ChoiceFit = field(kw_only=True)

    @cached_property
    def fit(self) -> Fit:
        """Of both stages. Fits are nested only if they rest on the same type 1 fit."""
        second, first = super().fit, self.first.fit
        held = self.first.likelihood.strength(self.first.values)[self.first.likelihood.of_trial]
        criteria = enumerate(self.likelihood.even, 1)
        even = {f"criterion_{number}": np.array([[value]]) for number, value in criteria}
        return replace(
            second,
            k=second.k + first.k,
            names=first.names + second.names,
            coefficients=np.array([it.estimate for it in (*self.first.estimates, *self.estimates)]),
            covariance=block_diag(np.asarray(first.covariance), np.asarray(second.covariance)),
            designs={**even, **second.designs, "type 1 fit": held[:, None]},
            conditions=combinations(
                self.first.likelihood.layout.matrices | self.likelihood.layout.matrices
            ),
            optimum=np.append(self.first.optimum.coefficients, self.optimum.coefficients),
        )


def fit_confidence(first: ChoiceFit, confidence: Confidence, data: Ratings) -> ConfidenceFit:
    if not first.measured:
        raise Refusal(f"The {NO_SLOPE}, on which the model of confidence rests.")
    likelihood = confidence.resting_on(first.likelihood, first.optimum.coefficients, data)
    fitted = fit_model(likelihood)
    part = slices(Objective(likelihood), fitted.optimum)[0]
    passed_on = _passed_on(likelihood, fitted.optimum.coefficients, part.covariance, first)
    known = uncertainty(likelihood.layout, [replace(part, covariance=part.covariance + passed_on)])
    flags = tuple(dict.fromkeys(fitted.flags + first.flags))
    known, checks = _noise_intervals(fitted, known), {**first.checks, **fitted.checks}
    return ConfidenceFit(likelihood, fitted.optimum, known, flags, first=first, checks=checks)


def _noise_intervals(fitted: Fitted, known: Uncertainty) -> Uncertainty:
    """Metacognitive noise acts through its square when small, and its logarithm when large.

    An interval that reaches from the one into the other comes from the likelihood's profile.
    """
    covariance, ends = known.covariance.copy(), {}
    for index, item in enumerate(fitted.likelihood.layout.quantities):
        parameter, square = item.parameter, known.values[index] ** 2
        if not parameter.spread or item.coefficient or item.fixed:
            continue
        half, floor = known.upper[index] ** 2 - square, (parameter.scale / 2) ** 2
        if (reach := half / (square + floor)) < WIDEST_REACH:
            ends[index] = np.sqrt(np.maximum((square + floor) * np.exp([-reach, reach]) - floor, 0))
            continue
        walked = profile(fitted, item)
        # Noise without end is a real possibility: confidence that ignores the evidence.
        endless, open_below = walked.rises[[-1, 0]] < Z95**2
        upper = walked.upper if not endless else inf if open_below else parameter.high
        # A profile holds the type 1 fit, so it is widened by what that adds to the error.
        widening = max(half / (fitted.uncertainty.upper[index] ** 2 - square), 1.0)
        squares = square + widening * (np.square([walked.lower, upper]) - square)
        ends[index] = np.sqrt(np.maximum(squares, 0))
        if np.isfinite(upper):
            ends[index] = np.minimum(ends[index], parameter.high)
        # The criteria move with the noise, so they gain from its narrower interval.
        shrunk = min(np.abs(ends[index] ** 2 - square).max() / half, 1.0)
        along = covariance[index] / np.sqrt(covariance[index, index])
        covariance -= (1 - shrunk**2) * np.outer(along, along)
    errors = np.sqrt(np.maximum(np.diag(covariance), 0))
    spans = known.values[:, None] + Z95 * np.outer(errors, [-1, 1])
    for index, span in ends.items():
        spans[index] = span
    return Uncertainty(known.values, covariance, *spans.T)


def _passed_on(likelihood: SecondStage, best: Floats, alone: Floats, first: ChoiceFit) -> Floats:
    """The covariance that the type 1 estimates add to these (Murphy and Topel, 1985)."""
    layout, held = first.likelihood.layout, first.optimum.coefficients
    covariance = slices(Objective(first.likelihood), first.optimum)[0].covariance
    errors = np.sqrt(np.maximum(np.diag(covariance), 0))
    # Where `alone` was measured, since a spread of zero has no gradient.
    best, moves = likelihood.layout.widened(best, NO_SPREAD), np.zeros((len(best), layout.k))
    here = Objective(likelihood).evaluate(best)[1]
    for index in np.flatnonzero(
        (layout.owner != layout.index["threshold"]) & (errors > 1e-9 * layout.scales)
    ):
        step, other = 1e-3 * min(errors[index], layout.scales[index]), copy.copy(likelihood)
        other.hold(first.likelihood, held + step * np.eye(layout.k)[index])
        moves[:, index] = alone @ (Objective(other).evaluate(best)[1] - here) / step
    return np.asarray(moves @ covariance @ moves.T)
