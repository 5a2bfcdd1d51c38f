"""The chance of each rating, given the choice.

t is the size of the decision value in its SDs, and without metacognitive noise confidence is
2 F(evidence_bias t) - 1. That noise enters at one of three places:

report        the report is Beta(1 + c / noise^2, 1 + (1 - c) / noise^2) around confidence c
readout       t is read as a lognormal with mode t and SD noise
temperature   t is divided by a lognormal with mode 1 and SD noise

For the last two, `noise` is here in units of the sensory noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats
from chronofit.tasks.choice.links import PROBIT, Link

QUIETEST = 2e-3
"""Less metacognitive noise than this is taken as this much."""
EDGE = 1e-13
STEP = 1e-6
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)
_NEAR_ZERO = np.array([0, 1e-3, 0.006, 0.03, 0.1, 0.25, *np.arange(0.5, 4, 0.5)])


def log_variance(ratio: Floats | float) -> Floats:
    """Of a lognormal whose SD is `ratio` times its mode: v in exp(3v) (exp(v) - 1) = ratio^2."""
    target = 2 * np.log(ratio)
    v = np.log1p(4 * np.square(ratio)) / 4
    for _ in range(4):
        v = v * np.exp((target - 3 * v - np.log(np.expm1(v))) / (v * (4 + 1 / np.expm1(v))))
    return np.asarray(v)


@dataclass(frozen=True, eq=False)
class Rater:
    source: str
    link: Link
    noise: float
    evidence_bias: float
    criteria: Floats

    def confidence(self, t: Floats) -> Floats:
        return 1 - 2 * self.link.cdf(-self.evidence_bias * t)

    @property
    def _crossings(self) -> Floats:
        """The t at which confidence without noise passes each criterion."""
        return -self.link.quantile((1 - self._inside) / 2) / self.evidence_bias

    @property
    def _inside(self) -> Floats:
        return np.clip(self.criteria, EDGE, 1 - EDGE)

    def draw(self, t: Floats, random: np.random.Generator) -> Floats:
        """Continuous confidence."""
        if self.noise <= 0:
            return self.confidence(t)
        if self.source == "report":
            c = self.confidence(t)
            return random.beta(1 + c / self.noise**2, 1 + (1 - c) / self.noise**2)
        readout = self.source == "readout"
        v = log_variance(self.noise / np.maximum(t, 1e-12) if readout else self.noise)
        factor = np.exp(v + np.sqrt(v) * random.standard_normal(len(t)))
        return self.confidence(t * factor if readout else t / factor)

    def nodes(self, strongest: float) -> tuple[Floats, Floats]:
        """Gauss-Legendre nodes and weights over t, denser where a criterion makes a sharp step.

        The extra edges lie on multiples of powers of two, so that those of near criteria merge.
        """
        t, noise, c = self._crossings, max(self.noise, QUIETEST), self._inside
        if self.source == "report":
            slope = 2 * self.evidence_bias * np.exp(self.link.log_pdf(self.evidence_bias * t))
            width = noise * np.sqrt(c * (1 - c) + noise**2) / slope
        else:
            width = np.full(len(t), noise) if self.source == "readout" else noise * t
        end = max(strongest, 0) + self.link.reach
        steps = 2 ** np.floor(np.log2(2 * np.maximum(width, 1e-4)))
        sharp = steps < np.where(t < 3, 0.5, 1)
        extra = (np.rint(t / steps)[sharp, None] + np.arange(-5, 6)) * steps[sharp, None]
        edges = np.concatenate([_NEAR_ZERO, np.arange(4, end + 1), extra.ravel()])
        edges = np.unique(edges[(edges >= 0) & (edges < end + 1)])
        half = np.diff(edges)[:, None] / 2
        return (edges[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()

    def below(self, t: Floats, with_density: bool = False) -> tuple[Floats, Floats]:
        """[node, criterion]: the chance of a report below it, and that chance's slope."""
        noise, criteria, t = max(self.noise, QUIETEST), self._inside, t[:, None]
        density = np.zeros(0)
        if self.source == "report":
            c = self.confidence(t)
            a, b = 1 + c / noise**2, 1 + (1 - c) / noise**2
            if with_density:
                logs = (a - 1) * np.log(criteria) + (b - 1) * np.log1p(-criteria)
                density = np.exp(logs - special.betaln(a, b))
            return np.asarray(special.betainc(a, b, criteria), dtype=float), density
        readout, crossings = self.source == "readout", self._crossings
        v = log_variance(noise / t if readout else noise)
        z = (np.log(crossings / t) + (-v if readout else v)) / np.sqrt(v)
        if with_density:
            scaled = self.evidence_bias * crossings
            density = np.exp(PROBIT.log_pdf(z) - self.link.log_pdf(scaled)) / (
                2 * scaled * np.sqrt(v)
            )
        return special.ndtr(z), density

    def mixing(self, strengths: Floats) -> tuple[Floats, Floats]:
        """The nodes, and [strength, node]: how t is distributed, given that it led to the choice.

        A strength is the mean decision value in its SDs, towards the choice.
        """
        t, weights = self.nodes(float(strengths.max()))
        logs = self.link.log_pdf(t - strengths[:, None])
        mixing = np.exp(logs - logs.max(axis=1, keepdims=True)) * weights
        return t, mixing / mixing.sum(axis=1, keepdims=True)


def between(below: Floats, total: float = 1.0) -> Floats:
    """From the chances below each criterion (or their slopes, with total 0) to each rating's."""
    chances = np.empty((len(below), below.shape[1] + 1))
    chances[:, :-1], chances[:, -1] = below, total
    chances[:, 1:] -= below
    return chances
