"""Which jobs go into the study's report, and where it is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from PySide6.QtWidgets import QLineEdit, QWidget

from chronofit.output.report import FORMATS
from chronofit.running.jobs import Result
from chronofit.settings import setting
from chronofit_app.files import save_file, typed_path
from chronofit_app.form import Form
from chronofit_app.form_dialog import FormDialog
from chronofit_app.widgets import TickList, button, holding, label, row

CONTENTS = (
    "One document: participants and exclusions, the results of the jobs that are ticked, "
    "methods and references."
)


@dataclass(frozen=True)
class ReportChoices:
    formats: tuple[Literal["docx", "pdf", "html"], ...] = setting(
        ("docx",), "Formats", "Word's tables and captions can be edited.", captions=FORMATS
    )
    descriptives: bool = setting(
        True, "Descriptive statistics", "By the columns that these jobs use, unless one describes."
    )
    greyscale: bool = setting(False, "Greyscale", "Tells series apart by shade and symbol.")
    title: str = setting("", "Title", "Leave it empty for the name of the data.")


class ReportDialog(FormDialog):
    def __init__(
        self, parent: QWidget, jobs: TickList, results: Sequence[Result], stem: Path
    ) -> None:
        """`jobs` has a row for each of `results`. `stem` is the files' name without a suffix."""
        self.jobs, self._results, self.line = jobs, results, QLineEdit(str(stem))
        self.line.setAccessibleName("File")
        where = holding(
            row(label("Save as", wrap=False), self.line, button("Choose…", self._browse))
        )
        form = Form(ReportChoices)
        super().__init__(
            parent, "Report", "Save", form, label(CONTENTS), jobs, where, unmet=self._lacking
        )
        jobs.setMaximumHeight(10 * self.fontMetrics().height())
        self.resize(620, 480)
        jobs.itemChanged.connect(self.check)
        self.line.textChanged.connect(self.check)

    @property
    def results(self) -> list[Result]:
        return [self._results[place] for place in self.jobs.ticked]

    @property
    def choices(self) -> ReportChoices:
        choices: ReportChoices = self.form.values()[0]
        return choices

    @property
    def paths(self) -> list[Path]:
        """One for each format that is ticked, and for the one whose suffix the name has."""
        path, formats = typed_path(self.line.text()), list[str](self.choices.formats)
        if (suffix := path.suffix.lower()[1:]) in FORMATS:
            path, formats = path.with_suffix(""), [suffix, *formats]
        return [path.with_name(f"{path.name}.{suffix}") for suffix in dict.fromkeys(formats)]

    def _lacking(self) -> str:
        if not self.jobs.ticked:
            return "Tick at least one job."
        return (
            "" if self.line.text().strip() and typed_path(self.line.text()).name else "Name a file."
        )

    def _browse(self) -> None:
        name = typed_path(self.line.text())
        save_file(self, "Save the report", lambda path: self.line.setText(str(path)), FORMATS, name)
