"""Settings classes made from a model's parameters."""

from collections.abc import Iterable
from dataclasses import make_dataclass
from math import isfinite
from typing import Any, TypeVar, cast

from chronofit.designs.design import Design
from chronofit.designs.parameters import Parameter
from chronofit.settings import AUTOMATIC, setting

Base = TypeVar("Base")
Field = tuple[str, Any, Any]
"""A name, a type and a `setting`."""

FORMS = " A number holds it, ~ 1 fits one value, and ~ 0 + C(level) one for each level."


def design_field(parameter: Parameter) -> Field:
    """How the parameter depends on the conditions, for a fit."""
    design = None if parameter.design is None else Design.parse(parameter.design)
    declared = setting(
        design,
        parameter.label or parameter.title,
        parameter.help + FORMS,
        folded=parameter.folded,
        captions={AUTOMATIC: "automatic"},
        convention=parameter.convention,
    )
    return parameter.setting or parameter.name, Design if design else Design | None, declared


def value_field(
    parameter: Parameter, default: float | tuple[float, ...], *, folded: bool = False
) -> Field:
    """The parameter's value, or with a tuple its value in each condition, for a simulation."""
    many = isinstance(default, tuple)
    declared = setting(
        default,
        parameter.label or parameter.title,
        parameter.help + (" Give one value, or one for each condition." if many else ""),
        low=parameter.low if isfinite(parameter.low) else None,
        high=parameter.high if isfinite(parameter.high) else None,
        unit=parameter.unit if parameter.unit in ("s", "ms") else "",
        folded=folded,
    )
    return parameter.name, tuple[float, ...] if many else float, declared


def with_fields(base: type[Base], fields: Iterable[Field], **attributes: object) -> type[Base]:
    """A settings class with these fields and then those of `base`, and these class attributes."""
    first = make_dataclass("Parameters", fields, frozen=True)
    made = make_dataclass(base.__name__, [], bases=(base, first), namespace=attributes, frozen=True)
    return cast(type[Base], made)
