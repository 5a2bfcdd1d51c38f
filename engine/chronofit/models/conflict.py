"""The diffusion model for conflict tasks (Ulrich, Schröter, Leuthold & Birngruber, 2015).

A controlled process drifts towards the correct response at the rate v. The irrelevant feature adds
a pulse of activation, which peaks at the height `amplitude` at time tau:

    pulse(t) = c amplitude (t / tau) exp(1 - t / tau)
    drift(t) = v + c amplitude exp(1 - t / tau) (1 - t / tau) / tau

where c is 1 on congruent, -1 on incongruent and 0 on neutral trials. The start is a symmetric beta
distribution between the boundaries, and the non-decision time is normal.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from chronofit.analysis import Reference
from chronofit.core.arrays import Floats
from chronofit.designs.parameters import Constraint, Parameter, Values
from chronofit.inference.penalty import Prior
from chronofit.inference.shrinkage import Spread
from chronofit.models.diffusion import moments
from chronofit.models.diffusion.model import PARAMETERS
from chronofit.models.first_passage import ORDERS
from chronofit.models.solved import Process, Solved
from chronofit.tasks.choice_rt.points import Setup
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.interface import Start

UNIFORM = 12**-0.5
"""The SD of a start that may be anywhere between the boundaries, as a share of a."""
_A, _V, _W, _TER = PARAMETERS[:4]


@dataclass(frozen=True, kw_only=True)
class Pulsed(Process):
    """`height` has the trial's sign, and `variance` is the start's, in units of the bound."""

    height: Floats
    tau: Floats
    variance: Floats

    def coefficients(self, time: Floats) -> tuple[Floats, Floats, Floats]:
        before_peak = 1 - time / self.tau
        drift = self.drift + self.height / self.tau * np.exp(before_peak) * before_peak
        return self.bound, drift / self.bound, np.zeros(1)

    def start(self) -> Floats:
        """A symmetric beta's odd moments are zero, and each even one follows from the last."""
        order, variance = np.arange(0, ORDERS - 2, 2)[:, None, None], self.variance
        ratios = (order + 1) / (order + 2) * ((order + 3) * variance - 1) / (order * variance + 1)
        start = np.zeros((ORDERS, 1, *variance.shape))
        start[0], start[2::2, 0] = 1, ratios.cumprod(axis=0)
        return start

    def least_drift(self) -> Floats:
        return np.asarray(np.abs(self.drift) / (1.2 + np.abs(self.height) / self.bound))


class Conflict(Solved):
    name, title = "conflict", "Conflict model (DMC)"
    noun = "the diffusion model for conflict tasks"
    summary = "For flanker, Simon and Stroop tasks: how strong the distraction is, and how early."
    reference = Reference(
        "Ulrich, Schröter, Leuthold & Birngruber, 2015",
        "Ulrich, R., Schröter, H., Leuthold, H., & Birngruber, T. (2015). Automatic and controlled "
        "stimulus processing in conflict tasks: Superimposed diffusion processes and delta "
        "functions. *Cognitive Psychology, 78*, 148-174. "
        "https://doi.org/10.1016/j.cogpsych.2015.02.005",
    )
    convention = "Noise s = 1"
    parameters = (
        replace(_A, default=0.9, scale=0.6),
        replace(
            _V, title="Controlled drift", default=4.5,
            help="The rate of evidence from the relevant feature.",
        ),
        Parameter(
            "amplitude", "Peak of the automatic activation", "s = 1", -5, 5, 0.2, widest=8.0,
            default=0.16, time_power=0.5, folded=False, label="Amplitude",
            help="How far the irrelevant feature moves the evidence, at most.",
        ),
        Parameter(
            "tau", "Time of the peak", "s", 0.005, 3.0, 0.1, widest=4.5, default=0.1, time_power=1,
            folded=False, label="Peak time tau",
            help="When the automatic activation peaks. An early peak makes the delta plot fall.",
        ),
        replace(_TER, default=0.33),
        Parameter(
            "sd_ter", "SD of non-decision time", "s", 0.0, 20.0, 0.06, (0.0,), True, default=0.035,
            time_power=1, design=None, label="Time SD sd_ter", help="Of a normal distribution.",
        ),
        Parameter(
            "sd_start", "SD of the starting point, as a share of a", "", 0.0, UNIFORM, 0.15,
            (0.0, UNIFORM), True, default=0.18, design=None, label="Start SD sd_start",
            help="Of a beta distribution, whose shape is (1 / (4 sd_start^2) - 1) / 2.",
        ),
    )  # fmt: skip
    constraints = (
        Constraint({"ter": 1, "sd_ter": -2.5}, 0.0, "non-decision times must not be negative"),
    )
    spreads = {
        "sd_ter": Spread(0.6, 0.8, 0.25),
        "sd_start": Spread(1.0, 1.5, 0.3),
    }

    def process(self, values: Values, setup: Setup) -> Pulsed:
        return Pulsed(
            values["a"] / 2,
            values["v"],
            height=values["amplitude"] * setup.congruence,
            tau=values["tau"],
            variance=4 * values["sd_start"] ** 2,
        )

    def priors(self, typical: Mapping[str, float]) -> Mapping[str, Prior]:
        """A late and high pulse is much like a constant drift, so tau could grow without end.

        The prior is all but flat where tasks differ. One that drew tau towards the study's value
        would turn a real difference in tau into a false one in the amplitude.
        """
        return {"tau": Prior(1.0, 2.0, 1.0)}

    def starts(self, data: Session) -> Sequence[Start]:
        """EZ over all trials, with an early pulse and with a late one."""
        answered = ~data.censored
        a, v, ter = moments.rough(data.seconds[answered], data.upper[answered])
        early = data.answered[len(data.answered) // 10]
        ter = float(np.clip(ter, 0.6 * early, 0.95 * early))
        start = {"a": a, "v": 1.2 * v, "amplitude": 0.1 * a, "ter": ter, "sd_ter": 0.1 * ter}
        return [start | {"tau": share * early, "sd_start": 0.12} for share in (0.1, 0.4)]
