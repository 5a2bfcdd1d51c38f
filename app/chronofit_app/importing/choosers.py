"""File dialogs that do not block the event loop."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget


def data_files() -> str:
    from chronofit.trials.importing.formats import SUFFIXES

    return f"Data files ({' '.join('*' + suffix for suffix in SUFFIXES)});;All files (*)"


def choose(
    parent: QWidget,
    title: str,
    mode: QFileDialog.FileMode,
    kinds: str,
    chosen: Callable[[list[Path]], object],
    folder: str = "",
) -> QFileDialog:
    """`FileMode.AnyFile` asks for a name to save a recipe under."""
    chooser = QFileDialog(parent, title, folder, kinds)
    chooser.setFileMode(mode)
    if mode == QFileDialog.FileMode.AnyFile:
        chooser.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        chooser.setDefaultSuffix("json")
    chooser.accepted.connect(lambda: chosen([Path(name) for name in chooser.selectedFiles()]))
    chooser.finished.connect(chooser.deleteLater)
    chooser.open()
    return chooser
