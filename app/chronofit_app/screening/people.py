"""Stepping through the participants, with what is odd about each."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QModelIndex, Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from chronofit.trials.screening.overview import Overview
from chronofit_app.screening.strips import Strips
from chronofit_app.table_view import TableView
from chronofit_app.widgets import Combo, Line, button, column, row, small_button, tooltip
from chronofit_app.workspace import Workspace

LONGEST_SHORT_ID = 6


class People(QWidget):
    moved = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.names: list[str] = []
        self.strips, self.table = Strips(), TableView()
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.setSelectionBehavior(TableView.SelectionBehavior.SelectRows)
        self.table.selectionModel().currentRowChanged.connect(self._follow_table)
        self.person, self.verdict = Combo("Participant", 12), Line()
        self.leave_out = QCheckBox("Leave out")
        self.leave_out.setToolTip(tooltip("Leave this participant out of every analysis."))
        self.next_odd = button(
            "Next unusual", self.step_to_odd, "The next participant who stands out (Shift+→)."
        )
        self.listing = button("Table", tip="Everyone's measures, in a sortable table.")
        self.listing.setCheckable(True)
        back = small_button("◀", lambda: self.step(-1), "Previous participant (←)")
        on = small_button("▶", lambda: self.step(1), "Next participant (→)")
        ends = self.next_odd, self.listing
        bar = row(back, self.person, on, self.leave_out, self.verdict, *ends, grows=self.verdict)
        layout = column(self.strips, bar)
        layout.setSpacing(4)
        self.setLayout(layout)
        self.person.currentIndexChanged.connect(self._describe)
        self.person.currentIndexChanged.connect(self.moved)
        self.strips.chosen.connect(self.go_to)
        self.leave_out.clicked.connect(self._leave_out)

    @property
    def current(self) -> str:
        return self.names[self.person.currentIndex()]

    def offer(self, names: list[str]) -> None:
        self.names = names
        self.person.blockSignals(True)
        self.person.clear()
        prefix = "Participant " if max(map(len, names)) <= LONGEST_SHORT_ID else ""
        self.person.addItems([prefix + name for name in names])
        self.person.blockSignals(False)
        self.present(Overview([], []), ())

    def present(self, overview: Overview, absent: Iterable[str]) -> None:
        self.strips.overview, self.strips.left_out = overview, frozenset(absent)
        self.table.show_frame(overview.table())
        self._describe()

    def _follow_table(self, index: QModelIndex) -> None:
        if index.isValid():
            self.go_to(self.table.table.cell(index.row(), 0))

    def go_to(self, name: str) -> None:
        if name in self.names:
            self.person.setCurrentIndex(self.names.index(name))

    def step(self, step: int) -> None:
        self.person.setCurrentIndex((self.person.currentIndex() + step) % len(self.names))

    def step_to_odd(self, step: int = 1) -> None:
        ahead = step * (np.flatnonzero(self.strips.overview.odd) - self.person.currentIndex()) - 1
        if len(ahead):
            self.step(step * int((ahead % len(self.names)).min() + 1))

    def _describe(self) -> None:
        overview = self.strips.overview
        self.strips.current = self.current
        self.strips.update()
        self.leave_out.setChecked(self.current in self.strips.left_out)
        oddities, odd = overview.oddities(self.person.currentIndex()), int(overview.odd.sum())
        self.verdict.setText(f"⚠ Stands out: {oddities}" if oddities else "")
        self.next_odd.setText(f"Next unusual ({odd:,})" if odd else "Nobody unusual")
        self.next_odd.setEnabled(odd > 0)
        for place in np.flatnonzero(self.table.table.order == self.person.currentIndex()):
            if place != self.table.currentIndex().row():
                flags = QItemSelectionModel.SelectionFlag
                index = self.table.table.index(int(place), 0)
                self.table.selectionModel().setCurrentIndex(
                    index, flags.ClearAndSelect | flags.Rows
                )

    def _leave_out(self, out: bool) -> None:
        if data := self._workspace.data:
            absent = data.absent.keys()
            self._workspace.leave_out(absent | {self.current} if out else absent - {self.current})
