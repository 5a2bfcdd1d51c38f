"""Sampling until the chains agree, and the draws that this gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from chronofit.core.arrays import Floats, Mask
from chronofit.core.monitor import Monitor
from chronofit.inference.hierarchy.chain import Position, Run, Sampler, Slide
from chronofit.inference.hierarchy.ridges import Curve, ridge_of

LARGEST_RHAT, LEAST_ESS = 1.01, 400
FIRST_BLOCK, GROWTH, LONGEST_BLOCK = 256, 0.3, 1024
MOST_ITERATIONS = 40_000
"""For each chain. A limit on time would make the draws depend on the computer."""
MOST_KEPT = 1024
"""For each chain. Beyond it, every other draw is dropped."""
SLOW = 0.1
"""A quantity with fewer effective draws than this for each iteration is helped by slides."""
MOST_SLIDES, SLIDE_SIZE = 3.0, 1.4
"""In an iteration, on average, and in posterior SDs."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws, [chain, draw, ...]."""

    weights: Floats
    W: Floats
    theta: NDArray[np.float32]
    """[chain, draw, coefficient, participant]"""
    iterations: int
    """Of each chain, after warm-up. It is 0 for draws of the warm-up itself."""

    @classmethod
    def of(cls, runs: Sequence[Run], iterations: int) -> "Posterior":
        weights, W, theta = zip(*((run.weights, run.W, run.theta) for run in runs), strict=True)
        return cls(np.array(weights), np.array(W), np.array(theta), iterations)

    def continued_by(self, later: "Posterior", thin: int) -> "Posterior":
        """With every `thin`-th of its own draws, counted from the last."""
        kept = slice((self.weights.shape[1] - 1) % thin, None, thin)
        return Posterior(
            np.hstack([self.weights[:, kept], later.weights]),
            np.hstack([self.W[:, kept], later.W]),
            np.hstack([self.theta[:, kept], later.theta]),
            self.iterations + later.iterations,
        )

    @cached_property
    def covariance(self) -> Floats:
        return np.linalg.inv(self.W).astype(float)

    @cached_property
    def sd(self) -> Floats:
        return np.sqrt(np.diagonal(self.covariance, axis1=2, axis2=3))

    @cached_property
    def diagnostics(self) -> Floats:
        """[R-hat or bulk ESS or tail ESS, each weight and then each SD] (Vehtari et al., 2021)"""
        from arviz_stats.base import array_stats

        draws = np.moveaxis(np.concatenate([self.weights, self.sd], axis=2), 2, 0)
        return np.array(
            [
                array_stats.rhat(draws),
                array_stats.ess(draws),
                array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
            ]
        )

    @property
    def passed(self) -> Mask:
        rhat, *ess = self.diagnostics
        enough = (np.min(ess, axis=0) > LEAST_ESS) & (self.iterations > 0)
        return np.asarray((rhat < LARGEST_RHAT) & enough)

    @property
    def progress(self) -> float:
        """Roughly. R-hat tends to pass at twice the least ESS."""
        by_ess = np.nan_to_num(self.diagnostics[1:].min()) / (2 * LEAST_ESS)
        return min(max(float(by_ess), self.iterations / MOST_ITERATIONS), 0.95)

    def evenly(self, number: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The chains and places of at most so many draws."""
        chains, kept = self.weights.shape[:2]
        places = np.linspace(0, chains * kept - 1, min(number, chains * kept)).astype(np.intp)
        return places // kept, places % kept


def with_slides(sampler: Sampler, curves: Sequence[Curve], posterior: Posterior) -> Sampler:
    """For the means and SDs that have mixed worst so far."""
    chains, kept, weights = posterior.weights.shape
    places = np.array([(it.intercept, weights + it.coefficient) for it in curves])
    ess = np.nan_to_num(posterior.diagnostics[1:].min(axis=0), nan=1)[places]
    shares = (ess.min() / ess) ** 2
    shares[(shares < 0.1) | (ess > SLOW * chains * max(posterior.iterations, kept))] = 0
    shares /= max(shares.sum() / MOST_SLIDES, 1)
    sds = np.dstack([posterior.weights, np.log(posterior.sd)]).std(axis=(0, 1))[places]
    theta, slides = posterior.theta[posterior.evenly(200)].astype(float), []
    for j, rescales in np.argwhere(shares).tolist():
        ridge = ridge_of(curves[j], sampler.stand_in, theta[:, j])
        size, share = SLIDE_SIZE * sds[j, rescales], shares[j, rescales]
        slides.append(Slide(ridge, bool(rescales), float(size), float(share)))
    return replace(sampler, tuning=replace(sampler.tuning, slides=slides))


def sample(
    sampler: Sampler, curves: Sequence[Curve], ends: Sequence[Position], monitor: Monitor
) -> Iterator[Posterior]:
    """All draws so far, after each of ever longer blocks. The caller decides when to stop."""

    def task(item: tuple[Position, int, int, int, int]) -> Run:
        start, iterations, thin, done, chain = item
        return sampler.run(start, iterations, monitor.generator("draws", done, chain), thin)

    done, thin, posterior = 0, 1, None
    while True:
        wanted = min(GROWTH * done, LONGEST_BLOCK) if done else FIRST_BLOCK
        sparser = 2 if done + wanted > MOST_KEPT * thin else 1
        thin *= sparser
        length = thin * max(int(wanted // thin), 1)
        work = [(end, length, thin, done, chain) for chain, end in enumerate(ends)]
        runs = list(monitor.part(0).map(task, work, length * sampler.python_seconds))
        block = Posterior.of(runs, length)
        posterior = posterior.continued_by(block, sparser) if posterior else block
        done, ends = posterior.iterations, [run.end for run in runs]
        yield posterior
        sampler = with_slides(sampler, curves, posterior)
