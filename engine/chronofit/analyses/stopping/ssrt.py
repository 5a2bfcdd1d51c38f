"""Stop-signal reaction time, with the consensus checks (Verbruggen et al., 2019)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isnan, nan
from typing import Any

import numpy as np

from chronofit.analyses.fit.summary import group_doubts, group_estimates
from chronofit.analyses.stopping.integration import integration_ssrt
from chronofit.analyses.stopping.stop_trials import StopTrials, stop_trials_of
from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.figures import GO_COLOUR, STOP_COLOUR, Axis, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, interval_text, number_text
from chronofit.inference.fitted import NOT_DETERMINED, withheld
from chronofit.inference.left_out import (
    FAR_OUT,
    LEFT_OUT,
    Reasons,
    far_out_people,
    left_out_finding,
    mark_left_out,
    own_finding,
)
from chronofit.inference.resampling import FEWEST_PEOPLE, bootstrap, percentile_interval
from chronofit.inference.statistics import mean_of
from chronofit.results import GROUP, Estimate, Finding, Row, Section, SmallTable
from chronofit.settings import Settings, setting
from chronofit.tasks.stop_signal.delays import Delays, find_delays
from chronofit.tasks.stop_signal.plots import (
    CUMULATIVE,
    DELAY,
    RESPOND,
    cdf_steps,
    inhibition_points,
    means_with_intervals,
    rt_axis,
)
from chronofit.tasks.times import EXTREME, extreme, require_variation, vary
from chronofit.trials.table import Trials

TOPIC = "SSRT"
FEWEST_GO, FEWEST_STOP, ENOUGH_STOP, FEWEST_AT_DELAY = 10, 5, 50, 10
MOST_GO_MISSING, MANY_LEFT_OUT = 0.02, 0.25
FEW_STOPS = f"fewer than {ENOUGH_STOP} stop trials"
NEGATIVE = "the estimate is negative"
UNTRACKED = "the mean method needs one staircase with P(respond | stop) near .5"
GO_MISSING = "the mean method needs the RTs of nearly all go trials"
UNORDERED = "drift cannot be told from the delay, since the order of trials is unknown"
EVERYONE = "everyone"
_MEASURES = {
    "mean_go_ms": ("Go RT (ms)", 100),
    "p_go_omission": ("P(go omission)", 0.1),
    "p_respond": ("P(respond | stop)", 0.1),
    "mean_delay_ms": ("Stop-signal delay (ms)", 100),
    "mean_failed_stop_ms": ("Failed-stop RT (ms)", 100),
}
"""By their columns of ssrt_checks.csv: their words, and a typical value for rounding."""
_SSRTS = {"integration": "SSRT by integration (ms)", "mean": "SSRT by the mean method (ms)"}
_INHIBITION = "inhibition_function", "Inhibition function, with 95% intervals", DELAY, RESPOND


@dataclass(frozen=True)
class SsrtSettings(Settings):
    pooled: bool = setting(
        False,
        "Always pool the delays",
        "Subtracts the mean delay from one go quantile, as ANALYZE-IT does. That is right for "
        "one staircase, where it is done anyway. With other delays it makes SSRT follow go speed.",
        folded=True,
    )


@dataclass(frozen=True)
class _Method:
    delays: Delays
    pooled: bool
    ordered: bool
    resamples: int
    typical_ms: float
    """The group's median SSRT, by which fixed delays are judged."""


@dataclass(frozen=True, eq=False)
class _Outcome:
    section: Section
    """Its estimates are by integration, by the mean method, and by integration at each level."""
    invalid: Sequence[str]
    """The checks that rule the estimate out."""
    inhibition: Floats
    """[level, mean delay and P(respond)]"""

    @property
    def ssrt(self) -> Estimate:
        return self.section.estimates[0]

    def page(self, left_out: Sequence[str]) -> Section:
        return replace(
            self.section,
            findings=[*own_finding(left_out), *self.section.findings],
            estimates=mark_left_out(self.section.estimates, left_out),
        )


