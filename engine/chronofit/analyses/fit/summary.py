"""Estimates in words and figures, and their means over the group. For any family."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import isnan, nan

import numpy as np

from chronofit.analyses.fit.small_tables import UNKNOWN
from chronofit.core.figures import Axis, Colour, Figure, layer
from chronofit.core.words import count, listed, sentence
from chronofit.designs.parameters import Parameter
from chronofit.inference.checks import GROUP_MISSED
from chronofit.inference.fitted import (
    FEW_TRIALS,
    FIXED,
    NOT_CONVERGED,
    NOT_DETERMINED,
    POORLY_DETERMINED,
)
from chronofit.inference.left_out import LEFT_OUT, is_left_out
from chronofit.inference.statistics import mean_of
from chronofit.results import Estimate, Finding

MOST_NAMED = 4
MOST_UNKNOWN = 0.5
"""If more of the group than this has no value, those who have one are no fair sample."""
FEWER_PARAMETERS = "Hold a parameter, let fewer vary, or use more trials."
_ADVICE = {
    "ignores a large effect": "Let a parameter vary with that column, or split the data by it.",
    "the model misses": "Look at the plots, and try a model that lets more vary, or a rival.",
    "rest on the times' shape": "Interpret single parameters with care, since they trade off.",
    "accuracy is below chance": "Check how accuracy was read, under Columns.",
    "no better than chance": "Consider excluding those who guessed.",
    "without a deadline": "Give the deadline, under Columns.",
    "of trials are fitted as": "Look for stray responses under Screening.",
    "implausibly": "Look for stray responses under Screening, or for mixed conditions.",
    "fewer than": "Pool conditions, or report the group's values alone.",
    POORLY_DETERMINED: FEWER_PARAMETERS,
    NOT_CONVERGED: FEWER_PARAMETERS,
    FEW_TRIALS: FEWER_PARAMETERS,
}
"""By the words of a flag. The first that matches applies."""


def group_estimates(
    people: Iterable[Sequence[Estimate]], most_unknown: float = MOST_UNKNOWN
) -> list[Estimate]:
    """The mean over participants of each estimate, with a t interval. See also `left_out`."""
    alike: dict[str, dict[str, list[Estimate]]] = defaultdict(lambda: defaultdict(list))
    for estimates in people:
        for item in estimates:
            alike[item.parameter][item.condition].append(item)
    return [
        _mean(items, most_unknown) for conditions in alike.values() for items in conditions.values()
    ]


def _mean(items: Sequence[Estimate], most_unknown: float) -> Estimate:
    first, used = items[0], [item for item in items if not is_left_out(item)]
    names, values = (first.model, first.parameter), np.array([item.estimate for item in used])
    if used and all(FIXED in item.flags for item in used) and np.ptp(values) == 0:
        return used[0]
    mean = mean_of(values[:0] if np.isnan(values).sum() > most_unknown * len(used) else values)
    flagged = used or items
    tally = Counter(flag for item in flagged for flag in item.flags)
    flags = tuple(
        f"{number} of {len(flagged)}{UNKNOWN if flag == NOT_DETERMINED else ': '}{flag}"
        for flag, number in tally.items()
    )
    if len(flagged) < len(items):
        flags = (f"{len(items) - len(used)} of {len(items)}: {LEFT_OUT}", *flags)
    # People who all stopped at one bound say nothing about how far off it the mean may be.
    se, lower, upper = (mean.se, *mean.interval) if mean.se else (nan,) * 3
    return Estimate(
        *names, mean.estimate, first.condition, se, lower, upper, first.unit, flags,
        coefficient=first.coefficient,
    )  # fmt: skip


def within_range(means: Sequence[Estimate], parameters: Sequence[Parameter]) -> list[Estimate]:
    """A t interval knows nothing of a parameter's range, and could give a negative share."""
    ranges = {item.name: (item.low, item.high) for item in parameters}

    def clipped(mean: Estimate) -> Estimate:
        if mean.coefficient or mean.parameter not in ranges:
            return mean
        lower, upper = np.clip([mean.lower, mean.upper], *ranges[mean.parameter]).tolist()
        return replace(mean, lower=lower, upper=upper)

    return list(map(clipped, means))


def advice(flag: str) -> str:
    return next((text for words, text in _ADVICE.items() if words in flag), "")


