"""One Markov chain, run for a number of iterations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import exp

import numpy as np
from numpy.typing import NDArray

from chronofit.core.arrays import Floats, Ints
from chronofit.core.monitor import checkpoint
from chronofit.inference.hierarchy import steps
from chronofit.inference.hierarchy.ridges import Ridge, propose_slide
from chronofit.inference.hierarchy.steps import NEXT, NOW, TAILS, Group, StandIn, State

LogLikelihood = Callable[[Floats], Floats]
"""From everyone's coefficients, [coefficient, participant], each one's log-likelihood."""
NUMBERS_AT_ONCE = 50_000
"""Random numbers are drawn for several iterations together."""


@dataclass(frozen=True, eq=False)
class Position:
    weights: Floats
    W: Floats
    theta: Floats


@dataclass(frozen=True, eq=False)
class Slide:
    """Of a group's mean or, if it `rescales`, its SD."""

    ridge: Ridge
    rescales: bool
    size: float
    share: float
    """Of the iterations in which it is made."""


@dataclass(frozen=True, eq=False)
class Tuning:
    """The sizes of the moves."""

    people: Floats
    weights: float
    spreads: Floats
    rescaled: float
    """How many SDs one move changes."""
    need: Floats
    """How often each SD is among them."""
    second_try: bool = True
    """The weights are moved twice in an iteration, the second time half as far."""
    slides: Sequence[Slide] = ()


@dataclass(frozen=True, eq=False)
class Run:
    """The kept iterations are the first axis."""

    weights: Floats
    W: Floats
    theta: NDArray[np.float32]
    remainder: Floats
    """Only while it adapts."""
    end: Position
    tuning: Tuning


