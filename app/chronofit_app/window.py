"""The main window: it holds the panels and connects them."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QDockWidget, QMainWindow, QProgressBar, QStackedWidget, QWidget

from chronofit.analysis import Simulator
from chronofit.jobs import Job, Result
from chronofit.trials.importing import Imported
from chronofit.words import listed
from chronofit_app.background import Background
from chronofit_app.engine_loader import EngineLoader, example
from chronofit_app.importing import Importer
from chronofit_app.job_queue import Entry, JobQueue
from chronofit_app.panels.data import DataPanel
from chronofit_app.panels.queue import QueuePanel
from chronofit_app.panels.settings import SettingsPanel
from chronofit_app.panels.tools import ToolsPanel
from chronofit_app.results.view import ResultsView
from chronofit_app.screening import ScreeningTab
from chronofit_app.welcome import Welcome
from chronofit_app.widgets import label, tell
from chronofit_app.workspace import Workspace

Key = QKeySequence.StandardKey
SCREENING = "Screening"


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Chronofit")
        self.setAcceptDrops(True)
        self.workspace, self.queue = Workspace(self), JobQueue(self)
        self.importer, self.engine = Importer(self), EngineLoader(self)
        self._examples = Background(self)
        self.welcome, self.results = Welcome(self.importer), ResultsView()
        self.data_panel = DataPanel(self.workspace, self.importer)
        self.settings_panel = SettingsPanel(self.workspace)
        self.queue_panel = QueuePanel(self.queue, self.workspace)
        self.tools_panel = ToolsPanel(self.queue)
        self.results.add_standing_tab(SCREENING, ScreeningTab(self.workspace))
        self._centre = QStackedWidget()
        self._centre.addWidget(self.welcome)
        self._centre.addWidget(self.results)
        self.setCentralWidget(self._centre)
        self._add_menus(self._add_docks())
        self._add_status_bar()
        self._connect()
        self.resize(self.screen().availableSize().boundedTo(QSize(1500, 900)))
        QTimer.singleShot(0, self, self.engine.start)

    def _add_docks(self) -> list[QDockWidget]:
        left, right = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
        panels: list[tuple[str, QWidget, Qt.DockWidgetArea]] = [
            ("Data", self.data_panel, left),
            ("Settings", self.settings_panel, left),
            ("Queue", self.queue_panel, right),
            ("Tools", self.tools_panel, right),
        ]
        docks = []
        for title, panel, side in panels:
            docks.append(QDockWidget(title, self))
            docks[-1].setObjectName(title)
            docks[-1].setWidget(panel)
            self.addDockWidget(side, docks[-1])
        letter = self.fontMetrics().averageCharWidth()
        self.resizeDocks(
            [docks[0], docks[2]], [44 * letter, 30 * letter], Qt.Orientation.Horizontal
        )
        self.resizeDocks(docks, [360, 340, 340, 360], Qt.Orientation.Vertical)
        return docks

    def _add_menus(self, docks: list[QDockWidget]) -> None:
        file = self.menuBar().addMenu("&File")
        file.addAction("&Open files…", QKeySequence(Key.Open), self.importer.choose_files)
        file.addAction("Open a &folder…", self.importer.choose_folder)
        self._example_menu = file.addMenu("Simulated e&xamples")
        file.addSeparator()
        file.addAction("&Export CSV…", QKeySequence("Ctrl+E"), self.tools_panel.choose_folder)
        file.addSeparator()
        file.addAction("&Quit", QKeySequence("Ctrl+Q"), self.close)
        edit, history = self.menuBar().addMenu("&Edit"), self.workspace.history
        undo, redo = history.createUndoAction(self), history.createRedoAction(self)
        undo.setShortcuts(Key.Undo)
        redo.setShortcuts(Key.Redo)
        edit.addActions([undo, redo])
        self.menuBar().addMenu("&View").addActions([dock.toggleViewAction() for dock in docks])

    def _add_status_bar(self) -> None:
        self.engine_status, self._reading = label(wrap=False), QProgressBar()
        self._reading.setMaximumWidth(160)
        self.statusBar().addPermanentWidget(self._reading)
        self.statusBar().addPermanentWidget(self.engine_status)
        self._reading.hide()

    def _connect(self) -> None:
        self.engine.status.connect(self.engine_status.setText)
        self.engine.loaded.connect(self._offer)
        self.importer.imported.connect(self._load)
        self.importer.progress.connect(self._show_reading)
        for source in (self.importer, self.tools_panel):
            source.status.connect(self.statusBar().showMessage)
        self.importer.failed.connect(self._refuse)
        self.workspace.failed.connect(self._refuse)
        self.workspace.changed.connect(self._show_data)
        self.settings_panel.requested.connect(self.start)
        self.settings_panel.changed.connect(self._mark_stale)
        self.tools_panel.requested.connect(self.start)
        self.results.run_requested.connect(self.settings_panel.adopt)
        self.results.run_requested.connect(self.start)
        self.results.columns_requested.connect(self._add_columns)
        self.queue_panel.selected.connect(self._show_entry)
        self.queue.updated.connect(self._follow)

    def _offer(self, catalogue: Any) -> None:
        analyses = list(catalogue.ANALYSES.values())
        self.settings_panel.offer([item for item in analyses if item.takes == "trials"])
        self.tools_panel.offer([item for item in analyses if item.takes != "trials"])
        for simulator in catalogue.SIMULATORS.values():
            if simulator.example:
                self._example_menu.addAction(simulator.example, partial(self._try, simulator))
        self.welcome.example.clicked.connect(self._example_menu.actions()[0].trigger)
        self.welcome.example.setEnabled(True)

    def _try(self, simulator: Simulator[Any]) -> None:
        self._examples.request(lambda: example(simulator), self._load, self._refuse)

    def _load(self, imported: Imported) -> None:
        self.workspace.load(imported)
        self.results.open_tab(SCREENING)

    def start(self, job: Job, now: bool = True) -> Entry:
        entry = self.queue.add(job, first=now)
        if now or not self.queue_panel.current:
            self.queue_panel.select(entry)
        return entry

    def _add_columns(self, result: Result) -> None:
        data, then = self.workspace.data, result.job.data
        if not data or not then or not then.trials.continued_by(data.trials):
            tell(self, "These columns were made for other data. Rerun the job first.")
            return
        names = listed(result.new_columns)
        self.workspace.change(f"add {names}", trials=result.with_columns(data.trials))
        self.statusBar().showMessage(f"Added {names} to the data.")

    def _refuse(self, problem: str) -> None:
        self._show_reading(1)
        tell(self, problem)

    def _show_reading(self, share: float) -> None:
        self._reading.setVisible(share < 1)
        self._reading.setValue(round(100 * share))

    def _show_data(self) -> None:
        data = self.workspace.data
        self._show_reading(1)
        self.setWindowTitle(f"{data.name} - Chronofit" if data else "Chronofit")
        self._centre.setCurrentWidget(self.results if data or self.results.entry else self.welcome)
        self._mark_stale()

    def _show_entry(self, entry: Entry | None) -> None:
        self.results.show_entry(entry)
        self.tools_panel.show_entry(entry)
        self._show_data()

    def _follow(self, entry: Entry) -> None:
        if entry is self.results.entry:
            self.results.refresh()
            self._mark_stale()

    def _mark_stale(self) -> None:
        entry, reason = self.results.entry, ""
        if entry and self.queue_panel.out_of_date(entry.job):
            reason = "Out of date: the data have changed since this job. Rerun it in the Queue."
        elif entry and self.settings_panel.differs_from(entry.job):
            reason = "Out of date: this job ran with other settings than those now in Settings."
        self.results.mark_stale(reason)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.importer.open([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.tools_panel.exporting:
            event.ignore()
            QTimer.singleShot(100, self, self.close)
            return
        self.hide()
        workers = self.findChildren(Background)
        for worker in workers:
            worker.cancel()
        for worker in workers:
            worker.stop()
