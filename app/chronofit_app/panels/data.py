"""The Data panel: what was read, who takes part, the design, and what to split by."""

import pandas as pd
from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import (
    QHeaderView,
    QMenu,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTabWidget,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from chronofit.core.words import count, listed
from chronofit.trials.counts import Counts, count_trials
from chronofit.trials.dataset import Dataset
from chronofit.trials.study_design import StudyDesign, design_of
from chronofit.trials.table import ROLES
from chronofit_app.background import Background
from chronofit_app.importing import Importer
from chronofit_app.panels.design import DesignTab
from chronofit_app.screening.participant_rules import ParticipantRulesDialog
from chronofit_app.table_view import RIGHT, Index, TableView
from chronofit_app.widgets import (
    STRETCH,
    Combo,
    Line,
    button,
    column,
    holding,
    label,
    row,
    scrolling,
    tooltip,
)
from chronofit_app.workspace import Workspace


class _Counts(QStyledItemDelegate):
    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        if index.column():
            option.displayAlignment = RIGHT


class DataPanel(QWidget):
    visited = Signal(str)
    """A participant has been double-clicked."""

    def __init__(self, workspace: Workspace, importer: Importer) -> None:
        super().__init__()
        self._workspace, self._importer = workspace, importer
        self._background = Background(self)
        self.name, self.summary = Line(bold=True), label(quiet=True)
        self.people = QTreeWidget()
        self.people.setRootIsDecorated(False)
        self.people.setUniformRowHeights(True)
        self.people.setItemDelegate(_Counts(self))
        self.people.header().setStretchLastSection(False)
        self.people.header().setMinimumSectionSize(24)
        self.people.setToolTip(
            tooltip("Untick a participant to leave them out. Double-click to see them.")
        )
        self.people.itemChanged.connect(self._tick)
        self.people.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.people.customContextMenuRequested.connect(self._offer_ticks)
        self.delays = TableView()
        self.roles = label()
        self.correct = button("Correct the reading…", self._review)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.tabBar().setStyleSheet("QTabBar::tab { padding: 5px 6px }")
        tip = "By accuracy, omissions or the checks of stopping. Tick one to keep them anyway."
        self.exclude = button("Exclude by rule…", self.choose_rules, tip)
        self.design, self.design_words = DesignTab(workspace), Line(quiet=True)
        self.tabs.addTab(holding(column(self.people, self.exclude)), "People")
        self.tabs.addTab(self.design, "Design")
        self.tabs.addTab(self.delays, "Delays")
        roles = column(scrolling(column(self.roles, STRETCH, margin=4)), self.correct)
        self.tabs.addTab(holding(roles), "Columns")
        self.by = Combo("Split by", tip="Repeat the whole analysis for each value of a column.")
        self.by.activated.connect(lambda: workspace.change("split", by=self.by.currentData()))
        self.people.setAccessibleName("Participants")
        self.people.itemDoubleClicked.connect(lambda item: self.visited.emit(item.text(0)))
        top = row(self.name, button("Open…", importer.choose_files), grows=self.name)
        split = row(label("Split by", wrap=False), self.by, grows=self.by)
        self._details = holding(column(self.summary, self.design_words, self.tabs, split))
        self.setLayout(column(top, self._details, STRETCH, margin=6, grows=self._details))
        workspace.changed.connect(self._describe)
        workspace.prepared.connect(self._count)
        self._describe()

    def _review(self) -> None:
        if self._workspace.imported:
            self._importer.review(self._workspace.imported)

    def choose_rules(self) -> ParticipantRulesDialog:
        assert self._workspace.data is not None
        dialog = ParticipantRulesDialog(self, self._workspace, self._workspace.data)
        dialog.open()
        return dialog

    def _describe(self) -> None:
        data, imported = self._workspace.data, self._workspace.imported
        self._background.cancel()
        self._details.setVisible(data is not None)
        if not data or not imported:
            self.name.setText("No data")
            self.summary.setText("")
            self.people.clear()
            return
        if data.name != self.name.text():  # The old ticks must not be taken for the new data's.
            self.summary.setText("")
            self.people.clear()
            self.design.present(StudyDesign({}, {}))
        self.name.setText(data.name)
        roles = [f"{ROLES.get(role, role)}: {text}" for role, text in imported.roles.items()]
        self.roles.setText("\n".join([*roles, "", *data.notes]))
        names = [name for name in data.trials.frame.columns if name not in ("excluded", "rt_ms")]
        names.sort(key=ROLES.__contains__)
        self.by.offer({"": "nothing"} | {name: name for name in names})
        self.by.setCurrentIndex(self.by.findData(data.by))

    def _count(self) -> None:
        if data := self._workspace.data:
            self._background.request(lambda: count_trials(data), self._list, self.summary.setText)

    def _list(self, counts: Counts) -> None:
        data = self._workspace.data
        assert data is not None
        lost = len(data.chosen) - int(data.chosen.kept.sum())
        parts = [count(len(data.chosen.people), "participant"), count(len(data.chosen), "trial")]
        parts += [f"{lost:,} excluded"] if lost else []
        if left_out := len(data.left_out_trials):
            parts.append(f"{count(left_out, 'participant')} left out")
        self.summary.setText(", ".join(parts))
        self.delays.show_frame(counts.delays)
        self.tabs.setTabVisible(self.tabs.indexOf(self.delays), len(counts.delays) > 0)
        self._list_people(counts.people, data)
        design = design_of(data.trials)
        self.design.present(design)
        self.design_words.setText(str(design))
        self.design_words.setVisible(bool(str(design)))

    def _list_people(self, counts: pd.DataFrame, data: Dataset) -> None:
        tree = self.people
        tree.blockSignals(True)
        if tree.topLevelItemCount() != len(counts):
            tree.clear()
            tree.addTopLevelItems([QTreeWidgetItem() for _ in range(len(counts))])
        tree.setColumnCount(counts.shape[1])
        tree.setHeaderLabels(list(counts.columns))
        for place in range(1, counts.shape[1]):
            tree.headerItem().setTextAlignment(place, RIGHT)
        for item, cells in zip(self._items(), counts.itertuples(index=False), strict=True):
            for place, cell in enumerate(cells):
                item.setText(place, str(cell))
            ticked, broken = cells[0] not in data.absent, data.rule_breakers.get(cells[0], ())
            verb = "Kept despite" if ticked else "Excluded for"
            item.setToolTip(0, tooltip(f"{verb} {listed(broken)}." if broken else ""))
            item.setCheckState(0, Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
        tree.blockSignals(False)
        width = self.fontMetrics().horizontalAdvance
        tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for place, name in enumerate(counts.columns[1:], 1):
            tree.setColumnWidth(place, max(width(name), width(str(counts[name].max()))) + 12)

    def _items(self) -> list[QTreeWidgetItem]:
        items = map(self.people.topLevelItem, range(self.people.topLevelItemCount()))
        return [item for item in items if item]

    def _tick(self) -> None:
        unticked = Qt.CheckState.Unchecked
        self._leave_out([item for item in self._items() if item.checkState(0) == unticked])

    def _leave_out(self, items: list[QTreeWidgetItem]) -> None:
        self._workspace.leave_out({item.text(0) for item in items})

    def _offer_ticks(self, position: QPoint) -> None:
        menu = QMenu(self)
        others = [item for item in self._items() if item is not self.people.currentItem()]
        menu.addAction("Choose everyone", lambda: self._leave_out([]))
        menu.addAction("Choose only this participant", lambda: self._leave_out(others))
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(self.people.viewport().mapToGlobal(position))
