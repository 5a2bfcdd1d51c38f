"""The tab itself, which builds its contents only once there is something to show."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from chronofit_app.screening.board import Board
from chronofit_app.screening.plots import Plots
from chronofit_app.widgets import column, label
from chronofit_app.workspace import Workspace


class ScreeningTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.board: Board | None = None
        self._plots: Plots | None = None
        self._empty = label("Open data to screen them.", quiet=True)
        self._layout = column(self._empty)
        self.setLayout(self._layout)
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._update)
        self._prepared = True
        workspace.changed.connect(self._wait)
        workspace.prepared.connect(self._resume)

    def _wait(self) -> None:
        self._prepared = False

    def _resume(self) -> None:
        self._prepared = True
        self._update()

    def showEvent(self, event: QShowEvent) -> None:
        self._timer.start()
        if self.board:
            self.board.setFocus()  # So that the arrow keys step through participants at once.

    def _update(self) -> None:
        """Building takes several turns of the event loop, so that no pause is long."""
        data = self._workspace.data
        if not self.isVisible() or not self._prepared:
            return
        self._empty.setVisible(data is None)
        if self.board:
            self.board.setVisible(data is not None)
            if data:
                self.board.refresh()
        elif data:
            self._plots = self._plots or Plots()
            if not self._plots.grow():
                self.board = Board(self._workspace, self._plots)
                self._layout.addWidget(self.board)
            self._timer.start()
