"""The study's design: which columns vary within people, which between, and which are covariates.

What the user has not declared is guessed. A guess errs towards leaving a column unused, since
every column of the design multiplies the cells of each table and the tests of each ANOVA.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from chronofit.core.arrays import Ints
from chronofit.core.figures import level_colours, ordered_colours
from chronofit.core.words import level, listed
from chronofit.trials.table import Trials, Use

ROWS_SAMPLED = 40_000
MOST_LEVELS = 24
MOST_GUESSED_LEVELS, MOST_GUESSED_GROUPS, MOST_GUESSED_CELLS = 8, 6, 16
FEWEST_IN_CELL = 8
"""Trials of a participant, on average, in a guessed design."""
RAREST_LEVEL = 0.1
"""As a share of an equal share. A rarer level marks stray trials, and is no condition."""

_CONDITION = re.compile(
    r"cond|congr|compat|difficult|instruct|emphas|load|drug|treat|session|task|cue|valid|coh", re.I
)
_GROUP = re.compile(r"group|grp|diagn|^dx$|cond|treat|drug|patient|cohort|status|^arm$", re.I)
_BOOKKEEPING = re.compile(
    r"block|trial(?!.?(type|cond))|^run|(?<![a-z])rep(eat|etition)?s?$|index|_raw$|screening_"
    r"|resp(onded|onse)?$|key|answer|correct|feedback|censor|outlier|(?<![a-z])side|direction"
    r"|position|file|date|version|^list|order|counterbal|mapping|frame|stair|ladder",
    re.I,
)
_DEMOGRAPHIC = re.compile(
    r"^(sex|gender|site|race|ethnic\w*|language|vision|experimenter)$|^hand", re.I
)
_AGE = re.compile(r"(?<![a-z])age(?![a-z])", re.I)
_NUMBERING = re.compile(
    r"(?<![a-z])(id|no|nr|number|code|seed|time|rate)(?![a-z])|subj|partic", re.I
)


@dataclass(frozen=True)
class StudyDesign:
    uses: Mapping[str, Use]
    """Of each column that could be part of the design."""
    possible: Mapping[str, tuple[Use, ...]]
    """The uses that each column's values allow."""

    def _used_as(self, use: Use) -> tuple[str, ...]:
        return tuple(name for name, given in self.uses.items() if given == use)

    @property
    def within(self) -> tuple[str, ...]:
        return self._used_as("within")

    @property
    def between(self) -> tuple[str, ...]:
        return self._used_as("between")

    @property
    def covariates(self) -> tuple[str, ...]:
        return self._used_as("covariate")

    def allowing(self, *uses: Use) -> list[str]:
        """The columns that could have one of these uses, those in the design first."""
        names = [name for name, possible in self.possible.items() if set(uses) & set(possible)]
        return sorted(names, key=lambda name: self.uses[name] == "unused")

    def __str__(self) -> str:
        parts = {"Within": self.within, "Between": self.between, "Covariate": self.covariates}
        return " ".join(f"{use}: {listed(names)}." for use, names in parts.items() if names)


