"""One task of the overall benchmark through Python, the window or the command line.

Each function prepares what the task needs and returns the timed step, or None if that route has no
such step. `python -m tests.benchmarks.routes ROUTE TASK GROWTH FOLDER` prints one measurement.
"""

import json
import re
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.tasks import SEED, settings_of, simulation, task_of

DATA, PROJECT = "trials.csv", "saved.chronofit"
EXTRAS = {"export": {}, "report": {"report": True}}


def _results(task, folder):
    import chronofit

    return [chronofit.run(name, folder / DATA, own, by=task.by) for name, own in task.on]


def _save(results, path):
    from chronofit.output.project import Project, write_project

    write_project(Project.of(results[0]), path)


def python(name, task, growth, folder):
    """The libraries and the compiled kernels are loaded beforehand."""
    import chronofit
    from chronofit.catalogue import ANALYSES

    if name in ANALYSES and ANALYSES[name].warm:
        ANALYSES[name].warm()
    results = _results(task, folder)
    if name == "import":
        return partial(chronofit.import_trials, folder / DATA)
    if name == "simulate":
        return partial(chronofit.simulate, *simulation(task, growth), seed=SEED)
    if name in EXTRAS:
        return partial(chronofit.export, results[0], folder / "out", **EXTRAS[name])
    if name == "save":
        return partial(_save, results, folder / PROJECT)
    if name == "open":
        _save(results, folder / PROJECT)
        return partial(chronofit.open_project, folder / PROJECT)
    if name not in ANALYSES:
        return None
    data = results or (chronofit.import_trials(folder / DATA) if task.study else None)
    return partial(chronofit.run, name, data, settings_of(task, growth))


def command(name, task, growth, folder):
    """The whole process, from its start to the written files. A tool's includes its job."""

    def sets(settings):
        return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]

    data = [folder / DATA] * bool(task.study)
    if name == "import":
        words = ["import", *data]
    elif name == "simulate":
        model, settings = simulation(task, growth)
        words = ["simulate", model, *sets(settings)]
    elif not task.on:
        words = ["run", name, *data, *sets(settings_of(task, growth))]
    elif len(task.on) == 1 and name not in ("save", "open", "switch"):
        ((first, settings),) = task.on
        step = {"export": [], "report": ["--report"]}.get(name, ["--then", name])
        words = ["run", first, *data, *sets(settings), *["--by", task.by] * bool(task.by), *step]
    else:
        return None
    words = [sys.executable, "-m", "chronofit", *words, "--out", folder / "out"]
    return partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL)


def _simulate_in(driver, model, settings):
    from chronofit.planning.choices import Choice
    from chronofit_app.planning.dialogs import Size

    size = Size(settings.pop("participants"), settings.pop("trials"), SEED)
    driver.window.tools_panel.planning.draw(Choice(model, settings), size)
    driver.until(driver.window.settings_panel.run.isEnabled)


def window(name, task, growth, folder, driver):
    """Until the outcome is drawn."""
    if name == "import":
        return partial(driver.open, folder / DATA)
    if name == "simulate":
        return partial(_simulate_in, driver, *simulation(task, growth))
    if task.study:
        driver.open(folder / DATA)
    if task.by:
        driver.window.workspace.change("split", by=task.by)
    entries = [driver.run(first, **settings) for first, settings in task.on]
    if name in EXTRAS:
        return partial(driver.export, entries[0], folder / "out", **EXTRAS[name])
    if name == "save":
        return partial(driver.save, folder / PROJECT)
    if name == "open":
        driver.save(folder / PROJECT)
        return partial(driver.open, folder / PROJECT)
    if name == "switch":
        driver.run("ssrt", resamples=0)
        return partial(driver.show, entries[0])
    return partial(driver.run, name, *entries, **settings_of(task, growth))


def measure(route, name, growth, folder):
    task = task_of(name)
    given, driver = (task.analysis or name, task, growth, folder), None
    if route == "window":
        from tests.benchmarks.window import Driver

        driver = Driver(folder / "home").__enter__()
        step = window(*given, driver)
        driver.wait(0.2)
        driver.pauses()
    else:
        step = {"python": python, "command": command}[route](*given)
    if step is None:
        return {}
    started = time.perf_counter()
    step()
    found = {"seconds": time.perf_counter() - started}
    # A process's own ru_maxrss starts at its parent's.
    own = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    found["megabytes"] = max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1024
    if driver:
        found["pause"] = driver.longest_pause()
        driver.close()
    return found


def start(folder, launched):
    """From launching the process to the window, and to the example's first result."""
    from tests.benchmarks.window import Driver

    driver = Driver(folder / "home")
    found = {"the window shows": time.time() - launched}
    driver.open(folder / DATA)
    driver.run("stopping", resamples=0)
    found["data are open and `stopping` has its estimates"] = time.time() - launched
    driver.warm()
    found["every analysis is ready"] = time.time() - launched
    driver.close()
    return found


if __name__ == "__main__":
    route, *words, place = sys.argv[1:]
    if route == "start":
        print(json.dumps(start(Path(place), float(words[0]))))
    else:
        print(json.dumps(measure(route, *words, Path(place))))
