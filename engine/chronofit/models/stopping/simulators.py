"""Simulated selective-stopping experiments. The defaults imitate the paper's design."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from chronofit.analysis import Simulator
from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.models.stopping.processes import MINIMUM, MIXTURE, PAUSE, SHIFT, ignore_times
from chronofit.settings import setting
from chronofit.tasks.simulated import Adopter, Disturbed, Simulated
from chronofit.tasks.stop_signal.experiment import delays_of, design_of
from chronofit.tasks.stop_signal.session import GO, IGNORE, STOP
from chronofit.trials.table import TRIAL_TYPES, Trials

LONGEST_MS = 100_000
NEVER_MS = 1e12
DRIFT_TRIALS = 100
"""Slow drift loses 1/e of its autocorrelation over about this many trials."""
GO_SETTINGS = {"go_mu": "mu", "go_sigma": "sigma", "go_tau": "tau"}
"""By the fitted parameter."""
_ESTIMATED = GO_SETTINGS | {"stop_sigma": "ssrt_sd"}


def _time(default: float, label: str, help: str, low: float = 0) -> float:
    return setting(default, label, help, low=low, high=LONGEST_MS, unit="ms")


def _alpha(default: float) -> float:
    return _time(default, "Alpha", "Added to the delay to give the shift.", low=-LONGEST_MS)


def _rate(default: float, label: str, help: str) -> float:
    return setting(default, label, help, low=0, high=1)


def _ignore_delays(frame: pd.DataFrame) -> Floats:
    return frame["delay_ms"].where(frame["trial_type"] == "ignore").to_numpy()


def _by_delay(values: dict[str, float], name: str, delays: dict[str, float]) -> Floats:
    """Pops a parameter's estimate at each level of delay."""
    return np.array([values.pop(f"{name}[{level}]", np.nan) for level in delays])


class Slips(NamedTuple):
    """What goes wrong on each trial, apart from the race."""

    right_key: Mask
    later_ms: Floats
    """What the key adds to the go time."""
    held_ms: Floats
    """How late the response comes if it is halted. Infinite unless it is wrongly released."""


@dataclass(frozen=True)
class Procedure(Disturbed):
    """The trials of an experiment and the go times on them, whatever the signals do."""

    delays: tuple[float, ...] = setting(
        (83.0, 100.0, 117.0, 133.0),
        "Delays",
        "Of stop and ignore signals. A staircase starts at their mean.",
        low=0,
        high=LONGEST_MS,
        unit="ms",
    )
    staircase: float = _time(0.0, "Staircase step", "0 keeps the delays fixed.")
    stop_share: float = _rate(0.285714, "Share of stop trials", "Of all trials.")
    ignore_share: float = _rate(0.285714, "Share of ignore trials", "Of all trials.")
    go_shape: Literal["exgaussian", "wald"] = setting(
        "exgaussian",
        "Go distribution",
        "The shifted Wald has the ex-Gaussian's mean and SD.",
        captions={"exgaussian": "ex-Gaussian", "wald": "shifted Wald"},
    )
    mu: float = _time(320.0, "Go mu", "The mean of the Gaussian part of go times.", low=1)
    sigma: float = _time(40.0, "Go sigma", "The SD of their Gaussian part.", low=1)
    tau: float = _time(70.0, "Go tau", "The mean of their exponential part.")
    spread: float = _time(30.0, "Spread of people", "The SD of mu between participants.")
    drift: float = _time(0.0, "Slow drift", "The SD of slow changes in a participant's speed.")

    def __post_init__(self) -> None:
        if self.stop_share + self.ignore_share > 1 + 1e-9:
            raise Refusal("stop_share and ignore_share must not add up to more than 1.")

    def individual(self, score: float) -> Self:
        return replace(self, mu=self.mu + score * self.spread, spread=0.0)

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        known = super().truth(frame)
        if self.go_shape == "exgaussian":
            known |= {name: known[it] for name, it in _ESTIMATED.items() if it in known}
        return known

    def schedule(self, trials: int, generator: np.random.Generator) -> tuple[Ints, Floats]:
        """Each trial's type, and its delay if the delays are fixed."""
        stops = round(trials * self.stop_share)
        ignores = min(round(trials * self.ignore_share), trials - stops)
        counts = [trials - stops - ignores, stops, ignores]
        order = generator.permutation(trials)
        delay_ms = np.concatenate([np.resize(np.array(self.delays), n) for n in counts])
        return np.repeat([GO, STOP, IGNORE], counts)[order], delay_ms[order]

    def going(self, trials: int, generator: np.random.Generator) -> Floats:
        """When each response would be made. Infinite if never."""
        return _go_times(self, trials, generator)


