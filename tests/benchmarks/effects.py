"""How often Test effects claims an effect that is not there, and how fast Describe is.

python -m tests.benchmarks.effects [STUDIES [FITTED_STUDIES]]
"""

import sys
from dataclasses import dataclass
from itertools import product
from time import process_time

import numpy as np
import pandas as pd

import chronofit
from chronofit.analyses.effects.pages import CLEAR, claims_of
from chronofit.analyses.effects.quantities import Key, Quantity
from chronofit.analyses.effects.sample import Traits, sample_of
from chronofit.analyses.tools.which_parameter import SMALL, TEST, YES
from chronofit.catalogue import ANALYSES
from chronofit.inference.statistics import holm
from chronofit.results import Estimate
from chronofit.running.jobs import Job, execute
from chronofit.trials.dataset import Dataset
from chronofit.trials.table import Trials


@dataclass(frozen=True)
class World:
    """Nothing has an effect on the mean."""

    sizes: tuple = (20, 20)
    sds: tuple = (1, 1, 1)
    conditions: int = 3
    spherical: bool = True
    skewed: bool = False
    odd: bool = False
    missing: float = 0.0
    covariate: bool = False
    shares: bool = False


WORLDS = {
    "Two groups of 20, three conditions": World(),
    "10 and 30, the smaller with three times the SD": World((10, 30), (3, 1)),
    "10 and 30, the larger with three times the SD": World((10, 30), (1, 3)),
    "8, 10 and 37, with SDs of 3, 2 and 1": World((8, 10, 37), (3, 2, 1)),
    "Two groups of 5": World((5, 5)),
    "One group of 12, five conditions, no sphericity": World((12,), conditions=5, spherical=False),
    "Two groups of 20, skewed": World(skewed=True),
    "10 and 30, accuracy near its ceiling": World((10, 30), shares=True),
    "10 and 30, one person 10 SDs out": World((10, 30), odd=True),
    "A covariate, on which that person is far out too": World(odd=True, covariate=True),
    "A tenth of the cells missing": World(missing=0.1),
    "12 and 30, twice the SD, skewed, no sphericity, cells missing, a covariate": World(
        (12, 30), (2, 1), spherical=False, skewed=True, missing=0.05, covariate=True
    ),
}


def null_sample(world, random):
    group = np.repeat(np.arange(len(world.sizes)), world.sizes)
    draws = random.normal(size=(len(group), world.conditions + 1))
    if world.skewed:  # Lognormal, with a skewness of 1.75.
        draws = (np.exp(draws / 2) - np.exp(1 / 8)) / 0.6
    noise = draws[:, 1:] * (1 if world.spherical else np.geomspace(0.3, 3, world.conditions))
    values = (draws[:, :1] + noise) * np.take(world.sds, group)[:, None]
    if world.shares:
        chance = 1 / (1 + np.exp(-3.5 - 0.7 * draws[:, :1]))
        values = random.binomial(100, chance, values.shape) / 100
    age = random.normal(size=len(group))
    if world.odd:
        values[0], age[0] = 10 * (values[0] + 1), 6
    values[random.random(values.shape) < world.missing] = np.nan
    people, levels = list(map(str, range(len(group)))), tuple("vwxyz"[: world.conditions])
    estimates = {
        (person, (level,)): Estimate("m", "y", value, level)
        for person, row in zip(people, values.tolist(), strict=True)
        for level, value in zip(levels, row, strict=True)
    }
    traits = Traits(
        {"group": dict(zip(people, map(str, group), strict=True))},
        {"group": ("0", "1", "2")},
        {"age": dict(zip(people, age, strict=True))} if world.covariate else {},
    )
    quantity = Quantity(Key("m", "y", "", ""), "y", {"condition": levels}, estimates)
    return sample_of(quantity, traits, unpaired_split=False, everyone=False)


