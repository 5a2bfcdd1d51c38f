"""Time-accuracy curves: the linear reduction and its two rivals, with a bias towards reward."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from chronofit.core.arrays import Floats, Ints
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.designs.design import Design
from chronofit.designs.parameters import Parameter
from chronofit.inference.checks import Checks, towards
from chronofit.models.lca.passage import bounded_choice
from chronofit.models.lca.reduction import (
    VARIANCE,
    Choices,
    gathered,
    lapses_design,
    reward_weight,
    spread,
)
from chronofit.tasks.coding import code
from chronofit.tasks.groups import Groups
from chronofit.tasks.timed_choice.settings import TimedSettings
from chronofit.tasks.timed_choice.task import Study, advantage_design
from chronofit.trials.table import Trials

ACCOUNTS = {"lca": "the LCA", "variability": "drift variability", "bounded": "bounded diffusion"}
BIASES = {"start": "a head start", "input": "an input", "offset": "an offset"}
FEW_DURATIONS = "A time-accuracy curve needs at least three different durations."
SOFTNESS = 0.01
"""The corner at which accumulation begins is rounded over this share of the median duration."""
_NODES, _SHARES = np.polynomial.hermite_e.hermegauss(7)


class TimedStudy(Study):
    def __init__(self, trials: Trials, settings: TimedSettings) -> None:
        self.settings, coding = (
            settings,
            code(trials, settings.upper, race=True, reads_stimulus=False),
        )
        if coding.alternatives > 2:
            raise Refusal(f"Time-accuracy curves take two alternatives, not {coding.alternatives}.")
        self.seconds, self.reward = trials.numbers("duration_ms") / 1000, trials.numbers("reward")
        stimulus, upper = np.nan_to_num(trials.numbers("stimulus")), 2 * coding.choice - 1
        self.side = np.ones(len(trials))
        """+1 where the stimulus favours the upper response, and -1 where the lower."""
        if not coding.accuracy and (stimulus < 0).any():
            agree = np.sign(stimulus) @ (upper * (coding.choice >= 0))
            self.side = np.sign(stimulus) * (1 if agree >= 0 else -1)
        self.reward = np.nan_to_num(self.reward)
        signed = (self.reward < 0).any() and (self.reward > 0).any()
        # Points won and lost are an outcome of the choice, not a cue before it.
        paid = (self.reward != 0) & (self.side != 0) & (coding.choice >= 0)
        feedback = (np.sign(self.reward) == self.side * upper)[paid].sum() >= 0.99 * paid.sum()
        self.biases: Sequence[str] = settings.biases if signed and not feedback else ()
        designs = {
            "advantage": settings.advantage or advantage_design(trials, coding),
            "ter": settings.ter,
            "start_sd": settings.start_sd or Design.parse("~ 1" if self.biases else "0"),
            "lapses": settings.lapses or lapses_design(stimulus),
        } | dict.fromkeys(("abs_lambda", "drift_sd", "bound"), settings.abs_lambda)
        if settings.abs_lambda.fixed is not None or settings.abs_lambda.rows:
            designs["drift_sd"] = designs["bound"] = Design()
        reasons = {"no duration": ~(self.seconds > 0), "neither response": coding.choice < 0}
        super().__init__(trials, coding, designs, reasons)
        self.times = Groups.along(1000 * self.seconds, self.used, Axis("Duration", "ms"), 12, 6)
        if len(self.times) < 3:
            raise Refusal(FEW_DURATIONS)
        shown = self.used & (self.side != 0)
        self.levels = Groups.along(np.abs(stimulus), shown, Axis("Stimulus"), 8, 4)

    @property
    def convention(self) -> str:
        said = "Each unit's noise is 1; times are in seconds."
        if self.biases:
            return f"{said} Reward biases are named as if {self.settings.assume} dominates."
        unused = " The reward column is not fitted: it is no signed cue to the better response."
        return said + unused * self.trials.has("reward")


class Timed(Choices):
    """Every account accumulates from `ter` to the end of the duration."""

    def __init__(self, study: TimedStudy, rows: Ints, account: str, bias: str = "") -> None:
        self.study, self.account, self.bias = study, account, bias
        self.name = "-".join(filter(None, [account, bias]))
        self.seconds, self.reward = study.seconds[rows], study.reward[rows]
        if len(np.unique(self.seconds)) < 3:
            raise Refusal(FEW_DURATIONS)
        self.tempo = tempo = float(np.median(self.seconds))
        root, rate, zero = math.sqrt(tempo), 3 / tempo, (0.0,)
        limit = {
            "lca": ("abs_lambda", "Size of lambda", "per s", 0, 20 * rate, rate, zero, not bias),
            "variability": ("drift_sd", "SD of drift", "per s", 0, 60 / root, 3 / root, zero, True),
            "bounded": ("bound", "Bound on the difference", "", 0.1 * root, 12 * root, 1.5 * root),
        }
        own = [
            Parameter("advantage", "Input advantage", "per s", scale=4 / root),
            Parameter(*limit[account]),  # type: ignore[arg-type]
            Parameter("ter", "Delay", "s", 0.0, float(self.seconds.max()), tempo / 2, zero),
            Parameter("start_sd", "SD of the start", "", 0.0, 30 * root, root, zero, spread=True),
        ]
        if bias:
            size = (2 / root if bias == "input" else root) / np.abs(study.reward).max()
            own.append(Parameter("reward_bias", f"Reward as {BIASES[bias]}", scale=size))
        super().__init__(study, rows, own)
        if len(set((study.side[rows] * (2 * self.upper - 1)).tolist()) - {0}) < 2:
            raise Refusal("Every choice is right, or every one wrong, so accuracy has no curve.")
        self.ridge = "abs_lambda" if account == "lca" else ""
        alike = np.array([self.cell, self.seconds, self.reward])
        _, self.distinct, self.twin = np.unique(alike, True, True, axis=1)
        self.seconds, self.reward = alike[1:, self.distinct]

    @property
    def title(self) -> str:
        return ACCOUNTS[self.account] + (f" with {BIASES[self.bias]}" if self.bias else "")

    def starts(self) -> Sequence[Floats]:
        root, shortest = math.sqrt(self.tempo), float(self.seconds.min())
        usual = {"abs_lambda": 2 / self.tempo, "drift_sd": 1.5 / root, "bound": 1.5 * root}
        usual["start_sd"] = root / 3
        delays = shortest / 3, min(1.2 * shortest, 0.7 * self.tempo)
        return [self.start(usual | {"ter": delay}) for delay in delays]

    def process(self, values: dict[str, Floats]) -> Floats:
        soft, settings = SOFTNESS * self.tempo, self.study.settings
        time = soft * np.logaddexp(0, (self.seconds - values["ter"]) / soft) + 1e-6 * soft
        lead, drift = settings.reward_lead / 1000, values["advantage"]
        pull = values.get("reward_bias", 0.0) * self.reward
        if self.account == "bounded":
            return self._bounded(values, pull, lead, time)
        net_leak = values.get("abs_lambda", 0.0) * (1 if settings.assume == "leak" else -1)
        whole = gathered(net_leak, 0, time, time)
        mean = drift * whole
        if self.bias:
            mean += pull * reward_weight(self.bias, net_leak, time, lead)
        sd = np.hypot(spread(net_leak, time, values["start_sd"]), values.get("drift_sd", 0) * whole)
        return np.asarray(special.ndtr(mean / sd))

    def _bounded(
        self, values: dict[str, Floats], pull: Floats, lead: float, time: Floats
    ) -> Floats:
        """An offset moves the criterion for trials that have not reached a bound."""
        start = pull * {"start": 1.0, "input": lead}.get(self.bias, 0.0)
        drift = values["advantage"] + pull * (self.bias == "input")
        criterion, sd = -pull * (self.bias == "offset"), values["start_sd"]
        fixed = self.study.designs["start_sd"].fixed == 0
        found = np.zeros(len(time))
        for node, share in [(0, 1)] if fixed else zip(_NODES, _SHARES / _SHARES.sum(), strict=True):
            given = np.array([drift, values["bound"], start + node * sd, criterion])
            v, bound, origin, middle = given / math.sqrt(VARIANCE)
            found += share * bounded_choice(v, bound, origin, middle, time)
        return found

    def curves(self, values: Floats) -> tuple[Figure, ...]:
        study, rows, chance = self.study, self.rows, self.chance(values)
        times, side = study.times, study.side[rows]

        def pair(name: str, colour: int, towards: Floats, among: Floats) -> list[Layer]:
            seen, expected = (
                times.means(rows, np.where(towards > 0, p, 1 - p), among * towards != 0)
                for p in (self.upper.astype(float), chance)
            )
            return [
                layer("dashes", f"{name}, fitted", times.x, expected, colour, legend=False),
                layer("points", name, times.x, seen, colour),
            ]

        layers: list[Layer] = []
        for index, size in enumerate(study.levels.x):
            name = f"{size:.3g}" if len(study.levels) > 1 else "Data"
            layers += pair(name, index, side, 1.0 * (study.levels.of_trial[rows] == index))
        title = f"{self.title[0].upper()}{self.title[1:]}"
        by = " by stimulus" * (len(study.levels) > 1)
        shown = f"{title}: data (dots){by}, and model"
        found = [Figure("time_accuracy", shown, times.axis, Axis("Accuracy"), tuple(layers))]
        if self.bias:
            layers = pair("Data", 0, study.reward[rows], np.ones(len(rows)))
            share = Axis("Choices of the higher reward")
            found.append(Figure("reward_bias", title, times.axis, share, tuple(layers)))
        return tuple(found)

    def table(self) -> pd.DataFrame:
        """A reward that is no cue was an outcome of the real choices."""
        return super().table().drop(columns=["reward"] * (not self.study.biases), errors="ignore")

    def checks(self, values: Floats) -> Checks:
        """Accuracy at each plotted point, and choices of the higher reward at each duration."""
        study, rows, chance = self.study, self.rows, self.chance(values)
        duration = study.times.of_trial[rows]
        point = duration * len(study.levels) + study.levels.of_trial[rows]
        counts = towards("accuracy", point, study.side[rows], self.upper, chance)
        if self.bias:
            counts |= towards("reward", duration, study.reward[rows], self.upper, chance)
        return {"the model misses the time-accuracy curves": counts}

    def warnings(self, values: Floats) -> Sequence[str]:
        side = self.study.side[self.rows]
        right, trials = side @ (2 * self.upper - 1), np.abs(side).sum()
        reasons = ["accuracy is no better than chance"] if right < 2 * math.sqrt(trials) else []
        return reasons + self.ignored(values, side)
