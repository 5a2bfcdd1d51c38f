"""One section: a sentence, its small tables, any further findings, and the plots."""

import re
from collections.abc import Mapping, Sequence
from html import escape

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from chronofit.core.figures import Figure
from chronofit.results import Estimate, Finding, Fit, Section, SmallTable
from chronofit_app import theme
from chronofit_app.help import flag_link
from chronofit_app.results.plot import Plot
from chronofit_app.widgets import column, scrolling

MOST_ROWS = 14
"""Of a table above plots, which a longer one would push out of sight."""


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

    def present(self, section: Section) -> None:
        links, figures = _links(section), section.figures
        said = [_paragraph(finding, links) for finding in section.findings]
        tables = _tables(section, self.width() // self.fontMetrics().averageCharWidth())
        above, below = said[: section.opening], said[section.opening :]
        self.verdict.setText("".join([*above, *tables, *below, _remaining(links)]))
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


def _links(section: Section) -> dict[str, str]:
    """One flag for each section of the manual that its flags lead to, by that section's address."""
    flagged: list[Estimate | Fit] = [*section.fits, *section.estimates]
    links: dict[str, str] = {}
    for flag in dict.fromkeys(flag for item in flagged for flag in item.flags if flag != "fixed"):
        # A group's flag counts the participants for one estimate, and the link stands for them all.
        links.setdefault(flag_link(flag), re.sub(r"^\d+ of \d+: ", "", flag))
    return links


def _link(address: str, text: str) -> str:
    return f'<a style="color:{theme.colour(0).name()}" href="{address}">{escape(text)}</a>'


def _remaining(links: Mapping[str, str]) -> str:
    listing = "; ".join(_link(address, flag) for address, flag in links.items())
    return f'<p style="margin:0 0 5px 0">Flags: {listing}</p>' if links else ""


def _tables(section: Section, letters: int) -> list[str]:
    """The first two stand side by side if they fit into this many letters, to leave room."""
    tables = [table for table in section.small_tables if table.rows]
    html = [_table(table, MOST_ROWS if section.figures else None) for table in tables]
    columns = (column for it in tables[:2] for column in zip(it.headings, *it.rows, strict=True))
    if len(tables) > 1 and sum(max(map(len, column)) + 2 for column in columns) < letters - 6:
        pair = f'<table><tr><td style="padding-right:18px">{html[0]}</td><td>{html[1]}</td></table>'
        return [pair, *html[2:]]
    return html


def _table(table: SmallTable, most_rows: int | None) -> str:
    rule = f"1px solid {theme.colour('faint').name()}"
    rows, note = table.rows[:most_rows], table.note
    if len(rows) < len(table.rows):
        note = f"The first {len(rows)} of {len(table.rows):,} rows: see Tables. {note}"
    sides = ["right" if numeric else "left" for numeric in table.numeric]

    def line(cells: Sequence[str], style: str) -> str:
        return "<tr>" + "".join(
            f'<td align="{side}" style="padding:0 7px;{style}'
            f'{"white-space:nowrap" if side == "right" else ""}">{escape(cell)}</td>'
            for cell, side in zip(cells, sides, strict=True)
        )

    lines = [
        line(table.headings, f"border-top:{rule};border-bottom:{rule};"),
        *(line(row, "") for row in rows[:-1]),
        line(rows[-1], f"border-bottom:{rule};"),
    ]
    return (
        f'<p style="margin:0 0 2px 0"><i>{escape(table.caption)}</i></p>'
        f'<table style="border-collapse:collapse;margin-bottom:6px">{"".join(lines)}</table>'
        + (f'<p style="margin:0 0 5px 0">{escape(note)}</p>' if note else "")
    )


def _paragraph(finding: Finding, links: dict[str, str]) -> str:
    """The flags that it speaks of are taken out of `links`, so that none is said twice."""
    text = f"{finding.headline} {finding.detail}".casefold()
    spoken = [address for address, flag in links.items() if flag.casefold() in text]
    for address in spoken:
        del links[address]
    more = _link(spoken[0], "Explain") if spoken else ""
    ink = f' style="color:{theme.colour("alert").name()}"' if finding.tone == "doubt" else ""
    headline = f"<b{ink}>{escape(finding.headline)}</b>"
    detail = re.sub(r" (=|&lt;) ", r"&nbsp;\1&nbsp;", escape(finding.detail))
    return f'<p style="margin:0 0 5px 0">{headline} {detail} {more}</p>'
