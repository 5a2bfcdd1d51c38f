"""Compares the models of any finished jobs by AIC and BIC, if they saw the same trials."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from typing import Literal

import numpy as np
from scipy import special

from chronofit.analyses.fit import methods
from chronofit.analyses.fit.hierarchical.comparison import (
    Evidence,
    comparison_page,
    evidence_in,
    incomparable,
)
from chronofit.analyses.fit.hierarchical.methods import is_hierarchical
from chronofit.analyses.fit.small_tables import ranking_table
from chronofit.analysis import Analysis
from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, listed
from chronofit.designs.departures import setting_in_words
from chronofit.inference.left_out import inherited_finding, left_out_in
from chronofit.inference.ranking import CRITERIA, OWN, SHARED, Fits, Ranking
from chronofit.results import GROUP, Finding, Fit, Section
from chronofit.running.jobs import Result
from chronofit.settings import Settings, as_texts, describe, setting

TOPIC, CURVES = "Comparison", "Overlaid fits"
MOST_PANELS = 12
SPLIT_DIFFERENTLY = (
    "These jobs were split by different columns, so they did not fit the same trials."
)


@dataclass(frozen=True)
class ComparisonSettings(Settings):
    criterion: Literal["aic", "aicc", "bic"] = setting(
        "aic",
        "Criterion",
        "Which one the verdict and the plots go by. The table has all three.",
        captions=CRITERIA,
    )


def job_labels(results: Sequence[Result]) -> list[str]:
    """A job's own name, or else the settings that set it apart from the others."""
    texts = [as_texts(result.job.settings) for result in results]
    labels = []
    for number, result in enumerate(results, 1):
        job = result.job
        kind: type = type(job.settings)
        peers = [
            text for text, it in zip(texts, results, strict=True) if it.job.analysis is job.analysis
        ]
        differing = [it for it in describe(kind) if len({text[it.name] for text in peers}) > 1]
        changed = [it for it in differing if getattr(job.settings, it.name) != it.default]
        words = ", ".join(setting_in_words(job, item) for item in changed or differing)
        labels.append(job.name or words or f"job {number}")
    return [
        label if labels.count(label) == 1 else f"{label} ({labels[: at + 1].count(label)})"
        for at, label in enumerate(labels)
    ]


def _kinds(fits: Sequence[tuple[int, Fit]]) -> dict[int, str]:
    """For each job, the kind of likelihood by which it is compared, if it has several.

    That is the one that most jobs have, and of those its first in which there are rivals.
    """
    models = dict.fromkeys((job, fit.likelihood, fit.model) for job, fit in fits)
    rivals = Counter((job, kind) for job, kind, _ in models)
    jobs = Counter(kind for _, kind in rivals)
    kinds: dict[int, str] = {}
    for job, kind in sorted(rivals, key=lambda it: (-jobs[it[1]], rivals[it] == 1)):
        kinds.setdefault(job, kind)
    return kinds


def _label(model: str, result: Result, job: str, jobs: Mapping[str, int]) -> str:
    """`jobs` says how many of them fitted each model."""
    if jobs[model] == 1:
        return model
    if result.job.name:
        return f"{model} {job}"
    return job if len(jobs) == 1 else f"{model}, {job}"


def _gather(results: Sequence[Result]) -> dict[str, dict[str, dict[str, Fit]]]:
    """Fits that have a likelihood, by split, participant and label."""
    scored = [
        (number, section, fit)
        for number, result in enumerate(results)
        for section in result.sections
        for fit in section.fits
        if isfinite(fit.loglik) and fit.likelihood
    ]
    kinds = _kinds([(number, fit) for number, _, fit in scored])
    scored = [item for item in scored if item[2].likelihood == kinds[item[0]]]
    jobs = Counter(model for _, model in {(number, fit.model) for number, _, fit in scored})
    names = job_labels(results)
    fits: dict[str, dict[str, dict[str, Fit]]] = defaultdict(lambda: defaultdict(dict))
    for number, section, fit in scored:
        label = _label(fit.model, results[number], names[number], jobs)
        fits[section.split][section.participant][label] = fit
    return fits


