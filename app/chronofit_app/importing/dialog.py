"""The raw rows beside their reading, where everything can be checked and corrected."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QPlainTextEdit,
    QSplitter,
    QTabWidget,
    QWidget,
)

from chronofit.core.errors import Refusal
from chronofit.core.words import count, listed
from chronofit.output.protection import write_recipe
from chronofit.trials.importing import Reading, Recipe, interpret
from chronofit.trials.importing.reading import PeopleTable
from chronofit.trials.importing.recipe import load_recipe
from chronofit.trials.inputs import Inputs
from chronofit_app import files
from chronofit_app.background import Background
from chronofit_app.importing.raw_view import RawView
from chronofit_app.importing.recipe_form import RecipeForm
from chronofit_app.table_view import TableView
from chronofit_app.widgets import (
    STRETCH,
    button,
    closing_buttons,
    column,
    holding,
    label,
    row,
    scrolling,
    tell,
)

RECIPES = {"json": "Recipes"}
FORM_WIDTH = 470


class ImportDialog(QDialog):
    def __init__(self, reading: Reading, background: Background, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Import {reading.raw.name}")
        self.reading, self._background = reading, background
        self._given, self._people = reading.given, reading.people_table
        self._recipes: list[Path] = []
        self.headline, self.verdict = label(bold=True), label()
        self.raw_view, self.trials_view, self.summary = RawView(reading), TableView(), TableView()
        self.summary.setSortingEnabled(False)
        self.notes = QPlainTextEdit(readOnly=True)
        self.notes.setAccessibleName("Notes on the reading")
        self.notes.setFixedHeight(5 * self.fontMetrics().lineSpacing() + 12)
        self._form_area = scrolling(column())
        self._form_area.setMinimumWidth(FORM_WIDTH)
        buttons, self.import_button = closing_buttons(self, "Import")
        self.join_button = button("", self._toggle_people, "A table with a row for each person")
        self.save_button = button(
            "Save recipe…",
            self._choose_recipe_name,
            "Keep these choices, to read the next study in the same way.",
        )
        tools = [
            button(
                "Load recipe…",
                self._choose_recipe,
                "Read these files with the choices saved for an earlier study.",
            ),
            self.save_button,
            self.join_button,
            button("Start again", lambda: self.revise(Recipe()), "Forget every correction"),
        ]
        footer = row(*tools, STRETCH, buttons)
        self.setLayout(column(self.headline, self._panes(), footer, margin=10))
        room = self.screen().availableSize()
        self.resize(min(1280, room.width() - 40), min(760, room.height() - 70))
        self._show(reading)
        self.import_button.setFocus()

    def _panes(self) -> QSplitter:
        tabs = QTabWidget()
        tabs.addTab(self.raw_view, "As in the files")
        tabs.addTab(self.trials_view, "As trials")
        panes = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False)
        panes.addWidget(holding(column(tabs, self.verdict, self.summary, self.notes)))
        panes.addWidget(self._form_area)
        panes.setStretchFactor(0, 1)
        panes.setSizePolicy(tabs.sizePolicy())
        return panes

    def revise(self, given: Recipe) -> None:
        """Read the rows again, off the GUI thread, with what the user has now said."""
        self._given, raw, people = given, self.reading.raw, self._people
        self.import_button.setEnabled(False)
        self.save_button.setEnabled(False)
        self._background.request(
            lambda: interpret(raw, given, people).prepared(), self._show, self.notes.setPlainText
        )

    def done(self, result: int) -> None:
        if not result or self.import_button.isEnabled():
            self._background.cancel()
            super().done(result)

    def _show(self, reading: Reading) -> None:
        self.reading, raw, trials = reading, reading.raw, reading.trials
        sources = count(len({sheet.path for sheet in raw.sheets}), "file")
        self.headline.setText(f"{raw.layout.name}: {count(len(raw), 'row')} in {sources}")
        self.verdict.setText(_verdict(reading))
        self.notes.setPlainText(reading.problem or "\n".join(reading.notes))
        self.notes.setVisible(bool(reading.problem or reading.notes))
        self.raw_view.show_reading(reading)
        self.trials_view.show_frame(pd.DataFrame() if trials is None else trials.frame)
        self.summary.show_frame(reading.summary)
        self.summary.setVisible(trials is not None)
        lines = len(reading.summary) * self.summary.verticalHeader().defaultSectionSize()
        self.summary.setFixedHeight(lines + self.summary.horizontalHeader().sizeHint().height() + 4)
        position = self._form_area.verticalScrollBar().value()
        self._form_area.takeWidget().deleteLater()
        self.form = RecipeForm(reading)
        self.form.edited.connect(self.revise)
        self._form_area.setWidget(self.form)
        self._form_area.verticalScrollBar().setValue(position)
        joined = self._people is not None
        self.join_button.setText("Remove participants' table" if joined else "Join participants…")
        for settled in self.import_button, self.save_button:
            settled.setEnabled(trials is not None and not reading.questions)

    def join(self, table: PeopleTable) -> None:
        self._people = table
        self.revise(self._given)

    def load_recipe(self, path: Path) -> None:
        self._recipes.append(path)
        self._attempt(lambda: self.revise(load_recipe(path)))

    def save_recipe(self, path: Path) -> None:
        reading = self.reading
        inputs = reading.inputs | Inputs.of(self._recipes)
        self._attempt(lambda: write_recipe(reading.recipe, path, inputs, overwrite=True))

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except Refusal as refusal:
            tell(self, str(refusal))

    def _toggle_people(self) -> None:
        if self._people is None:
            files.open_file(self, "Join a table of participants", self.join)
        else:
            self.join(None)

    def _choose_recipe(self) -> None:
        files.open_file(self, "Load a recipe", self.load_recipe, files.filters(RECIPES))

    def _choose_recipe_name(self) -> None:
        files.save_file(self, "Save the recipe", self.save_recipe, RECIPES, "recipe.json")


def _verdict(reading: Reading) -> str:
    if reading.trials is None:
        return "These rows cannot be imported as they are read now."
    people = reading.trials.people
    size = f"{count(len(reading.trials), 'trial')} of {count(len(people), 'participant')}"
    size += f" ({listed([name[:24] for name in people], 4)})"
    if reading.questions:
        return f"Provisionally {size}. Answer the questions on the right."
    return f"{size}. Rows in grey are not trials." if not reading.rows.all() else f"{size}."
