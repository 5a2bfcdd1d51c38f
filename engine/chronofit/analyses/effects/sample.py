"""One quantity laid out for an ANOVA: a row for each participant who has all that it needs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, product
from math import isfinite, nan
from typing import Literal, Self

import numpy as np
import pandas as pd

from chronofit.analyses.effects.anova import LinearModel
from chronofit.analyses.effects.quantities import Levels, Quantity
from chronofit.core.arrays import Floats, Ints
from chronofit.core.words import level
from chronofit.inference.fitted import BORROWED
from chronofit.inference.left_out import is_left_out
from chronofit.results import Estimate
from chronofit.trials.study_design import person_values
from chronofit.trials.table import BLANK, Trials

Pairing = Literal["auto", "paired", "independent"]
AS_IN_ANALYSIS = "left out by the analysis"
MISSING_CELL = "no estimate in some condition"
NO_ESTIMATE, ALONE = "no estimate of their own", "alone in their group"


@dataclass(frozen=True, eq=False)
class Traits:
    """What tells participants apart. Each column has the values of those who have one."""

    groups: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    levels: Mapping[str, Levels] = field(default_factory=dict)
    covariates: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, trials: Trials, groups: Sequence[str], covariates: Sequence[str]) -> Self:
        def known(column: str) -> dict[str, object]:
            values = person_values(trials, column).items()
            return {str(name): value for name, value in values if not pd.isna(value)}

        names = {it: {who: level(value) for who, value in known(it).items()} for it in groups}
        levels = {it: tuple(trials.in_order(it, set(names[it].values()))) for it in groups}
        numbers = {it: {who: float(x) for who, x in known(it).items()} for it in covariates}  # type: ignore[arg-type]
        return cls(names, levels, numbers)


def split_is_paired(quantity: Quantity, pairing: Pairing) -> bool | None:
    """Whether the same people are at each level of the split. None if only some levels share."""
    if pairing != "auto":
        return pairing == "paired"
    people: dict[str, set[str]] = defaultdict(set)
    for name, levels in quantity.estimates:
        people[levels[0]].add(name)
    paired = {len(a & b) > min(len(a), len(b)) / 2 for a, b in combinations(people.values(), 2)}
    return None if len(paired) > 1 else True in paired


@dataclass(frozen=True, eq=False)
class Factors:
    """Fully crossed. Factors that are not become one, whose levels are their combinations."""

    levels: Mapping[str, Levels]
    cells: Mapping[Levels, int]
    """The place of each combination of the original factors' levels."""

    @classmethod
    def of(cls, factors: Mapping[str, Levels], present: Collection[Levels]) -> Self:
        seen = [{cell[at] for cell in present} for at in range(len(factors))]
        levels = {
            name: tuple(it for it in factors[name] if it in used)
            for name, used in zip(factors, seen, strict=True)
        }
        cells = [cell for cell in product(*levels.values()) if cell in present]
        varying = [at for at, used in enumerate(seen) if len(used) > 1]
        levels = {name: used for name, used in levels.items() if len(used) > 1}
        if len(cells) < np.prod([len(used) for used in levels.values()]) and levels:
            names = tuple(", ".join(cell[at] for at in varying) for cell in cells)
            levels = {" and ".join(levels): names}
        return cls(levels, {cell: place for place, cell in enumerate(cells)})

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(levels) for name, levels in self.levels.items()}

    @property
    def names(self) -> list[str]:
        return [", ".join(cell) for cell in product(*self.levels.values())]

    def weights(self, chosen: Mapping[str, str]) -> Floats:
        """For the mean of the cells that have these levels. Other factors are ignored."""
        cells = (dict(zip(self.levels, it, strict=True)) for it in product(*self.levels.values()))
        match = [all(chosen.get(name, it) == it for name, it in cell.items()) for cell in cells]
        return np.asarray(np.array(match) / sum(match))


@dataclass(frozen=True, eq=False)
class Sample:
    quantity: Quantity
    participants: Sequence[str]
    people: Sequence[str]
    """The same, with their level of the split where that tells different people apart."""
    values: Floats
    """[participant, cell of `within`]"""
    within: Factors
    between: Factors
    group: Ints
    covariates: Mapping[str, Floats]
    left_out: Mapping[str, str]
    """Why each of the others is not among `people`."""
    rare: Sequence[str]
    """The conditions that were left out, since fewer than half of the participants have them."""
    flagged: int
    """How many of the values have a flag."""
    shared: Floats
    """[source, participant, cell]: the errors that the whole study shares."""

    @cached_property
    def model(self) -> LinearModel:
        sizes = self.within.sizes, self.between.sizes
        return LinearModel(self.values, *sizes, self.group, self.covariates, self.shared)

    @property
    def testable(self) -> bool:
        return len(self.people) > 1 and self.model.estimable


