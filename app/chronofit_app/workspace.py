"""The data that the window is working on, with undo."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from chronofit.output.project import ReadData
from chronofit.trials.dataset import Dataset
from chronofit.trials.importing import Imported
from chronofit_app.background import Background

State = tuple[Imported | None, Dataset | None]


class Workspace(QObject):
    changed = Signal()
    """At once, on every change, undo and redo."""
    prepared = Signal()
    """Later, when `data.screened`, `data.chosen` and their `people` cost nothing to read."""
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.imported: Imported | None = None
        self.data: Dataset | None = None
        self.history = QUndoStack(self)
        self._background = Background(self)

    def load(self, imported: Imported) -> None:
        """Opening data can be undone too, so that a slip loses no screening done by eye."""
        data = ReadData.of(imported)
        self.history.push(_Step(self, f"open {imported.name}", (imported, data)))

    def reset(self, data: Dataset | None) -> None:
        """Start from a project's data, with nothing to undo."""
        self.history.clear()
        self.restore((data.imported if isinstance(data, ReadData) else None, data))

    def change(self, what: str, **fields: Any) -> None:
        """Replace fields of the data, as one step that the Edit menu calls 'Undo `what`'."""
        if self.data and not (data := replace(self.data, **fields)).same_as(self.data):
            self.history.push(_Step(self, what, (self.imported, data)))

    def restore(self, state: State) -> None:
        self.imported, self.data = state
        self.changed.emit()
        self._background.request(
            lambda: _prepare(state[1]), lambda _: self.prepared.emit(), self.failed.emit
        )


def _prepare(data: Dataset | None) -> object:
    return data and (data.trials.people, data.screened.people, data.chosen.people, data.chosen.kept)


class _Step(QUndoCommand):
    def __init__(self, workspace: Workspace, what: str, after: State) -> None:
        super().__init__(what.replace("&", "&&"))
        self._workspace = workspace
        self._before, self._after = (workspace.imported, workspace.data), after

    def redo(self) -> None:
        self._workspace.restore(self._after)

    def undo(self) -> None:
        self._workspace.restore(self._before)
