"""The settings that make a fit hierarchical."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from math import isfinite
from typing import Literal, Self

from chronofit.core.errors import Refusal
from chronofit.core.words import level
from chronofit.settings import Settings, setting

LARGEST = 1e6


@dataclass(frozen=True)
class Priors:
    """By parameter: the first few of centre, SD, scale between people and that of effects."""

    numbers: Mapping[str, tuple[float, ...]] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        parts = (f"{name}: {', '.join(map(level, own))}" for name, own in self.numbers.items())
        return "; ".join(parts)

    def only(self, names: Collection[str]) -> Self:
        return type(self)({name: it for name, it in self.numbers.items() if name in names})

    def without(self, names: Collection[str]) -> Self:
        return self.only(self.numbers.keys() - set(names))

    @classmethod
    def parse(cls, text: str) -> Self:
        numbers = {}
        for part in filter(str.strip, text.split(";")):
            name, _, listed = part.replace("=", ":").partition(":")
            try:
                values = tuple(map(float, listed.split(",")))
            except ValueError:
                values = ()
            widths_valid = all(1 / LARGEST < value < LARGEST for value in values[1:])
            if not (0 < len(values) <= 4 and isfinite(values[0]) and widths_valid):
                raise Refusal(
                    f"The prior '{part.strip()}' cannot be read. Give a parameter, its centre and "
                    "up to three widths above 0, as in a: 1.5, 1; v: 0, 2, 0.3, 0.5."
                )
            numbers[name.strip()] = values
        return cls(numbers)


DEFAULT_PRIORS = Priors()


@dataclass(frozen=True)
class Estimation(Settings):
    estimation: Literal["individual", "hierarchical"] = setting(
        "individual",
        "Estimation",
        "A hierarchical Bayesian fit takes everyone together. It gives each participant an "
        "estimate even from few trials, and each effect an interval and a Bayes factor.",
        captions={"individual": "one by one", "hierarchical": "hierarchical"},
    )
    covariance: Literal["diagonal", "full"] = setting(
        "full",
        "Covariance",
        "Whether a hierarchical fit lets people's values correlate. Without that, differences "
        "between conditions are judged as if different people had done each.",
        captions={"diagonal": "independent values", "full": "correlated values"},
        folded=True,
    )
    priors: Priors = setting(
        DEFAULT_PRIORS,
        "Priors",
        "For a hierarchical fit, in place of those on its Priors page: a parameter's centre, and "
        "if wanted the SD, the scale between people and that of effects. a: 1.5, 1; v: 0, 2",
        folded=True,
    )

    @property
    def hierarchical(self) -> bool:
        return self.estimation == "hierarchical"
