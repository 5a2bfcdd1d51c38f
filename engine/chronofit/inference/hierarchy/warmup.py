"""From rough starting values to a tuned sampler and the positions of its chains."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.monitor import Monitor, checkpoint
from chronofit.inference.hierarchy.chain import LogLikelihood, Position, Run, Sampler, Tuning
from chronofit.inference.hierarchy.posterior import Posterior, with_slides
from chronofit.inference.hierarchy.ridges import Curve
from chronofit.inference.hierarchy.steps import Group, StandIn

CHAINS = 4
WINDOWS, FURTHER_WINDOWS = (40, 60, 100), (200, 400)
"""Iterations between refits. The further ones are run while some move has to be short."""
STEP = 0.01
"""For differences, in units of the prior scale of each SD."""
MOST_NEWTON_STEPS, SETTLED = 40, 0.02
RIDGE = 2.0
LEAST_BEND = 0.03
"""As a share of a person's posterior precision. A slope without any would favour endless SDs.

In a large group all add up to at most 1, or they would hold back a mean that the data leave free.
"""


def _derivatives(
    log_likelihood: LogLikelihood, theta: Floats, middle: Floats, steps: Floats
) -> tuple[Floats, Floats]:
    """Gradients, [participant, coefficient], and minus the Hessians, by central differences."""
    size, moves = len(theta), np.diag(steps)[..., None]
    above = np.array([log_likelihood(theta + move) for move in moves]) - middle
    below = np.array([log_likelihood(theta - move) for move in moves]) - middle
    bend = above + below
    second = np.empty((size, size, theta.shape[1]))
    for j in range(size):
        checkpoint()
        second[j, j] = bend[j]
        for k in range(j):
            move = moves[j] + moves[k]
            both = log_likelihood(theta + move) + log_likelihood(theta - move) - 2 * middle
            second[j, k] = second[k, j] = (both - bend[j] - bend[k]) / 2
    gradient, hessian = (above - below).T / (2 * steps), -second.T / np.outer(steps, steps)
    return np.nan_to_num(gradient, posinf=0, neginf=0), np.nan_to_num(hessian, posinf=0, neginf=0)


def _with_eigenvalues(matrices: Floats, least: float | None) -> Floats:
    """At least this, or else with their signs dropped."""
    sizes, axes = np.linalg.eigh(matrices)
    sizes = np.abs(sizes) if least is None else np.maximum(sizes, least)
    return np.asarray(axes * sizes[:, None] @ axes.swapaxes(1, 2))


def modes(
    log_likelihood: LogLikelihood, starts: Sequence[Floats], mean: Floats, sd: Floats, unit: Floats
) -> tuple[Floats, StandIn]:
    """Everyone's mode under independent normal priors, and the likelihood's quadratic there.

    Newton's method, with a search along each step. Arrays are [coefficient, participant], and
    `sd` and `unit`, the size of a large change, are by coefficient.
    """

    def height(theta: Floats) -> tuple[Floats, Floats]:
        loglik = log_likelihood(np.ascontiguousarray(theta))
        total = loglik - (((theta - mean) / sd[:, None]) ** 2).sum(axis=0) / 2
        return np.nan_to_num(total, nan=-np.inf, neginf=-np.inf), loglik

    def best(candidates: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
        totals, logliks = np.array([height(theta) for theta in candidates]).swapaxes(0, 1)
        place = totals.argmax(axis=0), np.arange(totals.shape[1])
        theta = np.array(candidates)[place[0], :, place[1]].T
        return np.ascontiguousarray(theta), totals[place], logliks[place]

    with np.errstate(invalid="ignore"):
        theta, top, loglik = best(starts)
        for _ in range(MOST_NEWTON_STEPS):
            centre = theta
            gradient, hessian = _derivatives(log_likelihood, theta, loglik, STEP * unit)
            hessian = hessian * np.outer(unit, unit)
            precision = _with_eigenvalues(hessian, None) + np.diag((unit / sd) ** 2)
            pull = (gradient - (theta - mean).T / sd**2) * unit
            step = np.linalg.solve(precision, pull[..., None])[..., 0].T
            step *= unit[:, None] / np.maximum(np.abs(step).max(axis=0) / 4, 1)
            before = top
            theta, top, loglik = best([theta + x * step for x in (0, 2, 1, 0.5, 0.2, 0.05, 0.01)])
            if not (top - before > SETTLED).any():
                break
    hessian = _with_eigenvalues(hessian, 0) / np.outer(unit, unit)
    return theta, _stand_in(hessian, gradient, centre.T)


def _stand_in(hessian: Floats, gradient: Floats, at: Floats) -> StandIn:
    """From arrays that have participants first."""
    h = gradient + (hessian @ at[..., None])[..., 0]
    return StandIn(np.ascontiguousarray(hessian.T), np.ascontiguousarray(h.T))


def _refitted(stand_in: StandIn, theta: Floats, remainder: Floats) -> StandIn:
    """With a regression of each person's remainder on the points that the chains visited.

    The stand-in then describes the bulk of the posterior, and not only its mode.
    """
    size, people = theta.shape[1:]
    rows, columns = np.tril_indices(size)
    hessians, gradients = stand_in.H.T.copy(), np.empty((people, size))
    means, least = theta.mean(axis=0).T, min(LEAST_BEND, 1 / people)
    for i, mean in enumerate(means):
        checkpoint()
        away = theta[:, :, i] - mean
        covariance = away.T @ away / len(away)
        root = np.linalg.cholesky(covariance + np.diag(1e-4 * np.diag(covariance) + 1e-10))
        inverse = np.linalg.inv(root)
        white = away @ inverse.T
        terms = np.hstack([white, white[:, rows] * white[:, columns]])
        terms -= terms.mean(axis=0)
        ridged = terms.T @ terms + RIDGE * np.eye(terms.shape[1])
        fitted = np.linalg.solve(ridged, terms.T @ (remainder[:, i] - remainder[:, i].mean()))
        bend = np.zeros((size, size))
        bend[rows, columns] = fitted[size:]
        gradients[i] = stand_in.h[:, i] - hessians[i] @ mean + fitted[:size] @ inverse
        whitened = root.T @ hessians[i] @ root - bend - bend.T
        hessians[i] = inverse.T @ _with_eigenvalues(whitened[None], least)[0] @ inverse
    return _stand_in(hessians, gradients, means)


def _start(sampler: Sampler, mode: Floats, random: np.random.Generator) -> Position:
    """Spread more widely than the posterior is, so that R-hat can tell if chains stay apart."""
    group, size = sampler.group, len(mode)
    precision = sampler.stand_in.H.T + np.diag((2 * group.between) ** -2.0)
    noise = random.standard_normal((*mode.T.shape, 1))
    away = np.linalg.solve(np.linalg.cholesky(precision).swapaxes(1, 2), noise)[..., 0].T
    least = sampler.log_likelihood(mode) - 3 * size
    for _ in range(12):
        away[:, ~(sampler.log_likelihood(np.ascontiguousarray(mode + away)) > least)] /= 3
    sd = group.between * np.exp(0.7 * random.standard_normal(size))
    return Position(group.centre, np.diag(sd**-2.0), mode + away)


def _retuned(sampler: Sampler, runs: Sequence[Run], skipped: int) -> Sampler:
    theta = np.concatenate([run.theta[skipped:] for run in runs])
    remainder = np.concatenate([run.remainder[skipped:] for run in runs])
    stand_in = _refitted(sampler.stand_in, theta.astype(float), remainder)
    W = np.linalg.inv(np.linalg.inv(np.concatenate([run.W[skipped:] for run in runs])).mean(axis=0))
    # The share of a person's value that the group decides. It makes Gibbs steps short.
    borrowed = np.diag(W) * np.diag(np.linalg.inv(stand_in.H.T + W).mean(axis=0))
    people, weights, spreads, rescaled = (
        np.exp(np.mean([np.log(getattr(run.tuning, name)) for run in runs], axis=0))
        for name in ("people", "weights", "spreads", "rescaled")
    )
    need = np.clip(1 - borrowed, 0.25, 1) ** -2.0
    second_try = 2 * sum(run.tuning.second_try for run in runs) >= len(runs)
    tuning = Tuning(people, float(weights), spreads, float(rescaled), need, second_try)
    return replace(sampler, stand_in=stand_in, tuning=tuning)


def warm_up(
    group: Group,
    curves: Sequence[Curve],
    log_likelihood: LogLikelihood,
    mode: Floats,
    stand_in: StandIn,
    monitor: Monitor,
    show: Callable[[Posterior], None],
    python_seconds: float,
) -> tuple[Sampler, list[Position]]:
    size, people = mode.shape
    tuning = Tuning(np.full(people, 0.7), 0.7, np.full(size, 0.5), max(size / 2, 1), np.ones(size))
    sampler = Sampler(group, log_likelihood, stand_in, tuning, python_seconds)
    ends = [_start(sampler, mode, monitor.generator("start", chain)) for chain in range(CHAINS)]
    # A quadratic has about size^2 / 2 terms to fit.
    stretch = max(1, round(size**2 / 60))
    for window, length in enumerate((*WINDOWS, *FURTHER_WINDOWS)):

        def task(item: tuple[Sampler, Position, int, int, int]) -> Run:
            sampler, start, iterations, window, chain = item
            random = monitor.generator("warm-up", window, chain)
            return sampler.run(start, iterations, random, adapt=True, carry=window > 0)

        work = [(sampler, end, stretch * length, window, at) for at, end in enumerate(ends)]
        runs = list(monitor.part(0.2).map(task, work, stretch * length * python_seconds))
        sampler = _retuned(sampler, runs, 0 if window else length // 4)
        ends, rough, tuning = [run.end for run in runs], Posterior.of(runs, 0), sampler.tuning
        if window:
            show(rough)
        if window + 1 >= len(WINDOWS):
            if not tuning.second_try and tuning.people.min() > 0.6:
                break
            sampler = with_slides(sampler, curves, rough)
    return sampler, ends
