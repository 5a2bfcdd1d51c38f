"""A hierarchical fit as a job: the draws first, then separate fits, predictions and evidence."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import nan
from time import monotonic

import numpy as np

from chronofit.analyses.fit.hierarchical import figures, pages
from chronofit.analyses.fit.hierarchical.predictive import replicated, with_bands
from chronofit.analyses.fit.people import PARAMETERS, Person, Report
from chronofit.analyses.fit.small_tables import estimates_table, parameter_titles
from chronofit.analyses.fit.summary import doubts, group_doubts
from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal, explain
from chronofit.core.figures import Figure
from chronofit.core.monitor import Monitor, checkpoint
from chronofit.core.words import count
from chronofit.designs.between import between_variables, has_value
from chronofit.designs.design import combinations
from chronofit.inference.checks import GROUP_MISSED, group_missed, misfits
from chronofit.inference.fitted import FIXED, Fitted
from chronofit.inference.hierarchy.chain import Sampler
from chronofit.inference.hierarchy.evidence import leave_one_out, marginal_likelihood
from chronofit.inference.hierarchy.fit import Hierarchy
from chronofit.inference.hierarchy.options import Estimation
from chronofit.inference.hierarchy.posterior import Posterior
from chronofit.inference.hierarchy.summary import UNCONVERGED, Summary
from chronofit.inference.left_out import FAR_OUT, left_out_finding
from chronofit.inference.likelihood import Likelihood
from chronofit.inference.optimise import Optimum
from chronofit.inference.resampling import FEWEST_RESAMPLES
from chronofit.inference.uncertainty import Uncertainty
from chronofit.results import GROUP, Estimate, Finding, Fit, Row, Section, skipped
from chronofit.tasks.interface import Task

EVIDENCE = "model_evidence"
"""The table that a comparison of hierarchical fits reads."""
BANDS = "Bands and grey bars hold 95% of the data that the fitted model predicts."
PAUSE_SECONDS, PAUSE_FACTOR = 1.0, 8
"""Between unfinished results: at least so long, and so many times as long as they took to make."""
VALUE_DRAWS, LOO_DRAWS = 200, 400


class HierarchicalFit:
    def __init__(
        self,
        task: Task,
        report: Report,
        settings: Estimation,
        section: Callable[[Ints], Section],
        alone: Callable[[str], Person],
    ) -> None:
        """`section` is the task's part of a participant's page, and `alone` their separate fit."""
        self.task, self.report, self.settings = task, report, settings
        self._section, self._alone = section, alone
        self.refused: dict[str, str] = {}
        self.far_out: list[str] = []
        self.separate: dict[str, Person] = {}
        self._next_shown = 0.0

    def run(self, monitor: Monitor, *, evidence: bool = True) -> None:
        """Without resamples, it gives no predictive bands and nothing for comparing models."""
        likelihoods = self._likelihoods()
        hierarchy = Hierarchy.of(likelihoods, self.task.trials, self.settings)
        monitor.publish(Section(self.report.topic, GROUP, [Finding("Preparing to sample.")]))
        if far_out := hierarchy.far_out():
            self.far_out = far_out
            kept = {name: item for name, item in likelihoods.items() if name not in far_out}
            hierarchy = Hierarchy.of(kept, self.task.trials, self.settings)
        for name, reason in self.refused.items():
            monitor.publish(skipped(self.report.topic, name, reason))
        self._next_shown = monotonic() + PAUSE_SECONDS

        def show(posterior: Posterior) -> None:
            if (start := monotonic()) >= self._next_shown:
                Results(self, Summary(hierarchy.joint, posterior), finished=False).publish(monitor)
                cost = monotonic() - start
                self._next_shown = monotonic() + max(PAUSE_SECONDS, PAUSE_FACTOR * cost)

        sampler, posterior = hierarchy.sample(monitor.part(0.7), show)
        results = Results(self, Summary(hierarchy.joint, posterior), finished=True)
        results.publish(monitor)
        self._fit_separately([*likelihoods], monitor.part(0.1))
        results.publish_fits(monitor)
        if self.settings.resamples >= FEWEST_RESAMPLES:
            results.predict(monitor.part(0.1))
            results.publish_fits(monitor)
        if self.settings.resamples >= FEWEST_RESAMPLES and evidence:
            results.weigh(sampler, self.settings.resamples // 2, monitor.part(0.1))
            results.publish_fits(monitor)

    def _likelihoods(self) -> dict[str, Likelihood]:
        trials, likelihoods = self.task.trials, {}
        for name, rows in trials.people.items():
            checkpoint()
            try:
                likelihoods[name] = self.task.likelihood(rows).for_penalty()
            except Refusal as refusal:
                self.refused[name] = str(refusal)
        if not likelihoods:
            name, reason = next(iter(self.refused.items()))
            raise Refusal(f"No participant could be analysed. Participant {name}: {reason}")
        for variable in between_variables(next(iter(likelihoods.values())).layout.designs.values()):
            for name, known in zip(trials.people, has_value(variable, trials), strict=True):
                if not known and name in likelihoods:
                    del likelihoods[name]
                    self.refused[name] = f"The designs need '{variable.column}', which is empty."
        return likelihoods

    def _fit_separately(self, names: Sequence[str], monitor: Monitor) -> None:
        def attempt(name: str) -> Person | str:
            try:
                return self._alone(name)
            except Exception as error:
                if not isinstance(error, Refusal):
                    logging.getLogger(__name__).exception("Participant %s failed", name)
                return explain(error)

        outcomes = monitor.map(attempt, names, self.report.python_seconds)
        for name, outcome in zip(names, outcomes, strict=True):
            if isinstance(outcome, Person):
                self.separate[name] = outcome
            if name in self.far_out and isinstance(outcome, Person):
                page = outcome.page(name, [FAR_OUT])
                monitor.publish(replace(page, fits=[replace(it, loglik=nan) for it in page.fits]))
            elif name in self.far_out:
                monitor.publish(
                    skipped(self.report.topic, name, f"{FAR_OUT.capitalize()}. {outcome}")
                )

    def section(self, name: str) -> Section:
        return self._section(self.task.trials.people[name])


class Results:
    """The pages for some draws. They gain bands and evidence as those are computed."""

    def __init__(self, job: HierarchicalFit, summary: Summary, *, finished: bool) -> None:
        self.job, self.summary, self.finished = job, summary, finished
        self.people, self.report = summary.joint.space.people, job.report
        self.parameters = pages.parameters_of(summary.joint)
        self.estimates = {name: summary.person(at) for at, name in enumerate(self.people)}
        self.fits = {name: self._fitted(at) for at, name in enumerate(self.people)}
        self.figures = {name: fitted.curves for name, fitted in self.fits.items()}
        self._group_figures: Sequence[Figure] = job.task.group_figures([*self.fits.values()])
        self._evidence: dict[str, list[Row]] = {}
        self._notes: list[Finding] = []

    def _fitted(self, person: int) -> Fitted:
        """At the posterior mean, for the task's figures and checks."""
        checkpoint()
        joint = self.summary.joint
        likelihood, layout = joint.likelihoods[person], joint.likelihoods[person].layout
        mean = joint.values(self.summary.theta(person, VALUE_DRAWS), person).mean(axis=0)
        coefficients = layout.nearest(mean)
        values = layout.bounded(coefficients)
        checks = likelihood.checks(values)
        reported = np.array([item.value(coefficients) for item in layout.quantities])
        unknown = Uncertainty(reported, np.diag(nan * reported), nan * reported, nan * reported)
        flags = *likelihood.warnings(values), *misfits(checks)
        return Fitted(likelihood, Optimum(coefficients, nan), unknown, flags, checks=checks)

    def predict(self, monitor: Monitor) -> None:
        fits = list(self.fits.values())
        try:
            studies, people = replicated(self.summary, fits, self.job.task.group_figures, monitor)
        except Refusal as refusal:
            self._notes = [Finding("There are no predictive bands.", str(refusal), "doubt")]
            return
        self._group_figures = with_bands(self._group_figures, studies)
        self.figures = dict(zip(self.people, map(tuple, people), strict=True))
        self._notes = [Finding("", BANDS)]

    def weigh(self, sampler: Sampler, draws: int, monitor: Monitor) -> None:
        summary, joint = self.summary, self.summary.joint

        def predicted(person: int) -> tuple[float, int]:
            values = joint.values(summary.theta(person, LOO_DRAWS), person)
            return leave_one_out(joint.likelihoods[person], values)

        outcomes = list(monitor.part(0.5).map(predicted, range(len(self.people)), 0.03))
        marginal = marginal_likelihood(sampler, summary.posterior, draws, monitor.part(0.5))
        totals = sum(it[0] for it in outcomes), sum(it[1] for it in outcomes)
        of_group = {
            "log_marginal_likelihood": marginal.log_likelihood,
            "log_marginal_error": marginal.error,
            "importance_ess": marginal.effective_draws,
        }
        for name, (elpd, unsure) in zip((*self.people, GROUP), (*outcomes, totals), strict=True):
            row = {"model": summary.model, "elpd_loo": elpd, "high_pareto_k": unsure}
            self._evidence[name] = [row | of_group if name == GROUP else row]

    def publish(self, monitor: Monitor) -> None:
        summary = self.summary
        monitor.publish(self._group_page())
        if self._effects:
            monitor.publish(self._effects)
        monitor.publish(self._parameters_page())
        differences = pages.differences_page(summary)
        monitor.publish(replace(differences, estimates=_flagged(summary.spreads, self._common)))
        monitor.publish(pages.posteriors_page(summary, self.report.colours))
        monitor.publish(pages.priors_page(summary.joint))
        monitor.publish(pages.sampling_page(summary, finished=self.finished))
        for name in self.people:
            monitor.publish(self._person_page(name))

    def publish_fits(self, monitor: Monitor) -> None:
        """The pages that later stages add to."""
        monitor.publish(self._group_page())
        monitor.publish(self._parameters_page())
        for name in self.people:
            monitor.publish(self._person_page(name))

    @cached_property
    def _effects(self) -> Section | None:
        return pages.effects_page(self.summary) if self.summary.effects else None

    @cached_property
    def _missed(self) -> tuple[str, ...]:
        return (GROUP_MISSED,) if group_missed(it.checks for it in self.fits.values()) else ()

    @cached_property
    def _common(self) -> tuple[str, ...]:
        """The doubts that hold for most participants, and so for the group's values."""
        everyone = len(self.fits)
        tally = Counter(flag for fitted in self.fits.values() for flag in fitted.flags)
        most = (f"{n} of {everyone}: {flag}" for flag, n in tally.items() if 2 * n > everyone)
        return *most, *self._missed

    def _group_page(self) -> Section:
        summary, job = self.summary, self.job
        sampling = pages.convergence(summary, finished=self.finished)
        everyone = count(len(self.people), "participant")
        opening = [Finding(f"The model was fitted to {everyone} together.", sampling.headline)]
        if sampling.tone == "doubt":
            opening = [sampling]
        elif self._effects:
            opening.append(self._effects.findings[0])
        flags = {name: [*it.flags, *self._missed] for name, it in self.fits.items()}
        for name, estimates in self.estimates.items():
            if sampling.tone != "doubt" and any(UNCONVERGED in it.flags for it in estimates):
                flags[name].append(UNCONVERGED)
        findings = [
            *opening,
            *pages.prior_doubts(summary),
            *left_out_finding(
                {name: [FAR_OUT] for name in job.far_out}, len(job.task.trials.people)
            ),
            *group_doubts(flags, len(job.refused)),
            *self.report.notes,
            *self._notes,
        ]
        space = summary.joint.space
        linked = any(space.priors[name].link != "identity" for name in space.free)
        table = estimates_table(
            summary.group,
            parameter_titles(self.parameters),
            "The group's values",
            note="These are medians over people." if linked else "",
        )
        page = Section(
            self.report.topic, GROUP, findings, self._group_figures,
            _flagged(summary.group, self._common), tables=self._tables(GROUP),
            small_tables=[pages.credible(table)],
        )  # fmt: skip
        return page if sampling.tone == "doubt" else self.report.conclude(page)

    def _tables(self, name: str) -> Mapping[str, Sequence[Row]]:
        return {EVIDENCE: self._evidence[name]} if self._evidence else {}

    def _parameters_page(self) -> Section:
        space, colours = self.summary.joint.space, self.report.colours
        drawn = figures.value_figures(self.summary, self.parameters, self.estimates, colours)
        alone = {name: person.estimates for name, person in self.job.separate.items()}
        drawn += figures.shrinkage_figures(space, self.estimates, alone, colours)
        finding = Finding(
            "The group's values with their 95% intervals, and a dot for each participant.",
            "The dots are drawn towards the group, so they must not be tested or correlated. The "
            "last plots set them against each participant's separate fit.",
        )
        return Section(PARAMETERS, GROUP, [finding], drawn)

    def _person_page(self, name: str) -> Section:
        fitted, section = self.fits[name], self.job.section(name)
        likelihood, flags = fitted.likelihood, (*fitted.flags, *self._missed)
        estimates, trials = self.estimates[name], round(likelihood.weights.sum())
        if any(UNCONVERGED in item.flags for item in estimates):
            flags += (UNCONVERGED,)
        fit = Fit(
            likelihood.name, trials, likelihood.layout.k, flags=flags, likelihood=likelihood.kind,
            fingerprint=likelihood.fingerprint, conditions=combinations(likelihood.layout.matrices),
            optimum=fitted.optimum.coefficients, penalised=True,
        )  # fmt: skip
        alone = self.job.separate[name].estimates if name in self.job.separate else ()
        table = estimates_table(
            estimates,
            parameter_titles(self.parameters),
            "Estimates",
            beside={"Fitted alone": alone},
        )
        rows = [
            {key: getattr(item, key) for key in ("parameter", "condition", "estimate", "se")}
            | {"flags": "; ".join(item.flags)}
            for item in alone
        ]
        findings = [
            Finding(f"Fitted to {count(trials, 'trial')}, together with everyone else."),
            *doubts((), flags),
            *section.findings,
            *self._notes,
        ]
        return Section(
            self.report.topic, name, findings, self.figures[name],
            _flagged(estimates, (*fitted.flags, *self._missed)), [fit],
            tables={**section.tables, "separate_fits": rows, **self._tables(name)},
            small_tables=[pages.credible(table)],
        )  # fmt: skip


def _flagged(estimates: Sequence[Estimate], flags: Sequence[str]) -> list[Estimate]:
    """Those that are not held, with these flags too."""
    return [it if FIXED in it.flags else replace(it, flags=(*flags, *it.flags)) for it in estimates]
