"""The sentence for the methods section, and the ways to take the screening elsewhere."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from chronofit.core.words import count
from chronofit.output.csv import stream_table
from chronofit.output.folder import safe_name
from chronofit.output.protection import write_file
from chronofit.trials.dataset import Dataset
from chronofit.trials.screening import table_to_save
from chronofit_app.background import Background
from chronofit_app.files import save_file
from chronofit_app.widgets import button, column, row, tell
from chronofit_app.workspace import Workspace


class Footer(QWidget):
    said = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._writer = workspace, Background(self)
        self.sentence = QPlainTextEdit(readOnly=True)
        self.sentence.setAccessibleName("Sentence for the methods section")
        self.sentence.document().setDocumentMargin(3)
        self.copy = button("Copy sentence", self._copy, "For the methods section of a paper.")
        self.save = button(
            "Save trials…",
            self._choose_file,
            "The trial table of the chosen participants, with the reason for each exclusion.",
        )
        buttons = column(self.copy, self.save)
        buttons.setSpacing(2)
        self.sentence.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 10)
        self.setLayout(row(self.sentence, buttons))

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.sentence.toPlainText())
        self.said.emit("Copied the sentence.")

    def copy_options(self) -> None:
        if data := self._workspace.data:
            QApplication.clipboard().setText(data.screening.as_options())
            rest = " For trials marked by eye, save the trials." if data.marks else ""
            self.said.emit(f"Copied the rules as options.{rest}")

    def _choose_file(self) -> None:
        if data := self._workspace.data:
            name, save = f"{safe_name(data.name)}_screened.csv", partial(self.save_to, data)
            save_file(self, "Save the screened trials", save, {"csv": "CSV files"}, name)

    def save_to(self, data: Dataset, path: Path) -> None:
        def write() -> str:
            table = partial(stream_table, table_to_save(data.chosen, data.screening))
            write_file(path, table, "screened table", data.inputs, overwrite=True)
            return f"Saved {count(len(data.chosen), 'trial')} to {path.name}."

        def report(text: str, problem: str = "") -> None:
            self.save.setEnabled(True)
            self.said.emit(text)
            if problem:
                tell(self, problem)

        self.save.setEnabled(False)
        self.said.emit("Saving…")
        self._writer.request(write, report, lambda problem: report("Nothing was saved.", problem))
