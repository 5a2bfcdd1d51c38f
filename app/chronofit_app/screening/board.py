"""Joins the parts of the Screening tab to each other and to the workspace."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QStackedWidget, QWidget

from chronofit.core.arrays import Ints
from chronofit.core.errors import Refusal
from chronofit.core.words import count
from chronofit.trials.dataset import Dataset
from chronofit.trials.screening import Screening
from chronofit.trials.screening.cutoffs import SIDES, Side, Where
from chronofit.trials.screening.limits import Limits
from chronofit.trials.screening.overview import Overview, overview
from chronofit.trials.screening.sheet import ALL_TRIALS, Sheet, subsets
from chronofit.trials.screening.summary import share
from chronofit.trials.table import Trials
from chronofit_app.background import Background
from chronofit_app.screening.controls import CutoffBar, RulesPanel
from chronofit_app.screening.footer import Footer
from chronofit_app.screening.people import People
from chronofit_app.screening.plots import Plots
from chronofit_app.widgets import Command, Line, button, column, holding, label, row
from chronofit_app.workspace import Workspace

HINT = "Drag a red line to move a cut-off. Click or lasso trials to exclude or restore them."
OVERRULED = "Trials here have a cut-off of their own (dashed), which the red line does not move."
TABLE_HINT = "Click a heading to sort. Double-click a participant to see their trials."
RULES_OFF = "The rules are off. Click or lasso trials to exclude them."
NO_RTS = (
    "These data have no response times, so there are no trials to screen by RT. "
    "You can still leave participants out."
)


class Board(QWidget):
    def __init__(self, workspace: Workspace, plots: Plots) -> None:
        super().__init__()
        self._workspace = workspace
        self._data: Dataset | None = None
        self._trials: Trials | None = None
        self._news = ""
        self._sheets, self._summaries, self._checks = (Background(self) for _ in range(3))
        self.people, self.plots, self.footer = People(workspace), plots, Footer(workspace)
        self.bar, self.rules = CutoffBar(), RulesPanel()
        self.status, self.no_rts = Line(quiet=True), label(NO_RTS, bold=True)
        self.show_rules = button("Rules", tip="Rules for outliers and for fast guesses.")
        self.show_rules.setCheckable(True)
        self.more = Command(self._menu())
        self.more.setFixedWidth(self.more.sizeHint().width() + 16)
        self._tools = holding(row(self.bar, self.show_rules, self.more, grows=self.bar))
        self._pages = QStackedWidget()
        self._pages.addWidget(self.plots)
        self._pages.addWidget(self.people.table)
        middle = row(self._pages, self.rules)
        layout = column(self.people, self.no_rts, self._tools, middle, self.status, self.footer)
        layout.setSpacing(4)
        layout.setStretch(3, 1)
        self.setLayout(layout)
        self.rules.hide()
        self.no_rts.hide()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._connect()

    def _menu(self) -> QMenu:
        menu = QMenu("More", self)
        menu.addAction("Clear this participant's own cut-offs and marks", self.clear_participant)
        menu.addAction("Go back to the default screening for everyone", self.clear_all)
        menu.addSeparator()
        menu.addAction("Copy the rules as command-line options", self.footer.copy_options)
        return menu

    def _connect(self) -> None:
        self.people.moved.connect(self._leave_boxes)
        self.people.moved.connect(self._request_sheet)
        for box in self.bar.boxes.values():
            box.returnPressed.connect(self.setFocus)
        self.people.listing.toggled.connect(self._pages.setCurrentIndex)
        self.people.listing.toggled.connect(self._advise)
        self.people.table.doubleClicked.connect(self._leave_table)
        self.bar.aimed.connect(self._request_sheet)
        self.bar.aimed.connect(self.setFocus)
        self.bar.typed.connect(self._set_cutoff)
        self.bar.refused.connect(self._refuse)
        self.plots.dragged.connect(self._follow_drag)
        self.plots.dropped.connect(self._set_cutoff)
        self.plots.picked.connect(self._mark)
        self.show_rules.toggled.connect(self.rules.setVisible)
        self.rules.edited.connect(self._set_rules)
        self.footer.said.connect(self.status.setText)
        for keys, action in (
            ("Left;PgUp", partial(self.people.step, -1)),
            ("Right;PgDown", partial(self.people.step, 1)),
            ("Shift+Left", partial(self.people.step_to_odd, -1)),
            ("Shift+Right", partial(self.people.step_to_odd, 1)),
        ):
            shortcut = QShortcut(self)
            shortcut.setKeys([QKeySequence(key) for key in keys.split(";")])
            shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.activated.connect(action)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Up and down are no shortcuts, since lists and the table need them."""
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.people.step(1 if event.key() == Qt.Key.Key_Down else -1)
        else:
            super().keyPressEvent(event)

    @property
    def busy(self) -> bool:
        working = self._sheets.busy or self._summaries.busy or self._checks.busy
        return working or self._data is not self._workspace.data

    def refresh(self) -> None:
        """Show the workspace's data, which must be prepared."""
        data = self._workspace.data
        if not data or data is self._data:
            return
        if not self._data or data.trials is not self._data.trials:
            self._start(data.trials)
        self._data, listed = data, data.trials is self._trials
        self._checks.cancel()
        self.rules.present(data.trials, data.screening)
        self._request_sheet()

        def summarise() -> tuple[Overview, str, dict[str, Where] | None]:
            sentence = data.sentence
            offered = None if listed else subsets(data.trials)
            return overview(data.screened, data.screening), sentence, offered

        def show(summary: tuple[Overview, str, dict[str, Where] | None]) -> None:
            self.people.present(summary[0], data.absent)
            self.footer.sentence.setPlainText(summary[1])
            if summary[2]:
                self._trials = data.trials
                self.bar.offer(summary[2])

        self._summaries.request(summarise, show, self.status.setText)

    def _start(self, trials: Trials) -> None:
        timed = trials.has("rt_ms")
        self._sheets.cancel()
        self._trials = None
        self.people.offer(list(trials.people))
        self.bar.offer(ALL_TRIALS)
        self.footer.sentence.clear()
        self.no_rts.setVisible(not timed)
        for widget in (self._tools, self.people.listing):
            widget.setVisible(timed)
        self.people.listing.setChecked(not timed)
        self.show_rules.setChecked(timed and self.show_rules.isChecked())
        self.status.setText("")
        self.setFocus()

    def _leave_boxes(self) -> None:
        """A half-typed cut-off goes to the participant for whom it was typed."""
        if self.focusWidget() in self.bar.boxes.values():
            self.setFocus()

    def _leave_table(self) -> None:
        if self.people.listing.isVisible():
            self.people.listing.setChecked(False)
            self.setFocus()

    def _aim(self) -> tuple[str, Where, bool]:
        return self.people.current, self.bar.shown, self.bar.alone

    def _request_sheet(self) -> None:
        """The sheet under way finishes first, so that plots keep moving while a key is held."""
        if not (data := self._data) or not data.trials.has("rt_ms") or self._sheets.busy:
            return
        aim = self._aim()

        def show(sheet: Sheet) -> None:
            self._present(sheet)
            if data is not self._data or aim != self._aim():
                self._request_sheet()

        self._sheets.request(lambda: Sheet(data, *aim), show, self.status.setText)

    def _present(self, sheet: Sheet) -> None:
        self.plots.present(sheet)
        rules = sheet.data.screening
        for side in SIDES:
            self.bar.boxes[side].setEnabled(bool(sheet.cutoffs))
            self._show_cutoff(sheet, side, rules.set_for(sheet.scope, side))
        self._advise()

    def _advise(self) -> None:
        hint, sheet = "", self.plots.sheet
        if self.people.listing.isChecked():
            hint = TABLE_HINT if self.no_rts.isHidden() else ""
        elif sheet:
            hint = OVERRULED if sheet.overruled else HINT if sheet.cutoffs else RULES_OFF
        self.status.setText(self._news or hint)
        self._news = ""

    def _show_cutoff(self, sheet: Sheet, side: Side, ms: float | None) -> None:
        self.bar.show_cutoff(side, ms, sheet.inherited[side])

    def _follow_drag(self, side: Side, ms: float | None) -> None:
        sheet = self.plots.sheet
        assert sheet is not None
        self._show_cutoff(sheet, side, ms)
        if ms is None:
            self.status.setText("Let go here to remove this cut-off.")
        else:
            past, responses = int(sheet.beyond(side, ms).sum()), sheet.responses
            self.status.setText(
                f"{side.capitalize()}er than {ms:,.0f} ms: {past:,} of the "
                f"{count(responses, 'response')} shown ({share(past, responses)})."
            )

    def _editable(self) -> tuple[Dataset, Sheet] | None:
        """The newest data and the sheet on screen, unless other data have just been opened."""
        data, sheet = self._workspace.data, self.plots.sheet
        return (data, sheet) if data and sheet and sheet.data.trials is data.trials else None

    def _set_cutoff(self, side: Side, ms: float | None) -> None:
        if not (editable := self._editable()):
            return
        data, sheet = editable
        try:
            rules = data.screening.with_cutoff(sheet.scope, side, ms)
        except Refusal as refusal:
            self._refuse(str(refusal))
            return
        self._workspace.change(f"{side} cut-off", screening=rules)
        if self._workspace.data is data:
            self._present(sheet)

    def _refuse(self, problem: str) -> None:
        if self.plots.sheet:
            self._news = problem
            self._present(self.plots.sheet)

    def _mark(self, picked: Ints, restore: bool) -> None:
        if len(picked) and (editable := self._editable()):
            data, sheet = editable
            marks, excluded, number = sheet.toggled(data.marks, picked, restore)
            if number:
                trials = count(number, "trial")
                undo = QKeySequence(QKeySequence.StandardKey.Undo)
                key = undo.toString(QKeySequence.SequenceFormat.NativeText)
                self._news = f"{'Excluded' if excluded else 'Restored'} {trials}. {key} undoes it."
                self._workspace.change(
                    f"{'exclude' if excluded else 'restore'} {trials}", marks=marks
                )

    def _set_rules(self, rules: Screening) -> None:
        """Rules that the data cannot take are refused here, and never become a step to undo."""
        if data := self._workspace.data:
            self._checks.request(
                Limits(data.trials, rules).check,
                lambda _: self._workspace.change("screening rules", screening=rules),
                self.rules.complain,
            )

    def clear_participant(self) -> None:
        if data := self._workspace.data:
            name, rules = self.people.current, data.screening
            theirs = set(data.trials.people[name].tolist())
            self._workspace.change(
                f"clear participant {name}",
                screening=replace(rules, own_cutoffs=rules.own_cutoffs.without(name)),
                marks={row: mark for row, mark in data.marks.items() if row not in theirs},
            )

    def clear_all(self) -> None:
        self._workspace.change("default screening", screening=Screening(), marks={})
