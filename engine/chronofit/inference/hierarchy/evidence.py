"""How well a hierarchical model accounts for the data, for comparing it with others.

The marginal likelihood is by importance sampling squared (Tran et al., 2021): the group's
parameters are drawn from a t fitted to their posterior, and at each draw every person's integral is
estimated from draws of a t around their stand-in. Prediction is by Pareto-smoothed leave-one-out
(Vehtari, Gelman & Gabry, 2017).
"""

from math import log, pi
from typing import NamedTuple

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.core.monitor import Monitor, checkpoint
from chronofit.inference.hierarchy.chain import Sampler
from chronofit.inference.hierarchy.posterior import Posterior
from chronofit.inference.hierarchy.steps import NU, TAILS, Group
from chronofit.inference.likelihood import Likelihood
from chronofit.inference.resampling import batches

GROUP_TAILS = 10.0
PARTICLES, DRAWS_AT_ONCE = 24, 25
HIGH_PARETO_K = 0.7
EVEN = 4.0
"""Importance ratios whose largest is under this many times their mean need no smoothing."""


class Marginal(NamedTuple):
    log_likelihood: float
    error: float
    effective_draws: float


def _t_draws(
    shape: tuple[int, ...], freedom: float, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """From a standard multivariate t along the last axis, with their log densities."""
    size = shape[-1]
    draws = random.standard_normal(shape)
    draws *= np.sqrt(freedom / random.chisquare(freedom, shape[:-1]))[..., None]
    constant = special.gammaln((freedom + size) / 2) - special.gammaln(freedom / 2)
    constant -= size / 2 * log(freedom * pi)
    return draws, constant - (freedom + size) / 2 * np.log1p((draws**2).sum(axis=-1) / freedom)


def _below(group: Group) -> tuple[Ints, ...]:
    """The free elements under the diagonal of the covariance."""
    return np.nonzero(np.tril(group.block[:, None] == group.block, -1))


def _unconstrained(group: Group, posterior: Posterior) -> Floats:
    """[draw, weights and log L_jj and L_jk / L_jj], where L L' is the covariance."""
    root, (rows, columns) = np.linalg.cholesky(np.vstack(list(posterior.covariance))), _below(group)
    diagonal = np.diagonal(root, axis1=1, axis2=2)
    ratios = root[:, rows, columns] / diagonal[:, rows]
    return np.hstack([np.vstack(list(posterior.weights)), np.log(diagonal), ratios])


def _log_prior(group: Group, weights: Floats, W: Floats, log_diagonal: Floats) -> float:
    """Of the unconstrained parameters, with Huang and Wand's auxiliary variables integrated out."""
    away = (weights - group.centre) ** 2 * group.precision
    total = float((np.log(group.precision / (2 * pi)) - away).sum()) / 2
    for block in np.unique(group.block):
        members = group.block == block
        size, scale = int(members.sum()), group.between[members]
        freedom = NU + size - 1
        total += size * (freedom / 2 * log(NU) + log(2) + special.gammaln((freedom + 1) / 2))
        total -= special.multigammaln(freedom / 2, size) + np.log(scale * pi**0.5).sum()
        total -= freedom * log_diagonal[members].sum()
        total -= (freedom + 1) / 2 * np.log(NU * np.diag(W)[members] + scale**-2.0).sum()
    return total


def _log_joint(sampler: Sampler, point: Floats, random: np.random.Generator) -> float:
    """The prior of one unconstrained point times an unbiased estimate of its likelihood."""
    checkpoint()
    group, (H, h) = sampler.group, sampler.stand_in
    (size, people), count = h.shape, len(group.centre)
    weights, log_diagonal, ratios = np.split(point, [count, count + size])
    root = np.eye(size)
    root[_below(group)] = ratios
    whitening = np.linalg.inv(root) / np.exp(log_diagonal)
    W, mu = whitening.T @ whitening, np.zeros((size, people))
    np.add.at(mu, group.coefficient, group.predictor * weights[group.weight, None])
    U = np.linalg.cholesky(H.T + W)
    inverse = np.linalg.inv(U)
    z, log_proposal = _t_draws((people, PARTICLES, size), TAILS, random)
    theta = ((inverse @ (h + W @ mu).T[..., None]).swapaxes(1, 2) + z) @ inverse
    log_proposal += np.log(np.diagonal(U, axis1=1, axis2=2)).sum(axis=1, keepdims=True)
    log_group = -(((theta - mu.T[:, None]) @ whitening.T) ** 2).sum(axis=2) / 2
    log_group -= log_diagonal.sum() + size / 2 * log(2 * pi)
    particles = np.ascontiguousarray(theta.transpose(1, 2, 0))
    loglik = np.array([sampler.log_likelihood(particle) for particle in particles]).T
    terms = np.nan_to_num(loglik, nan=-np.inf, neginf=-np.inf) + log_group - log_proposal
    integrals = np.logaddexp.reduce(terms, axis=1) - log(PARTICLES)
    return float(integrals.sum()) + _log_prior(group, weights, W, log_diagonal)


def marginal_likelihood(
    sampler: Sampler, posterior: Posterior, draws: int, monitor: Monitor
) -> Marginal:
    sampled = _unconstrained(sampler.group, posterior)
    mean, root = sampled.mean(axis=0), np.linalg.cholesky(np.cov(sampled.T))

    def task(item: tuple[int, int]) -> Floats:
        random = monitor.generator("marginal likelihood", item[0])
        z, log_proposal = _t_draws((item[1], len(mean)), GROUP_TAILS, random)
        log_joint = [_log_joint(sampler, point, random) for point in mean + z @ root.T]
        return np.asarray(log_joint - log_proposal + np.log(np.diag(root)).sum())

    logs = np.concatenate(list(monitor.map(task, list(enumerate(batches(draws, DRAWS_AT_ONCE))))))
    ratios = np.exp(logs - logs.max())
    error = ratios.std(ddof=1) / ratios.mean() / len(ratios) ** 0.5
    effective = ratios.sum() ** 2 / (ratios**2).sum()
    return Marginal(float(logs.max() + log(ratios.mean())), float(error), float(effective))


def leave_one_out(likelihood: Likelihood, values: Floats) -> tuple[float, int]:
    """One participant's expected log predictive density, and how many trials it is unsure of.

    `values` is [draw, parameter, cell].
    """
    from arviz_stats.base import array_stats

    terms = np.array([likelihood.log_likelihood(draw) for draw in values]).T
    log_ratios = special.log_softmax(-terms, axis=1)
    uneven = log_ratios.max(axis=1) > log(EVEN / len(values))
    pareto_k = np.zeros(len(terms))
    if uneven.any():
        with np.errstate(all="ignore"):
            log_ratios[uneven], pareto_k[uneven] = array_stats.psislw(terms[uneven])
    predicted = special.logsumexp(terms + log_ratios, axis=1)
    unsure = likelihood.weights @ (pareto_k > HIGH_PARETO_K)
    return float(predicted @ likelihood.weights), int(unsure)
