"""Fitting a model to everyone: estimates first, then the group, then the slower intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from chronofit.analyses.fit.summary import (
    MOST_UNKNOWN,
    doubts,
    group_doubts,
    group_estimates,
    in_words,
    parameter_figures,
    without_means,
)
from chronofit.core.arrays import Floats
from chronofit.core.figures import Figure
from chronofit.core.monitor import Monitor
from chronofit.core.words import count
from chronofit.designs.parameters import Parameter
from chronofit.inference.checks import GROUP_MISSED, group_missed
from chronofit.inference.fitted import POORLY_DETERMINED, Fitted, Restored, with_shared_error
from chronofit.inference.intervals import (
    Intervals,
    profile,
    profile_figures,
    profiled,
    refit,
    with_draws,
    with_profiles,
)
from chronofit.inference.left_out import (
    FAR_OUT,
    INCOMPLETE,
    Reasons,
    far_out_people,
    incomplete_people,
    left_out_finding,
    mark_left_out,
    own_finding,
)
from chronofit.inference.resampling import FEWEST_RESAMPLES, batches
from chronofit.results import GROUP, Estimate, Finding, Section, Test

Item = TypeVar("Item")

PARAMETERS = "Parameters"
PROFILES = "Profiles"
REFITS_AT_ONCE = 25


@dataclass(frozen=True, eq=False)
class Person:
    """One participant's results, and whatever the family has to add to their section."""

    estimates: Sequence[Estimate]
    flags: tuple[str, ...]
    parameters: Sequence[Parameter]
    section: Section
    fitted: Fitted | None = None
    """Absent for an estimator in closed form."""
    more: Sequence[Section] = ()
    """Pages of other topics."""

    @classmethod
    def of(cls, fitted: Fitted, section: Section) -> "Person":
        layout = fitted.likelihood.layout
        parameters = (*layout.parameters, *(item.parameter for item in layout.derived))
        section = replace(section, figures=fitted.curves, fits=[fitted.fit])
        return cls(fitted.estimates, fitted.flags, parameters, section, fitted)

    def page(self, name: str, left_out: Sequence[str] = ()) -> Section:
        """`left_out` has the reasons, if any, why they are in no result of the group."""
        trials = "".join(f" to {count(fit.n, 'trial')}" for fit in self.section.fits)
        found = [
            Finding(f"Fitted{trials}.", in_words(self.estimates)),
            *own_finding(left_out),
            *doubts(self.estimates, self.flags),
            *self.section.findings,
        ]
        estimates = mark_left_out(self.estimates, left_out)
        return replace(self.section, participant=name, findings=found, estimates=estimates)

    @property
    def doubts(self) -> list[str]:
        """The flags of the whole fit, and whether any one estimate is vague."""
        vague = any(POORLY_DETERMINED in item.flags for item in self.estimates)
        return [*self.flags, f"an estimate is {POORLY_DETERMINED}"] if vague else [*self.flags]


@dataclass(frozen=True)
class Report:
    """How a family's fits are published."""

    topic: str
    group_figures: Callable[[Sequence[Person]], Sequence[Figure]] = lambda _: ()
    notes: Sequence[Finding] = ()
    """For the group's page."""
    colours: Mapping[str, int] = field(default_factory=dict)
    """Of the conditions."""
    conclude: Callable[[Section], Section] = lambda section: section
    """Adds verdicts to a participant's page or the group's, from its estimates and tests."""
    group_tests: Callable[[Sequence[Person]], Sequence[Test]] = lambda _: ()
    most_unknown: float = MOST_UNKNOWN
    """The share of participants who may lack a value, if there is to be a mean."""
    invalidating: Sequence[str] = ()
    """The flags that leave a participant out of the group's results."""
    same_people: bool = False
    """The parameters add up or trade off, so all means must be over the same participants."""


def fit_people(
    report: Report,
    fit_one: Callable[[Item], Person],
    people: Mapping[str, Item],
    monitor: Monitor,
    intervals: Intervals = "wald",
    resamples: int = 0,
) -> dict[str, Person]:
    """Publish each participant's fit and the group's means. Returns the final fits."""
    slow = intervals == "profile" or (intervals != "wald" and resamples >= FEWEST_RESAMPLES)

    def task(item: Item, _: np.random.Generator) -> tuple[Section, Person]:
        person = fit_one(item)
        return report.conclude(person.page(GROUP)), person

    found = monitor.part(0.03 if slow else 1).each(report.topic, task, people)
    if len(found) > 1 and group_missed(it.fitted.checks for it in found.values() if it.fitted):
        for name, person in found.items():
            if fitted := person.fitted:
                flagged = replace(fitted, flags=(*fitted.flags, GROUP_MISSED))
                found[name] = replace(Person.of(flagged, person.section), more=person.more)
                monitor.publish(report.conclude(found[name].page(name)))
    if fits := {name: person.fitted for name, person in found.items() if person.fitted}:
        first = next(iter(fits.values())).likelihood
        monitor.on_twins(
            first.name,
            {x: Restored(it.likelihood, it.optimum.coefficients) for x, it in fits.items()},
        )
    left_out = _left_out(report, found)
    included = [person for name, person in found.items() if name not in left_out]
    figures = report.group_figures(included) if len(people) > 1 and included else ()

    def publish_group() -> None:
        _publish_group(report, found, left_out, len(people), figures, monitor)

    for name, person in found.items():
        if name in left_out:
            monitor.publish(report.conclude(person.page(name, left_out[name])))
        for section in (_parameters(report, name, person), *person.more):
            monitor.publish(replace(section, participant=name))
    publish_group()
    if slow:
        for name, fitted in (
            _profiles(fits, monitor.part(0.97))
            if intervals == "profile"
            else _bootstraps(fits, intervals == "parametric", resamples, monitor.part(0.97))
        ):
            found[name] = Person.of(fitted, found[name].section)
            monitor.publish(report.conclude(found[name].page(name, left_out.get(name, ()))))
            monitor.publish(_parameters(report, name, found[name]))
        publish_group()
    return found


