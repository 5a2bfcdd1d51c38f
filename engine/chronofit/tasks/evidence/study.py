"""From the trial table to a side, a magnitude and a choice for each trial."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import count, listed
from chronofit.designs.design import MOST_LISTED
from chronofit.designs.formula import Levels, Variable
from chronofit.results import Finding
from chronofit.tasks.choice.links import LINKS
from chronofit.tasks.evidence.settings import StimulusSettings
from chronofit.tasks.responses import Responses
from chronofit.tasks.usage import Usage
from chronofit.trials.table import Trials, fingerprint

COLUMN = "linearized"
"""What the linearity check offers to add to the data."""
CLEAR = 3.0
"""A z score past which the choices overrule the usual reading of the codes."""
_DIFFICULTY = (
    r"((stim(ulus)?|motion)_?)?(contrast|coh(erence)?|strength|intensity|magnitude|difficulty)",
    r".*level",
)


def unmet(trials: Trials) -> str:
    if not trials.has("stimulus") and not (trials.has("correct") and _difficulty(trials)):
        return trials.lacking("stimulus")
    return "" if trials.has("correct") and trials.has("stimulus") else trials.lacking("response")


def _difficulty(trials: Trials) -> str:
    """The column whose name, and no other's, says how strong the stimulus was."""
    names = _named_as_difficulty(trials)
    return names[0] if len(names) == 1 else ""


def columns_found(trials: Trials, settings: StimulusSettings) -> list[str]:
    """The columns that decide where the difficulty is read from, if it is found by name."""
    stimulus = trials.numbers(settings.stimulus or "stimulus")[trials.kept & trials.of_type("go")]
    graded = len(np.unique(stimulus[np.isfinite(stimulus)])) > 2
    given = trials.has("stimulus") and (graded or settings.difficulty)
    return [] if given else _named_as_difficulty(trials)


def _named_as_difficulty(trials: Trials) -> list[str]:
    for pattern in _DIFFICULTY:
        names = [name for name in trials.conditions if re.fullmatch(pattern, name, re.IGNORECASE)]
        names = [name for name in names if trials.frame[name].nunique() > 1]
        if names:
            return names
    return []


