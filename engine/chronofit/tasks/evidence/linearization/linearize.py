"""Choosing a method, estimating the curve, testing it, and giving each trial its evidence."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from math import log, nan

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats, Mask
from chronofit.core.errors import Refusal
from chronofit.core.monitor import checkpoint
from chronofit.core.words import level
from chronofit.inference.statistics import LEVEL
from chronofit.results import Test
from chronofit.tasks.evidence.curve import Curve, interpolate
from chronofit.tasks.evidence.linearization import pooled
from chronofit.tasks.evidence.linearization.pooled import Counts, Estimated
from chronofit.tasks.evidence.linearization.within import (
    Cells,
    Shared,
    fit_free,
    fit_given,
    inflation,
    splines,
)
from chronofit.tasks.evidence.settings import LinearitySettings
from chronofit.tasks.evidence.study import Study

MOST_KNOTS = 400
"""With more magnitudes than this, each counts as the nearest in rank of this many."""
FEW_LEVELS, FULL_LEVEL = 10, 200
FEWEST_TRIALS = 100
USUAL_SMOOTHING = 0.1
CLEARLY_BETTER = 6.0
"""In BIC."""
TAILORED = 0.15
"""Of the variance in the magnitudes' ranks, the share that lies between participants."""
FOLDS, FEWEST_PEOPLE = 10, 5


class Tally:
    """The choices at each level, for the trials of a study or some of them."""

    def __init__(self, study: Study, magnitude: Floats, rows: Mask) -> None:
        self.study = study
        side, magnitude = study.side[rows], magnitude[rows]
        self.has_zero = bool((side == 0).any())
        levels, place = np.unique(magnitude[side != 0], return_inverse=True)
        if len(levels) < 2:
            raise Refusal(
                "All stimuli have the same strength, so there is nothing to linearize. If the "
                "stimulus is only a category, choose the column that holds its difficulty."
            )
        if len(levels) > MOST_KNOTS:
            apart = (len(levels) - 1) / (MOST_KNOTS - 1)
            levels = levels[np.rint(np.arange(MOST_KNOTS) * apart).astype(np.int64)]
            place = np.rint(place / apart).astype(np.int64)
        self.levels = levels
        every = np.zeros(len(side), dtype=np.int64)
        every[side != 0] = place
        person = np.unique(study.person[rows], return_inverse=True)[1]
        self.cells = cells = Cells.of(person, every, side, study.choice[rows], study.link)
        key, signed = 2 * cells.level + (cells.side > 0), cells.trials * (cells.side != 0)
        trials, positive = (
            np.bincount(key, part, 2 * len(levels)).reshape(-1, 2).astype(float)
            for part in (signed, signed * (cells.choice > 0))
        )
        self.counts = Counts(levels, trials, positive, study.link, study.falling)
        self.sizes = trials.sum(axis=1)
        self._free: dict[int, Shared] = {}

    @cached_property
    def straight(self) -> Shared:
        """Evidence in proportion to the magnitude; or, of mere codes, the same at every level."""
        flat = np.ones(len(self.levels))
        return fit_given(self.cells, self.levels if self.study.proportional else flat)

    @cached_property
    def tailored(self) -> bool:
        """Whether levels were set for each participant, so that nobody spans the whole curve."""
        cells = self.cells
        trials = cells.trials * (cells.side != 0)
        rank = cells.level - cells.level @ trials / trials.sum()
        sums, sizes = (np.bincount(cells.person, part) for part in (rank * trials, trials))
        return bool((sums**2 / np.maximum(sizes, 1)).sum() > TAILORED * (rank**2 @ trials))

    @cached_property
    def at_ceiling(self) -> Mask:
        """The strongest levels, if nobody erred there. Their evidence has no upper bound."""
        counts, step = self.counts, 1 if self.study.falling else -1
        errors = counts.positive[:, 0] + counts.trials[:, 1] - counts.positive[:, 1]
        flawless = (np.cumsum(errors[::step]) == 0)[::step]
        return np.asarray(flawless & (self.sizes[flawless].sum() >= FEWEST_TRIALS))

    def free(self, size: int) -> Shared:
        if size not in self._free:
            self._free[size] = fit_free(self.cells, self._basis(size), self.straight)
        return self._free[size]

    def _basis(self, size: int) -> Floats:
        return splines(self.levels, self.sizes, size, self.study.proportional)

    @property
    def richest(self) -> int:
        """How many columns the curve of the test has."""
        if len(self.levels) <= FEW_LEVELS or self.study.names:
            return len(self.levels)
        return int(np.clip(round(self.sizes.sum() ** 0.2), 3, 8))

    def test(self, condition: str, given: Shared | None = None) -> Test:
        """The likelihood ratio of a freely bending curve to the straight, or the given, one."""
        given = given or self.straight
        ratio = 2 * (self.free(self.richest).loglik - given.loglik)
        excess, freedom = inflation(self.cells, self._basis(self.richest), given, ratio)
        if not freedom:
            return Test("linearity", "no test: each participant has one magnitude", condition)
        statistic = max(ratio - excess, 0.0)
        p = float(special.chdtrc(freedom, statistic))
        verdict = "not linear" if p < LEVEL else "no departure from linearity detected"
        return Test("linearity", verdict, condition, statistic, freedom, p=p)

    def within_bins(self, fit: Shared, bins: Floats) -> tuple[Floats, Floats]:
        """Mean evidence and its standard error in each bin of levels, [bin, level].

        The fit's curve is given a free height in each bin, so that these do not rest on its shape.
        """
        shape = np.maximum(fit.curve, pooled.FAINTEST * fit.curve.max())
        free = fit_free(self.cells, (bins * shape).T, replace(fit, curve=shape))
        weights = bins * self.sizes / (bins @ self.sizes)[:, None]
        values, changes = weights @ free.curve, weights @ free.directions
        # Only ratios are measured, so the errors are those with the mean evidence held.
        shares = bins @ self.sizes
        changes -= np.outer(values, shares @ changes) / (shares @ values)
        return values, np.linalg.norm(changes, axis=1)

    def shaped(self, fit: Shared, change: Floats | float = 0.0) -> Floats:
        sign = 1 if fit.curve @ self.sizes >= 0 else -1
        return pooled.monotone(sign * (fit.curve + change), self.sizes, self.study.falling)


