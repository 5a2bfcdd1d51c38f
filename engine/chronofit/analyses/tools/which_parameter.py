"""Fits each model in which a condition affects some of the parameters, and compares them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import isfinite, nan
from typing import Any

import numpy as np

from chronofit.analyses.effects.pages import sample_figure
from chronofit.analyses.effects.quantities import (
    NUISANCES,
    condition_variables,
    designs_of,
    parameter_titles,
    participant_estimates,
    quantities_of,
)
from chronofit.analyses.effects.sample import Sample, Traits, sample_of
from chronofit.analyses.fit import methods
from chronofit.analyses.fit.hierarchical.methods import is_hierarchical
from chronofit.analyses.tools import comparison
from chronofit.analyses.tools.comparison import ComparisonSettings
from chronofit.analysis import About, Analysis, Done
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, listed, number_text, p_text, uncapitalised
from chronofit.designs.design import Design
from chronofit.designs.formula import Term, Variable
from chronofit.inference.left_out import left_out_in
from chronofit.inference.ranking import CRITERIA, FEWEST_TO_TEST, Fits, Ranking
from chronofit.inference.statistics import LEVEL, holm
from chronofit.results import GROUP, Finding, Fit, Section, SmallTable, Test, skipped
from chronofit.running.jobs import Job, Result, run_within
from chronofit.settings import NONE, chosen, describe, setting
from chronofit.trials.study_design import design_of

TOPIC, TEST = "Which parameter", "which-parameter"
USUAL_NUMBER, MOST_PARAMETERS = 3, 5
YES, SMALL = "affected", "a small but consistent change"
UNDIRECTED, NO = "changes, but in no common direction", "no clear change"
NOT_NEEDED = "not needed, although its estimates shift"

Subset = tuple[str, ...]


def free_parameters(result: Result) -> list[str]:
    """Those that have a design in the job's form and were estimated, the main ones first."""
    kind: type = type(result.job.settings)
    estimated = {key.parameter for key in participant_estimates(result)}
    designed = [item for item in describe(kind) if item.kind is Design and item.name in estimated]
    return [it.name for it in sorted(designed, key=lambda it: it.folded or it.name in NUISANCES)]


def _offered(results: Sequence[Result]) -> dict[str, str]:
    titles = parameter_titles(results[0])
    return {name: titles.get(name, name) for name in free_parameters(results[0])}


def _usual(results: Sequence[Result]) -> list[str]:
    free = free_parameters(results[0])
    return ([name for name in free if name not in NUISANCES] or free)[:USUAL_NUMBER]


@dataclass(frozen=True)
class WhichSettings(ComparisonSettings):
    factor: str | None = setting(
        None,
        "Condition",
        "The column whose effect is sought. Automatic is the first within column of the design.",
        options=lambda trials: design_of(trials).allowing("within"),
    )
    parameters: tuple[str, ...] = setting(
        (),
        "Parameters",
        f"Up to {MOST_PARAMETERS}, such as v, a, ter. Each doubles the number of fits. By default, "
        f"the first {USUAL_NUMBER} that the job estimates.",
        options=_offered,
        usual=_usual,
        of_results=True,
    )

    def __post_init__(self) -> None:
        if self.parameters == (NONE,) or len(set(self.parameters)) > MOST_PARAMETERS:
            raise Refusal(f"Choose from 1 to {MOST_PARAMETERS} parameters.")


def _unmet(results: Sequence[Result]) -> str:
    if len(results) != 1 or not results[0].job.data:
        return "Starts from one fitted model."
    if is_hierarchical(results[0].sections):
        return "Starts from a job that fits each participant alone."
    models = {
        fit.model for part in results[0].sections for fit in part.fits if isfinite(fit.loglik)
    }
    if len(models) != 1 or not free_parameters(results[0]):
        return "Needs a job with one model that has designs, fitted by likelihood."
    return ""


def _factor(job: Job, settings: WhichSettings) -> str:
    assert job.data is not None
    design = design_of(job.data.chosen)
    offered = [name for name in design.allowing("within") if name != job.by]
    if settings.factor is not None and settings.factor not in offered:
        raise Refusal(
            f"'{settings.factor}' is no condition that varies within participants here. Those "
            f"are: {', '.join(offered) or 'none'}. For groups, use Test effects."
        )
    modelled = {it.column for formula in designs_of(job).values() for it in formula.variables}
    likely = [name for name in offered if name in design.within or name in modelled]
    likely.sort(key=lambda name: (name not in design.within, name not in modelled))
    if not (settings.factor or likely):
        raise Refusal("The design has no condition within participants. Choose one.")
    return settings.factor or likely[0]


def _parameters(result: Result, settings: WhichSettings) -> Subset:
    free = free_parameters(result)
    if unknown := [name for name in settings.parameters if name not in free]:
        raise Refusal(f"This job gives '{unknown[0]}' no free design. Choose from {listed(free)}.")
    return chosen(settings.parameters, _usual([result]))


