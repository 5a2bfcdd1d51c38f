"""One figure, drawn by pyqtgraph."""

from collections.abc import Callable
from html import escape
from itertools import repeat
from textwrap import wrap
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QFontMetrics, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QMenu, QSizePolicy

from chronofit.core.figures import Axis, Figure, Layer
from chronofit.running.tables import extent, point_names
from chronofit_app import theme
from chronofit_app.table_view import shown
from chronofit_app.widgets import column, label, row, small_button

REACH_PIXELS = 24
LEAST_CANVAS, AXIS_AND_MARGINS = 90, 66
MOST_LINES = 4
_SWATCH = {"points": "●", "rings": "○", "band": "■", "dashes": "╍", "vertical": "┆"}
_SWATCH |= {"horizontal": "╌"}
_PANS = {Qt.Key.Key_Left: (-0.1, 0.0), Qt.Key.Key_Right: (0.1, 0.0)}
_PANS |= {Qt.Key.Key_Up: (0.0, 0.1), Qt.Key.Key_Down: (0.0, -0.1)}


class Plot(QFrame):
    """Wheel zooms, dragging pans, a double click shows everything again."""

    copy_requested = Signal(object)
    export_requested = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.figure: Figure | None = None
        self.setMinimumWidth(220)
        self.title = label(bold=True)
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        # The stock menu offers an SVG exporter that crashes.
        self.canvas = pg.PlotWidget(enableMenu=False, background=None)
        self.view = self.canvas.getViewBox()
        self.canvas.hideButtons()
        # Room for the upper half of the highest tick's number.
        self.canvas.getPlotItem().layout.setContentsMargins(1, 6, 1, 0)
        self.canvas.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        for side in ("left", "bottom"):
            # Turned off once a label shows, this would leave its last factor on the tick values.
            self.canvas.getAxis(side).enableAutoSIPrefix(False)
        self.canvas.scene().sigMouseMoved.connect(self._point_at)
        self.canvas.scene().sigMouseClicked.connect(self._clicked)
        self.readout = label(wrap=False)
        self.readout.setParent(self.canvas)
        self.readout.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.readout.setObjectName("readout")
        self.readout.hide()
        self._add_actions()
        self.export = small_button("⋯", self._offer_actions, "Copy or export this figure")
        self.export.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.export.setFixedHeight(self.fontMetrics().height() + 2)
        self.heading = row(self.title, self.export, grows=self.title)
        layout = column(self.heading, self.legend, self.canvas, margin=5, grows=self.canvas)
        layout.setSpacing(1)
        self.setLayout(layout)
        self._items: list[Any] = []

    def draw(self, figure: Figure) -> None:
        self.figure = figure
        self.title.setText(figure.title)
        self.setAccessibleName(figure.title)
        self.legend.setText(_legend(figure))
        self.legend.setVisible(bool(self.legend.text()))
        self.readout.hide()
        view = self.view
        view.disableAutoRange()
        for item in self._items:
            view.removeItem(item)
        self._items = [
            item for layer in figure.layers for item in _items(layer, self.devicePixelRatioF())
        ]
        for item in self._items:
            view.addItem(item, ignoreBounds=True)
        _dress(self.canvas.getAxis("bottom"), figure.x)
        _dress(self.canvas.getAxis("left"), figure.y)
        self._fit_categories()
        self.show_all()

    def height_needed(self, width: int) -> int:
        caption = self.fontMetrics().horizontalAdvance(self.figure.y.caption if self.figure else "")
        above = sum(text.heightForWidth(width - 40) for text in (self.title, self.legend))
        return above + max(LEAST_CANVAS, caption) + AXIS_AND_MARGINS

    def _fit_categories(self) -> None:
        names, metrics = self.figure.x.ticks if self.figure else (), self.fontMetrics()
        axis = self.canvas.getAxis("bottom")
        names = _fitted(names, (self.canvas.width() - 80) // max(1, len(names)), metrics)
        lines = max((name.count("\n") + 1 for name in names), default=1)
        axis.setHeight((lines + 1) * metrics.height() + 10 if lines > 1 else None)
        axis.setStyle(hideOverlappingLabels=not names)
        if names:
            axis.setTicks([list(enumerate(names)), []])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_categories()

    def show_all(self) -> None:
        if figure := self.figure:
            self.canvas.setRange(
                xRange=extent(figure, "x"), yRange=extent(figure, "y"), padding=0.04
            )

    def _add_actions(self) -> None:
        """The context menu, whose keys work while the plot has the focus."""
        view = self.view
        actions: list[tuple[str, str, Callable[[], object]]] = [
            ("Copy", "Ctrl+C", lambda: self.copy_requested.emit(self.figure)),
            ("Export…", "Return", lambda: self.export_requested.emit(self.figure)),
            ("Zoom in", "+", lambda: view.scaleBy((0.8, 0.8))),
            ("Zoom out", "-", lambda: view.scaleBy((1.25, 1.25))),
            ("Show all", "0", self.show_all),
        ]
        for text, keys, action in actions:
            item = self.addAction(text, QKeySequence(keys), action)
            item.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        # Dragging with the right button zooms, so on the canvas only a click opens the menu.
        self.canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def _offer_actions(self) -> None:
        menu = QMenu(self)
        menu.addActions(self.actions())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(self.cursor().pos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := _PANS.get(Qt.Key(event.key())):
            size = self.view.viewRect()
            self.view.translateBy((step[0] * size.width(), step[1] * size.height()))
        else:
            super().keyPressEvent(event)

    def _clicked(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self._offer_actions()
        elif event.double():
            self.show_all()

    def reading(self, position: QPointF) -> str:
        """What is under the pointer, or nothing."""
        pointer = self.view.mapSceneToView(position)
        return _reading(self.figure, pointer, self.view) if self.figure else ""

    def _point_at(self, position: QPointF) -> None:
        inside = self.view.sceneBoundingRect().contains(position)
        text = self.reading(position) if inside and not self.canvas.scene().dragButtons else ""
        self.readout.setVisible(bool(text))
        self.readout.setText(text)
        self.readout.adjustSize()
        left = min(position.x() + 14, self.canvas.width() - self.readout.width())
        top = position.y() - self.readout.height() - 10
        self.readout.move(max(0, int(left)), int(top if top > 0 else position.y() + 22))

    def leaveEvent(self, event: QEvent) -> None:
        self.readout.hide()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.figure:
            self.draw(self.figure)


def _reading(figure: Figure, pointer: QPointF, view: Any) -> str:
    """The nearest plotted point, or the pointer's own position if none is near."""
    across, down = view.viewPixelSize()
    nearest, heading, x, y = float(REACH_PIXELS), "", pointer.x(), pointer.y()
    for layer in figure.layers:
        if layer.kind in ("band", "vertical", "horizontal") or not len(layer.x):
            continue
        away = np.hypot((layer.x - pointer.x()) / across, (layer.y - pointer.y()) / down)
        at = int(np.argmin(np.nan_to_num(away, nan=np.inf)))
        if away[at] < nearest:
            nearest, x, y = away[at], layer.x[at], layer.y[at]
            named = layer.names or figure.x.ticks
            name = point_names(figure, layer)[at] if named else ""
            heading = ": ".join(filter(None, [layer.label, name]))
    values = [
        f"{axis.name}: {shown(float(value))} {axis.unit}".rstrip()
        for axis, value in ((figure.x, x), (figure.y, y))
        if not axis.ticks
    ]
    return "\n".join(filter(None, [heading, *values]))


def _dress(item: Any, axis: Axis) -> None:
    item.setPen(theme.colour("faint"))
    item.setTextPen(theme.colour("ink"))
    item.setLabel(escape(axis.caption), color=theme.colour("ink").name())
    item.resizeEvent()  # This is what centres the new label.
    item.setTicks([list(enumerate(axis.ticks)), []] if axis.ticks else None)
    item.setStyle(maxTickLevel=1, maxTextLevel=1)


def _fitted(names: tuple[str, ...], room: int, metrics: QFontMetrics) -> tuple[str, ...]:
    """Long names are wrapped. Failing that, they take turns on two lines and are shortened."""
    if all(metrics.horizontalAdvance(name) <= room - 6 for name in names):
        return names
    letters = max(1, room // metrics.averageCharWidth())
    wrapped = [wrap(name, letters, break_long_words=False) for name in names]
    widest = max((metrics.horizontalAdvance(it) for lines in wrapped for it in lines), default=0)
    if widest <= room and max(map(len, wrapped)) <= MOST_LINES:
        return tuple(map("\n".join, wrapped))
    # pyqtgraph drops a name that sticks out past either end of the axis.
    widths = [
        min(2 * room - 8, room + 24) if at in (0, len(names) - 1) else 2 * room - 8
        for at in range(len(names))
    ]
    short = map(metrics.elidedText, names, repeat(Qt.TextElideMode.ElideMiddle), widths)
    return tuple("\n" * (at % 2) + name for at, name in enumerate(short))


def _legend(figure: Figure) -> str:
    first: dict[str, Layer] = {}
    for layer in figure.layers:
        if layer.legend and layer.label:
            first.setdefault(layer.label, layer)
    return " &nbsp; ".join(
        theme.key(_SWATCH.get(layer.kind, "━"), layer.colour, text) for text, layer in first.items()
    )


def _items(layer: Layer, ratio: float) -> list[Any]:
    """Pens are measured in the screen's own pixels, of which there are `ratio` to one of ours."""
    colour = theme.colour(layer.colour)
    if layer.kind == "band":
        return [_band(layer)]
    if layer.kind in ("vertical", "horizontal"):
        pen = pg.mkPen(colour, width=ratio, style=Qt.PenStyle.DashLine)
        angle, places = (90, layer.x) if layer.kind == "vertical" else (0, layer.y)
        return [pg.InfiniteLine(place, angle, pen) for place in places[np.isfinite(places)]]
    if layer.kind in ("points", "rings"):
        return _markers(layer, ratio)
    x, y = layer.x, layer.y
    if layer.kind == "steps":
        x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
    thin = layer.colour == "faint"
    style = Qt.PenStyle.DashLine if layer.kind == "dashes" else Qt.PenStyle.SolidLine
    pen = pg.mkPen(colour, width=1 if thin else 1.7 * ratio, style=style)
    curve = pg.PlotCurveItem(x, y, pen=pen, antialias=True, connect="finite")
    # Qt strokes a wide path far more slowly than its separate segments.
    curve.setSegmentedLineMode("off" if layer.kind == "dashes" else "on")
    return [curve]


def _markers(layer: Layer, ratio: float) -> list[Any]:
    colour, known = theme.colour(layer.colour), np.isfinite(layer.x + layer.y)
    size = (
        9 if layer.kind == "rings" else 8 if len(layer.x) < 25 else 6 if len(layer.x) < 300 else 4
    )
    opacity = 0.85
    if layer.colour == "faint" and layer.kind == "points":
        size, opacity = min(size, 6), 0.55
    pen, brush = pg.mkPen(None), pg.mkBrush(theme.colour(layer.colour, opacity))
    if layer.kind == "rings":
        pen, brush = pg.mkPen(colour, width=1.5 * ratio), pg.mkBrush(None)
    items = [pg.ScatterPlotItem(layer.x[known], layer.y[known], size=size, pen=pen, brush=brush)]
    if layer.lower is not None and layer.upper is not None:
        barred = known & np.isfinite(layer.lower + layer.upper)
        ends = np.column_stack([layer.lower[barred], layer.upper[barred]]).ravel()
        places, few = np.repeat(layer.x[barred], 2), len(layer.x) < 25
        pen = pg.mkPen(colour, width=1.5 * ratio if few else 1)
        items.append(pg.PlotCurveItem(places, ends, pen=pen, connect="pairs", antialias=few))
    return items


def _band(layer: Layer) -> Any:
    """One closed outline for each unbroken stretch."""
    assert layer.lower is not None and layer.upper is not None
    known = np.flatnonzero(np.isfinite(layer.x + layer.lower + layer.upper))
    xs, ys = [np.empty(0)], [np.empty(0)]
    for rows in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        xs.append(np.r_[layer.x[rows], layer.x[rows[::-1]], np.nan])
        ys.append(np.r_[layer.lower[rows], layer.upper[rows[::-1]], np.nan])
    outline = pg.arrayToQPath(np.concatenate(xs), np.concatenate(ys), connect="finite")
    item = pg.QtWidgets.QGraphicsPathItem(outline)
    item.setPen(pg.mkPen(None))
    item.setBrush(theme.colour(layer.colour, 0.25))
    item.setZValue(-1)
    return item
