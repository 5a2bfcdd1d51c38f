"""What the fits say, and what they keep back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import isnan
from typing import Self

from chronofit.inference.fitted import (
    FIXED,
    NOT_DETERMINED,
    POORLY_DETERMINED,
    VAGUE,
    Fitted,
    withheld,
)
from chronofit.inference.intervals import Profile, profile, profiled, with_profiles
from chronofit.models.lca.free import LAMBDA
from chronofit.results import Estimate, Finding, Fit, Test

TRADED = ("inputs", "leak", "inhibition")
"""These make up for one another. If one is vague, all are only where the search stopped."""
SCALES = ("threshold", "noise")
"""These move with them, but their differences between conditions still mean something."""
RELATIVE = "only its differences between conditions are determined"
MOST_UNKNOWN = 0.2
"""These parameters are known for those with extreme values, so a mean needs nearly everyone."""
LEAK, INHIBITION, NEITHER = "leak dominates", "inhibition dominates", "the sign is not determined"


@dataclass(frozen=True, eq=False)
class Cautious(Fitted):
    """A fit that prints no vague value of a parameter that trades off, and no vague sign."""

    noise: float = 0.0

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        return cls(**{item.name: getattr(fitted, item.name) for item in fields(fitted)})

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        # Judged before the cut at zero, which makes a rate that ends there look well known.
        widths = self.uncertainty.upper - self.uncertainty.lower
        free = [
            (item.parameter.name, not width <= VAGUE * item.parameter.scale)
            for item, width in zip(self.likelihood.layout.quantities, widths, strict=True)
            if not (item.fixed or item.coefficient)
        ]
        traded = any(name in ("leak", "inhibition") for name, _ in free) and any(
            vague for name, vague in free if name in (*TRADED, LAMBDA)
        )

        def judged(item: Estimate) -> Estimate:
            name, vague = item.parameter, POORLY_DETERMINED in item.flags
            if FIXED in item.flags or isnan(item.estimate):
                return item
            if name in SCALES and traded and item.condition:
                return replace(item, flags=(RELATIVE, *item.flags))
            unsigned = name == LAMBDA and vague and dominance(item.lower, item.upper) == NEITHER
            if unsigned or (name in (*TRADED, *SCALES) and (traded or vague)):
                return withheld(item, NOT_DETERMINED, *self.flags)
            return item

        return tuple(map(judged, super().estimates))

    @cached_property
    def fit(self) -> Fit:
        return replace(super().fit, noise=self.noise)


def with_profile_of(
    fitted: Fitted, name: str, elsewhere: Mapping[str, float] | None = None
) -> tuple[Fitted, list[Profile]]:
    """The likelihood of lambda is lopsided far from zero, so its interval is always a profile's."""
    wanted = [item for item in profiled(fitted) if item.parameter.name == name]
    profiles = [profile(fitted, item, elsewhere) for item in wanted]
    return with_profiles(fitted, profiles), profiles


def dominance(lower: float, upper: float) -> str:
    return LEAK if lower > 0 else INHIBITION if upper < 0 else NEITHER


def verdicts(
    estimates: Sequence[Estimate], caveats: Mapping[str, str], tests: Sequence[Test] = ()
) -> list[Finding]:
    """On each fitted lambda, by its test or else its interval. `caveats` add a sentence."""
    findings, tested = [], {test.condition: test.verdict for test in tests}
    for item in estimates:
        if item.parameter == LAMBDA and FIXED not in item.flags and not item.coefficient:
            verdict = tested.get(item.condition) or dominance(item.lower, item.upper)
            headline = "Neither leak nor inhibition is shown to dominate"
            headline = headline if verdict == NEITHER else verdict.capitalize()
            numbers = (
                f"Leak minus inhibition is {item.estimate:.3g} per s "
                f"(95% interval {item.lower:.3g} to {item.upper:.3g})."
            )
            numbers = "" if isnan(item.estimate + item.lower) else numbers
            where = f" ({item.condition})" if item.condition else ""
            detail = f"{numbers} {caveats.get(verdict, '')}".strip()
            findings.append(Finding(f"{headline}{where}.", detail))
    return findings
