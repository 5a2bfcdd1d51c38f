"""Trials as dots that can be found under the pointer and lassoed, however many there are."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPixmap, QPolygonF

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import Colour
from chronofit.trials.screening.cutoffs import Side
from chronofit.trials.screening.sheet import Sheet
from chronofit_app import theme
from chronofit_app.screening.cut_plot import Backdrop

REACH_PIXELS = 8
LANE_PIXELS = 12
"""The height of the strip along the bottom that holds trials without a response."""
PINNED_PIXELS = 4.0
MOST_ROUND_DOTS = 4000
MOST_RINGS = 100
_NEITHER: dict[Side, float] = {"fast": -np.inf, "slow": np.inf}
_BOTH: dict[Side, float] = {"fast": np.inf, "slow": -np.inf}


class Dots(Backdrop):
    """Trials are painted once into pictures, so that a frame costs the same for any number.

    During a drag, the picture with nothing cut off shows between the handles and the one with
    everything cut off shows outside them.
    """

    def __init__(self, view: Any, pick: Callable[[Ints, bool], object]) -> None:
        super().__init__(view)
        self._pick = pick
        self.sheet: Sheet | None = None
        self.cutoffs: dict[Side, float] = {}
        self.hovered: int | None = None
        self._lasso = QPolygonF()
        self._made_for: object = None
        self._pictures: dict[str, QPixmap] = {}
        self._x = self._y = np.empty(0)

    def positions(self) -> tuple[Floats, Floats]:
        """In the view's pixels. Responses off the scale sit on the top edge."""
        sheet, size = self.sheet, self.view.rect().size()
        (left, right), (low, high) = self.view.viewRange()
        ratio = self.getViewWidget().devicePixelRatioF()
        state = sheet, size, left, right, low, high, ratio, theme.paper()
        if sheet and state != self._made_for:
            self._made_for, self._pictures = state, {}
            self._x = (sheet.numbers - left) / (right - left) * size.width()
            y = (high - sheet.rt_ms) / (high - low) * size.height()
            y = np.where(sheet.rt_ms > sheet.ceiling_ms, np.maximum(y, PINNED_PIXELS), y)
            self._y = np.where(np.isnan(y), size.height() - LANE_PIXELS / 2, y)
        return self._x, self._y

    def nearest(self, point: QPointF) -> int | None:
        x, y = self.positions()
        away = (x - point.x()) ** 2 + (y - point.y()) ** 2
        return int(np.argmin(away)) if away.min(initial=np.inf) <= REACH_PIXELS**2 else None

    def inside(self, outline: QPolygonF) -> Ints:
        image = QImage(self.view.rect().size().toSize(), QImage.Format.Format_Grayscale8)
        image.fill(0)
        with QPainter(image) as painter:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor("white"))
            painter.drawPolygon(outline, Qt.FillRule.WindingFill)
        filled = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
        x, y = self.positions()
        seen = np.flatnonzero((x >= 0) & (x < image.width()) & (y >= 0) & (y < image.height()))
        return seen[np.flatnonzero(filled[y[seen].astype(int), x[seen].astype(int)])]

    def paint(self, painter: QPainter, *_: object) -> None:
        if not (sheet := self.sheet):
            return
        x, y = self.positions()
        whole = self.boundingRect()
        if self.cutoffs == sheet.cutoffs:
            painter.drawPixmap(0, 0, self._picture("settled", sheet.cutoffs))
        else:
            top, bottom = (self._height_of(self.cutoffs[side]) for side in ("slow", "fast"))
            for name, cutoffs, start, end in (
                ("both", _BOTH, 0, top),
                ("neither", _NEITHER, top, bottom),
                ("both", _BOTH, bottom, whole.height()),
            ):
                painter.save()
                band = QRectF(0, start, whole.width(), end - start).toRect()
                painter.setClipRect(band, Qt.ClipOperation.IntersectClip)
                painter.drawPixmap(0, 0, self._picture(name, cutoffs))
                painter.restore()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(theme.colour("ink"), 1.2))
        if self.hovered is not None:
            painter.drawEllipse(QPointF(x[self.hovered], y[self.hovered]), 5.5, 5.5)
        painter.setBrush(theme.colour("ink", 0.12))
        painter.drawPolygon(self._lasso, Qt.FillRule.WindingFill)

    def _height_of(self, ms: float) -> float:
        low, high = self.view.viewRange()[1]
        return float(np.clip((high - ms) / (high - low), 0, 1) * self.view.height())

    def _picture(self, name: str, cutoffs: dict[Side, float]) -> QPixmap:
        assert self.sheet is not None
        if name not in self._pictures:
            ratio = self.getViewWidget().devicePixelRatioF()
            picture = self._pictures[name] = QPixmap((self.view.rect().size() * ratio).toSize())
            picture.setDevicePixelRatio(ratio)
            picture.fill(Qt.GlobalColor.transparent)
            with QPainter(picture) as painter:
                self._paint_trials(painter, self.sheet, self.sheet.excluded_at(cutoffs))
        return self._pictures[name]

    def _paint_trials(self, painter: QPainter, sheet: Sheet, excluded: Mask) -> None:
        (x, y), whole = self.positions(), self.boundingRect()
        if np.isnan(sheet.rt_ms).any():
            lane = whole.adjusted(0, whole.height() - LANE_PIXELS, 0, 0)
            painter.fillRect(lane, theme.colour("faint", 0.15))
        seen = (x > -4) & (x < whole.width() + 4) & (y > -4) & (y < whole.height() + 4)
        pinned, crowd = y == PINNED_PIXELS, int(seen.sum())
        for colour, members in sheet.groups(excluded):
            here = members & seen
            _paint_dots(painter, x[here & ~pinned], y[here & ~pinned], colour, crowd)
            _paint_arrows(painter, x[here & pinned], colour)

    def mouseDragEvent(self, event: Any) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        event.accept()
        if event.isStart():
            self._lasso = QPolygonF([QPointF(event.buttonDownPos())])
        self._lasso.append(QPointF(event.pos()))
        if event.isFinish():
            picked, self._lasso = self.inside(self._lasso), QPolygonF()
            self._pick(picked, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        self.update()

    def hoverEvent(self, event: Any) -> None:
        """Claims the lasso from the view, which would pan, unless a handle is under the pointer."""
        if not event.isExit():
            event.acceptDrags(Qt.MouseButton.LeftButton)
        hovered = None if event.isExit() else self.nearest(event.pos())
        if hovered != self.hovered:
            self.hovered = hovered
            self.update()


def _paint_dots(painter: QPainter, x: Floats, y: Floats, colour: Colour, crowd: int) -> None:
    """A few excluded trials are rings. A dense cloud is small squares, which are far quicker."""
    size = 6 if crowd < 300 else 4.5 if crowd < 1200 else 3.5
    dense = crowd > MOST_ROUND_DOTS and len(x) > MOST_RINGS
    strokes = [(theme.colour(colour, 0.85), 2 if dense else size)]
    if dense:
        first = np.unique(x // 2 * 2**16 + y // 2, return_index=True)[1]
        x, y = x[first] // 2 * 2 + 1, y[first] // 2 * 2 + 1
    elif colour == "faint" and len(x) <= MOST_RINGS:
        strokes = [(theme.colour(colour), size + 2.5), (theme.paper(), size - 0.5)]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, not dense)
    cap = Qt.PenCapStyle.SquareCap if dense else Qt.PenCapStyle.RoundCap
    for ink, width in strokes if len(x) else []:
        painter.setPen(QPen(ink, width, c=cap))
        painter.drawPointsNp(x, y)  # type: ignore[arg-type]


def _paint_arrows(painter: QPainter, x: Floats, colour: Colour) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(theme.colour(colour))
    for at in np.unique(np.rint(x)):
        painter.drawPolygon([QPointF(at, 0), QPointF(at + 4, 8), QPointF(at - 4, 8)])
