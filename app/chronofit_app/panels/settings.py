"""The Settings panel: an analysis, its few options, and Run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QWidget

from chronofit.analysis import Analysis
from chronofit.core.errors import Refusal
from chronofit.running.jobs import DEFAULT_SEED, Job
from chronofit_app import theme
from chronofit_app.background import Background
from chronofit_app.job_form import JobForm
from chronofit_app.widgets import (
    STRETCH,
    Combo,
    Command,
    column,
    command,
    help_button,
    label,
    row,
    scrolling,
    tooltip,
)
from chronofit_app.workspace import Workspace

MOST_LISTED = 28


def _heading(kind: str) -> QStandardItem:
    item = QStandardItem(kind)
    font = item.font()
    font.setBold(True)
    item.setFont(font)
    item.setForeground(theme.colour("ink", 0.66))
    item.setEnabled(False)
    return item


def _item(analysis: Analysis[Any, Any], unmet: str) -> QStandardItem:
    need = unmet.partition(". ")[0].rstrip(".")
    item = QStandardItem(f"{analysis.title}  ({need})" if unmet else analysis.title)
    item.setData(analysis.name, Qt.ItemDataRole.UserRole)
    item.setEnabled(not unmet)
    item.setToolTip(tooltip(unmet or analysis.summary))
    return item


class SettingsPanel(QWidget):
    requested = Signal(object, bool)
    """A job, and whether to run it next and show it."""
    changed = Signal()
    explain = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._background = Background(self)
        self._analyses: dict[str, Analysis[Any, Any]] = {}
        self._kinds: Mapping[str, str] = {}
        self._top = ""
        self._unmet: dict[str, str] = {}
        self._forms: dict[str, JobForm] = {}
        self.form: JobForm | None = None
        self._drafts: dict[str, Job] = {}
        self._checked = ""
        """The name of the data that `_unmet` is about."""
        self._by_hand = False
        """Until the user has chosen an analysis, it is the first that the data support."""
        self.choice = Combo("Analysis")
        self.choice.setMaxVisibleItems(MOST_LISTED)
        self.choice.activated.connect(lambda: setattr(self, "_by_hand", True))
        self.choice.currentIndexChanged.connect(self._show_form)
        self.summary, self.problem = label(quiet=True), label()
        self.problem.setProperty("notice", True)
        self._holder = column()
        self.commands = (
            command(self, "&Run", lambda: self._request(True), "Run next, and show it.", "Ctrl+R"),
            command(self, "&Queue", lambda: self._request(False), "Run last.", "Ctrl+Shift+R"),
        )
        self.run, self.queue = map(Command, self.commands)
        self.run.setObjectName("primary")
        self.help = help_button(lambda: self.explain.emit(self.analysis))
        options = scrolling(column(self.summary, self._holder, STRETCH))
        top, buttons = row(self.choice, self.help, grows=self.choice), row(self.run, self.queue)
        self.setLayout(column(top, options, self.problem, buttons, margin=6))
        workspace.prepared.connect(self._check_data)
        self._check_form()

    @property
    def analysis(self) -> Analysis[Any, Any] | None:
        return self.form.analysis if self.form else None

    def offer(
        self, analyses: Sequence[Analysis[Any, Any]], kinds: Mapping[str, str], top: str
    ) -> None:
        """`kinds` has the kind of task of each, by name. The kind `top` always heads the list."""
        self._top = top
        self._analyses, self._kinds = {analysis.name: analysis for analysis in analyses}, kinds
        self._unmet = dict.fromkeys(self._analyses, "")
        self._list(analyses[0].name)
        self._check_data()

    def _list(self, chosen: str) -> None:
        """Under a heading for each kind of task, with whatever suits the data first."""
        groups: dict[str, list[str]] = defaultdict(list, {self._top: []})
        for name in sorted(self._analyses, key=lambda name: bool(self._unmet[name])):
            groups[self._kinds.get(name, "Other")].append(name)
        self.choice.blockSignals(True)
        self.choice.clear()
        model = cast(QStandardItemModel, self.choice.model())
        for kind, names in groups.items():
            model.appendRow(_heading(kind))
            for name in names:
                model.appendRow(_item(self._analyses[name], self._unmet[name]))
        self.choice.setCurrentIndex(self.choice.findData(chosen))
        self.choice.blockSignals(False)
        self._show_form()

    def adopt(self, job: Job) -> None:
        if self.form and self.form.analysis is job.analysis:
            self.form.show_job(job)

    @property
    def drafts(self) -> tuple[Job, ...]:
        """The last valid settings of each analysis, where they are not the defaults."""
        return tuple(
            job
            for job in self._drafts.values()
            if (job.settings, job.seed, job.name) != (job.analysis.settings(), DEFAULT_SEED, "")
        )

    def restore(self, drafts: Sequence[Job], chosen: str) -> None:
        """Show a project's settings. The workspace already has its data."""
        self._background.cancel()
        wanted = {job.analysis.name: job for job in drafts}
        for name, form in self._forms.items():
            form.set_trials(self._workspace.trials)
            form.show_job(wanted.get(name) or Job(form.analysis, form.analysis.settings()))
        self._drafts = wanted
        self._by_hand = chosen in self._analyses
        if self._by_hand:
            self.choice.setCurrentIndex(self.choice.findData(chosen))

    def _show_form(self) -> None:
        if not (analysis := self._analyses.get(self.choice.currentData())):
            return
        if self.form:
            self.form.hide()
        draft = None if analysis.name in self._forms else self._drafts.get(analysis.name)
        if analysis.name not in self._forms:
            self._forms[analysis.name] = JobForm(analysis)
            self._forms[analysis.name].changed.connect(self._check_form)
            self._holder.addWidget(self._forms[analysis.name])
        self.form = self._forms[analysis.name]
        self.form.show()
        self.summary.setText(analysis.summary)
        self.form.set_trials(self._workspace.trials)
        if draft:
            self.form.show_job(draft)
            self.form.set_trials(self._workspace.trials)
        self._check_form()

    def _check_data(self) -> None:
        data, analyses = self._workspace.data, self._analyses
        self._background.request(
            lambda: {name: it.unmet(data.chosen) if data else "" for name, it in analyses.items()},
            self._grey_out,
            self.problem.setText,
        )

    def _grey_out(self, unmet: dict[str, str]) -> None:
        if not unmet or not self.analysis:
            return
        chosen, data = self.analysis.name, self._workspace.data
        fresh, self._checked = bool(data and data.name != self._checked), data.name if data else ""
        suited = [name for name, reason in unmet.items() if not reason]
        if suited and (unmet[chosen] or (fresh and not self._by_hand)):
            chosen, self._by_hand = suited[0], False
        if (unmet, chosen) == (self._unmet, self.analysis.name):
            self._show_form()
        else:
            self._unmet = unmet
            self._list(chosen)

    def _check_form(self) -> None:
        problem = self._unmet[self.form.analysis.name] or self.form.problem() if self.form else ""
        if self.form:
            with suppress(Refusal):
                self._drafts[self.form.analysis.name] = self.form.job()
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        for action in self.commands:
            action.setEnabled(bool(self.form and self._workspace.data and not problem))
        self.changed.emit()

    def _request(self, now: bool) -> None:
        if self.form and self._workspace.data:
            self.requested.emit(self.form.job(self._workspace.data), now)
