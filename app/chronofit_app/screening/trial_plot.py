"""RT against trial number, where trials are clicked or lassoed."""

from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal

from chronofit.core.figures import Axis, Colour, Figure, layer
from chronofit.trials.screening.cutoffs import Side
from chronofit.trials.screening.sheet import Sheet
from chronofit_app import theme
from chronofit_app.screening.cut_plot import CutPlot
from chronofit_app.screening.dots import Dots

MOST_REASONS = 2


class TrialPlot(CutPlot):
    picked = Signal(object, bool)
    """Places on the sheet, and whether the user asked to restore them."""

    def __init__(self) -> None:
        super().__init__(rt_axis=1)
        self.dots = Dots(self.view, self.picked.emit)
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
        if self.sheet:
            self.legend.setText(_legend(self.sheet))
            self.legend.show()

    def preview(self, cutoffs: dict[Side, float]) -> None:
        super().preview(cutoffs)
        self.dots.cutoffs = self.cutoffs
        self.dots.update()

    def _under(self, position: QPointF) -> int | None:
        return self.dots.nearest(self.dots.mapFromScene(position))

    def reading(self, position: QPointF) -> str:
        place = self._under(position)
        return self.sheet.describe(place) if self.sheet and place is not None else ""

    def _click(self, event: Any) -> None:
        place = self._under(event.scenePos())
        if place is not None and event.button() == Qt.MouseButton.LeftButton and not event.double():
            self.picked.emit(np.array([place]), False)


def _legend(sheet: Sheet) -> str:
    reasons = sheet.reasons.most_common()
    if len(reasons) > MOST_REASONS + 1:
        reasons[MOST_REASONS:] = [("other", sum(number for _, number in reasons[MOST_REASONS:]))]
    entries: list[tuple[str, Colour, str]] = [
        ("●", series.colour, series.name) for series in sheet.series if series.name
    ]
    if np.isnan(sheet.rt_ms).any():
        entries.append(("▬", "faint", "no response"))
    entries += [("○", "faint", f"{reason[:40]} ({number:,})") for reason, number in reasons]
    return " &nbsp; ".join(theme.key(*entry) for entry in entries)
