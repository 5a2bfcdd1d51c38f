"""Which trials of a flanker, Simon or Stroop task are congruent."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.designs.formula import Variable
from chronofit.tasks.ignored import factors, sample
from chronofit.trials.importing.layouts import slug
from chronofit.trials.table import Trials

NAMES = {1: "congruent", -1: "incongruent", 0: "neutral"}
_AGREES = r"[ck]on(g\w*)?|[ck]omp(at\w*)?|consist\w*|corresp\w*"
_WORDS = {
    -1: rf"(in|non|not|un)_?({_AGREES})|inc|conflict\w*|mismatch\w*",
    1: rf"{_AGREES}|match(ing)?|no_?conflict",
    0: r"neu(t\w*)?",
}
"""Each may have other words before or after it, as in 'left_incongruent'."""
_WHOLE = {-1: "i|ic|different|diff", 1: "c|co|same", 0: "n|control|baseline"}
_CODES = {"1": 1, "true": 1, "yes": 1, "0": -1, "false": -1, "no": -1, "-1": -1}


@dataclass(frozen=True)
class Congruency:
    column: str
    signs: Mapping[str, int]
    """Of each level: 1 for congruent, -1 for incongruent and 0 for neutral."""

    def of_trials(self, trials: Trials) -> Floats:
        levels = Variable(self.column, factor=True).read(trials)
        return np.array([*(self.signs[name] for name in levels.names), 0.0])[levels.codes]

    @property
    def in_words(self) -> str:
        kinds = (
            f"{listed(levels)} as {NAMES[sign]}"
            for sign in NAMES
            if (levels := [f"'{x}'" for x, its in self.signs.items() if its == sign])
        )
        return f"The levels of {self.column} were read as follows: {'; '.join(kinds)}."


def _by_words(level: str) -> int | None:
    text = slug(level)
    if re.fullmatch("no_?conflict", text):
        return 1
    patterns = {sign: rf"(.*_)?({_WORDS[sign]})(_.*)?|{_WHOLE[sign]}" for sign in _WORDS}
    return next((sign for sign, it in patterns.items() if re.fullmatch(it, text)), None)


def _guessed(trials: Trials, column: str) -> dict[str, int | None]:
    """By the levels' words, or by codes in a column such as `congruent`.

    Labs code either way round, so codes count only if they make the congruent trials faster.
    """
    levels = Variable(column, factor=True).read(trials)
    signs = {name: _by_words(name) for name in levels.names}
    codes = [_CODES.get(name.lower(), 2) for name in levels.names]
    if 2 in codes or not (meaning := _by_words(column)):
        return signs
    if "-1" in levels.names and "0" in levels.names:
        codes[levels.names.index("0")] = 0
    sign, rt_ms = meaning * np.array([*codes, 0])[levels.codes], trials.numbers("rt_ms")
    congruent, incongruent = (rt_ms[(sign == side) & (rt_ms > 0)] for side in (1, -1))
    if len(congruent) and len(incongruent) and np.median(congruent) < np.median(incongruent):
        return {name: meaning * code for name, code in zip(levels.names, codes, strict=True)}
    return signs


def candidates(trials: Trials) -> list[str]:
    """The columns whose levels, or else whose own name, speak of congruency."""
    few, columns = sample(trials), factors(trials)
    by_levels = [name for name in columns if {1, -1} <= set(_guessed(few, name).values())]
    return by_levels or [name for name in columns if len(name) > 3 and _by_words(name)]


def congruency_of(
    trials: Trials, column: str | None, given: Mapping[int, tuple[str, ...]]
) -> Congruency:
    """`given` has the levels that the user named, by sign."""
    if not column:
        if len(columns := candidates(trials)) != 1:
            hint = f", which may be {listed(columns)}" if columns else ""
            raise Refusal(f"Choose the column that says which trials are congruent{hint}.")
        column = columns[0]
    signs = _guessed(trials, column)
    if absent := [name for names in given.values() for name in names if name not in signs]:
        raise Refusal(f"{column} has no level {listed(absent)}. It has {listed(signs)}.")
    if any(given.values()):
        signs = {name: _by_words(name) for name in signs}
        signs |= {name: sign for sign, names in given.items() for name in names}
        # What is left once the congruent levels are named is incongruent, if that is one level.
        left = [name for name, sign in signs.items() if sign is None]
        if len(left) == 1:
            signs[left[0]] = next(it for it in (-1, 1, 0) if not it or it not in signs.values())
    if unknown := [f"'{name}'" for name, sign in signs.items() if sign is None]:
        raise Refusal(
            f"It is not clear what {listed(unknown)} of {column} stand for. Name the congruent and "
            "the incongruent levels, as in congruent=1 and incongruent=2."
        )
    known = {name: sign or 0 for name, sign in signs.items()}
    if len(set(known.values())) < 2:
        raise Refusal(f"The model needs both congruent and incongruent trials in {column}.")
    return Congruency(column, known)
