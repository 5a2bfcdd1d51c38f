"""Likelihood-ratio tests, between those finished fits that really are nested."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from chronofit.core.words import count, listed, p_value
from chronofit.inference.left_out import inherited_finding, left_out_in
from chronofit.inference.statistics import LEVEL
from chronofit.results import GROUP, Finding, Fit, Section, Test
from chronofit.running.jobs import Result
from chronofit.settings import Settings

TOPIC = "Nested models"
SHORTFALL = 0.05
"""How far the statistic may fall below zero by the optimiser's rounding."""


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
    return all(_within(*_alike(own, full.designs[name])) for name, own in simple.designs.items())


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

    def test(self, condition: str) -> Test:
        if self.statistic < -SHORTFALL:
            verdict = "no test: the larger model did not reach its maximum"
            return Test("likelihood-ratio", verdict, condition, nan, self.freedom)
        statistic = max(self.statistic, 0.0)
        p = tail(statistic, self.freedom, self.boundaries)
        verdict = f"the larger model {'fits' if p < LEVEL else 'does not fit detectably'} better"
        verdict += " (corrected for a boundary)" * bool(self.boundaries)
        return Test("likelihood-ratio", verdict, condition, statistic, self.freedom, p=p)


def _summed(ratios: Sequence[Ratio]) -> Ratio:
    return Ratio(
        sum(max(item.statistic, 0) for item in ratios),
        sum(item.freedom for item in ratios),
        sum(item.boundaries for item in ratios),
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
    found: dict[tuple[str, str], dict[str, Ratio]] = defaultdict(dict)
    for key, inner in simple.items():
        if (outer := full.get(key)) and nested(inner, outer):
            gain = 2 * (outer.loglik - inner.loglik)
            found[key[:2]][key[2]] = Ratio(gain, outer.k - inner.k, on_boundary(inner, outer))
    return found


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


def _finding(test: Test, more: str = "") -> Finding:
    headline = f"{test.verdict[0].upper()}{test.verdict[1:]}."
    if not isfinite(test.p):
        return Finding(headline, test.condition + ".", "doubt")
    numbers = f"χ²({test.df1:g}) = {test.statistic:,.2f}, {p_value(test.p)}"
    return Finding(headline, f"{test.condition}: {numbers}.{more}")


def compare_nested(results: Sequence[Result], _: Settings, monitor: Monitor) -> None:
    jobs = _jobs(results)
    tests: dict[tuple[str, str], list[Test]] = defaultdict(list)
    findings: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    figures: dict[tuple[str, str], list[Figure]] = defaultdict(list)
    for simple, full in permutations(jobs, 2):
        pairs = _pairs(jobs[simple], jobs[full])
        several = len({model for _, model in pairs}) > 1
        for (split, model), own in pairs.items():
            condition, group = f"{model}: " * several + f"{simple} within {full}", (split, GROUP)
            shared = own.pop(GROUP, None)
            each = {name: ratio.test(condition) for name, ratio in own.items()}
            left_out = set.intersection(*(left_out_in(it.sections, split) for it in results))
            left_out = set() if left_out >= each.keys() else left_out & each.keys()
            if done := [name for name in each if isfinite(each[name].p) and name not in left_out]:
                tests[group].append(_summed([own[name] for name in done]).test(condition))
                better = sum(each[name].p < LEVEL for name in done)
                more = (
                    f" Summed over {count(len(done), 'participant')}; one by one, it fits better "
                    f"for {better}."
                )
                findings[group].append(_finding(tests[group][-1], more * (len(own) > 1)))
                figures[group].append(_figure(len(figures[group]), {n: each[n] for n in done}))
            if shared and len(own) > 1:
                test = shared.test(condition)
                tests[group].append(
                    replace(test, verdict=f"with shared parameters, {test.verdict}")
                )
                findings[group].append(_finding(tests[group][-1]))
            everyone = {key[2] for key in (*jobs[simple], *jobs[full]) if key[:2] == (split, model)}
            if lost := sorted(everyone.difference(done, left_out, [GROUP])):
                headline = f"No test of {condition} for {listed(lost)}."
                reason = "A fit is missing, is to other trials, or did not reach its maximum."
                findings[group].append(Finding(headline, reason, "doubt"))
            findings[group] += inherited_finding(left_out)
            for name, test in each.items():
                tests[split, name].append(test)
                findings[split, name].append(_finding(test))
    for key, found in findings.items():
        monitor.publish(Section(TOPIC, key[1], found, figures[key], tests=tests[key], split=key[0]))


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
