"""The Tools panel: export, and whatever works on finished jobs or on no data."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QMenu, QSizePolicy, QWidget

from chronofit.analysis import Analysis
from chronofit.designs.departures import departures
from chronofit.running.jobs import Job, Result
from chronofit_app.exporting.exporter import Exporter
from chronofit_app.job_form import FormDialog, JobForm
from chronofit_app.job_queue import Entry, JobQueue, State
from chronofit_app.planning.dialogs import Planning
from chronofit_app.widgets import (
    Command,
    TickList,
    button,
    column,
    command,
    label,
)

Tool = Analysis[Any, Any]


class ToolsPanel(QWidget):
    requested = Signal(object)

    def __init__(self, queue: JobQueue, exporter: Exporter) -> None:
        super().__init__()
        self._queue, self._exporter = queue, exporter
        self._entry: Entry | None = None
        self.planning = Planning(self, queue)
        self.planning.requested.connect(self.requested)
        self.planning.moved.connect(self._show_cluster)
        self.export = command(
            self,
            "&Export…",
            partial(self._on_shown, exporter.choose_contents),
            "Every table as CSV and the project, and on request a workbook and figures.",
            "Ctrl+E",
        )
        self.report = command(
            self,
            "&Report…",
            partial(self._on_shown, exporter.choose_report),
            "Verdicts, figures, tables, methods and references, as HTML and PDF.",
            "Ctrl+P",
        )
        self.buttons = {
            "export": Command(self.export),
            "report": Command(self.report),
        }
        self.stop = button("Cancel the export", exporter.cancel)
        self.groups: list[list[QAction]] = []
        """Every tool, for the menu bar."""
        self._on_results: list[QAction | Command] = []
        self._grid = QGridLayout()
        for place, widget in enumerate(self.buttons.values()):
            self._grid.addWidget(widget, 0, place)
            self._grid.setColumnStretch(place, 1)
        self.setLayout(column(self._grid, self.stop, margin=6))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        exporter.busy_changed.connect(self._enable)
        queue.changed.connect(self._enable)
        self._enable()

    def _on_shown(self, action: Callable[[Result], None]) -> None:
        if self._entry:
            action(self._entry.result)

    def offer(self, tools: Sequence[Tool]) -> None:
        """The first tool on results has a button. The rest, and the explorers, are in menus."""
        tip = "Trials from any model, or from a finished fit. They open as data."
        planning = {"simulate": command(self, "Simulate…", self.planning.simulate, tip)}
        tests, explorers = {}, []
        for tool in tools:
            if tool.resumes:
                planning[tool.name] = self._opener(tool, self.planning.study)
            elif tool.takes == "results":
                tests[tool.name] = self._opener(tool, self._choose_jobs)
            else:
                start = partial(self._explore, tool)
                explorers.append(command(self, tool.title, start, tool.summary))
        tip = "Run jobs on a Dask cluster."
        planning["cluster"] = command(self, "Cluster…", self.planning.choose_cluster, tip)
        self.groups = [list(tests.values()), explorers, list(planning.values())]
        first, *others = tests
        self.buttons[first] = Command(tests[first])
        self._grid.addWidget(self.buttons[first], 1, 0, 1, 2)
        more = self._menu("More tests", [tests[name] for name in others])
        self._on_results = [*tests.values(), more]
        self.buttons |= {name: Command(action) for name, action in planning.items()}
        rest = [more, self._menu("Explore", explorers), *map(self.buttons.__getitem__, planning)]
        for place, widget in enumerate(rest, 4):
            self._grid.addWidget(widget, *divmod(place, 2))
        self._enable()

    def _opener(self, tool: Tool, open_dialog: Callable[[Tool], None]) -> QAction:
        return command(self, f"{tool.title}…", partial(open_dialog, tool), tool.summary)

    def _menu(self, text: str, actions: Sequence[QAction]) -> Command:
        menu = QMenu(text, self)
        menu.addActions(actions)
        return Command(menu)

    def _explore(self, tool: Tool) -> None:
        self.requested.emit(Job(tool, tool.settings()))

    def _show_cluster(self, address: str) -> None:
        self.buttons["cluster"].defaultAction().setText("Cluster: on…" if address else "Cluster…")

    def show_entry(self, entry: Entry | None) -> None:
        self._entry = entry
        self._enable()

    def _finished(self) -> list[Entry]:
        return [it for it in self._queue.entries if it.state is State.DONE and it.job.data]

    def _enable(self) -> None:
        done = self._entry is not None and self._entry.state is State.DONE
        for action in (self.export, self.report):
            action.setEnabled(done and not self._exporter.busy)
        self.stop.setVisible(self._exporter.busy)
        some = bool(self._finished())
        for item in self._on_results:
            item.setEnabled(some)

    def _choose_jobs(self, tool: Tool) -> None:
        entries, form = self._finished(), JobForm(tool)
        results = [entry.result for entry in entries]
        shown = entries.index(self._entry) if self._entry in entries else len(entries) - 1
        names = [": ".join(filter(None, [it.title, departures(it.job)])) for it in entries]
        jobs = TickList("Jobs", names, _ticked_at_first(tool, results, shown))

        def ticked() -> tuple[Result, ...]:
            return tuple(results[place] for place in jobs.ticked)

        def unmet() -> str:
            return tool.unmet(ticked()) if ticked() else "Tick at least one job."

        data = results[shown].job.data
        form.set_trials(data.trials if data else None)
        dialog = FormDialog(self, tool.title, "Run", form, label(tool.summary), jobs, unmet=unmet)
        jobs.itemChanged.connect(dialog.check)
        dialog.accepted.connect(lambda: self.requested.emit(form.job(results=ticked())))
        dialog.open()


def _ticked_at_first(tool: Tool, results: Sequence[Result], shown: int) -> list[int]:
    """The job on display or, if that is not enough, each variant of it on the same data."""
    job = results[shown].job
    variants = {
        departures(other): place
        for place, other in [*enumerate(result.job for result in results), (shown, job)]
        if other.analysis is job.analysis
        and other.data
        and job.data
        and other.data.same_as(job.data)
    }
    return sorted(variants.values()) if tool.unmet((results[shown],)) else [shown]
