"""How the stopping simulators and analyses correspond, for studies and for simulating a fit."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chronofit.models.stopping import simulators as models
from chronofit.planning.simulation import Adopter, Bridge
from chronofit.tasks.stop_signal.study import DelaySettings, prepare, usable
from chronofit.trials.table import Trials

MOST_SKEW = 1.8
"""An ex-Gaussian's skew is below 2."""
_ESTIMATED = {"go_mu": "mu", "go_sigma": "sigma", "go_tau": "tau", "stop_sigma": "ssrt_sd"}
_SAME = ("ssrt", "stop_tau", "trigger_failure", "go_failure", "shift", "pause", "latency", "q")


def _truth(design: models.Experiment, frame: pd.DataFrame) -> dict[str, ArrayLike]:
    found = {name: getattr(design, name) for name in (*_SAME, "alpha") if hasattr(design, name)}
    if design.go_shape == "exgaussian" and not isinstance(design, models.Ollman):
        found |= {name: getattr(design, own) for name, own in _ESTIMATED.items()}
    if isinstance(design, models.Mixed):
        delay_ms = frame["delay_ms"].where(frame["trial_type"] == "ignore").to_numpy()
        if isinstance(design, models.Qms):
            found["shift"] = design.chance(delay_ms) * (delay_ms + found.pop("alpha"))
        else:
            found["pi"] = design.chance(delay_ms)
            found |= {"pi_slope": design.slope} if design.sloped else {}
    return found


def _design(trials: Trials) -> dict[str, object]:
    """The shares of trial types, go times by their moments, and SSRT by integration."""
    rt_ms, delay_ms = trials.numbers("rt_ms"), trials.numbers("delay_ms")
    go = usable(trials, errors=True) & trials.of_type("go")
    stop = trials.of_type("stop") & np.isfinite(delay_ms)
    people = [rows for rows in trials.people.values() if go[rows].any()]
    times = [rt_ms[rows[go[rows]]] for rows in people]
    means, within = [own.mean() for own in times], np.concatenate([x - x.mean() for x in times])
    skew = np.clip(np.mean(within**3) / within.std() ** 3, 0, MOST_SKEW)
    tau = within.std() * (skew / 2) ** (1 / 3)
    found: dict[str, object] = {
        "stop_share": trials.of_type("stop").mean() // 1e-4 * 1e-4,
        "ignore_share": trials.of_type("ignore").mean() // 1e-4 * 1e-4,
        "mu": np.mean(means) - tau,
        "sigma": np.sqrt(within.var() - tau**2),
        "tau": tau,
        "spread": np.std(means, ddof=1) if len(means) > 1 else 0.0,
    }
    ssrts = [
        np.quantile(own, np.isfinite(rt_ms[stops]).mean()) - delay_ms[stops].mean()
        for own, rows in zip(times, people, strict=True)
        if len(stops := rows[stop[rows]])
    ]
    return found | ({"ssrt": np.mean(ssrts)} if ssrts else {})


def _delays(trials: Trials, signal: str, settings: Any) -> tuple[dict[str, float], float]:
    """The mean delay of each level, and the staircase's step or 0."""
    study = prepare(trials, signal, settings if signal == "ignore" else DelaySettings())
    means = zip(study.delays.names, study.level_delays([*study.people.values()]), strict=True)
    steps = np.abs(np.diff(trials.numbers("delay_ms")[trials.of_type("stop")]))
    tracked = study.delays.staircase and (steps > 0).any()
    return {k: x for k, x in means if x == x}, float(np.median(steps[steps > 0])) if tracked else 0


def _adopt_mixture(model: str, trials: Trials, settings: Any) -> Adopter:
    design, (delays, step) = _design(trials), _delays(trials, "ignore", settings)
    design["delays"], reach = tuple(delays.values()), np.array([*delays.values()])

    def adopt(values: dict[str, float]) -> dict[str, object]:
        pi, shift = (
            np.array([values.pop(f"{name}[{level}]", np.nan) for level in delays])
            for name in ("pi", "shift")
        )
        middle, slope = values.pop("pi", None), values.pop("pi_slope", None)
        if model == "qms":
            # Only their product counts, so any alpha will do that keeps pi below 1.
            alpha: Any = design.setdefault("alpha", np.max(2 * shift - reach, initial=0))
            return design | {"pi": tuple(np.clip(shift / (reach + alpha), 0, 1))}
        if model not in ("mms", "constant"):
            return design | {"staircase": step}
        if middle is None:
            return design | {"pi": tuple(pi)}
        return design | {"staircase": step, "pi": (middle,), "pi_slope": slope}

    return adopt


def _adopt_race(trials: Trials, _: object) -> Adopter:
    design, (delays, step) = _design(trials), _delays(trials, "stop", None)
    design |= {"delays": tuple(delays.values()), "staircase": step, "ignore_share": 0.0}

    def adopt(values: dict[str, float]) -> dict[str, object]:
        found = {own: values.pop(name) for name, own in _ESTIMATED.items() if name in values}
        found |= {"spread": 0.0} if found else {"trigger_failure": 0.0}
        values.pop("stop_mu", None)
        ssrt = values.pop("ssrt")
        for name in [name for name in values if name.startswith("ssrt[")]:
            del values[name]
        return design | found | {"ssrt": ssrt}

    return adopt


BRIDGES = {
    name: Bridge(
        f"mixture: models={name}",
        _truth,
        adopt=partial(_adopt_mixture, name),
        sources=("mixture", "stopping"),
        models=(name,),
        whole=("pi", "pi_slope", "shift"),
    )
    for name in ("mms", "qms", "pause", "constant", "minimum", "none")
} | {
    "stop-race": Bridge(
        "stop-race",
        _truth,
        adopt=_adopt_race,
        sources=("stop-race", "ssrt"),
        models=("exgaussian", "integration"),
        whole=("ssrt",),
    ),
    "ollman": Bridge("ssrt", _truth),
}
