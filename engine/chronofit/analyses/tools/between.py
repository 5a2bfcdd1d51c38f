"""Compares every participant-level estimate between the levels of a split."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import exp, isfinite, nan
from typing import Literal, NamedTuple

import numpy as np

from chronofit.analyses.fit import methods
from chronofit.analysis import Analysis
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, listed, p_value
from chronofit.inference.fitted import FIXED
from chronofit.inference.left_out import inherited_finding, is_left_out
from chronofit.inference.statistics import LEVEL, difference, holm, mean_of, t_test_log_bf10
from chronofit.results import GROUP, Estimate, Finding, Section, Test
from chronofit.running.jobs import Result
from chronofit.settings import Settings, setting

MOST_LEVELS, MOST_WORDED = 12, 4


class Key(NamedTuple):
    """What an estimate is of."""

    model: str
    parameter: str
    condition: str
    unit: str

    @property
    def name(self) -> str:
        return self.parameter + (f" ({self.condition})" if self.condition else "")


Values = dict[str, Estimate]
"""By participant."""


def own_estimates(result: Result, descriptive: bool = True) -> dict[Key, dict[str, Values]]:
    """The free participant-level estimates, by what they are of and by level of the split."""
    found: dict[Key, dict[str, Values]] = defaultdict(lambda: defaultdict(dict))
    for section in result.sections:
        for item in section.estimates if section.participant != GROUP else ():
            if FIXED not in item.flags and (descriptive or not item.descriptive):
                key = Key(item.model, item.parameter, item.condition, item.unit)
                found[key][section.split][section.participant] = item
    return found


@dataclass(frozen=True)
class BetweenSettings(Settings):
    pairing: Literal["auto", "paired", "independent"] = setting(
        "auto",
        "Participants",
        "Automatic pairs two levels if most participants' names occur in both. Choose "
        "independent if different people share a name across groups.",
        captions={
            "auto": "paired if the same names",
            "paired": "paired",
            "independent": "independent",
        },
    )
    everyone: bool = setting(
        False,
        "Include those left out",
        "Also uses the participants whom the analysis left out of its group results, such as "
        "those whose SSRT is not valid.",
        folded=True,
    )


def _unmet(results: Sequence[Result]) -> str:
    if len(results) != 1:
        return "Works on one job at a time."
    levels = {split for splits in own_estimates(results[0]).values() for split in splits}
    if not 2 <= len(levels) <= MOST_LEVELS:
        return f"Needs a job with estimates, split into 2 to {MOST_LEVELS} levels ('Split by')."
    return ""


def usable_values(values: Values, everyone: bool = False) -> dict[str, float]:
    """Of those who have an estimate and, unless `everyone`, are not left out of the group."""
    return {
        name: item.estimate
        for name, item in values.items()
        if isfinite(item.estimate) and (everyone or not is_left_out(item))
    }


def _paired(first: Values, second: Values, pairing: str) -> bool:
    shared = len(first.keys() & second.keys())
    return pairing == "paired" or (pairing == "auto" and shared > min(len(first), len(second)) / 2)


def _contrast(
    key: Key, name: str, first: Values, second: Values, paired: bool, with_left_out: bool
) -> tuple[Estimate, Test]:
    a, b = usable_values(first, with_left_out), usable_values(second, with_left_out)
    if paired:
        both = [person for person in a if person in b]
        gap, sizes = mean_of(np.array([b[who] - a[who] for who in both])), (len(both), 0)
        used, everyone = [own[who] for own in (first, second) for who in both], len(first | second)
    else:
        gap = difference(np.array(list(b.values())), np.array(list(a.values())))
        used, sizes = [*(first[who] for who in a), *(second[who] for who in b)], (len(a), len(b))
        everyone = len(first) + len(second)
    flags = []
    if sum(sizes) < everyone:
        lost = everyone - sum(sizes)
        flags.append(f"{lost} of {everyone} participants left out for lack of a valid estimate")
    if flagged := sum(bool(item.flags) for item in used):
        flags.append(f"{flagged} of {len(used)} estimates are flagged")
    condition = ": ".join(filter(None, [key.condition, name]))
    numbers = (gap.se, *gap.interval) if gap.se else (nan,) * 3
    estimate = Estimate(
        key.model, key.parameter, gap.estimate, condition, *numbers, key.unit, (*flags,)
    )
    bf01 = exp(-t_test_log_bf10(gap.t, *sizes)) if isfinite(gap.t) else nan
    kind, what = "paired-t" if paired else "welch-t", f"{key.model} {key.name}: {name}"
    lack = "too few estimates" if gap.se else "no test: the estimates do not vary"
    return estimate, Test(kind, lack, what, gap.t, gap.df, nan, gap.p, bf01)


def _figure(key: Key, levels: Mapping[str, dict[str, float]], by: str, paired: bool) -> Figure:
    people = list(dict.fromkeys(name for values in levels.values() for name in values))
    y = np.array([[own.get(name, nan) for own in (*levels.values(), {})] for name in people])
    y = y.reshape(len(people), len(levels) + 1)
    x = np.arange(len(levels) + 1) + np.linspace(-0.15, 0.15, len(people))[:, None]
    layers = [layer("line", "Same participant", x.ravel(), y.ravel(), "faint")] * paired
    for at, level in enumerate(levels):
        mean = mean_of(y[:, at])
        layers.append(
            layer("points", level, x[:, at], y[:, at], at, legend=False, names=(*people,))
        )
        label = "Mean and 95% interval"
        layers.append(layer("points", label, at + 0.3, mean.estimate, interval=mean.interval))
    axes = Axis(by, ticks=tuple(levels)), Axis(key.parameter, key.unit)
    return Figure(f"between_{key.parameter}", key.name, *axes, tuple(layers))


def _worded(estimate: Estimate, test: Test, only_alone: bool) -> Finding:
    unit = "" if "=" in estimate.unit else estimate.unit  # 's = 1' names a scale.
    detail = (
        f"{estimate.estimate:.3g} {unit} (95% interval {estimate.lower:.3g} to "
        f"{estimate.upper:.3g}), {test.test.replace('-', ' ')}({test.df1:.3g}) = "
        f"{test.statistic:.2f}, {p_value(test.p)}."
    )
    flags = "".join(f" {flag}." for flag in estimate.flags)
    verdict = test.verdict
    if only_alone and test.p < LEVEL:
        verdict += ", if tested alone"
    return Finding(f"{test.condition}: {verdict}.", detail.replace("  ", " ") + flags)


def _summary(tests: Sequence[Test], by: str) -> Finding:
    """One claim about all of a model's comparisons, and so corrected for them all."""
    if not tests:
        why = "Too few participants have estimates, or those do not vary."
        return Finding(f"Nothing could be compared across {by}.", why, "doubt")
    clear = int((holm(np.array([test.p for test in tests])) < LEVEL).sum())
    alone = sum(test.p < LEVEL for test in tests)
    comparisons = count(len(tests), "comparison")
    detail = "Each p below is corrected for the pairs of levels (Holm), and no further."
    if alone > clear:
        detail = f"Tested one by one, {alone} would show a difference. {detail}"
    if len(tests) == 1:
        return Finding(f"{'A' if clear else 'No clear'} difference across {by}.")
    if clear:
        return Finding(f"A difference across {by} in {clear} of {comparisons}.", detail)
    return Finding(f"No clear difference across {by} in {comparisons}, taken together.", detail)


