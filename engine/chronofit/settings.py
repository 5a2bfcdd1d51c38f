"""A setting is one typed field. Forms, `--set`, validation and saved text all come from it.

A field's type is bool, int, float, str, Path, a Literal, a tuple of one of those, any of them
`| None` (automatic), or a class with a `parse(text)` class method whose `str` reads back.
"""

import dataclasses
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from types import NoneType
from typing import Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from chronofit.core.errors import Refusal
from chronofit.core.words import level, listed

T = TypeVar("T")

AUTOMATIC, NONE = "auto", "none"
_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Setting:
    """What is known about one field of a settings class."""

    default: Any
    label: str
    help: str
    low: float | None = None
    high: float | None = None
    unit: str = ""
    folded: bool = False
    """Shown under 'More options'."""
    captions: Mapping[str, str] = field(default_factory=dict)
    """How the form words a Literal's values, and `auto`."""
    options: Callable[[Any], Collection[str]] | None = None
    """For text whose choices depend on the `Trials`: a column, say. A mapping gives captions."""
    usual: Callable[[Any], Collection[str]] | None = None
    """The options that an empty list stands for, which a form ticks. `NONE` is then no option."""
    of_results: bool = False
    """`options` and `usual` are given a tool's results, and not the trials."""
    idle: bool = False
    """Inherited, and of no effect here. It is accepted, but no form or report shows it."""
    convention: bool = False
    """It changes what the estimates mean, so a recovery study must leave it alone."""
    name: str = ""
    kind: type = str
    choices: tuple[str, ...] = ()
    many: bool = False
    optional: bool = False

    def read(self, given: object) -> Any:
        """The checked value for text or a Python value."""
        text = as_text(given).strip()
        if self.optional and text.lower() in (AUTOMATIC, "none", ""):
            return None
        if not self.many:
            return self._read_one(text)
        values = [self._read_one(part.strip()) for part in text.split(",") if part.strip()]
        if not values and self.default:
            raise self._refusal("needs at least one value", text)
        return tuple(dict.fromkeys(values) if self.choices else values)

    def _read_one(self, text: str) -> Any:
        if self.choices:
            if text.lower() not in self.choices:
                raise self._refusal(f"must be one of {', '.join(self.choices)}", text)
            return text.lower()
        if self.kind is bool:
            if text.lower() not in _TRUTH:
                raise self._refusal("must be yes or no", text)
            return _TRUTH[text.lower()]
        if self.kind in (int, float):
            return self._read_number(text)
        return getattr(self.kind, "parse", self.kind)(text)

    def _read_number(self, text: str) -> float:
        try:
            number: float = self.kind(text)
            if not math.isfinite(number):
                raise ValueError(text)
        except (ValueError, OverflowError):
            whole = "whole " if self.kind is int else ""
            raise self._refusal(f"must be a {whole}number", text) from None
        if self.low is not None and number < self.low:
            raise self._refusal(f"must be at least {self.low:,}", text)
        if self.high is not None and number > self.high:
            raise self._refusal(f"must be at most {self.high:,}", text)
        return number

    def _refusal(self, rule: str, text: str) -> Refusal:
        return Refusal(f"The setting '{self.name}' ({self.label}) {rule}, not '{text}'.")


def setting(default: T, label: str, help: str, **details: Any) -> T:
    """Declare a field of a frozen dataclass. `details` are fields of `Setting`."""
    return field(default=default, metadata={"setting": Setting(default, label, help, **details)})


@cache
def describe(settings_class: type) -> tuple[Setting, ...]:
    """The settings of a class, in the order of their declaration."""
    hints = get_type_hints(settings_class)
    return tuple(
        _typed(item.metadata["setting"], item.name, hints[item.name])
        for item in dataclasses.fields(settings_class)
    )


def _typed(declared: Setting, name: str, hint: Any) -> Setting:
    optional = NoneType in get_args(hint)
    hint = get_args(hint)[0] if optional else hint
    many = get_origin(hint) is tuple
    hint = get_args(hint)[0] if many else hint
    choices = get_args(hint) if get_origin(hint) is Literal else ()
    kind = str if choices else hint
    return dataclasses.replace(
        declared, name=name, kind=kind, choices=choices, many=many, optional=optional
    )


def chosen(names: Sequence[str], usual: Sequence[str]) -> tuple[str, ...]:
    """What the value of a setting that has `usual` stands for."""
    return () if tuple(names) == (NONE,) else tuple(dict.fromkeys(names or usual))


def as_text(value: object) -> str:
    """A value as `--set` takes it."""
    if value is None:
        return AUTOMATIC
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple | list):
        return ",".join(as_text(item) for item in value)
    if isinstance(value, float) and float(level(value)) == value:
        return level(value)
    return str(value)


def as_texts(settings: Any) -> dict[str, str]:
    """Every setting of an instance, as `build` reads it back."""
    kind: type = type(settings)
    return {item.name: as_text(getattr(settings, item.name)) for item in describe(kind)}


def build(settings_class: type[T], values: Mapping[str, object]) -> T:
    """Checked settings from text or Python values; the rest keep their defaults."""
    known = {item.name: item for item in describe(cast(type, settings_class))}
    if unknown := [f"'{name}'" for name in values if name not in known]:
        raise Refusal(
            f"There is no setting {listed(unknown)} here. The settings are {', '.join(known)}."
        )
    return settings_class(**{name: known[name].read(value) for name, value in values.items()})


@dataclass(frozen=True)
class Settings:
    """What every analysis is given."""

    resamples: int = setting(
        1000,
        "Resamples",
        "How often the data are resampled or simulated for intervals and tests. 0 skips all of it.",
        low=0,
        high=100_000,
        folded=True,
    )


@dataclass(frozen=True)
class ExactSettings(Settings):
    """For an analysis that never resamples."""

    resamples: int = setting(1000, "Resamples", "This analysis needs none.", low=0, idle=True)
