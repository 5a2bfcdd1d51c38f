"""One participant's three plots, whose handles move together."""

import math

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from chronofit.trials.screening.cutoffs import Side
from chronofit.trials.screening.sheet import Sheet
from chronofit_app.screening.cut_plot import CutPlot
from chronofit_app.screening.distribution_plots import AccuracyPlot, HistogramPlot
from chronofit_app.screening.trial_plot import TrialPlot

_CELLS = {TrialPlot: (0, 0, 1, 2), HistogramPlot: (1, 0), AccuracyPlot: (1, 1)}


class Plots(QWidget):
    dragged = Signal(str, object)
    """The side and its RT, or None where the handle has been dragged off the plot."""
    dropped = Signal(str, object)
    picked = Signal(object, bool)

    def __init__(self) -> None:
        super().__init__()
        self.sheet: Sheet | None = None
        self.each: list[CutPlot] = []
        self._held: tuple[Side, float] | None = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        for place in range(2):
            self._grid.setRowStretch(place, 1)
        self._grid.setColumnStretch(0, 1)

    def grow(self) -> bool:
        """Add the next plot, which is slow. False once all are there."""
        if len(self.each) == len(_CELLS):
            return False
        kind, cell = list(_CELLS.items())[len(self.each)]
        plot = kind()
        plot.dragged.connect(self._drag)
        plot.dropped.connect(self._drop)
        if isinstance(plot, TrialPlot):
            plot.picked.connect(self.picked)
        self.each.append(plot)
        self._grid.addWidget(plot, *cell)
        return True

    def present(self, sheet: Sheet) -> None:
        """A drag that is under way goes on, if these are the same trials."""
        if not (self.sheet and self.sheet.same_trials(sheet) and sheet.cutoffs):
            self._held = None
        self.sheet = sheet
        judged = sheet.trials.has("correct")
        self.each[-1].setVisible(judged)
        self._grid.setColumnStretch(1, int(judged))
        for plot in self.each:
            plot.present(sheet)
        if self._held:
            self._drag(*self._held)

    def _drag(self, side: Side, ms: float) -> None:
        if self.sheet:
            self._held = side, ms
            for plot in self.each:
                plot.preview(self.sheet.cutoffs | {side: ms})
            self.dragged.emit(side, _finite(ms))

    def _drop(self) -> None:
        held, self._held = self._held, None
        if held:
            self.dropped.emit(held[0], _finite(held[1]))


def _finite(ms: float) -> float | None:
    return ms if math.isfinite(ms) else None
