"""What a recipe makes of each raw row. Guessing and the final table both rest on this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.words import listed
from chronofit.trials.importing.cells import EMPTY, Column, key_of, text_of
from chronofit.trials.importing.deadlines import Piles, find_piles
from chronofit.trials.importing.raw import Raw
from chronofit.trials.importing.recipe import TYPES, Recipe, meaning_of
from chronofit.trials.table import TRIAL_TYPES

GO, STOP, IGNORE, SKIP = range(4)
UNKNOWN = -1
SECONDS_BELOW = 20
ALL = slice(None)
_SCORES = {"correct": 1.0, "error": 0.0}
_MISSING_CODES = (-999.0, -9999.0, -99999.0, -999999.0)

Labels = tuple[Ints, list[str]]
"""Text for each row, as a place in a list."""

_BASES: dict[str, Callable[[Recipe], object]] = {
    "kinds": lambda r: (r.columns("trial_type"), r.types, r.ignore),
    "selection": lambda r: (
        (r.keep, r.drop, r.columns("marker"), r.columns("once")),
        "skip" in r.types.values() and _BASES["kinds"](r),
    ),
    "people": lambda r: (r.columns("participant"), _BASES["selection"](r)),
    "rt_ms": lambda r: (
        {key: names for key, names in r.map.items() if key.startswith(("rt_", "delay_ms"))},
        (r.no_response, r.assume, _BASES["kinds"](r)),
        (r.columns("deadline_by") or "stopping" in r.assume) and r,
        {role for role, unit in r.units.items() if unit != "ms"} and r.units,
    ),
}
"""The parts of a recipe that each of the costlier properties depends on."""


@dataclass(frozen=True, eq=False)
class Meaning:
    """Every array has a value for each raw row, whether it is a trial or not."""

    raw: Raw
    recipe: Recipe

    def revised(self, recipe: Recipe) -> "Meaning":
        """The meaning under another recipe, which takes over what the change cannot affect."""
        revised = Meaning(self.raw, recipe)
        for name, basis in _BASES.items():
            if name in vars(self) and basis(recipe) == basis(self.recipe):
                vars(revised)[name] = vars(self)[name]
        return revised

    @cached_property
    def selection(self) -> tuple[Mask, dict[str, int]]:
        """The rows that are trials, and how many rows were set aside for each reason."""
        rows = np.ones(len(self.raw), dtype=bool)
        lost = {}
        for reason, unwanted in self._filters(rows):
            if number := int(np.count_nonzero(rows & unwanted)):
                lost[reason] = number
                rows &= ~unwanted
        return rows, lost

    @property
    def rows(self) -> Mask:
        return self.selection[0]

    def _filters(self, remaining: Mask) -> Iterator[tuple[str, Mask]]:
        """The caller applies each filter to `remaining` before it takes the next."""
        raw, recipe = self.raw, self.recipe
        yield from raw.clutter.items()
        for name, values in recipe.keep.items():
            if values:
                yield f"where {name} is not {_any_of(values)}", ~raw[name].holds(values)
        for name, values in recipe.drop.items():
            yield f"where {name} is {_any_of(values)}", raw[name].holds(values)
        if markers := recipe.columns("marker"):
            marked = np.logical_or.reduce([raw[name].filled for name in markers])
            yield f"with nothing in {listed(markers, 3)}", ~marked
        if skipped := [value for value, meaning in recipe.types.items() if meaning == "skip"]:
            yield f"where the trial type is {_any_of(skipped)}", self.kinds == SKIP
        if once := recipe.columns("once"):
            rows = np.flatnonzero(remaining)
            later = np.zeros(len(raw), dtype=bool)
            same = [np.diff(raw[name].codes[rows]) == 0 for name in once]
            later[rows[1:]] = np.logical_and.reduce(same)
            yield "after a trial's first response", later

    @cached_property
    def kinds(self) -> Ints:
        """GO, STOP, IGNORE, SKIP or UNKNOWN."""
        if not self.recipe.columns("trial_type"):
            return np.full(len(self.raw), GO)
        codes, texts = self.labels("trial_type")
        meanings = [meaning_of(text, self.recipe.types) for text in texts]
        kinds = np.array([list(TYPES).index(kind) if kind else UNKNOWN for kind in meanings])[codes]
        for name, values in self.recipe.ignore.items():
            kinds[(kinds == STOP) & self.raw[name].holds(values)] = IGNORE
        return kinds

    def sources(self, role: str) -> Iterator[tuple[str, Column, Mask | bool]]:
        """The columns of a role in order of precedence, with the rows that each is for."""
        untyped = not self.recipe.columns("trial_type")
        for kind, trial_type in enumerate(TRIAL_TYPES):
            for name in self.recipe.map.get(f"{role}.{trial_type}", ()):
                yield name, self.raw[name].first_of_lists, untyped or self.kinds == kind
        for name in self.recipe.map.get(role, ()):
            yield name, self.raw[name].first_of_lists, True

    def labels(self, role: str) -> Labels:
        """The text of a role, which is empty where no column has any."""
        sources = list(self.sources(role))
        if len(sources) == 1 and sources[0][2] is True:
            return sources[0][1].codes, _without_blanks(sources[0][1].texts)
        codes, texts = np.zeros(len(self.raw), dtype=np.int64), [""]
        for _, column, rows in reversed(sources):
            codes = np.where(column.filled & rows, column.codes + len(texts), codes)
            texts += _without_blanks(column.texts)
        return codes, texts

    def column(self, role: str) -> Column:
        """A role's text as one column."""
        sources = list(self.sources(role))
        if len(sources) == 1 and sources[0][2] is True:
            return sources[0][1]
        codes, texts = self.labels(role)
        return Column.of(texts, codes)

    def logged(self, role: str) -> Floats:
        """The numbers of a role, in the file's own unit. A 0 gives way to a later column."""
        earlier: Floats | None = None
        for _, column, rows in self.sources(role):
            numbers = column.numbers if rows is True else np.where(rows, column.numbers, np.nan)
            if earlier is not None:
                vacant = np.isnan(earlier) | ((earlier <= 0) & (numbers > 0))
                numbers = np.where(vacant, numbers, earlier)
            earlier = numbers
        if earlier is None:
            return np.full(len(self.raw), np.nan)
        coded = np.fmin.reduce(earlier) <= _MISSING_CODES[0]
        return np.where(np.isin(earlier, _MISSING_CODES), np.nan, earlier) if coded else earlier

    def milliseconds(self, role: str, rows: Ints | slice = ALL) -> Floats:
        logged = self.logged(role)[rows]
        unit = self.recipe.units.get("rt_ms" if role == "rt_from_signal" else role, "ms")
        if unit == "ms":
            return logged
        # Rounded so that 0.57 s is 570 ms and not 569.9999999999999.
        scaled = np.round(logged * 1000, 9)
        return scaled if unit == "s" else np.where(np.abs(logged) < SECONDS_BELOW, scaled, logged)

    @cached_property
    def silent(self) -> Mask:
        """The rows that the recipe marks as having no response, whatever their RT says."""
        marked = np.zeros(len(self.raw), dtype=bool)
        for name, values in self.recipe.no_response.items():
            marked |= self.raw[name].first_of_lists.holds(values)
        if self.recipe.columns("deadline_by"):
            marked[self.piles.rows] = True
        if self.recipe.assumes("stopping") == "by-accuracy" and self.scores is not None:
            marked |= (self.kinds == STOP) & (self.scores == 1)
        return marked

    @cached_property
    def deadline_groups(self) -> Ints:
        columns = [self.raw[name] for name in self.recipe.columns("deadline_by")]
        return combined(columns, len(self.raw))

    def pile_inputs(self, rows: Ints | slice) -> tuple[Floats, Mask]:
        """These rows' logged RTs, with 0 for none or no trial, and their correct responses."""
        rt_ms = np.fmax(self.milliseconds("rt_ms", rows), 0) * self.rows[rows]
        if self.scores is None:
            return rt_ms, np.zeros(len(rt_ms), dtype=bool)
        return rt_ms, (self.scores[rows] == 1) & (self.kinds[rows] != STOP)

    @cached_property
    def piles(self) -> Piles:
        rt_ms, right = self.pile_inputs(ALL)
        return find_piles(rt_ms, self.deadline_groups, right)

    @cached_property
    def scores(self) -> Floats | None:
        """Accuracy as the file gives it, or as its responses imply: 1, 0 or NaN."""
        if self.recipe.columns("correct"):
            codes, texts = self.labels("correct")
            scores = [meaning_of(text, self.recipe.scores) or "" for text in texts]
            return np.array([_SCORES.get(score, np.nan) for score in scores])[codes]
        if not (self.recipe.columns("expected") and self.recipe.columns("response")):
            return None
        (given, responses), (wanted, expected) = map(self.labels, ("response", "expected"))
        keys = pd.factorize(np.array([key_of(text) for text in responses + expected], dtype=object))
        same = keys[0][given] == keys[0][wanted + len(responses)]
        return blanked(same.astype(np.float64), np.array([not text for text in expected])[wanted])

    @cached_property
    def rt_ms(self) -> Floats:
        rt_ms = self.milliseconds("rt_ms")
        negative = self.recipe.assumes("negative-rt")
        if negative == "lower":
            rt_ms = np.abs(rt_ms)
        if self.recipe.columns("rt_from_signal"):
            delays, later = self.milliseconds("delay_ms"), self.milliseconds("rt_from_signal")
            # The first object has no response if its RT is none, or is the time that it lasted.
            earlier = (rt_ms > 0) & (rt_ms != delays)
            rt_ms = np.where(~earlier & (later > 0) & (self.kinds != GO), delays + later, rt_ms)
        unanswered = rt_ms <= 0
        if self.recipe.columns("rt_ms") == ["rt_ms"] and unanswered.any():
            # A trial table leaves the cell empty, so there a rare 0 is a response.
            rare = np.count_nonzero(unanswered) * 100 < np.count_nonzero(np.isnan(rt_ms))
            unanswered = rt_ms < 0 if rare else unanswered
        if negative == "premature":
            unanswered &= rt_ms == 0
        rt_ms = blanked(rt_ms, self.silent | unanswered)
        if self.recipe.assumes("stop-rt") == "from-signal":
            return np.where(self.kinds == STOP, rt_ms + self.milliseconds("delay_ms"), rt_ms)
        return rt_ms

    @cached_property
    def answered(self) -> Mask:
        if self.recipe.columns("rt_ms"):
            return ~np.isnan(self.rt_ms)
        if self.recipe.columns("response"):
            return self.column("response").filled & ~self.silent
        return ~self.silent

    @cached_property
    def people(self) -> Labels:
        """A file that names its participant in some rows only is that person's throughout."""
        codes, texts = np.zeros(len(self.raw), dtype=np.int64), ["1"]
        for place, name in enumerate(self.recipe.columns("participant")):
            column = self.raw[name]
            ids = [_as_id(text) for text in column.texts]
            if place == 0:
                codes, texts = column.codes, ids
            else:
                codes, pairs = pd.factorize(codes * len(ids) + column.codes)
                parts = [(texts[pair // len(ids)], ids[pair % len(ids)]) for pair in pairs]
                texts = ["_".join(filter(None, part)) for part in parts]
        places, names = pd.factorize(np.array(texts, dtype=object))
        codes, texts = codes if len(names) == len(texts) else places[codes], names.tolist()
        if "" in texts:
            codes = codes.copy()
            for rows in self.raw.spans:
                named = [code for code in np.unique(codes[rows][self.rows[rows]]) if texts[code]]
                if len(named) == 1:
                    codes[rows] = named[0]
        return codes, texts


def combined(columns: Sequence[Column], rows: int) -> Ints:
    """A code for each combination of these columns' values."""
    codes = columns[0].codes if columns else np.zeros(rows, dtype=np.int64)
    for column in columns[1:]:
        codes = pd.factorize(codes * len(column.texts) + column.codes)[0]
    return codes


def blanked(numbers: Floats, rows: Mask) -> Floats:
    return np.where(rows, np.nan, numbers) if rows.any() else numbers


def _without_blanks(texts: list[str]) -> list[str]:
    return ["" if text.casefold() in EMPTY else text for text in texts]


def _as_id(text: str) -> str:
    """Programs that store every number as a float write the id 7 as 7.0."""
    whole, mark, zeros = text.replace(",", ".").partition(".")
    return whole if mark and whole.isdigit() and not zeros.strip("0") else text_of(text)


def _any_of(values: list[str]) -> str:
    return "filled" if values == ["*"] else listed(values, 5).replace(" and ", " or ")