def _terms(result: Result, name: str) -> tuple[Term, ...]:
    """Of a parameter's design. An automatic one is read from the conditions that it was given."""
    if (design := getattr(result.job.settings, name)) is not None and not design.rows:
        terms: tuple[Term, ...] = design.terms
        return terms
    labels = [key.condition for key in participant_estimates(result) if key.parameter == name]
    variables = condition_variables(result.job, name, labels)
    if design is not None or (any(labels) and not variables):
        raise Refusal(f"Give {name} a formula for its design, and run the job again.")
    return (variables,)


def _design(terms: Sequence[Term], factor: Variable, affected: bool) -> Design:
    """These terms without the factor, or with a set of their values for each of its levels."""
    rest = dict.fromkeys(tuple(it for it in term if it.column != factor.column) for term in terms)
    texts = [":".join(map(str, (factor, *term) if affected else term)) or "1" for term in rest]
    return Design.parse("~ 1" if texts == ["1"] else f"~ {' + '.join(['0', *texts])}")


def _label(subset: Subset) -> str:
    return f"effect on {' + '.join(subset)}" if subset else "no effect"


def _variants(result: Result, column: str, names: Subset) -> dict[Subset, Job]:
    job, terms = result.job, {name: _terms(result, name) for name in names}
    assert job.data is not None
    factor = Variable(column, factor=job.data.trials.frame[column].dtype.kind in "fiu")
    # All plot the same conditions, and none spends time on intervals.
    common: dict[str, Any] = {"resamples": 0}
    if hasattr(job.settings, "intervals"):
        common["intervals"] = "wald"
    if hasattr(job.settings, "conditions"):
        common["conditions"] = tuple(dict.fromkeys([*job.settings.conditions, column]))
    jobs = {}
    for size in range(len(names) + 1):
        for subset in combinations(names, size):
            designs = {name: _design(terms[name], factor, name in subset) for name in names}
            jobs[subset] = replace(job, settings=replace(job.settings, **common, **designs))
    return jobs


@dataclass(frozen=True)
class Evidence:
    """For the factor's effect on one parameter."""

    name: str
    title: str
    gain: float
    """How much lower the criterion is for the best model with it than for the best without."""
    favoured_by: int
    needed: bool
    """That model clearly beats the other."""
    p: float
    """Of a change that people share, in the model where all of the parameters vary."""
    rivalled: bool = False
    """Another parameter is needed. A large effect on that one can bias this one's estimates."""

    @property
    def verdict(self) -> str:
        if self.needed:
            return UNDIRECTED if self.p >= LEVEL else YES
        if self.p < LEVEL:
            return NOT_NEEDED if self.rivalled else SMALL
        return NO


def _samples(full: Result, split: str, names: Subset) -> dict[str, Sample]:
    result = replace(full, sections=tuple(it for it in full.sections if it.split == split))
    estimated = {key.parameter for key in participant_estimates(result)}
    return {
        quantity.key.parameter: sample_of(quantity, Traits(), unpaired_split=False, everyone=False)
        for quantity in quantities_of(result, [name for name in names if name in estimated])
        if not quantity.key.condition
    }


def _p_across(sample: Sample | None, column: str) -> float:
    """Of the factor's main effect or any of its interactions, corrected for their number."""
    if sample is None or len(sample.people) < FEWEST_TO_TEST or not sample.testable:
        return nan
    effects = (it for it in sample.model.effects() if any(column in name for name in it.term))
    tested = [effect.robust.p for effect in effects if isfinite(effect.robust.p)]
    return min(min(tested) * len(tested), 1.0) if tested else nan


def _evidence(
    people: Sequence[Fits],
    subsets: Sequence[Subset],
    p: Mapping[str, float],
    titles: Mapping[str, str],
    criterion: str,
) -> Iterator[Evidence]:
    labels = {subset: _label(subset) for subset in subsets}
    deltas = Ranking(people, {it: it for it in labels.values()}, criterion).deltas()
    ranked = [subsets[place] for place in np.argsort(deltas, kind="stable")]
    for name, adjusted in zip(p, holm(np.array([*p.values()])).tolist(), strict=True):
        rivals = [next(it for it in ranked if (name in it) == has) for has in (True, False)]
        pair = Ranking(people, {labels[it]: labels[it] for it in rivals}, criterion)
        gain, needed = float(np.diff(pair.deltas())[0]), pair.contenders == [0]
        yield Evidence(name, titles.get(name, name), gain, pair.votes[0], needed, adjusted)


