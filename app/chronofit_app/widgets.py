"""Small builders. Qt guesses whether text is HTML, so users' text goes through these."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStyledItemDelegate,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

WIDEST_LIST = 700
STRETCH = None


def label(text: str = "", *, bold: bool = False, quiet: bool = False, wrap: bool = True) -> QLabel:
    """A label that never reads its text as HTML."""
    widget = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setText(text)
    widget.setProperty("bold", bold)
    widget.setProperty("quiet", quiet)
    return widget


class Line(QLabel):
    """One line that takes what room there is. If it is cut short, its tooltip has it all."""

    def __init__(self, *, bold: bool = False, quiet: bool = False) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("bold", bold)
        self.setProperty("quiet", quiet)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        self.setToolTip(tooltip(self.text()) if text != self.text() else "")
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class Combo(QComboBox):
    """As narrow as `letters` when closed, and as wide as its entries when open."""

    def __init__(self, name: str, letters: int = 6, tip: str = "") -> None:
        super().__init__(maxVisibleItems=20, minimumContentsLength=letters)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setItemDelegate(QStyledItemDelegate(self))
        self.setAccessibleName(name)
        self.setToolTip(tooltip(tip))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._offered: dict[str, str] = {}

    def offer(self, captions: Mapping[str, str]) -> None:
        """Entries by key. It appends where it can, so that an open list stays put as it grows."""
        keys, before = list(captions), self.currentData()
        if self._offered.items() - captions.items() or [*self._offered] != keys[: self.count()]:
            self.clear()
        for key in keys[self.count() :]:
            self.addItem(captions[key], key)
        self._offered = dict(captions)
        self.setCurrentIndex(keys.index(before) if before in captions else 0)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, WIDEST_LIST))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling a form must not change what it says."""
        event.ignore()


class TickList(QListWidget):
    """A click anywhere on a row ticks it."""

    def __init__(self, name: str, texts: Sequence[str], ticked: Iterable[int]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for text in texts:
            QListWidgetItem(text, self).setCheckState(Qt.CheckState.Unchecked)
        for place in ticked:
            self.item(place).setCheckState(Qt.CheckState.Checked)

    @property
    def ticked(self) -> list[int]:
        on = Qt.CheckState.Checked
        return [place for place in range(self.count()) if self.item(place).checkState() == on]

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        item, before = self.itemAt(event.position().toPoint()), self.ticked
        super().mouseReleaseEvent(event)
        if item and self.ticked == before:
            on = self.row(item) not in before
            item.setCheckState(Qt.CheckState.Checked if on else Qt.CheckState.Unchecked)


def tooltip(text: str) -> str:
    """Plain text as a tooltip that wraps."""
    return f"<p>{escape(text)}</p>".replace("\n", "<br>") if text else ""


def unmarked(text: str) -> str:
    """Buttons, tabs and menus would take an ampersand for a shortcut's mark."""
    return text.replace("&", "&&")


def command(
    parent: QObject,
    text: str,
    do: Callable[[], object],
    tip: str = "",
    keys: str | QKeySequence.StandardKey = "",
) -> QAction:
    """Something that menus, keys and a `Command` share, greyed out for all at once."""
    action = QAction(text, parent)
    action.setShortcut(QKeySequence(keys))
    named = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(tooltip(f"{tip} ({named})" if tip and named else tip))
    action.triggered.connect(lambda: do())
    return action


class Command(QToolButton):
    """A button for a `command` or for a menu. Those in one row share it equally."""

    def __init__(self, source: QAction | QMenu) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        if isinstance(source, QAction):
            self.setDefaultAction(source)
        else:
            self.setText(f"{source.title()} ▾")
            self.setMenu(source)
            self.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
            source.setToolTipsVisible(True)


def button(text: str, action: Callable[[], object] = bool, tip: str = "") -> QPushButton:
    widget = QPushButton(text, autoDefault=False)
    widget.setToolTip(tooltip(tip))
    widget.clicked.connect(lambda: action())
    return widget


def small_button(text: str, action: Callable[[], object], tip: str) -> QToolButton:
    widget = QToolButton(autoRaise=True)
    widget.setText(text)
    widget.setToolTip(tooltip(tip))
    widget.setAccessibleName(tip or text)
    widget.clicked.connect(lambda: action())
    return widget


def closing_buttons(dialog: QDialog, verb: str) -> tuple[QDialogButtonBox, QPushButton]:
    """Cancel, and the button named `verb`, which Enter presses wherever the focus is."""
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel, dialog)
    buttons.button(QDialogButtonBox.StandardButton.Cancel).setAutoDefault(False)
    go = buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
    go.setDefault(True)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    return buttons, go


def help_button(action: Callable[[], object]) -> QToolButton:
    return small_button("?", action, "The manual on this analysis (F1)")


def row(*items: QWidget | QLayout | None, grows: QWidget | QLayout | None = None) -> QBoxLayout:
    """Side by side. `STRETCH`, or the item that `grows`, takes up the slack."""
    return _filled(QHBoxLayout(), items, 0, grows)


def column(
    *items: QWidget | QLayout | None, margin: int = 0, grows: QWidget | QLayout | None = None
) -> QBoxLayout:
    """As `row`, one above the other."""
    return _filled(QVBoxLayout(), items, margin, grows)


def _filled(
    layout: QBoxLayout, items: tuple[QWidget | QLayout | None, ...], margin: int, grows: object
) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is STRETCH:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item, int(item is grows))
        else:
            layout.addWidget(item, int(item is grows))
    return layout


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    """Scrolls up and down when there is too little room."""
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(holding(layout))
    return area


def tell(parent: QWidget, text: str) -> QMessageBox:
    """Show a message without blocking the event loop."""
    box = _message(parent, QMessageBox.Icon.Warning, text)
    box.open()
    return box


def ask(parent: QWidget, text: str, verb: str, action: Callable[[], object]) -> QMessageBox:
    """Do `action` if the user presses the button named `verb`."""
    box = _message(parent, QMessageBox.Icon.Question, text)
    box.addButton(verb, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda: action())
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.open()
    return box


def _message(parent: QWidget, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(icon, "Chronofit", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box
