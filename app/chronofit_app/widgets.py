"""Small builders. Qt guesses whether text is HTML, so users' text goes through these."""

from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QBoxLayout,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

STRETCH = None


def label(text: str = "", *, bold: bool = False, quiet: bool = False, wrap: bool = True) -> QLabel:
    """A label that never reads its text as HTML."""
    widget = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setText(text)
    if bold:
        font = widget.font()
        font.setBold(True)
        widget.setFont(font)
    if quiet:
        widget.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return widget


def tooltip(text: str) -> str:
    """Plain text as a tooltip that wraps."""
    return f"<p>{escape(text)}</p>".replace("\n", "<br>") if text else ""


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setToolTip(tooltip(tip))
    widget.clicked.connect(lambda: action())
    return widget


def small_button(text: str, action: Callable[[], object], tip: str) -> QToolButton:
    widget = QToolButton(autoRaise=True)
    widget.setText(text)
    widget.setToolTip(tooltip(tip))
    widget.setAccessibleName(tip)
    widget.clicked.connect(lambda: action())
    return widget


def help_button(action: Callable[[], object]) -> QToolButton:
    widget = small_button("?", action, "The manual on this analysis (F1)")
    widget.setAutoRaise(False)
    return widget


def row(*items: QWidget | QLayout | None) -> QBoxLayout:
    """Side by side. `STRETCH` takes up the slack."""
    return _filled(QHBoxLayout(), items, 0)


def column(*items: QWidget | QLayout | None, margin: int = 0) -> QBoxLayout:
    """One above the other. `STRETCH` takes up the slack."""
    return _filled(QVBoxLayout(), items, margin)


def _filled(
    layout: QBoxLayout, items: tuple[QWidget | QLayout | None, ...], margin: int
) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is STRETCH:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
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


def choose_file(
    parent: QWidget,
    title: str,
    kinds: Mapping[str, str],
    chosen: Callable[[Path], object],
    start: Path,
    *,
    new: bool = True,
) -> QFileDialog:
    """Ask for a name to save under, or for a file to open. `kinds` describes suffixes."""
    filters = ";;".join(f"{text} (*.{suffix})" for suffix, text in kinds.items())
    dialog = QFileDialog(parent, title, str(start), filters)
    if new:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(next(iter(kinds)))
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.open()
    return dialog


def _message(parent: QWidget, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(icon, "Chronofit", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box
