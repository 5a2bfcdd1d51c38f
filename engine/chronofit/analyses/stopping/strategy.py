"""Selective-stopping strategies (Bissett & Logan, 2014), from two Bayesian t tests a person."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from math import exp, log, nan

import numpy as np

from chronofit.analyses.fit.summary import doubts
from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.figures import GO_COLOUR, IGNORE_COLOUR, STOP_COLOUR, Axis, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, interval_text, listed, number_text
from chronofit.inference.statistics import difference, t_test_log_bf10
from chronofit.results import Estimate, Finding, Section, SmallTable, Test
from chronofit.settings import Settings, setting
from chronofit.tasks.stop_signal.plots import CUMULATIVE, cdf_steps, rt_axis
from chronofit.tasks.stop_signal.study import usable
from chronofit.tasks.times import EXTREME, extreme, extreme_finding, require_variation
from chronofit.trials.table import TRIAL_TYPES, Trials

TOPIC = "Strategy"
FEWEST = 5
WEAK = 3.0
STRATEGIES = {
    (True, False): "independent discriminate-then-stop",
    (True, True): "stop-then-discriminate",
    (False, True): "dependent discriminate-then-stop",
    (False, False): "unclassified",
}
"""By whether failed stops are faster than go responses, and whether ignore responses are slower."""
_DIFFERENCES = "Go minus failed stop", "Ignore minus go"


@dataclass(frozen=True)
class StrategySettings(Settings):
    prior_scale: float = setting(
        1.0, "Prior scale", "Of the Cauchy prior on the effect size.", low=0.01, high=10
    )
    evidence: float = setting(
        1.0, "Bayes factor needed", "A difference counts if BF10 exceeds this.", low=0.01, high=1000
    )


@dataclass(frozen=True)
class _Classified:
    strategy: str
    weak: bool
    flags: tuple[str, ...]
    faster_ms: float
    slower_ms: float


def _person(
    settings: StrategySettings, samples: list[Floats], _: np.random.Generator
) -> tuple[Section, _Classified]:
    go, failed, ignore = samples
    if min(map(len, samples)) < FEWEST:
        raise Refusal(
            f"A strategy needs {FEWEST} each of correct go responses, failed stops and correct "
            f"ignore responses. There are {listed(map(len, samples))}."
        )
    require_variation(go, "go RTs")
    flags = (EXTREME,) if extreme(*samples) else ()
    tests, estimates, holds, weak = [], [], [], False
    for name, parameter, first, second in (
        ("failed-stop-faster", "go_minus_failed_stop", go, failed),
        ("ignore-slower", "ignore_minus_go", ignore, go),
    ):
        gap = difference(first, second, pooled=True)
        log_bf10 = t_test_log_bf10(gap.t, len(first), len(second), settings.prior_scale)
        holds.append(gap.t > 0 and log_bf10 > log(settings.evidence))
        weak |= abs(log_bf10) < log(WEAK)
        verdict = "yes" if holds[-1] else "no"
        tests.append(Test(name, verdict, "", gap.t, gap.df, nan, gap.p, exp(-log_bf10)))
        estimates.append(
            Estimate("strategy", parameter, gap.estimate, "", gap.se, *gap.interval, "ms", flags)
        )
    strategy = STRATEGIES[holds[0], holds[1]]
    outcome = _Classified(strategy, weak, flags, *(item.estimate for item in estimates))
    findings = [Finding(f"This participant's class is {strategy}.")]
    rows = [
        (
            title,
            number_text(it.estimate, 100),
            interval_text(it.lower, it.upper, 100),
            "< 0.001" if test.bf01 < 0.001 else number_text(test.bf01),
        )
        for title, it, test in zip(_DIFFERENCES, estimates, tests, strict=True)
    ]
    table = SmallTable("Differences in mean RT", ("Difference", "ms", "95% CI", "BF01"), rows)
    if weak:
        why = f"A Bayes factor lies between 1/{WEAK:g} and {WEAK:g}."
        findings.append(Finding("The evidence for this class is weak.", why, "doubt"))
    findings += doubts((), flags)
    curves = (
        cdf_steps("Go", go, GO_COLOUR),
        cdf_steps("Failed stop", failed, STOP_COLOUR),
        cdf_steps("Ignore", ignore, IGNORE_COLOUR),
    )
    figure = Figure("strategy_cdfs", "CDFs by trial type", rt_axis(*samples), CUMULATIVE, curves)
    row: dict[str, object] = {
        "strategy": strategy,
        "flags": "; ".join(("weak evidence", *flags) if weak else flags),
    }
    row |= {
        f"{kind}_responses": len(sample) for kind, sample in zip(TRIAL_TYPES, samples, strict=True)
    }
    tests.insert(0, Test("strategy", strategy))
    section = Section(TOPIC, "", findings, [figure], estimates, (), tests, {"strategies": [row]})
    return replace(section, small_tables=[table]), outcome


def classify(trials: Trials, settings: StrategySettings, monitor: Monitor) -> None:
    rt_ms, used = trials.numbers("rt_ms"), usable(trials, errors=False, delays=False)
    kinds = [used & trials.of_type(kind) for kind in TRIAL_TYPES]
    samples = {
        name: [rt_ms[rows[kind[rows]]] for kind in kinds] for name, rows in trials.people.items()
    }
    people = monitor.each(TOPIC, partial(_person, settings), samples)
    tally = Counter(person.strategy for person in people.values()).most_common()
    absent, weak = len(samples) - len(people), sum(person.weak for person in people.values())
    notes = {
        f"For {weak} a Bayes factor lies between 1/{WEAK:g} and {WEAK:g}, so the class is "
        "uncertain.": weak,
        "'Dependent' rests on not finding a difference, which few failed stops also cause.": (
            STRATEGIES[False, True] in dict(tally)
        ),
        f"{absent} could not be analysed.": absent,
    }
    commonest = [name for name, number in tally if number == tally[0][1]]
    headline = f"The commonest class is {commonest[0]}."
    if len(commonest) > 1:
        headline = f"The commonest classes are {listed(commonest)}."
    rows = [(name.capitalize(), f"{number:,}") for name, number in tally]
    caption = f"The strategies of {count(len(people), 'participant')}"
    table = SmallTable(caption, ("Strategy", "Participants"), rows)
    detail = " ".join(note for note, applies in notes.items() if applies)
    findings = [Finding(headline, detail)]
    findings += extreme_finding([name for name, person in people.items() if person.flags])
    layers = [layer("horizontal", "", nan, 0, "faint"), layer("vertical", "", 0, nan, "faint")]
    for colour, strategy in enumerate(STRATEGIES.values()):
        if members := {name: it for name, it in people.items() if it.strategy == strategy}:
            x, y = zip(*((it.faster_ms, it.slower_ms) for it in members.values()), strict=True)
            layers.append(
                layer("points", strategy.capitalize(), x, y, colour, names=tuple(members))
            )
    axes = Axis("Go minus failed-stop RT", "ms"), Axis("Ignore minus go RT", "ms")
    figure = Figure("strategies", "Each participant's two differences", *axes, tuple(layers))
    monitor.publish(Section(TOPIC, findings=findings, figures=[figure], small_tables=[table]))
