"""Loading speed beside pandas.read_csv, on simulated files: python -m tests.benchmarks.reading"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from chronofit.trials.importing import import_data

REPEATS = 7


def simulated(people, each):
    random = np.random.default_rng(1)
    rows = people * each
    stop = random.random(rows) < 0.25
    withheld = stop & (random.random(rows) < 0.5)
    return pd.DataFrame(
        {
            "participant": np.repeat([f"{person:03}" for person in range(people)], each),
            "trial": np.tile(np.arange(1, each + 1), people),
            "trial_type": np.where(stop, "stop", "go"),
            "delay_ms": np.where(stop, 50.0 * random.integers(1, 9, rows), np.nan),
            "rt_ms": np.where(withheld, np.nan, 200 + random.gamma(6, 50, rows)).round(3),
            "correct": np.where(stop, withheld, random.random(rows) < 0.95).astype(int),
            "condition": random.choice(["easy", "hard"], rows),
        }
    )


def as_a_lab_logs_it(table):
    return pd.DataFrame(
        {
            "Subject": table["participant"],
            "Block": np.where(table["trial"] <= 20, "practice", "test"),
            "Signal": (table["trial_type"] == "stop").astype(int),
            "SSD": table["delay_ms"].fillna(0) / 1000,
            "Response": np.where(table["rt_ms"].isna(), "None", "left"),
            "RT": table["rt_ms"].fillna(2000) / 1000,
            "ACC": table["correct"],
        }
    )


def compare(title, ours, theirs):
    """The best of several runs, taken in turn, in CPU time and by the clock."""
    times = np.zeros((REPEATS, 2, 2))
    for repeat in range(REPEATS):
        for place, work in enumerate([ours, theirs]):
            start = np.array([time.process_time(), time.perf_counter()])
            work()
            times[repeat, place] = np.array([time.process_time(), time.perf_counter()]) - start
    best = times.min(axis=0)
    cpu, clock = best[0] / best[1]
    print(f"{title}: {best[0, 1]:.2f} s; {cpu:.1f}x pandas in CPU time, {clock:.1f}x by the clock")


def main():
    table = simulated(500, 2000)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {
            "A million rows, as Chronofit writes them": table.assign(excluded=""),
            "A million rows, a plain trial table": table,
            "A million rows, a lab's log": as_a_lab_logs_it(table),
        }
        path = folder / "large.csv"
        for title, frame in files.items():
            frame.to_csv(path, index=False)
            compare(title, lambda: import_data(path), lambda: pd.read_csv(path))
        path.unlink()
        for person, own in as_a_lab_logs_it(simulated(500, 400)).groupby("Subject"):
            own.to_csv(folder / f"{person}.csv", index=False)
        compare(
            "500 files of 400 rows",
            lambda: import_data(folder),
            lambda: pd.concat(map(pd.read_csv, sorted(folder.iterdir()))),
        )


if __name__ == "__main__":
    main()
