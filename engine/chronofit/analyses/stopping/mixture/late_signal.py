"""The late-ignore-signal hypothesis: the later the signal, the fewer responses it affects.

A falling pi under MMS does not show that. MMS's shift grows with the delay, so a signal that costs
the same at every delay forces its pi down. The conclusion therefore needs pi to fall under the
constant shift too, and takes the larger of the two p values (an intersection-union test).
"""

from collections.abc import Mapping
from math import inf, isnan, nan

from chronofit.core.words import listed, p_value
from chronofit.inference.statistics import LEVEL, Mean
from chronofit.models.mixture.settings import NAMES
from chronofit.results import Finding, Test

TEST = "late-ignore-signal"
MODELS = ("mms", "constant")


def _statistic(slope: Mean) -> str:
    name = "z" if slope.df == inf else f"t({slope.df:.0f})"
    return f"{name} = {slope.t:.2f}"


def _row(verdict: str, slope: Mean, condition: str = "") -> Test:
    df = nan if slope.df == inf else slope.df
    return Test(TEST, verdict, condition, slope.t, df, p=1 - slope.p_above)


def under_model(model: str, slope: Mean) -> Test:
    """The one-sided test of one model's slope of pi, which is no conclusion."""
    course = "falls with the delay" if 1 - slope.p_above < LEVEL else "is not shown to fall"
    if isnan(slope.p_above):
        course = "has no slope that could be tested"
    return _row(f"If {NAMES[model]} is right, its pi {course}.", slope, model)


def conclusion(slopes: Mapping[str, Mean]) -> tuple[Test, Finding]:
    """From the test of pi's slope under each of `MODELS`."""
    if unknown := [NAMES[model] for model in MODELS if isnan(slopes[model].p_above)]:
        verdict = "The late-ignore-signal hypothesis cannot be tested."
        why = f"These data do not determine how pi changes with the delay under {listed(unknown)}."
        return Test(TEST, verdict), Finding(verdict, why)
    weakest = min(slopes.values(), key=lambda slope: slope.p_above)
    p = 1 - weakest.p_above
    each = listed(f"{NAMES[model]} ({_statistic(slopes[model])})" for model in MODELS)
    if p < LEVEL:
        verdict = "Late-ignore-signal hypothesis supported: later signals affect fewer responses."
        detail = f"Their share, pi, falls under both {each}; {p_value(p)}."
    else:
        verdict = "These data do not show that later ignore signals affect fewer responses."
        detail = f"Their share, pi, would have to fall under both {each}; {p_value(p)}."
    return _row(verdict, weakest), Finding(verdict, detail)
