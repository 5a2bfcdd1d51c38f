"""Coefficients that all participants share, at the joint maximum of their likelihoods.

Around each participant's estimate the likelihood is taken as normal. The shared values are fitted
to those normals, each participant is fitted again under a very narrow prior around them, and so on
until nothing moves.
"""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import nan
from typing import Any, Literal

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.inference.fitted import Fitted
from chronofit.inference.objective import TOUCHING, Objective
from chronofit.inference.optimise import Optimum, along, feasible, slsqp
from chronofit.inference.uncertainty import Slice, uncertainty
from chronofit.settings import setting

MOST_ROUNDS = 40
STIFF = 0.01
"""A prior is never narrower than this many standard errors of the group's mean."""
SETTLED = 0.01
"""In the same errors."""

Key = tuple[str, str]
"""A parameter, and the name of one of its coefficients."""


@dataclass(frozen=True, eq=False)
class Shared:
    mean: Floats
    error: Floats
    """The covariance of `mean`."""


class Member(Objective):
    """A participant's likelihood, times a normal prior on the pooled coefficients."""

    def __init__(self, fitted: Fitted, keys: Mapping[Key, int]) -> None:
        super().__init__(fitted.likelihood)
        self.fitted, self.coefficients, self.size = fitted, fitted.optimum.coefficients, len(keys)
        its_keys = keys_of(fitted)
        self.pooled: Ints = np.flatnonzero([key in keys for key in its_keys])
        self.places = np.array([keys[its_keys[index]] for index in self.pooled], dtype=np.int64)
        """Of its pooled coefficients, among the group's."""
        self.centre, self.stiffness = (
            np.zeros(len(its_keys)),
            np.zeros((len(its_keys), len(its_keys))),
        )

    def evaluate(self, coefficients: Floats) -> tuple[float, Floats]:
        loglik, gradient = super().evaluate(coefficients)
        force = self.stiffness @ (coefficients - self.centre)
        return loglik - float(force @ (coefficients - self.centre)) / 2, gradient - force

    def information(self, coefficients: Floats) -> Floats:
        return super().information(coefficients) + self.stiffness

    def settled(self, shared: Shared) -> tuple["Member", Floats, Floats]:
        """A copy fitted around these values, and its likelihood's precision and shift for them."""
        other = copy.copy(self)
        other.centre, other.stiffness = self.centre.copy(), self.stiffness.copy()
        return other, *other._settle(shared)

    def _settle(self, shared: Shared) -> tuple[Floats, Floats]:
        """The other coefficients are profiled out, by the Schur complement of the information."""
        pooled, start = self.pooled, self.coefficients.copy()
        start[pooled] = self.centre[pooled] = shared.mean[self.places]
        self.stiffness[pooled, pooled] = 1 / (STIFF**2 * np.diag(shared.error)[self.places])
        start = feasible(self, self.layout.widened(start, 0.05))
        self.coefficients = best = slsqp(self, start).coefficients
        gradient = super().evaluate(best)[1]
        information = super().information(best) + 1e-6 * self.layout.metric
        rest = np.delete(np.eye(len(best)), pooled, axis=1)
        if (touched := self.bounds[self.slack(best) < TOUCHING] @ rest).any():
            rest = rest @ along(np.eye(rest.shape[1]), touched)
        cross = information[pooled] @ rest
        follows = np.linalg.solve(rest.T @ information @ rest, cross.T).T
        profiled = information[np.ix_(pooled, pooled)] - follows @ cross.T
        precision, shift = np.zeros((self.size, self.size)), np.zeros(self.size)
        precision[np.ix_(self.places, self.places)] = profiled
        shift[self.places] = (
            profiled @ best[pooled] + gradient[pooled] - follows @ (gradient @ rest)
        )
        return precision, shift

    def pooled_bounds(self) -> Floats:
        """Its walls on the pooled coefficients alone, with their floors as a last column."""
        alone = ~np.delete(self.bounds, self.pooled, axis=1).any(axis=1)
        rows = np.zeros((alone.sum(), self.size + 1))
        rows[:, self.places], rows[:, -1] = self.bounds[alone][:, self.pooled], self.minima[alone]
        return rows

    def final(self, shared: Shared) -> Fitted:
        """Its estimates with the shared values, whose own uncertainty is passed on."""
        best = self.coefficients.copy()
        covariance = np.linalg.inv(self.information(best) + 1e-6 * self.layout.metric)
        follows = (covariance @ self.stiffness)[:, self.pooled]
        covariance += follows @ shared.error[np.ix_(self.places, self.places)] @ follows.T
        best[self.pooled] = shared.mean[self.places]
        top = Optimum(best, super().evaluate(best)[0])
        known = uncertainty(self.layout, [Slice(top, covariance.astype(float))])
        return replace(self.fitted, optimum=top, uncertainty=known, flags=(), intervals={})


def keys_of(fitted: Fitted) -> list[Key]:
    matrices = fitted.likelihood.layout.matrices
    return [(name, part) for name, matrix in matrices.items() for part in matrix.names]


def _combined(precision: Floats, shift: Floats, bounds: Floats) -> Shared:
    """The maximum, within the bounds, of the product of the participants' (first axis) normals."""
    from scipy.optimize import minimize

    error = np.linalg.inv(precision.sum(axis=0)).astype(float)
    mean = error @ shift.sum(axis=0)
    bounds, slack = bounds[:, :-1], bounds[:, :-1] @ mean - bounds[:, -1]
    if (slack < 0).any():
        axes = np.linalg.cholesky((error + error.T) / 2)
        inside: Any = {"type": "ineq", "fun": lambda y: slack + bounds @ axes @ y}

        def distance(y: Floats) -> float:
            return float(y @ y)

        nearest = minimize(distance, np.zeros(len(mean)), method="SLSQP", constraints=inside)
        mean = mean + axes @ nearest.x
    return Shared(mean, error)


def solve(members: list[Member], monitor: Monitor) -> Shared:
    """It also moves the members to their fits with the shared values."""
    separate, scales = np.full((2, len(members), members[0].size), nan)
    for values, sizes, member in zip(separate, scales, members, strict=True):
        values[member.places] = member.coefficients[member.pooled]
        sizes[member.places] = np.diag(member.layout.metric)[member.pooled] ** -0.5
    shared = Shared(np.nanmedian(separate, axis=0), np.diag(np.nanmedian(scales, axis=0) / 30) ** 2)
    bounds = np.unique(np.vstack([member.pooled_bounds() for member in members]), axis=0)
    precision = shift = np.zeros(())
    for number in range(MOST_ROUNDS):
        share = monitor.part(0.2 * 0.8**number)
        members[:], *normals = zip(
            *share.map(partial(Member.settled, shared=shared), members), strict=True
        )
        # Blending with the earlier normals damps the swings that skewed likelihoods cause.
        new = 1.0 if number < 2 else min(0.6, 3 / number)
        precision = new * np.array(normals[0]) + (1 - new) * precision
        shift = new * np.array(normals[1]) + (1 - new) * shift
        better = _combined(precision, shift, bounds)
        if (np.abs(better.mean - shared.mean) < SETTLED * new * np.diag(better.error) ** 0.5).all():
            return replace(shared, error=better.error)
        shared = better
    raise Refusal("The group model did not settle.")


Pooling = Literal["separate", "shared", "random"]


def pooling_setting() -> Any:
    """For a field `group: Pooling`."""
    return setting(
        "separate",
        "Group model",
        "Beside the separate fits: one value shared by everyone, or the hierarchical fit.",
        folded=True,
        captions={"separate": "none", "shared": "shared values", "random": "random effects"},
    )
