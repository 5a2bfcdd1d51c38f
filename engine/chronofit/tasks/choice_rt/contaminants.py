"""Trials that do not come from the model. With shares s_k of kinds k that have densities g_k,

density = (1 - sum of s_k) * model's density + sum of s_k g_k
"""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from chronofit.core.arrays import Floats, Ints
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import GroupPrior, Parameter, Values
from chronofit.tasks.choice_rt.model import ChoiceRTModel
from chronofit.tasks.choice_rt.points import FOREVER, Points, Setup
from chronofit.tasks.choice_rt.study import Session

GUESSES_END = 0.06, 0.25
"""Guesses end at half the median, or at the nearer of these quantiles if that is outside them."""
LAPSES_START, START_IN_MEDIANS = 0.9, 3.0
"""Lapses start at this quantile, or at this many medians if that is sooner."""
LAPSES_END = 1.15
"""Times the slowest response, which counts as at most this many times the last few."""
FAR_LAPSES = 8.0
"""In medians. A short session may hold one lapse or none, so its slowest times show no range."""
TAIL = 0.03
"""The share of lapses beyond the end, with a density that falls as 1 / t^2."""
RARE = GroupPrior("probit", 0.01, 0.6, correlated=False)


class Contaminants:
    """None. A subclass has kinds that are uniform over `ranges`, unless it shapes them."""

    parameters: tuple[Parameter, ...] = ()
    delayed_starts = False
    """The last kind chooses as the model does. All others choose at random."""

    def __init__(self, session: Session, layout: Layout, far_lapses: bool) -> None:
        self.ranges = np.zeros((len(self.parameters), 2, len(layout.first)))
        """[kind, start or end, cell]"""

    def shares(self, values: Values, cell: Ints) -> tuple[Floats, Floats]:
        """[kind, each of these cells or one for all], and their derivatives, [parameter, kind]."""
        number = len(self.parameters)
        return values.matrix[len(values.matrix) - number :, :1], np.eye(number)

    def shapes(self, seconds: Floats, cell: Ints, cumulative: bool) -> Floats:
        """Each kind's density or CDF of time, [kind, point]."""
        start, end = self.ranges[:, :, cell].swapaxes(0, 1)
        if cumulative:
            return np.asarray((np.clip(seconds, start, end) - start) / (end - start))
        return np.asarray(((start <= seconds) & (seconds <= end)) / (end - start))

    def draw_times(self, kind: Ints, cell: Ints, random: np.random.Generator) -> Floats:
        start, end = self.ranges[kind, :, cell].T
        return np.asarray(start + random.random(len(cell)) * (end - start))

    def simulate(
        self,
        model: ChoiceRTModel,
        values: Values,
        cell: Ints,
        setup: Setup,
        random: np.random.Generator,
    ) -> tuple[Floats, Ints]:
        """The model's trials, of which the contaminants replace their shares."""
        seconds, choice = model.simulate(values, cell, setup, random)
        shares = self.shares(values, cell)[0]
        kind = (random.random(len(cell)) >= shares.cumsum(axis=0)).sum(axis=0)
        stray = np.flatnonzero(kind < len(shares))
        seconds[stray] = self.draw_times(kind[stray], cell[stray], random)
        blind = stray[kind[stray] < len(shares) - self.delayed_starts]
        from_last = np.searchsorted(setup.blind[:0:-1].cumsum(), random.random(len(blind)))
        choice[blind] = len(setup.blind) - 1 - from_last
        return seconds, choice


