"""Simulated participant-level values, as a finished job."""

import numpy as np
import pandas as pd

import chronofit


def trials_of(values, groups=None, age=None, within=None):
    """Two trials for each of `values` [participant, cell], whose mean RT is that value."""
    people, cells = values.shape
    within = within or {"condition": [f"c{cell + 1}" for cell in range(cells)]}
    frame = pd.DataFrame({"participant": np.repeat([f"p{at + 1}" for at in range(people)], cells)})
    for name, levels in within.items() if cells > 1 else ():
        frame[name] = np.tile(levels, people)
    for name, column in {"group": groups, "age": age}.items():
        if column is not None:
            frame[name] = np.repeat(column, cells)
    frame = frame.assign(rt_ms=values.ravel()).dropna(subset="rt_ms")
    return frame.loc[frame.index.repeat(2)].assign(rt_ms=lambda it: it.rt_ms + [-1, 1] * len(frame))


def described(*given, **columns):
    frame = trials_of(*given, **columns)
    factors = [name for name in frame if name not in ("participant", "group", "age", "rt_ms")]
    design = "; ".join(f"{name}: within" for name in factors)
    return chronofit.run("describe", frame, design=design, workers=1)


def mixed_study(sizes, seed=1):
    """Groups by two doses by three loads, with unequal variances and no sphericity."""
    random = np.random.default_rng(seed)
    groups = np.repeat(["a", "b", "c"][: len(sizes)], sizes)
    people = len(groups)
    age = np.round(random.normal(40, 10, people), 1)
    noise = random.normal(size=(people, 6)) * [10, 20, 45, 15, 15, 60]
    values = 600 + random.normal(0, 50, (people, 1)) + noise + [0, 20, 40, 10, 25, 70]
    values += (groups == "b")[:, None] * np.array([30, 40, 60, 30, 50, 90]) + age[:, None]
    within = {"dose": np.repeat(["d1", "d2"], 3), "load": np.tile(["l1", "l2", "l3"], 2)}
    return np.round(values, 1), groups, age, within
