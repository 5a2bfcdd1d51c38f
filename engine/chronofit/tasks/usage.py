"""Which trials a model of choices uses, why it leaves the others, and what its conditions are."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from chronofit.core.arrays import Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import count, listed
from chronofit.designs.design import MOST_LISTED, Cells, Design, cells_of
from chronofit.designs.formula import Levels, Variable
from chronofit.results import Row
from chronofit.trials.table import Trials

FEWEST_TRIALS = 20
MOST_CONDITIONS = 100
ALL = slice(None)


class Usage:
    """Each reason comes with the trials to which it applies. A trial counts under its first."""

    def __init__(
        self,
        trials: Trials,
        reasons: Mapping[str, Mask],
        needed: Iterable[Levels] = (),
        *,
        only_go: bool = True,
    ) -> None:
        self._reasons = {
            "excluded by screening": ~trials.kept,
            "not a go trial": ~trials.of_type("go") & only_go,
            **reasons,
            **{f"'{item.variable.column}' is empty": item.codes < 0 for item in needed},
        }

    @cached_property
    def _first(self) -> Ints:
        """Each trial's first reason, or one past the last."""
        reasons = list(self._reasons.values())
        return np.asarray(np.argmax([*reasons, np.ones_like(reasons[0])], axis=0))

    @cached_property
    def used(self) -> Mask:
        return np.asarray(self._first == len(self._reasons))

    def require_some(self) -> None:
        if not self.used.any():
            raise Refusal(f"No trial can be used. {self.in_words()}")

    def unused(self, rows: Ints | slice = ALL) -> dict[str, int]:
        counts = np.bincount(self._first[rows], minlength=len(self._reasons)).tolist()
        return {reason: n for reason, n in zip(self._reasons, counts, strict=False) if n}

    def in_words(self, rows: Ints | slice = ALL) -> str:
        return unused_in_words(self.unused(rows))

    def table(self, rows: Ints | slice = ALL) -> dict[str, list[Row]]:
        return trials_used({"fitted": int(self.used[rows].sum())}, self.unused(rows))

    def enough(self, rows: Ints) -> Ints:
        """Those of one participant's rows that are used."""
        used = rows[self.used[rows]]
        require_enough(len(used), "usable trial", self.unused(rows))
        return np.asarray(used)


def unused_in_words(unused: Mapping[str, int]) -> str:
    reasons = "; ".join(
        f"{reason} (n = {number:,})" if len(unused) > 1 else reason
        for reason, number in unused.items()
    )
    trials = count(sum(unused.values()), "trial was", "trials were")
    return f"{trials} not fitted: {reasons}." if unused else ""


def trials_used(fitted: Mapping[str, int], unused: Mapping[str, int]) -> dict[str, list[Row]]:
    """For a section's `tables`."""
    counts = {**fitted, **{f"not fitted: {reason}": number for reason, number in unused.items()}}
    return {"trials_used": [{"use": use, "trials": n} for use, n in counts.items() if n]}


def require_enough(number: int, noun: str, unused: Mapping[str, int]) -> None:
    if number < FEWEST_TRIALS:
        verb = "is" if number == 1 else "are"
        need = f"There {verb} {count(number, noun)}, and a fit needs {FEWEST_TRIALS}."
        raise Refusal(f"{need} {unused_in_words(unused)}".strip())


def predictors(
    trials: Trials,
    designs: Iterable[Design],
    outcomes: Sequence[str],
    more: Iterable[Variable] = (),
) -> list[Levels]:
    """The designs' variables and `more`. None may be among the model's `outcomes`."""
    variables = dict.fromkeys([*(item for design in designs for item in design.variables), *more])
    if wrong := [item.column for item in variables if item.column in (*outcomes, "excluded")]:
        raise Refusal(f"'{wrong[0]}' is what the model predicts, so it cannot be a condition.")
    return [item.read(trials) for item in variables]


def listable(levels: Iterable[Levels]) -> list[Levels]:
    """Those that tell conditions apart. A covariate that varies by trial does not."""
    few = (item for item in levels if item.numbers is None or len(item) <= MOST_LISTED)
    return list({item.variable.name: item for item in few}.values())


def conditions_of(used: Trials, variables: Sequence[Variable]) -> Cells:
    cells = cells_of(used, variables)
    if len(cells) > MOST_CONDITIONS:
        raise Refusal(
            f"{listed(item.name for item in variables)} make {len(cells):,} conditions, and a fit "
            f"takes at most {MOST_CONDITIONS}."
        )
    return cells
