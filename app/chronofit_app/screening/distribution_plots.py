"""The histogram, and accuracy against RT."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from chronofit.core.arrays import Floats, Ints
from chronofit.core.figures import Axis, Colour, Figure, layer
from chronofit.trials.screening.cutoffs import Side
from chronofit.trials.screening.sheet import Sheet
from chronofit_app import theme
from chronofit_app.screening.cut_plot import Backdrop, CutPlot


class _Bars(Backdrop):
    edges: Floats = np.empty(0)
    stacks: tuple[tuple[Colour, Ints], ...] = ()

    def paint(self, painter: QPainter, *_: object) -> None:
        place, base = self.view.mapFromView, np.zeros(max(len(self.edges) - 1, 0))
        for colour, counts in self.stacks:
            ink = theme.colour(colour, 0.7 if colour == "ink" else 0.85)
            for at in np.flatnonzero(counts):
                corner = place(QPointF(self.edges[at], base[at] + counts[at]))
                bar = QRectF(corner, place(QPointF(self.edges[at + 1], base[at])))
                # A single response stays visible beside a bar of thousands.
                taller = max(0, 2 - bar.height()) if not base[at] else 0
                painter.fillRect(bar.adjusted(0, -taller, -(bar.width() > 5), 0), ink)
            base = base + counts


class HistogramPlot(CutPlot):
    def __init__(self) -> None:
        super().__init__()
        self.bars = _Bars(self.view)

    def compose(self, sheet: Sheet) -> Figure:
        tallest = np.sum([counts for _, counts in sheet.histogram(sheet.excluded)], axis=0).max()
        return Figure(
            "screening_histogram",
            "Histogram",
            Axis("RT", "ms", span=(0, sheet.ceiling_ms)),
            Axis("Responses", span=(0, max(float(tallest), 4))),
            (layer("vertical", "other limits", sheet.rulers, 0, "ink", legend=False),),
        )

    def draw(self, figure: Figure) -> None:
        super().draw(figure)
        if self.sheet:
            beyond = int((self.sheet.rt_ms >= self.sheet.edges[-1]).sum())
            notes = ["┆ other limits"] if len(self.sheet.rulers) else []
            notes += [f"{beyond:,} off the scale ▸"] if beyond else []
            self.legend.setText(" &nbsp; ".join(notes))
            self.legend.show()

    def reading(self, position: QPointF) -> str:
        edges = self.bars.edges
        at = int(np.searchsorted(edges, self.view.mapSceneToView(position).x(), "right")) - 1
        if not 0 <= at < len(edges) - 1:
            return ""
        *kept, lost = (int(counts[at]) for _, counts in self.bars.stacks)
        return f"{edges[at]:,g} to {edges[at + 1]:,g} ms\n{sum(kept):,} kept, {lost:,} excluded"

    def preview(self, cutoffs: dict[Side, float]) -> None:
        super().preview(cutoffs)
        if sheet := self.sheet:
            self.bars.edges = sheet.edges
            self.bars.stacks = tuple(sheet.histogram(sheet.excluded_at(cutoffs)))
            self.bars.update()


class AccuracyPlot(CutPlot):
    def compose(self, sheet: Sheet) -> Figure:
        return sheet.accuracy