def _statistics(method: _Method, person: StopTrials, level: Ints, drawn: Sequence[Ints]) -> Floats:
    """[resample, each of the participant's estimates]

    Speed changes with a staircase's delay, and with a block's. So there a level is set against the
    go trials that led up to its stop trials, each counted from the delay that was then in force.
    """
    sets = np.array([level >= 0, *(level == at for at in np.unique(level))])
    integrate = partial(integration_ssrt, responded=person.responded, drawn=drawn)
    from_signal_ms = person.go_ms - person.delay_ms[person.next_stop]

    def by_all_go_trials(sets: Mask) -> Floats:
        given = person.go_ms, np.ones(len(person.go_ms), dtype=bool), person.delay_ms
        return integrate(*given, sets=sets, pooled=method.pooled)

    def by_preceding_go_trials(members: Mask) -> Floats:
        given = from_signal_ms, members[person.next_stop], np.zeros(len(level))
        return integrate(*given, sets=members[None], pooled=True)

    if method.delays.blocked and not method.pooled:
        parts = list(map(by_preceding_go_trials, sets))
    elif method.delays.staircase:
        parts = [by_all_go_trials(sets[:1]), *map(by_preceding_go_trials, sets[1:])]
    else:
        parts = [by_all_go_trials(sets)]
    by_mean = np.full(len(drawn[0]), nan)
    if not _against_mean_method(method, person):
        mean_go = np.nanmean(person.screened_go_ms[drawn[0]], axis=1)
        by_mean = mean_go - person.delay_ms[drawn[1]].mean(axis=1)
    return np.insert(np.hstack(parts), 1, by_mean, axis=1)


def _against_mean_method(method: _Method, person: StopTrials) -> str:
    """Why mean go RT minus the mean delay is not this participant's SSRT, or nothing."""
    if extreme(person.answered_ms):
        return EXTREME
    if not method.delays.one_staircase or abs(person.responded.mean() - 0.5) > 0.1:
        return UNTRACKED
    return GO_MISSING if np.isnan(person.screened_go_ms).mean() > MOST_GO_MISSING else ""


