"""Sample paths of the diffusion process, for its explorer."""

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.figures import Axis, Figure, layer

PATHS = 14
SIDES = ("Lower response", "Upper response")


def paths_figure(values: Floats, times: Floats, share: Floats | None = None) -> Figure:
    """Always the same noise, so that each path bends as a slider moves. For the eye only.

    `share` is the boundaries' separation at each decision time, as a share of a, if it changes.
    """
    a, v, w, ter, sv, sw, st = values
    random = np.random.default_rng(3)
    start, delay = random.uniform(-0.5, 0.5, (2, PATHS, 1))
    drift = v + sv * random.standard_normal((PATHS, 1))
    noise = random.standard_normal((PATHS, len(times))) * np.sqrt(times[1])
    evidence = a * (w + sw * start) + drift * times + np.cumsum(noise, axis=1) - noise[:, :1]
    low = 0.0 if share is None else a * (1 - share) / 2
    outside = (evidence <= low) | (evidence >= a - low)
    ended = np.cumsum(outside, axis=1) > outside
    upper = evidence[np.arange(PATHS), np.where(outside.any(axis=1), outside.argmax(axis=1), -1)]
    x = 1000 * (times + ter + st * delay)
    y = np.where(ended, np.nan, np.clip(evidence, low, a - low))
    y[:, -1] = np.nan
    drawn = ~np.roll(ended, 1, axis=1)
    drawn[:, 0] = True
    layers = [
        layer("line", SIDES[side], x[part], y[part], 1 - side, legend=False)
        for side in (1, 0)
        for part in [drawn & ((upper > a / 2) == side)[:, None]]
    ]
    if share is None:
        layers.append(layer("horizontal", "Boundaries", np.nan, [0, a], legend=False))
    else:
        after_ter = 1000 * (times + ter)
        layers += [layer("line", "Boundaries", after_ter, y, legend=False) for y in (low, a - low)]
    axis = Axis("Response time", "ms", span=(0, 1000 * times[-1]))
    return Figure("paths", "Sample paths", axis, Axis("Evidence"), tuple(layers))
