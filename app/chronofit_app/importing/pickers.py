"""Controls for choosing among a file's columns and values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from PySide6.QtWidgets import (
    QCheckBox,
    QLineEdit,
    QMenu,
    QPushButton,
    QSizePolicy,
    QWidgetAction,
)

from chronofit.core.words import listed
from chronofit_app.widgets import (
    STRETCH,
    Combo,
    button,
    column,
    holding,
    row,
    scrolling,
    tooltip,
    unmarked,
)


class Choice(Combo):
    """One of several values, each with its label."""

    def __init__(
        self, name: str, labels: Mapping[str, str], now: str, chosen: Callable[[str], object]
    ) -> None:
        super().__init__(name, 4)
        self.setPlaceholderText("Choose…")
        self.offer(labels)
        self.setCurrentIndex(self.findData(now))
        self.activated.connect(lambda index: chosen(self.itemData(index)))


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
        self.boxes: dict[str, QCheckBox] = {}
        self._list = scrolling(column())
        self._list.setFixedSize(300, 220)
        self.typed = QLineEdit(placeholderText=hint)
        menu = QMenu(self)
        content = QWidgetAction(menu)
        foot = row(self.typed if hint else STRETCH, button("Done", menu.close))
        content.setDefaultWidget(holding(column(self._list, foot, margin=4)))
        self.typed.returnPressed.connect(menu.close)
        menu.addAction(content)
        menu.aboutToShow.connect(self._fill)
        menu.aboutToHide.connect(self._report)
        self.setMenu(menu)

    def _fill(self) -> None:
        labels = dict(self._labels())
        labels = {value: value for value in self._now if value not in labels} | labels
        self.boxes = {value: QCheckBox(unmarked(text[:120])) for value, text in labels.items()}
        for value in self._now:
            self.boxes[value].setChecked(True)
        self._list.setWidget(holding(column(*self.boxes.values(), STRETCH)))

    def _report(self) -> None:
        ticked = [value for value, box in self.boxes.items() if box.isChecked()]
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
