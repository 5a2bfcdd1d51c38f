"""The two shapes of sensory noise. Both have mean 0 and SD 1."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log, pi, sqrt

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats

_RATE = pi / sqrt(3)


@dataclass(frozen=True)
class Link:
    name: str
    cdf: Callable[[Floats], Floats]
    log_cdf: Callable[[Floats], Floats]
    log_pdf: Callable[[Floats], Floats]
    quantile: Callable[[Floats], Floats]
    decay: Callable[[Floats], Floats]
    """Minus the slope of `log_pdf`."""
    reach: float
    """Beyond this lies less than 1e-10 of the noise."""

    def terms(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """`log_cdf`, its slope and minus its curvature."""
        logs = self.log_cdf(z)
        slope = np.exp(self.log_pdf(z) - logs)
        return logs, slope, np.maximum(slope * (slope + self.decay(z)), 0)


PROBIT = Link(
    "probit",
    special.ndtr,
    special.log_ndtr,
    lambda z: -0.5 * (z * z + log(2 * pi)),
    special.ndtri,
    lambda z: z,
    6.5,
)
LOGISTIC = Link(
    "logistic",
    lambda z: special.expit(_RATE * z),
    lambda z: special.log_expit(_RATE * z),
    lambda z: log(_RATE) - _RATE * np.abs(z) - 2 * np.log1p(np.exp(-_RATE * np.abs(z))),
    lambda p: special.logit(p) / _RATE,
    lambda z: _RATE * np.tanh(_RATE * z / 2),
    13.0,
)
LINKS = {link.name: link for link in (PROBIT, LOGISTIC)}