def _left_out(
    quantities: Mapping[Key, Mapping[str, Values]], by: str, settings: BetweenSettings
) -> list[Finding]:
    """Names them, and gives the first comparison the other way round."""
    names = {
        f"{name} ({level})"
        for by_level in quantities.values()
        for level, values in by_level.items()
        for name, item in values.items()
        if is_left_out(item)
    }
    if not names:
        return []
    rows, _ = _compare(
        *next(iter(quantities.items())), by, replace(settings, everyone=not settings.everyone)
    )
    estimate, test = rows[0]
    otherwise = ""
    if isfinite(test.p):
        them = "Without them" if settings.everyone else "With them"
        otherwise = f"{them}, {test.condition} is {estimate.estimate:.3g} ({p_value(test.p)})."
    if settings.everyone:
        headline = f"Includes those whom the analysis left out: {listed(sorted(names), 12)}."
        return [Finding(headline, otherwise, "doubt")]
    return inherited_finding(names, otherwise)


def _compare(
    key: Key, levels: Mapping[str, Values], by: str, settings: BetweenSettings
) -> tuple[list[tuple[Estimate, Test]], Figure]:
    """One estimate between every pair of levels, with Holm's correction for the pairs."""
    pairs = list(combinations(levels, 2))
    paired = [_paired(levels[a], levels[b], settings.pairing) for a, b in pairs]
    rows = [
        _contrast(key, f"{b} minus {a}", levels[a], levels[b], same, settings.everyone)
        for (a, b), same in zip(pairs, paired, strict=True)
    ]
    for at, p in enumerate(holm(np.array([test.p for _, test in rows]))):
        if isfinite(p):
            verdict = "a difference" if p < LEVEL else "no clear difference"
            rows[at] = rows[at][0], replace(rows[at][1], p=float(p), verdict=verdict)
    shown = {level: usable_values(values, settings.everyone) for level, values in levels.items()}
    return rows, _figure(key, shown, by, all(paired))


def compare_levels(results: Sequence[Result], settings: BetweenSettings, monitor: Monitor) -> None:
    by = results[0].job.by
    models: dict[str, dict[Key, dict[str, Values]]] = defaultdict(dict)
    for key, levels in own_estimates(results[0], descriptive=False).items():
        if len(levels) > 1:
            models[key.model][key] = levels
    if not models:
        raise Refusal("No parameter was estimated at two levels of the split.")
    for model, quantities in models.items():
        compared = [_compare(key, levels, by, settings) for key, levels in quantities.items()]
        estimates, tests = zip(*(row for rows, _ in compared for row in rows), strict=True)
        tested = [pair for pair in zip(estimates, tests, strict=True) if isfinite(pair[1].p)]
        shown = [*tested[:1], *(pair for pair in tested[1:] if pair[1].p < LEVEL)]
        findings = [
            _summary([test for _, test in tested], by),
            *(_worded(*pair, pair[1].p * len(tested) >= LEVEL) for pair in shown[:MOST_WORDED]),
            *_left_out(quantities, by, settings),
        ]
        figures = [figure for _, figure in compared]
        monitor.publish(Section(model, GROUP, findings, figures, estimates, (), tests))


BETWEEN = Analysis(
    "between",
    "Compare conditions",
    "Differences in each estimate between the conditions or groups of a split job.",
    BetweenSettings,
    compare_levels,
    "results",
    _unmet,
    about=methods.BETWEEN,
)