@dataclass(frozen=True, eq=False)
class _Column:
    """One column in a sample of the trials."""

    name: str
    codes: Ints
    """Each row's level, or -1 for an empty cell."""
    levels: list[object]
    numeric: bool
    levels_seen: Ints
    """By each participant."""

    @classmethod
    def of(cls, name: str, cells: "pd.Series[Any]", person: Ints) -> "_Column":
        numeric = cells.dtype.kind in "fiu"
        codes, levels = pd.factorize(cells if numeric else cells.mask(cells == ""))
        filled = codes >= 0
        pairs = np.unique(person[filled] * len(levels) + codes[filled])
        seen = np.bincount(pairs // max(len(levels), 1), minlength=person.max(initial=0) + 1)
        return cls(name, codes, list(levels), numeric, seen)

    @property
    def possible(self) -> tuple[Use, ...]:
        few = 1 < len(self.levels) <= MOST_LEVELS
        if self.levels_seen.max() > 1:
            return ("within",) if few else ()
        uses: list[Use] = []
        if few and len(self.levels) < np.count_nonzero(self.levels_seen):
            uses.append("between")
        if self.numeric and len(self.levels) > 1:
            uses.append("covariate")
        return tuple(uses)


_designs: WeakKeyDictionary[Trials, StudyDesign] = WeakKeyDictionary()


def design_of(trials: Trials) -> StudyDesign:
    """What the user declared, wherever these trials allow it, and a guess for the rest."""
    if trials not in _designs:
        _designs[trials] = _design(trials)
    return _designs[trials]


def _design(trials: Trials) -> StudyDesign:
    sample = trials
    if len(trials) > ROWS_SAMPLED:
        sample = trials.take(np.random.default_rng(0).integers(len(trials), size=ROWS_SAMPLED))
    person = pd.factorize(sample.frame["participant"])[0]
    names = [*trials.conditions, *filter(trials.has, ["stimulus"])]
    columns = [_Column.of(name, sample.frame[name], person) for name in names if "," not in name]
    columns = [column for column in columns if column.possible]
    declared: dict[str, Use] = {}
    for column in columns:
        use = trials.declaration(column.name).use
        if use and use in (*column.possible, "unused"):
            declared[column.name] = use
    trials_each = len(trials) / (person.max(initial=0) + 1)
    guessed: dict[str, Use] = {
        **dict.fromkeys(_guess_covariates(columns), "covariate"),
        **dict.fromkeys(_guess_between(columns, person), "between"),
        **dict.fromkeys(_guess_within(columns, sample, trials_each), "within"),
    }
    return StudyDesign(
        {it.name: declared.get(it.name) or guessed.get(it.name, "unused") for it in columns},
        {it.name: it.possible for it in columns},
    )


def _guess_within(columns: list[_Column], sample: Trials, trials_each: float) -> list[str]:
    """The likeliest conditions, for as long as they are fully crossed and leave enough trials."""
    candidates = [it for it in columns if "within" in it.possible and _is_condition(it, sample)]
    if sample.of_type("stop").any():  # Stop trials are too few to divide on a hunch.
        candidates = [it for it in candidates if _CONDITION.search(it.name)]
    candidates.sort(key=lambda it: (not _CONDITION.search(it.name), it.name.startswith("stim")))
    chosen: list[_Column] = []
    for column in candidates:
        if chosen and column.name.startswith("stim"):
            continue
        cells = np.prod([len(it.levels) for it in (*chosen, column)])
        enough = cells <= min(MOST_GUESSED_CELLS, trials_each / FEWEST_IN_CELL)
        if not chosen or (enough and _crossed([*chosen, column])):
            chosen.append(column)
    return [column.name for column in chosen]


def _is_condition(column: _Column, sample: Trials) -> bool:
    size, go = len(column.levels), sample.of_type("go")
    if size > MOST_GUESSED_LEVELS or _BOOKKEEPING.search(column.name):
        return False
    shares = np.bincount(column.codes[go] + 1, minlength=size + 1) / max(go.sum(), 1)
    common = np.count_nonzero(shares[1:] >= RAREST_LEVEL / size)
    # A stray label does not take a column that is named like a condition out of the design.
    if shares[0] > 0.5 or common < (2 if _CONDITION.search(column.name) else size):
        return False
    if np.mean(column.levels_seen > 1) < 0.5:
        return False
    if sample.has("response") and not column.numeric:
        # It says which response is the right one.
        responses = {level(value) for value in sample.frame["response"].dropna().unique()}
        if responses >= {level(value) for value in column.levels}:
            return False
    # A column that follows from what the participant did is an outcome.
    outcome = np.nan_to_num(sample.numbers("correct"), nan=2) + 3 * np.isnan(
        sample.numbers("rt_ms")
    )
    pairs = np.unique(outcome[go] * (size + 1) + column.codes[go])
    return len(pairs) > len(np.unique(outcome[go]))


def _crossed(columns: list[_Column]) -> bool:
    codes = np.array([column.codes for column in columns])
    sizes = [len(column.levels) for column in columns]
    cells = np.ravel_multi_index(tuple(codes[:, (codes >= 0).all(axis=0)]), sizes)
    return bool(len(np.unique(cells)) == np.prod(sizes))


def _guess_between(columns: list[_Column], person: Ints) -> list[str]:
    """Those named like groups, if they are crossed. Failing those, a lone column of few values."""

    def people_in_smallest(column: _Column) -> int:
        return min(len(np.unique(person[column.codes == at])) for at in range(len(column.levels)))

    candidates = [
        it
        for it in columns
        if "between" in it.possible
        and len(it.levels) <= MOST_GUESSED_GROUPS
        and people_in_smallest(it) > 1
        and not (_BOOKKEEPING.search(it.name) or _DEMOGRAPHIC.search(it.name))
    ]
    chosen: list[_Column] = []
    for column in candidates:
        if _GROUP.search(column.name) and len(chosen) < 2 and _crossed([*chosen, column]):
            chosen.append(column)
    labelled = [it for it in candidates if not it.numeric or len(it.levels) == 2]
    return [column.name for column in chosen or (labelled if len(labelled) == 1 else [])]


def _guess_covariates(columns: list[_Column]) -> list[str]:
    """Age, or else the only number that describes each participant."""
    names = [
        it.name
        for it in columns
        if "covariate" in it.possible
        and len(it.levels) > MOST_GUESSED_GROUPS
        and it.name != "stimulus"
        and not (_BOOKKEEPING.search(it.name) or _NUMBERING.search(it.name))
    ]
    return names if len(names) == 1 else [name for name in names if _AGE.search(name)][:1]


def conditions_and_groups(trials: Trials) -> list[str]:
    """For a form: the columns by whose levels trials or participants can be divided."""
    return design_of(trials).allowing("within", "between")


def person_values(trials: Trials, column: str) -> "pd.Series[Any]":
    """A column that is constant within participants, by participant. NaN where it is empty."""
    cells = trials.frame[column]
    cells = cells if cells.dtype.kind in "fiu" else cells.mask(cells == "")
    values = cells.groupby(trials.person_of).first()
    return values.set_axis(list(trials.people))


def with_design_of(screened: Trials, trials: Trials) -> Trials:
    """The screened trials with every guess declared, so that any part keeps the whole's design."""
    design = design_of(trials)
    guessed = {it: replace(trials.declaration(it), use=use) for it, use in design.uses.items()}
    screened = replace(screened, declared={**trials.declared, **guessed})
    _designs[screened] = design
    return screened


def colours_of(trials: Trials, columns: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """For the combinations of these columns' levels. Ordered levels get shades."""
    if len(columns) == 1 and len(names) > 2 and trials.declaration(columns[0]).ordered:
        return dict(zip(names, ordered_colours(len(names)), strict=True))
    return level_colours(names)
