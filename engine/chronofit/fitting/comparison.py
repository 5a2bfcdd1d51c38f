"""Compares the models of any finished jobs by AIC and BIC, if they saw the same trials."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite, nan
from textwrap import shorten
from typing import Literal

import numpy as np
from scipy import special

from chronofit.analysis import Analysis
from chronofit.arrays import Floats
from chronofit.errors import Refusal
from chronofit.figures import Axis, Figure, Layer, layer
from chronofit.fitting import methods
from chronofit.jobs import Result
from chronofit.monitor import Monitor
from chronofit.results import GROUP, Finding, Fit, Row, Section
from chronofit.settings import Settings, as_texts, setting
from chronofit.words import count, listed

TOPIC, CURVES = "Comparison", "Overlaid fits"
CLOSE = 2.0
"""Criteria that differ by less than this do not separate two models."""
MOST_PANELS = 12
OWN, SHARED = "each participant's own parameters", "parameters shared by the group"

Fits = Mapping[str, Fit]
"""By the model's label."""


@dataclass(frozen=True)
class ComparisonSettings(Settings):
    criterion: Literal["aic", "aicc", "bic"] = setting(
        "aic",
        "Criterion",
        "Which one the verdict and the plots go by. The table has all three.",
        captions={"aic": "AIC", "aicc": "AICc", "bic": "BIC"},
    )


def job_labels(results: Sequence[Result]) -> list[str]:
    """A job's own name, or else the settings that set it apart from the others."""
    texts = [as_texts(result.job.settings) for result in results]
    differing = [key for key in texts[0] if len({own.get(key) for own in texts}) > 1]
    labels = []
    for number, (result, own) in enumerate(zip(results, texts, strict=True), 1):
        parts = (
            f"{key} {shorten(own[key], 60, placeholder='…')}" for key in differing if key in own
        )
        labels.append(result.job.name or f"[{', '.join(parts) or f'job {number}'}]")
    return [
        label if labels.count(label) == 1 else f"{label} ({labels[: at + 1].count(label)})"
        for at, label in enumerate(labels)
    ]


def _gather(results: Sequence[Result]) -> dict[str, dict[str, dict[str, Fit]]]:
    """Fits that have a likelihood, by split, participant and label."""
    scored = [
        (number, section, fit)
        for number, result in enumerate(results)
        for section in result.sections
        for fit in section.fits
        if isfinite(fit.loglik) and fit.likelihood
    ]
    jobs = Counter(model for _, model in {(number, fit.model) for number, _, fit in scored})
    names = job_labels(results)
    found: dict[str, dict[str, dict[str, Fit]]] = defaultdict(lambda: defaultdict(dict))
    for number, section, fit in scored:
        label = f"{fit.model} {names[number]}" if jobs[fit.model] > 1 else fit.model
        found[section.split][section.participant][label] = fit
    return found


def _labels(people: Mapping[str, Fits]) -> list[str]:
    return list(dict.fromkeys(label for fits in people.values() for label in fits))


def unmet(results: Sequence[Result]) -> str:
    splits = _gather(results)
    if len({label for people in splits.values() for label in _labels(people)}) < 2:
        return "Needs two or more models fitted by likelihood, from one job or several."
    if len({result.job.by for result in results}) > 1:
        return "These jobs were split by different columns, so they did not fit the same trials."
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


def _scores(fit: Fit) -> Floats:
    """n, k, log-likelihood, AIC, AICc, BIC and the variance of the log-likelihood: all add up."""
    small_sample = 2 * fit.k * (fit.k + 1) / (fit.n - fit.k - 1) if fit.n > fit.k + 1 else nan
    return np.array(
        [fit.n, fit.k, fit.loglik, fit.aic, fit.aic + small_sample, fit.bic, fit.noise**2]
    )


def _table(people: Sequence[Fits], labels: Sequence[str], basis: str) -> list[dict[str, object]]:
    totals = np.sum([[_scores(fits[label]) for label in labels] for fits in people], axis=0)
    n, k, loglik, *criteria, variance = totals.T
    columns = {"n": n.astype(int), "k": k.astype(int), "loglik": loglik}
    for name, values in zip(("aic", "aicc", "bic"), criteria, strict=True):
        delta = values - values.min()
        columns |= {
            name: values,
            f"delta_{name}": delta,
            f"weight_{name}": special.softmax(-delta / 2),
        }
    if variance.any():
        columns["loglik_simulation_sd"] = np.sqrt(variance)
    rows = []
    for at, label in enumerate(labels):
        tally = Counter(flag for fits in people for flag in fits[label].flags)
        flags = [
            f"{times} of {len(people)}: " * (len(people) > 1) + flag
            for flag, times in tally.items()
        ]
        values = {name: column[at].item() for name, column in columns.items()}
        rows.append({"basis": basis, "model": label, **values, "flags": "; ".join(flags)})
    return rows


def _column(rows: Sequence[Row], name: str) -> Floats:
    return np.array([row.get(name, 0.0) for row in rows], dtype=np.float64)


def _spoken(label: object) -> str:
    """'none is the best' would say the opposite of what is meant."""
    return "the no-effect model" if label == "none" else str(label)


