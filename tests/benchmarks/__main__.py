"""Time and peak memory of everything, at the usual size or at ten times that, on Linux.

    python -m tests.benchmarks [TASK ...] [--grow participants|trials] [--routes python,window]

Every measurement has a process of its own. It prints the tables of the manual's page on speed.
Without a display, set QT_QPA_PLATFORM=offscreen or use xvfb-run.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from chronofit.catalogue import ANALYSES
from tests.benchmarks.routes import DATA
from tests.benchmarks.tasks import TASKS, settings_of, simulation, task_of, write_data

ROUTES = {"python": "Python, s", "command": "Command line, s", "window": "Window, s"}


def measured(task, growth, store, *words, **environment):
    """In a new folder, which holds the task's data."""
    with tempfile.TemporaryDirectory() as folder:
        if task.study:
            if not (data := store / f"{task.study} {growth}.csv").exists():
                write_data(task, growth, data)
            shutil.copy(data, Path(folder, DATA))
        words = [word() if callable(word) else word for word in words]
        command = [sys.executable, "-m", "tests.benchmarks.routes", *words, folder]
        process = psutil.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment)
        sampled = peak_of(process, with_itself="command" not in words)
    if process.returncode:
        sys.exit(f"{' '.join(words)} failed.")
    found = json.loads(process.stdout.read())
    return (
        found | {"megabytes": max(found["megabytes"], sampled)} if "megabytes" in found else found
    )


def peak_of(process, with_itself):
    """The most megabytes that it and its worker processes were seen to hold together."""
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = process.children(recursive=True) + [process] * with_itself
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.2)
    return peak / 2**20


def short(seconds):
    if seconds < 0.005:
        return f"{seconds:.3f}"
    return (
        f"{seconds:.2f}"
        if seconds < 0.995
        else f"{seconds:.1f}"
        if seconds < 9.95
        else f"{seconds:.0f}"
    )


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(*cells):
    print_row(*cells)
    print("|---" * len(cells) + "|")


def time_start(store):
    words = TASKS["stopping"], "", store, "start", lambda: str(time.time())
    first, later = (measured(*words, NUMBA_CACHE_DIR=str(store / "cache")) for _ in range(2))
    print_heading("Seconds from launch until", "First launch", "Later")
    for name in first:
        print_row(name[0].upper() + name[1:], short(first[name]), short(later[name]))
    print()


def time_task(name, routes, growth, store):
    task = task_of(name)
    if growth and not (task.study or task.grows):
        return
    runs = [measured(task, growth, store, route, name, growth) for route in routes]
    times = [short(run["seconds"]) if run else "" for run in runs]
    memory, pause = (max(run.get(key, 0) for run in runs) for key in ("megabytes", "pause"))
    size = "".join(f"{value} {key}" for key, value in settings_of(task, growth).items())
    if task.study:
        size = "{participants} × {trials:,}".format(**simulation(task, growth)[1])  # noqa: RUF001
    print_row(f"`{name}`", size, *times, f"{memory:.0f}", f"{1000 * pause:.0f}" if pause else "")


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks")
    parser.add_argument("tasks", nargs="*", help=f"of: start, {', '.join(TASKS)}")
    parser.add_argument("--grow", choices=["participants", "trials"], default="")
    parser.add_argument("--routes", default=",".join(ROUTES))
    options = parser.parse_args()
    names, routes = options.tasks or ["start", *(TASKS | ANALYSES)], options.routes.split(",")
    with tempfile.TemporaryDirectory() as store:
        if "start" in names:
            time_start(Path(store))
        print_heading("Task", "People × trials", *map(ROUTES.get, routes), "MB", "Pause, ms")  # noqa: RUF001
        for name in (name for name in names if name != "start"):
            time_task(name, routes, options.grow, Path(store))


if __name__ == "__main__":
    main()
