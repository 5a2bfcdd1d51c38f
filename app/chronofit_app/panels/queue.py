"""The Queue panel: one row a job."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPalette
from PySide6.QtWidgets import (
    QGridLayout,
    QListWidget,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from chronofit.jobs import Job
from chronofit.settings import as_text, describe
from chronofit_app import theme
from chronofit_app.job_form import FormDialog, JobForm
from chronofit_app.job_queue import Entry, JobQueue, State
from chronofit_app.table_view import Index
from chronofit_app.widgets import button, column, tooltip
from chronofit_app.workspace import Workspace


class QueuePanel(QWidget):
    selected = Signal(object)

    def __init__(self, queue: JobQueue, workspace: Workspace) -> None:
        super().__init__()
        self._queue, self._workspace = queue, workspace
        self._listed: list[Entry] = []
        self.list = QListWidget()
        self.list.setAccessibleName("Jobs")
        self.list.setItemDelegate(_Row(self))
        self.list.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.model().rowsMoved.connect(self._dropped)
        self.list.currentRowChanged.connect(self._announce)
        self.list.clicked.connect(self._announce)
        actions: dict[str, tuple[Callable[[Entry], object], str]] = {
            "Cancel": (queue.cancel, "Stop this job. What it has shown so far stays."),
            "Rerun": (self._rerun, "Run it again with its own settings, on the data as they are."),
            "Duplicate…": (self._duplicate, "Queue a copy, with settings that you can change."),
            "Remove": (queue.remove, "Take it and its results off the list."),
            "Move up": (lambda entry: self._shift(entry, -1), "Or drag it."),
            "Move down": (lambda entry: self._shift(entry, 1), "Or drag it."),
        }
        self.buttons = {
            text: button(text, self._on_current(action), tip)
            for text, (action, tip) in actions.items()
        }
        grid = QGridLayout()
        grid.setSpacing(4)
        for place, widget in enumerate(self.buttons.values()):
            grid.addWidget(widget, *divmod(place, 2))
        self.setLayout(column(self.list, grid, margin=6))
        queue.rearranged.connect(self._relist)
        queue.updated.connect(self._redraw)
        workspace.changed.connect(self._redraw)
        self._redraw()

    def _on_current(self, action: Callable[[Entry], object]) -> Callable[[], object]:
        return lambda: self.current and action(self.current)

    @property
    def current(self) -> Entry | None:
        return self.entry_at(self.list.currentRow()) if self.list.currentRow() >= 0 else None

    def entry_at(self, place: int) -> Entry:
        return self._listed[place]

    def select(self, entry: Entry) -> None:
        self.list.setCurrentRow(self._listed.index(entry))
        self._announce()

    def out_of_date(self, job: Job) -> bool:
        now = self._workspace.data
        if job.data:
            return now is None or not job.data.same_as(now)
        return any(self.out_of_date(result.job) for result in job.results)

    def status(self, entry: Entry) -> str:
        if entry.state is State.RUNNING:
            left = entry.seconds_left
            ahead = "" if left is None else f", {_duration(max(left, 1))} left"
            return f"{min(entry.progress, 0.99):.0%}{ahead}"
        if entry.state is State.FAILED:
            return f"Failed: {entry.problem}"
        if entry.state is State.DONE:
            done = f"Done in {_duration(entry.seconds)}" if entry.seconds else "Done"
            return "Out of date" if self.out_of_date(entry.job) else done
        return str(entry.state.value)

    def _announce(self) -> None:
        self._redraw()
        self.selected.emit(self.current)

    def _relist(self) -> None:
        before, place = self.current, self.list.currentRow()
        self.list.blockSignals(True)
        self.list.clear()
        self._listed = list(self._queue.entries)
        self.list.addItems([entry.title for entry in self._listed])
        place = self._listed.index(before) if before in self._listed else place
        self.list.setCurrentRow(min(place, len(self._listed) - 1))
        self.list.blockSignals(False)
        for place, entry in enumerate(self._listed):
            self.list.item(place).setToolTip(tooltip(_details(entry.job)))
        self._redraw()
        if self.current is not before:
            self._announce()

    def _redraw(self) -> None:
        entry = self.current
        for widget in self.buttons.values():
            widget.setEnabled(entry is not None)
        self.buttons["Cancel"].setEnabled(entry is not None and entry.active)
        self.buttons["Rerun"].setEnabled(entry is not None and not entry.active)
        self.buttons["Rerun"].setText("Resume" if entry and entry.resumable else "Rerun")
        self.list.viewport().update()

    def _dropped(self, _: QModelIndex, start: int, end: int, __: QModelIndex, to: int) -> None:
        entry, place = self._listed.pop(start), to - (to > start)
        self._listed.insert(place, entry)
        self._queue.entries[:] = self._listed
        self._queue.changed.emit()

    def _shift(self, entry: Entry, step: int) -> None:
        self._queue.move(entry, self._listed.index(entry) + step)

    def _on_present_data(self, job: Job) -> Job:
        return replace(job, data=self._workspace.data or job.data) if job.data else job

    def _rerun(self, entry: Entry) -> None:
        self._queue.rerun(entry, self._on_present_data(entry.job))

    def _duplicate(self, entry: Entry) -> None:
        job, form = self._on_present_data(entry.job), JobForm(entry.job.analysis)
        form.set_trials(job.data.trials if job.data else None)
        form.show_job(job)
        dialog = FormDialog(self, f"Duplicate {entry.title}", "Queue", form)
        dialog.accepted.connect(lambda: self._queue.add(form.job(job.data, job.results)))
        dialog.open()


def _details(job: Job) -> str:
    """The data, and the settings that differ from the defaults."""
    kind: type = type(job.settings)
    changed = [
        f"{item.label}: {as_text(value)}"
        for item in describe(kind)
        if (value := getattr(job.settings, item.name)) != item.default
    ]
    return "\n".join([job.data.name if job.data else job.title, *(changed or ["Default settings"])])


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds > 100 else f"{seconds:.{int(seconds < 10)}f} s"


class _Row(QStyledItemDelegate):
    """The title, the state under it, and a thin bar while the job runs."""

    def __init__(self, panel: QueuePanel) -> None:
        super().__init__(panel)
        self._panel = panel

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, 2 * option.fontMetrics.height() + 14)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, metrics = self._panel.entry_at(index.row()), option.fontMetrics
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            highlight = option.palette.color(QPalette.ColorRole.Highlight)
            highlight.setAlpha(60)
            painter.fillRect(option.rect, highlight)
        line = QRect(option.rect.adjusted(6, 4, -6, 0))
        line.setHeight(metrics.height())
        second = theme.colour("alert") if entry.state is State.FAILED else theme.colour("ink", 0.65)
        for text, ink in ((entry.title, theme.colour("ink")), (self._panel.status(entry), second)):
            painter.setPen(ink)
            painter.drawText(
                line, metrics.elidedText(text, Qt.TextElideMode.ElideRight, line.width())
            )
            line.translate(0, metrics.height())
        if entry.state is State.RUNNING:
            bar = QRect(line.left(), line.top() + 2, line.width(), 4)
            painter.fillRect(bar, theme.colour("faint", 0.3))
            bar.setWidth(round(bar.width() * min(entry.progress, 1)))
            painter.fillRect(bar, theme.colour(0))
        painter.restore()
