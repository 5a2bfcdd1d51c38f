"""Parameters that one person's trials cannot carry, estimated from the whole study.

A spread between trials, such as the SD of drift, trades off with the parameters of interest. Left
free it inflates and scatters them, and held at zero it biases them wherever it is real. So its
typical value is estimated from everyone together, and each participant's is drawn towards that.

The typical values m, in units of each participant's scale, are found by Fisher scoring on m^2, in
which the likelihood is regular at zero, under a normal prior. Each participant is fitted with the
spreads held at m. With g the gradient, I the information, and s and o the spreads and the other
coefficients, they then add

    the score  g_s - I_so I_oo^-1 g_o      and the information  I_ss - I_so I_oo^-1 I_os

Fitting a person's own coefficients uses up some of the variation, which biases every score by a
constant (Neyman & Scott, 1948). In short sessions that matters, so the score of trials simulated
from the same fit is subtracted (McCullagh & Tibshirani, 1990).
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.core.words import listed
from chronofit.inference.fitted import Fitted, at_optimum
from chronofit.inference.likelihood import Likelihood
from chronofit.inference.objective import TOUCHING, Objective
from chronofit.inference.optimise import along, feasible, local_maximum, maximise, slsqp, whitening
from chronofit.inference.penalty import Penalty, Prior
from chronofit.inference.statistics import Z95
from chronofit.inference.uncertainty import slices

LEAST = 0.06
"""The least typical value, in scales. At zero the likelihood has no slope."""
HELD = 0.002
"""The width, in scales, of a penalty that all but holds a spread."""
SHORT_SESSION = 600
"""From this many trials a person on, the bias of the score is too small to correct."""
VERY_SHORT = 100
"""A session with fewer trials is simulated twice in each round."""
ROUNDS, MOST_ROUNDS = 4, 8
"""Of scoring: with simulated scores, which are averaged, and at most without."""
SETTLED = 1.5
"""A step of fewer standard errors than this is the last."""
OUTLYING = 3.0
"""A score is weighted down beyond so many standard errors, or twice the median if that is more."""
DRAWN = "are drawn towards the whole study's values."
SPARING = "Shares of contaminants are drawn towards zero."


class Spread(NamedTuple):
    """What is assumed of a parameter before any data, in units of its scale."""

    usual: float
    """Its value in a typical study."""
    doubt: float
    """The SD of its square between studies."""
    width: float
    """How much the participants of one study differ."""


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """One rule for a whole study. Each spread has one coefficient."""

    spreads: Mapping[str, Spread]
    others: Mapping[str, Prior]
    """Priors that do not depend on the study."""
    centre: Floats = field(default_factory=lambda: np.zeros(0))
    """Each spread's typical value in this study."""
    covariance: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """Of `centre`."""

    @property
    def in_words(self) -> str:
        return f"Estimates of {listed(self.spreads)} {DRAWN}" if self.spreads else SPARING

    def places(self, likelihood: Likelihood) -> Ints:
        """Of the spreads among the coefficients."""
        layout = likelihood.layout
        return np.searchsorted(layout.owner, [layout.index[name] for name in self.spreads])

    def applied(self, likelihood: Likelihood, *, held: bool = False) -> Likelihood:
        """The model with this rule as its penalty."""
        priors = {
            name: Prior(centre, HELD, freedom=1e9) if held else Prior(centre, spread.width)
            for (name, spread), centre in zip(self.spreads.items(), self.centre, strict=True)
        }
        penalised = copy.copy(likelihood)
        penalised.penalty = Penalty(likelihood.layout, {**self.others, **priors})
        return penalised

    def centred(self, objective: Objective, coefficients: Floats) -> Floats:
        """A feasible start, with the spreads at their typical values."""
        start, places = coefficients.copy(), self.places(objective.likelihood)
        start[places] = self.centre * objective.layout.scales[places]
        return feasible(objective, start)


class _Score(NamedTuple):
    """One participant's part in a round of scoring."""

    coefficients: Floats
    trend: Floats
    """[coefficient, spread]: how the best coefficients move with the spreads."""
    score: Floats
    information: Floats
    """Both by the squares of the spreads."""
    bias: Floats | float = 0.0


def _score(rule: Shrinkage, likelihood: Likelihood, start: Floats) -> _Score:
    layout, places, objective = (
        likelihood.layout,
        rule.places(likelihood),
        Objective(rule.applied(likelihood, held=True)),
    )
    best = slsqp(objective, rule.centred(objective, start), None, 1e-2).coefficients
    spreads, information = np.eye(layout.k)[places], objective.fisher(best)
    bound = objective.bounds[objective.slack(best) < TOUCHING]
    held = np.vstack([spreads, bound[~bound[:, places].any(axis=1)]])
    others = along(whitening(information + layout.metric), held)
    trend = (spreads.T - others @ others.T @ information[:, places]) * layout.scales[places]
    gradient = objective.evaluate(best)[1]
    gradient[places] = objective.unpenalised(best)[1][places]
    by_square = trend / (2 * rule.centre)
    return _Score(best, trend, gradient @ by_square, by_square.T @ information @ by_square)


