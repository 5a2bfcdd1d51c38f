"""The window's work as a project: whether it is saved, saving it, and opening another."""

from collections.abc import Callable
from itertools import filterfalse
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMessageBox, QPushButton, QWidget

from chronofit.output.folder import safe_name
from chronofit.output.project import SUFFIX, Project, is_project, read_project, write_project
from chronofit.output.protection import inputs_of, spare_inputs
from chronofit.trials.inputs import Inputs
from chronofit_app import files
from chronofit_app.background import Background
from chronofit_app.job_queue import JobQueue
from chronofit_app.panels.queue import QueuePanel
from chronofit_app.panels.settings import SettingsPanel
from chronofit_app.projects.autosave import Autosave, Claim
from chronofit_app.projects.memory import Memory
from chronofit_app.projects.recovery import RecoveryBar
from chronofit_app.widgets import ask, tell
from chronofit_app.workspace import Workspace

KINDS = {SUFFIX[1:]: "Chronofit projects"}

Step = Callable[[], object]


def _essence(project: Project) -> object:
    """What would be missed if it were lost. Data and results are compared by identity."""
    queue = [
        (item.number, item.state, item.result if item.result.sections else item.result.job)
        for item in project.queue
    ]
    forms = {job.analysis.name: (job.settings, job.seed, job.name) for job in project.forms}
    return project.data, queue, forms


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


