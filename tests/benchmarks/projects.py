"""Kills the window at random moments, and checks that nothing saved or finished is lost.

python -m tests.benchmarks.projects [KILLS]        (needs fork, so not on Windows)
"""

import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import chronofit
from chronofit.output.project import read_project
from chronofit.running.jobs import Job
from chronofit_app.application import create_application
from chronofit_app.job_queue import State
from chronofit_app.projects.autosave import abandoned
from chronofit_app.window import Window


def work(folder, reference, say):
    """Fits and saves without pause, and says what the user would have been told."""
    application, job = create_application(), reference.job
    window, told, saving = Window(folder), set(), []
    window.show()

    def begin():
        window.workspace.reset(job.data)
        for _ in range(30):
            window.start(Job(job.analysis, job.settings, job.data), now=False)
        say("started 0")

    def save():
        if not window.projects.busy:
            saving[:] = told
            window.projects.save_to(folder / "study.chronofit")

    def follow(entry):
        if entry.state is State.DONE and entry.number not in told:
            told.add(entry.number)
            say(f"done {entry.number}")
            if entry.number % 2:
                save()

    def confirm(text):
        for number in saving if text.startswith("Saved") else ():
            say(f"saved {number}")

    window.engine.loaded.connect(begin)
    window.queue.updated.connect(follow)
    window.projects.status.connect(confirm)
    application.exec()


def finished(project, reference):
    done = [item for item in project.queue if item.state == "done"]
    assert len(project.queue) == 30
    assert all(item.state in ("done", "waiting") for item in project.queue)
    assert all(item.result.estimates.equals(reference.estimates) for item in done[-2:])
    return {item.number for item in done}


def kill_once(folder, reference, wait):
    """What was promised, what was lost, and whether a file was half written."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            work(folder, reference, lambda line: os.write(writing, f"{line}\n".encode()))
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as lines:
        assert lines.readline().startswith("started")
        said = [lines.readline().split()]
        time.sleep(wait)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        said += [line.split() for line in lines]
    done, saved = ({int(n) for word, n in said if word == kind} for kind in ("done", "saved"))
    halfway = any(folder.rglob("*.unfinished"))
    path = folder / "study.chronofit"
    in_file = finished(read_project(path), reference) if path.exists() else set()
    kept = [finished(read_project(claim.folder), reference) for claim in abandoned(folder)]
    lost = len(saved - in_file) + len(done.difference(in_file, *kept))
    return Counter(finished=len(done), saved=len(saved), lost=lost, halfway=halfway)


def main(kills):
    from chronofit import catalogue

    # Warming every family's kernels in each child would only delay its jobs.
    for analysis in catalogue.ANALYSES.values():
        object.__setattr__(analysis, "warm", None)
    trials = chronofit.simulate("mms", participants=4, trials=600)
    reference = chronofit.run("mixture", trials, resamples=0, models="mms")
    chance, total = random.Random(1), Counter()
    for _ in range(kills):
        with tempfile.TemporaryDirectory() as folder:
            total.update(kill_once(Path(folder), reference, chance.uniform(0, 1)))
    print(
        f"{kills} kills, {total['halfway']} of them with a file half written: of "
        f"{total['finished']} finished jobs, {total['saved']} of them saved, {total['lost']} lost"
    )
    return total["lost"]


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
