"""Split-half reliability of any job's participant-level estimates."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isfinite, nan

import numpy as np

from chronofit.analyses.effects.quantities import (
    SHRUNKEN,
    Key,
    parameter_titles,
    participant_estimates,
)
from chronofit.analyses.effects.wording import proportion, proportions
from chronofit.analyses.fit import methods
from chronofit.analyses.fit.hierarchical.methods import is_hierarchical
from chronofit.analysis import Analysis
from chronofit.core.arrays import Floats, Mask
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, listed, uncapitalised
from chronofit.inference.fitted import BORROWED
from chronofit.inference.left_out import is_left_out
from chronofit.inference.statistics import Z95
from chronofit.results import GROUP, Estimate, Finding, Section, SmallTable
from chronofit.running.jobs import Job, Result, collect
from chronofit.settings import Settings, setting
from chronofit.trials.dataset import Dataset

TOPIC = "Reliability"
FEWEST_PEOPLE = 5
MOST_STRATA = 12
GOOD = 0.7

Halves = tuple[dict[str, float], dict[str, float]]


@dataclass(frozen=True)
class ReliabilitySettings(Settings):
    splits: int = setting(
        20,
        "Random splits",
        "Each runs the job twice more. 0 splits once, into odd and even trials.",
        low=0,
        high=5000,
    )


def _unmet(results: Sequence[Result]) -> str:
    if len(results) != 1 or not results[0].job.data:
        return "Works on one analysis of trials at a time."
    if is_hierarchical(results[0].sections):
        return f"{SHRUNKEN} Use a job that fits each participant alone."
    splits = participant_estimates(results[0]).values()
    people = {name for levels in splits for estimates in levels.values() for name in estimates}
    if len(people) < FEWEST_PEOPLE:
        return f"Needs estimates for at least {FEWEST_PEOPLE} participants."
    return ""


def _first_half(data: Dataset, generator: np.random.Generator | None) -> Mask:
    """Every other trial, in random or in running order, of each person, type and fixed delay."""
    frame = data.chosen.frame
    strata = ["participant", *([data.by] if data.by else [])]
    strata += [
        name
        for name in ("trial_type", "delay_ms", "stimulus")
        if name in frame and frame[name].nunique() <= MOST_STRATA
    ]
    groups = frame.groupby(list(dict.fromkeys(strata)), dropna=False).ngroup().to_numpy()
    within = generator.random(len(frame)) if generator else np.arange(len(frame))
    first = np.zeros(len(frame), dtype=bool)
    first[np.lexsort((within, groups))[::2]] = True
    return first


def _estimates(job: Job, rows: Mask) -> dict[tuple[str, Key], dict[str, float]]:
    """The half keeps the screening of the whole."""
    assert job.data is not None
    half = Dataset(job.data.chosen.take(rows), by=job.data.by, prescreened=True)
    with suppress(Refusal):
        result = collect(replace(job, data=half, settings=replace(job.settings, resamples=0)))
        return {
            (split, key): {
                name: it.estimate
                for name, it in people.items()
                if isfinite(it.estimate) and BORROWED not in it.flags
            }
            for key, splits in participant_estimates(result).items()
            for split, people in splits.items()
        }
    return {}


def _pairs(halves: Halves) -> tuple[tuple[str, ...], Floats]:
    names = tuple(name for name in halves[0] if name in halves[1])
    return names, np.array([[half[name] for name in names] for half in halves])


def _stepped_up(z: float) -> float:
    """From Fisher's z of two halves to the whole, by Spearman and Brown. Symmetric about zero."""
    r = float(np.tanh(z))
    return 2 * r / (1 + abs(r))


def _reliability(key: Key, splits: Sequence[Halves], people: int) -> Estimate:
    pairs = [values for _, values in map(_pairs, splits)]
    pairs = [
        pair for pair in pairs if pair.shape[1] >= FEWEST_PEOPLE and np.ptp(pair, axis=1).all()
    ]
    item = Estimate(key.model, f"{key.parameter}_reliability", nan, key.condition)
    if len(pairs) < len(splits) / 2 or not pairs:
        return replace(item, flags=("not determined: too few participants have both halves",))
    z = float(np.mean([np.arctanh(0.999999 * np.ravel(np.corrcoef(pair))[1]) for pair in pairs]))
    n = float(np.mean([pair.shape[1] for pair in pairs]))
    reach = Z95 / (n - 3) ** 0.5
    flags = (f"from {n:.0f} of {people} participants",) if round(n) < people else ()
    lower, estimate, upper = map(_stepped_up, (z - reach, z, z + reach))
    return replace(item, estimate=estimate, lower=lower, upper=upper, flags=flags)


