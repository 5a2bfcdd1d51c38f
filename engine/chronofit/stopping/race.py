"""The race inequality: at every delay, the CDF of failed stops lies on or above the go CDF."""

from dataclasses import replace
from math import exp, nan, sqrt
from typing import Literal

import numpy as np

from chronofit.arrays import Floats
from chronofit.errors import Refusal
from chronofit.figures import GO_COLOUR, Axis, Figure, Layer, layer
from chronofit.fitting.inference import LEVEL, Mean, holm
from chronofit.fitting.times import require_variation, vary
from chronofit.jit import kernel
from chronofit.monitor import Monitor
from chronofit.results import Finding, Section, Test
from chronofit.stopping.plots import CUMULATIVE, cdf_steps, rt_axis, share_below
from chronofit.stopping.study import DelaySettings, Person, Study, levels_of, prepare
from chronofit.trials.table import Trials
from chronofit.words import count, listed, p_value

TOPIC, TEST = "Race check", "race-inequality"
FEWEST_GO, FEWEST_FAILED = 20, 3
LARGEST_EXACT = 5_000_000
QUANTILES = np.arange(1, 100) / 100
DECILES = slice(9, None, 10)
_TITLE = "Go and failed-stop CDFs"
_SHADE = "Violation"


@kernel
def _exact_p(m: int, n: int, excess: float) -> float:
    """P(sup F_m - F_n >= excess) for samples of one distribution, by counting lattice paths."""
    reached = np.zeros(n + 1)
    for i in range(1, m + 1):
        for j in range(n + 1):
            if i / m - j / n >= excess - 1e-12:
                reached[j] = 1.0
            else:
                reached[j] = (i * reached[j] + (j * reached[j - 1] if j else 0.0)) / (i + j)
    return float(reached[n])


def smirnov_test(go_ms: Floats, failed_ms: Floats) -> tuple[float, float]:
    """The most by which the go CDF exceeds the failed-stop CDF, and its one-sided p."""
    excess = max(0.0, float((share_below(go_ms, go_ms) - share_below(failed_ms, go_ms)).max()))
    m, n = len(go_ms), len(failed_ms)
    if excess == 0:
        return 0.0, 1.0
    if m * n <= LARGEST_EXACT:
        return excess, _exact_p(m, n, excess)
    z = excess * sqrt(m * n / (m + n))
    # Hodges (1958), equation 5.3.
    return excess, exp(-2 * z**2 - 2 * z * (max(m, n) + 2 * min(m, n)) / sqrt(9 * m * n * (m + n)))


def check_race(trials: Trials, settings: DelaySettings, monitor: Monitor) -> None:
    study = prepare(trials, "stop", settings)
    people = study.people.values()
    cells = [(one, level) for one in people for level in _testable(one)]
    raw = list(monitor.part(0.3).map(lambda c: smirnov_test(c[0].go_ms, c[0].at(c[1])), cells))
    adjusted = holm(np.array([p for _, p in raw]))
    results = {cell: (*own, float(p)) for cell, own, p in zip(cells, raw, adjusted, strict=True)}

    def check(person: Person, _: np.random.Generator) -> tuple[Section, tuple[Person, bool]]:
        if len(person.go_ms) < FEWEST_GO or not len(person.rt_ms):
            raise Refusal(
                f"The race check needs at least {FEWEST_GO} go responses and a failed stop. "
                f"There are {len(person.go_ms)} and {len(person.rt_ms)}."
            )
        require_variation(person.go_ms, "go RTs")
        own = {level: results[person, level] for level in _testable(person)}
        violated = any(p < LEVEL for *_, p in own.values())
        return _person_section(study, person, own, len(cells)), (person, violated)

    checked = monitor.part(0.7).each(TOPIC, check, study.people)
    monitor.publish(_group_section(study, checked))


def _testable(person: Person) -> list[int]:
    enough = len(person.go_ms) >= FEWEST_GO and vary(person.go_ms)
    return [level for level in person.levels if enough and len(person.at(level)) >= FEWEST_FAILED]