def doubts(estimates: Sequence[Estimate], flags: Sequence[str]) -> list[Finding]:
    """What a reader should know before using one participant's estimates."""
    findings = []
    # The group's page says what is true of everyone's trials taken together.
    if whole := [flag for flag in flags if flag not in (NOT_DETERMINED, GROUP_MISSED)]:
        findings.append(Finding("Treat this fit with care.", sentence(whole), "doubt"))
    for flag in (NOT_DETERMINED, POORLY_DETERMINED):
        if names := dict.fromkeys(item.parameter for item in estimates if flag in item.flags):
            findings.append(
                Finding(f"{flag.capitalize()}: {listed(names)}.", FEWER_PARAMETERS, "doubt")
            )
    return findings


def without_means(means: Sequence[Estimate]) -> list[Finding]:
    names = dict.fromkeys(item.parameter for item in means if isnan(item.estimate))
    if not names:
        return []
    detail = "Too few participants' data settle these. Hold some of them, or use more trials."
    return [Finding(f"No group mean: {listed(names)}.", detail, "doubt")]


def group_doubts(flags: Mapping[str, Sequence[str]], unfitted: int) -> list[Finding]:
    """A flag that most participants have is said once, with advice. The rest name their people.

    `flags` has an entry for each participant who is in the means.
    """
    findings = []
    if unfitted:
        headline = f"{count(unfitted, 'participant')} could not be fitted."
        findings.append(Finding(headline, "Each one's page says why.", "doubt"))
    tally = Counter(flag for raised in flags.values() for flag in dict.fromkeys(raised))
    common = {flag: times for flag, times in tally.items() if times > max(1, len(flags) / 2)}
    advised = set()
    for flag, times in common.items():
        whom = "every participant" if times == len(flags) else f"{times:,} of {len(flags):,}"
        headline = sentence([flag]) if flag == GROUP_MISSED else f"For {whom}: {flag}."
        findings.append(Finding(headline, "" if advice(flag) in advised else advice(flag), "doubt"))
        advised.add(advice(flag))
    rare = {name: [it for it in raised if it not in common] for name, raised in flags.items()}
    if doubtful := sum(map(bool, rare.values())):
        headline = f"The means include {count(doubtful, 'flagged participant')}."
        if common:
            headline = f"{count(doubtful, 'participant has', 'participants have')} other flags."
        commonest = max((flag for flag in tally if flag not in common), key=tally.__getitem__)
        detail = (
            f"{_whose_flags(rare)} {advice(commonest) if tally[commonest] > MOST_NAMED else ''}"
        )
        findings.append(Finding(headline, detail.strip(), "doubt"))
    return findings


def _whose_flags(flags: Mapping[str, Sequence[str]]) -> str:
    """The commonest flag first, each with its participants or, if they are many, their number."""
    clauses = []
    for flag, times in Counter(flag for raised in flags.values() for flag in raised).most_common():
        whose = count(times, "participant")
        if times <= MOST_NAMED:
            names = listed(name for name, raised in flags.items() if flag in raised)
            whose = f"{'participant' if times == 1 else 'participants'} {names}"
        clauses.append(f"{flag} ({whose})")
    return sentence(clauses)


def parameter_figures(
    parameters: Sequence[Parameter],
    estimates: Sequence[Estimate],
    people: Mapping[str, Sequence[Estimate]],
    order: Mapping[str, int],
) -> list[Figure]:
    """Each free parameter by condition, with any `people` faintly behind.

    `order` gives the colour of each condition that has one elsewhere.
    """
    figures = []
    for parameter in parameters:
        values = [item for item in estimates if item.parameter == parameter.name]
        if all(FIXED in item.flags or isnan(item.estimate) for item in values):
            continue
        place = {item.condition: index for index, item in enumerate(values)}
        layers = []
        if people:
            shifts = np.linspace(0.12, 0.3, len(people))
            dots = [
                (name, place[item.condition] + shift, item.estimate)
                for (name, items), shift in zip(people.items(), shifts, strict=True)
                for item in items
                if item.parameter == parameter.name
            ]
            names, x, y = zip(*dots, strict=True)
            layers.append(layer("points", "Participants", x, y, "faint", names=names))
        label = f"{'Mean' if people else 'Estimate'} and 95% interval"
        for colour in dict.fromkeys(order.get(name) for name in place):
            x, y, lower, upper = np.array(
                [
                    (place[item.condition], item.estimate, item.lower, item.upper)
                    for item in values
                    if order.get(item.condition) == colour
                ]
            ).T
            ink: Colour = "ink" if colour is None else colour
            layers.append(layer("points", label, x, y, ink, interval=(lower, upper)))
        figures.append(
            Figure(
                f"parameter_{parameter.name}",
                parameter.title,
                Axis("Condition" if any(place) else "", ticks=tuple(place)),
                Axis(parameter.name, parameter.unit),
                tuple(layers),
            )
        )
    return figures