def _findings(evidence: Sequence[Evidence], column: str, models: int) -> list[Finding]:
    def having(verdict: str) -> str:
        return listed(uncapitalised(item.title) for item in evidence if item.verdict == verdict)

    headline = f"No parameter clearly carries an effect of {column}."
    if having(YES):
        headline = f"The effect of {column} is on {having(YES)}."
    elif having(SMALL):
        headline = f"There is a small effect of {column} on {having(SMALL)}."
    details = [f"{count(models, 'model')} were compared."]
    if having(SMALL):
        details.append(
            f"Participants share a change in {having(SMALL)}, but it is too small to show in "
            "each one's own fit."
        )
    if having(NOT_NEEDED):
        details.append(
            f"Estimates of {having(NOT_NEEDED)} shift too, but the fits are no better for it. "
            "A large effect on one parameter can bias the others, so that is no evidence."
        )
    if having(UNDIRECTED):
        details.append(
            f"Fits improve if {having(UNDIRECTED)} may vary, but in no direction that "
            "participants share."
        )
    if having(NO):
        details.append(f"There is no clear change in {having(NO)}.")
    return [Finding(headline, " ".join(details))]


def _page(evidence: Sequence[Evidence], column: str, people: int, criterion: str) -> Section:
    title = CRITERIA[criterion]
    rows = [
        (
            it.title,
            number_text(it.gain, 10),
            f"{it.favoured_by} of {people}",
            p_text(it.p),
            it.verdict,
        )
        for it in evidence
    ]
    table = SmallTable.of(
        f"The evidence that {column} affects each parameter",
        ("Parameter", f"Gain in {title}", "Gain for", "p", "Verdict"),
        rows,
        f"The gain in summed {title} is that of the best model with the effect over the best "
        "without it. p is for a change that participants share, in the model with all of the "
        "effects, and is corrected for the parameters (Holm).",
    )
    tests = [Test(TEST, it.verdict, f"{it.name}: {column}", it.gain, p=it.p) for it in evidence]
    findings = _findings(evidence, column, 2 ** len(evidence))
    return Section(TOPIC, GROUP, findings, tests=tests, small_tables=[table])


def _fits(fitted: Mapping[Subset, Result]) -> dict[str, dict[str, dict[str, Fit]]]:
    """By split, participant and the model's label."""
    fits: dict[str, dict[str, dict[str, Fit]]] = defaultdict(lambda: defaultdict(dict))
    for subset, result in fitted.items():
        for section in result.sections:
            for fit in (fit for fit in section.fits if isfinite(fit.loglik)):
                fits[section.split][section.participant][_label(subset)] = fit
    return fits


def run_which(results: Sequence[Result], settings: WhichSettings, monitor: Monitor) -> None:
    (result,) = results
    assert result.job.data is not None
    column, names = _factor(result.job, settings), _parameters(result, settings)
    jobs = _variants(result, column, names)
    fitted = {it: run_within(job, monitor.part(1 / len(jobs))) for it, job in jobs.items()}
    full, titles = fitted[names], parameter_titles(result)
    for split, people in _fits(fitted).items():
        left_out = set.intersection(*(left_out_in(it.sections, split) for it in fitted.values()))
        whole = [
            fits
            for name, fits in people.items()
            if len(fits) == len(jobs) and name != GROUP and name not in left_out
        ]
        if not whole:
            page = skipped(TOPIC, GROUP, "No participant has a fit of every model.")
            monitor.publish(replace(page, split=split))
            continue
        samples = _samples(full, split, names)
        p = {name: _p_across(samples.get(name), column) for name in names}
        evidence = list(_evidence(whole, list(jobs), p, titles, settings.criterion))
        rivalled = any(item.needed for item in evidence)
        evidence = [replace(item, rivalled=rivalled) for item in evidence]
        page = _page(evidence, column, len(whole), settings.criterion)
        figures = [
            sample_figure(it, result.job.data.chosen) for it in samples.values() if it.people
        ]
        compared = comparison.pages(people, left_out, settings.criterion)
        for section in (replace(page, figures=figures), *compared):
            monitor.publish(replace(section, split=split))


def _methods(done: Done) -> str:
    tests = [test for part in done.sections for test in part.tests if test.test == TEST]
    names = dict.fromkeys(test.condition.partition(": ")[0] for test in tests)
    column = "".join(test.condition.partition(": ")[2] for test in tests[:1])
    return methods.paragraph(
        f"We refitted that model {2 ** len(names)} times, letting {column} affect each subset of "
        f"{listed(names)}.",
        methods.ranking(CRITERIA[done.settings.criterion], methods.people(done) > 1),
        "A parameter counted as affected if the best model with its effect beat the best without "
        f"it and, given {FEWEST_TO_TEST} or more participants, its estimates in the fullest model "
        "differed in a repeated-measures ANOVA (Holm-corrected for the parameters).",
    )


WHICH_PARAMETER = Analysis(
    "which-parameter",
    "Which parameter does it?",
    "Refits a model with a condition's effect on each subset of its parameters, and compares them.",
    WhichSettings,
    run_which,
    "results",
    _unmet,
    about=About("comparing.md#which-parameter-does-it", _methods),
    finds=lambda results, settings: [_factor(results[0].job, settings)],
)
