"""Controls for choosing among a file's columns and values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QPushButton,
    QSizePolicy,
    QWidgetAction,
)

from chronofit.words import listed
from chronofit_app.widgets import column, holding, tooltip

VALUE = Qt.ItemDataRole.UserRole


def unmarked(text: str) -> str:
    """Buttons and menus would take an ampersand for a shortcut's mark."""
    return text.replace("&", "&&")


class Choice(QComboBox):
    """One of several values, each with its label."""

    def __init__(
        self, name: str, labels: Mapping[str, str], now: str, chosen: Callable[[str], object]
    ) -> None:
        super().__init__(placeholderText="Choose…")
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(4)
        self.setMaxVisibleItems(20)
        for value, text in labels.items():
            self.addItem(text, value)
        self.setCurrentIndex(self.findData(now))
        self.activated.connect(lambda index: chosen(self.itemData(index)))

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 600))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling the form must not change a reading."""
        event.ignore()


class Ticks(QPushButton):
    """Any of several values, ticked in a list that drops down. It reports when the list closes."""

    def __init__(
        self,
        name: str,
        labels: Callable[[], Mapping[str, str]],
        now: Sequence[str],
        chosen: Callable[[list[str]], object],
        hint: str = "",
    ) -> None:
        text = listed(["any value" if value == "*" else value for value in now], 3)
        super().__init__(unmarked(text if len(text) < 26 else f"{text[:24]}…") or "Choose…")
        self.setAccessibleName(name)
        self.setToolTip(tooltip(", ".join(now)))
        self.setAutoDefault(False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._labels, self._now, self._chosen = labels, list(now), chosen
        self.values = QListWidget()
        self.values.itemPressed.connect(self._remember)
        self.values.itemClicked.connect(self._toggle)
        self.typed = QLineEdit(placeholderText=hint)
        menu = QMenu(self)
        content = QWidgetAction(menu)
        content.setDefaultWidget(holding(column(self.values, self.typed, margin=4)))
        self.typed.setVisible(bool(hint))
        self.typed.returnPressed.connect(menu.close)
        menu.addAction(content)
        menu.aboutToShow.connect(self._fill)
        menu.aboutToHide.connect(self._report)
        self.setMenu(menu)

    def _fill(self) -> None:
        self.values.clear()
        labels = dict(self._labels())
        for value, text in ({v: v for v in self._now if v not in labels} | labels).items():
            item = QListWidgetItem(text[:120], self.values)
            item.setData(VALUE, value)
            ticked = value in self._now
            item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)

    def _remember(self, item: QListWidgetItem) -> None:
        self._before_click = item.checkState()

    def _toggle(self, item: QListWidgetItem) -> None:
        """A click on the text ticks too, and not only one on the box."""
        ticked = self._before_click == Qt.CheckState.Checked
        item.setCheckState(Qt.CheckState.Unchecked if ticked else Qt.CheckState.Checked)

    def _report(self) -> None:
        items = map(self.values.item, range(self.values.count()))
        ticked = [item.data(VALUE) for item in items if item.checkState() == Qt.CheckState.Checked]
        ticked += filter(None, [self.typed.text().strip()])
        if set(ticked) != set(self._now):
            self._chosen(ticked)


def column_menus(
    menu: QMenu, names: Sequence[str], actions: Iterable[tuple[str, Callable[[str], object]]]
) -> QMenu:
    """A submenu for each action, which lists the columns to which it can be done."""

    def fill(submenu: QMenu, action: Callable[[str], object]) -> None:
        for name in names if submenu.isEmpty() else ():
            submenu.addAction(unmarked(name), partial(action, name))

    for title, action in actions:
        submenu = menu.addMenu(title)
        submenu.setStyleSheet("QMenu { menu-scrollable: 1; }")
        submenu.aboutToShow.connect(partial(fill, submenu, action))
    return menu
