"""The whole group at a glance: a strip for each measure, with a dot for each participant."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from chronofit.core.arrays import Floats
from chronofit.trials.screening.overview import Measure, Overview
from chronofit_app import theme
from chronofit_app.widgets import tooltip

GAP = 4
PAD = 9
SWARM_PIXELS = 26
REACH_PIXELS = 10
_GOLDEN = (5**0.5 - 1) / 2


class Strips(QWidget):
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.overview = Overview([], [])
        self.current = ""
        self.left_out: frozenset[str] = frozenset()
        self.setMouseTracking(True)
        self.setAccessibleName("Overview of all participants")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._line = self.fontMetrics().height()
        self.setFixedHeight(2 * self._line + SWARM_PIXELS + 10)

    def _box(self, place: int) -> QRectF:
        width = (self.width() + GAP) / len(self.overview.measures)
        return QRectF(place * width, 0, width - GAP, self.height())

    def positions(self, place: int) -> tuple[Floats, Floats]:
        """Dots of like value are spread evenly over the strip's height, so that few are hidden."""
        values, box = self.overview.measures[place].values, self._box(place)
        low, high = np.nanmin(values), np.nanmax(values)
        along = (values - low) / (high - low) if high > low else values - low + 0.5
        across = (np.argsort(np.argsort(values, kind="stable")) * _GOLDEN + 0.5) % 1
        x = box.left() + PAD + along * (box.width() - 2 * PAD)
        return x, self._line + 9 + across * (SWARM_PIXELS - 6)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            people = self.overview.people
            at = people.index(self.current) if self.current in people else None
            for place, measure in enumerate(self.overview.measures):
                painter.fillRect(self._box(place), theme.paper())
                self._paint_words(painter, self._box(place).adjusted(5, 3, -5, -2), measure, at)
                self._paint_dots(painter, place, at)

    def _paint_words(
        self, painter: QPainter, box: QRectF, measure: Measure, at: int | None
    ) -> None:
        align, font = Qt.AlignmentFlag, self.font()
        pointed = "" if at is None else measure.text(measure.values[at])
        painter.setFont(font)
        painter.setPen(theme.colour("alert" if at is not None and measure.odd[at] else "ink"))
        painter.drawText(box, align.AlignRight, pointed)
        room = int(box.width()) - self.fontMetrics().horizontalAdvance(pointed) - 3
        name = self.fontMetrics().elidedText(measure.name, Qt.TextElideMode.ElideRight, room)
        painter.drawText(box, align.AlignLeft, name)
        font.setPointSizeF(0.85 * font.pointSizeF())
        painter.setFont(font)
        painter.setPen(theme.colour("ink", 0.6))
        low, high = np.nanmin(measure.values), np.nanmax(measure.values)
        if high > low:
            painter.drawText(box, align.AlignBottom | align.AlignLeft, measure.text(low))
            painter.drawText(box, align.AlignBottom | align.AlignRight, measure.text(high))

    def _paint_dots(self, painter: QPainter, place: int, at: int | None) -> None:
        (x, y), odd = self.positions(place), self.overview.measures[place].odd
        out = np.array([name in self.left_out for name in self.overview.people])
        size, opacity = (5.5, 0.8) if len(x) < 80 else (3.5, 0.45)
        for members, colour in (
            (out, theme.colour("faint", 0.6)),
            (~out & ~odd, theme.colour(0, opacity)),
            (~out & odd, theme.colour("alert", 0.9)),
        ):
            painter.setPen(QPen(colour, size, c=Qt.PenCapStyle.RoundCap))
            if (members := members & np.isfinite(x)).any():
                painter.drawPointsNp(x[members], y[members])
        if at is not None and np.isfinite(x[at]):
            for colour, width in ((theme.paper(), 3.5), (theme.colour("ink"), 1.6)):
                painter.setPen(QPen(colour, width))
                painter.drawEllipse(QPointF(x[at], y[at]), 5.5, 5.5)

    def _under(self, point: QPointF) -> tuple[Measure | None, int | None]:
        for place, measure in enumerate(self.overview.measures):
            if self._box(place).contains(point):
                x, y = self.positions(place)
                away = np.hypot(x - point.x(), y - point.y())
                at = int(np.nanargmin(away))
                return measure, at if away[at] <= REACH_PIXELS else None
        return None, None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        measure, at = self._under(event.position())
        about = f"{measure.name}. {measure.help} " if measure else ""
        self.setToolTip(tooltip(f"{about}Each dot is a participant; red ones stand out."))
        self.setCursor(
            Qt.CursorShape.ArrowCursor if at is None else Qt.CursorShape.PointingHandCursor
        )
        if measure and at is not None:
            text = f"Participant {self.overview.people[at]}: {measure.text(measure.values[at])}"
            self.setToolTip(tooltip(text))
            QToolTip.showText(event.globalPosition().toPoint(), self.toolTip(), self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (at := self._under(event.position())[1]) is not None:
            self.chosen.emit(self.overview.people[at])
