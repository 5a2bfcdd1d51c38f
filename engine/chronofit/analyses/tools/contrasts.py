"""Wald tests on a finished job: within each participant, and across the group."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isfinite, nan

import numpy as np
from scipy import special

from chronofit.analyses.effects.quantities import SHRUNKEN
from chronofit.analyses.fit import methods
from chronofit.analyses.fit.hierarchical.methods import is_hierarchical
from chronofit.analysis import Analysis
from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import interval_text, listed, number_text, p_text
from chronofit.designs.hypothesis import Hypothesis, distance
from chronofit.inference.left_out import left_out_in
from chronofit.inference.statistics import LEVEL, Z95, Mean
from chronofit.results import GROUP, Estimate, Finding, Fit, Section, SmallTable, Test
from chronofit.running.jobs import Result
from chronofit.settings import Settings, setting

TOPIC = "Contrasts"
UNTESTABLE = "no test: a value is absent, held, at its limit or not determined"
FLAGGED = " (the fit is flagged)"
AT_AN_END = "no test at an end of the range: hold the value there, and test nested models"


@dataclass(frozen=True)
class ContrastSettings(Settings):
    contrasts: str = setting(
        "",
        "Hypotheses",
        "Such as v[easy] = v[hard]; a[speed] / a[accuracy] = 1. Name a parameter as in the table "
        "of estimates, with its condition in square brackets, and put ; between hypotheses. Left "
        "empty, each parameter that varies is tested for being equal, and each slope for being 0.",
    )

    def __post_init__(self) -> None:
        self.hypotheses()

    def hypotheses(self) -> list[Hypothesis]:
        return [Hypothesis.parse(text) for text in self.contrasts.split(";") if text.strip()]


@dataclass
class _Page:
    figures: list[Figure] = field(default_factory=list)
    rows: list[tuple[Test, Estimate | None, str]] = field(default_factory=list)
    """Each test, its contrast if it is a single one, and for the group who took part."""
    notes: list[str] = field(default_factory=list)

    def add(self, test: Test, estimate: Estimate | None = None, within: str = "") -> None:
        self.rows.append((test, estimate if estimate and isfinite(estimate.se) else None, within))

    def section(self, participant: str, split: str, has_data: bool = True) -> Section:
        """Without `has_data`, it repeats another page, and adds no rows to the files."""
        tests = [test for test, _, _ in self.rows]
        estimates = [item for _, item, _ in self.rows if item]
        findings = [_verdicts(tests)] if any(isfinite(test.p) for test in tests) else []
        findings += [
            Finding(f"{test.condition}: {test.verdict}.", tone="doubt")
            for test in tests
            if not isfinite(test.p)
        ]
        findings += [Finding(note, tone="doubt") for note in dict.fromkeys(self.notes)]
        headings = "Hypothesis", "Difference", "95% CI", "Test", "Statistic", "p", "Rejected within"
        cells = [_cells(*row) for row in self.rows if isfinite(row[0].p)]
        table = SmallTable.of("Tests of hypotheses", headings, cells)
        page = Section(
            TOPIC, participant, findings, self.figures, split=split, small_tables=[table]
        )
        return replace(page, estimates=estimates, tests=tests) if has_data else page


def _verdicts(tests: Sequence[Test]) -> Finding:
    rejected = [test.condition for test in tests if test.p < LEVEL]
    retained = [test.condition for test in tests if test.p >= LEVEL]
    clauses = [
        f"{verb} {listed(hypotheses, 4)}"
        for verb, hypotheses in (("reject", rejected), ("do not reject", retained))
        if hypotheses
    ]
    flagged = any(test.verdict.endswith(FLAGGED) for test in tests)
    return Finding(f"The data {', and '.join(clauses)}.", "The fit is flagged." if flagged else "")


def _cells(test: Test, estimate: Estimate | None, within: str) -> tuple[str, ...]:
    name = f"F({test.df1:g}, {test.df2:g})" if isfinite(test.df2) else f"χ²({test.df1:g})"
    size = "", ""
    if estimate:
        like = max(abs(estimate.lower), abs(estimate.upper))
        ends = interval_text(estimate.lower, estimate.upper)
        size = number_text(estimate.estimate, like), ends
    return test.condition, *size, name, number_text(test.statistic, 1), p_text(test.p), within


def _fits(result: Result) -> dict[str, dict[str, dict[str, Fit]]]:
    """By split, model and participant."""
    fits: dict[str, dict[str, dict[str, Fit]]] = defaultdict(lambda: defaultdict(dict))
    for section in result.sections:
        for fit in section.fits:
            if fit.names and fit.covariance is not None and section.participant != GROUP:
                fits[section.split][fit.model][section.participant] = fit
    return fits


def unmet(results: Sequence[Result]) -> str:
    if len(results) != 1:
        return "Takes one job at a time."
    if is_hierarchical(results[0].sections):
        return f"{SHRUNKEN} Test effects shows the fit's own tests."
    return "" if _fits(results[0]) else "Needs a model with designs and standard errors."


def _verdict(p: float) -> str:
    return "rejected" if p < LEVEL else "not rejected"


def _test_people(
    hypothesis: Hypothesis,
    text: str,
    fits: Mapping[str, Fit],
    pages: dict[str, _Page],
    left_out: set[str],
) -> None:
    values, singles, rejected = {}, {}, 0
    for name, fit in fits.items():
        contrasts, covariance = np.full(1, nan), np.full((1, 1), nan)
        if set(hypothesis.names) <= set(fit.names):
            contrasts, covariance = hypothesis.contrasts(fit)
        if np.isfinite(contrasts).all() and name not in left_out:
            values[name] = contrasts
        statistic, freedom = distance(contrasts, covariance)
        if not freedom:
            pages[name].add(Test("wald", UNTESTABLE, text))
            continue
        p = float(special.chdtrc(freedom, statistic))
        rejected += p < LEVEL and name not in left_out
        if len(contrasts) == 1:
            value, se = float(contrasts[0]), float(covariance[0, 0]) ** 0.5
            ends = value - Z95 * se, value + Z95 * se
            singles[name] = Estimate(fit.model, "contrast", value, text, se, *ends, flags=fit.flags)
        verdict = _verdict(p) + (FLAGGED if fit.flags else "")
        pages[name].add(Test("wald", verdict, text, statistic, freedom, p=p), singles.get(name))
    group = pages[GROUP]
    if singles:
        group.figures.append(_figure(len(group.figures), text, singles))
    if len(fits) == 1:
        return
    within = f"{rejected:,} of {len(values):,}"
    if others := [name for name in fits if name in left_out]:
        group.notes.append(f"Left out, as in the analysis: {listed(others)}.")
    if lost := [name for name in fits if name not in values and name not in left_out]:
        group.notes.append(f"There is no value of {text} for {listed(lost)}.")
    first = next(iter(fits.values()))
    if not values:
        group.add(Test("contrast", UNTESTABLE, text))
    elif hypothesis.at_an_end(first):
        group.add(Test("contrast", AT_AN_END, text))
    else:
        shared = np.mean([hypothesis.shared_errors(fits[name]) for name in values], axis=0)
        group.add(*_across(first.model, text, np.array(list(values.values())), shared), within)


def _across(model: str, text: str, values: Floats, shared: Floats) -> tuple[Test, Estimate | None]:
    """Hotelling's test of the participants' contrasts, which for one contrast is the t test.

    `values` is [participant, contrast], and `shared` is [contrast, source of error].
    """
    people = len(values)
    if people < 2 or people <= values.shape[1]:
        return Test("contrast", "no test across so few participants", text), None
    covariance = np.atleast_2d(np.cov(values.T)) / people + shared @ shared.T
    squared, rank = distance(values.mean(axis=0), covariance)
    if not rank:
        return Test("contrast", "no test: the participants' values do not vary", text), None
    f = squared * (people - rank) / (rank * (people - 1))
    p = float(special.fdtrc(rank, people - rank, f))
    mean = Mean(float(values[:, 0].mean()), float(covariance[0, 0]) ** 0.5, people - 1)
    estimate = Estimate(model, "contrast", mean.estimate, text, mean.se, *mean.interval)
    test = Test("contrast", _verdict(p), text, f, rank, people - rank, p)
    return test, estimate if values.shape[1] == 1 else None


def _figure(number: int, text: str, people: Mapping[str, Estimate]) -> Figure:
    y, lower, upper = np.array([(it.estimate, it.lower, it.upper) for it in people.values()]).T
    dots = layer(
        "points", "Difference and 95% interval", range(len(y)), y, 0, interval=(lower, upper)
    )
    zero = layer("horizontal", "No difference", nan, 0, "faint", legend=False)
    axes = Axis("Participant", ticks=tuple(people)), Axis("Left side minus right side")
    return Figure(f"contrast_{number + 1}", text, *axes, (dots, zero))


def run_contrasts(results: Sequence[Result], settings: ContrastSettings, monitor: Monitor) -> None:
    splits = _fits(results[0])
    everyone = [
        fit for models in splits.values() for fits in models.values() for fit in fits.values()
    ]
    suggested = dict.fromkeys(text for fit in everyone for text in fit.hypotheses)
    hypotheses = settings.hypotheses() or [Hypothesis.parse(text) for text in suggested]
    known = dict.fromkeys(name for fit in everyone for name in fit.names)
    if not hypotheses:
        raise Refusal("No parameter varies between conditions. Give a hypothesis, such as w = 0.5.")
    if lacking := [name for item in hypotheses for name in item.names if name not in known]:
        raise Refusal(f"There is no {listed(lacking)} here. There are {listed(known, 30)}.")
    for split, models in splits.items():
        pages = {GROUP: _Page()} | {name: _Page() for fits in models.values() for name in fits}
        for hypothesis in hypotheses:
            able = [
                model
                for model, fits in models.items()
                if any(set(hypothesis.names) <= set(fit.names) for fit in fits.values())
            ]
            for model in able or list(models)[:1]:
                text = f"{model}: {hypothesis.text}" if len(able) > 1 else hypothesis.text
                _test_people(
                    hypothesis, text, models[model], pages, left_out_in(results[0].sections, split)
                )
        group = pages.pop(GROUP)
        if len(pages) == 1:
            group.rows = next(iter(pages.values())).rows
        monitor.publish(group.section(GROUP, split, has_data=len(pages) > 1))
        for name, page in pages.items():
            monitor.publish(page.section(name, split))


WALD = Analysis(
    "wald",
    "Test contrasts",
    "Tests a hypothesis of your own about a job's parameters, for each participant and the group.",
    ContrastSettings,
    run_contrasts,
    "results",
    unmet,
    about=methods.WALD,
)
