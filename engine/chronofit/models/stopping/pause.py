"""The process that every model of stopping here is a case of.

The go process ends at G. With chance q the signal starts a pause, which arrives at S. If G is
earlier, the response escapes. Otherwise it is cancelled or, with chance c, resumed at
max(G + hold, R). G, S and R are independent and ex-Gaussian. With W(x) = P(S < G <= x),

    P(response by x) = (1 - go_failure) share [F_G(x) - q W(x) + q c W(x - hold) F_R(x)]

and the density follows from W'(x) = f_G(x) F_S(x). With c = 0 this is the independent race with
trigger failures (Matzke et al., 2017).
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.jit import kernel
from chronofit.designs.parameters import Values
from chronofit.models.stopping.exgaussian import (
    CDF,
    DENSITY,
    curves,
    overtaken,
    overtaken_by,
)
from chronofit.tasks.stop_signal.model import Evaluator, Points, StopSignalModel

LEAST_SPREAD_MS = 0.5
"""The pause's sigma and tau are kept this far from zero."""
LONG_AGO_MS = -1e5
CERTAIN = 40.0
"""As a logit."""


class Process(NamedTuple):
    """For each trial, or for all. The pause and the release are counted from the signal."""

    go_mu: ArrayLike
    go_sigma: ArrayLike
    go_tau: ArrayLike
    go_failure: ArrayLike
    share: ArrayLike = 1.0
    """Of the trials, if a model has several processes. What they leave over has no response."""
    latency: ArrayLike = LONG_AGO_MS
    """The mean of S."""
    latency_sigma: ArrayLike = 0.0
    latency_tau: ArrayLike = 0.0
    release_mu: ArrayLike = LONG_AGO_MS
    release_sigma: ArrayLike = 1.0
    release_tau: ArrayLike = 1.0
    hold: ArrayLike = 0.0
    q: ArrayLike = 1.0
    q_logit: ArrayLike = CERTAIN
    """The chance of a pause is q times the chance that has this logit."""
    resumes: ArrayLike = 0.0

    def matrix(self, points: Points) -> Floats:
        """[field, point], with all times counted from the start of the trial."""
        rows = np.empty((len(self), len(points)))
        for row, value in zip(rows, self, strict=True):
            row[:] = value
        rows[GO_MU] += points.drift_ms
        rows[LATENCY] += points.delay_ms
        rows[RELEASE_MU] += points.delay_ms
        return rows


GO_MU, GO_SIGMA, GO_TAU, GO_FAILURE, SHARE, LATENCY, LATENCY_SIGMA, LATENCY_TAU = range(8)
RELEASE_MU, RELEASE_SIGMA, RELEASE_TAU, HOLD, Q, Q_LOGIT, RESUMES = range(8, 15)


class PauseModel(StopSignalModel):
    @abstractmethod
    def processes(self, values: Mapping[str, Floats], points: Points) -> Sequence[Process]:
        """From each point's values, in which they must be linear.

        The first presses the right key, and a second a wrong one.
        """

    def evaluator(self, points: Points, index: Mapping[str, int]) -> Evaluator:
        order = np.argsort(~points.signal, kind="stable")
        points, zeros = points.take(order), dict.fromkeys(index, np.zeros(1))
        moved = [self.processes(zeros | {name: np.ones(1)}, points) for name in index]
        parts = [
            _Evaluator(points, order, at_zero, [processes[place] for processes in moved])
            for place, at_zero in enumerate(self.processes(zeros, points))
        ]
        return partial(_summed, parts) if len(parts) > 1 else parts[0]

    def simulate(
        self, values: Values, points: Points, random: np.random.Generator
    ) -> tuple[Floats, Mask]:
        size = len(points)
        processes = self.processes({x: values[x][points.cell] for x in values.index}, points)
        matrices = np.array([process.matrix(points) for process in processes])
        which = (matrices[:, SHARE].cumsum(axis=0) < random.random(size)).sum(axis=0)
        fields = matrices[np.minimum(which, len(matrices) - 1), :, np.arange(size)].T
        fields[LATENCY] -= fields[LATENCY_TAU]
        go_ms, pause_ms, release_ms = (
            random.normal(fields[mu], fields[mu + 1]) + random.exponential(fields[mu + 2])
            for mu in (GO_MU, LATENCY, RELEASE_MU)
        )
        triggered = random.random(size) < fields[Q] * special.expit(fields[Q_LOGIT])
        paused = points.signal & triggered & (pause_ms < go_ms)
        resumed_ms = np.maximum(go_ms + fields[HOLD], release_ms)
        resumed_ms[random.random(size) >= fields[RESUMES]] = np.inf
        failed = (which == len(matrices)) | (random.random(size) < fields[GO_FAILURE])
        return np.where(failed, np.inf, np.where(paused, resumed_ms, go_ms)), which == 0


