"""Correlations of participant-level values with covariates, within groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isfinite, nan

import numpy as np
import pandas as pd

from chronofit.analyses.effects.sample import Sample
from chronofit.analyses.effects.wording import proportion, proportions
from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.words import count, listed, p_text, uncapitalised
from chronofit.inference.statistics import LEVEL, Z95, Mean, holm
from chronofit.results import GROUP, Estimate, Finding, Section, SmallTable, Test
from chronofit.trials.study_design import colours_of
from chronofit.trials.table import Trials

TOPIC = "Correlations"
FEWEST_DF = 3


@dataclass(frozen=True, eq=False)
class Correlation:
    sample: Sample
    covariate: str
    x: Floats
    """For each of the sample's participants, or NaN."""
    r: float
    rho: float
    df: int
    p_holm: float = nan
    """Of the larger of the two p values, so that no single participant can make a correlation."""

    def p_of(self, r: float) -> float:
        return Mean(r, max((1 - r * r) / self.df, 1e-300) ** 0.5, self.df).p

    @property
    def interval(self) -> tuple[float, float]:
        reach = Z95 / (self.df - 1) ** 0.5
        lower, upper = np.tanh(np.arctanh(0.999999999 * self.r) + np.array([-reach, reach]))
        return float(lower), float(upper)

    @property
    def verdict(self) -> str:
        sign = "positive" if self.r > 0 else "negative"
        return f"a {sign} correlation" if self.p_holm < LEVEL else "no clear correlation"


def _within_groups(x: Floats, y: Floats, group: Ints) -> float:
    centred = pd.DataFrame({"x": x, "y": y})
    centred -= centred.groupby(group).transform("mean")
    varies = (centred.abs().max().to_numpy() > 1e-9 * np.abs([x, y]).max(axis=1)).all()
    return float(np.corrcoef(centred["x"], centred["y"])[0, 1]) if varies else nan


def _correlation(sample: Sample, covariate: str, x: Floats) -> Iterator[Correlation]:
    known = np.isfinite(x)
    pair, group = (x[known], sample.values[known].mean(axis=1)), sample.group[known]
    df = len(group) - len(np.unique(group)) - 1
    if df >= FEWEST_DF and isfinite(r := _within_groups(*pair, group)):
        ranks = pd.DataFrame(np.transpose(pair)).rank().to_numpy()
        yield Correlation(
            sample, covariate, x, r, _within_groups(ranks[:, 0], ranks[:, 1], group), df
        )


def correlations_page(
    topic: str, samples: Sequence[tuple[Sample, dict[str, Floats]]], trials: Trials
) -> Iterator[Section]:
    """Each sample comes with its participants' covariates. There is no page if there are none."""
    items = [
        item
        for sample, covariates in samples
        for name, x in covariates.items()
        for item in _correlation(sample, name, x)
    ]
    if not items:
        return
    adjusted = holm(np.array([max(it.p_of(it.r), it.p_of(it.rho)) for it in items])).tolist()
    items = [replace(item, p_holm=p) for item, p in zip(items, adjusted, strict=True)]
    estimates, tests, cells = [], [], []
    for item in items:
        quantity, p = item.sample.quantity, item.p_of(item.r)
        key, name = quantity.key, f"correlation with {item.covariate}"
        condition = ": ".join(filter(None, [key.condition, name]))
        estimates.append(Estimate(*key[:2], item.r, condition, nan, *item.interval))
        tests.append(
            Test("correlation", item.verdict, f"{key.name}: {item.covariate}", item.r, item.df, p=p)
        )
        cells.append((
            quantity.title, item.covariate, f"{np.isfinite(item.x).sum():,}", proportion(item.r),
            proportions(item.interval), p_text(p), proportion(item.rho),
            p_text(item.p_holm),
        ))  # fmt: skip
    note = "Holm's p corrects the larger of Pearson's and Spearman's for all of these correlations."
    if any(item.sample.between.levels for item in items):
        note = f"Within groups: each group's means were subtracted. {note}"
    if any(item.sample.within.levels for item in items):
        note = f"Each participant's mean over conditions. {note}"
    headings = "Measure", "With", "n", "r", "95% CI", "p", "Spearman", "Holm's p"
    table = SmallTable.of("Correlations with covariates", headings, cells, note)
    figures = [_scatter(item, trials) for item in items]
    yield Section(
        topic, GROUP, [_finding(items)], figures, estimates, (), tests, small_tables=[table]
    )


def _finding(items: Sequence[Correlation]) -> Finding:
    clear = [
        f"{uncapitalised(item.sample.quantity.title)} {'rose' if item.r > 0 else 'fell'} with "
        f"{item.covariate} (r = {proportion(item.r)})"
        for item in items
        if item.p_holm < LEVEL
    ]
    if clear:
        return Finding(f"Across participants, {listed(clear, 4)}.")
    covariates = listed(dict.fromkeys(item.covariate for item in items))
    tests = f", in {count(len(items), 'test')}" if len(items) > 1 else ""
    return Finding(f"There was no clear correlation with {covariates}{tests}.")


def _scatter(item: Correlation, trials: Trials) -> Figure:
    sample, layers = item.sample, []
    y, people = sample.values.mean(axis=1), np.array(sample.people)
    colours = colours_of(trials, list(sample.between.levels), sample.between.names)
    for place, (label, colour) in enumerate(colours.items()):
        rows = (sample.group == place) & np.isfinite(item.x)
        x, series = item.x[rows], label or "Participants"
        if len(np.unique(x)) > 1:
            ends = np.array([x.min(), x.max()])
            line = np.polynomial.Polynomial.fit(x, y[rows], 1)(ends)
            layers.append(layer("line", series, ends, line, colour, legend=False))
        names = tuple(people[rows].tolist())
        layers.append(layer("points", series, x, y[rows], colour, legend=bool(label), names=names))
    quantity = sample.quantity
    axes = Axis(item.covariate), Axis(quantity.title, quantity.key.unit)
    title = f"{quantity.title} against {item.covariate}"
    return Figure(f"correlation_{quantity.key.parameter}", title, *axes, tuple(layers))
