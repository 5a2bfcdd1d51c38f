"""File dialogs. None blocks the event loop, and each starts where the user last worked."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_documents_path
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from chronofit.trials.importing.formats import SUFFIXES

DATA = f"Data files ({' '.join('*' + suffix for suffix in SUFFIXES)});;All files (*)"

Chosen = Callable[[Path], object]


def first_folder() -> Path:
    """Where Chronofit was started, if work can be kept there, or else the user's documents.

    A menu starts a program in the program's own folder on Windows, and in / on macOS.
    """
    here, documents = Path.cwd(), user_documents_path()
    if os.access(here, os.W_OK) and here != Path(sys.executable).parent:
        return here
    return documents if documents.is_dir() else Path.home()


@dataclass
class _Place:
    folder: Path = field(default_factory=first_folder)

    def visit(self, path: Path) -> Path:
        """For a folder too this is its parent, so that results do not land among raw files."""
        self.folder = path.absolute().parent
        return path


last = _Place()


def typed_path(text: str) -> Path:
    """A path as the user typed it, from the folder in which they last worked."""
    # Unlike Path.expanduser, this takes a name such as ~draft as it is.
    return last.folder / os.path.expanduser(text.strip())  # noqa: PTH111


def filters(kinds: Mapping[str, str]) -> str:
    """From a description of each suffix."""
    return ";;".join(f"{text} (*.{suffix})" for suffix, text in kinds.items())


def open_files(parent: QWidget, title: str, chosen: Callable[[list[Path]], object]) -> None:
    dialog = _dialog(parent, title, QFileDialog.FileMode.ExistingFiles, DATA)
    dialog.filesSelected.connect(lambda names: chosen([last.visit(Path(name)) for name in names]))
    dialog.open()


def open_file(parent: QWidget, title: str, chosen: Chosen, kinds: str = DATA) -> None:
    _ask(_dialog(parent, title, QFileDialog.FileMode.ExistingFile, kinds), chosen)


def open_folder(parent: QWidget, title: str, chosen: Chosen) -> None:
    _ask(_dialog(parent, title, QFileDialog.FileMode.Directory, ""), chosen)


def save_file(
    parent: QWidget, title: str, chosen: Chosen, kinds: Mapping[str, str], name: str | Path
) -> None:
    dialog = _dialog(parent, title, QFileDialog.FileMode.AnyFile, filters(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(kinds)))
    dialog.selectFile(str(last.folder / name))
    _ask(dialog, chosen)


def _dialog(parent: QWidget, title: str, mode: QFileDialog.FileMode, kinds: str) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(last.folder), kinds)
    dialog.setFileMode(mode)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog


def _ask(dialog: QFileDialog, chosen: Chosen) -> None:
    dialog.fileSelected.connect(lambda name: chosen(last.visit(Path(name))))
    dialog.open()
