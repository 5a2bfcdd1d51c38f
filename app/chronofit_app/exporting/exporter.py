"""Writes folders, reports and figures in the background, one at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QImage
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from chronofit.core.errors import Refusal
from chronofit.core.figures import Figure
from chronofit.core.words import listed
from chronofit.output.export import Export
from chronofit.output.figure_file import draw
from chronofit.output.figure_style import FORMATS, Style, Subject
from chronofit.output.folder import Extras, safe_name
from chronofit.output.protection import write_file
from chronofit.output.report import FORMATS as REPORT_FORMATS
from chronofit.output.report import write_report
from chronofit.output.report.content import title_of
from chronofit.running.jobs import Result
from chronofit.settings import as_texts, build
from chronofit.trials.inputs import Inputs
from chronofit_app.background import Background
from chronofit_app.exporting.figure_dialog import FigureDialog
from chronofit_app.exporting.report_dialog import ReportChoices, ReportDialog
from chronofit_app.files import last, open_folder, save_file, typed_path
from chronofit_app.form import Form
from chronofit_app.form_dialog import FormDialog
from chronofit_app.projects.memory import Memory
from chronofit_app.widgets import TickList, ask, button, holding, label, row, tell

T = TypeVar("T")

CLIPBOARD_DPI = 300
ALWAYS = (
    "Every table as CSV, the points behind every plot, the settings, and a project with only the "
    "participants and columns that this result needs. Also:"
)


def _stem(result: Result) -> str:
    data = result.job.source
    return "_".join(map(safe_name, [*([data.name] if data else []), result.job.title.lower()]))


def _unused(path: Path, suffixes: Sequence[str] = ("",)) -> Path:
    """This name or a numbered one, which is free with each of these suffixes."""
    names = chain([path.name], (f"{path.name}_{number}" for number in count(2)))
    free = (it for it in names if not any(path.with_name(it + end).exists() for end in suffixes))
    return path.with_name(next(free))


class Exporter(QObject):
    status = Signal(str)
    progress = Signal(float)
    busy_changed = Signal()

    def __init__(self, parent: QWidget, memory: Memory, inputs: Callable[[], Inputs]) -> None:
        super().__init__(parent)
        self._window, self._memory, self._inputs = parent, memory, inputs
        self._writer, self._previews, self._copies = (Background(self) for _ in range(3))

    @property
    def busy(self) -> bool:
        return self._writer.busy

    def cancel(self) -> None:
        self._writer.cancel()
        self._report("The export was cancelled.")

    def _recalled(self, kind: type[T]) -> T:
        try:
            return build(kind, self._memory.get(kind.__name__, dict))
        except Refusal:
            return kind()

    def _remember(self, choices: object) -> None:
        self._memory.set(type(choices).__name__, as_texts(choices))

    def _report(self, text: str, share: float = 1.0) -> None:
        self.status.emit(text)
        self.progress.emit(share)
        self.busy_changed.emit()

    def _start(self, text: str, work: Callable[[], T], done: Callable[[T], object]) -> None:
        if self.busy:
            tell(self._window, "An export is under way. Wait for it, or cancel it under Tools.")
            return
        self._writer.request(work, done, self._fail)
        self._report(text, 0.0)

    def _fail(self, problem: str) -> None:
        self._report("The export failed.")
        tell(self._window, problem)

    def choose_contents(self, result: Result) -> None:
        form, line = Form(Extras), QLineEdit(str(_unused(last.folder / _stem(result))))
        form.set_trials(result.job.data.trials if result.job.data else None)
        form.set_texts(as_texts(self._recalled(Extras)))
        line.setAccessibleName("Folder")

        def browse() -> None:
            open_folder(dialog, "Export to a folder", lambda path: line.setText(str(path)))

        def start() -> None:
            extras = form.values()[0]
            self._remember(replace(extras, columns=(), all_data=False))  # Only when asked for.
            self.export_to(result, last.visit(typed_path(line.text())), extras)

        def unmet() -> str:
            return "" if line.text().strip() else "Name a folder."

        where = holding(row(label("To the folder", wrap=False), line, button("Choose…", browse)))
        dialog = FormDialog(
            self._window, "Export", "Export", form, where, label(ALWAYS), unmet=unmet
        )
        dialog.resize(620, 430)
        line.textChanged.connect(dialog.check)
        dialog.accepted.connect(start)
        dialog.open()

    def export_to(self, result: Result, folder: Path, extras: Extras | None = None) -> None:
        inputs = self._inputs()

        def plan() -> tuple[Export, set[Path], list[str]]:
            export = Export({"": result}, folder, extras, inputs)
            return export, *export.survey()

        def planned(survey: tuple[Export, set[Path], list[str]]) -> None:
            export, earlier, foreign = survey
            write = partial(self._write, export, overwrite=bool(foreign))
            if not (earlier or foreign):
                write()
                return
            there = "exported results"
            if foreign:
                there = f"{listed(foreign)}, which you or another program wrote or changed"
            self._report("")
            ask(self._window, f"{folder} already holds {there}. Replace?", "Replace", write)

        self._start("Exporting…", plan, planned)

    def _write(self, export: Export, *, overwrite: bool) -> None:
        shares: list[float] = []

        def advance(share: float) -> None:
            shares.append(share)
            self._writer.post(self.progress.emit, sum(shares))

        self._start(
            "Exporting…",
            lambda: export.write(overwrite=overwrite, on_advance=advance),
            lambda _: self._report(f"Exported to {export.folder}"),
        )

    def choose_report(self, jobs: TickList, results: Sequence[Result]) -> None:
        """`jobs` has a row for each of the finished `results`."""
        name = f"{safe_name(title_of([results[place] for place in jobs.ticked]))}_report"
        stem = _unused(last.folder / name, [f".{suffix}" for suffix in REPORT_FORMATS])
        dialog = ReportDialog(self._window, jobs, results, stem)
        dialog.form.set_texts(as_texts(self._recalled(ReportChoices)))

        def start() -> None:
            self._remember(replace(dialog.choices, title=""))
            write = partial(self.report_to, dialog.results, dialog.paths, dialog.choices)
            last.visit(dialog.paths[0])
            if present := [path.name for path in dialog.paths if path.exists()]:
                ask(self._window, f"Replace {listed(present)}?", "Replace", write)
            else:
                write()

        dialog.accepted.connect(start)
        dialog.open()

    def report_to(
        self, results: Sequence[Result], paths: Sequence[Path], choices: ReportChoices | None = None
    ) -> None:
        """The user has agreed to replace these files. The first is opened."""
        chosen, inputs = choices or ReportChoices(), self._inputs()

        def write() -> None:
            write_report(
                results,
                paths,
                inputs,
                overwrite=True,
                title=chosen.title,
                greyscale=chosen.greyscale,
                descriptives=chosen.descriptives,
            )

        def done(_: None) -> None:
            self._report(f"Saved {listed([paths[0], *(path.name for path in paths[1:])])}")
            QDesktopServices.openUrl(QUrl.fromLocalFile(paths[0].absolute()))

        self._start("Writing the report…", write, done)

    def edit_figure(self, figure: Figure, layouts: Mapping[str, Subject]) -> FigureDialog:
        """`layouts` has whatever else could be exported in its place, by description."""
        dialog = FigureDialog(self._window, figure, layouts, self._recalled(Style), self._previews)
        dialog.copy.clicked.connect(lambda: self.copy_figure(*dialog.choice()))
        dialog.save.clicked.connect(lambda: self._choose_figure_file(dialog, figure.name))
        dialog.open()
        return dialog

    def _choose_figure_file(self, dialog: FigureDialog, name: str) -> None:
        subject, style = dialog.choice()
        if isinstance(subject, Figure):
            self._remember(style)

        def chosen(path: Path) -> None:
            dialog.accept()
            self.figure_to(subject, style, path)

        kinds: dict[str, str] = {style.format: FORMATS[style.format]}
        save_file(dialog, "Save the figure", chosen, kinds, f"{safe_name(name)}.{style.format}")

    def figure_to(self, subject: Subject, style: Style, path: Path) -> None:
        """A name that ends in another format's suffix gets that format."""
        suffix = path.suffix.lower()[1:]
        if (kind := "tiff" if suffix == "tif" else suffix) in FORMATS:
            style = build(Style, as_texts(style) | {"format": kind})

        inputs = self._inputs()

        def write() -> None:
            content = draw(subject, style)
            write_file(path, lambda stream: stream.write(content), "figure", inputs, overwrite=True)

        self._start("Drawing the figure…", write, lambda _: self._report(f"Saved {path}"))

    def copy_figure(self, subject: Subject, style: Style | None = None) -> None:
        """As it would be printed: on white, whatever the window's theme."""
        chosen = replace(style or self._recalled(Style), format="png", dpi=CLIPBOARD_DPI)

        def done(image: QImage) -> None:
            QApplication.clipboard().setImage(image)
            self.status.emit("Copied the figure.")

        self.status.emit("Copying the figure…")
        self._copies.request(lambda: QImage.fromData(draw(subject, chosen)), done, self._fail)
