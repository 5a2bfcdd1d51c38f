import multiprocessing
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest

import chronofit
from chronofit.core import monitor
from chronofit.core.errors import Cancelled
from chronofit.core.monitor import cancelled_by, checkpoint
from chronofit.running import local
from chronofit.running.jobs import working


def outcomes(task, items):
    with working(1, 2, lambda _: None) as found:
        yield from found.map(task, items, 1.0)


def sleeper():
    """Slow here, where it leaves the cores idle, and quick in any other process."""
    home = os.getpid()

    def task(item):
        time.sleep(0.05 * (os.getpid() == home))
        return item, os.getpid()

    return task


def assert_no_process_stays():
    end = time.monotonic() + 30
    while multiprocessing.active_children() and time.monotonic() < end:
        time.sleep(0.05)
    assert not multiprocessing.active_children()


def test_a_long_stage_moves_to_processes_and_outlives_them():
    found = []
    for item, pid in outcomes(sleeper(), range(5000)):
        found.append((item, pid))
        if pid != os.getpid() and found[-2][1] == os.getpid():
            multiprocessing.active_children()[0].kill()
            moved = item
        if pid == os.getpid() and any(other != pid for _, other in found):
            break
    assert [item for item, _ in found] == list(range(len(found)))
    assert moved < len(found) - 1 < 4999
    assert_no_process_stays()


def test_a_stage_with_little_python_in_it_starts_no_process():
    with working(1, 2, lambda _: None) as watcher:
        children = watcher.map(lambda _: multiprocessing.active_children(), range(29), 0.1)
        assert not any(children)


def test_a_cancel_reaches_the_processes():
    quick, cancel, home = sleeper(), threading.Event(), os.getpid()

    def task(item):
        while os.getpid() != home and item % 100 == 50:
            checkpoint()
        return quick(item)

    with pytest.raises(Cancelled), cancelled_by(cancel):
        for _, pid in outcomes(task, range(5000)):
            if pid != home or multiprocessing.active_children():
                threading.Timer(3, cancel.set).start()
    assert_no_process_stays()


def test_a_task_that_cannot_be_sent_stays_on_threads():
    lock, task = threading.Lock(), sleeper()
    found = outcomes(lambda item: lock and task(item), range(40))
    assert list(found) == [(item, os.getpid()) for item in range(40)]


@pytest.fixture
def at_once(monkeypatch):
    """Every stage goes to processes after its first task, and must be able to."""

    def started(task, items, most):
        return local._Processes(local.Stage(task, items), most)

    monkeypatch.setattr(local, "WORTH_SECONDS", 0)
    monkeypatch.setattr(local._Processes, "of", started)
    monkeypatch.setattr(local._Processes, "ready", True)


@pytest.mark.parametrize(
    ("analysis", "model", "settings"),
    [
        ("ssrt", "mms", {"resamples": 50}),
        ("lba", "lba", {"A": 0.8, "sv": 1}),
        ("mixture", "mms", {"resamples": 100, "models": "mms"}),
        ("confidence", "confidence", {"group": "separate"}),
        ("lca-time", "lca-time", {"rivals": "variability"}),
    ],
)
def test_processes_give_the_numbers_of_one_thread(at_once, analysis, model, settings):
    data = chronofit.simulate(model, participants=5, trials=300)
    one, two = (chronofit.run(analysis, data, settings, workers=n) for n in (1, 2))
    assert [part.key for part in one.sections] == [part.key for part in two.sections]
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, two.tables[name], check_exact=True)


def test_an_outcome_that_cannot_come_back_is_made_on_threads(at_once):
    found = outcomes(lambda item: (item, threading.Lock()), range(3))
    assert [item for item, _ in found] == [0, 1, 2]
    with pytest.raises(ZeroDivisionError):
        list(outcomes(lambda item: 1 / item, [1, 0]))


def test_a_task_that_is_given_a_generator_is_never_sent():
    with pytest.raises(TypeError, match="random numbers"):
        local.Stage(lambda random: random.random(), [np.random.default_rng(1)])


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, time\n"
        "from chronofit.running.jobs import working\n"
        "print('begun', flush=True)\n"
        "with working(1, 2, abs) as monitor:\n"
        "    found = monitor.map(lambda _: time.sleep(0.05) or os.getpid(), range(5000), 1)\n"
        "    print(any(pid != os.getpid() for pid in found))\n"
        "    found.close()\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["begun", "True"], "")


def test_tasks_give_way_to_a_window_but_not_for_ever(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(monitor, "monotonic", lambda: clock[0])
    monkeypatch.setattr(monitor, "sleep", lambda seconds: clock.append(clock.pop() + seconds))
    way = monitor.RightOfWay()
    way.claim()
    way.respect()
    assert clock == [0]
    clock[0] = 0.01
    way.respect()
    assert clock[0] == pytest.approx(way.AT_MOST, abs=0.005)
