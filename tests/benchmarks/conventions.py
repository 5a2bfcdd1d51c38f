"""Simulated studies, logged by random conventions: python -m tests.benchmarks.conventions 1000

Names are familiar or not, and types, delays, misses and accuracy are coded as labs code them.
"""

import sys
from collections import Counter
from random import Random

import numpy as np
import pandas as pd

from chronofit.trials.importing import Recipe, interpret, load
from tests.trials.importing.lookalikes import session

NAMES = {
    "person": ["subject", "SubjID", "pp", "kennung"],
    "type": ["trial_type", "signal", "cond", "isStop", "ton", "art"],
    "delay": ["SSD", "stop_delay", "soa", "wann"],
    "rt": ["RT", "latency", "resp_rt"],
    "key": ["response", "key", "taste"],
    "correct": ["acc", "correct", "gut"],
}
TYPES = [("go", "stop"), (0, 1), (1, 2), (1, 0), ("G", "S"), (False, True), ("ns", "ss")]


def logged(random):
    """A lab's table, how it is coded, and the truth."""
    size, count = random.choice([120, 200, 400]), random.choice([1, 3, 6])
    seeds = random.sample(range(500), count)
    truth = pd.concat(
        [session(seed, size).assign(person=seed) for seed in seeds], ignore_index=True
    )
    names = {role: random.choice(options) for role, options in NAMES.items()}
    coding = {
        "types": random.choice(TYPES[:2] if names["type"] in ("signal", "isStop") else TYPES),
        "go_delay": random.choice([np.nan, np.nan, 0, -1, -999, 999, "carried"]),
        "no_rt": random.choice([np.nan, np.nan, 0, -1, 1500, 2000, 9999]),
        "no_key": random.choice([None, 0, "none", "x"]),
        "scale": random.choice([1, 1000]),
    }
    scale, go_delay, no_rt = coding["scale"], coding["go_delay"], coding["no_rt"]
    delays = truth.shown_ms if go_delay == "carried" else truth.delay_ms
    columns = {
        "person": truth.person,
        "type": truth.stop.map(dict(enumerate(coding["types"]))),
        "delay": (delays / scale).fillna(np.nan if go_delay == "carried" else go_delay),
        "rt": (truth.rt_ms / scale).fillna(no_rt / scale if no_rt in (1500, 2000) else no_rt),
        "key": truth.key.astype(object).where(truth.key.notna(), coding["no_key"]),
        "correct": truth.correct,
    }
    absent = [role for role in ("key", "correct") if random.random() < 0.3]
    table = pd.DataFrame({names[role]: columns[role] for role in columns if role not in absent})
    return table.assign(trial=truth.trial), coding, truth


def is_right(reading, truth):
    trials = reading.trials
    if trials is None or len(trials) != len(truth) or len(trials.people) != truth.person.nunique():
        return False
    same = (
        np.allclose(trials.numbers(role), truth[role], equal_nan=True)
        for role in ("rt_ms", "delay_ms")
    )
    return all(same) and (trials.of_type("stop") == truth.stop).all()


def outcome(table, truth):
    reading = interpret(load(table), Recipe())
    if reading.questions:
        return "asked, first answers " + ("right" if is_right(reading, truth) else "wrong")
    if reading.trials is None:
        return "refused"
    return "right" if is_right(reading, truth) else "silently wrong"


def main(cases):
    outcomes = Counter(outcome(*logged(Random(seed))[::2]) for seed in range(cases))
    for name, number in outcomes.most_common():
        print(f"{number / cases:6.1%} {name}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
