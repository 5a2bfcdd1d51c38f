"""The Queue panel: one row a job."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QAction, QHelpEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QListWidget,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
    QWidget,
)

from chronofit.designs.departures import departures
from chronofit.running.jobs import Job
from chronofit_app import theme
from chronofit_app.form_dialog import FormDialog
from chronofit_app.job_form import JobForm
from chronofit_app.job_queue import Entry, JobQueue, State
from chronofit_app.table_view import Index
from chronofit_app.widgets import Command, column, command, row, tooltip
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
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.model().rowsMoved.connect(self._dropped)
        self.list.currentRowChanged.connect(self._announce)
        self.list.clicked.connect(self._announce)
        self.commands: dict[str, QAction] = {}
        self._offer("Cancel", queue.cancel, "Stop this job. What it has shown stays.", "Ctrl+.")
        self._offer("Rerun", self._rerun, "Run it with its own settings, on the data as they are.")
        self._offer("Duplicate…", self._duplicate, "Queue a copy, with other settings.", "Ctrl+D")
        self._offer("Remove", self._remove, "Take it off the list. Edit > Undo brings it back.")
        self.buttons = {text: Command(action) for text, action in self.commands.items()}
        self._offer("Move up", lambda entry: self._shift(entry, -1))
        self._offer("Move down", lambda entry: self._shift(entry, 1))
        buttons = list(self.buttons.values())
        self.setLayout(column(self.list, row(*buttons[:2]), row(*buttons[2:]), margin=6))
        queue.rearranged.connect(self._relist)
        queue.updated.connect(self._redraw)
        workspace.changed.connect(self._redraw)
        self._redraw()

    def _offer(
        self, text: str, do: Callable[[Entry], object], tip: str = "", keys: str = ""
    ) -> None:
        action = command(self, text, lambda: self.current and do(self.current), tip, keys)
        self.commands[text] = action
        self.list.addAction(action)

    @property
    def current(self) -> Entry | None:
        return self.entry_at(self.list.currentRow()) if self.list.currentRow() >= 0 else None

    def entry_at(self, place: int) -> Entry:
        return self._listed[place]

    def select(self, entry: Entry) -> None:
        self.list.setCurrentRow(self._listed.index(entry))
        self._announce()

    def status(self, entry: Entry) -> str:
        if entry.state is State.RUNNING:
            left = entry.seconds_left
            ahead = "" if left is None else f", {_duration(max(left, 1))} left"
            compiling = ", compiling (once)" if entry.compiling else ""
            return f"{min(entry.progress, 0.99):.0%}{ahead}{compiling}"
        if entry.state is State.FAILED:
            return f"Failed: {entry.problem}"
        if entry.state is not State.DONE:
            return str(entry.state.value)
        if self._workspace.out_of_date(entry.job):
            then, now = entry.job.source, self._workspace.data
            other = then and (not now or now.name != then.name)
            return f"Out of date: on {then.name}" if then and other else "Out of date"
        return f"Done in {_duration(entry.seconds)}" if entry.seconds >= 1 else "Done"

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
        self._redraw()
        if self.current is not before:
            self._announce()

    def _redraw(self) -> None:
        entry = self.current
        possible = {"Cancel": entry and entry.active, "Rerun": entry and not entry.active}
        for text, action in self.commands.items():
            action.setEnabled(bool(possible.get(text, entry)))
        self.commands["Rerun"].setText("Resume" if entry and entry.resumable else "Rerun")
        self.list.viewport().update()

    def _dropped(self, _: QModelIndex, start: int, end: int, __: QModelIndex, to: int) -> None:
        entry, place = self._listed.pop(start), to - (to > start)
        self._listed.insert(place, entry)
        self._queue.entries[:] = self._listed
        self._queue.changed.emit()

    def _remove(self, entry: Entry) -> None:
        queue, place = self._queue, self._listed.index(entry)

        def bring_back() -> None:
            queue.move(entry, place)
            self.select(entry)

        self._workspace.do(f"remove {entry.title}", lambda: queue.remove(entry), bring_back)

    def _shift(self, entry: Entry, step: int) -> None:
        self._queue.move(entry, self._listed.index(entry) + step)

    def _renewed(self, job: Job) -> Job:
        """On the present data, split as before. A tool takes the present results of its jobs."""
        if job.data:
            data = self._workspace.data or job.data
            if data.by != job.by:
                data = replace(data, by=job.by if data.trials.has(job.by) else "")
            return replace(job, data=data)
        results = tuple(map(self._queue.latest, job.results))
        return job if results == job.results else replace(job, results=results)

    def _rerun(self, entry: Entry) -> None:
        self._queue.rerun(entry, self._renewed(entry.job))

    def _duplicate(self, entry: Entry) -> None:
        job, form = self._renewed(entry.job), JobForm(entry.job.analysis)
        form.set_trials(job.source.trials if job.source else None)
        form.show_job(job)
        dialog = FormDialog(self, f"Duplicate {entry.title}", "Queue", form)
        dialog.accepted.connect(lambda: self._queue.add(form.job(job.data, job.results)))
        dialog.open()


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds > 100 else f"{seconds:.0f} s"


class _Row(QStyledItemDelegate):
    """The title, any settings of its own, the state, and a thin bar while the job runs."""

    def __init__(self, panel: QueuePanel) -> None:
        super().__init__(panel)
        self._panel = panel

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        lines = 3 if departures(self._panel.entry_at(index.row()).job) else 2
        return QSize(100, lines * option.fontMetrics.height() + 12)

    def helpEvent(
        self, event: QHelpEvent, view: QAbstractItemView, _: QStyleOptionViewItem, index: Index
    ) -> bool:
        if index.isValid():
            entry = self._panel.entry_at(index.row())
            source, settings = entry.job.source, departures(entry.job) or "Default settings"
            lines = [source.name if source else entry.title, settings, self._panel.status(entry)]
            QToolTip.showText(event.globalPos(), tooltip("\n".join(lines)), view)
        return index.isValid()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, metrics = self._panel.entry_at(index.row()), option.fontMetrics
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, theme.colour(0, 0.18))
        line = QRect(option.rect.adjusted(6, 4, -6, 0))
        line.setHeight(metrics.height())
        quiet = theme.colour("ink", 0.66)
        state = theme.colour("alert") if entry.state is State.FAILED else quiet
        for text, ink in (
            (entry.title, theme.colour("ink")),
            (departures(entry.job), quiet),
            (self._panel.status(entry), state),
        ):
            if text:
                painter.setPen(ink)
                short = metrics.elidedText(text, Qt.TextElideMode.ElideRight, line.width())
                painter.drawText(line, Qt.TextFlag.TextSingleLine, short)
                line.translate(0, metrics.height())
        if entry.state is State.RUNNING:
            bar = QRect(line.left(), line.top() + 1, line.width(), 4)
            painter.fillRect(bar, theme.colour("faint", 0.3))
            bar.setWidth(round(bar.width() * min(entry.progress, 1)))
            painter.fillRect(bar, theme.colour(0))
        painter.restore()