def _corrected(rule: Shrinkage, seed: int | None, item: tuple[Likelihood, Floats]) -> _Score | None:
    """None if the participant cannot be fitted. The simulation depends on their data alone."""
    likelihood, start = item
    try:
        part = _score(rule, likelihood, start)
        if seed is not None:
            random = np.random.default_rng([seed, *likelihood.fingerprint.encode()])
            values, number = (
                likelihood.layout.bounded(part.coefficients),
                1 + (likelihood.weights.sum() < VERY_SHORT),
            )
            copies = (likelihood.simulated(values, random) for _ in range(number))
            scores = [_score(rule, simulated, part.coefficients).score for simulated in copies]
            part = part._replace(bias=np.mean(scores, axis=0))
    except (Refusal, np.linalg.LinAlgError):
        return None
    return part if np.isfinite(part.score - part.bias).all() else None


def _summed(parts: Sequence[_Score], squares: Floats) -> tuple[Floats, Floats]:
    """The quadratic b'x - x'Ax / 2 in the squares x that these scores describe, as A and b."""
    scores = np.array([part.score - part.bias for part in parts])
    informations = np.array([part.information for part in parts])
    errors = np.sqrt(np.einsum("pii->pi", informations) + np.median(informations, 0).diagonal())
    sizes = np.abs(scores / (errors + 1e-12)).max(axis=1)
    limit = max(OUTLYING, 2 * float(np.median(sizes)))
    weights = limit / np.maximum(sizes, limit)
    information = np.tensordot(weights, informations, 1)
    return information, information @ squares + weights @ scores


def estimate(rule: Shrinkage, likelihoods: Sequence[Likelihood], monitor: Monitor) -> Shrinkage:
    """The rule with this study's typical values."""
    from scipy.optimize import nnls

    usual, doubt, _ = np.array([*rule.spreads.values()]).T
    prior = np.diag(1 / doubt**2)
    rule, covariance = replace(rule, centre=usual), np.diag(doubt**2)
    short = np.median([likelihood.weights.sum() for likelihood in likelihoods]) < SHORT_SESSION
    work = [
        (likelihood, likelihood.layout.nearest(likelihood.starts()[0]))
        for likelihood in likelihoods
    ]
    rounds: list[tuple[Floats, Floats]] = []
    for number in range(ROUNDS if short else MOST_ROUNDS):
        task = partial(_corrected, rule, number if short else None)
        done = monitor.part(0.5 ** (number + 1)).map(task, work)
        parts = [
            (likelihood, part) for (likelihood, _), part in zip(work, done, strict=True) if part
        ]
        if not parts:
            break
        rounds.append(_summed([part for _, part in parts], rule.centre**2))
        # The first round was far from the answer.
        counted = rounds[1:] if short and number else rounds[-1:]
        information, linear = (np.mean(terms, axis=0) for terms in zip(*counted, strict=True))
        covariance = np.linalg.inv(information + prior)
        root, best = (
            np.linalg.cholesky(information + prior).T,
            covariance @ (linear + prior @ usual**2),
        )
        squares = LEAST**2 + nnls(root, root @ (best - LEAST**2))[0]
        step, change = squares - rule.centre**2, np.sqrt(squares) - rule.centre
        work = [(likelihood, part.coefficients + part.trend @ change) for likelihood, part in parts]
        rule = replace(rule, centre=np.sqrt(squares))
        if not short and np.linalg.norm(root @ step) < SETTLED:
            break
    stretch = _ridge_stretch(rule, likelihoods[0].ridge, covariance) / (2 * rule.centre)
    return replace(rule, covariance=covariance * np.outer(stretch, stretch))


def _ridge_stretch(rule: Shrinkage, ridge: str, covariance: Floats) -> Floats:
    """What each square's standard error d is multiplied by. It is 1 but for the ridge's.

    Other parameters mimic that spread's square x, as ter does a range of starting points, so only
    x^2 is regular. Its interval reaches down to sqrt(x^2 - 2 x z d), and the error is widened to
    match. It is not widened beyond x, at which the interval covers zero anyway.
    """
    relative = np.sqrt(np.diag(covariance)) / rule.centre**2
    matching = 2 / (1 + np.sqrt(np.maximum(1 - 2 * Z95 * relative, 0)))
    on_ridge = [name == ridge for name in rule.spreads]
    return np.where(on_ridge, np.clip(1 / relative, 1, matching), 1.0)


def fit_shrunk(rule: Shrinkage, plain: Likelihood) -> Fitted:
    """Penalised estimates, with the plain maximum of the likelihood for comparisons.

    The errors include that of the typical values, which all participants share.
    """
    likelihood = plain.for_penalty()
    penalised, layout, places = rule.applied(likelihood), likelihood.layout, rule.places(likelihood)
    if likelihood.ridge in rule.spreads:
        penalised.ridge = ""
    objective = Objective(penalised)
    best = local_maximum(objective, rule.centred(objective, layout.nearest(likelihood.starts()[0])))
    maximum = maximise(Objective(plain), best.coefficients if rule.spreads else None)
    if not (rule.spreads and np.isfinite(best.loglik)):
        other = local_maximum(objective, rule.centred(objective, maximum.coefficients))
        best = max(other, best, key=lambda top: top.loglik)
    first, *others = slices(objective, best)
    assert penalised.penalty
    reliance = first.covariance @ penalised.penalty.precision(best.coefficients)
    shared = reliance[:, places] * layout.scales[places] @ np.linalg.cholesky(rule.covariance)
    parts = [replace(it, covariance=it.covariance + shared @ shared.T) for it in (first, *others)]
    fitted, borrowed = at_optimum(objective, best, parts), np.diag(reliance)[places] > 0.5
    return replace(
        fitted,
        maximum=maximum,
        shared=np.array([item.gradient(best.coefficients) @ shared for item in layout.quantities]),
        borrowed=tuple(name for name, most in zip(rule.spreads, borrowed, strict=True) if most),
    )
