"""Fitting a model to everyone: estimates first, then the group, then the slower intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from chronofit.analyses.fit.small_tables import estimates_table, parameter_titles
from chronofit.analyses.fit.summary import (
    MOST_UNKNOWN,
    doubts,
    group_doubts,
    group_estimates,
    parameter_figures,
    within_range,
    without_means,
)
from chronofit.core.arrays import Floats
from chronofit.core.figures import Figure
from chronofit.core.monitor import Monitor
from chronofit.core.words import count
from chronofit.designs.parameters import Parameter
from chronofit.inference.checks import GROUP_MISSED, group_missed, misfits
from chronofit.inference.fitted import POORLY_DETERMINED, Fitted, with_shared_error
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
NOTHING_TO_PLOT = "No free parameter is determined, so there is nothing to plot."
PASSES = "It passes its check against the data."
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
        passes = self.fitted and self.fitted.checks and not misfits(self.fitted.checks)
        findings = [
            Finding(f"The model was fitted{trials}.", PASSES if passes else ""),
            *own_finding(left_out),
            *doubts(self.estimates, self.flags),
            *self.section.findings,
        ]
        table = estimates_table(self.estimates, parameter_titles(self.parameters), "Estimates")
        return replace(
            self.section,
            participant=name,
            figures=self.section.figures
            or parameter_figures(self.parameters, self.estimates, {}, {}),
            findings=findings,
            estimates=mark_left_out(self.estimates, left_out),
            small_tables=[table, *self.section.small_tables],
        )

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
    python_seconds: float = 0.02
    """What one participant's fit spends outside kernels."""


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

    persons = monitor.part(0.03 if slow else 1).each(
        report.topic, task, people, report.python_seconds
    )
    if len(persons) > 1 and group_missed(it.fitted.checks for it in persons.values() if it.fitted):
        for name, person in persons.items():
            if fitted := person.fitted:
                flagged = replace(fitted, flags=(*fitted.flags, GROUP_MISSED))
                persons[name] = replace(Person.of(flagged, person.section), more=person.more)
                monitor.publish(report.conclude(persons[name].page(name)))
    fits = {name: person.fitted for name, person in persons.items() if person.fitted}
    left_out = left_out_of(report, persons)
    included = [person for name, person in persons.items() if name not in left_out]
    figures = report.group_figures(included) if len(people) > 1 and included else ()

    def publish_group() -> None:
        _publish_group(report, persons, left_out, len(people), figures, monitor)

    for name, person in persons.items():
        if name in left_out:
            monitor.publish(report.conclude(person.page(name, left_out[name])))
        for section in (*_parameters(report, name, person), *person.more):
            monitor.publish(replace(section, participant=name))
    publish_group()
    if slow:
        for name, fitted in (
            _profiles(fits, monitor.part(0.97))
            if intervals == "profile"
            else _bootstraps(fits, intervals == "parametric", resamples, monitor.part(0.97))
        ):
            persons[name] = Person.of(fitted, persons[name].section)
            monitor.publish(report.conclude(persons[name].page(name, left_out.get(name, ()))))
            for section in _parameters(report, name, persons[name]):
                monitor.publish(section)
        publish_group()
    return persons


def left_out_of(report: Report, fitted: Mapping[str, Person]) -> Reasons:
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


def _parameters(report: Report, name: str, person: Person) -> list[Section]:
    """Nothing for a fit without curves, whose parameters are plotted on its main page."""
    if not person.section.figures:
        return []
    figures = parameter_figures(person.parameters, person.estimates, {}, report.colours)
    opening = Finding("Each estimate with its 95% interval." if figures else NOTHING_TO_PLOT)
    return [Section(PARAMETERS, name, [opening, *doubts(person.estimates, ())], figures)]


def _publish_group(
    report: Report,
    persons: Mapping[str, Person],
    left_out: Reasons,
    people: int,
    figures: Sequence[Figure],
    monitor: Monitor,
) -> None:
    first = next(iter(persons.values()))
    if people == 1:
        page = report.conclude(first.page(GROUP))
        monitor.publish(
            Section(
                report.topic, GROUP, page.findings, page.figures, small_tables=page.small_tables
            )
        )
        return
    included = {name: person for name, person in persons.items() if name not in left_out}
    marked = (mark_left_out(it.estimates, left_out.get(name, ())) for name, it in persons.items())
    means = group_estimates(marked, 0 if report.same_people else report.most_unknown)
    means = with_shared_error(means, [it.fitted for it in included.values() if it.fitted])
    means = within_range(means, first.parameters)
    everyone = group_estimates((it.estimates for it in persons.values()), report.most_unknown)
    titles, caption = parameter_titles(first.parameters), "Mean estimates over participants"
    table = estimates_table(means, titles, caption, value="Mean")
    if left_out:
        table = estimates_table(
            means, titles, caption, value="Mean", beside={"With everyone": everyone}
        )
    opening = [Finding("No participant's fit is valid, so there are no means.", tone="doubt")]
    if included:
        opening = [_opening(persons, len(included)), *without_means(means)]
    findings = [
        *opening,
        *left_out_finding(left_out, len(persons)),
        *group_doubts({name: it.doubts for name, it in included.items()}, people - len(persons)),
        *report.notes,
    ]
    tests = report.group_tests(list(included.values()))
    estimates = {name: person.estimates for name, person in included.items()}
    by_condition = parameter_figures(first.parameters, means, estimates, report.colours)
    page = Section(report.topic, GROUP, findings, figures, means, (), tests, small_tables=[table])
    if not first.section.figures:
        monitor.publish(report.conclude(replace(page, figures=[*figures, *by_condition])))
        return
    monitor.publish(report.conclude(page))
    said = Finding("The group's mean of each free parameter.", "Bars are 95% intervals.")
    monitor.publish(
        Section(
            PARAMETERS, GROUP, [said if by_condition else Finding(NOTHING_TO_PLOT)], by_condition
        )
    )


def _opening(people: Mapping[str, Person], in_means: int) -> Finding:
    """How many were fitted, and how many of those fits pass the check of fit, if there is one."""
    headline = f"The model was fitted to each of {count(len(people), 'participant')}."
    details = []
    checks = [it.fitted.checks for it in people.values() if it.fitted and it.fitted.checks]
    if len(checks) == len(people):
        passed = sum(not misfits(counts) for counts in checks)
        whom = "Each" if passed == len(people) else f"For {passed:,} of them, the"
        if passed:
            details.append(f"{whom} fit passes its check against the data.")
    if in_means < len(people):
        details.append(f"The means are over {in_means:,}.")
    return Finding(headline, " ".join(details))


def _profiles(fits: Mapping[str, Fitted], monitor: Monitor) -> Iterator[tuple[str, Fitted]]:
    wanted = {name: profiled(fitted) for name, fitted in fits.items()}
    work = [
        (fits[name], quantity) for name, quantities in wanted.items() for quantity in quantities
    ]
    done = monitor.map(lambda item: profile(*item), work, 0.05)
    note = Finding(
        "Each curve holds one value and fits the rest again.",
        "Values below the line are in the 95% interval. A flat curve is a value that the data "
        "do not determine.",
    )
    for name, quantities in wanted.items():
        profiles = list(islice(done, len(quantities)))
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
    done = monitor.map(task, [(name, *batch) for name in fits for batch in sizes], 0.3)
    for name, fitted in fits.items():
        yield name, with_draws(fitted, np.vstack(list(islice(done, len(sizes)))))
