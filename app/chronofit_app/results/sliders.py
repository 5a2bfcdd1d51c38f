"""Sliders that preview a section under other settings."""

from collections.abc import Sequence
from functools import partial
from math import floor, log10
from typing import Any, cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QGridLayout, QLabel, QSlider, QWidget

from chronofit.results import Slider
from chronofit.settings import describe
from chronofit_app.widgets import button, holding, label, row, tooltip


class Sliders(QWidget):
    moved = Signal()
    keep = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, float] = {}
        """The settings that the user has moved."""
        self.handles: dict[str, QSlider] = {}
        self._offered: tuple[Sequence[Slider], Any] = ((), None)
        self._grid = QWidget()
        self._actions = holding(
            row(
                button("Reset", self._reset),
                button("Run with this", self.keep.emit, "Start a new job with these values."),
            )
        )
        self._layout = row(self._grid, self._actions, grows=self._grid)
        self._layout.setContentsMargins(4, 0, 4, 0)
        self.setLayout(self._layout)
        self.hide()

    def offer(self, sliders: Sequence[Slider], settings: Any) -> None:
        self._offered = sliders, settings
        self.setVisible(bool(sliders))
        self._actions.setEnabled(bool(self.values))
        self.handles = {}
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        kind: type = type(settings)
        declared = {item.name: item for item in describe(kind)} if sliders else {}
        across, way = 1 if len(sliders) < 3 else 2, QBoxLayout.Direction
        stack = cast(QBoxLayout, self._actions.layout())
        stack.setDirection(way.LeftToRight if across == 1 else way.TopToBottom)
        for place, slider in enumerate(sliders):
            setting = declared[slider.setting]
            step = 10.0 ** floor(log10((slider.high - slider.low) / 50))
            step = max(step, 1) if setting.kind is int else step
            value = self.values.get(slider.setting, slider.value)
            number = label(f"{round(value / step) * step:g} {setting.unit}", wrap=False)
            number.setMinimumWidth(number.fontMetrics().horizontalAdvance(f"0.0000 {setting.unit}"))
            handle = self.handles[slider.setting] = QSlider(Qt.Orientation.Horizontal)
            handle.setRange(round(slider.low / step), round(slider.high / step))
            handle.setValue(round(value / step))
            handle.setToolTip(tooltip(setting.help))
            handle.setAccessibleName(setting.label)
            handle.valueChanged.connect(
                partial(self._move, setting.name, step, number, setting.unit)
            )
            for offset, widget in enumerate((label(setting.label, wrap=False), handle, number)):
                grid.addWidget(widget, place // across, 3 * (place % across) + offset)
        old, self._grid = self._grid, holding(grid)
        self._layout.replaceWidget(old, self._grid)
        old.hide()
        old.deleteLater()

    def _move(self, name: str, step: float, number: QLabel, unit: str, position: int) -> None:
        self.values[name] = round(position * step, 10)
        number.setText(f"{self.values[name]:g} {unit}")
        self._actions.setEnabled(True)
        self.moved.emit()

    def _reset(self) -> None:
        self.values = {}
        self.offer(*self._offered)
        self.moved.emit()
