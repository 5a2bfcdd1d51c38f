"""The prior that a group's participants share, and each participant's fit under it.

Around each participant's estimate the likelihood is taken as normal. The group's mean and
covariance are fitted to those normals, each participant is fitted again under that prior, and so
on until nothing moves (Lindstrom and Bates, 1990). Sharing is a prior without width, and then the
result is the joint maximum of the likelihood.
"""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import nan
from typing import Any, Literal

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor, checkpoint
from chronofit.inference.fitted import Fitted
from chronofit.inference.objective import TOUCHING, Objective
from chronofit.inference.optimise import Optimum, along, feasible, slsqp, whitening
from chronofit.inference.uncertainty import Slice, uncertainty
from chronofit.settings import setting

MOST_ROUNDS = 40
STIFF = 0.01
"""A prior is never narrower than this many standard errors of the group's mean."""
SETTLED = {False: 0.01, True: 0.05}
"""In standard errors of the group's mean, by whether effects are random."""

Key = tuple[str, str]
"""A parameter, and the name of one of its coefficients."""


@dataclass(frozen=True, eq=False)
class Prior:
    mean: Floats
    between: Floats
    """The covariance between participants."""
    error: Floats
    """The covariance of `mean`."""

    @property
    def width(self) -> Floats:
        return self.between + STIFF**2 * np.diag(np.diag(self.error))