class GuessesAndLapses(Contaminants):
    """Guesses fall in a straight line from time zero to about the sixth percentile. Lapses are
    uniform from about the 90th percentile to beyond the slowest responses.

    Each range includes times at which clean data have no trials, so on such data its share stays
    at zero and does not eat the distribution's real edges. One stray time does not stretch the
    lapses' range: a thin tail beyond it takes such trials.
    """

    parameters = tuple(
        Parameter(name, title, "", 0.0, 0.45, 0.15, (0.0,), default=0.01, prior=RARE)
        for name, title in (("guesses", "Share of fast guesses"), ("lapses", "Share of lapses"))
    )

    def __init__(self, session: Session, layout: Layout, far_lapses: bool) -> None:
        super().__init__(session, layout, far_lapses)
        times = session.answered
        early, quartile, median, late = times[
            (len(times) * np.array([*GUESSES_END, 0.5, LAPSES_START])).astype(int)
        ]
        slowest = min(times[-1], LAPSES_END * times[-2 - len(times) // 250])
        self._guesses_end = min(max(median / 2, early), quartile)
        self._lapses_end = max(LAPSES_END * slowest, FAR_LAPSES * median if far_lapses else 0)
        self.ranges[0, 1] = self._guesses_end
        self.ranges[1] = [[min(late, START_IN_MEDIANS * median)], [self._lapses_end]]

    def shapes(self, seconds: Floats, cell: Ints, cumulative: bool) -> Floats:
        shapes, end = super().shapes(seconds, cell, cumulative), self._lapses_end
        early, beyond = np.minimum(seconds / self._guesses_end, 1), np.maximum(seconds, end)
        shapes[0] = early * (2 - early) if cumulative else 2 * (1 - early) / self._guesses_end
        tail = 1 - end / beyond if cumulative else (seconds > end) * end / beyond**2
        shapes[1] += TAIL * (tail - shapes[1])
        return shapes

    def draw_times(self, kind: Ints, cell: Ints, random: np.random.Generator) -> Floats:
        place, tail = random.random(len(cell)), random.random(len(cell)) < TAIL
        start, end = self.ranges[kind, :, cell].T
        lapses = np.where(tail, end / (1 - place), start + place * (end - start))
        return np.asarray(np.where(kind == 0, end * (1 - np.sqrt(place)), lapses))


class Lapses(Contaminants):
    """At any time up to the slowest response. A simulated density needs their least share."""

    parameters = (
        Parameter(
            "lapses", "Share of lapses", "", 0.001, 0.5, 0.15, (0.001,), default=0.02,
            label="Lapses", help="The share of blind guesses, at any time.", prior=RARE,
        ),
    )  # fmt: skip

    def __init__(self, session: Session, layout: Layout, far_lapses: bool) -> None:
        super().__init__(session, layout, far_lapses)
        self.ranges[0, 1] = session.seconds.max()

    def shares(self, values: Values, cell: Ints) -> tuple[Floats, Floats]:
        return values["lapses"][None, cell], np.eye(1)


class DmatMixture(Contaminants):
    """Guesses and delayed starts, both uniform over the condition's own range of times."""

    parameters = (
        Parameter("pi", "Share of diffusion trials", "", 0.1, 1.0, 0.15, (1.0,), default=0.97),
        Parameter(
            "gamma", "Share of contaminants that are guesses", "", 0.0, 1.0, 0.4, (0.0, 1.0),
            default=0.5,
        ),
    )  # fmt: skip
    delayed_starts = True

    def __init__(self, session: Session, layout: Layout, far_lapses: bool) -> None:
        super().__init__(session, layout, far_lapses)
        condition = session.conditions.of_trial
        for index in range(len(session.conditions)):
            times = session.seconds[(condition == index) & ~session.censored]
            times = times if len(times) and np.ptp(times) else session.answered
            self.ranges[:, :, condition[layout.first] == index] = [[times.min()], [times.max()]]

    def shares(self, values: Values, cell: Ints) -> tuple[Floats, Floats]:
        rest, gamma = 1 - values["pi"][0], values["gamma"][0]
        shares = np.array([[rest * gamma], [rest * (1 - gamma)]])
        return shares, np.array([[-gamma, gamma - 1], [rest, -rest]])


KINDS: Mapping[str, type[Contaminants]] = {
    "default": GuessesAndLapses,
    "lapses": Lapses,
    "dmat": DmatMixture,
    "none": Contaminants,
}


class Contaminated:
    """One of a model's functions with the contaminants mixed in, at points that stay the same."""

    def __init__(
        self,
        contaminants: Contaminants,
        points: Points,
        function: Literal["density", "cdf", "ended"],
    ) -> None:
        self._contaminants, self.points, self._function = contaminants, points, function
        self._times = contaminants.shapes(points.seconds, points.cell, function != "density")
        self._shapes = self._times
        if function != "ended":
            self._shapes = self._times * points.setup.blind[points.choice]

    def evaluate(self, model: ChoiceRTModel, values: Values, gradient: bool = False) -> Floats:
        """As the model's function gives it, in the points' sorted order."""
        result: Floats = getattr(model, self._function)(values, self.points, gradient)
        if not len(shapes := self._shapes):
            return result
        shares, jacobian = self._contaminants.shares(values, self.points.cell)
        delayed = None
        if self._contaminants.delayed_starts and self._function != "ended":
            delayed = self._times[-1] * self._chances(model, values, gradient)
            shapes = np.array([*shapes[:-1], delayed[0]])
        if gradient:
            result[-len(jacobian) :] = jacobian @ (shapes - result[0])
        of_model = slice(len(result) - len(jacobian) if gradient else 1)
        result[of_model] *= 1 - shares.sum(axis=0)
        result[0] += (shares * shapes).sum(axis=0)
        if delayed is not None:
            result[of_model][1:] += shares[-1] * delayed[of_model][1:]
        return result

    def _chances(self, model: ChoiceRTModel, values: Values, gradient: bool) -> Floats:
        """The probability of each point's outcome."""
        points = self.points
        forever = np.full(len(points.run_cell), FOREVER)
        ends = Points(forever, points.run_cell, points.run_choice, points.setup)
        return np.repeat(model.cdf(values, ends, gradient), np.diff(points.edges), axis=1)
