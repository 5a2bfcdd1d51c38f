"""The window's way in to data."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from chronofit_app.background import Background

if TYPE_CHECKING:
    from chronofit.trials.importing import Imported


class Importer(QObject):
    imported = Signal(object)
    status = Signal(str)
    progress = Signal(float)
    failed = Signal(str)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._window = parent
        self._background = Background(self)

    def open(self, paths: Sequence[str | Path]) -> None:
        def read() -> "Imported":
            from chronofit.trials.importing import import_data

            return import_data(paths)

        self.status.emit("Reading the data")
        self._background.request(read, self.imported.emit, self.failed.emit)

    def choose_files(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self._window, "Open data files")[0]:
            self.open(paths)

    def choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self._window, "Open a folder of data"):
            self.open([folder])

    def review(self, imported: "Imported") -> None:
        self.imported.emit(imported)
