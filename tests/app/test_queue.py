import time
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numba
import pytest
from PySide6.QtCore import QObject

from chronofit.analysis import Analysis
from chronofit.core.errors import Refusal
from chronofit.results import Section
from chronofit.running.jobs import Job
from chronofit.settings import Settings
from chronofit_app.background import Background
from chronofit_app.engine_loader import EngineLoader
from chronofit_app.job_queue import JobQueue, State


@pytest.fixture
def queue(qapp):
    owner = QObject()
    yield JobQueue(owner)
    for worker in owner.findChildren(Background):
        worker.stop()


def job(run):
    return Job(Analysis("test", "Test", "", Settings, run, "nothing"), Settings())


def endless(_, __, monitor):
    for number in range(10**6):
        monitor.publish(Section("Topic", str(number)))
        time.sleep(0.005)


def test_results_stream_in_and_nothing_arrives_after_a_cancel(qtbot, queue):
    first, second = queue.add(job(endless)), queue.add(job(lambda *_: None))
    qtbot.waitUntil(lambda: len(first.result.sections) > 2)
    assert (first.state, second.state) == (State.RUNNING, State.WAITING)
    queue.cancel(first)
    shown = first.result
    qtbot.waitUntil(lambda: second.state is State.DONE)
    assert first.state is State.CANCELLED
    assert first.result is shown


def test_jobs_run_in_the_order_of_the_list(qtbot, queue):
    order = []
    blocker = queue.add(job(endless))
    entries = [queue.add(job(lambda *_, name=name: order.append(name))) for name in "abc"]
    queue.move(entries[2], 1)
    queue.remove(blocker)
    qtbot.waitUntil(lambda: len(order) == 3)
    assert order == ["c", "a", "b"]


@pytest.mark.parametrize("error", [Refusal("Needs more trials."), KeyError("Needs more trials.")])
def test_a_failed_job_says_why_and_can_be_rerun(qtbot, queue, error):
    def fail(*_):
        raise error

    entry = queue.add(job(fail))
    qtbot.waitUntil(lambda: entry.state is State.FAILED)
    assert "Needs more trials." in entry.problem
    queue.rerun(entry, job(lambda *_: None))
    qtbot.waitUntil(lambda: entry.state is State.DONE)
    assert not entry.problem


def test_time_spent_compiling_is_no_guide_to_the_time_left(qtbot, queue):
    def compile_then_work(_, __, monitor):
        numba.njit(lambda: 1)()
        time.sleep(1)
        monitor.on_advance(0.1)
        endless(None, None, monitor)

    entry = queue.add(job(compile_then_work))
    qtbot.waitUntil(lambda: entry.compiling, timeout=30_000)
    assert entry.seconds_left is None
    qtbot.waitUntil(lambda: entry.progress > 0, timeout=30_000)
    assert not entry.compiling and entry.seconds_left is None


def test_the_chosen_analysis_is_warmed_first_and_none_while_a_job_runs(qtbot):
    order, owner = [], QObject()
    named = {name: replace(job(bool).analysis, warm=partial(order.append, name)) for name in "abc"}
    loader = EngineLoader(owner)
    loader.loaded.connect(lambda: loader.steer(named["c"], job_runs=True))
    loader._offer(SimpleNamespace(ANALYSES=named))
    qtbot.wait(50)
    assert not order
    loader.steer(named["c"], job_runs=False)
    qtbot.waitUntil(lambda: loader.ready)
    owner.findChild(Background).stop()
    assert order == ["c", "a", "b"]
