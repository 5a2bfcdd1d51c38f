"""The race inequality in a group, tested where it is known to fail and at every delay.

Violations gather at short delays (Bissett et al., 2021), where failed stops are few. So two of the
three tests pool those delays, and each test has a third of the level:

- failed stops against the go response just before them, which cancels changes of speed;
- the upper part of the CDFs, since a few very slow failed stops need not move a mean;
- the CDFs at each delay, at every decile.

An RT is always measured as a share of its own participant's go RTs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isnan, nan

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.core.figures import STOP_COLOUR, Axis, Figure, layer
from chronofit.core.words import count, listed, number_text, p_text, p_value
from chronofit.inference.statistics import LEVEL, Mean, holm, mean_of
from chronofit.results import Finding, Section, SmallTable, Test
from chronofit.tasks.stop_signal.plots import CUMULATIVE, DELAY, share_below, violation_band
from chronofit.tasks.stop_signal.study import Person, Study, levels_of

TOPIC, TEST = "Race check", "race-inequality"
CDFS = "race_cdfs", "Go and failed-stop CDFs"
UNDETECTED, ALONE = "no violation detected", "not significant on its own"
SHORT_MS, FEWEST_SHORT = 200.0, 20
"""Delays under this are short, and so are the next until they hold so many failed stops."""
TESTS = 3
QUANTILES = np.arange(1, 100) / 100
DECILES, UPPER = slice(9, None, 10), [49, 74, 89]


def _excess(people: Sequence[Person], chosen: Sequence[Mask]) -> list[Mean]:
    """Go CDF minus the CDF of the chosen failed stops, at each of one's own go `QUANTILES`.

    People count by their failed stops. The standard error is that between people, and never less
    than chance alone would give, since a few failed stops can agree by luck.
    """
    samples = [
        (one.go_ms, one.rt_ms[at]) for one, at in zip(people, chosen, strict=True) if at.any()
    ]
    points = [np.quantile(go, QUANTILES) for go, _ in samples]
    excess = [
        share_below(go, x) - share_below(failed, x)
        for (go, failed), x in zip(samples, points, strict=True)
    ]
    sizes = np.array([(len(go), len(failed)) for go, failed in samples])
    weights = sizes[:, 1] / sizes[:, 1].sum()
    means = weights @ excess
    between = weights**2 @ (excess - means) ** 2 * len(samples) / max(1, len(samples) - 1)
    chance = QUANTILES * (1 - QUANTILES) * (weights**2 @ (1 / sizes).sum(axis=1))
    errors = np.sqrt(np.maximum(between, chance))
    return [Mean(*pair, len(samples) - 1) for pair in zip(means, errors, strict=True)]


def _largest(each: Sequence[Mean], condition: str) -> Test:
    """The largest t, with Bonferroni's correction."""
    worst = max(each, key=lambda mean: mean.t)
    return Test(TEST, "", condition, worst.t, worst.df, p=np.minimum(1, len(each) * worst.p_above))


def _percentile_gaps(study: Study, people: Sequence[Person]) -> list[Floats]:
    """For each failed stop, its percentile among the go RTs minus that of the trial before.

    It is NaN unless that trial had a go response. If the order is unknown, the median stands in.
    """
    trials, gaps = study.trials, []
    before, number = np.full(len(trials), -1), trials.numbers("trial")
    for rows in trials.people.values():
        steps = np.diff(number[rows])
        # Trials may have been taken out of the file.
        adjacent = np.isnan(steps) | (steps == np.median(steps if len(steps) else 1))
        before[rows[1:][adjacent]] = rows[:-1][adjacent]
    go_percentile = np.full(len(trials) + 1, nan)
    for one in people:
        go_percentile[one.go_rows], failed = (
            50 * (share_below(one.go_ms, rt_ms) + share_below(one.go_ms, rt_ms - 1e-6))
            for rt_ms in (one.go_ms, one.rt_ms)
        )
        gaps.append(failed - (go_percentile[before[one.rows]] if trials.ordered else 50))
    return gaps


