"""Timeouts that were logged as the deadline, which may differ between people or conditions."""

from dataclasses import dataclass

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask

TAIL, JITTER = 0.75, 0.98
"""As shares of a group's longest RT: where its tail begins, and where a jittered pile does."""
ROUND_MS = 50


@dataclass(frozen=True, eq=False)
class Piles:
    deadline_ms: Floats
    """For each group: the RT at which its pile begins, or NaN if it has none."""
    rows: Ints
    """The rows in the piles."""
    exact: bool
    """Whether each pile is one value."""


def find_piles(rt_ms: Floats, groups: Ints, right: Mask) -> Piles:
    """Real RTs thin out towards a group's longest, and timeouts pile up there.

    `rt_ms` is 0 where there is none, and `right` marks the responses that are scored correct.
    """
    size = int(groups.max(initial=0)) + 1
    longest = np.zeros(size)
    np.maximum.at(longest, groups, rt_ms)
    rows = np.flatnonzero(rt_ms > (TAIL * longest)[groups])
    group, times = groups[rows], rt_ms[rows]
    at_top, near_top = times == longest[group], times >= JITTER * longest[group]

    def number(among: Mask) -> Ints:
        return np.bincount(group[among], minlength=size)

    def most_ties(among: Mask) -> Ints:
        """How often any one value occurs, which is often where RTs are rounded to frames."""
        pairs, counts = np.unique(group[among] + 1j * times[among], return_counts=True)
        most = np.zeros(size, dtype=np.int64)
        np.maximum.at(most, pairs.real.astype(np.int64), counts)
        return most

    tied, near, before = number(at_top), number(near_top), number(~near_top)
    if near.max() < 3:
        return Piles(np.full(size, np.nan), rows[:0], exact=True)
    crowded = (near >= 3)[group]
    varied = np.bincount(groups[rt_ms > 0], minlength=size) >= near + 10
    exact = varied & (tied >= 3) & (tied > 4 * most_ties(~at_top & crowded))
    exact &= near - tied <= 3 + before / 3
    jittered = varied & ~exact & (near >= 5) & (near > before / 2)
    jittered &= near > 3 * most_ties(~near_top & crowded)
    # A smaller pile is enough if it has no correct response, and the RTs before it mostly have.
    failing = (number(near_top & right[rows]) == 0) & (number(right[rows]) > before / 2)
    exact |= varied & ~jittered & failing & (tied >= 3) & (tied == near) & (longest % ROUND_MS == 0)
    jittered |= varied & ~exact & failing & (near >= 5) & (near > before / 5)
    if exact.any():
        # One or two timeouts make no pile, but they share its value or have a round one.
        known = np.isin(longest, longest[exact]) | (longest % ROUND_MS == 0)
        exact |= ~jittered & known & (longest > 0) & (number(at_top & right[rows]) == 0)
    piled = (exact[group] & at_top) | (jittered[group] & near_top)
    deadline_ms = np.full(size, np.nan)
    np.fmin.at(deadline_ms, group[piled], times[piled])
    # Where timeouts are scored as errors, a correct response came just in time.
    if piled.any() and np.mean(right[rows[piled]]) < 0.2:
        piled &= ~right[rows]
    return Piles(deadline_ms, rows[piled], exact=not jittered.any())
