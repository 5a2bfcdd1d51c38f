"""Estimates in words and figures, and their means over the group. For any family."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import isnan, nan

import numpy as np

from chronofit.analyses.fit.small_tables import UNKNOWN
from chronofit.core.figures import Axis, Colour, Figure, layer
from chronofit.core.words import count, listed, sentence
from chronofit.designs.parameters import Parameter
from chronofit.inference.fitted import FIXED, NOT_DETERMINED, POORLY_DETERMINED
from chronofit.inference.left_out import LEFT_OUT, by_flag, is_left_out
from chronofit.inference.statistics import mean_of
from chronofit.results import Estimate, Finding

MOST_WORDED = 6
MOST_UNKNOWN = 0.5
"""If more of the group than this has no value, those who have one are no fair sample."""


def group_estimates(
    people: Iterable[Sequence[Estimate]], most_unknown: float = MOST_UNKNOWN
) -> list[Estimate]:
    """The mean over participants of each estimate, with a t interval. See also `left_out`."""
    found: dict[str, dict[str, list[Estimate]]] = defaultdict(lambda: defaultdict(list))
    for estimates in people:
        for item in estimates:
            found[item.parameter][item.condition].append(item)
    return [
        _mean(items, most_unknown) for conditions in found.values() for items in conditions.values()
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


def in_words(estimates: Sequence[Estimate]) -> str:
    """'a = 1.56; v = 0.127 (hard), 3.08 (easy); w = 0.5 (fixed).' What is held at 0 is off."""
    phrases = []
    for name in dict.fromkeys(item.parameter for item in estimates):
        own = [item for item in estimates if item.parameter == name]
        if all(FIXED in item.flags and item.estimate == 0 for item in own):
            continue
        if all(isnan(item.estimate) for item in own):
            phrases.append(f"{name} unknown")
            continue
        values = []
        for item in own[:MOST_WORDED]:
            lost = [
                flag.partition(UNKNOWN)[0] + " unknown" for flag in item.flags if UNKNOWN in flag
            ]
            notes = ", ".join(filter(None, [item.condition, FIXED * (FIXED in item.flags), *lost]))
            number = format(item.estimate, ",.0f" if abs(item.estimate) > 999 else ".3g")
            number += f" {item.unit}" * (item.unit in ("s", "ms"))
            if isnan(item.estimate):
                number, notes = "unknown", item.condition
            values.append(f"{number} ({notes})" if notes else number)
        phrases.append(f"{name} = {', '.join(values)}{', …' * (len(own) > MOST_WORDED)}")
    return "; ".join(phrases) + "."


def doubts(estimates: Sequence[Estimate], flags: Sequence[str]) -> list[Finding]:
    """What a reader should know before using one participant's estimates."""
    found = []
    if whole := [flag for flag in flags if flag != NOT_DETERMINED]:
        found.append(Finding("Treat this fit with care.", sentence(whole), "doubt"))
    for flag in (NOT_DETERMINED, POORLY_DETERMINED):
        if names := dict.fromkeys(item.parameter for item in estimates if flag in item.flags):
            advice = "Hold a parameter, let fewer vary, or use more trials."
            found.append(Finding(f"{flag.capitalize()}: {listed(names)}.", advice, "doubt"))
    return found


def without_means(means: Sequence[Estimate]) -> list[Finding]:
    names = dict.fromkeys(item.parameter for item in means if isnan(item.estimate))
    advice = "Too few participants' data settle these. Hold some of them, or use more trials."
    return [Finding(f"No group mean: {listed(names)}.", advice, "doubt")] * bool(names)


def group_doubts(flags: Mapping[str, Sequence[str]], unfitted: int) -> list[Finding]:
    """`flags` has an entry for each participant who is in the means."""
    findings = []
    if unfitted:
        headline = f"{count(unfitted, 'participant')} could not be fitted."
        findings.append(Finding(headline, "Each one's page says why.", "doubt"))
    if doubtful := sum(map(bool, flags.values())):
        headline = f"The means include {count(doubtful, 'flagged participant')}."
        findings.append(Finding(headline, by_flag(flags, most=6), "doubt"))
    return findings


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
        own = [item for item in estimates if item.parameter == parameter.name]
        if all(FIXED in item.flags or isnan(item.estimate) for item in own):
            continue
        place = {item.condition: index for index, item in enumerate(own)}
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
                    for item in own
                    if order.get(item.condition) == colour
                ]
            ).T
            ink: Colour = "ink" if colour is None else colour
            layers.append(layer("points", label, x, y, ink, interval=(lower, upper)))
        figures.append(
            Figure(
                f"parameter_{parameter.name}",
                parameter.title,
                Axis("Condition", ticks=tuple(name or "all" for name in place)),
                Axis(parameter.name, parameter.unit),
                tuple(layers),
            )
        )
    return figures