def _mean_gap(gaps: Sequence[Floats], chosen: Sequence[Mask]) -> Mean:
    """People count equally, since those who seldom fail have the slowest failures."""
    pairs = [gap[at & np.isfinite(gap)] for gap, at in zip(gaps, chosen, strict=True)]
    return mean_of(np.array([known.mean() for known in pairs if len(known)]))


def _longest_short_ms(people: Sequence[Person]) -> float:
    delays = np.sort(np.concatenate([one.delay_ms for one in people]))
    short = max(int((delays < SHORT_MS).sum()), FEWEST_SHORT)
    return float(delays[:short][-1])


def _judged(test: Test, violated: str) -> Test:
    """With its verdict, after Bonferroni's correction for the three tests."""
    p = float(np.minimum(1, TESTS * test.p))
    verdict = violated if p < LEVEL else "too few people" if isnan(p) else UNDETECTED
    return replace(test, verdict=verdict, p=p)


def group_section(study: Study, checked: Mapping[str, Person], violators: Sequence[str]) -> Section:
    """`violators` are those whose own tests show a violation."""
    people = [checked[name] for name in study.members(checked)]
    at_level = {level: [one.level == level for one in people] for level in levels_of(people)}
    excess = {level: _excess(people, chosen) for level, chosen in at_level.items()}
    rows = [_largest(each[DECILES], study.delays.names[level]) for level, each in excess.items()]
    by_delay = [
        _judged(replace(row, p=p), "violated")
        for row, p in zip(rows, holm(np.array([row.p for row in rows])), strict=True)
    ]
    longest_ms, gaps = _longest_short_ms(people), _percentile_gaps(study, people)
    short = [one.delay_ms <= longest_ms for one in people]
    gap, tail = _mean_gap(gaps, short), _excess(people, short)
    where = f"up to {longest_ms:.0f} ms"
    paired = Test(TEST, "", f"{where}: mean", gap.t, gap.df, p=gap.p_above)
    pooled = [
        _judged(test, "violated at short delays")
        for test in (paired, _largest([tail[at] for at in UPPER], f"{where}: slow tail"))
    ]
    if any(test.p < LEVEL for test in (*pooled, *by_delay)):
        pooled, by_delay = (
            [replace(it, verdict=ALONE) if it.verdict == UNDETECTED else it for it in tests]
            for tests in (pooled, by_delay)
        )
    labels = [study.delays.labels[level] for level in at_level]
    finding = _finding(study, where, gap, pooled, dict(zip(labels, by_delay, strict=True)))
    slow = sum(one.rt_ms.mean() > one.go_ms.mean() for one in people)
    findings = [finding, _individuals(violators, slow, len(people))]
    if violators and not any(test.p < LEVEL for test in (*pooled, *by_delay)):
        who = count(len(violators), "participant")
        headline = f"The race inequality is violated in {who}, but not clearly in the group."
        findings[0] = Finding(headline, finding.detail, "doubt")
    least = np.fmin.reduce([test.p for test in (*pooled, *by_delay)])
    gaps_by_level = [_mean_gap(gaps, chosen) for chosen in at_level.values()]
    return Section(
        TOPIC,
        findings=findings,
        figures=[*_cdf_figures(study, people, excess), _gap_figure(study, people, gaps_by_level)],
        tests=[Test(TEST, findings[0].headline, p=float(least)), *pooled, *by_delay],
        small_tables=[_table(where, pooled, dict(zip(labels, by_delay, strict=True)))],
    )


def _table(where: str, pooled: Sequence[Test], by_delay: Mapping[str, Test]) -> SmallTable:
    named = {
        f"{where.capitalize()}: mean": pooled[0],
        f"{where.capitalize()}: slow tail": pooled[1],
    }
    rows = [
        (delay, number_text(test.statistic, 1), f"{test.df1:.0f}", p_text(test.p))
        for delay, test in (named | dict(by_delay)).items()
        if not isnan(test.p)
    ]
    note = "A positive t is a violation. Each p is one-sided, and corrected for all of these tests."
    return SmallTable("Tests of the race inequality", ("Delay", "t", "df", "p"), rows, note)


def _baseline(study: Study) -> str:
    return "the go response just before" if study.trials.ordered else "the median go response"