class Member(Objective):
    """A participant's likelihood, times a normal prior on the pooled coefficients."""

    def __init__(self, fitted: Fitted, keys: Mapping[Key, int]) -> None:
        super().__init__(fitted.likelihood)
        self.fitted, self.coefficients, self.size = fitted, fitted.optimum.coefficients, len(keys)
        own = keys_of(fitted)
        self.pooled: Ints = np.flatnonzero([key in keys for key in own])
        self.places = np.array([keys[own[index]] for index in self.pooled], dtype=np.int64)
        """Of its pooled coefficients, among the group's."""
        self.centre, self.pull = np.zeros(len(own)), np.zeros((len(own), len(own)))

    def evaluate(self, coefficients: Floats) -> tuple[float, Floats]:
        loglik, gradient = super().evaluate(coefficients)
        force = self.pull @ (coefficients - self.centre)
        return loglik - float(force @ (coefficients - self.centre)) / 2, gradient - force

    def information(self, coefficients: Floats) -> Floats:
        return super().information(coefficients) + self.pull

    def settled(self, prior: Prior) -> tuple["Member", Floats, Floats]:
        """A copy that has climbed under the prior, and its likelihood's precision and shift."""
        other = copy.copy(self)
        other.centre, other.pull = self.centre.copy(), self.pull.copy()
        return other, *other._settle(prior)

    def _settle(self, prior: Prior) -> tuple[Floats, Floats]:
        own, start = self.pooled, self.coefficients.copy()
        if not self.pull.any() or not prior.between.any():
            start[own] = prior.mean[self.places]
        self.centre[own] = prior.mean[self.places]
        self.pull[np.ix_(own, own)] = np.linalg.inv(prior.width[np.ix_(self.places, self.places)])
        start = feasible(self, self.layout.widened(start, 0.05))
        self.coefficients = found = slsqp(self, start).coefficients
        gradient = super().evaluate(found)[1]
        information = super().information(found) + 1e-6 * self.layout.metric
        rest = np.delete(np.eye(len(found)), own, axis=1)
        if prior.between.any():
            information, gradient = self._truncated(*self._averaged(information, gradient))
        elif (touched := self.bounds[self.slack(found) < TOUCHING] @ rest).any():
            rest = rest @ along(np.eye(rest.shape[1]), touched)
        cross = information[own] @ rest
        follows = np.linalg.solve(rest.T @ information @ rest, cross.T).T
        mine = information[np.ix_(own, own)] - follows @ cross.T
        precision, shift = np.zeros((self.size, self.size)), np.zeros(self.size)
        precision[np.ix_(self.places, self.places)] = mine
        shift[self.places] = mine @ found[own] + gradient[own] - follows @ (gradient @ rest)
        return precision, shift

    def _truncated(self, information: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        """Those that give the posterior the mean and covariance that it has inside the walls."""
        force = self.pull @ (self.coefficients - self.centre)
        covariance = np.linalg.inv(information + self.pull).astype(float)
        away = covariance @ (gradient - force)
        for wall, slack in zip(self.bounds, self.slack(self.coefficients), strict=True):
            sd = np.sqrt(wall @ covariance @ wall)
            z, axis = (slack + wall @ away) / sd, covariance @ wall / sd
            hazard = np.sqrt(2 / np.pi) / special.erfcx(-min(z, 8) / np.sqrt(2))
            away = away + hazard * axis
            covariance -= min(hazard * (hazard + z), 0.999) * np.outer(axis, axis)
        precision = np.linalg.inv(covariance).astype(float)
        return precision - self.pull, precision @ away + force

    def _averaged(self, information: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        """The information and gradient over the width of the posterior, not only at its mode.

        Modes alone would pull the group's value towards where estimates are most precise, and a
        spread near zero has curvature that the outer product misses.
        """
        axes = whitening(information + self.pull)
        bends, skew = np.zeros_like(axes), np.zeros(len(axes))
        for index, axis in enumerate(axes.T):
            rates, slack = self.bounds @ axis, np.maximum(self.slack(self.coefficients), 0)
            with np.errstate(divide="ignore", invalid="ignore"):
                reach = np.nanmin(slack / np.abs(rates), initial=1.0)
            if reach > 0.05:
                above, below = (
                    (Objective.evaluate(self, self.coefficients + step * axis)[1] - gradient) @ axes
                    for step in (reach, -reach)
                )
                bends[index], skew = (below - above) / (2 * reach), skew + (above + below) / 2
        missed = (bends + bends.T) / 2 - axes.T @ information @ axes
        sizes, turns = np.linalg.eigh(missed)
        back = np.linalg.inv(axes).T
        more = back @ turns * sizes.clip(0, 4) @ (back @ turns).T
        return information + more, gradient + back @ skew / max(np.linalg.norm(skew), 1.0)

    def pooled_bounds(self) -> Floats:
        """Its walls on the pooled coefficients alone, with their floors as a last column."""
        alone = ~np.delete(self.bounds, self.pooled, axis=1).any(axis=1)
        rows = np.zeros((alone.sum(), self.size + 1))
        rows[:, self.places], rows[:, -1] = self.bounds[alone][:, self.pooled], self.minima[alone]
        return rows

    def final(self, prior: Prior) -> Fitted:
        """Its estimates in the group model, whose own uncertainty is passed on."""
        found = self.coefficients.copy()
        covariance = np.linalg.inv(self.information(found) + 1e-6 * self.layout.metric)
        follows = (covariance @ self.pull)[:, self.pooled]
        covariance += follows @ prior.error[np.ix_(self.places, self.places)] @ follows.T
        if not prior.between.any():
            found[self.pooled] = prior.mean[self.places]
        top = Optimum(found, super().evaluate(found)[0])
        known = uncertainty(self.layout, [Slice(top, covariance.astype(float))])
        return replace(self.fitted, optimum=top, uncertainty=known, flags=(), intervals={})


def keys_of(fitted: Fitted) -> list[Key]:
    matrices = fitted.likelihood.layout.matrices
    return [(name, own) for name, matrix in matrices.items() for own in matrix.names]


def _fit_prior(precision: Floats, shift: Floats, between: Floats, bounds: Floats) -> Prior:
    """Restricted maximum likelihood by EM, for participants (first axis) who are normals."""
    from scipy.optimize import minimize

    identity = np.eye(len(between))
    for _ in range(300):
        checkpoint()
        discount = np.linalg.inv(identity + precision @ between)
        weights, pulls = discount @ precision, (discount @ shift[..., None])[..., 0]
        error = np.linalg.inv(weights.sum(axis=0))
        mean = error @ pulls.sum(axis=0)
        rest = pulls - weights @ mean
        excess = rest.T @ rest - (weights - weights @ error @ weights).sum(axis=0)
        change = between @ excess @ between / len(shift)
        between = between + (change + change.T) / 2
        if (np.abs(np.diag(change)) <= 1e-5 * np.diag(between + error)).all():
            break
    bounds, slack = bounds[:, :-1], bounds[:, :-1] @ mean - bounds[:, -1]
    if (slack < 0).any():
        axes = np.linalg.cholesky((error + error.T) / 2)
        inside: Any = {"type": "ineq", "fun": lambda y: slack + bounds @ axes @ y}

        def distance(y: Floats) -> float:
            return float(y @ y)

        nearest = minimize(distance, np.zeros(len(mean)), method="SLSQP", constraints=inside)
        mean = mean + axes @ nearest.x
    return Prior(mean, between, error)


def solve(members: list[Member], random: bool, monitor: Monitor) -> tuple[Prior, float]:
    """The prior, and what integrating over it takes off the log-likelihood. Moves the members."""
    own, scales = np.full((2, len(members), members[0].size), nan)
    for values, sizes, member in zip(own, scales, members, strict=True):
        values[member.places] = member.coefficients[member.pooled]
        sizes[member.places] = np.diag(member.layout.metric)[member.pooled] ** -0.5
    spread = np.diag((np.nanmedian(scales, axis=0) / 3) ** 2)
    prior = Prior(np.nanmedian(own, axis=0), spread * random, spread / 100)
    bounds = np.unique(np.vstack([member.pooled_bounds() for member in members]), axis=0)
    precision = shift = np.zeros(())
    for number in range(MOST_ROUNDS):
        share = monitor.part(0.2 * 0.8**number)
        members[:], *sites = zip(
            *share.map(partial(Member.settled, prior=prior), members), strict=True
        )
        fresh = [np.array(part) for part in sites]
        # Blending with the earlier normals damps the swings that skewed likelihoods cause.
        new = 1.0 if number < 2 else min(0.6, 3 / number)
        precision, shift = (
            new * fresh[0] + (1 - new) * precision,
            new * fresh[1] + (1 - new) * shift,
        )
        found = _fit_prior(precision, shift, prior.between, bounds)
        # A rate that is 0 for everyone creeps towards it, and its error with it.
        errors = np.sqrt(np.maximum(np.diag(found.error), random * np.diag(spread) / 300))
        widening = np.sqrt(np.diag(found.between)) - np.sqrt(np.diag(prior.between))
        moved = np.abs([found.mean - prior.mean, widening / 2] / errors).max()
        # A swing that lasts is averaged out, and then it is the average that must stand still.
        if moved < SETTLED[random] * (0.5 if random and number > MOST_ROUNDS / 2 else new):
            break
        prior = found
    else:
        raise Refusal("The group model did not settle.")
    away = [member.coefficients - member.centre for member in members]
    cost = sum(step @ member.pull @ step for step, member in zip(away, members, strict=True))
    cost += np.linalg.slogdet(np.eye(len(spread)) + precision @ prior.between)[1].sum()
    return replace(prior, error=found.error), float(cost) / 2 * random


Pooling = Literal["separate", "shared", "random"]


def pooling_setting() -> Any:
    """For a field `group: Pooling`."""
    return setting(
        "separate",
        "Group model",
        "Each participant is always fitted alone. A group model is fitted as well: one value "
        "shared by everyone, or values from a normal distribution, which steadies noisy estimates.",
        folded=True,
        captions={"separate": "none", "shared": "shared values", "random": "random effects"},
    )
