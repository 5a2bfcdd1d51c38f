"""Functions for kernels. The C library's would keep a loop out of vector lanes."""

import numpy as np

from chronofit.jit import vector_kernel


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
