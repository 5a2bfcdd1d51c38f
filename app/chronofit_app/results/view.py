"""The centre of the window: the selected job, by topic and participant."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import (
    QGraphicsView,
    QStackedWidget,
    QTabBar,
    QToolButton,
    QWidget,
)

from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.core.words import listed, natural_order
from chronofit.designs.departures import departures
from chronofit.output.figure_style import Subject
from chronofit.output.layouts import layouts
from chronofit.results import GROUP, Finding, Section
from chronofit.running.jobs import Result
from chronofit.settings import as_texts, build
from chronofit_app.background import Background
from chronofit_app.job_queue import Entry, State
from chronofit_app.results.page import Page
from chronofit_app.results.plot import Plot
from chronofit_app.results.sliders import Sliders
from chronofit_app.results.tables import Tables
from chronofit_app.widgets import (
    Combo,
    Line,
    button,
    column,
    help_button,
    holding,
    label,
    row,
    small_button,
    tooltip,
    unmarked,
)

SCREENING, RESULTS, TABLES = "Screening", "Results", "Tables"
PREVIEW = "A preview: tables and exports are unchanged."


class ResultsView(QWidget):
    run_requested = Signal(object)
    columns_requested = Signal(object)
    explain = Signal(object)

    def __init__(self, screening: QWidget) -> None:
        super().__init__()
        self.entry: Entry | None = None
        self.section: Section | None = None
        self._result: Result | None = None
        self._chosen: str | None = None
        """The participant whom the user picked. Until then the view follows the job."""
        self._screening = screening
        self.tabs = QTabBar(expanding=False, documentMode=True)
        self.heading, self.details = label(bold=True, wrap=False), Line(quiet=True)
        self.heading.setMinimumWidth(60)
        self.notice = label()
        self.notice.setProperty("notice", True)
        self.split, self.person = Combo("Level of the split", 14), Combo("Participant", 14)
        self.page, self.sliders, self.tables = Page(), Sliders(), Tables()
        self._stepper = holding(
            row(self._step("◀", -1, "PgUp"), self.person, self._step("▶", 1, "PgDown"))
        )
        self.add_columns = button("Add to data", lambda: self.columns_requested.emit(self._result))
        self.help = help_button(lambda: self.explain.emit(self.entry and self.entry.job.analysis))
        choices = self.add_columns, self.split, self._stepper
        header = row(self.heading, self.help, self.details, *choices, grows=self.details)
        header.setContentsMargins(4, 0, 0, 0)
        self._header = holding(header)
        self._section_page = holding(column(self.page, self.sliders))
        self._pages = QStackedWidget()
        for page in (screening, self._section_page, self.tables):
            self._pages.addWidget(page)
        parts = self.tabs, self._header, self.notice, self._pages
        self.setLayout(column(*parts, margin=4, grows=self._pages))
        self._previews = Background(self)
        self._stale = ""
        self.tabs.currentChanged.connect(self._show)
        self.split.activated.connect(self._show)
        self.person.activated.connect(self._pick)
        self.sliders.moved.connect(self._preview)
        self.sliders.keep.connect(self._run_preview)
        self.refresh()

    def _step(self, arrow: str, step: int, key: str) -> QToolButton:
        tip = f"{'Next' if step > 0 else 'Previous'} participant ({key})"
        widget = small_button(arrow, lambda: self._pick(self.person.currentIndex() + step), tip)
        widget.setShortcut(key)
        return widget

    def go_to(self, participant: str) -> None:
        if (place := self.person.findData(participant)) >= 0:
            self._pick(place)

    def open_tab(self, title: str) -> None:
        self.tabs.setCurrentIndex(self._titles().index(title))

    def step_tab(self, step: int) -> None:
        self.tabs.setCurrentIndex((self.tabs.currentIndex() + step) % self.tabs.count())

    @property
    def plot(self) -> Plot | None:
        """The plot that has the focus or the pointer, or else the first."""
        shown = [plot for plot in self.page.plots if plot.isVisible() and plot.figure]
        return max(shown, key=lambda plot: (plot.hasFocus(), plot.underMouse()), default=None)

    def layouts(self, figure: Figure) -> dict[str, Subject]:
        """The larger figures that this one can be part of, unless it is a preview."""
        if not self._result or not self.section or self.sliders.values:
            return {}
        return layouts(self._result.sections, self.section, figure, self._result.job.by)

    def picture(self) -> QPixmap:
        """The plot under the pointer as it is on screen, or else the whole tab."""
        page = self._pages.currentWidget() or self
        return next(
            (item for item in page.findChildren(QGraphicsView) if item.underMouse()), page
        ).grab()

    def show_entry(self, entry: Entry | None) -> None:
        if entry is not self.entry:
            self.entry, self.sliders.values = entry, {}
            if not entry or all(it.participant != self._chosen for it in entry.result.sections):
                self._chosen = None
            self.refresh()
        if entry and self.topic == SCREENING:
            self.tabs.setCurrentIndex(1)

    def mark_stale(self, reason: str) -> None:
        self._stale = reason
        self._show_notice()

    @property
    def topic(self) -> str:
        return str(self.tabs.tabData(self.tabs.currentIndex()))

    def _titles(self) -> list[str]:
        return [self.tabs.tabData(place) for place in range(self.tabs.count())]

    def refresh(self) -> None:
        """The shown entry has changed."""
        result = self.entry.result if self.entry else None
        if result is None or result is not self._result:
            self._result = result
            self._offer(result.sections if result else (), result.job.by if result else "")
        done = result and self.entry and self.entry.state is State.DONE
        columns = result.new_columns if result and done else []
        self.add_columns.setVisible(bool(columns))
        self.add_columns.setToolTip(tooltip(f"Adds {listed(columns)}, for other analyses to use."))
        self.heading.setText(self.entry.title if self.entry else "")
        self._show()

    def _offer(self, sections: tuple[Section, ...], by: str) -> None:
        topics = list(dict.fromkeys(section.topic for section in sections))
        titles = [SCREENING, *([*topics, TABLES] if topics else [RESULTS])]
        if titles != self._titles():
            before = self.topic
            self.tabs.blockSignals(True)
            while self.tabs.count():
                self.tabs.removeTab(0)
            for title in titles:
                self.tabs.setTabData(self.tabs.addTab(unmarked(title)), title)
            first = 1 if self.entry else 0
            self.tabs.setCurrentIndex(titles.index(before) if before in titles else first)
            self.tabs.blockSignals(False)
        splits = dict.fromkeys(section.split for section in sections)
        self.split.offer({name: f"{by}: {name}" if name else "All" for name in splits})
        people = dict.fromkeys([GROUP, *(section.participant for section in sections)])
        self.person.offer({name: f"Participant {name}" if name else "Group" for name in people})

    def _pick(self, place: int) -> None:
        self._chosen = self.person.itemData(place % self.person.count())
        self._show()

    def _show(self) -> None:
        self._header.setVisible(self.topic != SCREENING and self.entry is not None)
        self._stepper.setVisible(self.topic != TABLES and self.person.count() > 1)
        self.split.setVisible(self.topic != TABLES and self.split.count() > 1)
        self._show_notice()
        self._show_details()
        if self.topic == SCREENING:
            self._pages.setCurrentWidget(self._screening)
        elif self.topic == TABLES and self._result:
            self._pages.setCurrentWidget(self.tables)
            self.tables.present(self._result)
        else:
            self._pages.setCurrentWidget(self._section_page)
            self._show_section(self._wanted())

    def _show_details(self) -> None:
        details = departures(self.entry.job) if self.entry else ""
        self.details.setText(PREVIEW if self.sliders.values and self.topic != TABLES else details)

    def _show_notice(self) -> None:
        entry, text = self.entry, self._stale
        if entry and entry.result.sections and entry.state in (State.CANCELLED, State.FAILED):
            parts = f"{entry.state.value}: these results are incomplete.", entry.problem, text
            text = " ".join(filter(None, parts))
        self.notice.setText(text)
        self.notice.setVisible(bool(text) and self.topic != SCREENING)

    def _wanted(self) -> Section | None:
        place = self.split.currentData(), self.topic
        here = {
            section.participant: section
            for section in (self._result.sections if self._result else ())
            if (section.split, section.topic) == place
        }
        name = self._chosen
        if name is None:
            name = GROUP if GROUP in here else min(here, key=natural_order, default=GROUP)
        self.person.setCurrentIndex(self.person.findData(name))
        return here.get(name)

    def _show_section(self, section: Section | None) -> None:
        if section and section is self.section:
            return
        before, self.section = self.section, section
        if not (section and before and section.topic == before.topic and self._chosen is not None):
            self.sliders.values = {}
        self.sliders.offer(
            section.sliders if section else (), self.entry and self.entry.job.settings
        )
        self._previews.cancel()
        self._preview()

    def _absence(self) -> Finding:
        if not self.entry:
            return Finding("No results yet.", "Choose an analysis under Settings and press Run.")
        if self.entry.state is State.FAILED:
            return Finding("This job could not be done.", self.entry.problem, "doubt")
        if self.entry.active:
            return Finding(f"{self.entry.state.value}…", "Results appear here as they come in.")
        return Finding("Nothing here.", "This part has no result for this selection.")

    def _preview(self) -> None:
        """The preview under way finishes first, so that plots keep moving during a long drag."""
        section, values = self.section, dict(self.sliders.values)
        self.add_columns.setEnabled(not values)  # It adds the job's columns, not the preview's.
        self._show_details()
        if not section or not self.entry:
            self.page.present(Section("", findings=[self._absence()]))
        elif not values or not section.sliders or not (preview := self.entry.job.analysis.preview):
            self._previews.cancel()
            self.page.present(section)
        elif not self._previews.busy:
            job = self.entry.job

            def work() -> Section:
                settings = _with(job.settings, values)
                return preview(job.inputs()[section.split], settings, section)

            def show(fresh: Section) -> None:
                self.page.present(fresh)
                if values != self.sliders.values:
                    self._preview()

            self._previews.request(
                work,
                show,
                lambda problem: show(
                    Section("", findings=[Finding("No preview.", problem, "doubt")])
                ),
            )

    def _run_preview(self) -> None:
        if self.entry:
            job = self.entry.job
            try:
                settings = _with(job.settings, self.sliders.values)
            except Refusal:
                return  # The preview already shows the reason.
            self.run_requested.emit(replace(job, settings=settings))


def _with(settings: Any, values: dict[str, float]) -> Any:
    return build(type(settings), {**as_texts(settings), **values})
