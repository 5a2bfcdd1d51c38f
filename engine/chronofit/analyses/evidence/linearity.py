"""The linearity check: is evidence in proportion to the stimulus, and if not, what is it?"""

from dataclasses import replace
from math import ceil, nan

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.figures import Axis, Colour, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import number_text, p_value
from chronofit.inference.checks import MISSES_CURVE, binned, misfits
from chronofit.inference.resampling import FEWEST_RESAMPLES, percentile_interval
from chronofit.inference.statistics import LEVEL, Z95
from chronofit.results import GROUP, Estimate, Finding, Fit, Section, Slider, SmallTable, Test
from chronofit.tasks.evidence.linearization.linearize import (
    FEW_LEVELS,
    Linearization,
    Tally,
    apply_curve,
    saved_curve,
)
from chronofit.tasks.evidence.linearization.pooled import bin_sums
from chronofit.tasks.evidence.linearization.within import Cells, fit_given
from chronofit.tasks.evidence.plots import CHOICE_AXIS, bins_of, means, share_points
from chronofit.tasks.evidence.settings import LinearitySettings
from chronofit.tasks.evidence.study import COLUMN, Study
from chronofit.trials.table import Trials, fingerprint

TOPIC = "Linearity"
UNIT = "share of the strongest"
CEILING = "no errors here, so the true evidence may be higher"
BEFORE, AFTER = 0, 1
"""Their colours."""
SLIGHT = 0.05
"""A departure from the line, as a share of the strongest evidence, that hardly matters."""
_METHODS = {
    "levels": "by level",
    "rolling": "with a rolling window",
    "bins": "in bins of equal width",
    "quantiles": "in bins at quantiles",
    "within": "within participants",
}


def check_linearity(trials: Trials, settings: LinearitySettings, monitor: Monitor) -> None:
    check = Check(trials, settings)
    section = check.section()
    monitor.publish(section)
    monitor.on_advance(0.3 * monitor.weight)
    columns = {COLUMN: check.column()}
    if settings.resamples >= FEWEST_RESAMPLES:
        section = check.section(
            check.linearization.draws(settings.resamples, monitor.generator(TOPIC))
        )
    monitor.publish(replace(section, columns=columns))
    monitor.on_advance(0.7 * monitor.weight)


def preview(trials: Trials, settings: LinearitySettings, shown: Section) -> Section:
    check = Check(trials, settings)
    draws = check.linearization.draws(min(settings.resamples, 100), np.random.default_rng(0))
    return replace(check.section(draws), sliders=shown.sliders)


