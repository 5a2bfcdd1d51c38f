"""One simulated stop-signal session, and the ways in which programs would have logged it."""

import numpy as np
import pandas as pd
import pytest

from chronofit.core.errors import Refusal
from chronofit.trials.importing import import_data

DEADLINE = 1500


def session(seed=1, trials=120, stop_share=0.25):
    """The truth: a race with a staircase of 50 ms steps. `next_ms` is the delay once stepped."""
    random = np.random.default_rng(seed)
    rows, delay = [], 250.0
    for trial in range(1, trials + 1):
        stop = random.random() < stop_share
        rt = float(round(260 + random.gamma(6, 40)))
        due = random.choice(["left", "right"])
        key = due if random.random() < 0.9 else {"left": "right", "right": "left"}[due]
        withheld = rt > delay + 220 if stop else trial % 37 == 0
        shown, delay = delay, delay + stop * (50 if withheld else -50)
        rows.append(
            {
                "trial": trial,
                "trial_type": "stop" if stop else "go",
                "stop": int(stop),
                "delay_ms": shown if stop else np.nan,
                "shown_ms": shown,
                "next_ms": delay,
                "rt_ms": np.nan if withheld else rt,
                "key": None if withheld else key,
                "due": due,
                "correct": int(withheld if stop else not withheld and key == due),
            }
        )
    return pd.DataFrame(rows)


def choices(seed=1, trials=120):
    return session(seed, trials, stop_share=0)


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_csv(path, index=False, **options)
    return path


def interleaved(*frames):
    """The first row of each, then the second of each, and so on."""
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)


def assert_reads_as(imported, truth, roles=("rt_ms", "correct")):
    found = imported.trials.frame
    assert len(found) == len(truth)
    for role in roles:
        if role == "trial_type":
            assert found[role].tolist() == truth[role].tolist()
        else:
            np.testing.assert_allclose(found[role], truth[role], atol=1e-3, err_msg=role)


def assert_reads_as_stop_task(imported, truth):
    assert_reads_as(imported, truth, ("trial_type", "delay_ms", "rt_ms", "correct"))


def refusal(data, **options):
    with pytest.raises(Refusal) as caught:
        import_data(data, **options)
    return str(caught.value)
