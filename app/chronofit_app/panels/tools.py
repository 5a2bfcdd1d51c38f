"""The Tools panel: export, and whatever works on finished jobs or on no data."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QMenu, QSizePolicy, QWidget

from chronofit.analysis import Analysis
from chronofit.designs.departures import departures
from chronofit.running.jobs import Job, Result, chain_of
from chronofit_app.exporting.exporter import Exporter
from chronofit_app.form_dialog import FormDialog
from chronofit_app.job_form import JobForm
from chronofit_app.job_queue import Entry, JobQueue, State
from chronofit_app.planning.dialogs import Planning
from chronofit_app.widgets import (
    Command,
    TickList,
    button,
    column,
    command,
    label,
)
from chronofit_app.workspace import Workspace

Tool = Analysis[Any, Any]
MAIN_TOOLS = 2


class ToolsPanel(QWidget):
    requested = Signal(object)

    def __init__(self, queue: JobQueue, exporter: Exporter, workspace: Workspace) -> None:
        super().__init__()
        self._queue, self._exporter, self._workspace = queue, exporter, workspace
        self._entry: Entry | None = None
        self.planning = Planning(self, queue)
        self.planning.requested.connect(self.requested)
        self.planning.moved.connect(self._show_cluster)
        self.export = command(
            self,
            "&Export…",
            self._export,
            "Every table as CSV and the project, and on request a workbook and figures.",
            "Ctrl+E",
        )
        self.report = command(
            self,
            "&Report…",
            self._choose_report,
            "One document of the jobs that you tick, for Word, as PDF or as a web page.",
            "Ctrl+P",
        )
        self.buttons = {
            "export": Command(self.export),
            "report": Command(self.report),
        }
        self.stop = button("Cancel the export", exporter.cancel)
        self.groups: list[list[QAction]] = []
        """Every tool, for the menu bar."""
        self._on_results: list[QAction | Command] = []
        self._grid = QGridLayout()
        for place, widget in enumerate(self.buttons.values()):
            self._grid.addWidget(widget, 0, place)
            self._grid.setColumnStretch(place, 1)
        self.setLayout(column(self._grid, self.stop, margin=6))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        exporter.busy_changed.connect(self._enable)
        queue.changed.connect(self._enable)
        self._enable()

    def _export(self) -> None:
        if self._entry:
            self._exporter.choose_contents(self._entry.result)

    def _choose_report(self) -> None:
        """At first the job on display, and every other that is up to date on the same data."""
        entries = [entry for entry in self._queue.entries if entry.state is State.DONE]
        shown = self._entry if self._entry in entries else entries[-1]
        assert shown is not None
        current = [
            it for it in entries if it.job.source and not self._workspace.out_of_date(it.job)
        ]
        ticked = [
            at for at, it in enumerate(entries) if it in (current if shown in current else [shown])
        ]
        results = [entry.result for entry in entries]
        self._exporter.choose_report(self._tick_list(entries, ticked), results)

    def _tick_list(self, entries: Sequence[Entry], ticked: Iterable[int]) -> TickList:
        names = []
        for entry in entries:
            name = ": ".join(filter(None, [entry.title, departures(entry.job)]))
            names.append(
                f"{name} (out of date)" if self._workspace.out_of_date(entry.job) else name
            )
        return TickList("Jobs", names, ticked)

    def offer(self, tools: Sequence[Tool], kinds: Mapping[str, str]) -> None:
        """The first two `kinds` of tool have a button for their first. The rest are in menus."""
        tip = "Trials from any model, or from a finished fit. They open as data."
        planning = {"simulate": command(self, "Simulate…", self.planning.simulate, tip)}
        tests, explorers = {}, []
        for tool in tools:
            if tool.resumes:
                planning[tool.name] = self._opener(tool, self.planning.study)
            elif tool.takes == "results":
                tests[tool.name] = self._opener(tool, self._choose_jobs)
            else:
                start = partial(self._explore, tool)
                explorers.append(command(self, tool.title, start, tool.summary))
        tip = "Run jobs on a Dask cluster."
        planning["cluster"] = command(self, "Cluster…", self.planning.choose_cluster, tip)
        self.groups = [list(tests.values()), explorers, list(planning.values())]
        first_of_kind: dict[str, str] = {}
        for name in tests:
            first_of_kind.setdefault(kinds[name], name)
        main = list(first_of_kind.values())[:MAIN_TOOLS]
        for place, name in enumerate(main, 1):
            self.buttons[name] = Command(tests[name])
            self._grid.addWidget(self.buttons[name], place, 0, 1, 2)
        more = self._menu("More tests", [tests[name] for name in tests if name not in main])
        self._on_results = [*tests.values(), more]
        self.buttons |= {name: Command(action) for name, action in planning.items()}
        rest = [more, self._menu("Explore", explorers), *map(self.buttons.__getitem__, planning)]
        for place, widget in enumerate(rest, 2 * (1 + len(main))):
            self._grid.addWidget(widget, *divmod(place, 2))
        self._enable()

    def _opener(self, tool: Tool, open_dialog: Callable[[Tool], None]) -> QAction:
        return command(self, f"{tool.title}…", partial(open_dialog, tool), tool.summary)

    def _menu(self, text: str, actions: Sequence[QAction]) -> Command:
        menu = QMenu(text, self)
        menu.addActions(actions)
        return Command(menu)

    def _explore(self, tool: Tool) -> None:
        self.requested.emit(Job(tool, tool.settings()))

    def _show_cluster(self, address: str) -> None:
        self.buttons["cluster"].defaultAction().setText("Cluster: on…" if address else "Cluster…")

    def show_entry(self, entry: Entry | None) -> None:
        self._entry = entry
        self._enable()

    def _finished(self) -> list[Entry]:
        return [it for it in self._queue.entries if it.state is State.DONE and it.job.data]

    def _enable(self) -> None:
        done = self._entry is not None and self._entry.state is State.DONE
        any_done = any(entry.state is State.DONE for entry in self._queue.entries)
        self.export.setEnabled(done and not self._exporter.busy)
        self.report.setEnabled(any_done and not self._exporter.busy)
        self.stop.setVisible(self._exporter.busy)
        some = bool(self._finished())
        for item in self._on_results:
            item.setEnabled(some)

    def _choose_jobs(self, tool: Tool) -> None:
        entries, form = self._finished(), JobForm(tool)
        results = [entry.result for entry in entries]
        # While a tool's result is on display, the job that it took is the one meant.
        meant = chain_of([self._entry.result]) if self._entry else []
        shown = next((results.index(it) for it in meant if it in results), len(entries) - 1)
        at_first = _ticked_at_first(tool, results, shown)
        jobs = self._tick_list(entries, at_first)

        def ticked() -> tuple[Result, ...]:
            return tuple(results[place] for place in jobs.ticked)

        def unmet() -> str:
            return tool.unmet(ticked()) if ticked() else "Tick at least one job."

        data = results[at_first[0]].job.data
        form.set_trials(data.trials if data else None)

        def offer() -> None:
            for editor in form.editors.values():
                editor.set_results(() if unmet() else ticked())

        offer()
        jobs.itemChanged.connect(offer)
        jobs.setMaximumHeight(7 * jobs.fontMetrics().lineSpacing())
        dialog = FormDialog(self, tool.title, "Run", form, label(tool.summary), jobs, unmet=unmet)
        if any(editor.setting.of_results for editor in form.editors.values()):
            dialog.resize(480, 600)
        jobs.itemChanged.connect(dialog.check)
        dialog.accepted.connect(lambda: self.requested.emit(form.job(results=ticked())))
        dialog.open()


def _ticked_at_first(tool: Tool, results: Sequence[Result], shown: int) -> list[int]:
    """The first choice that the tool can run on.

    That is the job on display, its variants on the same data, any jobs on those data, one of them
    with it, or one of them alone.
    """
    job = results[shown].job
    latest = {
        (other.analysis.name, departures(other)): place
        for place, other in [*enumerate(result.job for result in results), (shown, job)]
        if other.data and job.data and other.data.same_as(job.data)
    }
    variants = sorted(place for (name, _), place in latest.items() if name == job.analysis.name)
    others = sorted(set(latest.values()) - {shown}, reverse=True)
    choices = [[shown], variants, sorted(latest.values())]
    choices += [sorted([shown, place]) for place in others] + [[place] for place in others]
    ready = (it for it in choices if not tool.unmet(tuple(results[place] for place in it)))
    return next(ready, variants)
