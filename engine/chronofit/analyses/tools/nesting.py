"""Likelihood-ratio tests, between those finished fits that really are nested."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from math import isfinite, nan

import numpy as np
from scipy import special

from chronofit.analyses.fit import methods
from chronofit.analyses.tools.comparison import job_labels
from chronofit.analysis import Analysis
from chronofit.core.arrays import Floats
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, listed, number_text, p_text, sentence
from chronofit.inference.left_out import inherited_finding, left_out_in
from chronofit.inference.statistics import LEVEL
from chronofit.results import GROUP, Finding, Fit, Section, SmallTable, Test
from chronofit.running.jobs import Result
from chronofit.settings import Settings

TOPIC = "Nested models"
SHORTFALL = 0.05
"""How far the statistic may fall below zero by the optimiser's rounding."""


OPTIONAL = {"collapse": np.zeros((1, 1))}
"""Parameters that only some fits of a model have, and the designs that the others amount to."""
BARTLETT = {"collapse": 100.0}
"""Freeing one of these in n trials inflates the statistic by 1 + this / n, as simulation shows.
Summed over participants, that alone would reject constant boundaries."""


def _inflation(simple: Fit, full: Fit) -> float:
    def free(fit: Fit, name: str) -> bool:
        return name in fit.designs and bool(fit.designs[name][:, 1:].any())

    freed = (size for name, size in BARTLETT.items() if free(full, name) and not free(simple, name))
    return 1 + sum(freed) / full.n


def _completed(fit: Fit, other: Fit) -> Fit:
    lacking = {name: OPTIONAL[name] for name in OPTIONAL.keys() & other.designs.keys()}
    return replace(fit, designs={**lacking, **fit.designs})


def nested(simple: Fit, full: Fit) -> bool:
    """Whether `full` can give every trial every set of values that `simple` can, and more."""
    kinds = [
        (fit.model, fit.likelihood, fit.fingerprint, set(fit.designs)) for fit in (simple, full)
    ]
    if kinds[0] != kinds[1] or simple.k >= full.k:
        return False
    # Bounds differ where the same parameter is in other units.
    if any(full.bounds.get(name, ends) != ends for name, ends in simple.bounds.items()):
        return False
    return all(_within(*_alike(it, full.designs[name])) for name, it in simple.designs.items())


def _alike(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """With as many rows: a design of one row stands for every trial."""
    rows = max(len(first), len(second))
    return np.resize(first, (rows, first.shape[1])), np.resize(second, (rows, second.shape[1]))


def _within(simple: Floats, full: Floats) -> bool:
    wanted = np.column_stack([simple[:, 0] - full[:, 0], simple[:, 1:]])
    rest = wanted - full[:, 1:] @ np.linalg.lstsq(full[:, 1:], wanted)[0]
    return bool((np.abs(rest) <= 1e-8 * np.abs(wanted).max(axis=0)).all())


def on_boundary(simple: Fit, full: Fit) -> bool:
    """Whether `simple` holds at an end of its range something that `full` frees."""
    for name, ends in full.bounds.items():
        inner, outer = _alike(simple.designs[name], full.designs[name])
        held = ~inner[:, 1:].any(axis=1) & np.isin(inner[:, 0], ends)
        if outer[held, 1:].any():
            return True
    return False


def tail(statistic: float, freedom: int, boundaries: int) -> float:
    """The p value of a sum of tests, of which `boundaries` are on a boundary.

    Such a test loses a degree of freedom half of the time (Self and Liang, 1987). With several
    parameters on a boundary in one test, this is an upper bound (Kodde and Palm, 1986).
    """
    if statistic < 1e-3:
        return 1.0
    lost = np.arange(boundaries + 1)
    chances = special.softmax(-special.gammaln(lost + 1) - special.gammaln(boundaries - lost + 1))
    return float(chances @ special.chdtrc(np.maximum(freedom - lost, 1e-12), statistic))


@dataclass(frozen=True)
class Ratio:
    statistic: float
    freedom: int
    boundaries: int
    inflation: float = 1.0

    def test(self, condition: str) -> Test:
        if self.statistic < -SHORTFALL:
            verdict = "no test: the larger model did not reach its maximum"
            return Test("likelihood-ratio", verdict, condition, nan, self.freedom)
        statistic = max(self.statistic, 0.0)
        p = tail(statistic / self.inflation, self.freedom, self.boundaries)
        verdict = f"the larger model {'fits' if p < LEVEL else 'does not fit detectably'} better"
        if self.boundaries:
            verdict += " (corrected for a boundary)"
        if self.inflation > 1:
            verdict += " (with Bartlett's correction)"
        return Test("likelihood-ratio", verdict, condition, statistic, self.freedom, p=p)


def _summed(ratios: Sequence[Ratio]) -> Ratio:
    statistic = sum(max(item.statistic, 0) for item in ratios)
    corrected = sum(max(item.statistic, 0) / item.inflation for item in ratios)
    return Ratio(
        statistic,
        sum(item.freedom for item in ratios),
        sum(item.boundaries for item in ratios),
        statistic / corrected if corrected else 1.0,
    )


Fits = dict[tuple[str, str, str], Fit]
"""By split, model and participant."""


def _jobs(results: Sequence[Result]) -> dict[str, Fits]:
    return {
        label: {
            (section.split, fit.model, section.participant): fit
            for section in result.sections
            for fit in section.fits
            if fit.designs and isfinite(fit.loglik)
        }
        for label, result in zip(job_labels(results), results, strict=True)
    }


def _pairs(simple: Fits, full: Fits) -> dict[tuple[str, str], dict[str, Ratio]]:
    """By split and model, and then by participant."""
    ratios: dict[tuple[str, str], dict[str, Ratio]] = defaultdict(dict)
    for key, fit in simple.items():
        if (outer := full.get(key)) and nested(inner := _completed(fit, outer), outer):
            gain = 2 * (outer.loglik - inner.loglik)
            ratios[key[:2]][key[2]] = Ratio(
                gain, outer.k - inner.k, on_boundary(inner, outer), _inflation(inner, outer)
            )
    return ratios


def unmet(results: Sequence[Result]) -> str:
    jobs = [fits for fits in _jobs(results).values() if fits]
    if len(jobs) < 2:
        return "Needs two or more jobs whose models have designs and were fitted by likelihood."
    if any(_pairs(*pair) for pair in permutations(jobs, 2)):
        return ""
    if len({frozenset(fit.fingerprint for fit in fits.values()) for fits in jobs}) == len(jobs):
        return (
            "These jobs fitted different trials, responses or bins. Run them on the same data, "
            "and grouped fits with the same conditions."
        )
    return "None of these models is a special case of another. Compare them by AIC or BIC."


@dataclass
class _Page:
    rows: list[tuple[Test, str]] = field(default_factory=list)
    """Each test and, for the group, for how many the larger model fits better."""
    doubts: list[Finding] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)

    def section(self, split: str, participant: str) -> Section:
        tests = [test for test, _ in self.rows]
        cells = [
            (
                it.condition,
                number_text(it.statistic, 1),
                f"{it.df1:g}",
                p_text(it.p),
                better,
                it.verdict,
            )
            for it, better in self.rows
        ]
        headings = "Models", "χ²", "df", "p", "Better for", "Verdict"
        note = "The statistics are summed over participants." if any(it[4] for it in cells) else ""
        table = SmallTable.of("Likelihood-ratio tests", headings, cells, note)
        findings = [*_opening(tests), *self.doubts]
        return Section(
            TOPIC,
            participant,
            findings,
            self.figures,
            tests=tests,
            split=split,
            small_tables=[table],
        )


