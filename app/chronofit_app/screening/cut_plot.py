"""A plot with RT along one axis, and a handle on it for each cut-off."""

import math
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QSizePolicy

from chronofit.core.figures import Figure
from chronofit.trials.screening.cutoffs import SIDES, Side
from chronofit.trials.screening.sheet import Sheet
from chronofit_app import theme
from chronofit_app.results.plot import Plot

PARKING_PIXELS = 7
"""A handle whose cut-off is out of view waits this far inside the edge."""


class Backdrop(pg.GraphicsObject):  # type: ignore[misc]
    """An item that fills the view and is painted in the view's own pixels."""

    def __init__(self, view: Any) -> None:
        super().__init__()
        self.view = view
        self.setParentItem(view)
        self.setZValue(-200)
        view.sigResized.connect(self.prepareGeometryChange)
        view.sigTransformChanged.connect(lambda: self.update())

    def boundingRect(self) -> QRectF:
        return QRectF(self.view.rect())

    def paint(self, painter: QPainter, *_: object) -> None:
        raise NotImplementedError


class CutPlot(Plot):
    dragged = Signal(str, float)
    """The side and its RT, which is infinite once the slow handle has left the plot."""
    dropped = Signal()

    def __init__(self, rt_axis: int = 0) -> None:
        self.sheet: Sheet | None = None
        super().__init__()
        self.setMinimumSize(200, 130)
        self.canvas.getAxis("left").setWidth(self.fontMetrics().horizontalAdvance("00000") + 22)
        self._rt_axis = rt_axis
        self._put_legend_beside_title()
        self.cutoffs: dict[Side, float] = {}
        self.handles = {side: self._handle(side) for side in SIDES}
        self.view.sigTransformChanged.connect(self._place_handles)

    def _put_legend_beside_title(self) -> None:
        self.title.setWordWrap(False)
        self.title.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.legend.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop)
        self.legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.export.hide()
        self.heading.insertWidget(1, self.legend, 1)
        self.heading.setStretch(0, 0)
        self.heading.setSpacing(12)

    def _handle(self, side: Side) -> Any:
        line = pg.InfiniteLine(angle=0 if self._rt_axis else 90, movable=True)
        line.addMarker("<|>", 0.985 if self._rt_axis else 0.6, 9)
        line.setCursor(
            Qt.CursorShape.SplitVCursor if self._rt_axis else Qt.CursorShape.SplitHCursor
        )
        line.setZValue(10)
        line.sigDragged.connect(lambda: self._drag(side))
        line.sigPositionChangeFinished.connect(lambda: self.dropped.emit())
        self.view.addItem(line, ignoreBounds=True)
        return line

    def present(self, sheet: Sheet) -> None:
        """The zoom is kept while the same trials are shown."""
        before, self.sheet, zoom = self.sheet, sheet, self.view.viewRange()
        zoomed = before is not None and zoom != self._home
        self.draw(self.compose(sheet))
        if zoomed and before and before.same_trials(sheet):
            self.view.setRange(xRange=zoom[0], yRange=zoom[1], padding=0)
        self.preview(sheet.cutoffs)

    def compose(self, sheet: Sheet) -> Figure:
        raise NotImplementedError

    def draw(self, figure: Figure) -> None:
        super().draw(figure)
        self._place_handles()

    def show_all(self) -> None:
        super().show_all()
        self._home = self.view.viewRange()

    def preview(self, cutoffs: dict[Side, float]) -> None:
        """Show the cut-offs here. Called for every frame of a drag."""
        self.cutoffs = dict(cutoffs)
        self._place_handles()

    def _reach(self) -> tuple[float, float]:
        low, high = self.view.viewRange()[self._rt_axis]
        pixels = self.view.height() if self._rt_axis else self.view.width()
        return low, high - PARKING_PIXELS * (high - low) / max(pixels, 1)

    def _place_handles(self) -> None:
        for side, line in self.handles.items():
            line.setVisible(side in self.cutoffs)
            if side in self.cutoffs:
                edge = self._reach()[1] if side == "slow" else math.inf
                line.setValue(min(self.cutoffs[side], edge))
                # Faint and dotted, since nothing is cut off where a parked handle stands.
                parked = self.cutoffs[side] > edge
                style = Qt.PenStyle.DotLine if parked else Qt.PenStyle.SolidLine
                ink, width = (
                    theme.colour("alert", 0.55 if parked else 1),
                    2 * self.devicePixelRatioF(),
                )
                pen = pg.mkPen(ink, width=width, style=style)
                if pen != line.pen:
                    line.setPen(pen)
                    line.setHoverPen(theme.colour("alert"), width=2 * width)

    def _drag(self, side: Side) -> None:
        """Cut-offs land on round numbers, about a pixel apart, and never pass each other."""
        (low, high), ms = self._reach(), self.handles[side].value()
        step = max(1.0, 5 * 10 ** math.floor(math.log10((high - low) / 700)))
        rounded = step * round(min(ms, high) / step)
        if side == "fast":
            ms = max(0, min(rounded, math.ceil(self.cutoffs["slow"] - step)))
        else:
            ms = math.inf if ms >= high else max(rounded, self.cutoffs["fast"] + step)
        self.dragged.emit(side, float(ms))
