"""Three options whose evidence switches, after Tsetsos, Usher and McClelland (2011).

A and B share a mean that swaps between high and low, opposite to C's. The model runs in frames,
with no noise but the stimulus's. The values are a reconstruction, not the published ones.
"""

from functools import lru_cache

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.core.jit import vector_kernel
from chronofit.models.lca.stepping import ZERO, Singles

FRAME = 0.0133
HIGH, LOW, SD, BASELINE = 0.8, 0.4, 0.1429, 0.3
FEWEST_FRAMES, MOST_FRAMES = 375, 750
HAZARD = 5e-5
"""Times a phase's age in frames, the chance that it ends."""
LEAK, INHIBITION = 0.0457 / FRAME, 0.0487 / FRAME
TRIALS = 2048
"""A and B lead first in the even ones, and C in the odd."""


@lru_cache(maxsize=1)
def stimuli(seed: int = 0) -> tuple[Singles, Ints]:
    """The evidence, [frame, option, trial], and each trial's number of frames."""
    random = np.random.default_rng(seed)
    evidence = random.standard_normal((MOST_FRAMES, 3, TRIALS), dtype=np.float32)
    evidence *= SD
    c_leads, age = np.arange(TRIALS) % 2 == 1, np.zeros(TRIALS)
    for frame in evidence:
        frame[:2] += np.where(c_leads, LOW, HIGH)
        frame[2] += np.where(c_leads, HIGH, LOW)
        switches = random.random(TRIALS) < HAZARD * (age + 1)
        c_leads, age = c_leads ^ switches, np.where(switches, 0, age + 1)
    return evidence, random.integers(FEWEST_FRAMES, MOST_FRAMES + 1, TRIALS)


@vector_kernel
def _accumulate(
    evidence: Singles, frames: Ints, leak: float, inhibition: float, bound: float
) -> tuple[Singles, Floats]:
    """The final activations, [option, trial], and the first two trials' at every frame."""
    x, shown = np.zeros(evidence.shape[1:], np.float32), np.zeros((len(evidence), 3, 2))
    kept, shared = np.float32(1 - leak + inhibition), np.float32(inhibition)
    baseline, going = np.float32(BASELINE), np.empty(len(frames), np.bool_)
    total = np.empty(len(frames), np.float32)
    for frame in range(len(evidence)):
        for j in range(len(frames)):
            total[j] = x[0, j] + x[1, j] + x[2, j]
            lead = max(x[0, j], x[1, j], x[2, j]) - total[j] / 3
            going[j] = (frame < frames[j]) & (lead < bound)
        for i in range(3):
            for j in range(len(frames)):
                moved = kept * x[i, j] - shared * total[j] + evidence[frame, i, j] + baseline
                x[i, j] = max(moved, ZERO) if going[j] else x[i, j]
            for j in range(2):
                shown[frame, i, j] = x[i, j] if going[j] else np.nan
    return x, shown


def switching(
    leak: float, inhibition: float, bound: float = np.inf, seed: int = 0
) -> tuple[Floats, Floats]:
    """How often C is chosen when A and B lead first and when C does, and one trial of each.

    Rates are per second. With neither it is a race, which a `bound` on the leader's lead over the
    mean turns into bounded diffusion.
    """
    x, shown = _accumulate(*stimuli(seed), leak * FRAME, inhibition * FRAME, float(bound))
    return (x.argmax(axis=0) == 2).reshape(-1, 2).mean(axis=0), shown
