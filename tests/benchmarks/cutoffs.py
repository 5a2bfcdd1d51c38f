"""False effects from a cut-off, in simulated studies in which only drift differs by condition.

python -m tests.benchmarks.cutoffs [STUDIES] [CASE,...] [PEOPLE] [TRIALS]

People are fitted once, and each study draws its own from them. The false effects are those of a
or the threshold, and of ter, by a paired t test at 5%. Since the studies share people,
the mean difference is given too, in SDs of a person's difference, with its standard error.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

import chronofit
from chronofit.models.diffusion.simulate import draw

GROUP = 16
BY = "~ 0 + cond"
DIFFUSION = {"a": BY, "v": BY, "ter": BY}
LBA = {"B": BY, "v": BY, "ter": BY}
SIMPLE = {"sv": 0, "sw": 0, "st": 0}
CASES = {
    "default": ("diffusion", DIFFUSION, "slow"),
    "fast": ("diffusion", DIFFUSION, "fast"),
    "sd": ("diffusion", DIFFUSION, "sd"),
    "uncut": ("diffusion", DIFFUSION, "none"),
    "multinomial": ("diffusion", DIFFUSION | SIMPLE | {"method": "multinomial"}, "slow"),
    "ez": ("diffusion", DIFFUSION | {"method": "ez"}, "slow"),
    "lba": ("lba", LBA, "slow"),
    "lba-fast": ("lba", LBA, "fast"),
    "linear": (
        "lca",
        {"method": "linear", "advantage": BY, "threshold": BY, "ter": BY, "net_leak": 0, "st": 0},
        "slow",
    ),
}


def null_trials(people, trials, random, spreads):
    """Half of the trials are easy."""
    a, gain, ter = (
        random.normal([1.7, 1, 0.35], [0.15, 0.12, 0.04], (people, 3)).repeat(trials, 0).T
    )
    easy = np.arange(people * trials) % 2 == 0
    values = np.broadcast_arrays(a, gain * np.where(easy, 2.0, 0.8), 0.5, ter, *spreads)
    seconds, correct = draw(np.array(values), random)
    columns = {"rt_ms": (1000 * seconds).round(), "correct": correct.astype(int)}
    names = np.repeat([f"s{number}" for number in range(people)], trials)
    return pd.DataFrame({"participant": names, "cond": np.where(easy, "easy", "hard"), **columns})


def ballistic_trials(people, trials, random):
    """The same design, from the LBA."""
    values = {"v": "2.6/1.2+-0.3", "B": "1+-0.15", "ter": "0.25+-0.03"}
    seed = int(random.integers(2**31))
    frame = chronofit.simulate("lba", values, participants=people, trials=trials, seed=seed)
    return frame.assign(cond=frame.pop("condition").map({"c1": "easy", "c2": "hard"}))


def differences(case, people, trials, random):
    """Each person's hard minus easy, in the parameters that do not differ."""
    analysis, settings, side = CASES[case]
    spreads = (0.5, 0.15, 0.1) if settings == DIFFUSION else (0, 0, 0)
    if analysis == "lba":
        frame = ballistic_trials(people, trials, random)
    else:
        frame = null_trials(people, trials, random, spreads)
    fast, slow = frame["rt_ms"].quantile([0.05, 0.95])
    rules = {
        "slow": {"cutoff_slow_ms": slow},
        "fast": {"cutoff_fast_ms": fast},
        "sd": {"outlier_rule": "sd", "outlier_limit": 2},
        "none": {},
    }
    table = chronofit.run(analysis, frame, settings | rules[side], workers=1).estimates
    table = table.query("scope == 'participant' and parameter in ('a', 'B', 'threshold', 'ter')")
    wide = table.pivot(index="participant", columns=["condition", "parameter"], values="estimate")
    return (wide["hard"] - wide["easy"]).dropna()


def false_effects(gaps, studies, random):
    drawn = np.array([random.choice(gaps, GROUP) for _ in range(studies)])
    return 100 * (stats.ttest_1samp(drawn, 0, axis=1).pvalue < 0.05).mean()


if __name__ == "__main__":
    given, random, rows = dict(enumerate(sys.argv[1:])), np.random.default_rng(1), {}
    for case in given.get(1, ",".join(CASES)).split(","):
        table = differences(case, int(given.get(2, 400)), int(given.get(3, 400)), random)
        for name, gaps in table.items():
            rate = false_effects(gaps.to_numpy(), int(given.get(0, 4000)), random)
            rows[case, name] = len(gaps), rate, gaps.mean() / gaps.std(), len(gaps) ** -0.5
    print(f"Null studies of {GROUP} people")
    columns = ["people", "false effects, %", "mean in SDs", "its SE"]
    print(pd.DataFrame(rows, columns).T.round(3).to_string())
