"""The model without data: a simulator, and an explorer whose sliders move its predictions."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.core.monitor import Monitor
from chronofit.models.diffusion.density import FOREVER, NAMES, predict
from chronofit.models.diffusion.simulate import draw
from chronofit.planning.simulation import Disturbed
from chronofit.results import GROUP, Finding, Section, Slider
from chronofit.settings import setting

PATHS, STEPS = 14, 400
SIDES = ("Lower response", "Upper response")

_DECLARED = {
    "a": ("Boundary a", "The distance between the boundaries, with noise s = 1.", 0.05, 50, ""),
    "v": ("Drift v", "The mean rate of evidence towards the upper boundary.", -100, 100, ""),
    "w": ("Start w", "The starting point as a share of a.", 0.005, 0.995, ""),
    "ter": ("Non-decision ter", "The mean time outside the decision.", 0, 60, "s"),
    "sv": ("Drift SD sv", "The SD of drift between trials.", 0, 50, ""),
    "sw": ("Start range sw", "The full range of starting points, as a share of a.", 0, 1, ""),
    "st": ("Time range st", "The full range of non-decision times.", 0, 60, "s"),
}
_SLIDERS = {"a": (0.3, 3.5), "v": (-5, 5), "w": (0.1, 0.9), "ter": (0.1, 0.8)}
_SLIDERS |= {"sv": (0, 3), "sw": (0, 0.9), "st": (0, 0.5)}


def _value(name: str, default: float | tuple[float, ...]) -> Any:
    label, meaning, low, high, unit = _DECLARED[name]
    more = " Give one value, or one for each condition." * isinstance(default, tuple)
    return setting(default, label, meaning + more, low=low, high=high, unit=unit)


def _widest(w: Any, ter: Any) -> tuple[Any, Any]:
    """The largest sw and st that are possible."""
    return 2 * np.minimum(w, 1 - w), 2 * ter


@dataclass(frozen=True)
class Simulation(Disturbed):
    a: tuple[float, ...] = _value("a", (1.4,))
    v: tuple[float, ...] = _value("v", (-2.5, -1.0, 1.0, 2.5))
    w: tuple[float, ...] = _value("w", (0.5,))
    ter: tuple[float, ...] = _value("ter", (0.3,))
    sv: tuple[float, ...] = _value("sv", (0.0,))
    sw: tuple[float, ...] = _value("sw", (0.0,))
    st: tuple[float, ...] = _value("st", (0.0,))
    shown: ClassVar[str] = "v"

    def __post_init__(self) -> None:
        if len({len(getattr(self, name)) for name in NAMES} - {1}) > 1:
            raise Refusal("Give each parameter one value, or one for each of the same conditions.")
        _, _, w, ter, _, sw, st = self.values
        widest = _widest(w, ter)
        if (sw >= widest[0]).any():
            raise Refusal("The starting points, w ± sw/2, must lie between 0 and 1.")
        if (st > widest[1]).any():
            raise Refusal("st may be at most twice ter, or some non-decision times are negative.")

    @property
    def values(self) -> Floats:
        return np.array(np.broadcast_arrays(*(getattr(self, name) for name in NAMES)), dtype=float)


def simulate(settings: Simulation, trials: int, random: np.random.Generator) -> pd.DataFrame:
    """Conditions take turns. Where drift differs between them, it is the `stimulus`."""
    values = settings.values
    condition = np.arange(trials) % values.shape[1]
    seconds, upper = draw(values[:, condition], random)
    columns: dict[str, Any] = {
        "rt_ms": 1000 * seconds,
        "response": pd.array(["0", "1"], dtype="str").take(upper.astype(np.int64)),
    }
    if np.ptp(values[1]):
        columns["stimulus"] = values[1, condition]
    if values.shape[1] > 1:
        names = [f"c{number + 1}" for number in range(values.shape[1])]
        columns["condition"] = pd.array(names, dtype="str").take(condition)
    return pd.DataFrame(columns, copy=False)


@dataclass(frozen=True)
class Exploration:
    a: float = _value("a", 1.4)
    v: float = _value("v", 1.0)
    w: float = _value("w", 0.5)
    ter: float = _value("ter", 0.3)
    sv: float = _value("sv", 0.8)
    sw: float = _value("sw", 0.2)
    st: float = _value("st", 0.1)


def explore(_: None, settings: Exploration, monitor: Monitor) -> None:
    monitor.publish(_section(settings))


def preview(_: None, settings: Exploration, __: Section) -> Section:
    return _section(settings)


def _section(settings: Exploration) -> Section:
    values = np.array([[getattr(settings, name)] for name in NAMES], dtype=float)
    widest = np.array(_widest(values[2], values[3])) * [[0.99], [1]]
    cut = [name for name, over in zip(NAMES[5:], values[5:] > widest, strict=True) if over[0]]
    values[5:] = np.minimum(values[5:], widest)
    sides = np.array([[False], [True]])
    wide = values[3] - values[6] / 2 + np.geomspace(1e-4, FOREVER, 800)
    cdf = predict(values, wide, 0, sides)
    chance = cdf[:, -1]
    medians = [1000 * np.interp(chance[side] / 2, cdf[side], wide) for side in (0, 1)]
    # The axis moves in steps, so that it is the curves that follow the sliders.
    end = 2.0 ** np.ceil(np.log2(max(np.interp(0.97, cdf.sum(axis=0), wide), 1.1)))
    times = np.linspace(0, end, STEPS)
    axis = Axis("Response time", "ms", span=(0, 1000 * end))

    def curves(cumulative: bool) -> tuple[Layer, ...]:
        found = predict(values, times, 0, sides, cumulative)
        return tuple(layer("line", SIDES[at], 1000 * times, found[at], 1 - at) for at in (1, 0))

    findings = [
        Finding(
            f"{chance[1]:.1%} of responses are upper.",
            f"Median times: upper {medians[1]:.0f} ms, lower {medians[0]:.0f} ms."
            if chance.min() > 1e-6
            else f"The median time is {medians[chance.argmax()]:.0f} ms.",
        )
    ]
    findings += [
        Finding(f"{name} is drawn as {values[NAMES.index(name), 0]:.3g}.", "No more is possible.")
        for name in cut
    ]
    figures = [
        Figure("density", "Densities", axis, Axis("Density", "per s"), curves(False)),
        Figure("cdf", "Defective CDFs", axis, Axis("Probability", span=(0, 1)), curves(True)),
        Figure("paths", "Sample paths", axis, Axis("Evidence"), _paths(values[:, 0], times)),
    ]
    sliders = [
        Slider(name, value, min(low, value), max(high, value))
        for name, (low, high) in _SLIDERS.items()
        for value in [getattr(settings, name)]
    ]
    return Section("Diffusion explorer", GROUP, findings, figures, sliders=sliders)


def _paths(values: Floats, times: Floats) -> tuple[Layer, ...]:
    """Always the same noise, so that each path bends as a slider moves. For the eye only."""
    a, v, w, ter, sv, sw, st = values
    random = np.random.default_rng(3)
    start, delay = random.uniform(-0.5, 0.5, (2, PATHS, 1))
    drift = v + sv * random.standard_normal((PATHS, 1))
    noise = random.standard_normal((PATHS, STEPS)) * np.sqrt(times[1])
    evidence = a * (w + sw * start) + drift * times + np.cumsum(noise, axis=1) - noise[:, :1]
    outside = (evidence <= 0) | (evidence >= a)
    ended = np.cumsum(outside, axis=1) > outside
    upper = evidence[np.arange(PATHS), np.where(outside.any(axis=1), outside.argmax(axis=1), -1)]
    x = 1000 * (times + ter + st * delay)
    y = np.where(ended, np.nan, np.clip(evidence, 0, a))
    y[:, -1] = np.nan
    drawn = ~np.roll(ended, 1, axis=1)
    drawn[:, 0] = True
    layers = [
        layer("line", SIDES[side], x[own], y[own], 1 - side, legend=False)
        for side in (1, 0)
        for own in [drawn & ((upper > a / 2) == side)[:, None]]
    ]
    return (*layers, layer("horizontal", "Boundaries", np.nan, [0, a], legend=False))