class Study:
    """The decisions that are the same for every participant.

    `side`, `magnitude`, `choice` and `person` have a value for each row of the table. Sides and
    choices are -1 or 1, and NaN where unknown; a stimulus of zero has side 0.
    """

    def __init__(
        self,
        trials: Trials,
        settings: StimulusSettings,
        lacks: Mapping[str, Mask] | None = None,
        needed: Sequence[Levels] = (),
    ) -> None:
        self.trials, self.settings, self.link = trials, settings, LINKS[settings.link]
        go = trials.kept & trials.of_type("go")
        if not go.any():
            raise Refusal("Every trial is excluded, or is not a go trial.")
        self.column = settings.stimulus or "stimulus"
        self.difficulty = ""
        self.names: tuple[str, ...] = ()
        """Of difficulty levels that are text. A magnitude is then a place among them."""
        self.positive = "the positive stimulus"
        self.responses: tuple[str, str] | None = None
        """The negative and the positive one, if the trials name them."""
        self.choice = self._responses() if trials.has("response") else np.zeros(len(trials))
        accuracy = 2 * trials.numbers("correct") - 1
        self.side, self.magnitude = self._stimuli(go, self.choice * accuracy)
        if not trials.has("response"):
            self.choice = np.where(self.side == 0, np.nan, self.side * accuracy)
        self.known = np.isfinite(self.side + self.magnitude)
        """Whether the stimulus is."""
        reasons = {
            "without one of the two responses": np.isnan(self.choice),
            "without a stimulus": ~self.known,
            **(lacks or {}),
        }
        usage = Usage(trials, reasons, needed)
        usage.require_some()
        self.person = np.zeros(len(trials), dtype=np.int64)
        for number, rows in enumerate(trials.people.values()):
            self.person[rows] = number
        against = self._against(usage.used)
        self.reversed = list(compress(trials.people, against))
        reasons["of participants whose choices run against the stimulus"] = (
            usage.used & against[self.person]
        )
        self.usage = Usage(trials, reasons, needed)
        self.used = self.usage.used
        if not (self.used & (self.side != 0)).any():
            raise Refusal(f"No trial with a stimulus can be used. {self.usage.in_words()}")
        self._read_codes()

    def _responses(self) -> Floats:
        responses = Responses(self.trials)
        if np.count_nonzero(responses.counts) < 2:
            raise Refusal("The trials do not have two different responses.")
        self.responses = responses.two(self.settings.upper, "Keep the trials of two.")
        self.positive = self.responses[1]
        return np.array([-1, 1, np.nan])[responses.places(self.responses)]

    def _stimuli(self, go: Mask, right_side: Floats) -> tuple[Floats, Floats]:
        trials, named = self.trials, self.settings.difficulty
        given = right_side
        if trials.has(self.column) or self.settings.stimulus:
            if Variable(self.column).read(trials).numbers is None:
                raise Refusal(f"The stimulus must be numbers, and '{self.column}' holds text.")
            given = trials.numbers(self.column)
        given = np.where(np.isfinite(given), given, np.nan)
        values = np.unique(given[go & ~np.isnan(given)])
        if len(values) < 2:
            raise Refusal(f"The stimulus ('{self.column}') does not vary.")
        side, magnitude = np.sign(given), np.abs(given)
        if values[0] >= 0 and self._either_side(given, right_side, go):
            side = np.where(given == 0, 0, right_side)
        elif len(values) == 2 and not values[0] < 0 < values[1]:
            side = np.select([given == values[0], given == values[1]], [-1, 1], np.nan)
            magnitude = np.abs(side)
        elif not values[0] < 0 < values[-1]:
            raise Refusal(
                f"The stimulus ('{self.column}') runs from {values[0]:g} to {values[-1]:g}, and "
                "needs a sign that says which response is right. Choose the column of categories "
                "as the stimulus and this one as the difficulty, give a column for accuracy, or "
                "subtract the boundary between the categories."
            )
        graded = np.nanmax(magnitude[go], initial=0) > np.nanmin(magnitude[go], initial=np.inf)
        self.difficulty = named or ("" if graded else _difficulty(trials))
        if not self.difficulty:
            return side, magnitude
        levels = Variable(self.difficulty).read(trials)
        if levels.numbers is None and len(levels) > MOST_LISTED:
            raise Refusal(f"'{self.difficulty}' holds text, with more than {MOST_LISTED} levels.")
        self.names = levels.names
        numbers = np.arange(len(levels)) if levels.numbers is None else levels.numbers
        magnitude = np.append(numbers, np.nan)[levels.codes]
        is_signed = (magnitude * side >= 0)[go & np.isfinite(magnitude * side)].all()
        return side, np.abs(magnitude) if is_signed else magnitude

    @staticmethod
    def _either_side(given: Floats, right_side: Floats, go: Mask) -> bool:
        """Whether accuracy shows these to be strengths, which occur on both sides."""
        judged = go & (given > 0) & ~np.isnan(right_side)
        if not judged.any():
            return False
        strong = judged & (given >= np.median(given[judged]))
        return bool(abs(right_side[strong].mean()) < 0.6 and abs(right_side[judged].mean()) < 0.6)

    def _against(self, used: Mask) -> Mask:
        """Where keys were counterbalanced, those who had them swapped would cancel the others."""
        right, person = (self.side * self.choice)[used], self.person[used]
        people = len(self.trials.people)
        sums, sizes = (np.bincount(person, part, people) for part in (right, right**2))
        against = sums < -(CLEAR + 1) * np.sqrt(sizes)
        mostly = right.sum() < -CLEAR * np.linalg.norm(right)
        if mostly and not (sums > CLEAR * np.sqrt(sizes)).any():
            raise Refusal(
                f"Response '{self.positive}' is given mostly to negative stimuli. Name the other "
                "one as the positive response (upper)."
            )
        return np.asarray(against)

    def _read_codes(self) -> None:
        """What the choices say about the codes: which way they run, and whether 0 is nothing."""
        rows = self.used & (self.side != 0)
        right, magnitude = (self.side * self.choice)[rows], self.magnitude[rows]
        if self.names:
            places = magnitude.astype(np.int64)
            sums, sizes = (np.bincount(places, part, len(self.names)) for part in (right, None))
            order = np.argsort(sums / np.maximum(sizes, 1), kind="stable")
            self.names = tuple(self.names[place] for place in order)
            ranks = np.argsort(order)
            self.magnitude[self.known] = ranks[self.magnitude[self.known].astype(np.int64)]
            self.falling = self.proportional = False
            return
        centred = magnitude - magnitude.sum() / max(len(right), 1)
        doubt = 0.0 if re.search("diffic|hard|noise", self.difficulty, re.IGNORECASE) else CLEAR
        self.falling = bool(centred @ right < -doubt * np.linalg.norm(centred) * right.std())
        """Higher numbers are harder."""
        at_zero = right[magnitude == 0]
        coded = magnitude.min() < 0 or at_zero.sum() > CLEAR * np.sqrt(len(at_zero))
        self.proportional = not (self.falling or coded)
        """The numbers are magnitudes, with no evidence at 0, and not mere codes for levels."""
        if self.proportional:
            self.side = np.where(self.magnitude == 0, 0, self.side)

    @cached_property
    def digest(self) -> str:
        """A word for each participant's choices, whatever screening excludes."""
        choices = (self.choice[rows] for rows in self.trials.people.values() if len(rows) > 40)
        codes = (pd.factorize(choice, use_na_sentinel=False)[0] for choice in choices)
        return " ".join(
            f"c{fingerprint([choice.astype(float)])[:11]}" for choice in codes if choice.any()
        )

    @property
    def label(self) -> str:
        """What an axis calls the magnitudes."""
        names = {"stimulus": "Stimulus", COLUMN: "Linearized evidence"}
        return self.difficulty or names.get(self.column, self.column)

    def conventions(self, rows: Ints | slice = slice(None)) -> Finding:
        strength = f"Strength is read from '{self.difficulty}'. " if self.difficulty else ""
        positive = f"The positive response is '{self.positive}'. " if self.responses else ""
        return Finding(
            f"{count(int(self.used[rows].sum()), 'trial was', 'trials were')} used.",
            f"{positive}{strength}{self.usage.in_words(rows)}".strip(),
        )

    @property
    def warnings(self) -> list[Finding]:
        detail = (
            f"{listed(self.reversed)}: their choices run against the stimulus. If their keys were "
            "swapped, use a response column that says which stimulus was chosen."
        )
        headline = f"Left out: {count(len(self.reversed), 'participant')}."
        return [Finding(headline, detail, "doubt")] if self.reversed else []
