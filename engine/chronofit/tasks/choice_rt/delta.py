"""Delta plots and conditional accuracy by congruency, for the data and for any model of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Figure
from chronofit.tasks.choice_rt.congruency import NAMES
from chronofit.tasks.choice_rt.predictions import MODEL, SHARES, Predictions
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.description.distributions import Cells, Distributions, SortedTimes
from chronofit.tasks.description.plots import Curve, conditional_accuracy_figure, delta_figure

EVEN_TRIALS = 6000
"""A model's predictions are summarised as so many trials that lie evenly on its quantiles."""
CONGRUENT, INCONGRUENT, NEUTRAL = range(3)

Sample = tuple[Floats, Floats, Floats]
"""Each response's time in seconds, its accuracy and its congruence."""


def evenly(chance: Floats, quantiles: Floats, congruence: Floats, sizes: Ints) -> Sample:
    """From chances, [group, error or correct], and quantiles at `SHARES`, in groups of `sizes`."""
    counts = np.rint(EVEN_TRIALS * chance * sizes[:, None] / sizes.sum()).astype(int)
    seconds = [
        np.interp((np.arange(count) + 0.5) / max(count, 1), SHARES, quantiles[at])
        for at, count in np.ndenumerate(counts)
    ]
    correct = np.tile([0.0, 1.0], len(counts)).repeat(counts.ravel())
    return np.concatenate(seconds), correct, congruence.repeat(counts.sum(axis=1))


def summarised(samples: Sequence[Sample]) -> Distributions:
    """[participant, congruent, incongruent or neutral]"""
    seconds, correct, congruence = map(np.concatenate, zip(*samples, strict=True))
    person = np.arange(len(samples)).repeat([len(sample[0]) for sample in samples])
    kind = np.select([congruence > 0, congruence < 0], [CONGRUENT, INCONGRUENT], NEUTRAL)
    cells = Cells.of(person, kind, len(samples), len(NAMES))
    return Distributions.of(SortedTimes.of(cells, 1000 * seconds, correct, correct >= 0))


def delta_figures(shown: Distributions, fitted: Distributions | None = None) -> list[Figure]:
    people, suffix = range(len(shown.deciles_ms)), ": data (dots) and model" if fitted else ""
    kinds = [Curve(name.title(), at, people, [at]) for at, name in enumerate(NAMES.values())]
    # With only two kinds of trial, one of which is neutral, that is the baseline.
    present = np.flatnonzero(np.isfinite(shown.deciles_ms).any(axis=(0, 2))).tolist()
    slower, faster = (kinds[at if at in present else NEUTRAL] for at in (INCONGRUENT, CONGRUENT))
    label = f"{slower.label} minus {faster.label.lower()}"
    effect = Curve(label, "ink", people, slower.conditions, faster.conditions)
    drawn = delta_figure([effect], shown, fitted), conditional_accuracy_figure(kinds, shown, fitted)
    return [replace(item, title=item.title + suffix) for item in drawn if item.layers]


def fit_figures(people: Sequence[tuple[Session, Predictions]]) -> list[Figure]:
    observed, predicted = [], []
    for session, expected in people:
        study, rows = session.study, session.observed.rows
        congruence = study.congruence[rows]
        observed.append((session.seconds, session.observed.choice.astype(float), congruence))
        _, first, sizes = np.unique(
            study.groups.of_trial[rows], return_index=True, return_counts=True
        )
        model = expected.chance[..., MODEL], expected.quantiles[:, :, MODEL]
        predicted.append(evenly(*model, congruence[first], sizes))
    return delta_figures(summarised(observed), summarised(predicted))
