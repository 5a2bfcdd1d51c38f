"""The engine's colours, in the system's light or dark theme."""

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from chronofit.figures import PALETTE, Colour


def paper() -> QColor:
    return QApplication.palette().color(QPalette.ColorRole.Base)


def colour(which: Colour, opacity: float = 1.0) -> QColor:
    dark = paper().lightness() < 128
    if which == "ink":
        chosen = QApplication.palette().color(QPalette.ColorRole.Text)
    elif which == "faint":
        chosen = QColor("#8c8c8c" if dark else "#969696")
    elif which == "alert":
        chosen = QColor("#ff7b72" if dark else "#c0281c")
    else:
        chosen = QColor(PALETTE[which % len(PALETTE)]).lighter(125 if dark else 100)
    chosen.setAlphaF(opacity)
    return chosen