def false_claims(world, studies):
    """The worst effect's rate by the usual F and by Welch's p, and the page's rate of any claim."""
    random = np.random.default_rng(1)
    pages = [claims_of([null_sample(world, random)]) for _ in range(studies)]
    p = np.array([[(it.effect.usual.p, it.effect.robust.p) for it in page] for page in pages])
    claimed = np.mean([any(claim.verdict == CLEAR for claim in page) for page in pages])
    return (*(p < 0.05).mean(axis=0).max(axis=0), claimed)


FITTED_WORLDS = {
    "v": {"v": "1/2.5+-0.3", "a": "1.3+-0.2"},
    "a": {"v": "2+-0.3", "a": "1/1.8+-0.1"},
}
VARIABLE = {"sv": 1, "st": 0.12}


def fitted_claims(affected, values, seed):
    """On 12 people with 200 trials: whether each tool names a wrong parameter, and the right one.

    The usual F, corrected by Holm's method, comes first.
    """
    trials = chronofit.simulate("diffusion", values, participants=12, trials=200, seed=seed)
    designs = dict.fromkeys(["a", "v", "ter"], "~ 0 + condition")
    fit = chronofit.run("diffusion", trials, designs, workers=1)
    anova = chronofit.run("effects", fit, workers=1).tables["anova"]
    tests = chronofit.run("which-parameter", fit, workers=1).tests.query(f"test == '{TEST}'")
    named = (
        set(anova.parameter[holm(anova.p.to_numpy()) < 0.05]),
        set(anova.parameter[anova.verdict == CLEAR]),
        {it.partition(":")[0] for it in tests.condition[tests.verdict.isin([YES, SMALL])]},
    )
    return [(bool(names - {affected}), affected in names) for names in named]


def describe_seconds(people, stopping=False, trials=1_000_000):
    """CPU time from screened trials to the finished result, and that of pandas for the means."""
    random = np.random.default_rng(1)
    person = np.arange(trials) * people // trials
    frame = pd.DataFrame(
        {
            "participant": pd.Series(person).astype("str"),
            "rt_ms": random.normal(450, 50, trials) + random.exponential(120, trials),
            "correct": (random.random(trials) < 0.9) * 1.0,
            "excluded": "",
            "group": np.where(person % 2, "patients", "controls"),
        }
    )
    if stopping:
        stop, delay_ms = random.random(trials) < 0.25, random.choice([200.0, 300, 400], trials)
        frame["trial_type"] = np.where(stop, "stop", "go")
        frame["delay_ms"] = np.where(stop, delay_ms, np.nan)
        frame["rt_ms"] = frame["rt_ms"].mask(stop & (frame["rt_ms"] > delay_ms + 220))
    else:
        frame["condition"] = random.choice(["congruent", "incongruent"], trials)
    data, describe = Dataset(Trials(frame)), ANALYSES["describe"]
    describe.warm()
    assert len(data.chosen.people) == people and data.chosen.kept.any()
    times = [process_time()]
    execute(Job(describe, describe.settings(), data), 1)
    times.append(process_time())
    cells = frame.groupby(["participant", "trial_type" if stopping else "condition"])["rt_ms"]
    cells.agg(["mean", "std"]), cells.quantile(np.arange(1, 10) / 10)
    return times[1] - times[0], process_time() - times[1]


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 2000
    for name, world in WORLDS.items() if studies else ():
        rates = " | ".join(f"{rate:.1%}" for rate in false_claims(world, studies))
        print(f"| {name} | {rates} |", flush=True)
    for (name, values), spreads in product(FITTED_WORLDS.items(), (VARIABLE, {})):
        if seeds := range(int(sys.argv[2]) if sys.argv[2:] else 0):
            counts = np.sum([fitted_claims(name, values | spreads, seed) for seed in seeds], axis=0)
            print(f"Only {name}, {spreads}: wrong and right {counts.tolist()}", flush=True)
    describe_seconds(10, stopping=True, trials=4000)
    for people, stopping in ((100, False), (1000, False), (100, True), (1000, True)):
        ours, pandas = describe_seconds(people, stopping)
        print(f"{people} people, stopping {stopping}: {ours:.2f} s; pandas {pandas:.2f} s")
