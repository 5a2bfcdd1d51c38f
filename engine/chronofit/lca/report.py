"""What the fits say, and what they keep back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import isnan, nan
from typing import Self, TypeVar

import numpy as np

from chronofit.arrays import Floats
from chronofit.figures import Figure, Layer
from chronofit.fitting.fitted import FIXED, NOT_DETERMINED, POORLY_DETERMINED, Fitted
from chronofit.fitting.people import Intervals, Person, Report, fit_people
from chronofit.monitor import Monitor
from chronofit.results import GROUP, Estimate, Finding, Fit, Section

Item = TypeVar("Item")

LAMBDA = "lambda"
LAMBDA_TITLE = "Leak minus inhibition"
TRADED = ("inputs", "leak", "inhibition", "threshold", "noise")
"""These make up for one another, so that a vague estimate is only where the search stopped."""
LEAK, INHIBITION, NEITHER = "leak dominates", "inhibition dominates", "the sign is not determined"


@dataclass(frozen=True, eq=False)
class Cautious(Fitted):
    """A fit that prints no vague value of a parameter that trades off, and no vague sign."""

    noise: float = 0.0

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        return cls(**{item.name: getattr(fitted, item.name) for item in fields(fitted)})

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        return tuple(map(self._kept_back, super().estimates))

    @cached_property
    def fit(self) -> Fit:
        return replace(super().fit, noise=self.noise)

    def _kept_back(self, item: Estimate) -> Estimate:
        unsigned = item.parameter == LAMBDA and dominance(item.lower, item.upper) == NEITHER
        if POORLY_DETERMINED not in item.flags or not (unsigned or item.parameter in TRADED):
            return item
        flags = (NOT_DETERMINED, *self.flags)
        return replace(item, estimate=nan, se=nan, lower=nan, upper=nan, flags=flags)


def dominance(lower: float, upper: float) -> str:
    return LEAK if lower > 0 else INHIBITION if upper < 0 else NEITHER


def verdicts(estimates: Sequence[Estimate], caveats: Mapping[str, str]) -> list[Finding]:
    """On each fitted lambda, by its interval. `caveats` adds a sentence to a verdict."""
    found = []
    for item in estimates:
        if item.parameter == LAMBDA and FIXED not in item.flags:
            verdict = dominance(item.lower, item.upper)
            headline = "Neither leak nor inhibition is shown to dominate"
            headline = headline if verdict == NEITHER else verdict.capitalize()
            numbers = (
                f"Leak minus inhibition is {item.estimate:.3g} per s "
                f"(95% interval {item.lower:.3g} to {item.upper:.3g})."
            )
            numbers = "" if isnan(item.estimate + item.lower) else numbers
            where = f" ({item.condition})" if item.condition else ""
            detail = f"{numbers} {caveats.get(verdict, '')}".strip()
            found.append(Finding(f"{headline}{where}.", detail))
    return found


def averaged(people: Sequence[Sequence[Figure]]) -> list[Figure]:
    """The mean of figures whose layers match point for point, over those who have each point."""
    return [
        replace(
            own[0], layers=tuple(map(_mean_layer, zip(*(it.layers for it in own), strict=True)))
        )
        for own in zip(*people, strict=True)
    ]


def _mean_layer(layers: Sequence[Layer]) -> Layer:
    def mean(parts: list[Floats]) -> Floats:
        known = np.isfinite(parts).sum(axis=0)
        return np.asarray(np.nansum(parts, axis=0) / np.where(known, known, nan))

    x, y = mean([item.x for item in layers]), mean([item.y for item in layers])
    return replace(layers[0], x=x, y=y, lower=None, upper=None)


def fit_everyone(
    topic: str,
    note: Finding,
    fit_one: Callable[[Item], Person],
    people: Mapping[str, Item],
    monitor: Monitor,
    intervals: Intervals,
    resamples: int,
    conclude: Callable[[Section], Section] = lambda section: section,
) -> dict[str, Person]:
    """`conclude` adds verdicts to each page of the topic, from the estimates that it then has."""

    def figures(found: Sequence[Person]) -> Sequence[Figure]:
        return averaged([person.section.figures for person in found])

    latest: list[Finding] = []

    def publish(section: Section) -> None:
        if section.topic == topic and section.estimates:
            section = conclude(section)
            latest[:] = section.findings
        elif section.topic == topic and section.participant == GROUP:
            section = replace(section, findings=list(latest))  # A group of one.
        monitor.on_section(section)

    report, watched = Report(topic, figures, [note]), replace(monitor, on_section=publish)
    return fit_people(report, fit_one, people, watched, intervals, resamples)
