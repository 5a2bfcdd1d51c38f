"""The rows as the files have them, with the columns in use first and other rows in grey."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QFont, QPalette
from PySide6.QtWidgets import QApplication, QTableView

from chronofit.trials.importing import Reading
from chronofit.trials.importing.recipe import ROW_SOURCES, SOURCES
from chronofit_app.table_view import ROOT, Index
from chronofit_app.widgets import tooltip

LONGEST_SHOWN = 300
WIDEST_COLUMN = 280


def uses(reading: Reading) -> dict[str, str]:
    """What each column in use is used for."""
    recipe, uses = reading.recipe, dict[str, str]()
    for source, title in SOURCES.items():
        for name in recipe.columns(source) if source not in ROW_SOURCES else ():
            uses.setdefault(name, title)
    for use, rules in (
        ("Filter", {**recipe.keep, **recipe.drop}),
        ("No response", recipe.no_response),
        ("Ignore signal", recipe.ignore),
    ):
        for name, values in rules.items():
            if values:
                uses.setdefault(name, use)
    return {name: use for name, use in uses.items() if name in reading.raw.names}


class RawModel(QAbstractTableModel):
    def __init__(self, reading: Reading, parent: QTableView) -> None:
        super().__init__(parent)
        self.load(reading)

    def load(self, reading: Reading) -> None:
        self.beginResetModel()
        self.reading, self.uses = reading, uses(reading)
        self.names = list(dict.fromkeys([*self.uses, *reading.raw.columns]))
        self._columns = [reading.raw[name] for name in self.names]
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.reading.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.names)

    def cell(self, row: int, column: int) -> str:
        return self._columns[column].text(row)[:LONGEST_SHOWN]

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return self.cell(index.row(), index.column())
        if role == Qt.ItemDataRole.ForegroundRole and not self.reading.rows[index.row()]:
            return QApplication.palette().color(QPalette.ColorRole.PlaceholderText)
        if role == Qt.ItemDataRole.ToolTipRole:
            place = self.reading.raw.place(index.row(), self.names[index.column()])
            aside = "" if self.reading.rows[index.row()] else " (not a trial)"
            return tooltip(f"{place}{aside}\n{self.cell(index.row(), index.column())}")
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Vertical:
            shown = role == Qt.ItemDataRole.DisplayRole
            return self.reading.raw.locate(section)[1] if shown else None
        name = self.names[section]
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{name}\n→ {self.uses[name]}" if name in self.uses else f"{name}\n"
        if role == Qt.ItemDataRole.FontRole and name in self.uses:
            font = QFont()
            font.setBold(True)
            return font
        return None


class RawView(QTableView):
    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self.table = RawModel(reading, self)
        self.setModel(self.table)
        self.setWordWrap(False)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)

    def show_reading(self, reading: Reading) -> None:
        position = self.verticalScrollBar().value()
        self.table.load(reading)
        self.verticalScrollBar().setValue(position)
        width = self.fontMetrics().horizontalAdvance
        rows = range(0, len(reading.rows), 1 + len(reading.rows) // 12)
        for place, name in enumerate(self.table.names):
            title = max(width(name), width(f"→ {self.table.uses.get(name, '')}")) * 11 // 10
            longest = max((self.table.cell(row, place)[:12] for row in rows), key=len)
            self.setColumnWidth(place, min(max(title, width(longest)) + 12, WIDEST_COLUMN))
