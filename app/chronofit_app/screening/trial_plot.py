"""RT against trial number, where trials are clicked or lassoed."""

from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPixmap, QPolygonF

from chronofit.arrays import Floats, Ints, Mask
from chronofit.figures import Axis, Colour, Figure, layer
from chronofit.trials.screening.cutoffs import Side
from chronofit.trials.screening.sheet import Sheet
from chronofit_app import theme
from chronofit_app.screening.cut_plot import Backdrop, CutPlot

REACH_PIXELS = 8
LANE_PIXELS = 12
"""The height of the strip along the bottom that holds trials without a response."""
MOST_ROUND_DOTS = 4000
MOST_REASONS = 2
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
            y = np.where(sheet.rt_ms > sheet.ceiling_ms, np.maximum(y, 3), y)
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
        number = int(seen.sum())
        size = 6 if number < 300 else 4.5 if number < 1200 else 3.5
        for colour, members in sheet.groups(excluded):
            places = np.flatnonzero(members & seen)
            few = number <= MOST_ROUND_DOTS or len(places) <= MOST_ROUND_DOTS / 10
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, few)
            if not few:
                cells = (x[places] // 2).astype(int) * 2**16 + (y[places] // 2).astype(int)
                places = places[np.unique(cells, return_index=True)[1]]
            strokes = [(theme.colour(colour, 0.85), size if few else 2)]
            if few and colour == "faint":
                strokes = [(theme.colour(colour), size + 2.5), (theme.paper(), size - 0.5)]
            cap = Qt.PenCapStyle.RoundCap if few else Qt.PenCapStyle.SquareCap
            for ink, width in strokes if len(places) else []:
                painter.setPen(QPen(ink, width, c=cap))
                painter.drawPointsNp(x[places], y[places])  # type: ignore[arg-type]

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


class TrialPlot(CutPlot):
    picked = Signal(object, bool)
    """Places on the sheet, and whether the user asked to restore them."""

    def __init__(self) -> None:
        super().__init__(rt_axis=1)
        self.dots = Dots(self.view, self.picked.emit)
        self.canvas.scene().sigMouseMoved.connect(self._describe)
        self.canvas.scene().sigMouseClicked.connect(self._click)

    def compose(self, sheet: Sheet) -> Figure:
        self.dots.sheet, self.dots.hovered = sheet, None
        first, last = (sheet.numbers[0], sheet.numbers[-1]) if len(sheet.numbers) else (1, 1)
        floor = -0.08 * sheet.ceiling_ms if np.isnan(sheet.rt_ms).any() else 0
        return Figure(
            "screening_trials",
            "Trials",
            Axis("Trial", span=(first - 1, last + 1)),
            Axis("RT", "ms", span=(floor, sheet.ceiling_ms)),
            (layer("horizontal", "other limits", 0, sheet.rulers, "ink", legend=False),),
        )

    def draw(self, figure: Figure) -> None:
        super().draw(figure)
        self.readout.hide()
        if self.sheet:
            self.legend.setText(_legend(self.sheet))
            self.legend.show()

    def preview(self, cutoffs: dict[Side, float]) -> None:
        super().preview(cutoffs)
        self.dots.cutoffs = self.cutoffs
        self.dots.update()

    def _under(self, position: QPointF) -> int | None:
        return self.dots.nearest(self.dots.mapFromScene(position))

    def _describe(self, position: QPointF) -> None:
        place = self._under(position)
        busy = self.canvas.scene().dragItem is not None
        self.readout.setVisible(place is not None and not busy)
        if self.sheet and place is not None and not busy:
            self.readout.setText(self.sheet.describe(place))
            self.readout.adjustSize()
            left = min(position.x() + 14, self.canvas.width() - self.readout.width())
            self.readout.move(max(0, int(left)), self.readout.y())

    def _click(self, event: Any) -> None:
        place = self._under(event.scenePos())
        if place is not None and event.button() == Qt.MouseButton.LeftButton and not event.double():
            self.picked.emit(np.array([place]), False)


def _legend(sheet: Sheet) -> str:
    reasons = [f"{number:,} {reason}" for reason, number in sheet.reasons.most_common()]
    if len(reasons) > MOST_REASONS:
        rest = sum(number for _, number in sheet.reasons.most_common()[MOST_REASONS:])
        reasons[MOST_REASONS:] = [f"{rest:,} other"]
    entries: list[tuple[str, Colour, str]] = [
        ("●", series.colour, series.name) for series in sheet.series if series.name
    ]
    if np.isnan(sheet.rt_ms).any():
        entries.append(("▬", "faint", "no response"))
    entries.append(("○", "faint", ", ".join(reasons) or "none excluded"))
    return " &nbsp; ".join(
        f'<nobr><b style="color:{theme.colour(colour).name()}">{sign}</b>'
        f"&nbsp;{escape(text)}</nobr>"
        for sign, colour, text in entries
    )
