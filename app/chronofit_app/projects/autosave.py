"""A copy of unsaved work on the disk, and the copies that killed windows left behind."""

import secrets
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from chronofit.core.errors import explain
from chronofit.output.project import Mirror, Project
from chronofit.output.project.storage import MANIFEST
from chronofit.running.jobs import Result
from chronofit_app.background import Background

DELAY_MS = 300


@dataclass(frozen=True)
class Claim:
    """An autosave folder, and the lock that keeps other windows away from it."""

    folder: Path
    lock: QLockFile

    @classmethod
    def on(cls, folder: Path) -> "Claim | None":
        lock = QLockFile(f"{folder}.lock")
        lock.setStaleLockTime(0)  # Only the death of its owner makes a lock stale.
        return cls(folder, lock) if lock.tryLock(0) else None

    def erase(self) -> None:
        with suppress(OSError):
            (self.folder / MANIFEST).unlink()
        shutil.rmtree(self.folder, ignore_errors=True)
        self.lock.unlock()


def abandoned(home: Path) -> list[Claim]:
    """The work of windows that are gone, newest first. Call it off the GUI thread."""
    folders = {path.with_suffix("") for path in (home / "autosave").glob("*")}
    claims = []
    for claim in filter(None, map(Claim.on, folders)):
        if (claim.folder / MANIFEST).exists():
            claims.append(claim)
        else:
            claim.erase()
    return sorted(claims, key=lambda claim: -(claim.folder / MANIFEST).stat().st_mtime)


class Autosave(QObject):
    trouble = Signal(str)
    """Why the work is not being kept, or nothing when it is again."""

    def __init__(self, parent: QObject, home: Path | None) -> None:
        super().__init__(parent)
        self._mirror = home and Mirror(home / "autosave" / secrets.token_hex(8))
        self._claim: Claim | None = None
        self._latest: tuple[Project, bool, tuple[Claim, ...]] = Project(), False, ()
        self._finished: tuple[Result, float] | None = None
        self._writing = threading.Lock()
        self._background = Background(self)
        self._timer = QTimer(self, singleShot=True, interval=DELAY_MS)
        self._timer.timeout.connect(self._start)

    @property
    def pending(self) -> bool:
        return self._timer.isActive() or self._background.busy

    def note(self, project: Project, unsaved: bool, restored: Claim | None = None) -> None:
        """The work as it now stands. A copy that it was `restored` from goes once this is safe."""
        self._latest = project, unsaved, (*self._latest[2], *filter(None, [restored]))
        if not self._timer.isActive():
            self._timer.start()

    def secure(self, result: Result, seconds: float) -> None:
        """From the job's thread: its result is on the disk before the queue calls it done."""
        self._finished = result, seconds
        self.flush()

    def settled(self) -> None:
        """No job is running, so `note` has been told of every result."""
        self._finished = None

    def _start(self) -> None:
        if self._background.busy:
            self._timer.start()
        else:
            self._background.request(self.flush, bool, bool)

    def flush(self) -> None:
        """From any thread. A failure is shown, and never costs a job its result."""
        with self._writing:
            try:
                self._write()
            except Exception as error:
                self.trouble.emit(f"Autosave has failed, so save your work. {explain(error)}")
            else:
                self.trouble.emit("")

    def _write(self) -> None:
        finished, (project, unsaved, restored) = self._finished, self._latest
        if finished:
            result, seconds = finished
            queue = tuple(
                replace(item, result=result, state="done", seconds=seconds)
                if item.result.job is result.job and item.state == "waiting"
                else item
                for item in project.queue
            )
            project, unsaved = replace(project, queue=queue), unsaved or queue != project.queue
        if self._mirror and unsaved:
            self._mirror.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._claim = self._claim or Claim.on(self._mirror.folder)
            self._mirror.update(project)
        elif self._claim:
            self._claim.erase()
            self._claim = None
        for claim in restored:
            if claim.lock.isLocked():
                claim.erase()

    def close(self) -> None:
        """After the workers have stopped. Unsaved work stays, for the next start to offer."""
        self._timer.stop()
        self.flush()
        for claim in filter(None, [self._claim, *self._latest[2]]):
            claim.lock.unlock()
        self._mirror = self._claim = None