def _labels(people: Mapping[str, Fits]) -> list[str]:
    return list(dict.fromkeys(label for fits in people.values() for label in fits))


def _hierarchical(results: Sequence[Result]) -> dict[str, dict[str, Evidence]]:
    """The hierarchical fits, by split and label."""
    each, names = [evidence_in(result.sections) for result in results], job_labels(results)
    jobs = Counter(model for models in each for model in {model for _, model in models})
    splits: dict[str, dict[str, Evidence]] = defaultdict(dict)
    for result, name, models in zip(results, names, each, strict=True):
        for (split, model), evidence in models.items():
            splits[split][_label(model, result, name, jobs)] = evidence
    return splits


def _unmet_hierarchical(results: Sequence[Result]) -> str:
    if not all(is_hierarchical(result.sections) for result in results):
        return "A hierarchical fit compares only with other hierarchical fits."
    splits = _hierarchical(results).values()
    if not all(evidence_in(result.sections) for result in results):
        return "A hierarchical fit can be compared once it has finished, if it had resamples."
    if max(map(len, splits)) < 2:
        return "Needs two or more hierarchical fits of the same trials."
    if len({result.job.by for result in results}) > 1:
        return SPLIT_DIFFERENTLY
    return next(filter(None, map(incomparable, splits)), "")


def unmet(results: Sequence[Result]) -> str:
    if any(is_hierarchical(result.sections) for result in results):
        return _unmet_hierarchical(results)
    splits = _gather(results)
    if len({label for people in splits.values() for label in _labels(people)}) < 2:
        return "Needs two or more models fitted by likelihood, from one job or several."
    if len({result.job.by for result in results}) > 1:
        return SPLIT_DIFFERENTLY
    for people in splits.values():
        for name, fits in people.items():
            if len({fit.likelihood for fit in fits.values()}) > 1:
                kinds = listed(dict.fromkeys(f"'{fit.likelihood}'" for fit in fits.values()))
                return (
                    f"These likelihoods are of different things, {kinds}, so they do not compare."
                )
            if name != GROUP and len({fit.fingerprint for fit in fits.values()}) > 1:
                sizes = listed(f"{label}: {fit.n:,}" for label, fit in fits.items())
                return (
                    f"These fits are to different trials or RTs (participant {name}; {sizes}). "
                    "Run them on the same data, with the same screening and preparation."
                )
    return ""


def _overlaid(name: str, findings: Sequence[Finding], fits: Fits, labels: Sequence[str]) -> Section:
    """A panel for each predicted curve, with the data that go with it and every model's version."""
    panels: dict[tuple[int, str], tuple[Figure, list[Layer]]] = {}
    for colour, label in enumerate(labels):
        for place, figure in enumerate(fits[label].curves):
            for curve in (item for item in figure.layers if item.kind == "dashes"):
                key = place, curve.label.removesuffix(", fitted")
                if key not in panels:
                    data = [
                        it
                        for it in figure.layers
                        if it.kind != "dashes" and it.colour == curve.colour
                    ]
                    seen = [replace(it, label="Observed", colour="ink", legend=True) for it in data]
                    file = f"overlay_{place + 1}_{1 + sum(at == place for at, _ in panels)}"
                    panels[key] = replace(figure, name=file, title=key[1], layers=(*seen,)), []
                panels[key][1].append(replace(curve, label=label, colour=colour, legend=True))
    fullest = sorted(panels.values(), key=lambda panel: -len(panel[1]))[:MOST_PANELS]
    figures = [replace(figure, layers=(*figure.layers, *curves)) for figure, curves in fullest]
    apart = Finding(
        "These models plot different conditions, so not all are drawn over each other.",
        "For diffusion fits, give each job the same columns as Further conditions.",
    )
    if any(len(curves) < len(labels) for _, curves in fullest):
        findings = [*findings, apart]
    return Section(CURVES, name, findings, figures)


