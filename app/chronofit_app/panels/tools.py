"""The Tools panel: export, and whatever works on finished jobs or on no data."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFileDialog, QListWidget, QListWidgetItem, QPushButton, QWidget

from chronofit.analysis import Analysis
from chronofit.jobs import Job, Result
from chronofit.output.folder import earlier_files, write_folder
from chronofit_app.background import Background
from chronofit_app.job_form import FormDialog, JobForm
from chronofit_app.job_queue import Entry, JobQueue, State
from chronofit_app.widgets import STRETCH, ask, button, column, label, scrolling, tell


class ToolsPanel(QWidget):
    requested = Signal(object)
    status = Signal(str)

    def __init__(self, queue: JobQueue) -> None:
        super().__init__()
        self._queue = queue
        self._entry: Entry | None = None
        self._writer = Background(self)
        self.export = button(
            "Export CSV…", self.choose_folder, "Every table, and the points behind every plot."
        )
        self.buttons: dict[str, QPushButton] = {}
        self._need_results: list[QPushButton] = []
        self._list = column(self.export)
        self._list.setSpacing(4)
        self.setLayout(column(scrolling(column(self._list, STRETCH)), margin=6))
        queue.updated.connect(self._enable)
        queue.rearranged.connect(self._enable)
        self._enable()

    @property
    def exporting(self) -> bool:
        return self._writer.busy

    def offer(self, tools: Sequence[Analysis[Any, Any]]) -> None:
        for tool in tools:
            if tool.takes == "results":
                widget = button(f"{tool.title}…", partial(self._choose_jobs, tool), tool.summary)
                self._need_results.append(widget)
            else:
                start = partial(self.requested.emit, Job(tool, tool.settings()))
                widget = button(tool.title, start, tool.summary)
            self.buttons[tool.name] = widget
            self._list.addWidget(widget)
        self._enable()

    def show_entry(self, entry: Entry | None) -> None:
        self._entry = entry
        self._enable()

    def _finished(self) -> list[Entry]:
        done = [entry for entry in self._queue.entries if entry.state is State.DONE]
        return [entry for entry in done if entry.job.data]

    def _enable(self) -> None:
        done = self._entry is not None and self._entry.state is State.DONE
        self.export.setEnabled(done and not self.exporting)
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

    def choose_folder(self) -> None:
        if self._entry and self.export.isEnabled():
            dialog = QFileDialog(self, "Export to a folder")
            dialog.setFileMode(QFileDialog.FileMode.Directory)
            dialog.setLabelText(QFileDialog.DialogLabel.Accept, "Export")
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.fileSelected.connect(partial(self.export_to, self._entry.result))
            dialog.open()

    def export_to(self, result: Result, name: str) -> None:
        folder = Path(name)
        if earlier_files(folder):
            question = f"{folder} already holds exported results. Replace them?"
            ask(self, question, "Replace", lambda: self._write(result, folder))
        else:
            self._write(result, folder)

    def _write(self, result: Result, folder: Path) -> None:
        def report(text: str, problem: str = "") -> None:
            self.status.emit(text)
            self._enable()
            if problem:
                tell(self, problem)

        self._writer.request(
            lambda: write_folder(result, folder),
            lambda _: report(f"Exported to {folder}"),
            lambda problem: report("The export failed.", problem),
        )
        report("Exporting…")
