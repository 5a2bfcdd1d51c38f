"""How soon the window shows, draws, cancels and closes, and its longest pause while jobs run.

    python -m tests.benchmarks.window [DATA ...]

Run it on a display, after a first launch has compiled the engine. Other benchmarks import `Driver`.
"""

import subprocess
import sys
import tempfile
import threading
import time
from itertools import count, pairwise
from pathlib import Path

STOPPING = Path(__file__).resolve().parents[3] / "shared/data/stopping"


class Driver:
    """A real window. Each verb returns once the user would see it done.

    with Driver(home) as driver:
        driver.open(path)
        entry = driver.run("ssrt", resamples=0)
        driver.export(entry, folder)
        print(driver.longest_pause())
    """

    def __init__(self, home=None, size=(1366, 740)):
        """Returns when the window shows. `warm` waits for the engine."""
        from PySide6.QtCore import Qt, QTimer
        from PySide6.QtWidgets import QApplication

        from chronofit_app.application import create_application
        from chronofit_app.window import Window

        self.application = QApplication.instance() or create_application()
        self.window = Window(home)
        self.window.resize(*size)
        self.window.show()
        self._ticks = [time.perf_counter()]
        self._heartbeat = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._heartbeat.timeout.connect(lambda: self._ticks.append(time.perf_counter()))
        self._heartbeat.start()
        self.until(self.window.windowHandle().isExposed)

    def __enter__(self):
        self.warm()
        return self

    def __exit__(self, *_):
        self.close()

    def until(self, ready):
        """The seconds until `ready()`. A message box, as for a refusal, raises with its text."""
        from PySide6.QtCore import QEventLoop, QTimer
        from PySide6.QtWidgets import QMessageBox

        def box():
            found = self.application.activeModalWidget()
            return found if isinstance(found, QMessageBox) else None

        started, loop, poll = time.perf_counter(), QEventLoop(), QTimer(interval=2)
        poll.timeout.connect(lambda: (box() or ready()) and loop.quit())
        poll.start()
        loop.exec()
        if found := box():
            found.reject()
            raise RuntimeError(found.text())
        return time.perf_counter() - started

    def wait(self, seconds):
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() > end)

    def pauses(self):
        """The event loop's pauses since they were last asked for, in seconds."""
        ticks, self._ticks[:] = [*self._ticks, time.perf_counter()], [time.perf_counter()]
        return [after - before for before, after in pairwise(ticks)]

    def longest_pause(self):
        return max(self.pauses())

    def warm(self):
        self.until(lambda: self.window.engine.ready)
        self.pauses()

    def open(self, *paths):
        """Data files, a folder or a project. The import dialog's own reading is accepted."""
        window = self.window
        before = window.workspace.data
        window.open([Path(path) for path in paths])
        self.until(lambda: window.importer.dialog or window.workspace.data is not before)
        if dialog := window.importer.dialog:
            if not dialog.import_button.isEnabled():
                raise RuntimeError(f"The reading is in doubt: {dialog.reading.questions}")
            dialog.import_button.click()
        self.until(lambda: window.settings_panel.run.isEnabled() and not self._working())

    def start(self, analysis, /, *entries, **settings):
        """Start an analysis by name: on the open data or, for a tool, on finished entries."""
        from chronofit.catalogue import ANALYSES
        from chronofit.running.jobs import Job
        from chronofit.settings import build

        chosen, results = ANALYSES[analysis], tuple(entry.result for entry in entries)
        data = self.window.workspace.data if chosen.takes == "trials" else None
        return self.window.start(Job(chosen, build(chosen.settings, settings), data, results))

    def run(self, analysis, /, *entries, **settings):
        """As `start`, until the job has ended and its first tab is drawn. Returns its entry."""
        entry = self.start(analysis, *entries, **settings)
        self.until(lambda: not entry.active and not self._working())
        if entry.problem:
            raise RuntimeError(entry.problem)
        return entry

    def show(self, entry, tab=None):
        """Switch to a job's results, and perhaps to the tab of this name, such as 'Tables'."""
        self.window.queue_panel.select(entry)
        if tab:
            self.window.results.open_tab(tab)
        self.until(lambda: not self._working())

    def export(self, entry, folder, **extras):
        """Into a new folder. `extras` are the export dialog's settings, such as `report=True`."""
        from chronofit.output.folder import Extras
        from chronofit.settings import build

        self.window.exporter.export_to(entry.result, Path(folder), build(Extras, extras))
        self.until(lambda: not self.window.exporter.busy)

    def save(self, path):
        self.window.projects.save_to(Path(path))
        self.until(lambda: not self.window.projects.busy)

    def close(self):
        self._heartbeat.stop()
        self.window.close()
        self.application.processEvents()

    def _working(self):
        """Whether the centre of the window is still being worked out or drawn."""
        from chronofit_app.background import Background

        results, screening = self.window.results, self.window.screening
        if screening.isVisible() and (not screening.board or screening.board.busy):
            return True
        return results.page.drawing or any(one.busy for one in results.findChildren(Background))


def _workers():
    return [one for one in threading.enumerate() if one.name.startswith("chronofit-worker")]


def _browse(driver, entry):
    """Change tab and participant every 0.4 s until the job ends."""
    results = driver.window.results
    for turn in count():
        if not entry.active:
            return
        results.tabs.setCurrentIndex(1 + turn % (results.tabs.count() - 1))
        results.person.activated.emit(turn % 3)
        driver.wait(0.4)


def _cancel(driver, share):
    entry = driver.start("stopping")
    driver.until(lambda: entry.progress > share)
    driver.window.queue.cancel(entry)
    return driver.until(lambda: not _workers())


def session(path, launched, home):
    driver = Driver(home)
    figures, page = {"shown": time.time() - launched}, driver.window.results.page
    driver.warm()
    figures["engine ready"] = time.time() - launched
    driver.open(path)
    figures["open"] = time.time() - launched - figures["engine ready"]
    driver.wait(1)
    driver.pauses()
    entry = driver.start("stopping")
    figures["first plots"] = driver.until(
        lambda: page.plots and page.plots[0].figure and not page.drawing
    )
    _browse(driver, entry)
    assert not entry.problem
    pauses = driver.pauses()
    figures |= {"job": entry.seconds, "longest pause": max(pauses)}
    figures["slowest cancel"] = max(_cancel(driver, share) for share in (0.01, 0.05, 0.1, 0.2))
    driver.start("stopping")
    driver.until(_workers)
    started = time.perf_counter()
    driver.close()
    figures["close"] = time.perf_counter() - started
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