@dataclass(frozen=True, eq=False)
class Sampler:
    group: Group
    log_likelihood: LogLikelihood
    stand_in: StandIn
    tuning: Tuning
    python_seconds: float = 0.0
    """Of one iteration, outside kernels."""

    def run(
        self,
        start: Position,
        iterations: int,
        random: np.random.Generator,
        thin: int = 1,
        *,
        adapt: bool = False,
        carry: bool = True,
    ) -> Run:
        """Without `carry`, the group moves only by Gibbs steps."""
        chain = _Chain(self, start, adapt)
        state, kept = chain.state, iterations // thin
        weights, W = np.empty((kept, *start.weights.shape)), np.empty((kept, *start.W.shape))
        theta = np.empty((kept, *start.theta.shape), np.float32)
        remainders = np.empty((kept if adapt else 0, start.theta.shape[1]))
        at_once = max(NUMBERS_AT_ONCE // start.theta.size, 1)
        for iteration in range(iterations):
            checkpoint()
            if not (turn := iteration % at_once):
                chain.draw_numbers(min(at_once, iterations - iteration), random)
            chain.move_people(turn)
            if carry:
                chain.move_group(turn)
                chain.slide(turn)
            place, rest = divmod(iteration, thin)
            if rest == thin - 1:
                weights[place], W[place] = state.weights[NOW], state.W[NOW]
                theta[place] = state.theta[NOW]
                if adapt:
                    remainders[place] = state.remainder[NOW]
        end = Position(state.weights[NOW], state.W[NOW], state.theta[NOW])
        return Run(weights, W, theta, remainders, end, chain.tuned())


class _Chain:
    def __init__(self, sampler: Sampler, start: Position, adapt: bool) -> None:
        self._group, self._stand_in = sampler.group, sampler.stand_in
        self._log_likelihood, self._tuning = sampler.log_likelihood, sampler.tuning
        self._adapt, tuning = adapt, sampler.tuning
        self._people, self._spreads = tuning.people.copy(), tuning.spreads.copy()
        self._weights, self._rescaled = tuning.weights, tuning.rescaled
        self._accepted: list[float] = []
        size, people = start.theta.shape
        self.state = state = State(
            np.array([start.weights] * 2),
            np.array([start.W] * 2),
            np.array([start.theta] * 2, order="C"),
            np.zeros((2, size, size, people)),
            np.zeros((2, size, people)),
            np.zeros((2, people)),
            np.zeros((size, people)),
            np.zeros((size, people)),
        )
        self._proposal = state.theta[NEXT]
        loglik = self._log_likelihood(self._proposal)
        steps.subtract_stand_in(self._stand_in, self._proposal, loglik, state.remainder[NOW])

    def draw_numbers(self, turns: int, random: np.random.Generator) -> None:
        (size, people), count = self._proposal.shape, len(self._group.centre)
        shapes = steps.gamma_shapes(self._group.block, people)
        self._for_gibbs = random.standard_normal((turns, count + size * size))
        self._gamma = random.standard_gamma(shapes, (turns, 2, size))
        self._for_people = random.standard_normal((turns, size, people))
        self._chi2 = random.chisquare(TAILS + size, (turns, people))
        self._people_uniform = random.random((turns, people))
        self._for_weights = random.standard_normal((turns, 2, count))
        self._for_spreads = random.standard_normal((turns, 2, size))
        self._spreads_uniform = random.random((turns, 2, size))
        self._uniform: list[list[float]] = random.random((turns, 4)).tolist()
        # Drawn with replacement, any order is as likely as its reverse, so a move is reversible.
        need = self._tuning.need
        self._order: Ints = random.choice(size, (turns, 2, size), p=need / need.sum())
        slides = turns, len(self._tuning.slides)
        self._for_slides: list[list[list[float]]] = np.dstack(
            [random.random(slides), random.standard_normal(slides), random.random(slides)]
        ).tolist()

    def move_people(self, turn: int) -> None:
        state, normal, chances = self.state, self._for_people[turn], self._people_uniform[turn]
        steps.gibbs(self._group, self._stand_in, state, self._for_gibbs[turn], self._gamma[turn])
        steps.propose_people(state, self._people, normal, self._chi2[turn])
        loglik = self._log_likelihood(self._proposal)
        steps.accept_people(self._stand_in, state, normal, loglik, chances)
        if self._adapt:
            np.minimum(self._people * np.exp(0.1 * (chances - 0.3)), 1, out=self._people)

    def move_group(self, turn: int) -> None:
        chance = self._move_weights(turn, 0, self._weights)
        if self._adapt:
            self._weights = min(self._weights * exp(0.2 * (chance - 0.3)), 1.0)
            self._accepted.append(chance)
        self._move_spreads(turn, 0)
        if self._tuning.second_try:
            self._move_weights(turn, 1, self._weights / 2)
        self._move_spreads(turn, 1)

    def slide(self, turn: int) -> None:
        numbers = self._for_slides[turn]
        for slide, (lot, normal, uniform) in zip(self._tuning.slides, numbers, strict=True):
            if lot < slide.share:
                step = slide.size * normal
                shift, change = (0.0, step) if slide.rescales else (step, 0.0)
                gain = propose_slide(
                    self._group, self._stand_in, slide.ridge, self.state, shift, change
                )
                self._decide(uniform, gain)

    def _decide(self, uniform: float, gain: float = 0.0) -> float:
        loglik = self._log_likelihood(self._proposal)
        return steps.accept_carried(self._stand_in, self.state, loglik, uniform, gain)

    def _move_weights(self, turn: int, again: int, size: float) -> float:
        normal = self._for_weights[turn, again]
        steps.propose_weights(self._group, self._stand_in, self.state, size, normal)
        return self._decide(self._uniform[turn][again])

    def _move_spreads(self, turn: int, again: int) -> None:
        uniform, chances = self._uniform[turn], self._spreads_uniform[turn, again]
        chosen = self._order[turn, again, : round(self._rescaled)]
        normal = self._for_spreads[turn, again]
        steps.propose_spreads(
            self._group, self._stand_in, self.state, chosen, self._spreads, normal, chances
        )
        chance = self._decide(uniform[2 + again])
        if self._adapt:
            wider = self._spreads[chosen] * np.exp(0.1 * (chances[: len(chosen)] - 0.44))
            self._spreads[chosen] = np.minimum(wider, 2.5)
            more = self._rescaled * exp(0.2 * (chance - 0.5))
            self._rescaled = max(min(more, len(self._spreads)), 1.0)

    def tuned(self) -> Tuning:
        return replace(
            self._tuning,
            people=self._people,
            weights=self._weights,
            spreads=self._spreads,
            rescaled=self._rescaled,
            second_try=not self._accepted or float(np.mean(self._accepted)) < 0.6,
        )
