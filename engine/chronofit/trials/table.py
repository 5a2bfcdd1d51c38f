"""The trial table.

`participant` and `excluded` are text and always there; `trial_type` and `response` are text;
`trial` is a whole number; the other roles are float64 with NaN for an empty cell. A role that
the data lack is absent. Every other column is a condition, numeric if all its cells are numbers.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.words import level, listed, natural_order
from chronofit.trials.hints import role_hint, type_hint
from chronofit.trials.order import is_run_order

ROLES = {
    "participant": "Participant",
    "trial": "Trial number",
    "trial_type": "Trial type",
    "delay_ms": "Signal delay",
    "rt_ms": "Response time",
    "response": "Response",
    "correct": "Accuracy",
    "stimulus": "Stimulus evidence",
    "confidence": "Confidence",
    "deadline_ms": "Deadline",
    "duration_ms": "Stimulus duration",
    "reward": "Reward",
    "excluded": "Reason for exclusion",
}
TRIAL_TYPES = ("go", "stop", "ignore")
BLANK = "(blank)"

Use = Literal["within", "between", "covariate", "unused"]


@dataclass(frozen=True)
class Declaration:
    """What the user has said about one column. `study_design` guesses the rest."""

    use: Use | None = None
    levels: tuple[tuple[str, str], ...] = ()
    """In their order: each level as it was read, and the name that it now has in the table."""
    ordered: bool = False
    """The levels are steps of a scale, and so are drawn in shades."""


@dataclass(frozen=True, eq=False)
class Trials:
    """A trial table, never changed in place. Excluded trials are in it: see `kept`."""

    frame: pd.DataFrame
    kept_ms: Floats | None = None
    """[row, low or high], where screening cut RTs. Read it with `screening.kept_range`."""
    declared: Mapping[str, Declaration] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    def has(self, column: str) -> bool:
        return column in self.frame.columns

    def lacking(self, *roles: str) -> str:
        """The missing roles, and the column and option that might supply one; or nothing."""
        if not (missing := [role for role in roles if not self.has(role)]):
            return ""
        hint = role_hint(self.frame, self.conditions, missing[0])
        return f"Needs a column for {listed(ROLES[role].lower() for role in missing)}. {hint}"

    def lacking_types(self, *trial_types: str) -> str:
        """The same for types of trial."""
        if not (absent := [name for name in trial_types if not self.of_type(name).any()]):
            return ""
        hint = type_hint(self.frame, self.conditions, absent[0])
        return f"Needs {listed(absent)} trials. {hint}"

    def numbers(self, column: str) -> Floats:
        """A numeric column; all NaN if the table lacks it."""
        if not self.has(column):
            return np.full(len(self), np.nan)
        return self.frame[column].to_numpy(dtype=np.float64, na_value=np.nan, copy=True)

    def of_type(self, trial_type: str) -> Mask:
        """Without a `trial_type` column, every trial is a go trial."""
        if not self.has("trial_type"):
            return np.full(len(self), trial_type == "go")
        codes, types = self._types
        return np.asarray(codes == (types.index(trial_type) if trial_type in types else len(types)))

    @cached_property
    def _types(self) -> tuple[Ints, list[str]]:
        codes, types = self.frame["trial_type"].factorize()
        return codes, list(types)

    @cached_property
    def kept(self) -> Mask:
        return (self.frame["excluded"] == "").to_numpy(dtype=bool)

    @cached_property
    def answered(self) -> Mask:
        """The trials with a response, by the best evidence that the table has."""
        if self.has("rt_ms"):
            return np.isfinite(self.numbers("rt_ms"))
        if self.has("response"):
            return (self.frame["response"].fillna("") != "").to_numpy(dtype=bool)
        return np.isfinite(self.numbers("correct"))

    @property
    def conditions(self) -> list[str]:
        return [name for name in self.frame.columns if name not in ROLES]

    def declaration(self, column: str) -> Declaration:
        return self.declared.get(column, Declaration())

    def in_order(self, column: str, levels: Iterable[str]) -> list[str]:
        """These levels of a column in their declared order, and otherwise in natural order."""
        places = {name: place for place, (_, name) in enumerate(self.declaration(column).levels)}
        return sorted(levels, key=lambda name: (places.get(name, np.inf), natural_order(name)))

    def rows_by(self, column: str) -> dict[str, Ints]:
        """The row positions of each level of a column, with the levels `in_order`."""
        groups = self.frame.groupby(column, dropna=False, sort=False).ngroup().to_numpy()
        order = np.argsort(groups, kind="stable")
        values = self.frame[column].array
        levels: dict[str, Ints] = {}
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            if len(rows):
                value = values[rows[0]]
                name = BLANK if pd.isna(value) or value == "" else level(value)
                levels[name] = np.union1d(levels[name], rows) if name in levels else rows
        return {name: levels[name] for name in self.in_order(column, levels)}

    @cached_property
    def people(self) -> dict[str, Ints]:
        """Each participant's row positions, in the order in which the trials were run."""
        return self.rows_by("participant")

    @cached_property
    def person_of(self) -> Ints:
        """Each row's place in `people`."""
        places = np.zeros(len(self), dtype=np.int64)
        for place, rows in enumerate(self.people.values()):
            places[rows] = place
        return places

    @cached_property
    def ordered(self) -> bool:
        """Whether the rows are in the order run: false if anyone's were evidently sorted."""
        return is_run_order(self.frame, self.people.values(), self.conditions)

    def continued_by(self, other: "Trials") -> bool:
        """Whether the other table is this one, perhaps with further columns."""
        return other is self or (
            len(other) == len(self)
            and other.declared == self.declared
            and all(map(other.has, self.frame.columns))
            and other.frame[self.frame.columns].equals(self.frame)
        )

    def take(self, rows: Ints | Mask) -> "Trials":
        kept_ms = None if self.kept_ms is None else self.kept_ms[rows]
        return Trials(self.frame.iloc[rows].reset_index(drop=True), kept_ms, self.declared)


def fingerprint(parts: Iterable[Floats | str]) -> str:
    """A digest of the numbers that a model was fitted to, or of several such digests."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.encode() if isinstance(part, str) else part.tobytes())
        digest.update(b"|")
    return digest.hexdigest()[:20]