def with_default(name: str, default: object) -> Any:
    """A setting of `Procedure`, for a subclass in which it has another default."""
    declared = Procedure.__dataclass_fields__[name].metadata["setting"]
    return field(default=default, metadata={"setting": replace(declared, default=default)})


@dataclass(frozen=True)
class Experiment(Procedure):
    """Stop trials are an independent race."""

    whole: ClassVar[tuple[str, ...]] = ("pi", "pi_slope", "shift")
    ssrt: float = _time(250.0, "SSRT", "The mean time that stopping takes.")
    ssrt_sd: float = _time(30.0, "SD of SSRT", "From trial to trial.")

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        delays, step = delays_of(trials, "ignore", settings)
        design = design_of(trials) | {"delays": tuple(delays.values())}
        return lambda values: design | cls._with_delays(values, delays, step)

    @classmethod
    def _with_delays(
        cls, values: dict[str, float], delays: dict[str, float], step: float
    ) -> dict[str, object]:
        """The settings that depend on the fit's levels of delay, and on its staircase's step."""
        return {"staircase": step}

    def slips(self, trials: int, generator: np.random.Generator) -> Slips:
        return Slips(np.ones(trials, dtype=bool), np.zeros(trials), np.full(trials, np.inf))

    def stopping(self, trials: int, generator: np.random.Generator) -> Floats:
        """How long after the signal each would be stopped."""
        return generator.normal(self.ssrt, self.ssrt_sd, trials)

    def respond(self, go_ms: Floats, delay_ms: Floats, generator: np.random.Generator) -> Floats:
        """The RT if each trial were an ignore trial."""
        return go_ms


