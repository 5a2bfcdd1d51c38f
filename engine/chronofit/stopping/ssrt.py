"""Stop-signal reaction time by the consensus rules (Verbruggen et al., 2019)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isnan, nan

import numpy as np

from chronofit.arrays import Floats, Ints, Mask
from chronofit.errors import Refusal
from chronofit.figures import GO_COLOUR, STOP_COLOUR, Axis, Figure, Layer, layer
from chronofit.fitting.fitted import NOT_DETERMINED
from chronofit.fitting.inference import mean_of, wilson
from chronofit.fitting.resampling import FEWEST_PEOPLE, bootstrap, percentile_interval
from chronofit.fitting.summary import group_estimates
from chronofit.fitting.times import EXTREME, extreme, require_variation
from chronofit.monitor import Monitor
from chronofit.results import Estimate, Finding, Row, Section
from chronofit.settings import Settings
from chronofit.stopping.delays import Delays, find_delays
from chronofit.stopping.plots import CUMULATIVE, DELAY, cdf_steps, means_with_intervals, rt_axis
from chronofit.trials.screening.reasons import BY_EYE, by_rt_rule
from chronofit.trials.table import Trials
from chronofit.words import count

TOPIC = "SSRT"
FEWEST_GO, FEWEST_STOP, ENOUGH_STOP, FEWEST_AT_DELAY = 10, 5, 50, 10
MOST_DELAYS_SHOWN = 25
FEW_STOPS = f"fewer than {ENOUGH_STOP} stop trials"
LOPSIDED = "P(respond | stop) is outside .25 to .75"
SLOW_FAILURES = "failed stops are slower than go responses"
NEGATIVE = "the estimate is negative"
UNTRACKED = "the mean method needs P(respond | stop) near .5"
PASSING = "passing the checks"
_INHIBITION = "inhibition_function", "Inhibition function, with 95% intervals", DELAY
_RESPOND = Axis("P(respond | stop)", span=(0, 1))


@dataclass(frozen=True, eq=False)
class Stopping:
    """One participant's go and stop trials. NaN is no response."""

    go_ms: Floats
    """Every go trial but those that the file itself excludes."""
    screened_go_ms: Floats
    """The same, with NaN for those that screening excluded, since one stray would spoil a mean."""
    stop_ms: Floats
    failed_ms: Floats
    """The RTs of failed stops that screening kept."""
    delay_ms: Floats
    lost: int
    """Stop trials that were excluded by eye or in the file, or that have no delay."""

    @property
    def spared(self) -> int:
        """How many responses count here although screening excluded them."""
        used, kept = np.r_[self.go_ms, self.stop_ms], np.r_[self.screened_go_ms, self.failed_ms]
        return int(np.isfinite(used).sum() - np.isfinite(kept).sum())


@dataclass(frozen=True, eq=False)
class _Outcome:
    estimates: list[Estimate]
    checks: tuple[str, ...]
    inhibition: Floats
    """[level, mean delay and P(respond)]"""


def stopping_of(trials: Trials) -> dict[str, Stopping]:
    rt_ms, delay_ms = trials.numbers("rt_ms"), trials.numbers("delay_ms")
    go, stop = trials.of_type("go"), trials.of_type("stop")
    screened = np.where(trials.kept, rt_ms, nan)
    # A rule about RTs can only ever take failed stops, which would bias P(respond).
    counted = trials.kept | by_rt_rule(trials)
    usable = np.isfinite(delay_ms) & counted
    go = go & (counted | (trials.frame["excluded"] == BY_EYE).to_numpy())
    found = {}
    for name, rows in trials.people.items():
        gos, stops = rows[go[rows]], rows[(stop & usable)[rows]]
        lost = int(stop[rows].sum()) - len(stops)
        failed_ms = screened[stops][np.isfinite(screened[stops])]
        times = rt_ms[gos], screened[gos], rt_ms[stops], failed_ms
        found[name] = Stopping(*times, delay_ms[stops], lost)
    return found


def finishing_time(go_ms: Floats, p_respond: Floats) -> Floats:
    """Row by row, the go quantile (type 6) at P(respond). Omissions take the largest go RT."""
    ordered = np.sort(np.where(np.isnan(go_ms), np.fmax.reduce(go_ms, axis=1)[:, None], go_ms))
    size, rows = ordered.shape[1], np.arange(len(ordered))[:, None]
    place = np.clip(p_respond * (size + 1) - 1, 0, size - 1)
    below = np.nan_to_num(place).astype(np.int64)
    low, high = ordered[rows, below], ordered[rows, np.minimum(below + 1, size - 1)]
    return np.asarray(low + (place - below) * (high - low))