def _left_out(report: Report, fitted: Mapping[str, Person]) -> Reasons:
    """Those whose fit is invalid, then those far from the rest, then those who lack a value."""
    if len(fitted) == 1:
        return {}
    reasons = {
        name: invalid
        for name, person in fitted.items()
        if (invalid := [flag for flag in person.flags if flag in report.invalidating])
    }

    def rest() -> dict[str, Sequence[Estimate]]:
        return {name: person.estimates for name, person in fitted.items() if name not in reasons}

    reasons |= {name: [FAR_OUT] for name in far_out_people(rest())}
    if report.same_people:
        reasons |= {name: [INCOMPLETE] for name in incomplete_people(rest(), report.most_unknown)}
    return reasons


def _parameters(report: Report, name: str, person: Person) -> Section:
    figures = parameter_figures(person.parameters, person.estimates, {}, report.colours)
    return Section(PARAMETERS, name, doubts(person.estimates, person.flags), figures)


def _publish_group(
    report: Report,
    found: Mapping[str, Person],
    left_out: Reasons,
    people: int,
    figures: Sequence[Figure],
    monitor: Monitor,
) -> None:
    first = next(iter(found.values()))
    if people == 1:
        page = report.conclude(first.page(GROUP))
        monitor.publish(Section(report.topic, GROUP, page.findings, page.figures))
        return
    included = {name: person for name, person in found.items() if name not in left_out}
    marked = (mark_left_out(it.estimates, left_out.get(name, ())) for name, it in found.items())
    means = group_estimates(marked, 0 if report.same_people else report.most_unknown)
    means = with_shared_error(means, [it.fitted for it in included.values() if it.fitted])
    everyone = group_estimates((it.estimates for it in found.values()), report.most_unknown)
    opening = [Finding("No participant's fit is valid, so there are no means.", tone="doubt")]
    if included:
        headline = f"Means of {count(len(included), 'participant')}."
        opening = [Finding(headline, in_words(means)), *without_means(means)]
    findings = [
        *opening,
        *left_out_finding(left_out, len(found), f"With them: {in_words(everyone)}"),
        *group_doubts({name: it.doubts for name, it in included.items()}, people - len(found)),
        *report.notes,
    ]
    tests = report.group_tests(list(included.values()))
    monitor.publish(
        report.conclude(Section(report.topic, GROUP, findings, figures, means, (), tests))
    )
    estimates = {name: person.estimates for name, person in included.items()}
    by_condition = parameter_figures(first.parameters, means, estimates, report.colours)
    monitor.publish(Section(PARAMETERS, GROUP, figures=by_condition))


def _profiles(fits: Mapping[str, Fitted], monitor: Monitor) -> Iterator[tuple[str, Fitted]]:
    wanted = {name: profiled(fitted) for name, fitted in fits.items()}
    work = [(fits[name], quantity) for name, own in wanted.items() for quantity in own]
    done = monitor.map(lambda item: profile(*item), work)
    note = Finding(
        "Each curve holds one value and fits the rest again.",
        "Values below the line are in the 95% interval. A flat curve is a value that the data "
        "do not determine.",
    )
    for name, own in wanted.items():
        profiles = list(islice(done, len(own)))
        monitor.publish(Section(PROFILES, name, [note], profile_figures(profiles)))
        yield name, with_profiles(fits[name], profiles)


def _bootstraps(
    fits: Mapping[str, Fitted], parametric: bool, resamples: int, monitor: Monitor
) -> Iterator[tuple[str, Fitted]]:
    def task(item: tuple[str, int, int]) -> list[Floats]:
        name, batch, size = item
        fitted, random = fits[name], monitor.generator("bootstrap", name, batch)
        model = fitted.likelihood
        draw = partial(model.simulated, fitted.values) if parametric else model.resampled
        return [refit(fitted, draw(random)) for _ in range(size)]

    sizes = list(enumerate(batches(resamples, REFITS_AT_ONCE)))
    done = monitor.map(task, [(name, *batch) for name in fits for batch in sizes])
    for name, fitted in fits.items():
        yield name, with_draws(fitted, np.vstack(list(islice(done, len(sizes)))))
