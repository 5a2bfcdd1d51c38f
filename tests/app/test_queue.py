import time

import pytest
from PySide6.QtCore import QObject

from chronofit.analysis import Analysis
from chronofit.errors import Refusal
from chronofit.jobs import Job
from chronofit.results import Section
from chronofit.settings import Settings
from chronofit_app.background import Background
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
