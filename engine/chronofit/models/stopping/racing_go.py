"""The stop-signal race with a racing diffusion as its go process (Tanis et al., 2024).

A right and a wrong accumulator race each other, and an ex-Gaussian stop process S that starts with
the chance q. With g the density of a key, and V the chance that neither accumulator has finished,
a response at x after a signal at d has

    density    (1 - go_failure) g(x) (1 - q F_S(x - d))
    CDF        (1 - go_failure) (1 - V(x) - q integral to x - d of f_S(s) (V(d + s) - V(x)) ds)
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.designs.parameters import Values
from chronofit.models.racing_diffusion import RacingDiffusion
from chronofit.models.stopping.exgaussian import CDF, DENSITY, SIGMAS, TAUS, curves
from chronofit.models.stopping.parameters import GO_TIMES, time
from chronofit.models.stopping.pause import LEAST_SPREAD_MS
from chronofit.models.stopping.stop_race import RACE, StopRace
from chronofit.tasks.interface import Start
from chronofit.tasks.stop_signal.model import Evaluator, Points
from chronofit.tasks.stop_signal.session import Session

_RACE = RacingDiffusion()
GO_RACE = (
    *(replace(item, design="~ 1", folded=True) for item in _RACE.parameters[:3]),
    time(
        "go_ter", "Go non-decision time", attainable=(0,), default=200,
        help="The time outside the race of the two keys.",
    ),
)  # fmt: skip
_GOING = tuple(item.name for item in GO_RACE)
_STOPPING = "ssrt", "stop_sigma", "stop_tau"
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


def _accumulators(values: Mapping[str, Floats]) -> list[Floats]:
    """The wrong one's threshold, drift and noise, and the right one's."""
    ones = np.ones_like(values["B"])
    return [np.array([values["B"], values["v_mean"] + x * values["v"], ones]) for x in (-0.5, 0.5)]


def _going(values: Mapping[str, Floats], time_ms: Floats, winner: int = -1) -> Floats:
    """V, or the density per ms of the wrong (0) or right (1) key. Then its derivatives."""
    seconds = (time_ms - values["go_ter"]) / 1000
    wrong, right = (
        _RACE.finishing(accumulator, seconds, np.full(len(seconds), key == winner))
        for key, accumulator in enumerate(_accumulators(values))
    )
    by_time, by_threshold, by_mean = wrong[1:4] * right[0] + wrong[0] * right[1:4]
    by_lead = (wrong[0] * right[3] - wrong[3] * right[0]) / 2
    rows = np.array([wrong[0] * right[0], by_lead, by_mean, by_threshold, -by_time / 1000])
    return rows if winner < 0 else rows / 1000


def _stop_time(values: Mapping[str, Floats]) -> tuple[Floats, Floats, Floats]:
    sigma, tau = (np.hypot(values[name], LEAST_SPREAD_MS) for name in _STOPPING[1:])
    return values["ssrt"] - tau, sigma, tau


def _stopping(values: Mapping[str, Floats], since_ms: Floats, kind: int) -> Floats:
    """The density or the CDF of S, and then its derivatives."""
    mu, sigma, tau = _stop_time(values)
    value, by_mu, by_sigma, by_tau = curves(since_ms, mu, sigma, tau)[kind : kind + 4]
    by_spreads = (
        by_sigma * values["stop_sigma"] / sigma,
        (by_tau - by_mu) * values["stop_tau"] / tau,
    )
    return np.array([value, by_mu, *by_spreads])


def _product(going: Floats, stopping: Floats) -> Floats:
    return np.concatenate([going * stopping[0], going[0] * stopping[1:]])


def _taken(values: Mapping[str, Floats], among: Mask, repeats: int = 1) -> dict[str, Floats]:
    return {name: row[among].repeat(repeats) for name, row in values.items()}


def _overtaken(values: Mapping[str, Floats], signal_ms: Floats, time_ms: Floats) -> Floats:
    """The module's integral and its derivatives, by Gauss's rule on four stretches of S."""
    mu, sigma, tau = _stop_time(values)
    top = mu + SIGMAS * sigma
    edges = [mu - SIGMAS * sigma, mu, top, top + 3 * tau, top + TAUS * tau]
    ends = np.minimum(edges, time_ms - signal_ms).T[:, :, None]
    half = np.diff(ends, axis=1) / 2
    since_ms, size = (ends[:, :-1] + half * (1 + _NODES)).ravel(), 4 * len(_NODES)
    at_nodes = _taken(values, np.ones(len(mu), dtype=bool), size)
    going = _going(at_nodes, signal_ms.repeat(size) + since_ms)
    going -= _going(values, time_ms).repeat(size, axis=1)
    terms = _product(going, _stopping(at_nodes, since_ms, DENSITY)) * (half * _WEIGHTS).ravel()
    return np.asarray(terms.reshape(len(terms), -1, size).sum(axis=2))


def _evaluate(points: Points, index: Mapping[str, int], matrix: Floats, gradient: bool) -> Floats:
    values = {name: matrix[row, points.cell] for name, row in index.items()}
    time_ms, signal_ms = points.time_ms - points.drift_ms, points.delay_ms - points.drift_ms
    going = -_going(values, time_ms) * points.cumulative
    going[0] += points.cumulative
    for key in (0, 1):
        asked = ~points.cumulative & (points.correct != 1 - key)
        going[:, asked] += _going(_taken(values, asked), time_ms[asked], key)
    stopped = np.zeros((len(going) + len(_STOPPING), len(points)))
    at, by = points.signal & ~points.cumulative, points.signal & points.cumulative
    arrived = _stopping(_taken(values, at), (time_ms - signal_ms)[at], CDF)
    stopped[:, at] = _product(going[:, at], arrived)
    stopped[:, by] = _overtaken(_taken(values, by), signal_ms[by], time_ms[by])
    started, total = 1 - values["go_failure"], (values["trigger_failure"] - 1) * stopped
    total[: len(going)] += going
    result = np.zeros((1 + len(matrix), len(points)))
    result[[0, *(1 + index[name] for name in (*_GOING, *_STOPPING))]] = started * total
    result[1 + index["trigger_failure"]] = started * stopped[0]
    result[1 + index["go_failure"]] = -total[0]
    return result if gradient else result[:1]


class RacingGo(StopRace):
    name, title, noun = "racing-diffusion", "Racing diffusion", "the racing diffusion stop model"
    of_going = (*_GOING, "go_failure")

    def __init__(self) -> None:
        super().__init__(choice_errors=True)
        self.parameters = (*GO_RACE, *RACE[len(GO_TIMES) :])

    def evaluator(self, points: Points, index: Mapping[str, int]) -> Evaluator:
        return partial(_evaluate, points, index)

    def simulate(
        self, values: Values, points: Points, random: np.random.Generator
    ) -> tuple[Floats, Mask]:
        each, size = {name: values[name][points.cell] for name in values.index}, len(points)
        wrong, right = (_RACE.draw_finishing(it, random) for it in _accumulators(each))
        go_ms = 1000 * np.minimum(wrong, right) + each["go_ter"] + points.drift_ms
        mu, sigma, tau = _stop_time(each)
        stop_ms = points.delay_ms + random.normal(mu, sigma) + random.exponential(tau)
        triggered = points.signal & (random.random(size) >= each["trigger_failure"])
        silent = (triggered & (stop_ms < go_ms)) | (random.random(size) < each["go_failure"])
        return np.where(silent, np.inf, go_ms), right < wrong

    def starts(self, data: Session) -> Sequence[Start]:
        """One accumulator with the go RTs' median and spread, and a rival that gives the errors."""
        early, low, median, high = np.quantile(data.go_ms, [0.02, 0.25, 0.5, 0.75]) / 1000
        decision, sd = median - 0.6 * early, max(high - low, 0.01) / 1.2
        drift = decision**0.5 / sd
        odds = ((data.correct == 1).sum() + 0.5) / ((data.correct == 0).sum() + 0.5)
        lead = np.log(odds) / (drift * decision)
        go = {"v": lead, "v_mean": drift - lead / 2, "B": drift * decision, "go_ter": 600 * early}
        return [{**start, **go} for start in super().starts(data)]
