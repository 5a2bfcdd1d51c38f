"""The design of a real stop-signal study, as the settings of a simulated one."""

from typing import Any

import numpy as np

from chronofit.tasks.stop_signal.study import DelaySettings, prepare, usable
from chronofit.trials.table import Trials

MOST_SKEW = 1.8
"""An ex-Gaussian's skew is below 2."""


def design_of(trials: Trials) -> dict[str, object]:
    """The shares of trial types, go times by their moments, and SSRT by integration."""
    rt_ms, delay_ms = trials.numbers("rt_ms"), trials.numbers("delay_ms")
    go = usable(trials, errors=True) & trials.of_type("go")
    stop = trials.of_type("stop") & np.isfinite(delay_ms)
    people = [rows for rows in trials.people.values() if go[rows].any()]
    times = [rt_ms[rows[go[rows]]] for rows in people]
    means, within = [go_ms.mean() for go_ms in times], np.concatenate([x - x.mean() for x in times])
    skew = np.clip(np.mean(within**3) / within.std() ** 3, 0, MOST_SKEW)
    tau = within.std() * (skew / 2) ** (1 / 3)
    design: dict[str, object] = {
        "stop_share": trials.of_type("stop").mean() // 1e-4 * 1e-4,
        "ignore_share": trials.of_type("ignore").mean() // 1e-4 * 1e-4,
        "mu": np.mean(means) - tau,
        "sigma": np.sqrt(within.var() - tau**2),
        "tau": tau,
        "spread": np.std(means, ddof=1) if len(means) > 1 else 0.0,
    }
    ssrts = [
        np.quantile(go_ms, np.isfinite(rt_ms[stops]).mean()) - delay_ms[stops].mean()
        for go_ms, rows in zip(times, people, strict=True)
        if len(stops := rows[stop[rows]])
    ]
    return design | ({"ssrt": np.mean(ssrts)} if ssrts else {})


def delays_of(trials: Trials, signal: str, settings: Any) -> tuple[dict[str, float], float]:
    """The mean delay of each level, and the staircase's step or 0."""
    study = prepare(trials, signal, settings if signal == "ignore" else DelaySettings())
    means = zip(study.delays.names, study.level_delays([*study.people.values()]), strict=True)
    steps = np.abs(np.diff(trials.numbers("delay_ms")[trials.of_type("stop")]))
    tracked = study.delays.staircase and (steps > 0).any()
    return {k: x for k, x in means if x == x}, float(np.median(steps[steps > 0])) if tracked else 0
