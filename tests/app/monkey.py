"""A user who does things at random, and what must hold whatever they do. For a long run:

python -m tests.app.monkey FIRST_SEED SEEDS STEPS
"""

import faulthandler
import logging
import random
import sys
import tempfile
import threading
import time
import traceback
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QGraphicsView,
    QHeaderView,
    QLineEdit,
    QMenu,
    QSlider,
    QTabBar,
    QWidget,
)

import chronofit
from chronofit.analysis import Analysis
from chronofit.catalogue import ANALYSES
from chronofit.core.monitor import checkpoint
from chronofit.results import Finding, Section
from chronofit.running.jobs import Job
from chronofit.settings import Settings
from chronofit.trials.importing import import_data
from chronofit.trials.table import fingerprint
from chronofit_app import files
from chronofit_app.application import create_application
from chronofit_app.job_queue import State
from chronofit_app.screening.strips import Strips
from chronofit_app.window import Window

PATIENCE = 120
TEXTS = ("", "0", "1", "2", "5", "-1", "0.5", "1e9", "nan", "<b>é&", "1,2", "300", "= 1")
KEYS = ("Left", "Right", "Up", "Down", "PageUp", "PageDown", "Tab", "Plus", "0")
NEVER = ("Quit", "Cluster")
"""The monkey closes the window itself, and gives no scheduler's address."""
CONTROLS = (
    QAbstractButton, QComboBox, QLineEdit, QSlider, QTabBar, QAbstractItemView, QGraphicsView,
    Strips,
)  # fmt: skip


def digest(trials):
    return fingerprint([trials.numbers("rt_ms")[trials.kept]])


def _probe(trials, settings, monitor):
    """Takes `resamples` ms, and says which trials it saw."""
    for _ in range(settings.resamples):
        checkpoint()
        time.sleep(0.001)
    monitor.publish(Section("Probe", findings=[Finding(digest(trials))]))


PROBE = Analysis("probe", "Probe", "", Settings, _probe)


