"""Functions for kernels. The C library's would keep a loop from being vectorised."""

import math

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import vector_kernel

_MANTISSA, _ONE, _LONGEST_PRODUCT = 2**52 - 1, 1023 << 52, 1000
_BEND = 5.0
_U = np.polynomial.chebyshev.chebpts1(20)
_Z = _BEND * (1 + _U) / (1 - _U)
_TAIL = np.linalg.solve(
    np.vander(_U, increasing=True), special.erfcx(_Z / 2**0.5) / 2 * (_Z + _BEND)
)
"""The polynomial in u through (z + bend) times the scaled tail, at Chebyshev's points."""


@vector_kernel
def exp(x: float) -> float:
    """Good to 1e-12 from -600 to 700, and constant below that."""
    y = max(x, -600.0) * 1.4426950408889634
    whole = np.floor(y + 0.5)
    r = (y - whole) * 0.6931471805599453
    tail = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800))))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * tail)))))
    power: float = np.int64((np.int64(np.int32(whole)) + 1023) << 52).view(np.float64)
    return float(series * power)


@vector_kernel
def scaled_tail(z: float) -> float:
    """exp(z^2 / 2) times the normal distribution's mass above z, for z >= 0. Good to 1e-12."""
    inverse = 1 / (z + _BEND)
    u, total = (z - _BEND) * inverse, 0.0
    for power in range(len(_TAIL) - 1, -1, -1):
        total = total * u + _TAIL[power]
    return total * inverse


@vector_kernel
def add_logs(chance: Floats, least: float, edges: Ints, totals: Floats) -> None:
    """Adds to each person's total the logarithms of their chances, each raised by `least`.

    Exponents are added and mantissas multiplied, so that many trials need one logarithm.
    """
    for person in range(len(totals)):
        for start in range(edges[person], edges[person + 1], _LONGEST_PRODUCT):
            end = min(start + _LONGEST_PRODUCT, edges[person + 1])
            product, exponent = 1.0, 0
            for i in range(np.uint64(start), np.uint64(end)):
                bits = np.float64((chance[i] if chance[i] > 0 else 0.0) + least).view(np.int64)
                exponent += int(bits >> 52) - 1023
                product *= np.int64(bits & _MANTISSA | _ONE).view(np.float64)
            totals[person] += math.log(product) + exponent * math.log(2)