class Projects(QObject):
    changed = Signal()
    """The file, or whether the work is saved."""
    status = Signal(str)

    def __init__(
        self,
        parent: QWidget,
        home: Path | None,
        workspace: Workspace,
        queue: JobQueue,
        panels: tuple[SettingsPanel, QueuePanel],
    ) -> None:
        super().__init__(parent)
        self._window, self._workspace, self._queue = parent, workspace, queue
        self._settings, self._queue_panel = panels
        self.memory, self.autosave, self.recovery = (
            Memory(home),
            Autosave(self, home),
            RecoveryBar(),
        )
        self.path: Path | None = None
        self._stamp: int | None = None
        self._saved = self._seen = _essence(Project())
        self._ready = self._installing = False
        self._postponed: Step = bool
        self._reader, self._writer = Background(self), Background(self)
        queue.secure = self.autosave.secure
        self.recovery.chosen.connect(self.restore)
        for source in (workspace, queue, self._settings):
            source.changed.connect(self._notice)

    @property
    def unsaved(self) -> bool:
        return self._seen != self._saved

    @property
    def busy(self) -> bool:
        return self._reader.busy or self._writer.busy

    def inputs(self) -> Inputs:
        """The files behind the open data and the queue, and the project's own."""
        inputs = Inputs.of([self.path] if self.path else [])
        if data := self._workspace.data:
            inputs |= data.inputs
        for job in (*self._settings.drafts, *(entry.job for entry in self._queue.entries)):
            inputs |= inputs_of(job)
        return inputs

    def engine_loaded(self) -> None:
        """A project names analyses, so opening one waits for the catalogue."""
        self._ready = True
        self._postponed()

    def snapshot(self) -> Project:
        chosen, shown = self._settings.analysis, self._queue_panel.current
        return Project(
            self._workspace.data,
            tuple(entry.saved() for entry in self._queue.entries),
            self._settings.drafts,
            chosen.name if chosen else "",
            shown.number if shown else 0,
        )

    def _notice(self, *, always: bool = False, restored: Claim | None = None) -> None:
        if self._installing:
            return
        project = self.snapshot()
        if _essence(project) != self._seen or always:
            self._seen = _essence(project)
            self.autosave.note(project, self.unsaved, restored)
            self.changed.emit()
        if not self._queue.running:
            self.autosave.settled()

    def confirm(self, then: Step) -> None:
        """Go on once the work is saved, or the user has let it go."""
        if not self.unsaved:
            then()
            return
        name = self.path.name if self.path else "this work"
        box = ask(self._window, f"Save {name} first?", "Save", lambda: self.save(then))
        box.setInformativeText("Otherwise what has changed since it was last saved is lost.")
        box.setDefaultButton(
            next(it for it in box.findChildren(QPushButton) if it.text() == "Save")
        )
        discard = box.addButton("&Don't save", QMessageBox.ButtonRole.DestructiveRole)
        discard.clicked.connect(lambda: then())

    def new(self) -> None:
        self.confirm(lambda: self._install(Project(), None))

    def choose_to_open(self) -> None:
        files.open_file(self._window, "Open a project", self.open, files.filters(KINDS))

    def open(self, path: Path) -> None:
        self.confirm(lambda: self._read(path, None))

    def restore(self, claim: Claim) -> None:
        self.confirm(lambda: self._read(claim.folder, claim))

    def _read(self, path: Path, claim: Claim | None) -> None:
        self.status.emit("Restoring…" if claim else f"Opening {path.name}…")
        if not self._ready:
            self._postponed = lambda: self._read(path, claim)
            return

        def done(opened: tuple[Project, int | None]) -> None:
            self._stamp = opened[1]
            self._install(opened[0], None if claim else path, claim)
            self.status.emit("Restored, and not yet saved." if claim else f"Opened {path.name}.")

        self._reader.request(lambda: (read_project(path), _stamp(path)), done, self._fail)

    def _install(self, project: Project, path: Path | None, claim: Claim | None = None) -> None:
        self._writer.finish()
        self._installing = True
        try:
            self._queue.load(())
            self._workspace.reset(project.data)
            self._settings.restore(project.forms, project.analysis)
            self._queue.load(project.queue)
            for entry in self._queue.entries:
                if entry.number == project.shown:
                    self._queue_panel.select(entry)
        finally:
            self._installing = False
        self.path = path
        self._saved = None if claim else _essence(self.snapshot())
        self._notice(always=True, restored=claim)
        if claim:
            self.recovery.drop(claim)
        if path:
            self.memory.add_recent(files.last.visit(path))

    def save(self, then: Step = bool) -> None:
        path = self.path
        if path is None:
            self.choose_to_save(then)
        elif not self._writer.busy and _stamp(path) not in (None, self._stamp):
            question = f"{path.name} has been changed by another window or program. Replace it?"
            ask(self._window, question, "Replace", lambda: self.save_to(path, then))
        else:
            self.save_to(path, then)

    def choose_to_save(self, then: Step = bool) -> None:
        data = self._workspace.data
        name = safe_name(Path(data.name).stem) if data else "project"
        start = self.path.absolute() if self.path else f"{name}{SUFFIX}"

        def chosen(path: Path) -> None:
            """The dialog adds no suffix to 'study v1.2', so it has not asked about that file."""
            full = path if is_project(path) else path.with_name(path.name + SUFFIX)
            if full != path and full.exists():
                question = f"{full.name} exists. Replace it?"
                ask(self._window, question, "Replace", lambda: self.save_to(full, then))
            else:
                self.save_to(full, then)

        files.save_file(self._window, "Save the project", chosen, KINDS, start)

    def save_to(self, path: Path, then: Step = bool) -> None:
        project, inputs = self.snapshot(), self.inputs()
        data_files = Inputs.of(filterfalse(is_project, inputs.read), inputs.passed_over)

        def write() -> int | None:
            spare_inputs([path], data_files)
            write_project(project, path)
            return _stamp(path)

        def done(stamp: int | None) -> None:
            self.path, self._stamp, self._saved = path, stamp, _essence(project)
            self.memory.add_recent(path)
            self._notice(always=True)
            self.status.emit(f"Saved {path}.")
            if then is not bool:
                self.confirm(then)  # A job may have finished in the meantime.

        self.status.emit(f"Saving {path.name}…")
        self._writer.request(write, done, self._fail)

    def _fail(self, problem: str) -> None:
        self.status.emit("")
        tell(self._window, problem)

    def finish_saving(self) -> None:
        self._writer.finish()

    def close(self, *, discard: bool) -> None:
        """After the workers have stopped."""
        if discard:
            self.autosave.note(Project(), False)
        self.autosave.close()
        while self.recovery.claims:
            self.recovery.skip()
