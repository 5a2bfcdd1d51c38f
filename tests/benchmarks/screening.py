"""How fluid screening is, on simulated trials: `python -m tests.benchmarks.screening`.

A frame is a mouse move sent to the histogram, and the painting of all three plots that follows.
The comparison recolours one pyqtgraph scatter plot of the same trials in each frame.
"""

import os
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from chronofit.trials.importing import import_data
from chronofit.trials.screening import Screening, screen
from chronofit.trials.screening.ewma import chart
from chronofit.trials.table import Trials
from chronofit_app.application import create_application
from chronofit_app.background import Background
from chronofit_app.screening import ScreeningTab
from chronofit_app.workspace import Workspace

FRAMES = 100


def simulated(people, size):
    random, total = np.random.default_rng(1), people * size
    return pd.DataFrame(
        {
            "participant": np.repeat([f"s{place}" for place in range(people)], size),
            "rt_ms": 250 + random.lognormal(5.6, 0.6, total),
            "correct": 1 * (random.random(total) < 0.85),
            "level": random.choice(["easy", "hard"], total),
        }
    )


def settle(tab, action):
    """Milliseconds until the tab shows what `action` did, and the event loop's longest pause."""
    ticks = [time.perf_counter()]
    timer = QTimer(interval=1, timeout=lambda: ticks.append(time.perf_counter()))
    timer.start()
    action()
    while not tab.board or tab.board.busy:
        QApplication.processEvents()
        time.sleep(0.001)
    QApplication.processEvents()
    ticks.append(time.perf_counter())
    return 1000 * (ticks[-1] - ticks[0]), 1000 * np.diff(ticks).max()


class PaintCounter(QObject):
    paints = 0

    def eventFilter(self, watched, event):
        self.paints += event.type() == QEvent.Type.Paint
        return False


def drag(plot):
    """Each frame's milliseconds, by the clock and of CPU, and a function that lets go."""
    canvas, clock, cpu = plot.canvas, [], []

    def at(ms):
        return canvas.mapFromScene(plot.view.mapViewToScene(QPointF(ms, 1)))

    QTest.mouseMove(canvas.viewport(), at(plot.cutoffs["fast"]))
    QTest.mousePress(canvas.viewport(), Qt.MouseButton.LeftButton, pos=at(plot.cutoffs["fast"]))
    for ms in np.linspace(150, 900, FRAMES):
        time.sleep(0.011)  # pyqtgraph drops moves that come over 100 times a second.
        start = time.perf_counter(), time.process_time()
        QTest.mouseMove(canvas.viewport(), at(ms))
        for _ in range(3):
            QApplication.processEvents()
        clock.append(1000 * (time.perf_counter() - start[0]))
        cpu.append(1000 * (time.process_time() - start[1]))
        assert abs(plot.cutoffs["fast"] - ms) < 30, "the handle did not follow"
    release = QTest.mouseRelease
    return clock, cpu, lambda: release(canvas.viewport(), Qt.MouseButton.LeftButton, pos=at(900))


def plain_scatter(rt_ms):
    canvas, dots = (
        pg.PlotWidget(),
        pg.ScatterPlotItem(np.arange(len(rt_ms)), rt_ms, size=2, pen=None),
    )
    canvas.addItem(dots)
    canvas.resize(800, 210)
    canvas.show()
    QApplication.processEvents()
    brushes, start = np.array([pg.mkBrush("b"), pg.mkBrush("gray")]), time.process_time()
    for ms in (300, 400, 500):
        dots.setBrush(brushes[1 * (rt_ms < ms)])
        canvas.viewport().repaint()
    canvas.close()
    return 1000 * (time.process_time() - start) / 3


def window(people, size):
    workspace = Workspace(None)
    tab = ScreeningTab(workspace)
    tab.resize(830, 650)
    tab.show()
    imported = import_data(simulated(people, size))
    steps = {"open": settle(tab, lambda: workspace.load(imported))}
    counter = PaintCounter()
    for plot in tab.board.plots.each:
        plot.canvas.viewport().installEventFilter(counter)
    clock, cpu, let_go = drag(tab.board.plots.each[1])
    assert counter.paints >= 3 * FRAMES, "frames were skipped"
    steps["drop"] = settle(tab, let_go)
    assert workspace.data.screening.cutoff_fast_ms > 800
    if people > 1:
        steps["next participant"] = settle(tab, lambda: tab.board.people.step(1))
    print(f"{people:,} x {size:,} trials")
    print(
        f"  drag: {1000 / np.mean(clock):.0f} frames a second, slowest {max(clock):.0f} ms, "
        f"{np.mean(cpu):.1f} ms of CPU each"
    )
    if people == 1:
        plain = plain_scatter(imported.trials.numbers("rt_ms"))
        print(
            f"  a plain scatter plot: {plain:.0f} ms of CPU, {plain / np.mean(cpu):.0f} times that"
        )
    for name, (whole, pause) in steps.items():
        print(f"  {name}: {whole:.0f} ms, longest pause {pause:.0f} ms")
    for worker in tab.findChildren(Background) + workspace.findChildren(Background):
        worker.stop()
    tab.close()


def engine():
    trials = Trials(simulated(500, 2000).assign(excluded=""))
    print(f"{len(trials):,} trials of {len(trials.people)} participants, CPU time of `screen`")
    within = Screening(screen_within=("level",))
    for name, rules in {
        "default": Screening(),
        "MAD by condition": replace(within, outlier_rule="mad"),
        "EWMA by condition": replace(within, ewma_rule="sustained"),
    }.items():
        start = time.process_time()
        screen(trials, rules, {})
        print(f"  {name}: {1000 * (time.process_time() - start):.0f} ms")


def guessers():
    random, rt_ms = np.random.default_rng(1), np.arange(1000.0)
    people = [1.0 * (random.random(len(rt_ms)) < 0.5) for _ in range(2000)]
    print(f"Of {len(people):,} guessers with {len(rt_ms):,} trials, the share whose chart rises")
    for rule in ("dmat", "sustained"):
        cutoffs = [chart(rt_ms, own, Screening(ewma_rule=rule)).cutoff_ms for own in people]
        print(f"  {rule}: {np.isfinite(cutoffs).mean():.1%}")


if __name__ == "__main__":
    if not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = create_application()
    for shape in ((1, 100_000), (100, 1000), (500, 2000)):
        window(*shape)
    engine()
    guessers()