def _finding(
    study: Study, where: str, gap: Mean, pooled: Sequence[Test], by_delay: Mapping[str, Test]
) -> Finding:
    """A test that finds nothing counts for the race only if failed stops are clearly faster."""
    low, high = gap.interval
    side, sign = ("slower", 1) if gap.estimate > 0 else ("faster", -1)
    ends = np.sort(np.round([sign * low, sign * high])) + 0.0
    measured = (
        f"At delays {where}, failed stops are {abs(gap.estimate):.0f} percentiles of go RT {side} "
        f"than {_baseline(study)} (95% interval {ends[0]:.0f} to {ends[1]:.0f})."
    )
    if isnan(low):
        measured = f"There are too few failed stops at delays {where} to measure their speed."
    places = [
        f"at the {label} delay ({p_value(it.p)})" for label, it in by_delay.items() if it.p < LEVEL
    ]
    if pooled[1].p < LEVEL:
        places.insert(0, f"in the slow tail at delays {where} ({p_value(pooled[1].p)})")
    if pooled[0].p < LEVEL:
        places.insert(0, f"on average at delays {where} ({p_value(pooled[0].p)})")
    if places:
        detail = (
            f"Failed stops are slower than an independent race allows: {'; '.join(places)}. "
            "SSRT estimates that assume such a race are in doubt."
        )
        return Finding("The race inequality is violated in the group.", detail, "doubt")
    if all(isnan(test.p) for test in by_delay.values()):
        return Finding("A group test of the race inequality needs two participants or more.")
    if high < 0:
        return Finding("Failed stops are faster than go responses, as a race predicts.", measured)
    detail = f"No violation was detected, and none is ruled out. {measured}"
    return Finding("The race check is inconclusive.", detail, "doubt")


def _individuals(violators: Sequence[str], slow: int, people: int) -> Finding:
    named = f" ({listed(violators)})" if violators else ""
    return Finding(
        "",
        f"Tested alone, which is a weak test, {len(violators)} of {count(people, 'participant')} "
        f"show a violation{named}. For {slow}, failed stops are on average slower than go "
        "responses.",
    )


def _cdf_figures(
    study: Study, people: Sequence[Person], excess: Mapping[int, Sequence[Mean]]
) -> list[Figure]:
    labels, colours = study.delays.labels, study.delays.colours
    x = np.mean([np.quantile(one.go_ms, QUANTILES) for one in people], axis=0)
    curves, dots, lowest = [layer("line", "Go", x, QUANTILES)], [], QUANTILES
    for level, each in excess.items():
        means = np.array([mean.estimate for mean in each])
        curves.append(layer("line", labels[level], x, QUANTILES - means, colours[level]))
        lowest = np.minimum(lowest, QUANTILES - means)
        lower, upper = np.array([mean.interval for mean in each[DECILES]]).T
        places = QUANTILES[DECILES] + 0.008 * (level - len(labels) / 2)
        dots.append(
            layer(
                "points",
                labels[level],
                places,
                means[DECILES],
                colours[level],
                interval=(lower, upper),
            )
        )
    return [
        Figure(
            *CDFS,
            Axis("Response time, by mean go quantile", "ms"),
            CUMULATIVE,
            (*curves, violation_band(x, lowest, QUANTILES)),
        ),
        Figure(
            "race_excess",
            "A race allows 0 or less (95% intervals)",
            Axis("Each participant's go quantile"),
            Axis("Go CDF minus failed-stop CDF"),
            (layer("horizontal", "", nan, 0, "faint"), *dots),
        ),
    ]


def _gap_figure(study: Study, people: Sequence[Person], gaps: Sequence[Mean]) -> Figure:
    x = study.level_delays(list(people))[levels_of(people)]
    lower, upper = np.array([gap.interval for gap in gaps]).T
    means = [gap.estimate for gap in gaps]
    label = "Mean and 95% interval"
    dots = layer("points", label, x, means, STOP_COLOUR, interval=(lower, upper), legend=False)
    return Figure(
        "race_by_delay",
        f"Failed stop minus {_baseline(study)}",
        DELAY,
        Axis("Percentiles of go RT"),
        (layer("horizontal", "", nan, 0, "faint"), dots),
    )
