"""A sortable view of a DataFrame that copies to spreadsheets."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import QAbstractTableModel, QMimeData, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QTableView

from chronofit.core.words import natural_order
from chronofit.output.apa import apa_table
from chronofit.output.csv import table_text
from chronofit_app.background import Background
from chronofit_app.widgets import tell, tooltip

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
WIDEST_COLUMN = 420
ROWS_MEASURED = 40
COPIED_AT_ONCE = 2000


def shown(value: object) -> str:
    """A cell on screen. Copying and exporting keep every digit."""
    if value is None or value is pd.NA or value != value:
        return ""
    if not isinstance(value, float):
        return str(value)
    if value.is_integer() and abs(value) < 1e15:
        return f"{value:.0f}"
    return f"{value:.1f}" if 100 <= abs(value) < 1e9 else f"{value:#.3g}"


class FrameModel(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.load(pd.DataFrame())

    def load(self, frame: pd.DataFrame) -> None:
        self.beginResetModel()
        self.frame = frame
        self.order = np.arange(len(frame))
        self._columns = [frame.iloc[:, place].to_numpy() for place in range(frame.shape[1])]
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.order)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self._columns)

    def cell(self, row: int, column: int) -> str:
        return shown(self._columns[column][self.order[row]])

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return self.cell(index.row(), index.column())
        if role == Qt.ItemDataRole.ToolTipRole:
            text = self.cell(index.row(), index.column())
            if text and self.frame.columns[index.column()] == "flags":
                return tooltip(f"{text}\nDouble-click, or press Enter, for the manual on this.")
            return tooltip(text) if len(text) > 24 else None
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self._alignment(index.column())
        return None

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        return RIGHT if self._columns[column].dtype.kind in "fiu" else LEFT

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self._columns):
            return None
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self._alignment(section)
        return str(self.frame.columns[section]) if role == Qt.ItemDataRole.DisplayRole else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        self.order = np.arange(len(self.frame))
        if 0 <= column < len(self._columns):
            keys = pd.Series(self._columns[column])
            if keys.dtype.kind not in "fiub":
                texts = keys.fillna("").astype("str")
                ranked = sorted(texts.unique(), key=natural_order)
                keys = texts.map({text: rank for rank, text in enumerate(ranked)})
            ascending = order == Qt.SortOrder.AscendingOrder
            self.order = keys.sort_values(ascending=ascending, kind="stable").index.to_numpy()
        self.endResetModel()


class TableView(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.table = FrameModel(self)
        self._copier: Background | None = None
        self.setModel(self.table)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setSortIndicatorClearable(True)
        self.setSortingEnabled(True)

    def show_frame(self, frame: pd.DataFrame) -> None:
        """A table with the same columns as the last keeps its sorting and scroll position."""
        header = self.horizontalHeader()
        same = frame.columns.equals(self.table.frame.columns)
        position = self.verticalScrollBar().value() if same else 0
        self.table.load(frame)
        self.sortByColumn(
            header.sortIndicatorSection() if same else -1, header.sortIndicatorOrder()
        )
        self.verticalScrollBar().setValue(position)
        # Qt's own measuring asks the model for several roles of a thousand rows.
        width = self.fontMetrics().horizontalAdvance
        rows = range(0, len(frame), max(1, len(frame) // ROWS_MEASURED))
        for place, name in enumerate(frame.columns):
            longest = max((self.table.cell(row, place) for row in rows), key=len, default="")
            widest = max(width(longest) + 16, width(str(name)) + 22)
            self.setColumnWidth(place, min(widest, WIDEST_COLUMN))

    def _chosen(self, selection: bool) -> pd.DataFrame:
        """The table as it is sorted, or the selected block of it."""
        frame, order = self.table.frame, self.table.order
        if selection and (blocks := list(self.selectionModel().selection().toList())):
            rows = sorted({row for b in blocks for row in range(b.top(), b.bottom() + 1)})
            columns = sorted({place for b in blocks for place in range(b.left(), b.right() + 1)})
            return frame.iloc[order[rows], columns]
        return frame.iloc[order]

    def copy(self, *, selection: bool = False) -> None:
        """With its header, and with the decimal mark that this computer's spreadsheet expects."""
        frame, mark = self._chosen(selection), "," if self.locale().decimalPoint() == "," else "."
        self._put(frame, lambda: (table_text(frame, "\t", mark), ""))

    def copy_apa(self) -> None:
        blocks = self.selectionModel().selection().toList()
        frame = self._chosen(sum(block.width() * block.height() for block in blocks) > 1)

        def work() -> tuple[str, str]:
            table = apa_table(frame)
            return table.text(), f'<meta charset="utf-8">{table.html()}'

        self._put(frame, work)

    def _put(self, frame: pd.DataFrame, work: Callable[[], tuple[str, str]]) -> None:
        """`work` gives plain text and perhaps HTML. A small table is there before the next key."""

        def done(texts: tuple[str, str]) -> None:
            content = QMimeData()
            content.setText(texts[0])
            if texts[1]:
                content.setHtml(texts[1])
            QApplication.clipboard().setMimeData(content)

        if frame.size <= COPIED_AT_ONCE:
            done(work())
        else:
            self._copier = self._copier or Background(self)
            self._copier.request(work, done, lambda problem: tell(self, problem))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy(selection=True)
        else:
            super().keyPressEvent(event)