class Linearization:
    """The curve of a whole study, scaled so that the strongest level has evidence 1."""

    def __init__(self, tally: Tally, settings: LinearitySettings) -> None:
        self.study, self.tally, self.settings = tally.study, tally, settings
        trials = float(tally.sizes.sum())
        if trials < FEWEST_TRIALS:
            raise Refusal(f"A curve needs {FEWEST_TRIALS} trials, and there are {trials:.0f}.")
        if not (tally.counts.trials.sum(axis=0) > 0).all():
            raise Refusal("A curve needs stimuli of both signs.")
        overall, error = tally.counts.evidence(lambda part: part.sum(axis=0, keepdims=True))
        if overall[0] < 2 * error[0]:
            raise Refusal("The choices are no better than chance, so they show no evidence.")
        if tally.at_ceiling.all():
            raise Refusal("There are no errors, so the choices do not measure evidence.")
        self.window = settings.window or pooled.usual_window(trials)
        self.smoothing = USUAL_SMOOTHING if settings.smoothing is None else settings.smoothing
        self.passed_over = ""
        """The usual method, where the curve within participants fits clearly better."""
        self.method: str = settings.method or self._choose()
        if self.study.names and self.method not in ("levels", "within"):
            raise Refusal("Difficulty levels that are text can only be linearized by level.")
        raw, self.free = self._estimate(tally, self.method)
        self.top = float(raw.max())
        if not self.top > 0:
            raise Refusal("This method finds no evidence at any level.")
        self.evidence = raw / self.top

    def _choose(self) -> str:
        tally, levels = self.tally, len(self.tally.levels)
        if self.settings.window is not None or self.settings.smoothing is not None:
            return "rolling"
        full = levels <= FEW_LEVELS and tally.sizes.mean() >= FULL_LEVEL
        usual = "levels" if full or self.study.names else "rolling"

        def score(method: str) -> float:
            fit, free = self.by_person(method)
            return free * log(tally.sizes.sum()) - 2 * fit.loglik

        known = not tally.tailored and tally.free(self._size).free
        if known and score("within") < score(usual) - CLEARLY_BETTER:
            self.passed_over = usual
            return "within"
        return usual

    def by_person(self, method: str) -> tuple[Shared, float]:
        """Everyone's own noise and bias on this method's curve, and the curve's free values."""
        curve, free = self._estimate(self.tally, method)
        return fit_given(self.tally.cells, curve), free

    @cached_property
    def _size(self) -> int:
        """The number of columns for the curve within participants, by BIC."""
        tally, most = self.tally, self.tally.richest
        if most == len(tally.levels):
            return most
        sizes = sorted({min(size, most) for size in (3, 4, 6, 8)})
        price = log(tally.sizes.sum()) / 2
        return min(sizes, key=lambda size: price * size - tally.free(size).loglik)

    def _estimator(self, counts: Counts, method: str) -> Callable[[Counts], Estimated]:
        if method == "levels":
            return pooled.by_level
        if method == "rolling":
            window = self.window * counts.trials.sum() / self.tally.sizes.sum()
            return pooled.rolling(counts, round(window), self.smoothing)
        quantiles = method == "quantiles"
        return pooled.binned(counts, self.settings.bins, quantiles, self.study.proportional)

    def _estimate(self, tally: Tally, method: str) -> Estimated:
        if method != "within":
            return self._estimator(tally.counts, method)(tally.counts)
        fit = tally.free(self._size)
        if not fit.free:
            raise Refusal("No participant has more than one magnitude, so choose another method.")
        return tally.shaped(fit), fit.free + 1

    def draws(self, resamples: int, random: np.random.Generator) -> Floats:
        """Curves, [draw, level], as other trials of the same participants might give them."""
        tally, curves = self.tally, np.full((resamples, len(self.evidence)), nan)
        estimate = None if self.method == "within" else self._estimator(tally.counts, self.method)
        for curve in curves:
            checkpoint()
            if estimate:
                raw = estimate(tally.counts.drawn(random))[0]
            else:
                # A stiff curve's own errors would leave out how far it is from the truth.
                rich = tally.free(tally.richest)
                change = rich.directions @ random.standard_normal(rich.free)
                raw = tally.shaped(tally.free(self._size), change)
            curve[:] = raw / (raw.max() or nan)
        return curves

    @cached_property
    def curve(self) -> Curve:
        """With the zero level, if there is one."""
        study, zero = self.study, self.tally.has_zero and self.study.proportional
        names = [study.names[int(x)] if study.names else level(float(x)) for x in self.tally.levels]
        points = dict(zip(names, self.evidence.tolist(), strict=True))
        if zero:
            points = {"0": 0.0} | points
        return Curve(tuple(points), tuple(points.values()), study.digest)

    def signed(self) -> Floats:
        """Each row's evidence by the curve of all trials. NaN where the stimulus is unknown."""
        study = self.study
        return study.side * interpolate(self.tally.levels, self.evidence, study.magnitude)

    @property
    def by_people(self) -> bool:
        """Whether whole participants are held out in cross-fitting."""
        return bool(self.tally.cells.person.max() + 1 >= FEWEST_PEOPLE)

    def cross_fitted(self) -> Floats:
        """Each row's evidence, by a curve that its own choice had no part in."""
        study, evidence = self.study, self.signed()
        if self.by_people:
            fold = study.person % FOLDS
        else:
            fold = np.empty(len(evidence), dtype=np.int64)
            order = np.lexsort((study.magnitude, study.side, study.person, study.used))
            fold[order] = np.arange(len(evidence)) % FOLDS
        for number in np.unique(fold[study.used]):
            checkpoint()
            held_out = fold == number
            others = Tally(study, study.magnitude, study.used & ~held_out)
            curve = self._estimate(others, self.method)[0]
            # One scale for all folds, so that noise can be compared between participants.
            whole = np.interp(others.levels, self.tally.levels, self.evidence)
            curve = curve * (whole @ others.sizes) / (curve @ others.sizes or nan)
            evidence[held_out] = study.side[held_out] * interpolate(
                others.levels, curve, study.magnitude[held_out]
            )
        if np.isnan(evidence[study.used]).any():
            raise Refusal("There is too little evidence in the choices to cross-fit a curve.")
        return evidence

    @property
    def folds_in_words(self) -> str:
        return "other participants' choices" if self.by_people else "the choices on other trials"


def usual_linearization(study: Study) -> Linearization:
    settings = replace(LinearitySettings(), link=study.settings.link)
    return Linearization(Tally(study, study.magnitude, study.used), settings)


def saved_curve(study: Study) -> Curve | None:
    """Unless it comes from any of these participants' choices, and so would flatter every fit."""
    curve = study.settings.curve
    return curve if curve and set(curve.source.split()).isdisjoint(study.digest.split()) else None


def apply_curve(study: Study, curve: Curve) -> tuple[Floats, str]:
    """Each row's signed evidence, and a sentence on any trials past the curve's ends."""
    rows = study.known & (study.side != 0)
    signed = np.where(study.known, 0.0, nan)
    evidence, outside = curve.at(study.magnitude[rows], study.names)
    signed[rows] = study.side[rows] * evidence
    note = f"{outside:,} of the trials lie past its ends, where it is extended."
    return signed, note if outside else ""
