"""SSRT by integration, for any delays.

With F the CDF of go RTs and t_i the delay of stop trial i, an independent race gives

    P(respond | stop) = mean_i F(t_i + SSRT)

which is solved for SSRT by bisection. F is the inverse of the type 6 quantiles. So at a single
delay t this is the consensus rule (Verbruggen et al., 2019): the go quantile at P(respond), minus
t. An omission is slower than every response.
"""

from collections.abc import Sequence

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.jit import kernel

BISECTIONS = 24


@kernel
def _go_cdf(sorted_ms: Floats, trials: int, x: float) -> float:
    """`sorted_ms` are the responses among this many go trials."""
    below, above = 0, len(sorted_ms)
    while below < above:
        middle = (below + above) // 2
        if sorted_ms[middle] <= x:
            below = middle + 1
        else:
            above = middle
    if below == 0 or below == len(sorted_ms):
        return below / trials
    before, after = sorted_ms[below - 1], sorted_ms[below]
    return float(below + (x - before) / (after - before)) / (trials + 1)


@kernel
def _go_quantile(sorted_ms: Floats, trials: int, p: float) -> float:
    place = min(max(p * (trials + 1) - 1, 0.0), len(sorted_ms) - 1.0)
    before, after = sorted_ms[int(place)], sorted_ms[min(int(place) + 1, len(sorted_ms) - 1)]
    return float(before + (place - int(place)) * (after - before))


@kernel
def _solve(sorted_ms: Floats, trials: int, delay_ms: Floats, tally: Floats, pooled: bool) -> float:
    """`tally` is [stop trials and failed ones, delay], for distinct delays in ascending order."""
    stops = failed = total_ms = 0.0
    first, last = len(delay_ms), 0
    for at in range(len(delay_ms)):
        if tally[0, at]:
            stops, failed = stops + tally[0, at], failed + tally[1, at]
            total_ms, first, last = total_ms + tally[0, at] * delay_ms[at], min(first, at), at
    if not stops or not len(sorted_ms):
        return np.nan
    finish_ms = _go_quantile(sorted_ms, trials, failed / stops)
    if pooled or first == last:
        return float(finish_ms - total_ms / stops)
    low, high = finish_ms - delay_ms[last], finish_ms - delay_ms[first]
    for _ in range(BISECTIONS):
        ssrt, expected = (low + high) / 2, 0.0
        for at in range(first, last + 1):
            expected += tally[0, at] * _go_cdf(sorted_ms, trials, delay_ms[at] + ssrt)
        if expected < failed:
            low = ssrt
        else:
            high = ssrt
    return float(high)


@kernel
def _resampled(
    sorted_ms: Floats,
    go_place: Ints,
    go_drawn: Ints,
    delay_ms: Floats,
    stop_place: Ints,
    responded: Mask,
    stop_drawn: Ints,
    members: Mask,
    pooled: bool,
) -> Floats:
    """The places are in `sorted_ms` and `delay_ms`. Past the responses come an omission's place,
    and then that of a go trial which is not used. `members` is [set, stop trial].
    """
    size = len(sorted_ms)
    ssrt, drawn_ms = np.zeros((len(go_drawn), len(members))), np.zeros(go_drawn.shape[1] + 1)
    for row in range(len(ssrt)):
        counts, responses = np.zeros(size + 2, dtype=np.int32), 0
        for trial in go_drawn[row]:
            counts[go_place[trial]] += 1
        # A counting sort, without a branch: mark where each RT's copies begin, and fill forwards.
        drawn_ms[:] = -np.inf
        for at in range(size):
            drawn_ms[responses] = sorted_ms[at]
            responses += counts[at]
        for at in range(1, responses):
            drawn_ms[at] = max(drawn_ms[at], drawn_ms[at - 1])
        for at in range(len(members)):
            tally = np.zeros((2, len(delay_ms)))
            for trial in stop_drawn[row]:
                tally[0, stop_place[trial]] += members[at, trial]
                tally[1, stop_place[trial]] += members[at, trial] & responded[trial]
            trials = responses + counts[size]
            ssrt[row, at] = _solve(drawn_ms[:responses], trials, delay_ms, tally, pooled)
    return ssrt


def integration_ssrt(
    go_ms: Floats,
    go_used: Mask,
    delay_ms: Floats,
    responded: Mask,
    sets: Mask,
    drawn: Sequence[Ints],
    *,
    pooled: bool,
) -> Floats:
    """SSRT as [resample, set], for `sets` of stop trials given as [set, trial].

    `drawn` has the positions of the go trials and of the stop trials, each as [resample, draw].
    NaN in `go_ms` is an omission. `pooled` puts every stop trial at the mean delay, which is right
    for a single staircase.
    """
    answered = np.flatnonzero(go_used & np.isfinite(go_ms))
    in_order = answered[np.argsort(go_ms[answered])]
    sorted_ms, go_place = go_ms[in_order], np.where(go_used, len(answered), len(answered) + 1)
    go_place[in_order] = np.arange(len(answered))
    delays, stop_place = np.unique(delay_ms, return_inverse=True)
    go_drawn, stop_drawn = map(np.ascontiguousarray, drawn)
    return _resampled(
        sorted_ms, go_place, go_drawn, delays, stop_place, responded, stop_drawn, sets, pooled
    )
