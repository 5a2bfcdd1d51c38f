"""Differences between pairs of levels, with their intervals, sizes and Bayes factors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import exp, isfinite, nan

import numpy as np

from chronofit.analyses.effects.anova import standardised
from chronofit.analyses.effects.quantities import Quantity
from chronofit.analyses.effects.sample import Pairing, Sample, Traits, sample_of, split_is_paired
from chronofit.core.words import level_text
from chronofit.inference.statistics import LEVEL, Mean, holm, t_test_log_bf10
from chronofit.results import Estimate, Row, Test

MOST_LEVELS = 12
"""With more, each level is compared only with the first."""
MOST_SIMPLE = 36
"""Differences of one factor at each level of another."""
LARGEST_LOG_FACTOR = 700.0


@dataclass(frozen=True, eq=False)
class Difference:
    sample: Sample
    factor: str
    earlier: str
    later: str
    where: Mapping[str, str]
    """The level of another factor, for a simple effect."""
    mean: Mean
    sd: float
    sizes: tuple[int, int]
    """Of the two groups, or of the one group and 0."""
    p: float = nan
    """Corrected for the other differences of its family."""

    @property
    def name(self) -> str:
        return ": ".join([*self.where.values(), f"{self.later} minus {self.earlier}"])

    @property
    def label(self) -> str:
        """For a page: its name, with the factor before any level that is only a number."""
        places = (level_text(*pair) for pair in self.where.items())
        later, earlier = (level_text(self.factor, it) for it in (self.later, self.earlier))
        return ": ".join([*places, f"{later} minus {earlier}"])

    @property
    def paired(self) -> bool:
        return not self.sizes[1]

    @cached_property
    def d(self) -> tuple[float, float, float]:
        """Cohen's d and its interval. If paired, it is in SDs of the differences."""
        return standardised(self.mean, self.sd)

    @cached_property
    def bf10(self) -> float:
        if not isfinite(self.mean.t):
            return nan
        log_factor = t_test_log_bf10(self.mean.t, *self.sizes, df=self.mean.df)
        return exp(min(log_factor, LARGEST_LOG_FACTOR))

    @property
    def verdict(self) -> str:
        if not isfinite(self.p):
            return (
                "no test: the estimates do not vary" if self.mean.se == 0 else "too few estimates"
            )
        return "a difference" if self.p < LEVEL else "no clear difference"

    @property
    def test(self) -> Test:
        key, mean = self.sample.quantity.key, self.mean
        kind, what = (
            "paired-t" if self.paired else "welch-t",
            f"{key.model} {key.name}: {self.name}",
        )
        return Test(kind, self.verdict, what, mean.t, mean.df, nan, self.p, 1 / self.bf10)

    @property
    def estimate(self) -> Estimate:
        sample, key, mean, flags = self.sample, self.sample.quantity.key, self.mean, []
        if lost := len(sample.left_out):
            everyone = lost + len(sample.people)
            flags.append(f"{lost} of {everyone} participants left out for lack of a valid estimate")
        if sample.flagged:
            flags.append(f"{sample.flagged} of {sample.values.size} estimates are flagged")
        condition = ": ".join(filter(None, [key.condition, self.name]))
        numbers = (mean.se, *mean.interval) if mean.se else (nan, nan, nan)
        return Estimate(*key[:2], mean.estimate, condition, *numbers, key.unit, tuple(flags))

    @property
    def row(self) -> Row:
        key, mean, estimate = self.sample.quantity.key, self.mean, self.estimate
        return {
            "model": key.model, "parameter": key.name, "factor": self.factor,
            "comparison": self.name, "n": sum(self.sizes), "difference": mean.estimate,
            "lower": estimate.lower, "upper": estimate.upper, "t": mean.t, "df": mean.df,
            "p_uncorrected": mean.p, "p_holm": self.p,
            **dict(zip(("d", "d_lower", "d_upper"), self.d, strict=True)), "bf10": self.bf10,
        }  # fmt: skip


def _pairs(levels: Sequence[str]) -> list[tuple[str, str]]:
    pairs = combinations(levels, 2)
    return [pair for pair in pairs if len(levels) <= MOST_LEVELS or pair[0] == levels[0]]


def _difference(
    sample: Sample, factor: str, pair: tuple[str, str], where: Mapping[str, str]
) -> Difference:
    earlier, later = ({**where, factor: level} for level in pair)
    groups = sample.between.weights(earlier), sample.between.weights(later)
    cells = sample.within.weights(earlier), sample.within.weights(later)
    sizes = [int((weights[sample.group] > 0).sum()) for weights in groups]
    if factor in sample.within.levels:
        contrast, sizes[1] = sample.model.contrast(groups[0], cells[1] - cells[0]), 0
    else:
        contrast = sample.model.contrast(groups[1] - groups[0], cells[0])
    return Difference(sample, factor, *pair, where, *contrast, (sizes[0], sizes[1]))


def _corrected(family: Sequence[Difference]) -> Iterator[Difference]:
    adjusted = holm(np.array([item.mean.p for item in family])).tolist()
    return (replace(item, p=p) for item, p in zip(family, adjusted, strict=True))


def differences_in(sample: Sample) -> list[Difference]:
    """Of each factor: averaged over the others, and then at each level of each other."""
    factors = {**sample.between.levels, **sample.within.levels}
    families: list[tuple[str, list[dict[str, str]]]] = [(name, [{}]) for name in factors]
    families += [
        (name, [{other: level} for level in factors[other]])
        for name in reversed(factors)
        for other in factors
        if other != name and len(_pairs(factors[name])) * len(factors[other]) <= MOST_SIMPLE
    ]
    return [
        item
        for name, places in families
        for item in _corrected(
            [_difference(sample, name, pair, at) for at in places for pair in _pairs(factors[name])]
        )
    ]


def differences_across_split(
    quantity: Quantity, pairing: Pairing, everyone: bool
) -> list[Difference]:
    """Each pair of levels by itself, so that some may have the same people and others not."""
    (factor, levels), family = next(iter(quantity.factors.items())), []
    for pair in _pairs(levels):
        both = quantity.at(factor, pair)
        paired = bool(split_is_paired(both, pairing))
        sample = sample_of(both, Traits(), unpaired_split=not paired, everyone=everyone)
        if sample.testable and factor in (sample.within if paired else sample.between).levels:
            family.append(_difference(sample, factor, pair, {}))
        else:
            sizes = len(sample.people), 0 if paired else len(sample.left_out)
            family.append(Difference(sample, factor, *pair, {}, Mean(nan, nan, nan), nan, sizes))
    return list(_corrected(family))