class Check:
    def __init__(self, trials: Trials, settings: LinearitySettings) -> None:
        self.study = study = Study(trials, settings)
        self.settings, self.tally = settings, Tally(study, study.magnitude, study.used)
        self.linearization = Linearization(self.tally, settings)
        self.saved = saved_curve(study)
        self.after, self.outside = (
            apply_curve(study, self.saved) if self.saved else (self.linearization.signed(), "")
        )
        self.test = self.tally.test("as given" if study.proportional else "equal levels")
        self.tests = [self.test]
        if self.saved:
            given = self.saved.at(self.tally.levels, study.names)[0]
            self.tests.append(self.tally.test("saved curve", fit_given(self.tally.cells, given)))
        self.within = self.linearization.method == "within" and not self.saved
        """Every number and dot then gives each participant their own noise and bias."""
        self.fits: list[Fit] = []
        self.curves: list[Figure] = []
        if study.proportional:
            self._fit("as given", study.side * study.magnitude, 1, study.label, BEFORE)
        free = 1 if self.saved else self.linearization.free
        self._fit("linearized", self.after, free, "Linearized evidence", AFTER)
        self.rival = nan
        """The AIC, in the same model, of the pooled curve that was passed over."""
        if self.within and self.linearization.passed_over:
            fit, free = self.linearization.by_person(self.linearization.passed_over)
            self.rival = 2 * _parameters(len(fit.lines), free) - 2 * fit.loglik

    def column(self) -> Floats:
        crossed = self.settings.cross_fit and not self.saved
        return self.linearization.cross_fitted() if crossed else self.after

    def _fit(self, name: str, evidence: Floats, free: float, axis: str, colour: Colour) -> None:
        """One psychometric curve for all trials or, `within`, one for each participant."""
        study = self.study
        x, choice = evidence[study.used], study.choice[study.used]
        sizes, level = np.unique(np.abs(x), return_inverse=True)
        person = np.unique(study.person[study.used], return_inverse=True)[1] * self.within
        fit = fit_given(Cells.of(person, level, np.sign(x), choice, study.link), sizes)
        chance = study.link.cdf(fit.lines[person, 0] * x + fit.lines[person, 1])
        bins = bins_of(x, bins=20)
        trials, at, shares, fitted = means(bins, x, (choice + 1) / 2, chance)
        line = at
        if not self.within:
            line = np.linspace(x.min(), x.max(), 121)
            fitted = study.link.cdf(fit.lines[0, 0] * line + fit.lines[0, 1])
        layers = (
            layer("dashes", "Choices, fitted", line, fitted, colour),
            share_points("Choices", at, shares, trials, colour),
        )
        file = f"psychometric_{name.replace(' ', '_')}"
        figure = Figure(file, f"Psychometric curve, {name}", Axis(axis), CHOICE_AXIS, layers)
        self.curves.append(figure)
        digest, k = fingerprint([choice]), _parameters(len(fit.lines), free)
        flags = misfits({MISSES_CURVE: binned("positive", bins, choice > 0, chance)})
        self.fits.append(
            Fit(name, len(x), k, fit.loglik, tuple(flags), "choices", digest, curves=(figure,))
        )

    def section(self, draws: Floats | None = None) -> Section:
        linearization, study = self.linearization, self.study
        spans = np.full((len(linearization.evidence), 3), nan)
        if draws is not None:
            spans = np.array([percentile_interval(column) for column in draws.T])
        curve = linearization.curve
        known = [(nan, nan, nan)] * (len(curve.levels) - len(spans)) + spans.tolist()
        estimates = [
            Estimate(linearization.method, "evidence", value, name, se, lower, upper, UNIT)
            for name, value, (se, lower, upper) in zip(
                curve.levels, curve.evidence, known, strict=True
            )
        ]
        for index in np.flatnonzero(self.tally.at_ceiling) - len(spans):
            estimates[index] = replace(estimates[index], flags=(CEILING,))
        if len(estimates) > len(spans):
            estimates[0] = replace(estimates[0], flags=("fixed",))
        after = self._evidence_after()
        figures = [self._evidence_before(spans), *self.curves[:-1], after, self.curves[-1]]
        return Section(
            TOPIC,
            GROUP,
            [self._verdict(), self._remedy(), *self._warnings(), study.conventions()],
            figures,
            estimates,
            self.fits,
            self.tests,
            {"curve": curve.rows, **study.usage.table()},
            sliders=self._sliders(),
            small_tables=[self._table()],
        )

    def _table(self) -> SmallTable:
        rows = [
            (
                fit.model.capitalize(),
                f"{fit.k:,}",
                number_text(fit.loglik, 10),
                number_text(fit.aic, 10),
            )
            for fit in self.fits
        ]
        whose = "Each participant has their own" if self.within else "All share one"
        headings = "Evidence", "Free parameters", "Log-likelihood", "AIC"
        return SmallTable("Psychometric fits", headings, rows, f"{whose} noise and bias.")

    def _sliders(self) -> list[Slider]:
        if self.settings.method not in (None, "rolling") or self.study.names or self.saved:
            return []
        linearization, trials = self.linearization, self.tally.sizes.sum()
        if len(self.tally.levels) <= FEW_LEVELS and linearization.method != "rolling":
            return []
        low = min(max(20, trials // 100), linearization.window)
        return [
            Slider("window", linearization.window, low, max(trials // 2, linearization.window)),
            Slider("smoothing", linearization.smoothing, 0, max(0.25, linearization.smoothing)),
        ]

    def _measured(self, axis: Floats) -> tuple[Floats, Floats, Floats]:
        """Evidence by level or bin: where on this axis, its value and half its interval."""
        tally = self.tally
        counts, edges = tally.counts, np.append(tally.levels, np.inf)
        if len(tally.levels) > FEW_LEVELS and not self.study.names:
            edges = np.interp(
                np.linspace(0, 1, 11) * tally.sizes.sum(), tally.sizes.cumsum(), tally.levels
            )
        total = bin_sums(counts, edges)[1]
        if self.within:
            fit = self.linearization.by_person("within")[0]
            values, errors = tally.within_bins(fit, total(np.eye(len(tally.levels))))
        else:
            values, errors = counts.evidence(total)
        sizes = total(tally.sizes)
        # On the curve's scale, whatever the method's own unit.
        scale = self.linearization.evidence @ tally.sizes / (values @ sizes)
        return total(axis * tally.sizes) / sizes, scale * values, Z95 * abs(scale) * errors

    def _line(self, axis: Floats) -> Floats:
        """Through zero, and nearest to the curve."""
        weighted = axis * self.tally.sizes
        return axis * float(weighted @ self.linearization.evidence / (weighted @ axis))

    def _evidence_before(self, spans: Floats) -> Figure:
        study, x, evidence = self.study, self.tally.levels, self.linearization.evidence
        at, values, half = self._measured(x)
        layers = [
            layer("line", "Curve", x, evidence, BEFORE),
            layer(
                "points", "Measured", at, values, BEFORE, interval=(values - half, values + half)
            ),
        ]
        if np.isfinite(spans).any():
            band = spans[:, 1], spans[:, 2]
            layers.insert(0, layer("band", "95% band", x, evidence, BEFORE, interval=band))
        if study.proportional:
            layers.append(layer("dashes", "If linear", [0, x[-1]], [0, self._line(x)[-1]], "faint"))
        axes = Axis(study.label, ticks=study.names), Axis("Estimated evidence")
        return Figure("evidence_as_given", "Evidence, as given", *axes, tuple(layers))

    def _evidence_after(self) -> Figure:
        x = self.linearization.evidence
        if self.saved:
            x = self.saved.at(self.tally.levels, self.study.names)[0]
        at, values, half = self._measured(x)
        layers = (
            layer("points", "Measured", at, values, AFTER, interval=(values - half, values + half)),
            layer("dashes", "If linear", [0, x.max()], [0, self._line(x).max()], "faint"),
        )
        axes = Axis("Linearized evidence"), Axis("Estimated evidence")
        return Figure("evidence_linearized", "Evidence, linearized", *axes, layers)

    def _verdict(self) -> Finding:
        study, test = self.study, self.test
        if not study.proportional:
            differ = "differ" if test.p < LEVEL else "do not clearly differ"
            return Finding(
                f"The values of '{study.label}' are levels, not amounts of evidence.",
                f"They {differ} in evidence ({_in_words(test)}).",
            )
        if np.isnan(test.p):
            detail = "That needs participants who each saw more than one magnitude."
            return Finding("Linearity cannot be tested.", detail, "doubt")
        detail = f"Within participants, {_in_words(test)}."
        if test.p >= LEVEL:
            return Finding("No departure from linearity was detected.", detail)
        gap = np.abs(self.linearization.evidence - self._line(self.tally.levels)).max()
        detail += f" The curve is up to {gap:.0%} of its height off the line."
        slight = ", though only slightly" if gap < SLIGHT else ""
        return Finding(f"Evidence is not linear in the stimulus{slight}.", detail, "doubt")

    def _remedy(self) -> Finding:
        linearization, after = self.linearization, self.fits[-1]
        model = "each participant's own" if self.within else "one"
        before = f"{self.fits[0].aic:,.1f} before and " if len(self.fits) > 1 else ""
        aic = f"With {model} noise and bias, AIC is {before}{after.aic:,.1f} after"
        if self.saved:
            test = self.tests[-1]
            fits = "It does not fit these choices fully" if test.p < LEVEL else "No misfit shows"
            detail = f"{aic}. {fits} ({_in_words(test)}). {self.outside}"
            return Finding("The evidence was linearized by the saved curve.", detail.strip())
        uncounted = after.aic - 2 * (_parameters(0, linearization.free))
        detail = f"{aic}, counting the curve ({uncounted:,.1f} if not). "
        if linearization.passed_over:
            detail += (
                f"Pooling {_METHODS[linearization.passed_over]} gives {self.rival:,.1f} in the "
                "same model, and is clearly worse by BIC. "
            )
        if self.settings.curve:
            detail += "The saved curve saw some of these same trials, so it was estimated anew. "
        if self.settings.cross_fit:
            detail += (
                f"The column '{COLUMN}' is estimated from {linearization.folds_in_words}, so "
                "AICs of later fits stay honest."
            )
        else:
            detail += f"The column '{COLUMN}' is not cross-fitted, so it flatters later fits' AICs."
        return Finding(f"The evidence was linearized {_METHODS[linearization.method]}.", detail)

    def _warnings(self) -> list[Finding]:
        warnings = self.study.warnings
        if not self.saved and self.tally.tailored and self.linearization.method != "within":
            detail = (
                "So the pooled curve mixes who was tested with how strong the stimulus was. "
                "Compare it with the method 'within participants'."
            )
            warnings.append(Finding("Participants saw different magnitudes.", detail, "doubt"))
        if not self.saved and self.tally.at_ceiling.any():
            detail = "Their evidence may be higher than shown. The other levels keep their ratios."
            warnings.append(Finding("The strongest stimuli drew no errors.", detail, "doubt"))
        return warnings


def _parameters(people: int, free: float) -> int:
    """A noise and a bias each. The curve's height is the noise's, so one value is not free."""
    return 2 * people + max(ceil(free - 1e-6), 1) - 1


def _in_words(test: Test) -> str:
    if np.isnan(test.p):
        return "no test is possible"
    return f"χ²({test.df1:.0f}) = {test.statistic:,.1f}, {p_value(test.p)}"
