"""Time and peak memory of everything, at the usual size and at ten times that, on Linux.

    python -m tests.benchmarks [TASK ...] [--grow trials] [--routes python,command,window]

Every measurement has a process of its own. It prints the table of the manual's page on speed.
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
from tests.benchmarks.tasks import STUDIES, TASKS, task_of, write_data

ROUTES = {"python": "Python", "command": "Command line", "window": "Window"}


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


def time_task(name, routes, grow, store):
    task = task_of(name)
    sizes = ["", grow] if task.study or task.grows else [""]
    found = {
        route: [measured(task, size, store, route, name, size) for size in sizes]
        for route in routes
    }
    times = ["; ".join(short(it["seconds"]) for it in own if it) for own in found.values()]
    by_size = list(zip(*found.values(), strict=True))
    memory = "; ".join(f"{max(it.get('megabytes', 0) for it in own):.0f}" for own in by_size)
    pause = max(it.get("pause", 0) for own in by_size for it in own)
    usual = "".join(f"{value} {key}" for key, value in task.settings.items())
    usual = "{1} × {2:,}".format(*STUDIES[task.study]) if task.study else usual  # noqa: RUF001
    print_row(f"`{name}`", usual, *times, memory, f"{1000 * pause:.0f}")


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks")
    parser.add_argument("tasks", nargs="*", help=f"of: start, {', '.join(TASKS)}")
    parser.add_argument("--grow", choices=["participants", "trials"], default="participants")
    parser.add_argument("--routes", default=",".join(ROUTES))
    options = parser.parse_args()
    names, routes = options.tasks or ["start", *(TASKS | ANALYSES)], options.routes.split(",")
    with tempfile.TemporaryDirectory() as store:
        if "start" in names:
            time_start(Path(store))
        print_heading("Task", "Usual size", *map(ROUTES.get, routes), "MB", "Pause, ms")
        for name in (name for name in names if name != "start"):
            time_task(name, routes, options.grow, Path(store))


if __name__ == "__main__":
    main()
