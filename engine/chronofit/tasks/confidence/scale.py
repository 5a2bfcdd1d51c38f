"""From the confidence column to ratings 0, 1, 2, ..., the same for every participant."""

from math import floor, log10

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import level
from chronofit.results import Finding
from chronofit.tasks.evidence.settings import RatingSettings
from chronofit.tasks.evidence.study import CLEAR, Study
from chronofit.tasks.responses import OTHER_KEYS

MOST_DISTINCT = 12
"""With more distinct values than this, confidence is continuous."""
USUAL_STEPS, EVEN_STEPS = 4, 20


class Scale:
    def __init__(self, study: Study, settings: RatingSettings) -> None:
        even = getattr(settings, "even_criteria", False)
        given = study.trials.numbers("confidence")
        self.lacks: dict[str, Mask] = {"without confidence": ~np.isfinite(given)}
        if ends := settings.scale:
            self.lacks["outside the confidence scale"] = (given < min(ends)) | (given > max(ends))
        usable = ~np.any(list(self.lacks.values()), axis=0)
        rows = study.used & usable
        values, counts = np.unique(given[rows], return_counts=True)
        if len(values) < 2:
            raise Refusal("Confidence does not vary.")
        if not ends:
            _refuse_strays(values, counts)
        low, high = sorted(ends) or _rounded(values)
        self.note = ""
        self._middle, self._towards = (low + high) / 2, 0.0
        """If the scale is two-sided, the side of its middle on which positive choices lie."""
        if _two_sided(given[rows], study.choice[rows], self._middle):
            self._towards = np.sign((given[rows] - self._middle) @ study.choice[rows])
            self.note = "The scale also holds the choice, so it is folded at its middle. "
            given, ends = np.abs(given - self._middle).round(9), ()
            values = np.unique(given[rows])
            if len(values) < 2:
                raise Refusal("Confidence only repeats the choice.")
            low, high = values[0], values[-1]
        steps, whole = settings.ratings, (values % 1 == 0).all() and high - low < MOST_DISTINCT
        if steps is None and len(values) <= MOST_DISTINCT:
            self.points = np.arange(low, high + 1) if whole and even else values
            """The confidence that each rating stands for."""
            rating = np.searchsorted(self.points, given)
            self.note += f"Confidence has {len(self.points)} ratings, from {low:g} to {high:g}."
        else:
            steps = steps or (EVEN_STEPS if even else USUAL_STEPS)
            self.points = low + (high - low) * (np.arange(steps) + 0.5) / steps
            rating = np.floor(np.where(usable, given - low, 0) / (high - low) * steps + 1e-9)
            self.note += f"Confidence from {low:g} to {high:g} is cut into {steps} equal steps."
        self.rating = np.clip(rating, 0, len(self.points) - 1).astype(np.int64)
        if ends and ends[0] > ends[1]:
            self.points, self.rating = self.points[::-1], len(self.points) - 1 - self.rating
        right, rated = (study.side * study.choice)[rows], self.rating[rows]
        centred = right - right.mean()
        if centred @ rated < -CLEAR * np.linalg.norm(centred) * rated.std() - 1e-6:
            first, last = (level(float(end)) for end in (ends or (low, high)))
            raise Refusal(
                f"Errors are rated as more certain than correct choices. If {last} means a guess, "
                f"give the ends of the scale as {last}, {first}."
            )

    def __len__(self) -> int:
        return len(self.points)

    def written(self, rating: Ints, choice: Floats) -> Floats:
        """As the confidence column would have them."""
        points = self.points[rating]
        return np.asarray(
            self._middle + self._towards * choice * points if self._towards else points
        )

    @property
    def finding(self) -> Finding:
        return Finding("", self.note)


def _rounded(values: Floats) -> tuple[float, float]:
    """A slider's ends are round numbers, which nobody need have reached."""
    if len(values) <= MOST_DISTINCT:
        return float(values[0]), float(values[-1])
    unit = 10.0 ** floor(log10(np.ptp(values) / 2))
    low, high = np.floor(values[0] / unit + 1e-9), np.ceil(values[-1] / unit - 1e-9)
    return float(low * unit), float(high * unit)


def _refuse_strays(values: Floats, counts: Ints) -> None:
    """A rare value far off one end, such as -1 or 99, is usually a code for no answer."""
    gaps = np.diff(values)
    for end, rest in ((0, values[1:]), (-1, values[:-1])):
        far = gaps[end] > max(1.5 * np.median(gaps), np.ptp(rest) / 2) and len(rest) > 1
        if far and counts[end] < 2 * OTHER_KEYS * counts.sum():
            raise Refusal(
                f"Confidence runs from {rest[0]:g} to {rest[-1]:g}, but is {values[end]:g} on "
                f"{counts[end]:,} of the trials. Give the ends of the scale, such as "
                f"{rest[0]:g}, {rest[-1]:g}, to say whether that is a rating."
            )


def _two_sided(given: Floats, choice: Floats, middle: float) -> bool:
    """As on a scale from 'surely left' to 'surely right'."""
    agreement = np.sign(given - middle) * choice
    return bool(abs(agreement.sum()) == np.abs(agreement).sum() and np.ptp(choice) > 0)
