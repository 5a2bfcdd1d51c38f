"""Whether a model of stopping fits each type of trial, for one participant or for the group.

Each count of the task's check of fit gives a test: its gap from the model's expectation, summed
over participants, against the larger of its binomial error and its error between participants.
The smallest p is Bonferroni-corrected for all counts, of all trial types.

Even under the true model a gap is not quite zero: fitting biases it by a fraction of a trial for
each participant, and more so where a staircase decides which trials share a bin. With hundreds of
participants that would be significant, so only what exceeds it is tested.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.words import capitalised, listed, p_text
from chronofit.inference.checks import Count
from chronofit.inference.statistics import LEVEL, Mean
from chronofit.results import Finding, SmallTable, Test
from chronofit.tasks.stop_signal.predictions import MISSES, RESPONSES, Predictions

TEST = "fit-by-trial-type"
FITS, NEAR, FAR = "no misfit detected", "misses slightly", "misses"
SLIGHT = 0.05
"""A gap of less than this share of the trials."""
LEAST, BIAS, BIAS_IN_BINS = 0.005, 0.25, 0.75
"""What a gap must exceed: a share of the trials, and a number of them for each participant."""
FEWEST_EXPECTED = 5
"""With fewer trials on either side of a count, its error is taken as if there were so many."""


def largest_cdf_error(quantiles: Floats) -> float:
    """Kolmogorov's distance of responses' fitted CDF values from the uniform distribution."""
    size = len(quantiles)
    if not size:
        return np.nan
    return float(np.abs(np.sort(quantiles) - (np.arange(size) + 0.5) / size).max() + 0.5 / size)


def _gap(counts: Sequence[Count], bias: float) -> tuple[float, float]:
    """Its size as a share of the trials, and its p."""
    trials, seen, expected = np.array(counts, dtype=float).T
    total, people = trials.sum(), len(counts)
    gap = (seen - expected).sum() / total
    binomial = max(float(expected @ (1 - expected / trials)), FEWEST_EXPECTED)
    between = np.square(seen - expected - gap * trials).sum() * people / max(people - 1, 1)
    freedom = people - 1 if between > binomial else np.inf
    excess = max(abs(gap) - max(LEAST, bias * people / total), 0)
    return abs(gap), Mean(excess, max(binomial, between) ** 0.5 / total, freedom).p


def goodness_tests(model: str, people: Sequence[Predictions], *, binned: bool) -> list[Test]:
    """One for each trial type. Its statistic is the `largest_cdf_error` of all responses."""
    gaps = {}
    for trial_type, flag in MISSES.items():
        counts: dict[Hashable, list[Count]] = {}
        for person in people:
            for key, count in person.checks.get(flag, {}).items():
                if count.trials:
                    counts.setdefault(key, []).append(count)
        if counts:
            gaps[trial_type] = [
                _gap(alike, BIAS_IN_BINS if binned else BIAS) for alike in counts.values()
            ]
    number, tests = sum(map(len, gaps.values())), []
    for trial_type, sizes in gaps.items():
        clear = [size for size, p in sizes if p * number < LEVEL]
        verdict = FITS if not clear else NEAR if max(clear) < SLIGHT else FAR
        error = largest_cdf_error(np.concatenate([it.quantiles[trial_type] for it in people]))
        p = min(min(p for _, p in sizes) * number, 1.0)
        tests.append(Test(TEST, verdict, f"{model}: {RESPONSES[trial_type]}", error, p=p))
    return tests


def _responses(test: Test) -> str:
    return test.condition.partition(": ")[2]


def goodness_finding(noun: str, tests: Sequence[Test]) -> Finding:
    far, near, fits = (
        listed(_responses(test) for test in tests if test.verdict == verdict)
        for verdict in (FAR, NEAR, FITS)
    )
    rest = f"No misfit was detected in the {fits}." if fits else ""
    slightly = f"misses the {near} by under {SLIGHT:.0%} of the trials."
    if far:
        detail = f"It {slightly} {rest}".strip() if near else rest
        advice = "The plots show where. Its estimates are approximate."
        return Finding(
            f"{capitalised(noun)} misses the {far}.", f"{detail} {advice}".strip(), "doubt"
        )
    if near:
        return Finding(f"{capitalised(noun)} fits closely, but {slightly}", rest)
    return Finding(f"No misfit of {noun} was detected, in any type of trial.")


def goodness_table(tests: Sequence[Test]) -> SmallTable:
    rows = [
        (_responses(it).capitalize(), f"{it.statistic:.3f}".lstrip("0"), p_text(it.p), it.verdict)
        for it in tests
    ]
    return SmallTable.of(
        "Fit by type of trial", ("Trials", "Largest CDF error", "p", "Verdict"), rows
    )
