"""The process-wide set-up that keeps the window fluid while workers run."""

import gc
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from chronofit.core.monitor import right_of_way
from chronofit_app.theme import style_sheet
from chronofit_resources import FOLDER

COLLECT_EVERY_MS = 50
MOST_YOUNG, MOST_TICKS, MOST_OLD = 20_000, 100, 1_000_000


class Application(QApplication):
    file_opened = Signal(object)
    """How macOS passes on a file that was double-clicked."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_opened.emit([Path(event.file())])
            return True
        if event.type() == QEvent.Type.ApplicationPaletteChange:
            QTimer.singleShot(0, self, lambda: self.setStyleSheet(style_sheet()))
        return super().event(event)


def create_application() -> Application:
    application = Application(["chronofit"])
    application.setApplicationName("Chronofit")
    application.setStyle("Fusion")
    application.setStyleSheet(style_sheet())
    application.setWindowIcon(QIcon(str(FOLDER / "icons" / "chronofit.svg")))
    # Painting re-enters Python hundreds of times, and each time waits this long for a worker.
    sys.setswitchinterval(0.00003)
    events = application.eventDispatcher()
    events.awake.connect(right_of_way.claim)
    events.aboutToBlock.connect(right_of_way.release)
    # A collection that happened to start in a worker would destroy widgets in the wrong thread.
    gc.disable()
    timer = QTimer(application, interval=COLLECT_EVERY_MS)
    timer.timeout.connect(_Collector(application).step)
    timer.start()
    return application


class _Collector(QObject):
    """Collects in steps that are short even while a worker makes objects as fast as it can."""

    young = old = 0

    def step(self) -> None:
        fresh, ticks, _ = gc.get_count()
        self.young += fresh
        away = QApplication.applicationState() != Qt.ApplicationState.ApplicationActive
        if self.old > MOST_OLD and away and fresh < 100:
            gc.collect()  # This walks everything, so it waits until nobody is looking.
            self.young = self.old = 0
        elif self.young > MOST_YOUNG or ticks >= MOST_TICKS:
            gc.collect(1)
            self.young, self.old = 0, self.old + self.young
        else:
            gc.collect(0)
