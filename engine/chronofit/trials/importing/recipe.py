"""How to read a table: what the user has said, what was guessed, and what is still in doubt."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.trials.importing.cells import key_of, text_of
from chronofit.trials.importing.encodings import check_encoding
from chronofit.trials.importing.raw import Raw
from chronofit.trials.table import ROLES, TRIAL_TYPES

SOURCES = ROLES | {
    "expected": "Correct response",
    "side": "Stimulus side",
    "rt_from_signal": "RT from the signal",
    "marker": "Filled on every trial",
    "once": "One trial for each",
    "session": "Trials are numbered within",
    "deadline_by": "The longest RT is a timeout in each",
}
"""What a column can be read as: the roles, and what they are derived from."""
ROW_SOURCES = ("marker", "once", "session", "deadline_by")
"""These choose, order or group rows, and leave their columns free for another use."""
BY_TYPE = ("rt_ms", "delay_ms", "response", "correct", "expected")
"""These can have a column for each type of trial, as 'rt_ms.stop'."""
TIMES = ("rt_ms", "delay_ms", "deadline_ms", "duration_ms")
UNITS = {"ms": "ms", "s": "seconds", "mixed": "seconds below 20, and ms from there on"}
TYPES = {**{name: name for name in TRIAL_TYPES}, "skip": "not a trial"}
SCORES = {"correct": "correct", "error": "error", "unknown": "unknown"}
CHECKS = {
    "size": "the number of trials",
    "rows": "kinds of row that are unlike trials",
    "ids": "ids whose trials start again",
    "repeats": "rows that repeat an RT",
    "piles": "RTs that pile up",
    "codes": "responses that look like codes",
    "units": "the size of the times",
    "rts": "further RT columns",
    "signals": "signals that are never obeyed",
    "blocks": "blocks without stop trials",
}
"""What a finished reading is checked for, where only an assumption can say that it is right."""
ASSUMPTIONS = {
    "delay": {
        "as-shown": "The delay is logged as it was shown",
        "after-step": "The delay is logged after the staircase stepped",
    },
    "stop-rt": {
        "from-go": "Stop trials' RTs count from the go stimulus",
        "from-signal": "Stop trials' RTs count from the signal",
    },
    "negative-rt": {
        "no-response": "A negative RT means no response",
        "lower": "A negative RT marks the lower response",
        "premature": "A negative RT is a response before the stimulus",
    },
    "stopping": {
        "by-rt": "A stop trial with an RT had a response",
        "by-accuracy": "A stop trial that is scored correct had no response",
    },
    "copies": {"once": "Read copied files and rows once", "all": "Read copied files and rows too"},
    "spellings": {
        "alike": "Levels that differ only in spelling are one",
        "apart": "Each spelling is a level of its own",
    },
} | {
    topic: {"checked": f"Check {subject}", "as-read": f"Accept {subject}"}
    for topic, subject in CHECKS.items()
}
"""The first of each is the default."""

_ALIASES = {role.removesuffix("_ms"): role for role in TIMES} | {
    "ssd": "delay_ms",
    "type": "trial_type",
    "accuracy": "correct",
    "subject": "participant",
    "correct_response": "expected",
}
_ERROR_SCORES = {"1": "error", "true": "error", "0": "correct", "false": "correct"}
LISTS = ("map", "keep", "drop", "no_response", "ignore")
VERSION = 2


@dataclass(frozen=True)
class Recipe:
    """Each field is an option of the same name. An empty list says 'none', and stops guesses."""

    map: Mapping[str, list[str]] = field(default_factory=dict)
    """Source -> columns. Those of a participant are joined; otherwise the first filled counts."""
    keep: Mapping[str, list[str]] = field(default_factory=dict)
    drop: Mapping[str, list[str]] = field(default_factory=dict)
    no_response: Mapping[str, list[str]] = field(default_factory=dict)
    ignore: Mapping[str, list[str]] = field(default_factory=dict)
    """These four are column -> values."""
    units: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    scores: Mapping[str, str] = field(default_factory=dict)
    """These two are value -> meaning, for the trial type and accuracy columns."""
    assume: Mapping[str, str] = field(default_factory=dict)
    encoding: str = ""
    version: int = VERSION
    """A recipe of format 1 reads as it did then: later corrections are only pointed out."""

    def __or__(self, other: "Recipe") -> "Recipe":
        """Both, with `other` winning."""
        both: dict[str, Any] = {
            name: {**getattr(self, name), **getattr(other, name)} for name in OPTIONS
        }
        version = min(self.version, other.version)
        return Recipe(**both, encoding=other.encoding or self.encoding, version=version)

    def columns(self, source: str) -> list[str]:
        """The columns of a source, for whichever type of trial."""
        lists = (names for key, names in self.map.items() if key.partition(".")[0] == source)
        return list(dict.fromkeys(name for names in lists for name in names))

    def assumes(self, topic: str) -> str:
        return self.assume.get(topic, next(iter(ASSUMPTIONS[topic])))

    def as_options(self) -> str:
        """As they would be typed on the command line."""
        words = [f"--encoding {self.encoding}"] if self.encoding else []
        for name in OPTIONS:
            for key, value in getattr(self, name).items():
                pair = f"{key}={value if isinstance(value, str) else ','.join(value)}"
                safe = re.fullmatch(r"[\w.,=/+:][\w.,=/+:-]*", pair)
                gap = "=" if pair.startswith("-") else " "
                words.append(f"--{name.replace('_', '-')}{gap}" + (pair if safe else f'"{pair}"'))
        return " ".join(words)

    def as_json(self) -> dict[str, Any]:
        entries = {name: value for name, value in asdict(self).items() if value}
        return {"chronofit_recipe": entries.pop("version"), **entries}

    def as_text(self) -> str:
        """The content of its file."""
        return json.dumps(self.as_json(), indent=2, ensure_ascii=False) + "\n"

    def fitted_to(self, raw: Raw) -> "Recipe":
        """With the table's own spelling of each column, and lists typed with commas split."""

        def columns(typed: str) -> list[str]:
            parts = [typed] if typed in raw.names else re.split(r"\s*[,+]\s*", typed)
            whole = not all(map(raw.find, parts)) and raw.find(typed)
            return [whole] if whole else [raw.require(part) for part in parts]

        def rules(typed: Mapping[str, list[str]]) -> dict[str, list[str]]:
            by_column = {raw.require(name): values for name, values in typed.items()}
            return {
                name: [part for value in values for part in split(name, value)]
                for name, values in by_column.items()
            }

        def split(name: str, value: str) -> list[str]:
            whole = "," not in value or value in raw[name].texts
            return [value] if whole else [part.strip() for part in value.split(",")]

        return replace(
            self,
            map={
                key: [name for typed in names for name in columns(typed)]
                for key, names in self.map.items()
            },
            keep=rules(self.keep),
            drop=rules(self.drop),
            no_response=rules(self.no_response),
            ignore=rules(self.ignore),
        )