def _statistics(own: Stopping, levels: Sequence[Ints], drawn: Sequence[Ints]) -> Floats:
    """[resample, the mean method, integration over all trials, and integration at each level]."""
    responded, delay_ms = np.isfinite(own.stop_ms)[drawn[1]], own.delay_ms[drawn[1]]
    counted = [np.ones_like(responded), *(np.isin(drawn[1], rows) for rows in levels)]
    screened = own.screened_go_ms[drawn[0]]
    with np.errstate(invalid="ignore"):
        p_respond, delays = (
            np.column_stack([(values * mask).sum(axis=1) / mask.sum(axis=1) for mask in counted])
            for values in (responded, delay_ms)
        )
        mean_go = np.nansum(screened, axis=1) / np.isfinite(screened).sum(axis=1)
    by_integration = finishing_time(own.go_ms[drawn[0]], p_respond) - delays
    return np.column_stack([mean_go - delays[:, 0], by_integration])


def _person(
    delays: Delays, resamples: int, own: Stopping, generator: np.random.Generator
) -> tuple[Section, _Outcome]:
    answered = own.screened_go_ms[np.isfinite(own.screened_go_ms)]
    if len(answered) < FEWEST_GO or len(own.stop_ms) < FEWEST_STOP:
        raise Refusal(
            f"SSRT needs at least {FEWEST_GO} go responses and {FEWEST_STOP} stop trials with a "
            f"delay. There are {len(answered)} and {len(own.stop_ms)}."
        )
    require_variation(answered, "go RTs")
    responded, level = np.isfinite(own.stop_ms), delays.levels(own.delay_ms)
    failed, p_respond = own.failed_ms, float(responded.mean())
    levels = {at: np.flatnonzero(level == at) for at in map(int, np.unique(level))}
    statistics = partial(_statistics, own, list(levels.values()))
    # A staircase makes each stop trial depend on the last, so they are resampled in runs.
    runs = max(FEWEST_PEOPLE, round(len(responded) ** 0.5 / 1.5)) if delays.binned else 0
    run = len(responded) // runs if runs else 1
    sizes = [len(own.go_ms), len(responded)]
    values, draws = bootstrap(statistics, sizes, resamples, generator, [1, run])
    failing = {
        FEW_STOPS: len(responded) < ENOUGH_STOP,
        LOPSIDED: not 0.25 <= p_respond <= 0.75,
        SLOW_FAILURES: len(failed) > 0 and failed.mean() > answered.mean(),
        NEGATIVE: values[1] < 0,
    }
    checks = tuple(flag for flag, fails in failing.items() if fails)

    def estimate(at: int, model: str, condition: str, p: float, *flags: str) -> Estimate:
        if p in (0, 1):
            # Any SSRT beyond the fastest or the slowest go RT would give the same data.
            why = "every stop failed" if p else "every stop succeeded"
            return Estimate(model, "ssrt", nan, condition, unit="ms", flags=(NOT_DETERMINED, why))
        interval = percentile_interval(draws[:, at], runs)
        return Estimate(model, "ssrt", values[at], condition, *interval, "ms", flags)

    unfit = [UNTRACKED] * (abs(p_respond - 0.5) > 0.1) + [EXTREME] * extreme(answered)
    estimates = [
        estimate(1, "integration", "", p_respond, *checks),
        estimate(0, "mean", "", p_respond, *checks, *unfit),
    ]
    inhibition = np.full((len(delays.names), 2), nan)
    for place, (at, rows) in enumerate(levels.items(), 2):
        p = responded[rows].mean()
        inhibition[at] = own.delay_ms[rows].mean(), p
        flags = [f"fewer than {FEWEST_AT_DELAY} stop trials"] * (len(rows) < FEWEST_AT_DELAY)
        flags += ["P(respond | stop) is outside .1 to .9"] * (not 0.1 <= p <= 0.9)
        estimates.append(estimate(place, "integration", delays.names[at], p, *flags))
    row: Row = {
        "go_trials": len(own.go_ms),
        "stop_trials": len(responded),
        "stop_trials_not_used": own.lost,
        "p_go_omission": float(np.isnan(own.go_ms).mean()),
        "p_respond": p_respond,
        "mean_delay_ms": own.delay_ms.mean(),
        "mean_go_ms": answered.mean(),
        "mean_failed_stop_ms": failed.mean() if len(failed) else nan,
        "flags": "; ".join(checks),
    }
    detail = (
        f"P(respond | stop) = {p_respond:.2f} over {count(len(responded), 'stop trial')}, at a "
        f"mean delay of {own.delay_ms.mean():.0f} ms."
    )
    findings = [_headline("SSRT", estimates, detail)]
    if checks:
        findings.append(Finding(f"Fails the consensus checks: {'; '.join(checks)}.", tone="doubt"))
    figures = _person_figures(own, answered, estimates[0].estimate)
    section = Section(TOPIC, "", findings, figures, estimates, tables={"ssrt_checks": [row]})
    return section, _Outcome(estimates, checks, inhibition)


def _headline(name: str, estimates: Sequence[Estimate], detail: str) -> Finding:
    main, by_mean = estimates[0], next(item for item in estimates if item.model == "mean")
    if isnan(main.estimate):
        return Finding("These data do not determine SSRT.", detail, "doubt")
    interval = "" if isnan(main.lower) else f" (95% interval {main.lower:.0f} to {main.upper:.0f})"
    headline = f"{name} = {main.estimate:.0f} ms{interval} by integration."
    if isnan(by_mean.estimate) or any(EXTREME in flag for flag in by_mean.flags):
        return Finding(headline, detail)
    return Finding(headline, f"The mean method gives {by_mean.estimate:.0f} ms. {detail}")


