"""The psychometric and the confidence analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from chronofit.analyses.evidence.fitted import ChoiceFit, fit_choices, fit_confidence
from chronofit.analyses.fit.group import fit_random, fit_shared
from chronofit.analyses.fit.hierarchical.run import EVIDENCE
from chronofit.analyses.fit.model_fit import AnyTask, ModelFit
from chronofit.analyses.fit.people import Person, Report
from chronofit.analysis import Generative
from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.inference.fitted import Restored
from chronofit.inference.hierarchy.options import Estimation
from chronofit.models.evidence.confidence import Confidence
from chronofit.models.evidence.psychometric import TYPE_1, Psychometric
from chronofit.results import Finding, Fit, Section
from chronofit.tasks.choice.links import LINKS
from chronofit.tasks.choice.task import designs_of
from chronofit.tasks.confidence.task import ConfidenceTask
from chronofit.tasks.evidence.settings import ConfidenceSettings, PsychometricSettings
from chronofit.tasks.evidence.task import StimulusTask
from chronofit.trials.table import Trials

CHOICES, CONFIDENCE = "Choices", "Confidence"
ALL_POOLED = Finding("", "A hierarchical fit pools every free parameter, not only those ticked.")
BOTH_STAGES = (*TYPE_1, *Confidence.parameters)


class _Pooled(ModelFit[AnyTask]):
    """Everyone alone, and then any group model."""

    notes: Sequence[Finding] = ()
    """About the whole study. A lone participant's page has them too."""
    pooled: Sequence[str] = ()

    def __init__(self, task: AnyTask, topic: str, settings: PsychometricSettings) -> None:
        super().__init__(task, topic, settings.intervals, settings.resamples)
        self.settings = settings

    def run(self, monitor: Monitor, settings: Estimation | None = None) -> dict[str, Person]:
        if self.settings.group == "separate" or self.settings.hierarchical:
            return super().run(monitor, self.settings)
        people = super().run(monitor.part(0.3))
        if self.settings.group == "shared":
            fit_shared(self.report(), people, self.pooled, monitor.part(0.7))
        else:
            report = replace(self.report(), notes=[ALL_POOLED] if self.settings.pooled else [])
            fit_random(self.task, report, people, self.settings, monitor.part(0.7))
        return people

    def section(self, rows: Ints) -> Section:
        section = super().section(rows)
        notes = self.notes if len(self.task.trials.people) == 1 else ()
        return replace(section, findings=[*section.findings, *notes])

    def report(self) -> Report:
        report = super().report()
        return replace(report, notes=[*report.notes, *self.notes])


class Choices(_Pooled[StimulusTask]):
    def __init__(self, task: StimulusTask, settings: PsychometricSettings) -> None:
        super().__init__(task.with_model(Psychometric(LINKS[settings.link])), CHOICES, settings)
        self.notes = [*task.study.warnings, *task.notes, *task.linearity]
        self.pooled = settings.pooled or [it.name for it in TYPE_1 if it.name != "threshold"]

    @classmethod
    def of(cls, trials: Trials, settings: PsychometricSettings) -> "Choices":
        return cls(StimulusTask(trials, settings, designs_of(settings, TYPE_1)), settings)

    def person(self, name: str, monitor: Monitor) -> Person:
        rows = self.task.trials.people[name]
        return Person.of(fit_choices(self.task.likelihood(rows)), self.section(rows))


class TwoStages(_Pooled[ConfidenceTask]):
    def __init__(self, trials: Trials, settings: ConfidenceSettings) -> None:
        task = ConfidenceTask(trials, settings, designs_of(settings, BOTH_STAGES))
        first = [item.name for item in TYPE_1]
        self.choices = Choices(task.choices, replace(settings, priors=settings.priors.only(first)))
        settings = replace(settings, priors=settings.priors.without(first))
        task.model = self.model = Confidence(settings.source, settings.even_criteria)
        super().__init__(task, CONFIDENCE, settings)
        self.notes = [*task.choices.notes, *task.choices.linearity]
        self.pooled = [*(settings.pooled or (item.name for item in Confidence.parameters))]
        if "criteria" in self.pooled:
            self.pooled += [f"criterion_{number}" for number in range(1, len(task.scale))]
        self.firsts: Mapping[str, Person] = {}

    def run(self, monitor: Monitor, settings: Estimation | None = None) -> dict[str, Person]:
        def publish_choices(section: Section) -> None:
            """The likelihood of choice and rating includes the choice's, which is not listed."""
            topic = section.topic if section.topic == CHOICES else f"Choice {section.topic.lower()}"
            tables = {name: rows for name, rows in section.tables.items() if name != EVIDENCE}
            monitor.on_section(replace(section, topic=topic, fits=(), tables=tables))

        # The topic that is published first is the one that opens.
        monitor.publish(Section(CONFIDENCE, findings=[Finding("Fitting the choices first.")]))
        self.firsts = self.choices.run(replace(monitor.part(0.1), on_section=publish_choices))
        return super().run(monitor.part(0.9))

    def conventions(self, rows: Ints | slice) -> Finding:
        return self.task.scale.finding

    def person(self, name: str, monitor: Monitor) -> Person:
        rows = self.task.trials.people[name]
        if name not in self.firsts:
            self.choices.task.likelihood(rows)
            raise Refusal("The choices could not be fitted.")
        first = self.firsts[name].fitted
        assert isinstance(first, ChoiceFit)
        fitted = fit_confidence(first, self.model, self.task.session(rows))
        return Person.of(fitted, replace(self.section(rows), tables={}))

    def restore(self, fits: Mapping[str, Fit]) -> Mapping[str, Generative]:
        if self.settings.hierarchical:
            return super().restore(fits)

        def restored(rows: Ints, fit: Fit) -> Restored:
            first = self.choices.task.likelihood(rows)
            if fit.optimum is None or len(fit.optimum) < first.layout.k:
                raise Refusal("This fit does not match its trials. Run it again.")
            held, rest = fit.optimum[: first.layout.k], fit.optimum[first.layout.k :]
            second = self.model.resting_on(first, held, self.task.session(rows))
            return Restored.of(second, replace(fit, optimum=rest))

        return {name: restored(self.task.trials.people[name], fit) for name, fit in fits.items()}