def _opening(tests: Sequence[Test]) -> list[Finding]:
    if len(tests) > 1:
        better = sum(test.p < LEVEL for test in tests)
        return [
            Finding(f"The larger model fits better in {better} of {count(len(tests), 'test')}.")
        ]
    return [
        Finding(
            sentence([it.verdict]),
            f"The test is of {it.condition}.",
            "plain" if isfinite(it.p) else "doubt",
        )
        for it in tests
    ]


def _add_to_group(
    page: _Page, condition: str, ratios: Mapping[str, Ratio], everyone: set[str], left_out: set[str]
) -> None:
    """`ratios` are by participant, and may have the group's fit with shared parameters."""
    tests = {name: ratio.test(condition) for name, ratio in ratios.items() if name != GROUP}
    left_out = set() if left_out >= tests.keys() else left_out & tests.keys()
    done = {name: it for name, it in tests.items() if isfinite(it.p) and name not in left_out}
    if done:
        better = f"{sum(test.p < LEVEL for test in done.values())} of {len(done)}"
        summed = _summed([ratios[name] for name in done]).test(condition)
        page.rows.append((summed, better if len(tests) > 1 else ""))
        page.figures.append(_figure(len(page.figures), done))
    if GROUP in ratios and len(tests) > 1:
        shared = ratios[GROUP].test(condition)
        page.rows.append((replace(shared, verdict=f"with shared parameters, {shared.verdict}"), ""))
    if lost := sorted(everyone.difference(done, left_out, [GROUP])):
        reason = "A fit is missing, is to other trials, or did not reach its maximum."
        page.doubts.append(Finding(f"No test of {condition} for {listed(lost)}.", reason, "doubt"))
    page.doubts += inherited_finding(left_out)


def compare_nested(results: Sequence[Result], _: Settings, monitor: Monitor) -> None:
    jobs = _jobs(results)
    pages: dict[tuple[str, str], _Page] = defaultdict(_Page)
    for simple, full in permutations(jobs, 2):
        pairs = _pairs(jobs[simple], jobs[full])
        several = len({model for _, model in pairs}) > 1
        for (split, model), ratios in pairs.items():
            condition = f"{model}: {simple} within {full}" if several else f"{simple} within {full}"
            everyone = {key[2] for key in (*jobs[simple], *jobs[full]) if key[:2] == (split, model)}
            left_out = set.intersection(*(left_out_in(it.sections, split) for it in results))
            _add_to_group(pages[split, GROUP], condition, ratios, everyone, left_out)
            for name in (name for name in ratios if name != GROUP):
                pages[split, name].rows.append((ratios[name].test(condition), ""))
    for key, page in pages.items():
        monitor.publish(page.section(*key))


def _figure(number: int, tests: dict[str, Test]) -> Figure:
    statistics = np.array([test.statistic for test in tests.values()])
    better = np.array([test.p < LEVEL for test in tests.values()])
    places = np.arange(len(tests))
    return Figure(
        f"likelihood_ratio_{number + 1}",
        next(iter(tests.values())).condition,
        Axis("Participant", ticks=tuple(tests)),
        Axis("Gain in deviance"),
        (
            layer("points", "p < .05", places[better], statistics[better], 0),
            layer("rings", "Not significant", places[~better], statistics[~better]),
            layer("horizontal", "No gain", nan, 0, "faint", legend=False),
        ),
    )


LIKELIHOOD_RATIO = Analysis(
    "likelihood-ratio",
    "Test nested models",
    "Likelihood-ratio tests for any two jobs where one model is a special case of the other.",
    Settings,
    compare_nested,
    "results",
    unmet,
    about=methods.LIKELIHOOD_RATIO,
)
