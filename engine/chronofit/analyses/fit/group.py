"""One model for the whole group beside the separate fits: shared values, or random effects."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isnan, nan

import numpy as np
from scipy import special

from chronofit.analyses.fit.hierarchical.run import HierarchicalFit
from chronofit.analyses.fit.people import Person, Report
from chronofit.analyses.fit.small_tables import estimates_table, parameter_titles
from chronofit.analyses.fit.summary import doubts, group_estimates, parameter_figures
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, listed, p_value
from chronofit.designs.parameters import Parameter
from chronofit.inference.checks import GROUP_MISSED, group_missed
from chronofit.inference.fitted import (
    AT_LIMIT,
    FIXED,
    NOT_DETERMINED,
    POORLY_DETERMINED,
    VAGUE,
    withheld,
)
from chronofit.inference.hierarchy.options import Estimation
from chronofit.inference.objective import TOUCHING
from chronofit.inference.pooling import Member, Shared, keys_of, solve
from chronofit.inference.statistics import LEVEL, Z95, Mean
from chronofit.results import GROUP, Estimate, Finding, Fit, Section, Test, skipped
from chronofit.tasks.interface import Task
from chronofit.trials.table import fingerprint

TOPIC = "Group model"
FEWEST = 2
MOST_POOLED = 40


def _pooled_estimates(members: Sequence[Member], prior: Shared, model: str) -> list[Estimate]:
    """The group's value of each shared quantity."""
    shared: dict[tuple[str, str], Estimate] = {}
    for member in members:
        for item in member.layout.quantities:
            parameter, row = item.parameter, np.zeros(member.size)
            row[member.places] = item.rows[0, member.pooled]
            if item.function or not row.any():
                continue
            value = float(row @ prior.mean + item.offsets[0])
            mean = Mean(value, float(row @ prior.error @ row) ** 0.5, 1e9)
            ends = np.array(mean.interval)
            lower, upper = ends if item.coefficient else ends.clip(parameter.low, parameter.high)
            estimate = Estimate(
                model, parameter.name, value, item.condition, mean.se, lower, upper, parameter.unit
            )
            if not item.coefficient:
                estimate = _judged(estimate, parameter)
            shared[parameter.name, item.condition] = estimate
    return list(shared.values())


def _judged(estimate: Estimate, parameter: Parameter) -> Estimate:
    """Flagged or withheld by the same rules as a participant's."""
    width = 2 * Z95 * estimate.se / parameter.scale
    near = TOUCHING * parameter.scale
    ends = [end for end in (parameter.low, parameter.high) if abs(estimate.estimate - end) < near]
    if not width < parameter.widest or (ends and ends[0] not in parameter.attainable):
        return withheld(estimate, NOT_DETERMINED)
    if ends:
        return replace(estimate, estimate=ends[0], se=nan, flags=(AT_LIMIT,))
    return replace(estimate, flags=(POORLY_DETERMINED,) if width > VAGUE else ())


def _sharing_test(together: Fit, alone: Sequence[Fit]) -> tuple[Test, Finding]:
    statistic = max(2 * (sum(fit.loglik for fit in alone) - together.loglik), 0.0)
    freedom = sum(fit.k for fit in alone) - together.k
    p = float(special.chdtrc(freedom, statistic)) if freedom else nan
    detail = f"χ²({freedom}) = {statistic:,.1f}, {p_value(p)}."
    if p < LEVEL:
        advice = (
            " So the shared intervals are too narrow for people in general: fit hierarchically."
        )
        finding = Finding("Participants differ in the shared values.", detail + advice, "doubt")
    else:
        finding = Finding("No difference between participants was detected.", detail)
    verdict = "participants differ" if p < LEVEL else "no difference detected"
    return Test("shared-parameters", verdict, together.model, statistic, freedom, p=p), finding