def _summed(parts: Sequence[Evaluator], values: Floats, gradient: bool) -> Floats:
    return np.asarray(sum(part(values, gradient) for part in parts))


class _Evaluator:
    """One process at fixed points, of which the signal trials come first."""

    def __init__(
        self, points: Points, order: Ints, at_zero: Process, moved: Sequence[Process]
    ) -> None:
        """`moved` has the process with each parameter in turn at 1, and the others at 0."""
        self.points, self.order, self.offsets = points, order, at_zero.matrix(points)
        self.signals = int(points.signal.sum())
        slopes = {
            (parameter, field, len(points) if field < LATENCY else self.signals): slope
            for parameter, process in enumerate(moved)
            for field, (one, zero) in enumerate(zip(process, at_zero, strict=True))
            if one is not zero and (slope := np.subtract(one, zero)).any()
        }
        self.terms = np.array([*slopes], dtype=np.int64).reshape(-1, 3)
        """Each is a parameter, a field that it moves, and the number of points that read it."""
        self.slopes = np.empty((len(slopes), len(points)))
        for row, slope in zip(self.slopes, slopes.values(), strict=True):
            row[:] = slope
        fields = self.terms[:, 1]
        self.held = HOLD in fields or bool(self.offsets[HOLD].any())
        self.released = RELEASE_MU in fields
        self.cumulative = points.cumulative[: self.signals]
        self.everywhere = np.ones(self.signals, dtype=bool)

    def __call__(self, values: Floats, gradient: bool) -> Floats:
        points, signals = self.points, self.signals
        fields = _fields(values, points.cell, self.offsets, self.terms, self.slopes)
        go = fields[GO_MU], fields[GO_SIGMA], fields[GO_TAU]
        sigma = np.hypot(fields[LATENCY_SIGMA, :signals], LEAST_SPREAD_MS)
        tau = np.hypot(fields[LATENCY_TAU, :signals], LEAST_SPREAD_MS)
        pause, time = (fields[LATENCY, :signals] - tau, sigma, tau), points.time_ms[:signals]
        ever, going = overtaken(go, pause, signals), curves(points.time_ms, *go)
        waits = self.everywhere if self.released else self.cumulative
        wanted = self.cumulative if self.held else waits
        now = later = (
            going,
            curves(time, *pause),
            overtaken_by(time, wanted, go, pause, going, ever),
        )
        if self.held:
            earlier = time - fields[HOLD, :signals]
            going = curves(earlier, *go)
            waiting = overtaken_by(earlier, waits, go, pause, going, ever)
            later = going, curves(earlier, *pause), waiting
        release = _NO_RELEASE
        if self.released:
            release = curves(time, fields[RELEASE_MU], fields[RELEASE_SIGMA], fields[RELEASE_TAU])
        result = _respond(fields, points.cumulative, pause, now, later, release, gradient)
        rows = 1 + len(values) if gradient else 1
        return _by_parameter(result, rows, self.order, self.terms, self.slopes)


_NO_RELEASE = np.empty((8, 0))


@kernel
def _fields(values: Floats, cell: Ints, offsets: Floats, terms: Ints, slopes: Floats) -> Floats:
    fields = offsets.copy()
    for term in range(len(terms)):
        parameter, field, size = terms[term, 0], terms[term, 1], terms[term, 2]
        for i in range(size):
            fields[field, i] += slopes[term, i] * values[parameter, cell[i]]
    return fields


