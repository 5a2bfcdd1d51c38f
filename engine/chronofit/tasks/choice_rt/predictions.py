"""Observed and predicted response probabilities and quantiles, by condition."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.designs.layout import Layout
from chronofit.inference.checks import Count
from chronofit.models.diffusion.density import FOREVER
from chronofit.tasks.choice_rt.contaminants import Mixture, Points
from chronofit.tasks.choice_rt.observations import summarise
from chronofit.tasks.choice_rt.task import Choices

SHARES = np.array([0.002, 0.01, *np.arange(1, 40) / 40, 0.985])
"""The probabilities of the quantiles."""
MOST_CELLS = 60
"""Where parameters vary by trial, a condition's prediction is the mean of this many trials'."""
FEWEST = 5
DATA, MODEL = 0, 1


@dataclass(frozen=True, eq=False)
class Predictions:
    conditions: tuple[str, ...]
    chance: Floats
    """[condition, boundary, data or model]"""
    quantiles: Floats
    """In seconds: [condition, boundary, data or model, share]. NaN where there are no trials."""
    trials: Floats
    """[condition, boundary]. Of a group, the most that anyone has."""
    counts: Mapping[Hashable, Count] = field(default_factory=dict)
    """For the check of fit."""


def _sampled(trials: Ints, kind: Ints) -> Ints:
    """One of these trials if all are of one kind, or else some that stand for them."""
    ordered = trials[np.argsort(kind[trials], kind="stable")]
    if kind[ordered[0]] == kind[ordered[-1]]:
        return ordered[:1]
    return ordered.take(((np.arange(MOST_CELLS) + 0.5) * len(ordered) / MOST_CELLS).astype(int))


def predictions(choices: Choices, layout: Layout, mixture: Mixture, values: Floats) -> Predictions:
    """Of the trials that screening keeps, like the data."""
    times, observed, names = choices.answered, choices.observed, choices.conditions.names
    members = [np.flatnonzero(choices.conditions.of_trial == at) for at in range(len(names))]
    kind = observed.windows.refine(layout.cell)[0]
    samples = [_sampled(trials, kind) for trials in members]
    sampled, repeats = np.unique(np.concatenate(samples), return_inverse=True)
    windows = observed.windows.take(sampled)
    inner = times[np.linspace(0, len(times) - 1, 60).astype(int)]
    even = np.geomspace(inner[1] / 2, 2 * inner[-2], 120)
    far = [*(inner[-1] * np.array([1.5, 3, 9])), FOREVER]
    grid = np.unique(np.concatenate([inner, even, windows.times, far]))
    cell, upper, seconds = np.meshgrid(layout.cell[sampled], [False, True], grid, indexing="ij")
    points = Points(mixture, seconds.ravel(), cell.ravel(), upper.ravel(), cumulative=True)
    curves = points.in_place(points.evaluate(values)[0]).reshape(cell.shape)
    curves = windows.as_kept(grid, np.maximum.accumulate(curves, axis=2))[repeats]
    parts = np.split(curves, np.cumsum([len(sample) for sample in samples])[:-1])
    chance, trials = np.zeros((len(names), 2, 2)), np.zeros((len(names), 2))
    quantiles = np.full((len(names), 2, 2, len(SHARES)), np.nan)
    counts: dict[Hashable, Count] = {}
    for index, (rows, part) in enumerate(zip(members, parts, strict=True)):
        cdf, choice = part.mean(axis=0), observed.choice[rows]
        counts |= summarise(names[index], observed.seconds[rows], choice, grid, cdf)
        for side, curve in enumerate(cdf):
            seen = np.sort(observed.seconds[rows][choice == side])
            trials[index, side] = len(seen)
            chance[index, side] = len(seen) / len(rows), curve[-1]
            if len(seen):
                ranks = (np.arange(len(seen)) + 0.5) / len(seen)
                quantiles[index, side, DATA] = np.interp(SHARES, ranks, seen)
            if curve[-1] > 1e-6:
                quantiles[index, side, MODEL] = np.interp(SHARES * curve[-1], curve, grid)
    return Predictions(names, chance, quantiles, trials, counts)


def averaged(people: Sequence[Predictions], order: Sequence[str]) -> Predictions:
    """Means of probabilities and of quantiles.

    Quantiles, of data and model alike, are those of the people with enough trials to have them.
    """
    present = {name for person in people for name in person.conditions}
    names = [name for name in order if name in present] or [""]
    chance, quantiles, trials = [], [], []
    for name in names:
        own = [(item, item.conditions.index(name)) for item in people if name in item.conditions]
        times = np.array([item.quantiles[at] for item, at in own])
        counts = np.array([item.trials[at] for item, at in own])
        enough = counts >= np.minimum(FEWEST, counts.max(axis=0))
        known = np.isfinite(times) & enough[..., None, None]
        with np.errstate(invalid="ignore"):
            quantiles.append(np.where(known, times, 0).sum(axis=0) / known.sum(axis=0))
        chance.append(np.mean([item.chance[at] for item, at in own], axis=0))
        trials.append(counts.max(axis=0))
    return Predictions(tuple(names), np.array(chance), np.array(quantiles), np.array(trials))