def inhibition_points(delay_ms: Floats, rt_ms: Floats) -> Layer:
    """P(respond) with Wilson's intervals, at each delay or, if there are many, in 50 ms bins."""
    _, which, n = np.unique(delay_ms, return_inverse=True, return_counts=True)
    if len(n) > MOST_DELAYS_SHOWN:
        _, which, n = np.unique(delay_ms // 50, return_inverse=True, return_counts=True)
    x, p = np.bincount(which, delay_ms) / n, np.bincount(which, np.isfinite(rt_ms)) / n
    return layer("points", "Observed", x, p, STOP_COLOUR, interval=wilson(p, n.astype(float)))


def _person_figures(own: Stopping, go_ms: Floats, ssrt_ms: float) -> list[Figure]:
    observed = inhibition_points(own.delay_ms, own.stop_ms)
    grid = np.linspace(own.delay_ms.min(), own.delay_ms.max(), 50)
    predicted = (own.go_ms <= grid[:, None] + ssrt_ms).mean(axis=1) + 0 * ssrt_ms
    race = layer("dashes", "Race with this SSRT", grid, predicted)
    cdfs = [cdf_steps("Go", go_ms, GO_COLOUR)]
    cdfs += [cdf_steps("Failed stop", own.failed_ms, STOP_COLOUR)] if len(own.failed_ms) else []
    cdfs.append(layer("vertical", "Mean delay plus SSRT", own.delay_ms.mean() + ssrt_ms, nan, 0))
    return [
        Figure(*_INHIBITION, _RESPOND, (observed, race)),
        Figure("ssrt_cdfs", "Go and failed-stop CDFs", rt_axis(go_ms), CUMULATIVE, tuple(cdfs)),
    ]


def run_ssrt(trials: Trials, settings: Settings, monitor: Monitor) -> None:
    delays = find_delays(trials, ("stop",), 3)
    given = stopping_of(trials)
    people = monitor.each(TOPIC, partial(_person, delays, settings.resamples), given)
    estimates = [
        item
        for model in ("integration", "mean")
        for item in group_estimates(
            [it for it in own.estimates if it.model == model] for own in people.values()
        )
    ]
    ssrt = np.array([own.estimates[0].estimate for own in people.values()])
    passing = np.array([not own.checks for own in people.values()])
    everyone = count(len(trials.people), "participant")
    known = int(np.isfinite(ssrt).sum())
    detail = f"From {f'{known:,} of ' * (known < len(trials.people))}{everyone}. {delays.rule}"
    findings = [_headline("Mean SSRT", estimates, detail)]
    if not passing.all():
        tally = Counter(flag for own in people.values() for flag in own.checks)
        detail = (
            "; ".join(f"{number} of {len(people)}: {flag}" for flag, number in tally.items()) + "."
        )
        if passing.any():
            clean = group_estimates([own.estimates[0]] for own in people.values() if not own.checks)
            estimates.append(replace(clean[0], condition=PASSING))
            detail += f" The other {passing.sum()} average {clean[0].estimate:.0f} ms."
        headline = f"A consensus check fails for {(~passing).sum()} of {len(people)}."
        findings.append(Finding(headline, detail, "doubt"))
    if spared := sum(own.spared for own in given.values()):
        why = "The consensus rule needs every go trial and every failed stop, however fast or slow."
        findings.append(Finding(f"Integration still uses {count(spared, 'screened-out RT')}.", why))
    figures = _group_figures(people, ssrt, passing)
    monitor.publish(Section(TOPIC, findings=findings, figures=figures, estimates=estimates))


def _group_figures(people: dict[str, _Outcome], ssrt: Floats, passing: Mask) -> list[Figure]:
    curves = np.array([own.inhibition for own in people.values()])
    broken = np.pad(curves, ((0, 0), (0, 1), (0, 0)), constant_values=nan).reshape(-1, 2)
    x = np.array([mean_of(delays).estimate for delays in curves[..., 0].T])
    inhibition = [
        layer("line", "Each participant", broken[:, 0], broken[:, 1], "faint"),
        *means_with_intervals("Mean", x, list(curves[..., 1].T), STOP_COLOUR),
    ]
    ends = np.array([(own.estimates[0].lower, own.estimates[0].upper) for own in people.values()])
    rank, names = np.argsort(np.argsort(ssrt)) + 1, np.array(list(people))
    dots = [
        layer(
            "points",
            label,
            rank[who],
            ssrt[who],
            colour,
            interval=(*ends[who].T,),
            names=(*names[who],),
        )
        for label, who, colour in (("Passes the checks", passing, 0), ("Flagged", ~passing, 1))
        if who.any()
    ]
    return [
        Figure(*_INHIBITION, _RESPOND, tuple(inhibition)),
        Figure(
            "ssrt_by_participant",
            "SSRT, with 95% intervals",
            Axis("Participant, by rank"),
            Axis("SSRT", "ms"),
            tuple(dots),
        ),
    ]
