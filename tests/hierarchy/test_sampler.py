"""The sampler on likelihoods whose posterior is known."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from chronofit.core.monitor import Monitor
from chronofit.inference.hierarchy.chain import Position, Sampler, Slide, Tuning
from chronofit.inference.hierarchy.effects import _bayes_factors
from chronofit.inference.hierarchy.evidence import marginal_likelihood
from chronofit.inference.hierarchy.links import IDENTITY, LOG, PROBIT
from chronofit.inference.hierarchy.posterior import Posterior
from chronofit.inference.hierarchy.ridges import Curve, ridge_of
from chronofit.inference.hierarchy.steps import Group, StandIn

PEOPLE, SIZE, BETWEEN = 4, 3, 0.3


def flat_sampler(block):
    """Two groups who differ in the first coefficient, no data, and a stand-in that is wrong."""
    predictor = np.array([*np.ones((SIZE, PEOPLE)), [-0.5, -0.5, 0.5, 0.5]])
    group = Group(
        np.array([0, 1, 2, 0]), np.arange(4), predictor, np.array([1.0, -1, 0, 0]),
        np.array([1.0, 4, 1, 4]), np.full(SIZE, BETWEEN), np.array(block),
    )  # fmt: skip
    random = np.random.default_rng(0)
    roots = random.normal(0, 0.2, (PEOPLE, SIZE, SIZE))
    hessians = np.ascontiguousarray((roots @ roots.swapaxes(1, 2)).T)
    stand_in = StandIn(hessians, random.normal(0, 0.2, (SIZE, PEOPLE)))
    tuning = Tuning(np.full(PEOPLE, 0.8), 0.8, np.full(SIZE, 1.5), 3.0, np.array([1.0, 2, 3]))
    curves = Curve(0, 0, IDENTITY, 1), Curve(1, 1, LOG, 2), Curve(2, 2, PROBIT, 1)
    ridges = [ridge_of(it, stand_in, random.normal(-1, 0.5, (50, PEOPLE))) for it in curves]
    slides = [Slide(ridge, rescales, 1.0, 0.5) for ridge in ridges for rescales in (False, True)]
    tuning = replace(tuning, slides=slides)
    return Sampler(group, lambda theta: np.zeros(PEOPLE), stand_in, tuning)


def prior_draws(block, iterations):
    sampler = flat_sampler(block)
    start = Position(np.zeros(4), np.eye(SIZE), np.zeros((SIZE, PEOPLE)))
    run = sampler.run(start, iterations, np.random.default_rng(1), thin=5)
    return sampler, Posterior.of([run], iterations)


def distances(sampler, posterior):
    """Kolmogorov's, from the prior: of each weight, each SD and each free correlation."""
    group, sd = sampler.group, posterior.sd[0]
    shares = [
        *stats.norm.cdf((posterior.weights[0] - group.centre) * group.precision**0.5).T,
        *(2 * stats.t.cdf(sd / BETWEEN, 2) - 1).T,
    ]
    for j, k in np.argwhere(np.triu(group.block[:, None] == group.block, 1)):
        shares.append((1 + posterior.covariance[0, :, j, k] / (sd[:, j] * sd[:, k])) / 2)
    return np.array([stats.kstest(values, "uniform").statistic for values in shares])


@pytest.mark.parametrize("block", [(0, 1, 2), (0, 0, 0), (0, 1, 0)])
def test_without_data_the_draws_are_the_prior_and_the_marginal_likelihood_is_one(block):
    sampler, posterior = prior_draws(block, 8000)
    assert distances(sampler, posterior).max() < 0.06
    marginal = marginal_likelihood(sampler, posterior, 300, Monitor())
    assert abs(marginal.log_likelihood) < 3 * marginal.error < 0.6


def test_bayes_factors_match_a_normal_model():
    estimate, error, wide, tested = 0.6, 0.25, 2.0, 0.5
    variance = 1 / (error**-2 + wide**-2)
    factors = _bayes_factors(
        np.array([variance * estimate / error**2]), np.array([variance]), wide**2, tested
    )
    under = stats.norm.pdf(estimate, 0, np.hypot(error, tested * np.array([1, 0.5, 2])))
    assert factors == approx(under / stats.norm.pdf(estimate, 0, error))
