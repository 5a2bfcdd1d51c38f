"""How soon the window shows, draws, cancels and closes, and its longest pause while jobs run.

    python -m tests.benchmarks.window [DATA ...]

Run it on a display, after a first launch has compiled the engine.
"""

import subprocess
import sys
import tempfile
import threading
import time
from itertools import pairwise
from pathlib import Path

STOPPING = Path(__file__).resolve().parents[3] / "shared/data/stopping"


def session(path, launched, home):
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    from chronofit_app.application import create_application
    from chronofit_app.job_queue import State
    from chronofit_app.window import Window

    application = create_application()
    window = Window(home)
    window.show()
    ticks = []
    heartbeat = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    heartbeat.timeout.connect(lambda: ticks.append(time.perf_counter()))
    heartbeat.start()

    def until(ready):
        started, loop, poll = time.perf_counter(), QEventLoop(), QTimer(interval=2)
        poll.timeout.connect(lambda: ready() and loop.quit())
        poll.start()
        loop.exec()
        return time.perf_counter() - started

    until(window.windowHandle().isExposed)
    figures = {"shown": time.time() - launched}
    until(lambda: window.engine.ready)
    figures["engine ready"] = time.time() - launched
    window.open([Path(path)])
    figures["open"] = until(window.settings_panel.run.isEnabled)
    rested = time.perf_counter() + 1
    until(lambda: time.perf_counter() > rested)

    results, turns = window.results, iter(range(10**6))

    def browse():
        turn = next(turns)
        results.tabs.setCurrentIndex(1 + turn % (results.tabs.count() - 1))
        results.person.activated.emit(turn % 3)

    def drawn():
        return results.page.plots and results.page.plots[0].figure and not results.page.drawing

    ticks[:] = [time.perf_counter()]
    window.settings_panel.run.click()
    until(drawn)
    figures["first plots"] = time.perf_counter() - ticks[0]
    browser = QTimer(interval=400)
    browser.timeout.connect(browse)
    browser.start()
    until(lambda: not window.queue.entries[0].active)
    figures["job"] = time.perf_counter() - ticks[0]
    pauses = sorted(after - before for before, after in pairwise(ticks))
    figures["longest pause"] = pauses[-1]
    assert window.queue.entries[0].state is State.DONE

    def workers():
        return [one for one in threading.enumerate() if one.name.startswith("chronofit-worker")]

    waits = []
    for share in (0.01, 0.05, 0.1, 0.2):
        window.settings_panel.run.click()
        entry = window.queue.entries[-1]
        until(lambda entry=entry, share=share: entry.progress > share)
        window.queue.cancel(entry)
        waits.append(until(lambda: not workers()))
    figures["slowest cancel"] = max(waits)
    browser.stop()
    window.settings_panel.run.click()
    until(workers)
    started = time.perf_counter()
    window.close()
    figures["close"] = time.perf_counter() - started
    application.processEvents()
    report = ", ".join(f"{name} {seconds:.3f} s" for name, seconds in figures.items())
    late = sum(pause > 0.1 for pause in pauses)
    left = threading.active_count() - 1
    print(f"{Path(path).name}: {report}; {late} pauses over 0.1 s; {left} threads left")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--session"]:
        with tempfile.TemporaryDirectory() as folder:
            session(sys.argv[2], float(sys.argv[3]), Path(folder))
    else:
        for data in sys.argv[1:] or [STOPPING / "zandbelt.csv", STOPPING / "eisenberg.csv"]:
            command = ["-m", "tests.benchmarks.window", "--session", str(data), str(time.time())]
            subprocess.run([sys.executable, *command], check=True)