def fit_random(
    task: Task, report: Report, people: Mapping[str, Person], settings: Estimation, monitor: Monitor
) -> None:
    """Publish a hierarchical fit as the group model, under the model's name with '-random'."""

    def publish(section: Section) -> None:
        topic = TOPIC if section.topic == TOPIC else f"{TOPIC}: {section.topic.lower()}"
        estimates = [replace(item, model=f"{item.model}-random") for item in section.estimates]
        monitor.on_section(replace(section, topic=topic, estimates=estimates, fits=()))

    def alone(name: str) -> Person:
        if name not in people:
            raise Refusal("There is no separate fit.")
        return people[name]

    report = replace(report, topic=TOPIC)
    job = HierarchicalFit(task, report, settings, lambda _: Section(TOPIC), alone)
    try:
        job.run(replace(monitor, on_section=publish), evidence=False)
    except Refusal as refusal:
        monitor.publish(skipped(TOPIC, GROUP, str(refusal)))


def fit_shared(
    report: Report,
    people: Mapping[str, Person],
    parameters: Sequence[str],
    monitor: Monitor,
) -> None:
    """Publish the group model that shares the free coefficients of these parameters, if any."""
    fits = {name: person.fitted for name, person in people.items() if person.fitted}
    wanted = (key for fitted in fits.values() for key in keys_of(fitted) if key[0] in parameters)
    keys = {key: index for index, key in enumerate(dict.fromkeys(wanted))}
    if not keys:
        return
    if len(fits) < FEWEST or len(keys) > MOST_POOLED:
        reason = f"This group model needs {FEWEST} or more participants, and pools "
        monitor.publish(skipped(TOPIC, GROUP, f"{reason}at most {MOST_POOLED} values."))
        return
    names = list(dict.fromkeys(name for name, _ in keys))
    single = (item for fitted in fits.values() for item in fitted.estimates)
    if all(isnan(item.estimate) for item in single if FIXED not in item.flags) and (
        abs(sum(fitted.optimum.loglik for fitted in fits.values())) < 1
    ):
        reason = "Every trial is predicted without error, by very different values alike."
        monitor.publish(skipped(TOPIC, GROUP, reason))
        return
    members = [Member(fitted, keys) for fitted in fits.values()]
    try:
        prior = solve(members, monitor)
    except (Refusal, np.linalg.LinAlgError):
        reason = (
            f"The group model of {listed(names)} did not converge. Pool or free fewer parameters."
        )
        monitor.publish(skipped(TOPIC, GROUP, reason))
        return
    alone = [fitted.fit for fitted in fits.values()]
    model, first = f"{alone[0].model}-shared", next(iter(people.values()))
    finals = {name: member.final(prior) for name, member in zip(fits, members, strict=True)}
    by_person = {
        name: [replace(item, model=model) for item in fitted.estimates]
        for name, fitted in finals.items()
    }
    estimates = _pooled_estimates(members, prior, model)
    estimates += [
        item for item in group_estimates(by_person.values()) if item.parameter not in names
    ]
    free = sum(fit.k for fit in alone) - sum(len(member.pooled) for member in members) + len(keys)
    # Under the participants' own model name, so that a comparison pairs it with other jobs'.
    together = Fit(
        alone[0].model,
        sum(fit.n for fit in alone),
        free,
        sum(fitted.optimum.loglik for fitted in finals.values()),
        (GROUP_MISSED,) if group_missed(fitted.checks for fitted in fits.values()) else (),
        alone[0].likelihood,
        fingerprint(fit.fingerprint for fit in alone),
    )
    test, finding = _sharing_test(together, alone)
    findings = [
        Finding(
            f"Shared for {listed(names)}, over {count(len(fits), 'participant')}.",
            f"AIC {together.aic:,.1f}.",
        ),
        *doubts(estimates, ()),
        finding,
    ]
    figures = parameter_figures(first.parameters, estimates, by_person, report.colours)
    titles = parameter_titles(first.parameters)
    tables = [estimates_table(estimates, titles, "Estimates of the group model")]
    monitor.publish(
        Section(TOPIC, GROUP, findings, figures, estimates, [together], [test], small_tables=tables)
    )
    for name, fitted in finals.items():
        findings = [Finding("With the shared values."), *doubts(by_person[name], ())]
        tables = [estimates_table(by_person[name], titles, "Estimates")]
        monitor.publish(
            Section(TOPIC, name, findings, fitted.curves, by_person[name], small_tables=tables)
        )
