"""Sampling until the chains agree, and the draws that this gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from chronofit.core.arrays import Floats, Mask
from chronofit.core.monitor import Monitor
from chronofit.inference.hierarchy.chain import Position, Run, Sampler

LARGEST_RHAT, LEAST_ESS = 1.01, 400
FIRST_BLOCK, GROWTH, LONGEST_BLOCK = 256, 0.4, 2048
MOST_ITERATIONS = 40_000
"""For each chain. A limit on time would make the draws depend on the computer."""
MOST_KEPT = 1024
"""For each chain. Beyond it, every other draw is dropped."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws, [chain, draw, ...]."""

    weights: Floats
    W: Floats
    theta: NDArray[np.float32]
    """[chain, draw, coefficient, participant]"""
    iterations: int
    """Of each chain, after warm-up."""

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
        return np.asarray((rhat < LARGEST_RHAT) & (np.min(ess, axis=0) > LEAST_ESS))

    def evenly(self, number: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The chains and places of at most so many draws."""
        chains, kept = self.weights.shape[:2]
        places = np.linspace(0, chains * kept - 1, min(number, chains * kept)).astype(np.intp)
        return places // kept, places % kept


def sample(sampler: Sampler, ends: Sequence[Position], monitor: Monitor) -> Iterator[Posterior]:
    """All draws so far, after each of ever longer blocks. The caller decides when to stop."""

    def task(item: tuple[Position, int, int, int, int]) -> Run:
        start, iterations, thin, done, chain = item
        return sampler.run(start, iterations, monitor.generator("draws", done, chain), thin)

    done, thin = 0, 1
    kept: list[NDArray[np.floating]] = []
    while done < MOST_ITERATIONS:
        wanted = min(GROWTH * done, LONGEST_BLOCK) if done else FIRST_BLOCK
        if done + wanted > MOST_KEPT * thin:
            kept, thin = [draws[:, ::-2][:, ::-1] for draws in kept], 2 * thin
        length = thin * int(wanted // thin)
        work = [(end, length, thin, done, chain) for chain, end in enumerate(ends)]
        runs = list(monitor.part(0).map(task, work))
        new = [np.array([getattr(run, name) for run in runs]) for name in ("weights", "W", "theta")]
        kept = [np.hstack(pair) for pair in zip(kept, new, strict=True)] if kept else new
        done, ends = done + length, [run.end for run in runs]
        yield Posterior(*kept, done)  # type: ignore[arg-type, call-arg]
