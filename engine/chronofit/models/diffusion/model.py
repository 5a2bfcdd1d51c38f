"""The diffusion model (Ratcliff, 1978), with variable drift, start and non-decision time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import hypot, sqrt
from operator import mul

import numpy as np

from chronofit.analysis import Reference
from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Figure
from chronofit.designs.parameters import Constraint, Derived, GroupPrior, Parameter, Values
from chronofit.inference.penalty import Prior
from chronofit.inference.shrinkage import Spread
from chronofit.models.diffusion import moments, without_gradient
from chronofit.models.diffusion.density import evaluate
from chronofit.models.diffusion.paths import paths_figure
from chronofit.models.diffusion.simulate import draw
from chronofit.tasks.choice_rt.model import ChoiceRTModel, Restart
from chronofit.tasks.choice_rt.points import Points, Setup
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.choice_rt.tabulated import NO_NEGATIVE_TER
from chronofit.tasks.interface import Start

PARAMETERS = (
    Parameter(
        "a", "Boundary separation", "s = 1", 0.05, 50, 1.0, default=1.4, time_power=0.5,
        folded=False, label="Boundary a", help="The distance between the boundaries: caution.",
        prior=GroupPrior("log", 1.5),
    ),
    Parameter(
        "v", "Drift rate", "s = 1", -100, 100, 3.0, default=1.0, time_power=-0.5, design=None,
        folded=False, label="Drift v",
        help="The rate of evidence for the upper boundary. A fit lets it follow any stimulus.",
        prior=GroupPrior("identity", 0.0, 2.0, effect=0.5),
    ),
    Parameter(
        "w", "Starting point, as a share of a", "", 0.005, 0.995, 0.25, default=0.5, design=None,
        label="Start w", help="z / a. A fit of accuracy holds it at 0.5 by default.",
        prior=GroupPrior("probit", 0.5),
    ),
    Parameter(
        "ter", "Non-decision time", "s", 0.0, 60.0, 0.15, default=0.3, time_power=1, folded=False,
        label="Non-decision ter", help="The mean time outside the decision, in seconds.",
        prior=GroupPrior("log", 0.3),
    ),
    Parameter(
        "sv", "SD of drift", "s = 1", 0.0, 50, 1.5, (0.0,), True, default=0.8, time_power=-0.5,
        design=None, label="Drift SD sv", help="How drift varies between trials (eta).",
        prior=GroupPrior("log", 1.0, 0.7, correlated=False),
    ),
    Parameter(
        "sw", "Range of starting points, as a share of a", "", 0.0, 1.0, 0.35, (0.0,), True,
        default=0.2, design=None, label="Start range sw", help="The full range: sz / a.",
        prior=GroupPrior("probit", 0.3085, 0.7, correlated=False),
    ),
    Parameter(
        "st", "Range of non-decision times", "s", 0.0, 60.0, 0.2, (0.0,), True, default=0.1,
        time_power=1, design=None, label="Time range st", help="The full range, in seconds.",
        prior=GroupPrior("log", 0.15, 0.7, correlated=False),
    ),
)  # fmt: skip
SCALED = ("a", "v", "sv")
"""These are in proportion to the noise."""
CLEARANCE = 0.002
"""Between the range of starting points and a boundary, as a share of a."""
_INSIDE = "the starting points must lie between the boundaries"
SHARP = 0.7
"""From this share of its widest possible value on, sw leaves the likelihood with several peaks."""
OTHER_EDGES = (0.97, 1.5, 0.88), (0.75, 1.5, 1.0), (0.97, 0.5, 1.12)
"""Further starts there: that share, and factors for st and the earliest non-decision time."""
DRIFT_PRIOR = Prior(width=0.3, freedom=2.0)
"""Maximum likelihood overstates a drift by about three times its squared relative error, 9% at 40
trials. A prior that falls as v^-3 takes that away. It widens with sv, under which v's error grows
and its bias does not."""


def _widest_sw(values: Values) -> Floats:
    return np.asarray(2 * np.minimum(values["w"], 1 - values["w"]))


def _scaled(parameter: Parameter, noise: float) -> Parameter:
    low, high, scale = (noise * x for x in (parameter.low, parameter.high, parameter.scale))
    prior = parameter.group_prior.times(noise)
    return replace(parameter, unit=f"s = {noise:g}", low=low, high=high, scale=scale, prior=prior)


class Diffusion(ChoiceRTModel):
    name, title, noun = "diffusion", "Diffusion model", "the diffusion model"
    summary = (
        "Splits two-choice times and responses into drift, caution, bias and non-decision time."
    )
    reference = Reference(
        "Ratcliff & Tuerlinckx, 2002",
        "Ratcliff, R., & Tuerlinckx, F. (2002). Estimating parameters of the diffusion model: "
        "Approaches to dealing with contaminant reaction times and parameter variability. "
        "*Psychonomic Bulletin & Review, 9*, 438-481. https://doi.org/10.3758/BF03196302",
    )
    constraints = (
        Constraint({"w": 1, "sw": -0.5}, CLEARANCE, _INSIDE),
        Constraint({"w": -1, "sw": -0.5}, CLEARANCE - 1, _INSIDE),
        NO_NEGATIVE_TER,
    )
    ridge = "sw"
    differentiable = True
    batched = True
    spreads = {
        "sv": Spread(0.45, 0.5, 0.13),
        "sw": Spread(0.3, 1.2, 0.2),
        "st": Spread(0.5, 0.8, 0.2),
    }
    example = {"v": (-2.5, -1.0, 1.0, 2.5), "sv": (0.0,), "sw": (0.0,), "st": (0.0,)}

    def __init__(self, noise: float = 1.0) -> None:
        self.noise, self.convention = noise, f"Noise s = {noise:g}"
        self.parameters = [_scaled(it, noise) if it.name in SCALED else it for it in PARAMETERS]
        self._units = np.array([[noise if item.name in SCALED else 1] for item in PARAMETERS])

    def _standard(self, values: Values) -> Floats:
        """The seven parameters, with s = 1."""
        process = values.matrix[: len(PARAMETERS)]
        return process if self.noise == 1 else process / self._units

    def _evaluate(self, values: Values, points: Points, gradient: bool, cumulative: bool) -> Floats:
        if not gradient:
            return without_gradient.value(self._standard(values), points, cumulative)
        result = evaluate(self._standard(values), points, cumulative, len(values.matrix))
        if self.noise != 1:
            result[1 : 1 + len(PARAMETERS)] /= self._units
        return result

    def density(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        return self._evaluate(values, points, gradient, cumulative=False)

    def cdf(self, values: Values, points: Points, gradient: bool = False) -> Floats:
        return self._evaluate(values, points, gradient, cumulative=True)

    def simulate(
        self, values: Values, cell: Ints, setup: Setup, random: np.random.Generator
    ) -> tuple[Floats, Ints]:
        seconds, upper = draw(self._standard(values)[:, cell], random)
        return seconds, upper.astype(np.int64)

    def derived(self, parameters: Sequence[Parameter]) -> Sequence[Derived]:
        """DMAT's z and sz, with its noise."""
        if self.noise == 1:
            return ()
        like_a = replace(parameters[0], low=0.0, attainable=(0.0,))
        z = replace(like_a, name="z", title="Starting point")
        sz = replace(like_a, name="sz", title="Range of starting points", spread=True)
        return Derived(z, ("a", "w"), mul), Derived(sz, ("a", "sw"), mul)

    def held(self, accuracy: bool) -> Mapping[str, float]:
        return {"w": 0.5} if accuracy else {}

    def priors(self, typical: Mapping[str, float]) -> Mapping[str, Prior]:
        return {"v": DRIFT_PRIOR._replace(width=hypot(DRIFT_PRIOR.width, typical.get("sv", 0)))}

    def illustrations(self, values: Values, times: Floats) -> Sequence[Figure]:
        return [paths_figure(values.matrix[:, 0], times)]

    def starts(self, data: Session) -> Sequence[Start]:
        """EZ in each condition, with little variability and with much."""
        answered, condition, rough = ~data.censored, data.conditions.of_trial, []
        for index in range(len(data.conditions)):
            trials = answered & (condition == index)
            trials = trials if trials.sum() >= moments.FEWEST else answered
            rough.append(moments.rough(data.seconds[trials], data.upper[trials]))
        a, v, ter = np.transpose(rough)[:, condition]
        early, s = data.answered[len(data.answered) // 10], self.noise
        ter, pace = np.clip(ter, 0.5 * early, 0.95 * early), 1 / sqrt(max(early, 0.5))
        return [
            {"a": s * a, "v": s * gain * v, "ter": ter, "sv": s * sv * pace, "sw": sw, "st": st}
            for gain, sv, sw in ((1.1, 0.5, 0.2), (1.5, 1.2, 0.6))
            for st in [0.35 * ter]
        ]

    def restarts(self, values: Values, data: Session, guesses: float | None) -> Sequence[Restart]:
        """The fastest trials may be the process's or guesses, and each reading has a maximum.

        Starts near a boundary sharpen the density's edges, and single trials then make more.
        """
        ter, st, widest = values["ter"], values["st"], _widest_sw(values)
        sharp = data.study.designs["sw"].fixed is None and (values["sw"] > SHARP * widest).any()
        starts = []
        if guesses is not None:
            if guesses > 1e-6:
                starts.append(Restart(values.changed(st=1.25 * st, ter=ter - 0.125 * st)))
            starts.append(self._giving_up(values, data, 2, 0.3))
            if sharp:
                starts.append(Restart(values.changed(st=0.5 * st, ter=ter + 0.1 * st)))
                starts.append(self._giving_up(values, data, 4, 0.95))
        for sw, stretch, shift in OTHER_EDGES if sharp else ():
            middle = shift * (ter - st / 2) + stretch * st / 2
            starts.append(Restart(values.changed(sw=sw * widest, st=stretch * st, ter=middle)))
        return starts

    def _giving_up(self, values: Values, data: Session, fastest: int, widening: float) -> Restart:
        """With so many more fast times left to the guesses, and sw this share nearer its limit."""
        earliest, times = (
            (values["ter"] - values["st"] / 2).min(),
            np.unique(data.answered.round(3)),
        )
        place = min(np.searchsorted(times, earliest, "right") + fastest - 1, len(times) - 1)
        start = values.changed(
            a=1.05 * values["a"],
            v=1.05 * values["v"],
            ter=values["ter"] + times[place] + 0.002 - earliest,
            sv=1.3 * values["sv"] + 0.2 * self.parameters_for(data)[values.index["sv"]].scale,
            sw=values["sw"] + widening * (_widest_sw(values) - values["sw"]),
        )
        return Restart(start, fastest)