def _finding(rows: Sequence[Row], criterion: str, opening: str) -> Finding:
    deltas, title = _column(rows, f"delta_{criterion}"), criterion.upper().replace("CC", "Cc")
    if np.isnan(deltas).any():
        return Finding(f"{title} needs more trials than parameters.", tone="doubt")
    best, second = np.argsort(deltas, kind="stable")[:2]
    winner, rival = _spoken(rows[best]["model"]), _spoken(rows[second]["model"])
    weight = _column(rows, f"weight_{criterion}")[best]
    noise = 2 * float(np.hypot(*_column(rows, "loglik_simulation_sd")[[best, second]]))
    detail = f"{title} is {deltas[second]:,.1f} lower than for {rival}; weight {weight:.2f}."
    detail += f" Simulation alone moves that difference by about {noise:.1f} (SD)." * (noise > 0)
    if deltas[second] < max(CLOSE, 2 * noise):
        return Finding(f"{opening}{winner} and {rival} do about equally well.", detail)
    return Finding(f"{opening}{winner} is the best of these models.", detail)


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
    lacking = any(len(curves) < len(labels) for _, curves in fullest)
    return Section(CURVES, name, [*findings, *[apart] * lacking], figures)


def _delta_figure(name: str, title: str, rows: Sequence[Row], criterion: str) -> Figure:
    labels, deltas = tuple(str(row["model"]) for row in rows), _column(rows, f"delta_{criterion}")
    dots = (
        layer("points", label, at, delta, at, interval=(0, delta), legend=False)
        for at, (label, delta) in enumerate(zip(labels, deltas, strict=True))
    )
    above = Axis(f"{criterion.upper()} above the best")
    return Figure(name, title, Axis("Model", ticks=labels), above, tuple(dots))


def _weight_figure(weights: Floats, people: Sequence[str], labels: Sequence[str]) -> Figure:
    """`weights` is [participant, model]."""
    spread, names = np.linspace(-0.3, 0.3, len(people)), tuple(people)
    dots = (
        layer("points", label, at + spread, weights[:, at], at, legend=False, names=names)
        for at, label in enumerate(labels)
    )
    axes = Axis("Model", ticks=tuple(labels)), Axis("Weight", span=(0, 1))
    return Figure("model_weights", "Who favours which: a dot for each participant", *axes, (*dots,))


def _sections(people: Mapping[str, Fits], criterion: str) -> list[Section]:
    labels = _labels(people)
    whole = {name: fits for name, fits in people.items() if len(fits) == len(labels) > 1}
    shared = whole.pop(GROUP, None)
    if not whole and not shared:
        raise Refusal("No participant has a fit of every one of these models.")
    sections, weights = [], []
    for name, fits in whole.items():
        rows = _table([fits], labels, OWN)
        weights.append(_column(rows, f"weight_{criterion}"))
        figure = _delta_figure("model_differences", "Lower is better", rows, criterion)
        findings = [_finding(rows, criterion, "Here ")]
        sections.append(Section(TOPIC, name, findings, [figure], tables={"comparison": rows}))
        sections.append(_overlaid(name, findings, fits, labels))
    findings, figures, table = [], [], []
    if whole:
        table = _table(list(whole.values()), labels, OWN)
        # A tie has no best.
        tops = np.array(weights) > np.max(weights, axis=1, keepdims=True) - 1e-9
        votes = tops[tops.sum(axis=1) == 1].sum(axis=0)
        table = [row | {"favoured_by": int(n)} for row, n in zip(table, votes, strict=True)]
        several = len(whole) > 1
        finding = _finding(
            table, criterion, f"Summed over {len(whole):,} participants, " if several else "Here "
        )
        tally = listed(
            (f"{_spoken(labels[at])} for {votes[at]}" for at in np.argsort(-votes) if votes[at]), 20
        )
        votes_in_words = f" One by one, the best is {tally}." * (several and bool(tally))
        findings.append(replace(finding, detail=finding.detail + votes_in_words))
        figures.append(
            _delta_figure("model_differences", "Summed over participants", table, criterion)
        )
        figures.append(_weight_figure(np.array(weights), list(whole), labels))
    if shared and len(whole) != 1 and len({fit.fingerprint for fit in shared.values()}) == 1:
        rows = _table([shared], labels, SHARED)
        table += rows
        findings.append(_finding(rows, criterion, "With shared parameters, "))
        figures.append(_delta_figure("shared_differences", SHARED.capitalize(), rows, criterion))
        sections.append(_overlaid(GROUP, findings[-1:], shared, labels))
    if partial := [name for name in people if name not in whole and name != GROUP]:
        headline = f"Left out: {count(len(partial), 'participant')} without a fit of every model."
        findings.append(Finding(headline, f"{listed(partial)}.", "doubt"))
    return [Section(TOPIC, GROUP, findings, figures, tables={"comparison": table}), *sections]


def compare(results: Sequence[Result], settings: ComparisonSettings, monitor: Monitor) -> None:
    for split, people in _gather(results).items():
        for section in _sections(people, settings.criterion):
            monitor.publish(replace(section, split=split))


COMPARE = Analysis(
    "compare",
    "Compare models",
    "AIC, BIC and weights for models fitted to the same trials, and who favours which.",
    ComparisonSettings,
    compare,
    "results",
    unmet,
    about=methods.COMPARE,
)