def _person_section(
    study: Study, person: Person, own: dict[int, tuple[float, float, float]], tests: int
) -> Section:
    names, labels = study.delays.names, study.delays.labels
    alone = dict(zip(own, holm(np.array([p for _, p, _ in own.values()])), strict=True))
    rows, details = [], []
    for level in person.levels:
        excess, raw, p = own.get(level, (nan, nan, nan))
        verdict = "not violated" if level in own else f"fewer than {FEWEST_FAILED} failed stops"
        if alone.get(level, 1) < LEVEL:
            verdict = "violated" if p < LEVEL else "suspect"
        rows.append(Test(TEST, verdict, names[level], excess, p=p))
        details.append(
            {"condition": names[level], "go": len(person.go_ms)}
            | {"failed_stops": len(person.at(level)), "excess": excess, "p_uncorrected": raw}
            | {"p_within_participant": alone.get(level, nan), "p_over_all_tests": p}
        )

    def where(verdict: str) -> str:
        pairs = zip(person.levels, rows, strict=True)
        return listed(labels[level] for level, row in pairs if row.verdict == verdict)

    means = (
        f"Failed stops average {person.rt_ms.mean():.0f} ms and go responses "
        f"{person.go_ms.mean():.0f} ms. One-sided Smirnov tests, corrected for the "
        f"study's {count(tests, 'test')}."
    )
    if where("violated"):
        finding = Finding(f"The race inequality is violated ({where('violated')}).", means, "doubt")
    elif where("suspect"):
        why = " It is significant within this participant, but not after that correction."
        finding = Finding(f"The race inequality is in doubt ({where('suspect')}).", means + why)
    elif own:
        finding = Finding("No significant violation of the race inequality.", means)
    else:
        why = f"A test needs {FEWEST_FAILED} failed stops at one delay."
        finding = Finding("Too few failed stops to test the race inequality.", why, "doubt")
    figure = _person_figure(person, labels)
    return Section(
        TOPIC, findings=[finding], figures=[figure], tests=rows, tables={"race_tests": details}
    )


def _person_figure(person: Person, labels: list[str]) -> Figure:
    go = cdf_steps("Go", person.go_ms, GO_COLOUR)
    failed = [
        cdf_steps(f"{labels[level]} (n = {len(person.at(level))})", person.at(level), level)
        for level in person.levels
    ]
    layers = [go, *failed]
    if tested := _testable(person):
        x = np.unique(np.concatenate([go.x, *(curve.x for curve in failed)]))
        lowest = np.min([share_below(person.at(level), x) for level in tested], axis=0)
        upper = share_below(person.go_ms, x)
        lower, upper = (np.repeat(y, 2)[:-1] for y in (lowest, upper))
        layers.append(_shade(np.repeat(x, 2)[1:], lower, upper))
    return Figure("race_cdfs", _TITLE, rt_axis(person.go_ms, person.rt_ms), CUMULATIVE, (*layers,))


def _shade(x: Floats, lowest: Floats, go: Floats) -> Layer:
    near = np.convolve(lowest < go, [1, 1, 1])[1:-1] > 0
    lower = np.where(near, np.minimum(lowest, go), nan)
    needed = near | np.r_[False, near[:-1]]
    interval = lower[needed], go[needed]
    return layer("band", _SHADE, x[needed], go[needed], "alert", interval=interval)


def _group_excess(people: list[Person], level: int) -> tuple[Floats, Floats, int]:
    """The mean of go CDF minus failed-stop CDF at each person's own go quantiles, and its SE.

    People count by their failed stops. The SE is that between people, and never less than
    chance alone would give, since a few failed stops can agree by luck.
    """
    own = [(one.go_ms, one.at(level)) for one in people if level in one.levels]
    points = [np.quantile(go, QUANTILES) for go, _ in own]
    excess = np.array(
        [share_below(go, x) - share_below(bad, x) for (go, bad), x in zip(own, points, strict=True)]
    )
    sizes = np.array([(len(go), len(bad)) for go, bad in own])
    weights = sizes[:, 1] / sizes[:, 1].sum()
    mean = weights @ excess
    between = weights**2 @ (excess - mean) ** 2 * len(own) / max(1, len(own) - 1)
    chance = QUANTILES * (1 - QUANTILES) * (weights**2 @ (1 / sizes).sum(axis=1))
    return mean, np.sqrt(np.maximum(between, chance)), len(own)