OPTIONS = tuple(entry.name for entry in fields(Recipe) if entry.default is MISSING)
"""Those that take names with values."""


@dataclass(frozen=True)
class Question:
    """A doubt. Each answer is what it adds to the recipe; the likeliest comes first."""

    text: str
    answers: Mapping[str, Recipe]

    def for_command_line(self) -> str:
        options = (
            f"\n  {recipe.as_options()}  ({label})" for label, recipe in self.answers.items()
        )
        return f"{self.text} Add one of:{''.join(options)}"


def answers_on(topic: str) -> dict[str, Recipe]:
    """The answers to a question on one of the `ASSUMPTIONS`, with the default last."""
    choices = reversed(ASSUMPTIONS[topic].items())
    return {label: Recipe(assume={topic: choice}) for choice, label in choices}


def meaning_of(value: str, meanings: Mapping[str, str]) -> str | None:
    """What a recipe's `types` or `scores` say about a value."""
    keys = {key_of(value): meaning for value, meaning in meanings.items()}
    key = key_of(value)
    return keys.get(key, None if key == key_of("") else keys.get("*"))


def recipe_from(options: Mapping[str, Any]) -> Recipe:
    """A checked recipe from keyword arguments, or from a recipe file's content."""
    options = dict(options)
    if encoding := text_of(options.pop("encoding", None)):
        check_encoding(encoding)
    if unknown := [name for name in options if name not in OPTIONS]:
        raise Refusal(f"'{unknown[0]}' is not an option for reading. There are: {listed(OPTIONS)}.")
    given: dict[str, dict[str, Any]] = {name: {} for name in OPTIONS}
    for name, entries in options.items():
        if not isinstance(entries, Mapping | None):
            raise Refusal(f"'{name}' takes names with values, such as {{'rt_ms': 'RT'}}.")
        for key, value in (entries or {}).items():
            given[name][text_of(key)] = _texts(value) if name in LISTS else text_of(value)
    if "error" in given["map"]:
        given["map"]["correct"] = given["map"].pop("error")
        given["scores"] = _ERROR_SCORES | given["scores"]
    for name in "map", "units":
        given[name] = {_source(key): value for key, value in given[name].items()}
    for role, unit in given["units"].items():
        _check("--units", role, TIMES)
        _check(f"--units {role}", unit, UNITS)
    for name, allowed in ("types", TYPES), ("scores", SCORES):
        for value, meaning in given[name].items():
            _check(f"--{name} {value}", meaning, allowed)
    for topic, choice in given["assume"].items():
        _check("--assume", topic, ASSUMPTIONS)
        _check(f"--assume {topic}", choice, ASSUMPTIONS[topic])
    return replace(Recipe(**given), encoding=encoding)  # type: ignore[arg-type]


def load_recipe(source: Mapping[str, Any] | str | PathLike[str]) -> Recipe:
    content = source
    if not isinstance(source, Mapping):
        source = Path(source)
        try:
            content = json.loads(source.read_bytes())
        except OSError as error:
            raise Refusal(f"The recipe {source} cannot be read: {error.strerror}.") from error
        except (ValueError, RecursionError) as error:
            raise Refusal(f"{source.name} is not a recipe: {error}.") from error
    if not isinstance(content, Mapping) or content.get("chronofit_recipe") not in (1, VERSION):
        raise Refusal("That is not a recipe that this version of Chronofit saved.")
    options = dict(content)
    version = int(options.pop("chronofit_recipe"))
    return replace(recipe_from(options), version=version)


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [text for text in map(text_of, values) if text]


def _source(key: str) -> str:
    source, dot, trial_type = key.lower().partition(".")
    source = _ALIASES.get(source, source)
    _check("--map", source, BY_TYPE if dot else SOURCES)
    if dot:
        _check(f"--map {source}.", trial_type, TRIAL_TYPES)
    return source + dot + trial_type


def _check(option: str, given: str, allowed: Iterable[str]) -> None:
    if given not in allowed:
        raise Refusal(f"{option} does not take '{given}'. It takes: {', '.join(allowed)}.")
