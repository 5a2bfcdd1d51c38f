"""The race inequality: at every delay, the CDF of failed stops lies on or above the go CDF.

These are each participant's tests. `race_group` has the group's.
"""

from dataclasses import replace
from math import exp, nan, sqrt

import numpy as np

from chronofit.analyses.stopping.race_group import CDFS, TEST, TOPIC, UNDETECTED, group_section
from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.figures import GO_COLOUR, Figure, ordered_colours
from chronofit.core.jit import kernel
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, listed
from chronofit.inference.statistics import LEVEL, holm
from chronofit.results import Finding, Section, Test
from chronofit.tasks.stop_signal.plots import (
    CUMULATIVE,
    cdf_steps,
    rt_axis,
    share_below,
    violation_band,
)
from chronofit.tasks.stop_signal.study import DelaySettings, Person, Study, prepare
from chronofit.tasks.times import require_variation, vary
from chronofit.trials.table import Trials

FEWEST_GO, FEWEST_FAILED = 20, 3
LARGEST_EXACT = 5_000_000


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
    results = {cell: (*test, float(p)) for cell, test, p in zip(cells, raw, adjusted, strict=True)}

    def check(person: Person, _: np.random.Generator) -> tuple[Section, tuple[Finding, bool]]:
        if len(person.go_ms) < FEWEST_GO or not len(person.rt_ms):
            raise Refusal(
                f"The race check needs at least {FEWEST_GO} go responses and a failed stop. "
                f"There are {len(person.go_ms)} and {len(person.rt_ms)}."
            )
        require_variation(person.go_ms, "go RTs")
        by_level = {level: results[person, level] for level in _testable(person)}
        violated = any(p < LEVEL for *_, p in by_level.values())
        section = _person_section(study, person, by_level, len(cells))
        return section, (section.findings[0], violated)

    checked = monitor.part(0.7).each(TOPIC, check, study.people)
    violators = [name for name, (_, violated) in checked.items() if violated]
    group = group_section(study, {name: study.people[name] for name in checked}, violators)
    if len(checked) == 1:
        ((finding, _),) = checked.values()
        tests = [Test(TEST, finding.headline)]
        group = replace(group, findings=[finding], figures=group.figures[:1], tests=tests)
    monitor.publish(group)


def _testable(person: Person) -> list[int]:
    """The levels with enough failed stops for a test."""
    enough = len(person.go_ms) >= FEWEST_GO and vary(person.go_ms)
    return [level for level in person.levels if enough and len(person.at(level)) >= FEWEST_FAILED]


def _person_section(
    study: Study, person: Person, by_level: dict[int, tuple[float, float, float]], tests: int
) -> Section:
    """`by_level` has the excess, its p, and that p corrected for all of the study's `tests`."""
    names, labels = study.delays.names, study.delays.labels
    alone = dict(zip(by_level, holm(np.array([p for _, p, _ in by_level.values()])), strict=True))
    rows, details = [], []
    for level in person.levels:
        excess, raw, p = by_level.get(level, (nan, nan, nan))
        verdict = UNDETECTED if level in by_level else f"fewer than {FEWEST_FAILED} failed stops"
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
        f"{person.go_ms.mean():.0f} ms."
    )
    corrected = f"correcting for the study's {count(tests, 'one-sided Smirnov test')}"
    if where("violated"):
        headline = f"The race inequality is violated ({where('violated')})."
        finding = Finding(headline, f"{means} That holds after {corrected}.", "doubt")
    elif where("suspect"):
        why = f"It is significant within this participant, but not after {corrected}."
        finding = Finding(
            f"The race inequality is in doubt ({where('suspect')}).", f"{means} {why}"
        )
    elif by_level:
        why = "One participant's failed stops are too few to rule one out."
        finding = Finding("No violation of the race inequality was detected.", f"{means} {why}")
    else:
        why = f"A test needs {FEWEST_FAILED} failed stops at one delay."
        finding = Finding("Too few failed stops to test the race inequality.", why, "doubt")
    figure = _person_figure(person, labels)
    return Section(
        TOPIC, findings=[finding], figures=[figure], tests=rows, tables={"race_tests": details}
    )


def _person_figure(person: Person, labels: list[str]) -> Figure:
    colours = ordered_colours(len(labels))
    go = cdf_steps("Go", person.go_ms, GO_COLOUR)
    failed = [
        cdf_steps(
            f"{labels[level]} (n = {len(person.at(level))})", person.at(level), colours[level]
        )
        for level in person.levels
    ]
    layers = [go, *failed]
    if tested := _testable(person):
        x = np.unique(np.concatenate([go.x, *(curve.x for curve in failed)]))
        lowest = np.min([share_below(person.at(level), x) for level in tested], axis=0)
        upper = share_below(person.go_ms, x)
        lower, upper = (np.repeat(y, 2)[:-1] for y in (lowest, upper))
        layers.append(violation_band(np.repeat(x, 2)[1:], lower, upper))
    return Figure(*CDFS, rt_axis(person.go_ms, person.rt_ms), CUMULATIVE, (*layers,))
