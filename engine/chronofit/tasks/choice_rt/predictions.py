"""Observed and predicted response probabilities and quantiles, in each plotted group of trials."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.inference.checks import Count
from chronofit.tasks.choice_rt.observations import summarise
from chronofit.tasks.choice_rt.points import FOREVER
from chronofit.tasks.choice_rt.study import Session

SHARES = np.array([0.002, 0.01, *np.arange(1, 40) / 40, 0.985])
"""The probabilities of the quantiles."""
MOST_CELLS = 60
"""Where parameters vary by trial, a group's prediction is the mean of this many trials'."""
FEWEST = 5
DATA, MODEL = 0, 1


@dataclass(frozen=True, eq=False)
class Predictions:
    groups: Ints
    """Those of the study's that have trials."""
    chance: Floats
    """[group, label, data or model]"""
    quantiles: Floats
    """In seconds: [group, label, data or model, share]. NaN where there are no trials."""
    trials: Floats
    """[group, label]. Of several participants, the most that anyone has."""
    counts: Mapping[Hashable, Count] = field(default_factory=dict)
    """For the check of fit."""


def _sampled(trials: Ints, kind: Ints) -> Ints:
    """One of these trials if all are of one kind, or else some that stand for them."""
    ordered = trials[np.argsort(kind[trials], kind="stable")]
    if kind[ordered[0]] == kind[ordered[-1]]:
        return ordered[:1]
    return ordered.take(((np.arange(MOST_CELLS) + 0.5) * len(ordered) / MOST_CELLS).astype(int))


def predictions(session: Session, cell: Ints, cdf: Callable[[Ints, Floats], Floats]) -> Predictions:
    """Of the trials that screening keeps, like the data.

    `cdf` gives the model's, [cell, outcome, time], for some cells and times.
    """
    study, times, observed = session.study, session.answered, session.observed
    group = study.groups.of_trial[observed.rows]
    groups = np.unique(group)
    members = [np.flatnonzero(group == at) for at in groups]
    kind = observed.windows.refine(cell)[0]
    samples = [_sampled(trials, kind) for trials in members]
    sampled, repeats = np.unique(np.concatenate(samples), return_inverse=True)
    windows = observed.windows.take(sampled)
    inner = times[np.linspace(0, len(times) - 1, 60).astype(int)]
    even = np.geomspace(inner[1] / 2, 2 * inner[-2], 120)
    far = [*(inner[-1] * np.array([1.5, 3, 9])), FOREVER]
    grid = np.unique(np.concatenate([inner, even, windows.times, far]))
    curves = windows.as_kept(grid, np.maximum.accumulate(cdf(cell[sampled], grid), axis=2))
    curves = curves[repeats[:, None], study.ranked(observed.rows[sampled])[repeats]]
    parts = np.split(curves, np.cumsum([len(sample) for sample in samples])[:-1])
    trials = np.zeros((len(groups), len(study.labels)))
    chance, quantiles = (
        np.zeros((*trials.shape, 2)),
        np.full((*trials.shape, 2, len(SHARES)), np.nan),
    )
    counts: dict[Hashable, Count] = {}
    for at, (rows, part) in enumerate(zip(members, parts, strict=True)):
        mean, seconds, labels = part.mean(axis=0), observed.seconds[rows], session.label[rows]
        counts |= summarise(int(groups[at]), seconds, labels, grid, mean)
        for label, curve in enumerate(mean):
            seen = np.sort(seconds[labels == label])
            trials[at, label] = len(seen)
            chance[at, label] = len(seen) / len(rows), curve[-1]
            if len(seen):
                ranks = (np.arange(len(seen)) + 0.5) / len(seen)
                quantiles[at, label, DATA] = np.interp(SHARES, ranks, seen)
            if curve[-1] > 1e-6:
                quantiles[at, label, MODEL] = np.interp(SHARES * curve[-1], curve, grid)
    return Predictions(groups, chance, quantiles, trials, counts)


def averaged(people: Sequence[Predictions]) -> Predictions:
    """Means of probabilities and of quantiles.

    Quantiles, of data and model alike, are those of the people with enough trials to have them.
    """
    group, chance, times, counts = (
        np.concatenate([getattr(person, part) for person in people])
        for part in ("groups", "chance", "quantiles", "trials")
    )
    groups, means = np.unique(group), []
    for rows in group == groups[:, None]:
        most = counts[rows].max(axis=0)
        enough = counts[rows] >= np.minimum(FEWEST, most)
        known = np.isfinite(times[rows]) & enough[..., None, None]
        with np.errstate(invalid="ignore"):
            quantiles = np.where(known, times[rows], 0).sum(axis=0) / known.sum(axis=0)
        means.append((chance[rows].mean(axis=0), quantiles, most))
    chance, times, counts = map(np.array, zip(*means, strict=True))
    return Predictions(groups, chance, times, counts)
