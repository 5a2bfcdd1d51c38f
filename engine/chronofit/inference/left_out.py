"""Participants whose estimates stand in their own rows, but in no result of the group.

The flag on their estimates is what group means and the tools go by.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.core.words import count, listed, natural_order, sentence
from chronofit.results import Estimate, Finding, Section
from chronofit.trials.screening.limits import MAD_TO_SD

LEFT_OUT = "left out of the group's results"
FAR_OUT = "far from everyone else"
INCOMPLETE = "not all parameters are determined"
FAR_IN_SDS = 8.0
LEAST_SD = 0.1
"""As a share of the longest typical time, so that a uniform group makes nobody far."""
FEWEST_TO_JUDGE, MOST_FAR = 4, 0.1
"""If more than this share, and more than one person, lie far out, they are a second population."""
_MS = {"ms": 1.0, "s": 1000.0}

Reasons = Mapping[str, Sequence[str]]
"""Why each of those who are left out is, by participant."""


def is_left_out(item: Estimate) -> bool:
    return LEFT_OUT in item.flags


def left_out_in(sections: Iterable[Section], split: str) -> set[str]:
    """Those whom a job left out, at this level of its split."""
    return {
        section.participant
        for section in sections
        if section.split == split and any(map(is_left_out, section.estimates))
    }


def mark_left_out(estimates: Iterable[Estimate], reasons: Sequence[str]) -> list[Estimate]:
    """The estimates with these reasons, if there are any, as the flags before `LEFT_OUT`."""
    marks = (*reasons, LEFT_OUT) if reasons else ()
    return [
        replace(item, flags=(*(flag for flag in item.flags if flag not in marks), *marks))
        for item in estimates
    ]


def far_out(times_ms: Floats) -> Mask:
    """Who has a time that is more than `FAR_IN_SDS` robust SDs from the group's median.

    `times_ms` is [participant, quantity], with NaN where there is no value.
    """
    times_ms = times_ms[:, np.isfinite(times_ms).sum(axis=0) >= FEWEST_TO_JUDGE]
    nobody = np.zeros(len(times_ms), dtype=bool)
    if not times_ms.size:
        return nobody
    medians = np.nanmedian(times_ms, axis=0)
    distance = np.abs(times_ms - medians)
    sd = np.maximum(MAD_TO_SD * np.nanmedian(distance, axis=0), LEAST_SD * np.abs(medians).max())
    far = np.asarray((distance > FAR_IN_SDS * sd).any(axis=1))
    return far if far.sum() <= max(1, MOST_FAR * len(far)) else nobody


def far_out_people(people: Mapping[str, Sequence[Estimate]]) -> list[str]:
    """Those with an estimated time that is `far_out`. Rates and shares may vary without limit."""
    times = {
        name: {
            (item.parameter, item.condition): item.estimate * _MS[item.unit]
            for item in estimates
            if item.unit in _MS
        }
        for name, estimates in people.items()
    }
    quantities = dict.fromkeys(key for row in times.values() for key in row)
    table = np.array([[row.get(key, np.nan) for key in quantities] for row in times.values()])
    far = far_out(table.reshape(len(times), len(quantities)))
    return [name for name, is_far in zip(times, far, strict=True) if is_far]


def incomplete_people(people: Mapping[str, Sequence[Estimate]], most_unknown: float) -> list[str]:
    """Those to leave out so that every mean is over the same people.

    The parameters that most people lack are given up first, until few enough are left out.
    """
    lacking: dict[str, set[str]] = defaultdict(set)
    for name, estimates in people.items():
        for item in estimates:
            if np.isnan(item.estimate):
                lacking[item.parameter].add(name)
    incomplete: set[str] = set()
    for names in sorted(lacking.values(), key=len):
        if len(incomplete | names) <= most_unknown * len(people):
            incomplete |= names
    return [name for name in people if name in incomplete]


def left_out_finding(reasons: Reasons, people: int, otherwise: str = "") -> list[Finding]:
    """Names them by reason, if there are any. `otherwise` gives the result with them."""
    if not reasons:
        return []
    headline = (
        f"Left out of the group's results: {len(reasons):,} of {count(people, 'participant')}."
    )
    return [Finding(headline, f"{by_flag(reasons)} {otherwise}".strip(), "doubt")]


def inherited_finding(names: Collection[str], detail: str = "") -> list[Finding]:
    """For a tool's page, if its input left anyone out."""
    if not names:
        return []
    headline = f"Left out, as in the analysis: {listed(sorted(names, key=natural_order), 12)}."
    return [Finding(headline, detail, "doubt")]


def own_finding(reasons: Sequence[str]) -> list[Finding]:
    """For a participant's own page, if there is any reason."""
    if not reasons:
        return []
    return [Finding("Left out of the group's results.", sentence(reasons), "doubt")]


def by_flag(flags: Reasons, most: int = 12) -> str:
    """'Did not converge (participants 3 and 7); poorly determined (participant 2).'"""
    whose: dict[str, list[str]] = defaultdict(list)
    for name, own_flags in flags.items():
        for flag in own_flags:
            whose[flag].append(name)
    return sentence(
        [
            f"{flag} (participant{'s' if len(names) > 1 else ''} {listed(names, most)})"
            for flag, names in whose.items()
        ]
    )