class Monkey(ExitStack):
    def __init__(self, seed, folder):
        super().__init__()
        self.random, self.folder, self.errors = random.Random(seed), folder, []
        self._threads = set(threading.enumerate())
        handler = logging.Handler(logging.ERROR)
        handler.emit = lambda record: self.errors.append(handler.format(record))
        logging.getLogger().addHandler(handler)
        self.callback(logging.getLogger().removeHandler, handler)
        self.enter_context(patch.object(sys, "excepthook", self._note))
        self.enter_context(patch.object(QDesktopServices, "openUrl"))
        self.enter_context(patch.dict(ANALYSES, probe=PROBE))
        self.callback(self.close)
        self.paths = []
        for model in ("mms", "diffusion", "confidence"):
            self.paths.append(folder / f"{model}.csv")
            frame = chronofit.simulate(model, participants=3, trials=160)
            frame.to_csv(self.paths[-1], index=False)
        self.paths.append(folder / "foreign.csv")
        frame = chronofit.simulate("mms", participants=2, trials=160, seed=2)
        frame.rename(columns={"rt_ms": "RT", "participant": "Subj"}).to_csv(self.paths[-1])
        self.open()
        self.load()

    def _note(self, *error):
        self.errors.append("".join(traceback.format_exception(*error)))

    def until(self, ready):
        end = time.monotonic() + PATIENCE
        while not ready():
            assert time.monotonic() < end, "The window hangs."
            self.breathe()

    def breathe(self, seconds=0.001):
        time.sleep(seconds)
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        assert not self.errors, self.errors[0]

    def open(self):
        self.window = Window(self.folder / "home")
        files.last.folder = self.folder
        self.window.show()
        self.until(self.window.welcome.example.isEnabled)

    def close(self):
        self.until(self.window.close)
        self.window.deleteLater()
        self.breathe()
        left = [thread.name for thread in set(threading.enumerate()) - self._threads]
        assert not [name for name in left if name.startswith("chronofit")]

    def check(self):
        """The queue is in order, and no result passes for that of other data."""
        window = self.window
        entries, data = window.queue.entries, window.workspace.data
        states = [entry.state for entry in entries]
        assert states.count(State.RUNNING) == int(any(entry.active for entry in entries))
        assert [window.queue_panel.entry_at(at) for at in range(len(entries))] == entries
        entry, section = window.results.entry, window.results.section
        assert entry is window.queue_panel.current
        if section and window.results.page.isVisible():
            assert any(section is own for own in entry.result.sections)
        if entry and entry.job.analysis is PROBE and entry.result.sections and not entry.job.by:
            seen, notice = entry.result.sections[0].findings[0].headline, window.results.notice
            assert seen == digest(entry.job.data.chosen)
            assert "Out of date" in notice.text() or (data and seen == digest(data.chosen))

    def work(self):
        """What must survive saving and closing."""
        data, entries = self.window.workspace.data, self.window.queue.entries
        done = {it.number: str(it.result) for it in entries if it.state is State.DONE}
        prepared = data and (data.name, data.marks, data.left_out, data.by, data.screening)
        return prepared, [entry.number for entry in entries], done

    def _is_back(self, work):
        now = self.work()
        assert now[:2] == work[:2] and work[2].items() <= now[2].items()

    def load(self):
        seed = self.random.randrange(3)
        frame = chronofit.simulate("mms", participants=3, trials=80, seed=seed)
        self.window.workspace.load(import_data(frame))

    def add(self):
        if data := self.window.workspace.data:
            job = Job(PROBE, Settings(self.random.choice([0, 5, 50, 500])), data)
            self.window.start(job, now=self.random.random() < 0.3)

    def manage(self):
        panel, entries = self.window.queue_panel, self.window.queue.entries
        if entries:
            running = [entry for entry in entries if entry.state is State.RUNNING]
            entry = self.random.choice([*running, *self.random.choices(entries, k=2)])
            panel.select(entry)
            texts = [text for text in panel.commands if text != "Duplicate…"]
            if text := self.random.choice([*texts, ""]):
                panel.commands[text].trigger()
            else:
                self.window.queue.move(entry, self.random.randrange(len(entries)))

    def edit(self):
        workspace, pick = self.window.workspace, self.random.randrange
        self.random.choice(
            [
                lambda: workspace.change("exclude", marks={pick(80): True}),
                lambda: workspace.change("choose", left_out=frozenset({f"sim0{pick(1, 4)}"})),
                workspace.history.undo,
                workspace.history.undo,
                workspace.history.redo,
                self.load,
            ]
        )()

    def save_and_open(self):
        """With the work closed in between, while jobs run."""
        projects, path, work = self.window.projects, self.folder / "work.chronofit", self.work()
        projects.save_to(path)
        self.until(lambda: not projects.busy)
        with patch.object(projects, "confirm", lambda then: then()):
            projects.new()
            self.breathe()
            projects.open(path)
        self.until(lambda: not projects.busy)
        self._is_back(work)

    def close_and_restore(self):
        self.until(lambda: not self.window.exporter.busy and not self.window.projects.busy)
        work, unsaved = self.work(), self.window.projects.unsaved
        self.close()
        self.open()
        if unsaved:
            projects = self.window.projects
            self.until(projects.recovery.isVisible)
            projects.recovery.restore.click()
            self.until(lambda: not projects.busy)
            self._is_back(work)

    def storm(self, jobs):
        """Queue this many jobs, and meddle with them and their data all the while."""
        moves = {self.manage: 30, self.edit: 15, self.save_and_open: 1, self.close_and_restore: 1}
        for _ in range(jobs):
            if not self.window.workspace.data:
                self.load()
            for move in (self.add, *self.random.choices(list(moves), moves.values())):
                move()
                self.check()
            self.breathe()
        for entry in [entry for entry in self.window.queue.entries if entry.active][3:]:
            self.window.queue.cancel(entry)
        self.until(lambda: not self.window.queue.running)
        self.check()

    def click(self, steps):
        """Use any control or menu entry that a user could reach."""
        for _ in range(steps):
            while popup := QApplication.activePopupWidget():
                popup.close()
            top = QApplication.activeModalWidget() or self.window
            if isinstance(top, QFileDialog):
                self._choose_file(top)
            elif top is not self.window and self.random.random() < 0.15:
                self._leave(top)
            elif top is self.window and self.random.random() < 0.15:
                self._use_menu(QMenu.menuInAction(self.random.choice(top.menuBar().actions())))
            elif top is self.window and self.random.random() < 0.1:
                self._move_on()
            elif controls := [it for it in top.findChildren(QWidget) if _usable(it)]:
                self._use(self.random.choice(controls))
            self.breathe(self.random.choice([0.001, 0.001, 0.03]))
            self.check()

    def _move_on(self):
        """Chance alone would seldom get as far as a finished job."""
        window = self.window
        if not window.workspace.data or self.random.random() < 0.15:
            window.open([self.random.choice(self.paths)])
            return
        for entry in window.queue.entries:
            if entry.state is State.RUNNING and entry.seconds > 1:
                window.queue.cancel(entry)
        window.settings_panel.form.set_texts({"resamples": "0"})
        window.settings_panel.run.click()

    def _leave(self, dialog):
        default = [it for it in dialog.findChildren(QAbstractButton) if it.property("default")]
        if default and _usable(default[0]):
            default[0].click()
        else:
            dialog.reject()

    def _choose_file(self, dialog):
        """Only ever inside the monkey's own folder."""
        suffix = dialog.defaultSuffix()
        path = self.random.choice([*self.paths, *self.folder.glob("*.chronofit")])
        if dialog.fileMode() == QFileDialog.FileMode.Directory:
            path = self.folder / "folder"
            path.mkdir(exist_ok=True)
        name = str(self.folder / f"saved.{suffix}" if suffix else path)
        dialog.fileSelected.emit(name)
        dialog.filesSelected.emit([name])
        QDialog.reject(dialog)

    def _use_menu(self, menu):
        menu.aboutToShow.emit()
        if actions := [it for it in menu.actions() if it.isEnabled() and _allowed(it.text())]:
            action = self.random.choice(actions)
            if submenu := QMenu.menuInAction(action):
                self._use_menu(submenu)
            else:
                action.trigger()

    def _use(self, widget):
        choose = self.random.choice
        if isinstance(widget, QAbstractButton):
            menu = widget.menu() if hasattr(widget, "menu") else None
            self._use_menu(menu) if isinstance(menu, QMenu) else widget.click()
        elif isinstance(widget, QComboBox):
            model = widget.model()
            if places := [at for at in range(widget.count()) if model.item(at).isEnabled()]:
                widget.setCurrentIndex(choose(places))
                widget.activated.emit(widget.currentIndex())
        elif isinstance(widget, QLineEdit):
            widget.selectAll()
            widget.insert(choose(TEXTS))
            widget.editingFinished.emit()
        elif isinstance(widget, QSlider):
            widget.setValue(self.random.randint(widget.minimum(), widget.maximum()))
        elif isinstance(widget, QTabBar):
            widget.setCurrentIndex(self.random.randrange(widget.count()))
        elif self.random.random() < 0.2:
            QTest.keyClick(widget, getattr(Qt.Key, f"Key_{choose(KEYS)}"))
        else:
            self._point(widget)

    def _point(self, widget):
        surface = widget.viewport() if hasattr(widget, "viewport") else widget
        sides, left = (surface.width(), surface.height()), Qt.MouseButton.LeftButton
        start, end = (QPoint(*(self.random.randint(0, n) for n in sides)) for _ in range(2))
        drags = isinstance(widget, QGraphicsView) and self.random.random() < 0.5
        QTest.mousePress(surface, left, pos=start)
        for point in [QPoint(start.x(), end.y()), end] * drags:
            QTest.mouseMove(surface, point)
        QTest.mouseRelease(surface, left, pos=end if drags else start)


def _allowed(text):
    return bool(text) and not any(word in text for word in NEVER)


def _usable(widget):
    if not isinstance(widget, CONTROLS) or not (widget.isVisible() and widget.isEnabled()):
        return False
    if isinstance(widget, QAbstractButton):
        return _allowed(widget.text())
    return not isinstance(widget, QHeaderView) or widget.count() > 0


if __name__ == "__main__":
    faulthandler.enable()
    first, seeds, steps = map(int, sys.argv[1:])
    application = create_application()
    for seed in range(first, first + seeds):
        with tempfile.TemporaryDirectory() as folder, Monkey(seed, Path(folder)) as monkey:
            monkey.click(steps)
            monkey.close_and_restore()
            monkey.storm(200)
        print(f"Seed {seed}: no fault", flush=True)