def _estimates(
    method: _Method, person: StopTrials, level: Ints, generator: np.random.Generator
) -> list[Estimate]:
    # A staircase makes each stop trial depend on the last, so they are resampled in runs.
    runs = max(FEWEST_PEOPLE, round(len(level) ** 0.5 / 1.5)) if method.delays.staircase else 0
    values, draws = bootstrap(
        partial(_statistics, method, person, level),
        [len(person.go_ms), len(level)],
        method.resamples,
        generator,
        [1, len(level) // runs if runs else 1],
    )

    def estimate(column: int, model: str, condition: str, p: float) -> Estimate:
        interval = percentile_interval(draws[:, column], runs)
        item = Estimate(model, "ssrt", values[column], condition, *interval, "ms")
        item = replace(item, descriptive=column > 0)
        if p in (0, 1):
            # Any SSRT beyond the fastest or the slowest go RT would give the same data.
            why = "every stop failed" if p else "every stop succeeded"
            return withheld(item, NOT_DETERMINED, why)
        return withheld(item, NOT_DETERMINED) if isnan(item.estimate) else item

    p_respond = float(person.responded.mean())
    estimates = [estimate(0, "integration", "", p_respond), estimate(1, "mean", "", p_respond)]
    if reason := _against_mean_method(method, person):
        estimates[1] = withheld(estimates[1], reason)
    for column, at in enumerate(np.unique(level), 2):
        responded = person.responded[level == at]
        item = estimate(column, "integration", method.delays.names[at], float(responded.mean()))
        if method.delays.staircase and not method.ordered:
            item = withheld(item, UNORDERED)
        if len(responded) < FEWEST_AT_DELAY:
            item = _flagged(item, f"fewer than {FEWEST_AT_DELAY} stop trials")
        if not 0.1 <= responded.mean() <= 0.9:
            item = _flagged(item, "P(respond | stop) is outside .1 to .9")
        estimates.append(item)
    return estimates


def _flagged(item: Estimate, *flags: str) -> Estimate:
    return item if isnan(item.estimate) else replace(item, flags=(*item.flags, *flags))


def _person(
    method: _Method, person: StopTrials, generator: np.random.Generator
) -> tuple[Section, _Outcome]:
    go_ms, failed_ms, stops = person.answered_ms, person.failed_ms, len(person.stop_ms)
    if len(go_ms) < FEWEST_GO or stops < FEWEST_STOP:
        raise Refusal(
            f"SSRT needs at least {FEWEST_GO} go responses and {FEWEST_STOP} stop trials with a "
            f"delay. There are {len(go_ms)} and {stops}."
        )
    require_variation(go_ms, "go RTs")
    level = method.delays.levels(person.delay_ms)
    estimates = _estimates(method, person, level, generator)
    invalid = person.failed_checks(method.delays.staircase, method.typical_ms)
    if estimates[0].estimate < 0:
        invalid.append(NEGATIVE)
    checks = [*invalid, FEW_STOPS] if stops < ENOUGH_STOP else invalid
    estimates[:2] = [_flagged(item, *checks) for item in estimates[:2]]
    row: Row = {
        "go_trials": len(person.go_ms),
        "stop_trials": stops,
        "stop_trials_not_used": person.lost,
        "p_go_omission": float(np.isnan(person.go_ms).mean()),
        "p_respond": float(person.responded.mean()),
        "mean_delay_ms": person.delay_ms.mean(),
        "mean_go_ms": go_ms.mean(),
        "mean_failed_stop_ms": failed_ms.mean() if len(failed_ms) else nan,
        "flags": "; ".join(checks),
    }
    detail = f"It rests on {count(stops, 'stop trial')}."
    findings = [_headline("SSRT", estimates[0], estimates[1], detail)]
    if invalid and not isnan(estimates[0].estimate):
        computed = f"Integration would give {estimates[0].estimate:.0f} ms. {detail}"
        findings = [Finding("SSRT cannot be estimated validly.", computed, "doubt")]
    elif FEW_STOPS in checks:
        findings.append(Finding(f"There are {FEW_STOPS}, so it is imprecise.", tone="doubt"))
    inhibition = np.full((len(method.delays.names), 2), nan)
    for at in np.unique(level):
        inhibition[at] = person.delay_ms[level == at].mean(), person.responded[level == at].mean()
    figures = _person_figures(person, estimates[0].estimate)
    section = Section(TOPIC, "", findings, figures, estimates, tables={"ssrt_checks": [row]})
    section = replace(section, small_tables=[_person_table(row, [] if invalid else estimates[:2])])
    outcome = _Outcome(section, invalid, inhibition)
    return outcome.page(invalid), outcome


def _person_table(checks: Mapping[str, Any], estimates: Sequence[Estimate]) -> SmallTable:
    rows = [
        (title, number_text(checks[name], like), "") for name, (title, like) in _MEASURES.items()
    ]
    rows += [
        (_SSRTS[it.model], number_text(it.estimate, 100), interval_text(it.lower, it.upper, 100))
        for it in estimates
        if not isnan(it.estimate)
    ]
    return SmallTable.of("Stop-signal measures", ("Measure", "Value", "95% CI"), rows)


def _group_table(people: Sequence[_Outcome], estimates: Sequence[Estimate]) -> SmallTable:
    """Of the participants who are in the mean. `estimates` are the group's, by both methods."""
    columns = {
        (title, like): np.array([one.section.tables["ssrt_checks"][0][name] for one in people])
        for name, (title, like) in _MEASURES.items()
    }
    for place, item in enumerate(estimates):
        if not isnan(item.estimate):
            values = [one.section.estimates[place].estimate for one in people]
            columns[_SSRTS[item.model], 100] = np.array(values)
    rows = []
    for (title, like), column in columns.items():
        mean, known = mean_of(column), column[np.isfinite(column)]
        sd = known.std(ddof=1) if len(known) > 1 else nan
        numbers = number_text(mean.estimate, like), number_text(sd, like)
        interval = interval_text(*mean.interval, like) if like == 100 else ""
        rows.append((title, *numbers, interval))
    note = f"Over {count(len(people), 'participant')}."
    for (title, _), column in columns.items():
        if (number := int(np.isfinite(column).sum())) < len(people):
            note += f" {title.removesuffix(' (ms)')} is known for {number:,} of them."
    return SmallTable.of("Stop-signal measures", ("Measure", "Mean", "SD", "95% CI"), rows, note)


def _headline(name: str, ssrt: Estimate, by_mean: Estimate, detail: str) -> Finding:
    if isnan(ssrt.estimate):
        return Finding("These data do not determine SSRT.", detail, "doubt")
    interval = "" if isnan(ssrt.lower) else f" (95% interval {ssrt.lower:.0f} to {ssrt.upper:.0f})"
    if not isnan(by_mean.estimate):
        detail = f"The mean method gives {by_mean.estimate:.0f} ms. {detail}"
    return Finding(f"{name} = {ssrt.estimate:.0f} ms{interval} by integration.", detail)


def _person_figures(person: StopTrials, ssrt_ms: float) -> list[Figure]:
    go_ms, delay_ms = person.answered_ms, person.delay_ms
    inhibition, cdfs = [inhibition_points(delay_ms, person.stop_ms)], []
    for label, sample, colour in (
        ("Go", go_ms, GO_COLOUR),
        ("Failed stop", person.failed_ms, STOP_COLOUR),
    ):
        if len(sample):
            cdfs.append(cdf_steps(label, sample, colour))
    if not isnan(ssrt_ms):
        grid = np.linspace(delay_ms.min(), delay_ms.max(), 50)
        predicted = (person.go_ms <= grid[:, None] + ssrt_ms).mean(axis=1)
        inhibition.append(layer("dashes", "Race with this SSRT", grid, predicted))
        cdfs.append(layer("vertical", "Mean delay plus SSRT", delay_ms.mean() + ssrt_ms, nan, 0))
    return [
        Figure(*_INHIBITION, tuple(inhibition)),
        Figure("ssrt_cdfs", "Go and failed-stop CDFs", rt_axis(go_ms), CUMULATIVE, tuple(cdfs)),
    ]


def _prepared(trials: Trials, settings: SsrtSettings) -> tuple[_Method, dict[str, StopTrials]]:
    delays = find_delays(trials, "stop", 3)
    pooled = settings.pooled or delays.one_staircase
    given = stop_trials_of(trials)
    rough = [] if delays.staircase else [person.ssrt() for person in given.values()]
    typical_ms = float(np.median([ssrt for ssrt in rough if not isnan(ssrt)] or [nan]))
    return _Method(delays, pooled, True, settings.resamples, typical_ms), given


def plain_estimates(trials: Trials) -> dict[str, Estimate]:
    """Each participant's SSRT by integration, with no interval, and marked if it is not valid."""
    method, given = _prepared(trials, SsrtSettings())
    estimates = {}
    for name, person in given.items():
        item, invalid = Estimate("integration", "ssrt", nan, unit="ms", flags=(NOT_DETERMINED,)), []
        enough = len(person.answered_ms) >= FEWEST_GO and len(person.stop_ms) >= FEWEST_STOP
        if enough and vary(person.answered_ms) and 0 < person.responded.mean() < 1:
            every = [np.arange(len(times))[None] for times in (person.go_ms, person.stop_ms)]
            one_level = np.zeros(len(person.stop_ms), dtype=np.int64)
            item = replace(
                item, estimate=float(_statistics(method, person, one_level, every)[0, 0])
            )
            invalid = person.failed_checks(method.delays.staircase, method.typical_ms)
            if item.estimate < 0:
                invalid.append(NEGATIVE)
            item = replace(item, flags=(FEW_STOPS,) if len(person.stop_ms) < ENOUGH_STOP else ())
        (estimates[name],) = mark_left_out([item], invalid)
    valid = {name: [item] for name, item in estimates.items() if LEFT_OUT not in item.flags}
    for name in far_out_people(valid):
        (estimates[name],) = mark_left_out(valid[name], [FAR_OUT])
    return estimates


def run_ssrt(trials: Trials, settings: SsrtSettings, monitor: Monitor) -> None:
    method, given = _prepared(trials, settings)
    method = replace(method, ordered=trials.ordered)
    people = monitor.each(TOPIC, partial(_person, method), given)
    left_out = {name: one.invalid for name, one in people.items() if one.invalid}
    valid = {name: [one.ssrt] for name, one in people.items() if name not in left_out}
    for name in far_out_people(valid):
        left_out[name] = [FAR_OUT]
        monitor.publish(replace(people[name].page([FAR_OUT]), participant=name))
    section = _group(people, left_out, len(given), method.delays)
    if spared := sum(person.spared for person in given.values()):
        why = "It needs every go trial and every failed stop, however fast or slow."
        note = Finding(f"Integration still uses {count(spared, 'screened-out RT')}.", why)
        section = replace(section, findings=[*section.findings, note])
    monitor.publish(section)


def _group(people: Mapping[str, _Outcome], left_out: Reasons, size: int, delays: Delays) -> Section:
    """`size` counts those who could not be analysed too."""
    marked = [one.page(left_out.get(name, ())).estimates for name, one in people.items()]
    integration, (by_mean,) = (
        group_estimates([item for item in rows if item.model == model] for rows in marked)
        for model in ("integration", "mean")
    )
    valid = {name: one for name, one in people.items() if name not in left_out}
    detail = f"From {len(valid):,} of {count(size, 'participant')}. {delays.rule}"
    findings = [_headline("Mean SSRT", integration[0], by_mean, detail)]
    if size == 1:
        findings = [*next(iter(people.values())).section.findings, Finding("", delays.rule)]
    elif not valid:
        findings = [
            Finding("No participant's SSRT can be estimated validly.", delays.rule, "doubt")
        ]
    (everyone,) = group_estimates(([one.ssrt] for one in people.values()), most_unknown=1)
    estimates = [*integration, by_mean, replace(everyone, condition=EVERYONE)]
    if size > 1:
        otherwise = (
            ""
            if isnan(everyone.estimate)
            else f"With them, the mean is {everyone.estimate:.0f} ms."
        )
        if valid and len(left_out) > MANY_LEFT_OUT * size:
            findings = [replace(findings[0], tone="doubt")]
            otherwise += (
                " So many that the rest are a selected sample, and SSRT is in doubt for this study."
            )
        findings += left_out_finding(left_out, size, otherwise)
        flags = {name: one.ssrt.flags for name, one in valid.items()}
        findings += group_doubts(flags, size - len(people))
    figures = [_group_inhibition(list((valid or people).values())), _ranked(people, left_out)]
    tables = next(iter(people.values())).section.small_tables if size == 1 else []
    if valid and size > 1:
        tables = [_group_table(list(valid.values()), [integration[0], by_mean])]
    return Section(TOPIC, GROUP, findings, figures, estimates, small_tables=tables)


def _group_inhibition(people: Sequence[_Outcome]) -> Figure:
    curves = np.array([one.inhibition for one in people])
    broken = np.pad(curves, ((0, 0), (0, 1), (0, 0)), constant_values=nan).reshape(-1, 2)
    x = np.array([mean_of(delays).estimate for delays in curves[..., 0].T])
    layers = (
        layer("line", "Each participant", broken[:, 0], broken[:, 1], "faint"),
        *means_with_intervals("Mean", x, list(curves[..., 1].T), STOP_COLOUR),
    )
    return Figure(*_INHIBITION, layers)


def _ranked(people: Mapping[str, _Outcome], left_out: Reasons) -> Figure:
    names = np.array(list(people))
    ssrt, lower, upper = np.array(
        [(one.ssrt.estimate, one.ssrt.lower, one.ssrt.upper) for one in people.values()]
    ).T
    rank, out = np.argsort(np.argsort(ssrt)) + 1, np.isin(names, list(left_out))
    dots = (
        layer(
            "points",
            label,
            rank[who],
            ssrt[who],
            colour,
            interval=(lower[who], upper[who]),
            names=(*names[who],),
        )
        for label, who, colour in (("In the mean", ~out, 0), ("Left out", out, 1))
        if who.any()
    )
    axes = Axis("Participant, by rank"), Axis("SSRT", "ms")
    return Figure("ssrt_by_participant", "SSRT, with 95% intervals", *axes, tuple(dots))
