"""The engine's colours and the window's style, in the system's light or dark theme."""

from html import escape

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from chronofit.core.figures import PALETTE, Colour, hex_of

_STYLE = """
*[bold="true"], QDockWidget {{ font-weight: bold }}
*[quiet="true"] {{ color: {quiet} }}
*[notice="true"] {{ background: rgba(230, 159, 0, 60); border-radius: 4px }}
QLabel[notice="true"] {{ padding: 5px }}
QDockWidget::title {{ padding: 5px 0 0 6px }}
QDockWidget::close-button, QDockWidget::float-button {{ border: none; icon-size: 10px }}
QMainWindow::separator {{ width: 4px; height: 4px }}
QMainWindow::separator:hover {{ background: {line} }}
QStatusBar::item, QTabWidget::pane {{ border: none }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0 }}
QTabBar {{ qproperty-drawBase: 0 }}
QTabBar::tab {{ color: {quiet}; padding: 5px 10px; border: none; border-bottom: 2px solid {line} }}
QTabBar::tab:hover, QTabBar::tab:selected:focus {{ background: {wash} }}
QTabBar::tab:selected {{ color: {ink}; border-bottom-color: {accent} }}
QComboBox {{ combobox-popup: 0 }}
QComboBox QAbstractItemView::item {{ padding: 3px }}
QHeaderView {{ background: palette(base) }}
QHeaderView::section {{
    background: palette(base); padding: 2px 4px; border: none; border-bottom: 1px solid {line}
}}
QTableView, QTreeView, QListWidget, QPlainTextEdit {{ border: 1px solid {line} }}
QPushButton, Command {{
    background: {face}; border: 1px solid {line}; border-radius: 4px
}}
QPushButton {{ padding: 4px 12px }}
Command {{ padding: 3px 1px }}
QPushButton:hover, QPushButton:focus, QPushButton:checked,
Command:hover, Command:focus {{ border-color: {accent} }}
QPushButton:pressed, QPushButton:checked, Command:pressed {{ background: {wash} }}
QPushButton:default, #primary {{
    background: {first}; border-color: {first}; color: white
}}
QPushButton:default:hover, QPushButton:default:focus, #primary:hover, #primary:focus {{
    border-color: {ink}
}}
QPushButton:disabled, Command:disabled, #primary:disabled {{
    background: transparent; border-color: {line}; color: {off}
}}
QToolButton::menu-indicator {{ image: none }}
Plot {{ background: palette(base); border: 1px solid palette(base); border-radius: 5px }}
Plot QGraphicsView {{ background: palette(base); border: none }}
Plot:focus {{ border-color: {accent} }}
#readout {{ background: palette(window); border: 1px solid {line}; padding: 3px }}
Welcome {{ border: 2px dashed {line}; border-radius: 12px; margin: 24px }}
"""


def style_sheet() -> str:
    shades = {
        "ink": colour("ink"),
        "quiet": colour("ink", 0.66),
        "off": colour("ink", 0.38),
        "line": QColor("#505050" if _dark() else "#c8c8c8"),
        "accent": colour(0),
        "wash": colour(0, 0.15),
        "first": QColor(PALETTE[0]),
        "face": colour("ink", 0.08) if _dark() else paper(),
    }
    argb = QColor.NameFormat.HexArgb
    return _STYLE.format_map({name: shade.name(argb) for name, shade in shades.items()})


def key(sign: str, which: Colour, text: str) -> str:
    """An entry of a legend, as rich text."""
    return f'<nobr><b style="color:{colour(which).name()}">{sign}</b>&nbsp;{escape(text)}</nobr>'


def _dark() -> bool:
    return paper().lightness() < 128


def paper() -> QColor:
    return QApplication.palette().color(QPalette.ColorRole.Base)


def colour(which: Colour, opacity: float = 1.0) -> QColor:
    dark = _dark()
    if which == "ink":
        chosen = QApplication.palette().color(QPalette.ColorRole.Text)
    elif which == "faint":
        chosen = QColor("#8c8c8c" if dark else "#969696")
    elif which == "alert":
        chosen = QColor("#ff7b72" if dark else "#c0281c")
    else:
        chosen = QColor(hex_of(which)).lighter(125 if dark else 100)
    chosen.setAlphaF(opacity)
    return chosen