def _weight_figure(weights: Floats, people: Sequence[str], labels: Sequence[str]) -> Figure:
    """`weights` is [participant, model]."""
    spread, names = np.linspace(-0.3, 0.3, len(people)), tuple(people)
    dots = (
        layer("points", label, at + spread, weights[:, at], at, legend=False, names=names)
        for at, label in enumerate(labels)
    )
    axes = Axis("Model", ticks=tuple(labels)), Axis("Weight", span=(0, 1))
    return Figure("model_weights", "Who favours which: a dot for each participant", *axes, (*dots,))


def pages(people: Mapping[str, Fits], left_out: set[str], criterion: str) -> list[Section]:
    """`left_out` are in no result of the group, and so in no sum."""
    labels = _labels(people)
    # 'none is the best' would say the opposite of what is meant.
    names = {label: "the no-effect model" if label == "none" else label for label in labels}
    names |= {label: f"'{label}'" for label in labels if " " in label}
    whole = {name: fits for name, fits in people.items() if len(fits) == len(labels) > 1}
    group = whole.pop(GROUP, None)
    if not whole and not group:
        raise Refusal("No participant has a fit of every one of these models.")
    sections = []
    for name, fits in whole.items():
        ranking = Ranking([fits], names, criterion)
        findings = [*ranking.verdict(), *ranking.rejection()]
        figures = [ranking.figure("model_differences", "Lower is better")]
        rows = ranking.rows(OWN)
        small = [ranking_table(rows, criterion)]
        sections.append(
            Section(TOPIC, name, findings, figures, tables={"comparison": rows}, small_tables=small)
        )
        sections.append(_overlaid(name, findings[:1], fits, labels))
    members = {name: fits for name, fits in whole.items() if name not in left_out} or whole
    shared = None
    if group and len(members) != 1 and len({fit.fingerprint for fit in group.values()}) == 1:
        shared = Ranking([group], names, criterion)
        sections.append(_overlaid(GROUP, [Finding(f"With {SHARED}.")], group, labels))
    summed = Ranking(list(members.values()), names, criterion, shared) if members else shared
    findings, figures, table = [], [], []
    if summed:
        findings += [*summed.verdict(), *summed.rejection()]
        table = summed.group_rows() if members else summed.rows(SHARED)
    if summed and members:
        weights = special.softmax(-summed.values() / 2, axis=1)
        figures.append(summed.figure("model_differences", "Summed over participants"))
        figures.append(_weight_figure(weights, list(members), labels))
    if shared:
        figures.append(shared.figure("shared_differences", SHARED.capitalize()))
    if partial := [name for name in people if name not in whole and name != GROUP]:
        headline = f"Left out: {count(len(partial), 'participant')} without a fit of every model."
        findings.append(Finding(headline, f"{listed(partial)}.", "doubt"))
    findings += inherited_finding(whole.keys() - members.keys())
    small = [ranking_table(table, criterion)]
    return [
        Section(TOPIC, GROUP, findings, figures, tables={"comparison": table}, small_tables=small),
        *sections,
    ]


def compare(results: Sequence[Result], settings: ComparisonSettings, monitor: Monitor) -> None:
    for split, models in _hierarchical(results).items():
        if len(models) > 1:
            monitor.publish(replace(comparison_page(models), split=split))
    for split, people in _gather(results).items():
        # An estimate that is far out under one model only is no reason to spare that model.
        left_out = set.intersection(*(left_out_in(result.sections, split) for result in results))
        for section in pages(people, left_out, settings.criterion):
            monitor.publish(replace(section, split=split))


COMPARE = Analysis(
    "compare",
    "Compare models",
    "Models of the same trials, by AIC and BIC or, if hierarchical, by Bayes factors and LOO.",
    ComparisonSettings,
    compare,
    "results",
    unmet,
    about=methods.COMPARE,
)
