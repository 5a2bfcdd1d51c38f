"""The data that the window is working on, with undo."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from chronofit.core.words import listed
from chronofit.output.project import ReadData
from chronofit.running.jobs import Job
from chronofit.trials.carrying import carried, is_prepared, new_rows_of
from chronofit.trials.dataset import Dataset
from chronofit.trials.importing import Imported
from chronofit.trials.table import ROLES, Trials
from chronofit_app.background import Background
from chronofit_app.widgets import unmarked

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
        self._continued: WeakKeyDictionary[Trials, bool] = WeakKeyDictionary()

    @property
    def trials(self) -> Trials | None:
        return self.data.trials if self.data else None

    def continues(self, then: Dataset) -> bool:
        """Whether the open trials are those, perhaps with columns that a job has added."""
        now = self.data
        if not now or (now.name, now.notes) != (then.name, then.notes):
            return False
        if then.trials not in self._continued:
            same_roles = all(now.trials.has(role) == then.trials.has(role) for role in ROLES)
            self._continued[then.trials] = same_roles and then.trials.continued_by(now.trials)
        return self._continued[then.trials]

    def out_of_date(self, job: Job) -> bool:
        """Whether the job could give other numbers on the data as they are now.

        A split is the job's own choice, and no change of the data.
        """
        if not job.data:
            return any(self.out_of_date(result.job) for result in job.results)
        now = self.data
        if not now or not self.continues(job.data):
            return True
        return not replace(job.data, trials=now.trials, by=now.by).same_as(now)

    def load(self, imported: Imported) -> str:
        """A new reading of the open trials keeps their screening. Says what became of that.

        Opening data can be undone too, so that a slip loses no screening done by eye.
        """
        before, old, data, said = self.imported, self.data, ReadData.of(imported), ""
        added = (
            [x for x in old.trials.conditions if not before.trials.has(x)] if old and before else []
        )
        if old and before and (is_prepared(old) or added):
            if (new_rows := new_rows_of(before, imported)) is None:
                said = "These are other trials, so screening starts afresh. Edit > Undo goes back."
            else:
                data, lost = carried(old, data, new_rows, added)
                but = f", except {listed(lost)}. Edit > Undo goes back" if lost else ""
                said = f"Kept the screening{but}."
        self._move(f"open {imported.name}", (imported, data))
        return said

    def reset(self, data: Dataset | None) -> None:
        """Start from a project's data, with nothing to undo."""
        self.history.clear()
        self._restore((data.imported if isinstance(data, ReadData) else None, data))

    def change(self, what: str, **fields: Any) -> None:
        """Replace fields of the data, as one step that the Edit menu calls 'Undo `what`'."""
        if self.data and not (data := replace(self.data, **fields)).same_as(self.data):
            self._move(what, (self.imported, data))

    def leave_out(self, names: Collection[str]) -> None:
        """Just these participants, whether by hand or by rule."""
        if self.data:
            data = self.data.with_absent(names)
            self.change(
                "choice of participants", left_out=data.left_out, kept_anyway=data.kept_anyway
            )

    def do(self, what: str, do: Callable[[], object], undo: Callable[[], object]) -> None:
        self.history.push(_Step(what, do, undo))

    def _move(self, what: str, after: State) -> None:
        before = self.imported, self.data
        self.do(what, lambda: self._restore(after), lambda: self._restore(before))

    def _restore(self, state: State) -> None:
        before = self.trials
        self.imported, self.data = state
        if self.trials is not before:
            self._continued.clear()
        self.changed.emit()
        self._background.request(
            lambda: _prepare(state[1]), lambda _: self.prepared.emit(), self.failed.emit
        )


def _prepare(data: Dataset | None) -> object:
    return data and (data.trials.people, data.screened.people, data.chosen.people, data.chosen.kept)


class _Step(QUndoCommand):
    def __init__(self, what: str, do: Callable[[], object], undo: Callable[[], object]) -> None:
        super().__init__(unmarked(what))
        self._do, self._undo = do, undo

    def redo(self) -> None:
        self._do()

    def undo(self) -> None:
        self._undo()
