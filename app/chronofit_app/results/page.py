"""One section: its verdicts above the plots that support them."""

import re
from collections.abc import Sequence
from html import escape

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from chronofit.core.figures import Figure
from chronofit.results import Finding
from chronofit_app import theme
from chronofit_app.help import flag_link
from chronofit_app.results.plot import Plot
from chronofit_app.widgets import column, scrolling


class Page(QWidget):
    copy_requested = Signal(object)
    export_requested = Signal(object)
    help_requested = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.verdict = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.verdict.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.verdict.linkActivated.connect(self.help_requested)
        self.verdict.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.plots: list[Plot] = []
        self._figures: Sequence[Figure] = ()
        self._grid = QGridLayout()
        content = column(self.verdict, self._grid, margin=4, grows=self._grid)
        self.setLayout(column(scrolling(content)))
        self._timer = QTimer(self, singleShot=True, interval=1)
        self._timer.timeout.connect(self._draw_next)

    @property
    def drawing(self) -> bool:
        return self._timer.isActive()

    def present(
        self, findings: Sequence[Finding], figures: Sequence[Figure] = (), flags: Sequence[str] = ()
    ) -> None:
        self.verdict.setText("".join(map(_paragraph, findings)) + _links(flags))
        self._figures = figures
        for plot in self.plots[len(figures) :]:
            plot.hide()
            plot.figure = None
        self._timer.start()

    def add_plot(self) -> None:
        """Making a plot is slow, so they are kept and drawn on again."""
        self.plots.append(Plot())
        self.plots[-1].setParent(self)
        self.plots[-1].hide()
        self.plots[-1].copy_requested.connect(self.copy_requested)
        self.plots[-1].export_requested.connect(self.export_requested)
        self.setTabOrder([self.verdict, *self.plots][-2], self.plots[-1])

    def _draw_next(self) -> None:
        """One step for each turn of the event loop, so that no pause is long."""
        if len(self.plots) < len(self._figures):
            self.add_plot()
            self._timer.start()
            return
        for place, (plot, figure) in enumerate(zip(self.plots, self._figures, strict=False)):
            alone = place == len(self._figures) - 1 and place % 2 == 0
            cell = (place // 2, place % 2, 1, 2 if alone else 1)
            if plot.isHidden() or self._grid.getItemPosition(self._grid.indexOf(plot)) != cell:
                self._grid.addWidget(plot, *cell)
            if plot.figure is not figure:
                plot.draw(figure)
                # The page scrolls sooner than squeeze a plot or clip the name of its y axis.
                plot.setMinimumHeight(plot.height_needed(self.width() // (1 if alone else 2)))
                plot.show()
                self._timer.start()
                break
        for place in range(self._grid.rowCount()):
            # A figure that has a row to itself is wide, and gives up some of its height.
            in_row = min(2, len(self._figures) - 2 * place)
            self._grid.setRowStretch(place, in_row + 1 if in_row > 0 else 0)
        for place in range(2):
            self._grid.setColumnStretch(place, 1)


def _links(flags: Sequence[str]) -> str:
    """One link for each section of the manual that these flags lead to."""
    # A group's flag counts the participants for one estimate, and the link stands for them all.
    first = {flag_link(flag): re.sub(r"^\d+ of \d+: ", "", flag) for flag in reversed(flags)}
    ink = f'style="color:{theme.colour(0).name()}"'
    links = [f'<a {ink} href="{at}">{escape(flag)}</a>' for at, flag in reversed(first.items())]
    return f'<p style="margin:0 0 5px 0">Flags: {"; ".join(links)}</p>' if links else ""


def _paragraph(finding: Finding) -> str:
    ink = f' style="color:{theme.colour("alert").name()}"' if finding.tone == "doubt" else ""
    headline = f"<b{ink}>{escape(finding.headline)}</b>"
    detail = re.sub(r" (=|&lt;) ", r"&nbsp;\1&nbsp;", escape(finding.detail))
    return f'<p style="margin:0 0 5px 0">{headline} {detail}</p>'
