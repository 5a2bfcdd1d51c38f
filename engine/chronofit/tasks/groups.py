"""Trials that are plotted as one point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import Axis
from chronofit.core.words import number_text
from chronofit.designs.design import MOST_LISTED
from chronofit.designs.formula import Levels
from chronofit.tasks.usage import conditions_of, listable
from chronofit.trials.table import Trials


@dataclass(frozen=True, eq=False)
class Groups:
    """They are the same for every participant."""

    of_trial: Ints
    x: Floats
    axis: Axis
    names: tuple[str, ...]
    graded: bool = False
    """They are steps along a number, and not the levels of a condition."""

    def __len__(self) -> int:
        return len(self.x)

    @classmethod
    def along(
        cls, values: Floats, used: Mask, axis: Axis, most: int, bins: int, noun: str = ""
    ) -> Self:
        """One for each value, or if there are more than `most`, bins of about equal counts.

        Their names begin with `noun`, or else with the name of the axis.
        """
        edges = np.unique(values[used])[1:]
        if binned := len(edges) >= most:
            edges = np.quantile(values[used], np.arange(1, bins) / bins, method="higher")
            edges = np.unique(edges[edges > values[used].min()])
        groups = np.searchsorted(edges, values, side="right")
        x = np.bincount(groups[used], values[used]) / np.bincount(groups[used])
        spans = _spans(edges) if binned and len(edges) else [f"{value:.4g}" for value in x]
        return cls(groups, x, axis, tuple(f"{noun or axis.name} {span}" for span in spans), True)

    @classmethod
    def by_design(cls, trials: Trials, used: Mask, levels: Sequence[Levels]) -> Self:
        """By the columns in the designs: along a lone covariate, and otherwise by name."""
        few = listable(levels)
        cells = conditions_of(trials.take(used), [item.variable for item in few])
        lone = few or levels[:1]
        if len(lone) == 1 and lone[0].numbers is not None:
            values, axis = lone[0].numbers[lone[0].codes], Axis(lone[0].variable.name)
            groups = cls.along(values, used, axis, MOST_LISTED, 6)
            return replace(groups, names=cells.names, graded=False) if few else groups
        of_trial = np.zeros(len(trials), dtype=np.int64)
        of_trial[used] = cells.of_trial
        axis = Axis("Condition", ticks=tuple(name or "all" for name in cells.names))
        return cls(of_trial, np.arange(len(cells), dtype=float), axis, cells.names)

    def means(self, rows: Ints, values: Floats, among: Mask | slice = slice(None)) -> Floats:
        """Of a value for each of these rows. NaN for a group that has none of them."""
        groups = self.of_trial[rows][among]
        sizes = np.bincount(groups, minlength=len(self))
        return np.bincount(groups, values[among], len(self)) / np.where(sizes, sizes, np.nan)


def _spans(edges: Floats) -> list[str]:
    """'below 0.5', '0.5 to 1.2' and '1.2 and up', with the decimals that tell the edges apart."""
    gap = np.diff(edges).min() if len(edges) > 1 else abs(edges[0])
    texts = [number_text(edge, 20 * gap) for edge in edges.tolist()]
    inner = (f"{low} to {high}" for low, high in pairwise(texts))
    return [f"below {texts[0]}", *inner, f"{texts[-1]} and up"]
