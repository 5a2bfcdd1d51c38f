"""EZ (Wagenmakers, van der Maas and Grasman, 2007): a, v and ter from three statistics.

Cut-offs and deadlines shorten the mean and the variance. The equations are then solved for the
moments that the model has between the same limits. Its accuracy does not depend on time.
"""

from collections.abc import Callable, Hashable
from functools import partial
from math import nan

import numpy as np
from scipy import special

from chronofit.analysis import Reference
from chronofit.core.arrays import Floats, Mask
from chronofit.inference.checks import Count
from chronofit.inference.fitted import NOT_DETERMINED
from chronofit.inference.statistics import Z95
from chronofit.models.diffusion.density import predict
from chronofit.models.diffusion.model import Diffusion
from chronofit.models.diffusion.moments import FEWEST, invert, upper_share
from chronofit.results import Estimate
from chronofit.tasks.choice_rt.observations import Observations, summarise
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.cutoffs import Windows

NAMES = ("a", "v", "ter")
REFERENCE = Reference(
    "Wagenmakers et al., 2007",
    "Wagenmakers, E.-J., van der Maas, H. L. J., & Grasman, R. P. P. P. (2007). An EZ-diffusion "
    "model for response time and accuracy. *Psychonomic Bulletin & Review, 14*, 3-22. "
    "https://doi.org/10.3758/BF03194023",
)
_GRID = np.geomspace(0.05, 12, 60)
"""In mean decision times."""
_ODD = np.arange(1, 60, 2)
_SIGNS = np.resize([1, -1], len(_ODD))
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)


def _process(estimate: Floats) -> Floats:
    """The full model's seven parameters, as a column."""
    a, v, ter = estimate
    return np.array([[a], [v], [0.5], [ter], [0.0], [0.0], [0.0]])


def _moments_within(estimate: Floats, low: float, end: float) -> Floats:
    """The mean and the mean square of the times between these limits, by quadrature in log time."""
    a, v, ter = estimate
    decay = v * v / 2 + np.pi**2 / (2 * a * a)
    first = max(low - ter, min(a * a / 400, a / (20 * abs(v))))
    last = max(min(end - ter, first + a / max(abs(v), 1 / a) + 25 / decay), 1.01 * first)
    decision = first * (last / first) ** ((_NODES + 1) / 2)
    times = ter + decision
    mass = _WEIGHTS * decision * predict(_process(estimate), times, 0, v > 0, cumulative=False)
    return np.asarray(np.array([times, times**2]) @ mass / (mass.sum() or nan))


def invert_within(windows: Windows, *statistics: Floats) -> Floats:
    """As `invert`, for trials with these limits. NaN where no values give the statistics."""
    return np.array([_solve_within(windows, *row) for row in np.transpose(statistics)]).T


def _solve_within(windows: Windows, chance: Floats, mean: Floats, variance: Floats) -> Floats:
    from scipy.optimize import root

    kind, first = windows.refine(np.zeros(len(windows.low), dtype=np.int64))
    shares, limits = np.bincount(kind) / len(kind), windows.limits[:2, first].T
    whole, sd = invert(chance, mean, variance), np.sqrt(variance)

    def estimate(step: Floats) -> Floats:
        """Accuracy fixes a times v."""
        stretch = np.exp(np.clip(step[0], -3, 3))
        return np.array([whole[0] * stretch, whole[1] / stretch, whole[2] + sd * step[1]])

    def gap(step: Floats) -> Floats:
        first, second = shares @ [_moments_within(estimate(step), *ends) for ends in limits]
        return np.array([(first - mean) / sd, (second - first**2) / variance - 1])

    solution = root(gap, np.array([0.05, -0.05]), tol=1e-10)
    return estimate(solution.x) if np.abs(solution.fun).max() < 1e-7 else np.full(3, nan)


