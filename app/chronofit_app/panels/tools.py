"""The Tools panel: export, and whatever works on finished jobs or on no data."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QPushButton, QWidget

from chronofit.analysis import Analysis
from chronofit.jobs import Job, Result
from chronofit_app.exporting.exporter import Exporter
from chronofit_app.job_form import FormDialog, JobForm
from chronofit_app.job_queue import Entry, JobQueue, State
from chronofit_app.planning.dialogs import Planning
from chronofit_app.widgets import STRETCH, button, column, label, row, scrolling


class ToolsPanel(QWidget):
    requested = Signal(object)

    def __init__(self, queue: JobQueue, exporter: Exporter) -> None:
        super().__init__()
        self._queue = queue
        self._entry: Entry | None = None
        self._exporter = exporter
        self.planning = Planning(self, queue)
        self.planning.requested.connect(self.requested)
        self.planning.moved.connect(self._show_cluster)
        self.export = button(
            "Export…",
            partial(self._on_shown, exporter.choose_contents),
            "Every table as CSV and the project, and on request a workbook and figures (Ctrl+E).",
        )
        self.report = button(
            "Report…",
            partial(self._on_shown, exporter.choose_report),
            "Verdicts, figures, tables, methods and references, as HTML and PDF (Ctrl+P).",
        )
        self.stop = button("Cancel the export", exporter.cancel)
        self.buttons: dict[str, QPushButton] = {}
        self._need_results: list[QPushButton] = []
        self._list = column(row(self.export, self.report), self.stop)
        self._list.setSpacing(4)
        self.setLayout(column(scrolling(column(self._list, STRETCH)), margin=6))
        exporter.busy_changed.connect(self._enable)
        queue.updated.connect(self._enable)
        queue.rearranged.connect(self._enable)
        self._enable()

    def _on_shown(self, action: Callable[[Result], None]) -> None:
        if self._entry:
            action(self._entry.result)

    @property
    def exporting(self) -> bool:
        return self._exporter.busy

    def offer(self, tools: Sequence[Analysis[Any, Any]]) -> None:
        tip = "Trials from any model, or from a finished fit. They open as data."
        self.buttons["simulate"] = button("Simulate…", self.planning.simulate, tip)
        for tool in (tool for tool in tools if tool.resumes):
            study = partial(self.planning.study, tool)
            self.buttons[tool.name] = button(f"{tool.title}…", study, tool.summary)
        tip = "Run jobs on a Dask cluster."
        self.buttons["cluster"] = button("Cluster…", self.planning.choose_cluster, tip)
        planning = list(self.buttons.values())
        for place in range(0, len(planning), 2):
            self._list.addLayout(row(*planning[place : place + 2]))
        for tool in (tool for tool in tools if not tool.resumes):
            if tool.takes == "results":
                widget = button(f"{tool.title}…", partial(self._choose_jobs, tool), tool.summary)
                self._need_results.append(widget)
            else:
                start = partial(self.requested.emit, Job(tool, tool.settings()))
                widget = button(tool.title, start, tool.summary)
            self.buttons[tool.name] = widget
            self._list.addWidget(widget)
        self._enable()

    def _show_cluster(self, address: str) -> None:
        self.buttons["cluster"].setText("Cluster: on…" if address else "Cluster…")

    def show_entry(self, entry: Entry | None) -> None:
        self._entry = entry
        self._enable()

    def _finished(self) -> list[Entry]:
        done = [entry for entry in self._queue.entries if entry.state is State.DONE]
        return [entry for entry in done if entry.job.data]

    def _enable(self) -> None:
        done = self._entry is not None and self._entry.state is State.DONE
        for widget in (self.export, self.report):
            widget.setEnabled(done and not self.exporting)
        self.stop.setVisible(self.exporting)
        for widget in self._need_results:
            widget.setEnabled(bool(self._finished()))

    def _choose_jobs(self, tool: Analysis[Any, Any]) -> None:
        entries, jobs, form = self._finished(), QListWidget(), JobForm(tool)
        results = [entry.result for entry in entries]
        first = self._entry if self._entry in entries else entries[-1]
        for entry in entries:
            item = QListWidgetItem(entry.title, jobs)
            item.setCheckState(Qt.CheckState.Checked if entry is first else Qt.CheckState.Unchecked)

        def ticked() -> tuple[Result, ...]:
            states = (jobs.item(place).checkState() for place in range(jobs.count()))
            pairs = zip(results, states, strict=True)
            return tuple(result for result, state in pairs if state == Qt.CheckState.Checked)

        def unmet() -> str:
            return tool.unmet(ticked()) if ticked() else "Tick at least one job."

        form.set_trials(first.job.data.trials if first.job.data else None)
        dialog = FormDialog(self, tool.title, "Run", form, label(tool.summary), jobs, unmet=unmet)
        jobs.itemChanged.connect(dialog.check)
        dialog.accepted.connect(lambda: self.requested.emit(form.job(results=ticked())))
        dialog.open()
