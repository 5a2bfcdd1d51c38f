"""Any of the models by maximum likelihood: estimates, flags and the late-signal test."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import inf, isnan, nan, sqrt

import numpy as np
from scipy import special

from chronofit.analyses.stopping.mixture import late_signal
from chronofit.analyses.stopping.mixture.estimation import (
    ALPHA_AT_BOUND,
    FLAT,
    NO_EFFECT,
    VAGUE,
    Estimation,
)
from chronofit.core.arrays import Floats
from chronofit.core.figures import Axis, Figure, layer
from chronofit.inference.fitted import AT_LIMIT, FIXED, NOT_CONVERGED, NOT_DETERMINED, withheld
from chronofit.inference.statistics import LEVEL, Z95, Mean
from chronofit.models.mixture import predictions, solving
from chronofit.models.mixture.forms import Quantity, form_of
from chronofit.models.mixture.likelihood import HEIGHTS, KIND
from chronofit.models.mixture.settings import MixtureSettings
from chronofit.models.mixture.shape import shape_of
from chronofit.models.mixture.truncation import CHANCE_ROLE
from chronofit.models.stopping.processes import MIXTURE
from chronofit.results import Estimate, Fit
from chronofit.tasks.ignored import timed
from chronofit.tasks.stop_signal.study import Person, Study

SEVERAL_PEAKS = "the profile has more than one peak"
HIGHEST_SHOWN = 40


class ByLikelihood(Estimation):
    pi_slope = Mean(nan, nan, nan)
    """The test of its being zero, for a model that has a pi."""

    def __init__(
        self,
        model: str,
        study: Study,
        people: Sequence[Person],
        settings: MixtureSettings,
        earlier: Estimation | None = None,
    ) -> None:
        """An `earlier` model of the same people lends its fit of no effect."""
        self.model, self.study, self.people, self.settings = model, study, people, settings
        if isinstance(earlier, ByLikelihood) and earlier.people == people:
            self.no_effect: solving.Peak = earlier.no_effect
        else:
            shapes = [shape_of(study, one) for one in people]
            plain = form_of("none", study, people, shapes, settings)
            self.no_effect = solving.local_maximum(
                plain, np.array([shape.heights for shape in shapes])
            )
        self.form = form_of(model, study, people, self.no_effect.form.shapes, settings)
        self.solution = solving.solve(self.form, self.no_effect.points[:, :HEIGHTS])
        self.peak = self.solution.peak
        self.estimates = [self._estimate(quantity) for quantity in self.form.quantities]
        if len(people) == 1:
            self.misfit = predictions.misfits(self.form.panel, self.peak.points, self.form.level)[0]
        if self.form.kind == MIXTURE:
            self._add_pi_slope()
        if len(self.form.scan) == 1:
            self.figures = [self._profile_figure()]
        self.fit = self._fit()

    def resample(self, resamples: int, generator: np.random.Generator) -> Floats:
        misfits = np.full(resamples, nan)
        if len(self.people) == 1:
            draws, misfits = solving.refit_simulated(self.peak, resamples, generator)
        else:
            draws = solving.refit_people(self.peak, resamples, generator)
        values = np.full((resamples, len(self.estimates) + 1), nan)
        for at, quantity in enumerate(self.form.quantities):
            values[:, at] = quantity.value(draws)
        values[:, -1] = misfits
        return values

    def predicted(self, person: int, level: int, x: Floats) -> Floats:
        trials = np.flatnonzero(self.people[person].level == level)
        return predictions.mean_cdf(self.form.panel, self.peak.points[person], person, trials, x)

    @cached_property
    def _drop(self) -> Floats:
        """The deviance along the scan, above its least."""
        return 2 * (self.peak.loglik - self.solution.scan_loglik)

    @cached_property
    def _unknown(self) -> str:
        """Why the scanned parameter, and with it every other, is not determined; or nothing."""
        if not self.form.scanned:
            return ""
        gain = 2 * (self.peak.loglik - self.no_effect.loglik)
        if special.chdtrc(len(self.peak.coefficients), max(gain, 0)) > LEVEL:
            return NO_EFFECT
        return FLAT if self._drop[-1] < Z95**2 else ""

    @cached_property
    def _flags(self) -> tuple[str, ...]:
        """About the fit as a whole."""
        flags = [] if self.peak.converged else [NOT_CONVERGED]
        if len(self.people) == 1:
            one, cells = self.people[0], self.form.cell * len(self.study.delays.names)
            flags += self.study.spare.flags(one.rows, cells + one.level, timed(one.rt_ms))
        if self._unknown:
            return (*flags, self._unknown)
        scanned = [item for item in self.form.quantities if item.parameter == self.form.scanned]
        values = [item.value(self.peak.coefficients) for item in scanned if item.weights.any()]
        if (
            self.form.scanned == "alpha"
            and min(abs(np.array(values) - self.form.scan_ms[0])) < 1e-3
        ):
            flags.append(ALPHA_AT_BOUND)
        if (
            len(self.form.scan) == 1
            and np.diff(np.flatnonzero(self._drop < Z95**2)).max(initial=1) > 1
        ):
            flags.append(SEVERAL_PEAKS)
        return tuple(flags)

    def _estimate(self, quantity: Quantity, peak: solving.Peak | None = None) -> Estimate:
        peak = peak or self.peak
        value, row = float(quantity.value(peak.coefficients)), quantity.row(len(peak.coefficients))
        item = Estimate(
            self.model,
            quantity.parameter,
            value,
            quantity.condition,
            unit=quantity.unit,
            coefficient=quantity.coefficient,
        )
        if not row.any():
            return replace(item, flags=(FIXED,))
        if self._unknown:
            return withheld(item, self._unknown)
        used = row != 0
        se = sqrt(max(row[used] @ peak.covariance[np.ix_(used, used)] @ row[used], 0))
        se = se if se > 1e-9 else nan  # People whose trials are copies of each other.
        limited = peak.on_bound[used].any()
        probability = peak.form.panel.role[quantity.first] == CHANCE_ROLE
        real_limit = not peak.form.logistic if probability else value < 1e-3
        if (limited and not real_limit) or se > (4.0 if quantity.logistic else VAGUE[item.unit]):
            return withheld(item, NOT_DETERMINED)
        flags = (AT_LIMIT, *self._flags) if limited and item.parameter != "alpha" else self._flags
        item = replace(item, se=se * value * (1 - value) if quantity.logistic else se, flags=flags)
        if quantity.parameter == self.form.scanned and len(self.form.scan) == len(self.people) == 1:
            lower, upper = self._profile_interval()
            return replace(item, lower=lower, upper=upper)
        return item

    def _profile_interval(self, z: float = Z95) -> tuple[float, float]:
        """The outermost values at which the deviance has risen to z squared."""
        x, root = self.solution.scan_ms, np.sqrt(np.maximum(self._drop, 0))
        first, last = np.flatnonzero(root < z)[[0, -1]]
        ends = ([first, max(first - 1, 0)], [last, min(last + 1, len(x) - 1)])
        lower, upper = (float(np.interp(z, root[pair], x[pair])) for pair in ends)
        return lower, upper

    def _add_pi_slope(self) -> None:
        """Whether pi falls with the delay. Where pi was left free, from a second fit."""
        form, peak = self.form, self.peak
        if not form.logistic:
            linear = replace(self.settings, pi="linear")
            form = form_of(self.model, self.study, self.people, form.shapes, linear)
            if not form.logistic:
                return
            points = solving.starting_points(form, peak.points[:, :HEIGHTS])
            points[:, HEIGHTS : HEIGHTS + len(form.scan)] = peak.coefficients[: len(form.scan)]
            peak = solving.local_maximum(
                form, solving.local_maximum(form, points, range(len(form.scan))).points
            )
            self.estimates.append(self._estimate(form.quantities[-1], peak))
        slope, at = self.estimates[-1], form.quantities[-1].first
        test = Mean(slope.estimate, slope.se, len(self.people) - 1 if len(self.people) > 1 else inf)
        if not self.form.logistic:
            self.estimates[-1] = replace(slope, lower=test.interval[0], upper=test.interval[1])
        if len(self.people) == 1 and not self._unknown:
            # A likelihood ratio, since the Wald test loses its power where pi nears 0 or 1.
            points = peak.points.copy()
            points[:, HEIGHTS + at] = 0
            gain = peak.loglik - solving.local_maximum(form, points, [at]).loglik
            test = Mean(float(np.sign(peak.coefficients[at])) * sqrt(max(2 * gain, 0)), 1, inf)
        self.pi_slope, self.tests = test, [late_signal.under_model(self.model, test)]

    def _profile_figure(self) -> Figure:
        name, x = self.form.scanned, self.solution.scan_ms
        span = self._profile_interval(sqrt(HIGHEST_SHOWN))
        return Figure(
            f"{self.model}_profile",
            f"Profile of {name}: lower fits better",
            Axis(name, "ms", span=span),
            Axis("Rise in deviance", span=(0, float(np.clip(self._drop.max(), 8, HIGHEST_SHOWN)))),
            (
                layer("line", "Profile", x, self._drop, 0),
                layer("horizontal", "95% limit, if people did not differ", nan, Z95**2, "faint")
                if len(self.people) > 1
                else layer("horizontal", "95% limit", nan, Z95**2, "faint"),
            ),
        )

    def _fit(self) -> Fit:
        form, size = self.form, len(self.peak.coefficients)
        linear = [at for at, item in enumerate(form.quantities) if not item.logistic]
        rows = np.array([form.quantities[at].row(size) for at in linear]).reshape(len(linear), size)
        named = [self.estimates[at] for at in linear]
        covariance = rows @ np.nan_to_num(self.peak.covariance) @ rows.T
        unknown = [isnan(item.se) and FIXED not in item.flags for item in named]
        covariance[unknown, unknown] = nan
        return Fit(
            self.model,
            len(form.panel.go_ms) + len(form.panel.rt_ms),
            size + HEIGHTS * len(self.people),
            self.peak.loglik,
            self._flags,
            KIND,
            form.fingerprint,
            tuple(it.parameter + (f"[{it.condition}]" if it.condition else "") for it in named),
            np.array([item.estimate for item in named]),
            covariance,
            form.spans,
            bounds={"alpha": (self.settings.lowest_alpha, inf)} if "alpha" in form.spans else {},
            hypotheses=tuple(form.hypotheses),
            conditions=form.conditions,
            optimum=self.peak.points[0] if len(self.people) == 1 else None,
        )