def _figure(key: Key, title: str, halves: Halves, reliability: float) -> Figure:
    names, values = _pairs(halves)
    ends = [values.min(), values.max()] if len(names) else [0, 1]
    layers = (
        layer("line", "Equal", ends, ends, "faint", legend=False),
        layer("points", "Participant", values[0], values[1], 0, legend=False, names=names),
    )
    title = f"{title}: reliability {proportion(reliability)} (one split shown)"
    axes = Axis("One half", key.unit), Axis("The other half", key.unit)
    return Figure(f"halves_{key.parameter}", title, *axes, layers)


def split_half(results: Sequence[Result], settings: ReliabilitySettings, monitor: Monitor) -> None:
    job = results[0].job
    assert job.data is not None
    data, splits = job.data, settings.splits if settings.resamples else 0

    def run(task: int) -> dict[tuple[str, Key], dict[str, float]]:
        first = _first_half(data, monitor.generator("halves", task // 2) if splits else None)
        return _estimates(job, first ^ bool(task % 2))

    done = list(monitor.map(run, range(2 * max(1, splits)), 0.1))
    method = f"the mean of {count(splits, 'random split')}" if splits else "odd against even trials"
    words = parameter_titles(results[0])
    pages: dict[tuple[str, str], dict[str, tuple[Estimate, list[Figure]]]] = defaultdict(dict)
    for key, levels in participant_estimates(results[0]).items():
        title = words.get(key.parameter, key.parameter)
        title += f" ({key.condition})" if key.condition else ""
        for split, people in levels.items():
            # Who is left out is judged on all of their trials, not on a half.
            valid = [name for name, item in people.items() if not is_left_out(item)]
            samples = [
                {name: values[name] for name in valid if name in values}
                for values in (half.get((split, key), {}) for half in done)
            ]
            halves = list(zip(samples[::2], samples[1::2], strict=True))
            item, figures = _reliability(key, halves, len(people)), []
            if isfinite(item.estimate):
                figures.append(_figure(key, title, halves[0], item.estimate))
            pages[split, key.model][title] = item, figures
    for (split, model), rows in pages.items():
        topic = f"{TOPIC}: {model}" if len({name for _, name in pages}) > 1 else TOPIC
        monitor.publish(replace(_page(topic, rows, method), split=split))


def _page(topic: str, rows: Mapping[str, tuple[Estimate, list[Figure]]], method: str) -> Section:
    known = {title: item for title, (item, _) in rows.items() if isfinite(item.estimate)}
    poor = [uncapitalised(title) for title, item in known.items() if item.estimate < GOOD]
    good = f"{len(known) - len(poor)} of {count(len(known), 'estimate')}"
    details = [f"It is lower for {listed(poor)}."] if poor else []
    if lost := len(rows) - len(known):
        details.append(f"It is not determined for {lost} more.")
    finding = Finding(f"Reliability reaches {GOOD} for {good}.", " ".join(details))
    if not known:
        why = f"Fewer than {FEWEST_PEOPLE} participants have estimates that vary in both halves."
        finding = Finding("Reliability is not determined.", why, "doubt")
    cells = [
        (
            title,
            proportion(it.estimate),
            proportions((it.lower, it.upper)),
            *(it.flags or [""]),
        )
        for title, it in known.items()
    ]
    headings, note = (
        ("Measure", "Reliability", "95% CI", "Remark"),
        f"Spearman-Brown corrected, {method}.",
    )
    tables = [SmallTable.of("Split-half reliability", headings, cells, note)] if cells else []
    figures = [figure for _, drawn in rows.values() for figure in drawn]
    estimates = [item for item, _ in rows.values()]
    return Section(topic, GROUP, [finding], figures, estimates, small_tables=tables)


RELIABILITY = Analysis(
    "reliability",
    "Reliability",
    "Split-half reliability of each participant-level estimate of a job.",
    ReliabilitySettings,
    split_half,
    "results",
    _unmet,
    about=methods.RELIABILITY,
)
