"""The Tables tab."""

import numpy as np
import pandas as pd
from PySide6.QtCore import QModelIndex, QTimer, Signal
from PySide6.QtWidgets import QWidget

from chronofit.core.words import count
from chronofit.running.jobs import Result
from chronofit_app.background import Background
from chronofit_app.help import flag_link
from chronofit_app.table_view import TableView
from chronofit_app.widgets import STRETCH, Combo, button, column, label, row

REST_MS = 500
"""Building tables holds the GIL, so it pauses while a job is still filling them."""
_SCOPES = {"All rows": "", "Group rows": "group", "Participant rows": "participant"}


class Tables(QWidget):
    help_requested = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.choice, self.scope, self.view = Combo("Table", 14), Combo("Rows", 12), TableView()
        self.scope.addItems(list(_SCOPES))
        self.choice.activated.connect(self._show)
        self.scope.activated.connect(self._show)
        self._note = label(quiet=True, wrap=False)
        self.copy = button("Copy numbers", self.view.copy, "With every digit, for a spreadsheet.")
        self.copy_apa = button(
            "Copy for Word", self.view.copy_apa, "Rounded, in APA style. Select cells to copy less."
        )
        self.view.activated.connect(self._explain)
        controls = row(self.choice, self.scope, self._note, STRETCH, self.copy, self.copy_apa)
        self.setLayout(column(controls, self.view, margin=4))
        self._frames: dict[str, pd.DataFrame] = {}
        self._wanted: Result | None = None
        self._built: Result | None = None
        self._background = Background(self)
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        self._rest.timeout.connect(self._catch_up)

    def _explain(self, index: QModelIndex) -> None:
        if self.view.table.frame.columns[index.column()] == "flags" and index.data():
            self.help_requested.emit(flag_link(index.data()))

    def present(self, result: Result) -> None:
        if self._built and self._built.job is not result.job:
            self._background.cancel()
            self._rest.stop()
            self._built, self._frames = None, {}
            self._show()
        self._wanted = result
        if result is not self._built and not self._background.busy and not self._rest.isActive():
            self._built = result
            self._background.request(lambda: result.tables, self._fill, self._note.setText)

    def _fill(self, frames: dict[str, pd.DataFrame]) -> None:
        self._frames = {name: frame for name, frame in frames.items() if len(frame)}
        self.choice.offer({name: name.replace("_", " ").capitalize() for name in self._frames})
        self._show()
        self._rest.start()

    def _catch_up(self) -> None:
        if self._wanted and self.isVisible():
            self.present(self._wanted)

    def _show(self) -> None:
        frame = self._frames.get(self.choice.currentData(), pd.DataFrame())
        self.scope.setEnabled("scope" in frame)
        if "scope" in frame and (scope := _SCOPES[self.scope.currentText()]):
            frame = frame[frame["scope"] == scope]
        elif "scope" in frame:
            frame = frame.iloc[np.argsort((frame["scope"] != "group").to_numpy(), kind="stable")]
        self._note.setText(count(len(frame), "row"))
        self.view.show_frame(frame)
