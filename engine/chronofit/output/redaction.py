"""The account of how data were read, without the names of files and people."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from chronofit.output.project import ReadData, is_project
from chronofit.trials.dataset import Dataset
from chronofit.trials.importing.formats import SUFFIXES
from chronofit.trials.importing.layouts import says, suggests
from chronofit.trials.importing.participants import TABLE
from chronofit.trials.importing.raw import FILE, FILE_ID, FOLDER, SHEET
from chronofit.trials.table import BLANK

WITHHELD = "(withheld)"
MOST_VALUES = 2000
"""Of a column that is not exported, so many distinct texts are looked for in the notes."""

_PLACE = re.compile(
    rf"({'|'.join(map(re.escape, SUFFIXES))})\b|\w[@/\\]\w"
    rf"|exported to|{TABLE}|^Joined|has no row for|cannot be read|like the rest|is a copy",
    re.IGNORECASE,
)
_COUNT = re.compile(r"(Set aside|Read) [\d,]+ (row|trial|table|file|participant)s?\b")
_HARMLESS = re.compile(rf"\*|{re.escape(BLANK)}|([<>]=? *)?-?\d{{1,4}}([.,]\d{{1,3}})?")
_CONVENTIONS = ("go", "stop", "ignore", "yes", "no", "timeout", "practice", "training", "screen")
_PHASES = re.compile(r"(test|main|exp(eriment(al)?)?|task|trial|response)s?", re.IGNORECASE)


def mentions(text: str, name: str) -> bool:
    """Whether the name stands in the text as a whole word."""
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def redacted(reduced: ReadData, original: Dataset) -> ReadData:
    """A note that names anything which is not exported is cut down to its count, or left out."""
    recipe, secrets = _without_private_values(reduced.recipe)
    secrets |= original.absent.keys()
    name = "data" if any(mentions(reduced.name, text) for text in secrets) else reduced.name
    secrets |= set(_unexported(reduced, original)) - set(reduced.trials.people)
    notes = []
    for note in reduced.notes:
        counted = _COUNT.match(note)
        rest = note[counted.end() :] if counted else note
        if not (_PLACE.search(rest) or any(mentions(rest, text) for text in secrets)):
            notes.append(note)
        elif counted:
            notes.append(f"{counted[0]}.")
    return replace(reduced, name=name, notes=tuple(notes), recipe=recipe)


def _unexported(reduced: Dataset, original: Dataset) -> Iterator[str]:
    """Names of files, and texts from the columns that are not exported."""
    for path in original.inputs.read | original.inputs.passed_over:
        if not is_project(path):
            yield from (name for name in (path.stem, path.parent.name) if not _is_common(name))
    for name, column in original.trials.frame.items():
        if not reduced.trials.has(str(name)) and column.dtype.kind not in "biuf":
            texts = map(str, column.dropna().unique()[:MOST_VALUES])
            said = " ".join(reduced.notes)
            yield from (text for text in texts if text in said and not _is_common(text))


def _is_common(text: str) -> bool:
    if len(text) < 2 or _HARMLESS.fullmatch(text) or _PHASES.fullmatch(text):
        return True
    # The conventions also match longer texts that merely contain such a word.
    return bool(re.fullmatch(r"[A-Za-z_ -]{1,16}\d?", text)) and says(text, *_CONVENTIONS)


def _without_private_values(recipe: Mapping[str, Any]) -> tuple[dict[str, Any], set[str]]:
    """The recipe, and the values that it no longer gives, by which rows were chosen."""
    naming = {*recipe.get("map", {}).get("participant", ()), FILE, FILE_ID, FOLDER, SHEET}
    public, secrets = dict(recipe), set[str]()
    for option in recipe.keys() & {"keep", "drop"}:
        public[option] = {}
        for column, values in recipe[option].items():
            names_people = column in naming or suggests(column, "participant")
            private = {value for value in values if names_people or not _is_common(value)}
            private -= {WITHHELD, BLANK, "*"}
            public[option][column] = [WITHHELD if value in private else value for value in values]
            secrets |= private
    return public, secrets
