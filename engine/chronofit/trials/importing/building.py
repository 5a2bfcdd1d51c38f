"""From the meaning of each raw row to the trial table, with a note of every change."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import count, listed, natural_order
from chronofit.trials.importing.cells import NUMBER, PADDED, key_of, not_whole, text_array
from chronofit.trials.importing.copies import copies, pasted
from chronofit.trials.importing.layouts import says
from chronofit.trials.importing.meaning import GO, STOP, UNKNOWN, Meaning, blanked
from chronofit.trials.importing.raw import FILE, FILE_ID, FOLDER, SHEET
from chronofit.trials.importing.recipe import ROW_SOURCES, SOURCES
from chronofit.trials.importing.spellings import as_condition
from chronofit.trials.importing.staircase import staircase_of
from chronofit.trials.table import ROLES, TRIAL_TYPES

NUMERIC = ("trial", "delay_ms", "rt_ms", "stimulus", "confidence", "deadline_ms", "duration_ms")


class Builder:
    def __init__(self, meaning: Meaning) -> None:
        self.meaning, self.raw, self.recipe = meaning, meaning.raw, meaning.recipe
        self.rows, lost = meaning.selection
        self.notes = [f"Set aside {count(n, 'row')} {reason}." for reason, n in lost.items()]

    def build(self) -> pd.DataFrame:
        self._check()
        for find in copies, pasted:
            repeated, notes = find(self.meaning, self.rows)
            self.rows, self.notes = self.rows & ~repeated, self.notes + notes
        order = self._order()
        self.raw_rows = np.arange(len(self.raw))[order]
        people, names = self.meaning.people
        table: dict[str, Any] = {"participant": text_array(names, people[order])}
        for role in list(ROLES)[1:]:
            if (values := self._role(role, order)) is not None:
                table[role] = values
        for name in self._conditions():
            unique = name
            while unique in ROLES or unique in table:
                unique += "_raw"
            table[unique] = as_condition(self.raw[name], order, self.raw.sheet_of, people)
        return pd.DataFrame(table, copy=False)

    def _has(self, source: str) -> bool:
        return bool(self.recipe.columns(source))

    def _note(self, rows: Mask, text: str) -> None:
        if number := int(np.count_nonzero(rows & self.rows)):
            self.notes.append(text.format(count(number, "trial")))

    def _refuse(self, rows: Mask, name: str, problem: str) -> None:
        if number := np.count_nonzero(rows := rows & self.rows):
            first = int(rows.argmax())
            more = f" It is one of {int(number):,} such cells." if number > 1 else ""
            problem = problem.replace("{}", self.raw[name].text(first)[:60])
            raise Refusal(f"{self.raw.place(first, name)}: {problem}{more}")

    def _check(self) -> None:
        meaning, recipe = self.meaning, self.recipe
        if not self.rows.any():
            seen = [
                f" {name} holds {listed(self.raw[name].counts(~self.rows) or ['many values'])}."
                for name in recipe.keep
            ]
            raise Refusal(f"No rows are left as trials. {' '.join(self.notes)}{''.join(seen)}")
        if not any(map(self._has, ("rt_ms", "response", "correct"))):
            raise Refusal(
                f"No trials were recognised in {self.raw.name}: no column seems to hold response "
                f"times or responses. If one does, name it with --map rt_ms=COLUMN or --map "
                f"response=COLUMN. There are: {listed(self.raw.columns, 40)}."
            )
        for role in (*NUMERIC, "reward", "rt_from_signal"):
            for name, column, rows in meaning.sources(role):
                excused = {"rt_ms": meaning.silent, "delay_ms": meaning.kinds == GO}.get(role)
                if role == "delay_ms" and not self._has("trial_type"):
                    excused = None
                bad = column.wordy & rows if excused is None else column.wordy & rows & ~excused
                fix = f' If it means no response, add --no-response "{name}={{}}".'
                self._refuse(bad, name, "'{}' is not a number." + fix * (role == "rt_ms"))
        for name in recipe.columns("trial_type")[:1]:
            self._refuse(meaning.kinds == UNKNOWN, name, "'{}' is not a known type of trial.")
        for name in recipe.columns("trial")[:1]:
            self._refuse(not_whole(meaning.logged("trial")), name, "'{}' is not a trial number.")
        people, names = meaning.people
        if "" in names:
            name = recipe.columns("participant")[0]
            advice = f'Fill it in, or add --drop "{name}=(blank)".'
            self._refuse(people == names.index(""), name, f"the participant is missing. {advice}")

    def _order(self) -> Ints | slice:
        """As in the files, unless trial numbers show that a table has been sorted or shuffled."""
        rows = slice(None) if self.rows.all() else np.flatnonzero(self.rows)
        if self._has("trial") and self._has("session"):
            return self._order_by_session()
        if not self._has("trial") or not self.raw.layout.tidy:
            return rows
        people, trials = self.meaning.people[0][rows], self.meaning.logged("trial")[rows]
        changes = people[1:] != people[:-1]
        apart = np.count_nonzero(changes) >= len(self.meaning.people[1])
        first = trials[people == people[0]]
        if not (apart or ((trials[1:] < trials[:-1]) & ~changes).any()):
            return rows
        if len(np.unique(first)) < len(first):
            return rows
        order = np.lexsort([trials, pd.factorize(people)[0]])
        within = np.diff(people[order]) == 0
        if (np.diff(trials[order]) == 0)[within].any() or (np.diff(order) > 0)[within].all():
            return rows
        self.notes.append("Put each participant's trials in the order of their numbers.")
        return np.flatnonzero(self.rows)[order]

    def _order_by_session(self) -> Ints:
        keys = [pd.factorize(self.meaning.people[0])[0]]
        for column in map(self.raw.__getitem__, self.recipe.columns("session")):
            ranked = sorted(
                column.keys, key=lambda key: (not says(key, "first_visit"), natural_order(key))
            )
            ranks = {key: rank for rank, key in enumerate(ranked)}
            keys.append(np.array([ranks[key] for key in column.keys])[column.codes])
        order = np.lexsort([self.meaning.logged("trial"), *reversed(keys)])
        return order[self.rows[order]]

    def _role(self, role: str, order: Ints | slice) -> Any:
        meaning = self.meaning
        if role == "excluded":
            codes, texts = meaning.labels(role)
            return text_array([_reason(text) for text in texts], codes[order], empty="")
        if role == "response" and (labels := self._responses()):
            return text_array(labels[1], labels[0][order])
        if role == "correct" and (correct := self._correct()) is not None:
            return correct[order]
        if role == "deadline_ms" and self._has("deadline_by") and not self._has(role):
            return meaning.piles.deadline_ms[meaning.deadline_groups[order]]
        if not self._has(role) and not (role == "stimulus" and self._has("side")):
            return None
        if role == "confidence":
            return self._confidence()[order]
        if role == "trial_type":
            return text_array(TRIAL_TYPES, meaning.kinds[order])
        if role == "trial":
            return meaning.logged(role)[order].astype(np.int64)
        special = {"rt_ms": self._rts, "delay_ms": self._delays, "stimulus": self._stimuli}
        return (special[role]() if role in special else meaning.milliseconds(role))[order]

    def _rts(self) -> Floats:
        logged, meaning = self.meaning.logged("rt_ms"), self.meaning
        if meaning.silent.any():
            self._note(meaning.silent & (logged > 0), "Removed the RT of {} that timed out.")
        self._note(~meaning.answered & (logged <= 0), "An RT of 0 or less is no response, on {}.")
        return meaning.rt_ms

    def _delays(self) -> Floats:
        meaning = self.meaning
        delays = meaning.milliseconds("delay_ms")
        if self.recipe.assumes("delay") == "after-step":
            staircase = staircase_of(meaning, self.rows)
            delays = delays.copy()
            delays[staircase.rows] = np.round(staircase.shown(), 9)
            self._note(
                meaning.kinds == STOP,
                "The delay was logged after the staircase had stepped. Restored the delay that "
                "was shown, on {}.",
            )
        if not self._has("trial_type"):
            return delays
        self._note((meaning.kinds != GO) & np.isnan(delays), "A signal has no delay on {}.")
        return blanked(delays, meaning.kinds == GO)

    def _confidence(self) -> Floats:
        """The code that marks a missing response, such as -10, is no rating either."""
        ratings, meaning = self.meaning.logged("confidence"), self.meaning
        coded = meaning.silent & ~np.isnan(ratings)
        if self.recipe.version == 1 or not coded.any():
            return ratings
        return blanked(ratings, coded & ~np.isin(ratings, np.unique(ratings[meaning.answered])))

    def _stimuli(self) -> Floats:
        strength = (
            self.meaning.logged("stimulus") if self._has("stimulus") else np.ones(len(self.raw))
        )
        if not self._has("side"):
            return strength
        side = self.meaning.column("side")
        levels = sorted(side.counts(self.rows & side.filled), key=natural_order)
        if len(levels) != 2:
            raise Refusal(f"The stimulus side needs two values, and it has {listed(levels)}.")
        return blanked(np.where(side.holds(levels[1:]), 1, -1) * np.abs(strength), ~side.filled)

    def _responses(self) -> tuple[Ints, list[str]] | None:
        if self.recipe.assumes("negative-rt") == "lower" and not self._has("response"):
            upper = self.meaning.logged("rt_ms") > 0
            return np.where(self.meaning.answered, upper, 2), ["0", "1", ""]
        if not self._has("response"):
            return None
        codes, texts = self.meaning.labels("response")
        spelling: dict[str, str] = {}
        for level, _ in Counter(dict(enumerate(np.bincount(codes[self.rows])))).most_common():
            text = texts[level]
            plain = NUMBER.fullmatch(text) and not PADDED.fullmatch(text)
            spelling.setdefault(key_of(text), key_of(text) if plain else text)
        texts = [spelling.get(key_of(text), "") for text in texts]
        return np.where(self.meaning.silent, len(texts), codes), [*texts, ""]

    def _correct(self) -> Floats | None:
        meaning = self.meaning
        if (correct := meaning.scores) is None:
            return None
        if not self._has("correct"):
            # Where no response was expected, as on a no-go trial, giving none is correct.
            wanted, expected = meaning.labels("expected")
            none = [text.casefold() == "none" or says(text, "timeout") for text in expected]
            correct = np.where(np.array(none)[wanted] & ~meaning.answered, 1.0, correct)
        if not self._has("trial_type") or not (self._has("rt_ms") or self._has("response")):
            return correct
        stop, withheld = meaning.kinds == STOP, ~meaning.answered
        ruled = stop | (withheld & (correct == 1))
        right = stop & withheld
        if self._has("correct"):
            self._note(
                ruled & (correct == ~right),
                "Changed the accuracy of {}: no response is right on stop trials and on no others.",
            )
        return np.where(ruled, right, correct)

    def _conditions(self) -> list[str]:
        """The other columns. One that a role only draws on, such as a coherence, stays too."""
        recipe, raw = self.recipe, self.raw
        stays = ("stimulus", "expected", "side", *ROW_SOURCES)
        used = {name for role in SOURCES if role not in stays for name in recipe.columns(role)}
        used -= set(recipe.columns("participant")[1:] and recipe.columns("participant"))
        if not self._has("side"):
            used |= {name for name in recipe.columns("stimulus") if name.lower() == "stimulus"}
        varied = [
            name
            for name, texts in raw.origins.items()
            if len(set(texts)) > 1 and name != FILE_ID and name not in raw.columns
            if name not in (FILE, FOLDER, SHEET) or self._varies_within_people(name)
        ]
        return [name for name in [*raw.columns, *varied] if name not in used]

    def _varies_within_people(self, origin: str) -> bool:
        pairs = np.unique(
            self.meaning.people[0][self.rows] * len(self.raw.sheets)
            + self.raw[origin].codes[self.rows]
        )
        people = len(np.unique(pairs // len(self.raw.sheets)))
        groups = len(np.unique(pairs % len(self.raw.sheets)))
        return len(pairs) > people or (origin == FOLDER and 1 < groups < people)


def _reason(text: str) -> str:
    """A lab's own column of exclusions is often a flag."""
    return "" if says(text, "no") else "excluded in the file" if says(text, "yes") else text
