"""How fast a large result is exported and saved, and the longest pause of the window meanwhile.

python -m tests.benchmarks.exports [DATA]        (by default ../shared's eisenberg.csv)

A pause is counted as the CPU time that the process used between two turns of the event loop, but
never as more than the clock shows, so that other programs' use of the machine does not count.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtGui import QDesktopServices

import chronofit
from chronofit.output.csv import write_table
from chronofit.output.figure_style import Style, panels
from chronofit.output.folder import Extras
from chronofit.output.project import Project, write_project
from chronofit_app.application import create_application
from chronofit_app.window import Window

EISENBERG = Path(__file__).parents[3] / "shared" / "data" / "stopping" / "eisenberg.csv"


def cpu(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def watch(name, start, busy):
    loop, timer, pauses = QEventLoop(), QTimer(interval=5), []
    last = [time.perf_counter(), time.process_time()]

    def tick():
        now = [time.perf_counter(), time.process_time()]
        pauses.append(min(now[0] - last[0], now[1] - last[1]))
        last[:] = now
        if not busy():
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    seconds = cpu(lambda: (start(), loop.exec()))
    timer.stop()
    print(
        f"{name:32}{seconds:6.2f} s of CPU, longest pause {1000 * max(pauses):4.0f} ms", flush=True
    )


def main(data, folder):
    result = chronofit.run("stopping", data, resamples=0)
    frames = [*result.tables.values(), *result.points.values()]
    ours = cpu(lambda: [write_table(frame, folder / "a.csv") for frame in frames])
    peer = cpu(lambda: [frame.to_csv(folder / "a.csv", index=False) for frame in frames])
    rows = sum(map(len, frames))
    print(f"CSV of {rows:,} rows: {ours:.2f} s, {peer / ours:.1f} times as fast as pandas' to_csv")
    path = folder / "a.chronofit"
    write_project(Project.of(result), path)
    print(f"The project has {path.stat().st_size / 1e6:.0f} MB")

    application, window = create_application(), Window(folder)
    projects, exporter = window.projects, window.exporter
    window.show()
    QDesktopServices.openUrl = lambda url: True  # The report would open in a browser.
    while not window.engine.ready:
        application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def opening():
        return projects.busy or window.results.page.drawing

    def autosaving():
        return projects.autosave.pending

    watch("Open", lambda: window.open([path]), opening)
    result, change = window.results.entry.result, window.workspace.change
    watch("First autosave", lambda: change("mark", marks={1: True}), autosaving)
    watch("Later autosave", lambda: change("mark", marks={2: True}), autosaving)
    watch("Save", projects.save, lambda: projects.busy)
    first = next(part for part in result.sections if part.participant)
    everyone = panels(result.sections, first, first.figures[0].name)
    exports = {
        "Export": lambda: exporter.export_to(result, folder / "1"),
        "Export with a workbook": lambda: exporter.export_to(result, folder / "2", Extras(True)),
        "Report": lambda: exporter.report_to([result], [folder / "report.docx"]),
        "Figure, 600 dpi": lambda: exporter.figure_to(first.figures[0], Style(), folder / "a.tiff"),
        "Sheet of everyone": lambda: exporter.figure_to(everyone, Style(), folder / "a.pdf"),
    }
    for name, start in exports.items():
        watch(name, start, lambda: exporter.busy)
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(sys.argv[1] if sys.argv[1:] else EISENBERG, Path(name))
