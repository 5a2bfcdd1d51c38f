"""The main window: it holds the panels and connects them."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDockWidget,
    QMainWindow,
    QProgressBar,
    QStackedWidget,
    QWidget,
)

from chronofit.analysis import Analysis
from chronofit.core.figures import Figure
from chronofit.core.words import listed
from chronofit.output.project import is_project
from chronofit.running.jobs import Job, Result
from chronofit.trials.importing import Imported
from chronofit_app import files
from chronofit_app.background import Background
from chronofit_app.engine_loader import EngineLoader, simulated
from chronofit_app.error_dialog import Errors
from chronofit_app.exporting.exporter import Exporter
from chronofit_app.help import INDEX, HelpWindow
from chronofit_app.importing import Importer
from chronofit_app.job_queue import Entry, JobQueue
from chronofit_app.menus import Menus
from chronofit_app.panels.data import DataPanel
from chronofit_app.panels.queue import QueuePanel
from chronofit_app.panels.settings import SettingsPanel
from chronofit_app.panels.tools import ToolsPanel
from chronofit_app.projects.manager import Projects
from chronofit_app.results.view import SCREENING, ResultsView
from chronofit_app.screening import ScreeningTab
from chronofit_app.welcome import Welcome
from chronofit_app.widgets import column, holding, label, tell
from chronofit_app.workspace import Workspace

TITLE_BAR, AMPLE = QSize(4, 32), QSize(1500, 900)


class Window(QMainWindow):
    def __init__(self, home: Path | None = None) -> None:
        """`home` is the folder for autosave and for what is remembered. Without it, nothing is."""
        super().__init__()
        self.setWindowTitle("Chronofit")
        self.setAcceptDrops(True)
        room = self.screen().availableSize() - TITLE_BAR
        self.resize(room.boundedTo(AMPLE.expandedTo(room * 0.75)))
        self.workspace, self.queue = Workspace(self), JobQueue(self)
        self.importer, self.engine = Importer(self), EngineLoader(self)
        self._examples = Background(self)
        self.screening = ScreeningTab(self.workspace)
        self.welcome, self.results = Welcome(self.importer), ResultsView(self.screening)
        self.data_panel = DataPanel(self.workspace, self.importer)
        self.settings_panel = SettingsPanel(self.workspace)
        self.queue_panel = QueuePanel(self.queue, self.workspace)
        panels = self.settings_panel, self.queue_panel
        self.projects = Projects(self, home, self.workspace, self.queue, panels)
        self.exporter = Exporter(self, self.projects.memory, self.projects.inputs)
        self.tools_panel = ToolsPanel(self.queue, self.exporter, self.workspace)
        self.errors = Errors(self)
        self.help: HelpWindow | None = None
        self._leaving = False
        self._centre = QStackedWidget()
        self._centre.addWidget(self.welcome)
        self._centre.addWidget(self.results)
        self.setCentralWidget(holding(column(self.projects.recovery, self._centre)))
        self.menus = Menus(self, self._add_docks())
        self._add_status_bar()
        self._connect()
        files.last.folder = Path(self.projects.memory.get("folder", str) or files.first_folder())
        self._usual_layout = self.saveState()
        self.restoreGeometry(self.projects.memory.get("geometry", QByteArray))
        self.restoreState(self.projects.memory.get("layout", QByteArray))
        QTimer.singleShot(0, self, self.engine.start)
        if home:
            self.projects.recovery.search(home)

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
        wider = max(1.0, min(1.25, self.width() / AMPLE.width()))
        widths = [round(letters * letter * wider) for letters in (44, 30)]
        self.resizeDocks([docks[0], docks[2]], widths, Qt.Orientation.Horizontal)
        self.resizeDocks(docks[:2], [300, 380], Qt.Orientation.Vertical)
        return docks

    def reset_layout(self) -> None:
        self.restoreState(self._usual_layout)

    def _add_status_bar(self) -> None:
        self.engine_status, self._reading = label(wrap=False), QProgressBar()
        self._reading.setMaximumWidth(160)
        self.autosave_status = label(bold=True)
        self.statusBar().addPermanentWidget(self.autosave_status, 1)
        self.autosave_status.hide()
        self.statusBar().addPermanentWidget(self._reading)
        self.statusBar().addPermanentWidget(self.engine_status)
        self._reading.hide()

    def _connect(self) -> None:
        self.engine.status.connect(self.engine_status.setText)
        self.engine.loaded.connect(self._offer)
        self.importer.imported.connect(self._load)
        self.importer.progress.connect(self._show_reading)
        for source in (self.importer, self.exporter, self.projects):
            source.status.connect(self.statusBar().showMessage)
        self.importer.failed.connect(self._refuse)
        self.workspace.failed.connect(self._refuse)
        self.workspace.changed.connect(self._show_data)
        self.settings_panel.requested.connect(self.start)
        self.tools_panel.requested.connect(self.start)
        self.tools_panel.planning.simulated.connect(self._load)
        self.tools_panel.planning.progress.connect(self._show_reading)
        self.tools_panel.planning.failed.connect(self._refuse)
        self.results.run_requested.connect(self.settings_panel.adopt)
        self.results.run_requested.connect(self.start)
        self.results.columns_requested.connect(self._add_columns)
        self.queue_panel.selected.connect(self._show_entry)
        self.queue.updated.connect(self._follow)
        self.queue.changed.connect(self._steer_warming)
        self.settings_panel.changed.connect(self._steer_warming)
        self.data_panel.visited.connect(self._visit)
        self.welcome.project.clicked.connect(self.projects.choose_to_open)
        self.projects.changed.connect(self._show_title)
        self.projects.autosave.trouble.connect(self._show_autosave)
        self.exporter.progress.connect(self._show_reading)
        self.results.page.copy_requested.connect(self.exporter.copy_figure)
        self.results.page.export_requested.connect(self.export_figure)
        for view in (self.results.page, self.results.tables):
            view.help_requested.connect(self.show_help)
        for panel in (self.settings_panel, self.results):
            panel.explain.connect(self.explain_analysis)

    def _offer(self, catalogue: Any) -> None:
        analyses = [item for item in catalogue.ANALYSES.values() if item.in_window]
        on_trials = [item for item in analyses if item.takes == "trials"]
        self.settings_panel.offer(on_trials, catalogue.KINDS, catalogue.DESCRIPTION)
        self.tools_panel.offer(
            [item for item in analyses if item.takes != "trials"], catalogue.KINDS
        )
        for title, example in catalogue.EXAMPLES.items():
            self.menus.examples.addAction(title, partial(self._try, partial(simulated, example)))
        self.welcome.example.clicked.connect(self.menus.examples.actions()[0].trigger)
        self.welcome.example.setEnabled(True)
        self.menus.offer_tools()
        self.projects.engine_loaded()

    def _steer_warming(self) -> None:
        self.engine.steer(self.settings_panel.analysis, self.queue.running)

    def _visit(self, participant: str) -> None:
        self.results.go_to(participant)
        if self.screening.board:
            self.screening.board.people.go_to(participant)

    def open(self, paths: Sequence[Path]) -> None:
        """Data files, or one project."""
        if not any(map(is_project, paths)):
            self.importer.open(paths)
        elif len(paths) == 1:
            self.projects.open(paths[0])
        else:
            tell(self, "Open one project at a time, and not together with data files.")

    def export_figure(self, figure: Figure | None = None) -> None:
        if figure := figure or (self.results.plot.figure if self.results.plot else None):
            self.exporter.edit_figure(figure, self.results.layouts(figure))
        else:
            self.statusBar().showMessage("Show a job's figure first.")

    def copy_plot(self) -> None:
        if (plot := self.results.plot) and plot.figure:
            self.exporter.copy_figure(plot.figure)
        elif self.results.isVisible():
            QApplication.clipboard().setPixmap(self.results.picture())
            self.statusBar().showMessage("Copied as a picture.")

    def show_help(self, link: str) -> None:
        self.help = self.help or HelpWindow(self)
        self.help.go(link)
        self.help.activateWindow()

    def explain_analysis(self, analysis: Analysis[Any, Any] | None = None) -> None:
        """By default the one on display or, with the focus in Settings, the one chosen there."""
        entry, focus = self.results.entry, self.focusWidget()
        choosing = focus is not None and self.settings_panel.isAncestorOf(focus)
        if analysis is None and not choosing and self.results.topic == SCREENING:
            self.show_help("screening.md" if self.workspace.data else INDEX)
            return
        analysis = analysis or (entry.job.analysis if entry and not choosing else None)
        analysis = analysis or self.settings_panel.analysis
        self.show_help(analysis.about.manual if analysis and analysis.about else INDEX)

    def _try(self, simulate: Callable[[], Imported]) -> None:
        self._examples.request(simulate, self._load, self._refuse)

    def _load(self, imported: Imported) -> None:
        said = self.workspace.load(imported)
        self.results.open_tab(SCREENING)
        self.statusBar().showMessage(said)

    def start(self, job: Job, now: bool = True) -> Entry:
        self.statusBar().clearMessage()
        entry = self.queue.add(job, first=now)
        if now or not self.queue_panel.current:
            self.queue_panel.select(entry)
        return entry

    def _add_columns(self, result: Result) -> None:
        data, then = self.workspace.data, result.job.data
        if not data or not then or not self.workspace.continues(then):
            tell(self, "These columns were made for other data. Rerun the job first.")
            return
        names = listed(result.new_columns)
        trials = result.with_columns(data.trials)
        if not trials.continued_by(data.trials):
            self.workspace.change(f"add {names}", trials=trials)
        self.statusBar().showMessage(f"Added {names} to the data. Settings now offers it.")

    def _refuse(self, problem: str) -> None:
        self._show_reading(1)
        tell(self, problem)

    def _show_reading(self, share: float) -> None:
        self._reading.setVisible(share < 1)
        self._reading.setValue(round(100 * share))

    def _show_autosave(self, trouble: str) -> None:
        self.autosave_status.setText(trouble)
        self.autosave_status.setVisible(bool(trouble))

    def _show_title(self) -> None:
        data, path = self.workspace.data, self.projects.path
        name = path.stem if path else data.name if data else ""
        mark = "*" if self.projects.unsaved else ""
        self.setWindowTitle(f"{name}{mark} - Chronofit" if name else "Chronofit")

    def _show_data(self) -> None:
        data = self.workspace.data
        self._show_reading(1)
        self._show_title()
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
        if entry and self.workspace.out_of_date(entry.job):
            then, now = entry.job.source, self.workspace.data
            reason = "Out of date: the data have changed since this job."
            if then and (not now or now.name != then.name):
                reason = f"Out of date: this job ran on other data, {then.name}."
            first = "the jobs that it took, and then this one," if entry.job.results else "it"
            reason += f" Rerun {first} in the Queue."
        self.results.mark_stale(reason)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.open([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def quit(self) -> None:
        """Close, after asking about unsaved work."""
        self.projects.confirm(self._leave)

    def _leave(self) -> None:
        self._leaving = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        """Only the user's own closing asks. Any other leaves unsaved work to autosave."""
        if event.spontaneous() and self.projects.unsaved and not self._leaving:
            event.ignore()
            self.quit()
            return
        if self.exporter.busy:
            event.ignore()
            QTimer.singleShot(100, self, self.close)
            return
        if self.isVisible():
            self.projects.memory.set("geometry", self.saveGeometry())
            self.projects.memory.set("layout", self.saveState())
            self.projects.memory.set("folder", str(files.last.folder))
        self.hide()
        for dialog in self.findChildren(QDialog):
            dialog.hide()
        self.projects.finish_saving()
        workers = self.findChildren(Background)
        for worker in workers:
            worker.cancel()
        for worker in workers:
            worker.stop()
        self.projects.close(discard=self._leaving)