def _group_section(study: Study, checked: dict[str, tuple[Person, bool]]) -> Section:
    people = [person for person, _ in checked.values()]
    labels = study.delays.labels
    x = np.mean([np.quantile(one.go_ms, QUANTILES) for one in people], axis=0)
    curves, gaps, rows, lowest = [layer("line", "Go", x, QUANTILES)], [], {}, QUANTILES
    for level in levels_of(people):
        excess, se, number = _group_excess(people, level)
        curves.append(layer("line", labels[level], x, QUANTILES - excess, level))
        lowest = np.minimum(lowest, QUANTILES - excess)
        each = [Mean(*pair, number - 1) for pair in zip(excess[DECILES], se[DECILES], strict=True)]
        worst = max(each, key=lambda mean: mean.t)
        p = np.minimum(1, len(each) * worst.p_above)
        rows[level] = Test(TEST, "", study.delays.names[level], worst.t, worst.df, p=p)
        interval = np.array([mean.interval for mean in each]).T
        places = QUANTILES[DECILES] + 0.008 * (level - len(labels) / 2)
        gaps.append(
            layer("points", labels[level], places, excess[DECILES], level, interval=(*interval,))
        )
    for level, p in zip(rows, holm(np.array([row.p for row in rows.values()])), strict=True):
        verdict = "violated" if p < LEVEL else "not violated" if p >= LEVEL else "too few people"
        rows[level] = replace(rows[level], verdict=verdict, p=float(p))
    finding = _group_finding(study, rows, checked)
    least = min((row.p for row in rows.values() if row.p == row.p), default=nan)
    figures = [
        Figure(
            "race_cdfs",
            _TITLE,
            Axis("Response time, by mean go quantile", "ms"),
            CUMULATIVE,
            (*curves, _shade(x, lowest, QUANTILES)),
        ),
        Figure(
            "race_excess",
            "Above zero is a violation (95% intervals)",
            Axis("Each participant's go quantile"),
            Axis("Go CDF minus failed-stop CDF"),
            (layer("horizontal", "", nan, 0, "faint"), *gaps),
        ),
    ]
    tests = [Test(TEST, finding.headline, p=least), *rows.values()]
    return Section(TOPIC, findings=[finding], figures=figures, tests=tests)


def _group_finding(
    study: Study, rows: dict[int, Test], checked: dict[str, tuple[Person, bool]]
) -> Finding:
    violators = [name for name, (_, violated) in checked.items() if violated]
    slow = sum(one.rt_ms.mean() >= one.go_ms.mean() for one, _ in checked.values())
    detail = (
        f"{len(violators)} of {count(len(checked), 'participant')} violate it on their own"
        f"{f' ({listed(violators)})' if violators else ''}; for {slow}, failed stops are on "
        f"average no faster than go responses."
    )
    labels = study.delays.labels
    if bad := [f"{labels[at]} ({p_value(row.p)})" for at, row in rows.items() if row.p < LEVEL]:
        where = (
            f"Failed stops are slower than an independent race allows at these delays: "
            f"{listed(bad)}. SSRT estimates that assume such a race are in doubt. "
        )
        return Finding("The race inequality is violated in the group.", where + detail, "doubt")
    if all(np.isnan(row.p) for row in rows.values()):
        tone: Literal["plain", "doubt"] = "doubt" if violators else "plain"
        return Finding("A group test needs two participants or more.", detail, tone)
    if violators:
        who = count(len(violators), "participant")
        headline = f"The race inequality is violated in {who}, but not significantly in the group."
        return Finding(headline, detail, "doubt")
    return Finding("The group shows no significant violation of the race inequality.", detail)