@dataclass(frozen=True)
class Mixed(Experiment):
    pi: tuple[float, ...] | None = setting(
        None,
        "Pi",
        "The probability that the ignore signal triggers the response: one value, or one for "
        "each delay. Automatic falls from 0.8 to 0.2, or is 0.5 with a slope.",
        low=0,
        high=1,
    )
    pi_slope: float | None = setting(
        None,
        "Slope of pi",
        "The change of logit pi for each 100 ms past the mean of the delays. Automatic is -0.8 "
        "with a staircase.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pi and len(self.pi) not in (1, 1 if self.sloped else len(self.delays)):
            wanted = "with a staircase or a slope" if self.sloped else "or one for each delay"
            raise Refusal(f"Give one value of pi {wanted}, not {len(self.pi)}.")

    @property
    def sloped(self) -> bool:
        return self.staircase > 0 or self.pi_slope is not None

    @property
    def slope(self) -> float:
        return -0.8 if self.pi_slope is None else self.pi_slope

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        known = super().truth(frame) | {"pi": self.chance(_ignore_delays(frame))}
        return known | {"pi_slope": self.slope} if self.sloped else known

    @classmethod
    def _with_delays(
        cls, values: dict[str, float], delays: dict[str, float], step: float
    ) -> dict[str, object]:
        pi = _by_delay(values, "pi", delays)
        middle, slope = values.pop("pi", None), values.pop("pi_slope", None)
        if middle is None:
            return {"pi": tuple(pi)}
        return {"staircase": step, "pi": (middle,), "pi_slope": slope}

    def chance(self, delay_ms: Floats) -> Floats:
        if self.sloped:
            middle = special.logit(self.pi[0] if self.pi else 0.5)
            return special.expit(middle + self.slope * (delay_ms - np.mean(self.delays)) / 100)
        delays, order = np.array(self.delays), np.argsort(self.delays)
        pi = (
            np.broadcast_to(self.pi, len(order))[order]
            if self.pi
            else np.linspace(0.8, 0.2, len(order))
        )
        return np.interp(delay_ms, delays[order], pi)


@dataclass(frozen=True)
class Constant(Mixed):
    shift: float = _time(140.0, "Shift", "The same at every delay.")

    def respond(self, go_ms: Floats, delay_ms: Floats, generator: np.random.Generator) -> Floats:
        return ignore_times(MIXTURE, go_ms, go_ms, self.shift, self.chance(delay_ms), 0, generator)


@dataclass(frozen=True)
class Mms(Mixed):
    alpha: float = _alpha(34.0)

    def respond(self, go_ms: Floats, delay_ms: Floats, generator: np.random.Generator) -> Floats:
        shift_ms = delay_ms + self.alpha
        return ignore_times(MIXTURE, go_ms, go_ms, shift_ms, self.chance(delay_ms), 0, generator)


@dataclass(frozen=True)
class Qms(Mms):
    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        known, delay_ms = Experiment.truth(self, frame), _ignore_delays(frame)
        del known["alpha"]
        return known | {"shift": self.chance(delay_ms) * (delay_ms + self.alpha)}

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        delays = delays_of(trials, "ignore", settings)[0]
        delay_ms = np.array([*delays.values()])
        design = design_of(trials) | {"delays": tuple(delay_ms)}

        def adopt(values: dict[str, float]) -> dict[str, object]:
            _by_delay(values, "pi", delays)
            shift = _by_delay(values, "shift", delays)
            # Only their product counts, so any alpha will do that keeps pi below 1.
            alpha: Any = design.setdefault("alpha", np.max(2 * shift - delay_ms, initial=0))
            return design | {"pi": tuple(np.clip(shift / (delay_ms + alpha), 0, 1))}

        return adopt

    def respond(self, go_ms: Floats, delay_ms: Floats, generator: np.random.Generator) -> Floats:
        shift_ms = self.chance(delay_ms) * (delay_ms + self.alpha)
        return ignore_times(SHIFT, go_ms, go_ms, shift_ms, 1, 0, generator)


@dataclass(frozen=True)
class Pause(Experiment):
    q: float = setting(0.8, "Chance of a pause", "If the response is unfinished.", low=0, high=1)
    latency: float = _time(200.0, "Latency", "From the signal to the start of the pause.")
    pause: float = _time(120.0, "Pause", "How long the response is held up.")

    def respond(self, go_ms: Floats, delay_ms: Floats, generator: np.random.Generator) -> Floats:
        onset_ms = delay_ms + self.latency
        return ignore_times(PAUSE, go_ms, go_ms, self.pause, self.q, onset_ms, generator)


@dataclass(frozen=True)
class Minimum(Experiment):
    alpha: float = _alpha(0.0)

    def respond(self, go_ms: Floats, delay_ms: Floats, generator: np.random.Generator) -> Floats:
        rival_ms = generator.permutation(go_ms)
        return ignore_times(MINIMUM, go_ms, rival_ms, delay_ms + self.alpha, 1, 0, generator)


@dataclass(frozen=True)
class Race(Experiment):
    """The plain stop-signal task, with ex-Gaussian stop times."""

    staircase: float = with_default("staircase", 50.0)
    ignore_share: float = with_default("ignore_share", 0.0)
    ssrt_sd: float = _time(30.0, "Stop sigma", "The SD of the Gaussian part of stop times.")
    stop_tau: float = _time(30.0, "Stop tau", "The mean of their exponential part, within SSRT.")
    trigger_failure: float = _rate(0.05, "Trigger failures", "How often stopping never starts.")
    go_failure: float = _rate(0.0, "Go failures", "How often going never starts.")
    wrong_release: float = _rate(0.0, "Wrong releases", "How often a halted response is made.")
    hold: float = _time(150.0, "Hold", "How much later a wrongly released response comes.")
    wrong_key: float = _rate(0.0, "Wrong keys", "How often going ends in the wrong key.")
    error_shift: float = _time(
        0.0, "Slowing of wrong keys", "Negative is earlier.", low=-LONGEST_MS
    )
    whole: ClassVar[tuple[str, ...]] = ("ssrt",)

    @classmethod
    def from_fit(cls, trials: Trials, settings: Any) -> Adopter:
        design, (delays, step) = design_of(trials), delays_of(trials, "stop", None)
        design |= {"delays": tuple(delays.values()), "staircase": step, "ignore_share": 0.0}

        def adopt(values: dict[str, float]) -> dict[str, object]:
            known = {
                setting: values.pop(name) for name, setting in _ESTIMATED.items() if name in values
            }
            known |= {"spread": 0.0} if known else {"trigger_failure": 0.0}
            values.pop("stop_mu", None)
            ssrt = values.pop("ssrt")
            for name in [name for name in values if name.startswith("ssrt[")]:
                del values[name]
            return design | known | {"ssrt": ssrt}

        return adopt

    def going(self, trials: int, generator: np.random.Generator) -> Floats:
        go_ms = super().going(trials, generator)
        return np.where(generator.random(trials) < self.go_failure, np.inf, go_ms)

    def stopping(self, trials: int, generator: np.random.Generator) -> Floats:
        tail = generator.exponential(self.stop_tau, trials) - self.stop_tau
        failed = generator.random(trials) < self.trigger_failure
        return np.where(failed, NEVER_MS, super().stopping(trials, generator) + tail)

    def slips(self, trials: int, generator: np.random.Generator) -> Slips:
        if not (self.wrong_key or self.wrong_release):
            return super().slips(trials, generator)
        wrong, released = generator.random((2, trials)) < [[self.wrong_key], [self.wrong_release]]
        return Slips(~wrong, wrong * self.error_shift, np.where(released, self.hold, np.inf))


@dataclass(frozen=True)
class Ollman(Experiment):
    """Every response waits for a deadline D after the go process ends (Ollman, 1973)."""

    wait: float = _time(80.0, "Mean wait D", "How long a ready response is held back.", low=1)
    wait_sd: float = _time(30.0, "SD of the wait", "The wait has a gamma distribution.", low=1)

    def truth(self, frame: pd.DataFrame) -> dict[str, ArrayLike]:
        """The wait is part of every go time, so their shape is not that of the settings."""
        return Simulated.truth(self, frame)

    def going(self, trials: int, generator: np.random.Generator) -> Floats:
        shape = (self.wait / self.wait_sd) ** 2
        return super().going(trials, generator) + generator.gamma(shape, self.wait / shape, trials)


def draw(design: Experiment, trials: int, generator: np.random.Generator) -> pd.DataFrame:
    trial_type, delay_ms = design.schedule(trials, generator)
    go_ms, stop_ms = design.going(trials, generator), design.stopping(trials, generator)
    slips, stop = design.slips(trials, generator), trial_type == STOP
    go_ms = go_ms + slips.later_ms
    if design.staircase:
        released = np.isfinite(go_ms + slips.held_ms)
        delay_ms = _track(design, np.where(released, -np.inf, go_ms - stop_ms), stop)
    rt_ms = np.where(trial_type == IGNORE, design.respond(go_ms, delay_ms, generator), go_ms)
    rt_ms = np.where(stop & (go_ms > delay_ms + stop_ms), go_ms + slips.held_ms, rt_ms)
    return table_of(trial_type, delay_ms, rt_ms, slips.right_key)


def table_of(trial_type: Ints, delay_ms: Floats, rt_ms: Floats, right_key: Mask) -> pd.DataFrame:
    """An RT is infinite if there is no response."""
    silent = np.isinf(rt_ms)
    return pd.DataFrame(
        {
            "trial_type": np.array(TRIAL_TYPES)[trial_type],
            "delay_ms": np.where(trial_type == GO, np.nan, delay_ms),
            "rt_ms": np.where(silent, np.nan, np.maximum(rt_ms, 1).round(3)),
            "correct": np.where(trial_type == STOP, silent, right_key & ~silent).astype(int),
        }
    )


def _go_times(design: Procedure, trials: int, generator: np.random.Generator) -> Floats:
    times = generator.normal(0, design.sigma, trials) + generator.exponential(design.tau, trials)
    if design.go_shape == "wald":
        sd = np.hypot(design.sigma, design.tau)
        # A Wald mean of three SDs gives a skew of 1, as is usual for RTs.
        times = generator.wald(3 * sd, 27 * sd, trials) - 3 * sd + design.tau
    times += design.mu + generator.normal(0, design.spread)
    if design.drift:
        weights = np.exp(-0.5 * np.linspace(-4, 4, 4 * DRIFT_TRIALS + 1) ** 2)
        noise = generator.normal(0, design.drift, trials + len(weights) - 1)
        times += np.convolve(noise, weights / np.linalg.norm(weights), "valid")
    return times


def _track(design: Experiment, longest_ms: Floats, stop: Mask) -> Floats:
    """One up, one down. `longest_ms` is the longest delay at which each trial would be stopped."""
    delays = [round(float(np.mean(design.delays))) + 0.0]
    for longest in longest_ms[stop].tolist():
        step = design.staircase if delays[-1] < longest else -design.staircase
        delays.append(delays[-1] + step if delays[-1] + step >= 0 else delays[-1])
    return np.asarray(np.take(delays, np.cumsum(stop) - stop))


def _mixture(name: str, title: str, settings: type[Experiment]) -> Simulator[Any]:
    fitted_by = dict.fromkeys(("mixture", "stopping"), (name,))
    fit = f"mixture: models={name}"
    return Simulator(name, title, settings, draw, 840, fit=fit, stands_for=fitted_by)


_RACE_FITS = {"stop-race": ("exgaussian",), "ssrt": ("integration",)}
SIMULATORS: list[Simulator[Any]] = [
    replace(
        _mixture("mms", "Mixture model with shift", Mms),
        participants=14,
        example="Selective stopping",
    ),
    _mixture("qms", "Quantile mixture with shift", Qms),
    _mixture("pause", "Pause model", Pause),
    _mixture("constant", "Mixture with a constant shift", Constant),
    _mixture("minimum", "Minimum model", Minimum),
    _mixture("none", "No effect of ignore signals", Experiment),
    Simulator("stop-race", "Ex-Gaussian race", Race, draw, 840, stands_for=_RACE_FITS),
    Simulator("ollman", "Ollman's deadline model", Ollman, draw, 840, fit="ssrt"),
]
