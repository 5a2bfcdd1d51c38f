"""The psychometric and the confidence analysis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from chronofit.analyses.evidence.fitted import ChoiceFit, fit_choices, fit_confidence
from chronofit.analyses.fit.group import fit_group
from chronofit.analyses.fit.people import Person, Report, fit_people
from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.core.monitor import Monitor
from chronofit.models.evidence.confidence import ConfidenceModel
from chronofit.models.evidence.psychometric import NAMES, ChoiceModel
from chronofit.results import Finding, Section
from chronofit.tasks.confidence.scale import Scale
from chronofit.tasks.evidence.plots import Sample, choice_figures, confidence_figures
from chronofit.tasks.evidence.settings import ConfidenceSettings, PsychometricSettings
from chronofit.tasks.evidence.study import Study
from chronofit.tasks.evidence.task import Experiment
from chronofit.trials.table import Trials

CHOICES, CONFIDENCE = "Choices", "Confidence"
TYPE_2 = ("meta_noise", "evidence_bias", "criteria")


def psychometric(trials: Trials, settings: PsychometricSettings, monitor: Monitor) -> None:
    _require_free(settings)
    designs = {name: getattr(settings, name) for name in NAMES}
    _choices(Experiment(trials, settings, designs), monitor)


def confidence(trials: Trials, settings: ConfidenceSettings, monitor: Monitor) -> None:
    _require_free(settings)
    designs = {name: getattr(settings, name) for name in (*NAMES, *TYPE_2)}
    scale = Scale(Study(trials, settings), settings)
    experiment = Experiment(trials, settings, designs, scale)

    def publish_choices(section: Section) -> None:
        """The likelihood of choice and rating includes the choice's, so that is not listed too."""
        topic = section.topic if section.topic == CHOICES else f"Choice {section.topic.lower()}"
        monitor.on_section(replace(section, topic=topic, fits=()))

    # The topic that is published first is the one that opens.
    monitor.publish(Section(CONFIDENCE, findings=[Finding("Fitting the choices first.")]))
    firsts = _choices(experiment, replace(monitor.part(0.1), on_section=publish_choices))

    notes = [scale.finding, *experiment.notes, *experiment.linearity]

    def fit_one(name: str) -> Person:
        if name not in firsts:
            experiment.observed(trials.people[name])
            raise Refusal("The choices could not be fitted.")
        first = firsts[name].fitted
        assert isinstance(first, ChoiceFit)
        section = Section(CONFIDENCE, findings=notes if len(trials.people) == 1 else ())
        return Person.of(fit_confidence(first, settings), section)

    report = _report(CONFIDENCE, experiment, confidence_figures, notes)
    criteria = [f"criterion_{number}" for number in range(1, len(scale))]
    wanted = [name for name in settings.pooled or TYPE_2 if name in TYPE_2]
    pooled = wanted + criteria * ("criteria" in wanted)
    _everyone(report, fit_one, experiment, pooled, monitor.part(0.9))


def _require_free(settings: PsychometricSettings) -> None:
    for name in map(str, settings.pooled):
        even = name == "criteria" and getattr(settings, "even_criteria", False)
        if even or getattr(settings, name).fixed is not None:
            raise Refusal(f"The group model cannot pool {name}, which is held.")


def _choices(experiment: Experiment, monitor: Monitor) -> dict[str, Person]:
    study = experiment.study
    people: Mapping[str, Ints] = study.trials.people
    shared = [*experiment.notes, *experiment.linearity]

    def fit_one(name: str) -> Person:
        rows = people[name]
        findings = [study.conventions(rows), *shared * (len(people) == 1)]
        section = Section(CHOICES, findings=findings, tables=study.usage.table(rows))
        return Person.of(fit_choices(experiment.observed(rows)), section)

    notes = [study.conventions(), *study.warnings, *shared]
    report = _report(CHOICES, experiment, choice_figures, notes)
    pooled = [name for name in experiment.settings.pooled or NAMES if name != "threshold"]
    return _everyone(report, fit_one, experiment, pooled, monitor)


def _report(
    topic: str,
    experiment: Experiment,
    draw: Callable[[Sequence[Sample]], Sequence[Figure]],
    notes: Sequence[Finding],
) -> Report:
    def group_figures(people: Sequence[Person]) -> Sequence[Figure]:
        return draw(
            [
                fitted.likelihood.sample(fitted.values)
                for fitted in (person.fitted for person in people)
                if fitted and isinstance(fitted.likelihood, ChoiceModel | ConfidenceModel)
            ]
        )

    colours = {name: index for index, name in enumerate(experiment.conditions) if name}
    return Report(topic, group_figures, notes, colours)


def _everyone(
    report: Report,
    fit_one: Callable[[str], Person],
    experiment: Experiment,
    pooled: Sequence[str],
    monitor: Monitor,
) -> dict[str, Person]:
    settings, names = experiment.settings, {name: name for name in experiment.study.trials.people}
    alone = settings.group == "separate"
    own = monitor.part(1 if alone else 0.3)
    people = fit_people(report, fit_one, names, own, settings.intervals, settings.resamples)
    if not alone:
        fit_group(report, people, pooled, settings.group, monitor.part(0.7))
    return people
