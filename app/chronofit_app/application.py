"""The process-wide set-up that keeps the window fluid while workers run."""

import gc
import sys

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from chronofit_resources import FOLDER

COLLECT_EVERY_MS = 500


def create_application() -> QApplication:
    application = QApplication(["chronofit"])
    application.setApplicationName("Chronofit")
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(FOLDER / "icons" / "chronofit.svg")))
    # Painting re-enters Python hundreds of times, and each time waits this long for a worker.
    sys.setswitchinterval(0.0002)
    # A collection that happened to start in a worker would destroy widgets in the wrong thread.
    gc.disable()
    timer = QTimer(application, interval=COLLECT_EVERY_MS)
    timer.timeout.connect(_collect_garbage)
    timer.start()
    return application


def _collect_garbage() -> None:
    """A full collection walks all of numba's objects and would stall the window."""
    gc.collect(1 if gc.get_count()[1] >= 10 else 0)
