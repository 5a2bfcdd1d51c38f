"""An unexpected error becomes a dialog with details to copy, and the window goes on."""

import logging
import platform
import sys
import threading
from importlib.metadata import version
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal, qVersion
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox, QPlainTextEdit, QWidget

from chronofit_app.widgets import column, label

MOST_ERRORS = 10
_LOGGERS = ("chronofit", "chronofit_app")


class ErrorDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Unexpected error")
        self.details = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.details.setAccessibleName("Details")
        self.details.setPlainText(
            f"Chronofit {version('chronofit')}, Python {platform.python_version()}, "
            f"Qt {qVersion()}, {platform.system()} {platform.release()}"
        )
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.copy = buttons.addButton("Co&py details", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy.clicked.connect(self._copy)
        buttons.rejected.connect(self.reject)
        headline = label("Chronofit met an unexpected error.", bold=True)
        advice = label(
            "Your data and results are still here, and you can go on or save them. "
            "To report the error, copy these details. Nothing is sent anywhere."
        )
        self.setLayout(column(headline, advice, self.details, buttons, margin=10))
        self.resize(680, 400)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.details.toPlainText())


class Errors(QObject):
    """Each distinct error is shown once, so that one in painting cannot flood the screen."""

    _met = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self.dialog: ErrorDialog | None = None
        self._seen: set[str] = set()
        self._met.connect(self._show, Qt.ConnectionType.QueuedConnection)
        self._handler = logging.Handler(logging.ERROR)
        self._handler.emit = self._record  # type: ignore[method-assign]
        self._hooks = sys.excepthook, threading.excepthook

    def install(self) -> None:
        """For the whole process: slots, threads, and what workers log."""
        sys.excepthook = self._uncaught
        threading.excepthook = lambda error: self._uncaught(*error[:3])
        for name in _LOGGERS:
            logging.getLogger(name).addHandler(self._handler)

    def uninstall(self) -> None:
        sys.excepthook, threading.excepthook = self._hooks
        for name in _LOGGERS:
            logging.getLogger(name).removeHandler(self._handler)

    def _uncaught(self, *error: Any) -> None:
        if issubclass(error[0], KeyboardInterrupt):
            self._window.close()
        else:
            logging.getLogger(__name__).error("Uncaught error", exc_info=error)

    def _record(self, record: logging.LogRecord) -> None:
        if logging.lastResort:
            logging.lastResort.handle(record)
        self._met.emit(self._handler.format(record))

    def _show(self, details: str) -> None:
        trace = details.partition("\n")[2]
        if trace not in self._seen and len(self._seen) < MOST_ERRORS:
            self._seen.add(trace)
            self.dialog = self.dialog or ErrorDialog(self._window)
            self.dialog.details.appendPlainText(f"\n{details}")
            self.dialog.show()
