"""How each model turns go finishing times into a response on an ignore trial."""

import numpy as np

from chronofit.core.arrays import Floats

MIXTURE, SHIFT, PAUSE, MINIMUM = range(4)
PAUSE_SCALE_MS = 20.0


def ignore_times(
    kind: int,
    go_ms: Floats,
    rival_ms: Floats,
    shift_ms: Floats | float,
    chance: Floats | float,
    onset_ms: Floats | float,
    generator: np.random.Generator,
) -> Floats:
    """RTs on ignore trials, from their go times.

    `rival_ms` is a second go time, for MINIMUM. `onset_ms` is when a PAUSE begins.
    """
    if kind == MINIMUM:
        return np.minimum(go_ms, rival_ms + shift_ms)
    shifted = np.ones(go_ms.shape, dtype=bool)
    if kind != SHIFT:
        shifted &= generator.random(go_ms.shape) < chance
    if kind == PAUSE:
        shifted &= go_ms > onset_ms + generator.logistic(0, PAUSE_SCALE_MS, go_ms.shape)
    return np.asarray(go_ms + shifted * shift_ms)
