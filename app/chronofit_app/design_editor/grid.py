"""A design matrix as a table, to look at or to edit."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from chronofit.core.errors import Refusal
from chronofit.core.words import level
from chronofit.designs.design import Design

HELD = "or fixed at"
Rows = Sequence[tuple[str, float | Sequence[float]]]


class Grid(QTableWidget):
    """The first row names the coefficients, and the last column holds a condition's value."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.horizontalHeader().hide()
        self.horizontalHeader().setMinimumSectionSize(52)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.verticalHeader().setMaximumWidth(260)
        self.setAccessibleName("Design matrix")
        self.itemChanged.connect(self.edited)
        self._conditions: list[str] = []

    def present(self, names: Sequence[str], rows: Rows, *, editable: bool) -> None:
        self.blockSignals(True)
        self.clear()
        self._conditions = [name for name, _ in rows]
        holds = editable or any(isinstance(row, float) for _, row in rows)
        self.setColumnCount(len(names) + holds)
        self.setRowCount(len(rows) + bool(rows))
        self.setVerticalHeaderLabels(["", *(name or "all trials" for name in self._conditions)])
        for place, name in enumerate([*names, *[HELD if editable else "fixed at"] * holds]):
            self._put(0, place, name or "value", editable and place < len(names))
        for number, (_, row) in enumerate(rows, 1):
            held = isinstance(row, float | int)
            values = [*[""] * len(names), row] if isinstance(row, float | int) else [*row, ""]
            for place, value in enumerate(values[: self.columnCount()]):
                text = level(value) if editable or held or value == "" else f"{value:.4g}"
                self._put(number, place, text, editable)
        self.blockSignals(False)

    def _put(self, row: int, place: int, text: str, editable: bool) -> None:
        item = QTableWidgetItem(text)
        item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
        if not editable:
            item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
        if row == 0:
            font = item.font()
            font.setBold(True)
            item.setFont(font)
        self.setItem(row, place, item)

    def add_column(self) -> None:
        place = self.columnCount() - 1
        taken = self._texts(0)
        self.blockSignals(True)
        self.insertColumn(place)
        name = next(f"b{n}" for n in range(place + 1, 2 * place + 3) if f"b{n}" not in taken)
        for row in range(self.rowCount()):
            self._put(row, place, "0" if row else name, True)
        self.blockSignals(False)
        self.edited.emit()

    def remove_column(self) -> None:
        """The selected one, or else the last."""
        last = self.columnCount() - 2
        self.removeColumn(self.currentColumn() if 0 <= self.currentColumn() <= last else last)
        self.edited.emit()

    def _texts(self, row: int) -> list[str]:
        items = (self.item(row, place) for place in range(self.columnCount()))
        return [item.text().strip() if item else "" for item in items]

    def design(self, by: Sequence[str]) -> Design:
        rows: dict[str, float | list[float]] = {}
        for number, condition in enumerate(self._conditions, 1):
            *cells, held = (text.replace(",", ".") for text in self._texts(number))
            try:
                rows[condition] = float(held) if held else [float(text or 0) for text in cells]
            except ValueError:
                raise Refusal(f"The row '{condition}' holds something that is no number.") from None
        return Design.explicit(list(by), self._texts(0)[:-1], rows)
