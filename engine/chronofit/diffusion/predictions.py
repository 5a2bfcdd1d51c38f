"""Observed and predicted response probabilities and quantiles, by condition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chronofit.arrays import Floats
from chronofit.diffusion.choices import Choices
from chronofit.diffusion.contaminants import Mixture, Points
from chronofit.diffusion.density import FOREVER
from chronofit.fitting.layout import Layout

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


def predictions(choices: Choices, layout: Layout, mixture: Mixture, values: Floats) -> Predictions:
    times, count = choices.answered, len(choices.conditions)
    inner = times[np.linspace(0, len(times) - 1, 60).astype(int)]
    even = np.geomspace(inner[1] / 2, 2 * inner[-2], 120)
    grid = np.unique(np.concatenate([inner, even, inner[-1] * np.array([1.5, 3, 9]), [FOREVER]]))
    chance, quantiles = np.zeros((count, 2, 2)), np.full((count, 2, 2, len(SHARES)), np.nan)
    trials = np.zeros((count, 2))
    members = [np.flatnonzero(choices.conditions.of_trial == index) for index in range(count)]
    sampled = [np.sort(layout.cell[own]) for own in members]
    sampled = [
        own[:1]
        if own[0] == own[-1]
        else own[((np.arange(MOST_CELLS) + 0.5) * len(own) / MOST_CELLS).astype(int)]
        for own in sampled
    ]
    cell, upper, seconds = np.meshgrid(np.concatenate(sampled), [False, True], grid, indexing="ij")
    points = Points(mixture, seconds.ravel(), cell.ravel(), upper.ravel(), cumulative=True)
    curves = points.in_place(points.evaluate(values)[0]).reshape(cell.shape)
    parts = np.split(curves, np.cumsum([len(own) for own in sampled])[:-1])
    for index, (own, part) in enumerate(zip(members, parts, strict=True)):
        late = choices.censored[own]
        end = choices.seconds[own].max() if late.any() else FOREVER
        for side, curve in enumerate(np.maximum.accumulate(part.mean(axis=0), axis=1)):
            seen = np.sort(choices.seconds[own][~late & (choices.upper[own] == side)])
            trials[index, side] = len(seen)
            chance[index, side] = len(seen) / len(own), np.interp(end, grid, curve)
            if len(seen):
                ranks = (np.arange(len(seen)) + 0.5) / len(seen)
                quantiles[index, side, DATA] = np.interp(SHARES, ranks, seen)
            if chance[index, side, MODEL] > 1e-6:
                levels = SHARES * chance[index, side, MODEL]
                quantiles[index, side, MODEL] = np.interp(levels, curve, grid)
    return Predictions(choices.conditions.names, chance, quantiles, trials)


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
