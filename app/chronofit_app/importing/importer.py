"""The window's way in to data."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from chronofit.trials.importing import Imported, Reading, Recipe, interpret, load
from chronofit_app import files
from chronofit_app.background import Background
from chronofit_app.importing.dialog import ImportDialog

READING_SHARE = 0.9
"""Of the whole wait, about this much is spent on reading the files."""


class Importer(QObject):
    imported = Signal(object)
    status = Signal(str)
    progress = Signal(float)
    failed = Signal(str)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._window = parent
        self._background = Background(self)
        self.dialog: ImportDialog | None = None

    def open(self, paths: Sequence[str | Path]) -> None:
        """A plain trial table is imported at once. Anything else is shown to be checked."""
        if not paths:
            return
        files.last.visit(Path(paths[0]))
        self.status.emit(f"Reading {Path(paths[0]).name}{' and others' if paths[1:] else ''}…")
        self.progress.emit(0.0)
        self._background.request(lambda: self._read(paths), self._show, self._fail)

    def choose_files(self) -> None:
        files.open_files(self._window, "Open data files", self.open)

    def choose_folder(self) -> None:
        files.open_folder(self._window, "Open a folder of data", lambda path: self.open([path]))

    def review(self, imported: Imported) -> None:
        if imported.reading is None:
            self.failed.emit(
                "To change how these data were read, open their files again. The screening is kept."
            )
        else:
            self._check(imported.reading)

    def _read(self, paths: Sequence[str | Path]) -> Reading:
        done = 0.0

        def advance(share: float) -> None:
            nonlocal done
            done += share
            self._background.post(self.progress.emit, done * READING_SHARE)

        raw = load(paths, advance)
        reading = interpret(raw, Recipe(), raw.people_table)
        return reading if reading.is_plain else reading.prepared()

    def _show(self, reading: Reading) -> None:
        self.progress.emit(1.0)
        if reading.is_plain:
            self.imported.emit(reading.accepted())
        else:
            self.status.emit(f"Check how {reading.raw.name} was read.")
            self._check(reading)

    def _fail(self, message: str) -> None:
        self.progress.emit(1.0)
        self.failed.emit(message)

    def _check(self, reading: Reading) -> None:
        if self.dialog is not None:
            self.dialog.reject()
        self.dialog = ImportDialog(reading, self._background, self._window)
        self.dialog.finished.connect(self._close)
        self.dialog.open()

    def _close(self, accepted: int) -> None:
        dialog, self.dialog = self.dialog, None
        if dialog is not None:
            dialog.deleteLater()
            if accepted:
                self.imported.emit(dialog.reading.accepted())
            else:
                self.status.emit("Nothing was imported.")
