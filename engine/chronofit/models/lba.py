"""The linear ballistic accumulator (Brown & Heathcote, 2008), for two or more responses.

Each accumulator starts at a point that is uniform on (0, A) and rises in a straight line to the
threshold A + B. Its drift is normal with mean v and SD s, and is cut at zero.

At decision time t, let u run uniformly from z1 = (B - t v) / (t s) to z2 = (A + B - t v) / (t s).
With m = v / s, and phi and Phi the normal density and CDF, a finishing time has

    density    f = E[(m + u) phi(u)] / (t Phi(m))
    survival   S = (E[Phi(u)] - Phi(-m)) / Phi(m)

Both stay the same if A, B, v and s are multiplied alike, and they stretch in time if A and B are.
That gives the derivatives by s and t from those by A, B and v.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from chronofit.analysis import Reference
from chronofit.core.arrays import Floats, Mask
from chronofit.core.jit import vector_kernel
from chronofit.core.vector_math import exp, scaled_tail
from chronofit.designs.parameters import GroupPrior, Parameter, Values
from chronofit.inference.penalty import Prior
from chronofit.inference.shrinkage import Spread
from chronofit.tasks.choice_rt.model import Restart
from chronofit.tasks.choice_rt.points import Setup
from chronofit.tasks.choice_rt.race import Race
from chronofit.tasks.choice_rt.study import Session
from chronofit.tasks.interface import Start

LEAST = 1e-5
"""A, B and t are at least this, so that means over u exist."""
LOWEST_M = -25.0
PEAK = 0.3989422804014327
"""phi(0)"""


class LBA(Race):
    name, title, noun = "lba", "Linear ballistic accumulator", "the linear ballistic accumulator"
    summary = "Splits times and responses, two or more, into drifts, caution and non-decision time."
    reference = Reference(
        "Brown & Heathcote, 2008",
        "Brown, S. D., & Heathcote, A. (2008). The simplest complete model of choice response "
        "time: Linear ballistic accumulation. *Cognitive Psychology, 57*, 153-178. "
        "https://doi.org/10.1016/j.cogpsych.2007.12.002",
    )
    convention = "Drifts are cut at zero, and have an SD of 1 apart from sv"
    parameters = (
        Parameter(
            "v", "Drift difference", "per s", -50, 50, 2.0, default=2.0, design=None, folded=False,
            label="Drift difference v",
            help="The correct or upper response's drift minus another's: the quality of evidence.",
        ),
        Parameter(
            "v_mean", "Mean drift", "per s", -10, 50, 2.0, default=2.0, folded=False,
            label="Mean drift v_mean", help="Over all accumulators: the quantity of evidence.",
        ),
        Parameter(
            "B", "Threshold above the highest start", "", 0.01, 100, 1.0, default=1.0,
            time_power=1, folded=False,
            label="Threshold B", help="From the top of the range of starts: caution.",
        ),
        Parameter(
            "ter", "Non-decision time", "s", 0.0, 60, 0.15, (0.0,), default=0.2, time_power=1,
            folded=False, label="Non-decision ter", help="The time outside the decision.",
            prior=GroupPrior("log", 0.2, 0.5),
        ),
        Parameter(
            "A", "Range of starting points", "", 0.0, 100, 1.0, (0.0,), default=0.8, time_power=1,
            design=None, label="Start range A", help="Starts are uniform from 0 to A.",
            prior=GroupPrior("log", 0.8, 0.5, correlated=False),
        ),
        Parameter(
            "sv", "SD of the correct response's drift", "per s", 0.05, 10, 0.7, default=1.0,
            design="1", label="Drift SD sv",
            help="Of the correct or upper response's drift. Every other SD is 1.",
        ),
        Parameter(
            "bias", "Bias", "", -50, 50, 0.5, time_power=1, design=None, label="Bias",
            help="How much lower the upper response's threshold is. By default 0 for accuracy.",
        ),
    )  # fmt: skip
    per_response = ("v", "bias")
    ridge = "ter"
    positive = {1: "every threshold must lie above every start"}
    spreads = {"A": Spread(0.8, 1.0, 0.25)}
    example = {"v": (1.0, 2.5)}

    def held(self, accuracy: bool) -> Mapping[str, float]:
        return {"bias": 0.0} if accuracy else {}

    def priors(self, typical: Mapping[str, float]) -> Mapping[str, Prior]:
        """With few trials, B or ter would often shrink to nothing and the other take its place.

        They get no centre, which would pass a real difference in one of them on to the other.
        """
        drifts = {"v": Prior(0.0, 1.0, 2.0), "v_mean": Prior(1.2, 1.0)}
        return drifts | dict.fromkeys(("B", "ter"), Prior(barrier=0.5))

    def accumulators(self, values: Values, setup: Setup) -> Floats:
        own = np.ones((4, setup.alternatives, values.matrix.shape[1]))
        own[0] = values["A"]
        own[1] = values["B"] - setup.leads(values, "bias")
        own[2] = values["v_mean"] + setup.leads(values, "v")
        own[3, -1] = values["sv"]
        return own

    def finishing(self, own: Floats, time: Floats, wins: Mask) -> Floats:
        return _finishing(own, time, wins)

    def draw_finishing(self, own: Floats, random: np.random.Generator) -> Floats:
        a, b, v, s = own
        drift = v - s * special.ndtri(special.ndtr(v / s) * (1 - random.random(len(v))))
        return np.asarray((b + a * random.random(len(v))) / np.maximum(drift, LEAST))

    def starts(self, data: Session) -> Sequence[Start]:
        """Drifts that give each condition's accuracy, and a threshold that gives its median."""
        condition, (ter, decision) = data.conditions.of_trial, data.rough_times
        share = (np.bincount(condition, data.upper) + 0.5) / (np.bincount(condition) + 1)
        chance = 1 / data.study.coding.alternatives
        v = 1.7 * (special.ndtri(share) - special.ndtri(chance))[condition]
        ter, decision = 0.7 * ter, decision + 0.3 * ter
        distance = decision * (2.3 + np.abs(v) / 2)
        leads = {f"v_{response}": 0.0 for response in data.study.coding.outcomes}
        return [{"v": v, **leads, "B": 0.75 * distance, "A": 0.5 * distance, "ter": ter}]

    def restarts(self, values: Values, data: Session, guesses: float | None) -> Sequence[Restart]:
        """The fastest trials may be guesses before a steep rise, or the start of a gentle one."""
        if guesses is None:
            return ()
        b, a, ter = values["B"], values["A"], values["ter"]
        fastest_drift = np.maximum(values["v_mean"], 0) + 3
        steep = values.changed(B=b / 2, A=a + b / 4, ter=ter + 0.8 * b / fastest_drift)
        gentle = values.changed(B=1.6 * b, v_mean=values["v_mean"] + 0.3, ter=ter / 2)
        return [Restart(steep, 2 + len(data.answered) // 100), Restart(gentle)]


@vector_kernel
def _normal(z: float) -> tuple[float, float]:
    """phi(z), and the mass beyond |z|, which keeps its precision far out."""
    height = exp(-z * z / 2)
    return PEAK * height, height * scaled_tail(abs(z))


@vector_kernel
def _finishing(own: Floats, time: Floats, wins: Mask) -> Floats:
    """f where `wins` and S elsewhere, and then its derivatives by t, A, B, v and s."""
    out = np.empty((6, len(time)))
    for i in range(len(time)):
        a, b, s, t = max(own[0, i], LEAST), max(own[1, i], LEAST), own[3, i], max(time[i], LEAST)
        m, width = max(own[2, i] / s, LOWEST_M), a / (t * s)
        z1 = b / (t * s) - m
        z2 = z1 + width
        (phi1, tail1), (phi2, tail2), (phi_m, tail_m) = _normal(z1), _normal(z2), _normal(m)
        # Phi(z) is a step at 0 plus a signed tail. A tail may be far too small to add to 1.
        rest1, rest2 = -tail1 if z1 > 0 else tail1, -tail2 if z2 > 0 else tail2
        straddles = z1 <= 0 < z2
        moment0 = (1 + rest2 - rest1 if straddles else rest2 - rest1) / width
        moment1 = (phi1 - phi2) / width
        moment2 = moment0 + (z1 * phi1 - z2 * phi2) / width
        tails = (phi2 + z2 * rest2 - (phi1 + z1 * rest1)) / width
        below = max(z2, 0.0) / width + tails if z1 <= 0 else 1 + tails
        above = -tails if z1 > 0 else 1 - below
        kept = 1 - tail_m if m > 0 else tail_m
        density = (m * moment0 + moment1) / t
        edge1, edge2 = phi1 * (m + z1) / t, phi2 * (m + z2) / t
        if wins[i]:
            value, by_a, by_b = density, (edge2 - density) / a, (edge2 - edge1) / a
            by_v = ((m * moment1 + moment2) / t - density * phi_m / kept) / s
        else:
            value = below - tail_m if m > 0 else kept - above
            by_a = (rest2 - tails - z1 / width if straddles else rest2 - tails) / a
            by_b = moment0 * width / a
            by_v = (above * phi_m / kept - moment0) / s
        stretch = a * by_a + b * by_b
        out[0, i] = value / kept
        out[1, i] = -(stretch + (value if wins[i] else 0.0)) / (t * kept)
        out[2, i], out[3, i], out[4, i] = by_a / kept, by_b / kept, by_v / kept
        out[5, i] = -(stretch / s + m * by_v) / kept
    return out