@kernel
def _by_parameter(result: Floats, rows: int, order: Ints, terms: Ints, slopes: Floats) -> Floats:
    """The chain rule from fields to parameters, with the points back in their first order."""
    out = np.zeros((rows, len(order)))
    for i in range(len(order)):
        out[0, order[i]] = result[0, i]
    for term in range(len(terms) if rows > 1 else 0):
        parameter, field, size = terms[term, 0], terms[term, 1], terms[term, 2]
        for i in range(size):
            out[1 + parameter, order[i]] += slopes[term, i] * result[1 + field, i]
    return out


@kernel
def _respond(
    fields: Floats,
    cumulative: Mask,
    pause: tuple[Floats, Floats, Floats],
    now: tuple[Floats, Floats, Floats],
    later: tuple[Floats, Floats, Floats],
    release: Floats,
    gradient: bool,
) -> Floats:
    """The module's equation or its density, and then the derivative by each field.

    `now` has the `curves` of G and of S, and W, at each point's time. `later` has them `hold`
    before it. The derivatives by the signal's fields are left unset on go trials.
    """
    out = np.empty((1 + len(fields) if gradient else 1, len(cumulative)))
    # Each has a value, and then its derivatives by the mu, sigma and tau of G and of S.
    paused, ready, resumed, total = np.zeros(7), np.zeros(7), np.zeros(7), np.zeros(7)
    (going, arrived, waiting), (went, had_arrived, waited) = now, later
    rows = 7 if gradient else 1
    for i in range(len(cumulative)):
        kind = CDF if cumulative[i] else DENSITY
        started = (1 - fields[GO_FAILURE, i]) * fields[SHARE, i]
        total[0], total[1] = going[kind, i], going[kind + 1, i]
        total[2], total[3] = going[kind + 2, i], going[kind + 3, i]
        if i < arrived.shape[1]:
            logit = fields[Q_LOGIT, i]
            further = 1.0 if logit == CERTAIN else 1 / (1 + np.exp(-logit))
            q, resumes = fields[Q, i] * further, fields[RESUMES, i]
            over, ending = 1.0, 0.0
            if release.size:
                over, ending = release[CDF, i], 0.0 if cumulative[i] else release[DENSITY, i]
            for row in range(rows):
                of_go, of_pause = (row, CDF) if row < 4 else (DENSITY, CDF + row - 3)
                if cumulative[i]:
                    paused[row], ready[row] = waiting[row, i], waited[row, i]
                else:
                    paused[row] = going[of_go, i] * arrived[of_pause, i]
                    ready[row] = went[of_go, i] * had_arrived[of_pause, i]
                resumed[row] = ready[row] * over + waited[row, i] * ending
                unpaused = total[row] if row < 4 else 0.0
                total[row] = unpaused + q * (resumes * resumed[row] - paused[row])
            if gradient:
                by_q = started * (resumes * resumed[0] - paused[0])
                out[1 + Q, i], out[1 + Q_LOGIT, i] = by_q * further, by_q * q * (1 - further)
                out[1 + RESUMES, i] = started * q * resumed[0]
                out[1 + HOLD, i] = started * q * resumes * (resumed[1] + resumed[4])
                out[1 + LATENCY, i] = started * total[4]
                by_sigma, by_tau = total[5] / pause[1][i], (total[6] - total[4]) / pause[2][i]
                out[1 + LATENCY_SIGMA, i] = started * by_sigma * fields[LATENCY_SIGMA, i]
                out[1 + LATENCY_TAU, i] = started * by_tau * fields[LATENCY_TAU, i]
                for row in range(1, 4 if release.size else 1):
                    change = ready[0] * release[CDF + row, i]
                    if not cumulative[i]:
                        change += waited[0, i] * release[DENSITY + row, i]
                    out[RELEASE_MU + row, i] = started * q * resumes * change
        out[0, i] = started * total[0]
        if gradient:
            for row in range(1, 4):
                out[GO_MU + row, i] = started * total[row]
            out[1 + GO_FAILURE, i] = -fields[SHARE, i] * total[0]
            out[1 + SHARE, i] = (1 - fields[GO_FAILURE, i]) * total[0]
    return out