def sample_of(
    quantity: Quantity, traits: Traits, *, unpaired_split: bool, everyone: bool
) -> Sample:
    """`unpaired_split` makes different people of those who share a name across the split."""
    names = list(quantity.factors)
    apart = [
        at
        for at in range(len(names))
        if (at == 0 and unpaired_split) or _one_level_each(quantity, at, unpaired_split)
    ]
    repeated = [at for at in range(len(names)) if at not in apart]
    groups = {name: values for name, values in traits.groups.items() if name not in names}
    rows: dict[tuple[str, Levels], dict[Levels, Estimate]] = defaultdict(dict)
    for (person, levels), item in quantity.estimates.items():
        group = *(levels[at] for at in apart), *(it.get(person, BLANK) for it in groups.values())
        rows[person, group][tuple(levels[at] for at in repeated)] = item

    def usable(item: Estimate | None) -> bool:
        if item is None or BORROWED in item.flags:
            return False
        return isfinite(item.estimate) and (everyone or not is_left_out(item))

    held = Counter(cell for row in rows.values() for cell, item in row.items() if usable(item))
    cells = [cell for cell, people in held.items() if 2 * people >= max(held.values())]
    within = Factors.of({names[at]: quantity.factors[names[at]] for at in repeated}, cells)
    reasons: dict[tuple[str, Levels], str] = {}
    for key, row in rows.items():
        columns = {**groups, **traits.covariates}
        invalid = [row[cell] for cell in cells if cell in row and is_left_out(row[cell])]
        if invalid and not everyone:
            # The flag before the last is the analysis's reason.
            reasons[key] = ": ".join([AS_IN_ANALYSIS, *invalid[0].flags[-2:-1]])
        elif not cells or not all(usable(row.get(cell)) for cell in cells):
            reasons[key] = MISSING_CELL if len(cells) > 1 else NO_ESTIMATE
        elif lacking := [name for name, values in columns.items() if key[0] not in values]:
            reasons[key] = f"no {lacking[0]}"
    sizes = Counter(group for person, group in rows if (person, group) not in reasons)
    reasons |= {key: ALONE for key in rows if key not in reasons and sizes[key[1]] < 2}
    kept = [key for key in rows if key not in reasons]
    between = Factors.of(
        {names[at]: quantity.factors[names[at]] for at in apart}
        | {name: traits.levels[name] for name in groups},
        {group for _, group in kept},
    )

    def label(person: str, group: Levels) -> str:
        return f"{person} ({group[0]})" if unpaired_split else person

    items = [rows[key][cell] for key in kept for cell in within.cells]
    sources = max((len(item.shared) for item in items), default=0)
    shared = np.nan_to_num([item.shared or (0.0,) * sources for item in items])
    covariates = {
        name: np.array([values.get(person, nan) for person, _ in kept])
        for name, values in traits.covariates.items()
    }
    return Sample(
        quantity,
        [person for person, _ in kept],
        [label(*key) for key in kept],
        np.array([item.estimate for item in items]).reshape(len(kept), len(within.cells)),
        within,
        between,
        np.array([between.cells[group] for _, group in kept], dtype=np.int64),
        {name: values for name, values in covariates.items() if len(set(values)) > 1},
        {label(*key): why for key, why in reasons.items()},
        [", ".join(cell) for cell in dict.fromkeys(it for row in rows.values() for it in row)
         if cells and cell not in cells],
        sum(bool(item.flags) for item in items),
        shared.T.reshape(sources, len(kept), len(within.cells)),
    )  # fmt: skip


def _one_level_each(quantity: Quantity, factor: int, unpaired_split: bool) -> bool:
    """Whether nobody has two levels of this factor."""
    pairs = {
        ((person, levels[0] if unpaired_split else ""), levels[factor])
        for person, levels in quantity.estimates
    }
    return len(pairs) == len({person for person, _ in pairs})