def estimates(session: Session, model: Diffusion) -> tuple[list[Estimate], dict[Hashable, Count]]:
    """For each condition, with standard errors by the delta method, and the counts that check them.

    Times are those of correct responses, as published; for two responses, those of both.
    """
    factors = np.array([model.noise, model.noise, 1])
    units = {item.name: item.unit for item in model.parameters}
    rows, observed = [], session.observed
    counts: dict[Hashable, Count] = {}
    for index, condition in enumerate(session.conditions.names):
        members = np.flatnonzero(session.conditions.of_trial == index)
        answered = members[~session.censored[members]]
        upper = session.upper[answered]
        timed = answered[upper] if session.study.accuracy else answered
        times, windows = session.seconds[timed], observed.windows
        values, errors, flags = np.full(3, nan), np.full(3, nan), [NOT_DETERMINED]
        if len(times) >= FEWEST and np.ptp(times) > 0:
            solve = (
                partial(invert_within, windows.take(timed)) if session.study.shortened else invert
            )
            values, errors = _with_errors(solve, upper, times)
        if np.isfinite(values).all():
            counts |= _counts(condition, observed.take(members), values)
            values, errors = values * factors, errors * factors
            flags = ["one response only: half a trial was moved"] if len(set(upper)) == 1 else []
            if values[2] < 0:
                flags.append("ter is negative: look for slow outliers")
        rows += [
            Estimate(
                "ez", name, value, condition, se, value - Z95 * se, value + Z95 * se,
                units[name], tuple(flags),
            )
            for name, value, se in zip(NAMES, values.tolist(), errors.tolist(), strict=True)
        ]  # fmt: skip
    return sorted(rows, key=lambda item: NAMES.index(item.parameter)), counts


def _counts(condition: str, observed: Observations, estimate: Floats) -> dict[Hashable, Count]:
    """Both responses have the same distribution of times. The commonest limits stand for all.

    With the rates r_k = v^2 / 2 + (k pi / a)^2 / 2, the chance of no decision by t is
    2 pi / a^2 cosh(a v / 2) times the sum over odd k of (-1)^((k - 1) / 2) k exp(-r_k t) / r_k.
    """
    a, v, ter = estimate
    windows, decisions = observed.windows, a / (2 * v) * np.tanh(a * v / 2) * _GRID
    rates = (v * v + (_ODD * np.pi / a) ** 2) / 2
    terms = np.exp(-np.outer(decisions, rates)) @ (_SIGNS * _ODD / rates)
    ended = np.clip(1 - 2 * np.pi / a**2 * np.cosh(a * v / 2) * terms, 0, 1)
    times, chances = ter + decisions, special.expit([[-a * v], [a * v]])
    if len(windows.times):
        kind, first = windows.refine(np.zeros(len(observed.rows), dtype=np.int64))
        windows = windows.take(first[[np.bincount(kind).argmax()]])
        times = np.union1d(times, windows.times)
        ended = np.interp(times, ter + decisions, ended)
    cdf = windows.as_kept(times, (chances * ended)[None])[0]
    return summarise(condition, observed.seconds, observed.choice, times, cdf)


def _with_errors(solve: Callable[..., Floats], upper: Mask, times: Floats) -> Floats:
    chance = upper_share(upper)
    statistics = np.array([chance, times.mean(), times.var(ddof=1)])
    covariance = np.zeros((3, 3))
    covariance[0, 0] = chance * (1 - chance) / len(upper)
    covariance[1:, 1:] = np.cov(times, (times - times.mean()) ** 2) / len(times)
    steps = np.diag([min(1e-3, chance / 9, (1 - chance) / 9), 1e-4, 1e-4 * statistics[2]])
    tried = solve(*(statistics + np.vstack([steps, -steps, np.zeros(3)])).T)
    above, below, values = tried[:, :3], tried[:, 3:6], tried[:, 6]
    jacobian = (above - below) / (2 * np.diag(steps))
    return np.array([values, np.sqrt(np.diag(jacobian @ covariance @ jacobian.T))])
