"""What the fits of this family need beyond the usual standard errors and rows."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan

import numpy as np
from scipy.linalg import block_diag

from chronofit.arrays import Floats
from chronofit.errors import Refusal
from chronofit.evidence.choice_model import THRESHOLD, ChoiceModel
from chronofit.evidence.confidence_model import ConfidenceModel, lay_out
from chronofit.evidence.observed import Observed
from chronofit.evidence.settings import ConfidenceSettings
from chronofit.fitting.fitted import AT_LIMIT, NOT_DETERMINED, Fitted, fit_model
from chronofit.fitting.surface import Surface
from chronofit.fitting.uncertainty import Z95, Uncertainty, slices, uncertainty
from chronofit.results import Estimate, Fit

NO_SLOPE = "choices are too near chance, or too near perfect, to measure noise"


@dataclass(frozen=True, eq=False)
class ChoiceFit(Fitted):
    model: ChoiceModel

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        plain = Fitted(self.model, self.optimum, self._skewed(), self.flags, self.intervals)
        return tuple(map(self._with_range, plain.estimates, self.uncertainty.values))

    def _skewed(self) -> Uncertainty:
        """It is 1 / noise that is normally distributed. If that may be 0, noise has no bound."""
        known, quantities = self.uncertainty, self.model.layout.quantities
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
        # Everything else is measured against the noise.
        lost = {quantities[index].condition for index in noises if upper[index] == inf}
        plain = self.model.layout.owner.max(initial=0) <= THRESHOLD
        for index, item in enumerate(quantities):
            if lost and (item.condition in lost or len(lost) == len(noises)):
                upper[index] = inf if plain or item.parameter.name == "bias" else upper[index]
        return replace(known, lower=lower, upper=upper)

    def _with_range(self, estimate: Estimate, value: float) -> Estimate:
        ranges = self.model.threshold_ranges
        if estimate.parameter != "threshold" or estimate.condition not in ranges:
            return estimate
        lower, upper = ranges[estimate.condition]
        if lower == 0 and upper == np.abs(self.model.x).max():
            flags = (NOT_DETERMINED, *self.flags)
            return replace(estimate, estimate=nan, se=nan, lower=nan, upper=nan, flags=flags)
        none = value < np.abs(self.model.x[self.model.x != 0]).min()
        flags = (AT_LIMIT,) * bool(none) + self.flags
        value = 0.0 if none else float(value)
        return replace(estimate, estimate=value, se=nan, lower=lower, upper=upper, flags=flags)

    @property
    def measured(self) -> bool:
        """Whether the noise is known in any condition."""
        return any(np.isfinite(it.estimate) for it in self.estimates if it.parameter == "noise")

    @cached_property
    def fit(self) -> Fit:
        """Fits to different evidence are not nested, whatever their designs."""
        fit = super().fit
        return replace(fit, designs={**fit.designs, "stimulus": self.model.observed.x[:, None]})


def fit_choices(observed: Observed) -> ChoiceFit:
    model = ChoiceModel(observed)
    if len(observed.x) <= model.layout.k:
        raise Refusal(f"{len(observed.x)} trials are too few for {model.layout.k} parameters.")
    found = fit_model(model)
    fitted = ChoiceFit(model, found.optimum, found.uncertainty, found.flags)
    return fitted if fitted.measured else replace(fitted, flags=(NO_SLOPE, *fitted.flags))


@dataclass(frozen=True, eq=False, kw_only=True)
class ConfidenceFit(Fitted):
    first: ChoiceFit

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        """Metacognitive noise acts through its square when small, and its logarithm when large."""
        known = self.uncertainty
        lower, upper = known.lower.copy(), known.upper.copy()
        for index, item in enumerate(self.model.layout.quantities):
            parameter = item.parameter
            if parameter.spread and not (item.coefficient or item.fixed):
                floor = (parameter.scale / 2) ** 2
                middle = known.values[index] ** 2 + floor
                reach = (upper[index] ** 2 - known.values[index] ** 2) / middle
                ends = middle * np.exp(np.array([-1, 1]) * min(reach, 50)) - floor
                lower[index], upper[index] = np.sqrt(np.clip(ends, 0, parameter.high**2))
                if ends[0] <= 0 and ends[1] > parameter.high**2 and reach > 10:
                    upper[index] = inf
        skewed = replace(known, lower=lower, upper=upper)
        return Fitted(self.model, self.optimum, skewed, self.flags, self.intervals).estimates

    @cached_property
    def fit(self) -> Fit:
        """Of both stages. Fits are nested only if they rest on the same type 1 fit."""
        own, first = super().fit, self.first.fit
        held = self.first.model.strength(self.first.values)[self.first.model.of_trial]
        return replace(
            own,
            k=own.k + first.k,
            names=first.names + own.names,
            coefficients=np.array([it.estimate for it in (*self.first.estimates, *self.estimates)]),
            covariance=block_diag(np.asarray(first.covariance), np.asarray(own.covariance)),
            designs={**own.designs, "type 1 fit": held[:, None]},
            bounds={**first.bounds, **own.bounds},
        )


def fit_confidence(first: ChoiceFit, settings: ConfidenceSettings) -> ConfidenceFit:
    if not first.measured:
        raise Refusal(f"The {NO_SLOPE}, on which the model of confidence rests.")
    if np.ptp(first.model.observed.rating) == 0:
        raise Refusal("The same rating was given on every trial.")
    layout = lay_out(first.model, settings)
    model = ConfidenceModel(first.model, first.optimum.coefficients, layout, settings.source)
    found = fit_model(model)
    part = slices(Surface(model), found.optimum)[0]
    passed_on = _passed_on(model, found.optimum.coefficients, part.covariance, first)
    known = uncertainty(layout, [replace(part, covariance=part.covariance + passed_on)])
    flags = tuple(dict.fromkeys(found.flags + first.flags))
    return ConfidenceFit(model, found.optimum, known, flags, first=first)


def _passed_on(model: ConfidenceModel, best: Floats, own: Floats, first: ChoiceFit) -> Floats:
    """The covariance that the type 1 estimates add to these (Murphy and Topel, 1985)."""
    layout, held = first.model.layout, first.optimum.coefficients
    covariance = slices(Surface(first.model), first.optimum)[0].covariance
    errors = np.sqrt(np.maximum(np.diag(covariance), 0))
    moves = np.zeros((len(best), layout.k))
    here = Surface(model).height(best)[1]
    for index in np.flatnonzero((layout.owner != THRESHOLD) & (errors > 1e-9 * layout.scales)):
        step, other = 1e-3 * min(errors[index], layout.scales[index]), copy.copy(model)
        other.hold(first.model, held + step * np.eye(layout.k)[index])
        moves[:, index] = own @ (Surface(other).height(best)[1] - here) / step
    return np.asarray(moves @ covariance @ moves.T)
