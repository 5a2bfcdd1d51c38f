"""The conventions in layouts.toml: what names and values mean, and each program's layout."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from chronofit_resources import FOLDER

_KNOWN = tomllib.loads((FOLDER / "layouts.toml").read_text(encoding="utf-8"))
NAMES: Mapping[str, Sequence[str]] = _KNOWN["names"]
OTHER_NAMES: Mapping[str, str] = _KNOWN["other_names"]

_UNITS = {"ms": "ms|msecs?|millis|milliseconds?", "s": "s|secs?|seconds?"}
_UNIT = f"_(in_)?({'|'.join(_UNITS.values())})$"
_AFFIXES = r"^(values|expressions|parameters)\.|^(spreadsheet|store): |\[(?!m?s\])\w+\]$| \(\d+\)$"
_LEGEND = re.compile(r"\s*[(\[][^=:]*[=:].*|(?<=[(\[]s[)\]]).+|(?<=[(\[]ms[)\]]).+", re.IGNORECASE)
_CODE = r"(-?\d+|\b[A-Za-z]\b)"
_WORDS = r"([^\W\d][^,;/=:()\[\]\d]*)"
LONGEST_NAME = 100


@dataclass(frozen=True)
class Layout:
    """The head of layouts.toml explains the fields."""

    name: str
    since: int = 1
    signature: Sequence[str] = ()
    most_columns: int = 0
    sheet: str = ""
    columns: Sequence[str] = ()
    shapes: Sequence[str] = ()
    joined: Mapping[str, Sequence[str]] = field(default_factory=dict)
    unit: str = ""
    tidy: bool = False
    premature: bool = False
    names: Mapping[str, str] = field(default_factory=dict)
    parts: Mapping[str, str] = field(default_factory=dict)
    labels: str = ""
    unmarked_screens: bool = False
    practice: str = ""
    once: str = ""
    keep: Mapping[str, str] = field(default_factory=dict)
    drop: Mapping[str, str] = field(default_factory=dict)
    no_response: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    scores: Mapping[str, str] = field(default_factory=dict)


LAYOUTS = tuple(Layout(**entry) for entry in _KNOWN["layout"])
TABLE = Layout("Table", tidy=True)
HEADERLESS = Layout("Table without a header")
OWN = Layout("Chronofit trial table", tidy=True, premature=True)


@lru_cache(maxsize=1 << 16)
def slug(text: str) -> str:
    """'StopSignal.Délai' is 'stop_signal_delai'."""
    letters = unicodedata.normalize("NFKD", text[:LONGEST_NAME])
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", plain)
    return "_".join(re.findall(r"^-\d+$|[^\W_]+", spaced.casefold()))


@lru_cache(maxsize=1 << 16)
def name_slug(name: str) -> str:
    return re.sub(_UNIT, "", slug(re.sub(_AFFIXES, "", _bare(name), flags=re.IGNORECASE)))


def _bare(name: str) -> str:
    """A name without the legend or remark after it, as in 'Delay (s), 0 on go'."""
    return _LEGEND.sub("", name[: 2 * LONGEST_NAME]) or name


def legend_in(name: str) -> dict[str, str]:
    """What a name such as 'Type (0 = stop, 1 = go)' says that each code means."""
    legend = name[len(_bare(name)) : 2 * LONGEST_NAME]
    pairs = re.findall(rf"{_CODE}\s*[=:]\s*{_WORDS}", legend)
    reverse = [pair[::-1] for pair in re.findall(rf"{_WORDS}[=:]\s*{_CODE}", legend)]
    return {code: words.strip() for code, words in max(pairs, reverse, key=len)}


def unit_in(name: str) -> str:
    """The unit that a column's name ends in, if any."""
    bare = slug(_bare(name))
    return next((unit for unit, end in _UNITS.items() if re.search(f"_({end})$", bare)), "")


@lru_cache(maxsize=1 << 16)
def is_named(name: str, pattern: str) -> bool:
    return bool(pattern and re.fullmatch(pattern, name_slug(name)))


def named(names: Iterable[str], pattern: str) -> list[str]:
    return [name for name in names if is_named(name, pattern)]


def says(value: str, *meanings: str) -> bool:
    """Whether a cell has one of these meanings of the `values` table."""
    return any(re.fullmatch(_KNOWN["values"][meaning], slug(value)) for meaning in meanings)


@lru_cache(maxsize=1 << 16)
def split_type(name: str) -> tuple[str, str]:
    """'StopFailureRT' is ('stop', 'rt'). A name for every type of trial gives ('', its slug)."""
    for trial_type, words in _KNOWN["of_type"].items():
        for pattern in (f"(?:{words})_?(?P<rest>.+)", f"(?P<rest>.+?)_?(?:{words})"):
            if match := re.fullmatch(pattern, name_slug(name)):
                return trial_type, match["rest"]
    return "", name_slug(name)


@lru_cache(maxsize=1 << 16)
def suggests(name: str, *roles: str) -> bool:
    """Whether a name is conventional for one of these roles; without roles, for any."""
    patterns = [pattern for role in roles or NAMES for pattern in NAMES[role]]
    return not is_named(name, OTHER_NAMES["derived"]) and any(
        re.fullmatch(pattern, form)
        for pattern in patterns
        for form in (name_slug(name), split_type(name)[1])
    )


@lru_cache(maxsize=64)
def recognise(*names: str) -> Layout:
    """The layout of a table with this header."""
    timed = "rt_ms" in names or not any(suggests(name, "rt_ms") for name in names)
    if "participant" in names and "excluded" in names and timed:
        return OWN
    for layout in LAYOUTS:
        fits = len(names) <= (layout.most_columns or len(names))
        if fits and layout.signature and all(named(names, part) for part in layout.signature):
            return layout
    return TABLE


def recognise_headerless(sheet: str, shape: str) -> tuple[Layout, dict[int, str]]:
    """The layout of a table that has no header, and the names it gives to columns by position."""
    for layout in LAYOUTS:
        if is_named(sheet, layout.sheet) and len(shape) >= len(layout.columns):
            return layout, dict(enumerate(layout.columns))
        for pattern in layout.shapes:
            if match := re.fullmatch(pattern, shape):
                return layout, {match.start(name): name for name in match.groupdict()}
    return HEADERLESS, {}
