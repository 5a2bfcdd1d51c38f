"""The dialog in which one parameter's design is chosen, with its matrix beside it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QLineEdit,
    QRadioButton,
    QWidget,
)

from chronofit.core.errors import Refusal
from chronofit.core.words import count
from chronofit.designs.design import MOST_COEFFICIENTS, Design, cells_of
from chronofit.designs.formula import Variable
from chronofit.designs.kinds import (
    WITH_COLUMNS,
    Kind,
    columns_of,
    formula,
    kind_of,
    numeric_columns,
    predictors,
)
from chronofit.settings import Setting
from chronofit.trials.table import Trials
from chronofit_app.background import Background
from chronofit_app.design_editor.grid import Grid, Rows
from chronofit_app.widgets import (
    STRETCH,
    TickList,
    button,
    closing_buttons,
    column,
    holding,
    label,
    row,
)

MOST_SHOWN = 100

Counter = Callable[[Design | None, Trials], int | None]
"""The whole model's free parameters with this design, where the analysis can tell."""


@dataclass(frozen=True)
class _Preview:
    names: tuple[str, ...]
    rows: Rows
    words: str


class DesignDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        setting: Setting,
        design: Design | None,
        trials: Trials | None,
        counter: Counter,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"What {setting.name} depends on")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.design = design
        self._name, self._trials, self._counter = setting.name, trials, counter
        self._numeric = numeric_columns(trials)
        self._background = Background(self)
        self.finished.connect(self._background.stop)
        self.kinds = {kind: QRadioButton(kind.value) for kind in Kind}
        self.value = QLineEdit(str(design) if design and design.fixed is not None else "0")
        self.value.setAccessibleName("Fixed value")
        self._offered = list(dict.fromkeys([*columns_of(design), *predictors(trials)]))
        self.columns = TickList("Columns", self._offered, range(len(columns_of(design))))
        self.grid, self.status = Grid(), label()
        self.formula = QLineEdit(str(design) if design and not design.rows else "")
        self.formula.setAccessibleName("Formula")
        self._lay_out(setting)
        self.kinds[kind_of(design, self._numeric)].setChecked(True)
        self._rows_for = columns_of(design) if design and design.rows else None
        """The columns whose levels are the rows of the editable matrix."""
        if design and design.rows:
            self.grid.present(design.names, design.rows, editable=True)
        for radio in self.kinds.values():
            radio.toggled.connect(lambda on: self._update() if on else None)
        for signal in (self.value.textChanged, self.grid.edited):
            signal.connect(self._update)
        self.columns.itemChanged.connect(self._tick)
        self.formula.textEdited.connect(self._typed)
        self._update()

    def _lay_out(self, setting: Setting) -> None:
        radios = self.kinds
        buttons, self.ok = closing_buttons(self, "OK")
        self.add = button("Add a column", self.grid.add_column)
        self.remove = button("Remove a column", self.grid.remove_column)
        hint = label("Double-click a number or a name to change it.", quiet=True, wrap=False)
        self._editing = holding(row(self.add, self.remove, hint, STRETCH))
        fixed = row(radios[Kind.FIXED], self.value)
        rest = (radios[kind] for kind in (Kind.EQUAL, *WITH_COLUMNS))
        left = holding(
            column(
                radios[Kind.AUTOMATIC],
                fixed,
                *rest,
                self.columns,
                radios[Kind.FORMULA],
                self.formula,
            )
        )
        left.setFixedWidth(max(280, radios[Kind.MATRIX].sizeHint().width()))
        radios[Kind.AUTOMATIC].setVisible(setting.optional)
        caption = label(
            "In each row, the value is the sum of these numbers times the coefficients.", quiet=True
        )
        middle = row(left, column(caption, self.grid, self._editing))
        heading = label(setting.label, bold=True), label(setting.help, quiet=True)
        self.setLayout(column(*heading, middle, self.status, buttons, margin=10))
        self.resize(860, 520)

    @property
    def kind(self) -> Kind:
        return next(kind for kind, radio in self.kinds.items() if radio.isChecked())

    @property
    def ticked(self) -> list[str]:
        return [self._offered[place] for place in self.columns.ticked]

    def _tick(self) -> None:
        if self.kind not in WITH_COLUMNS:
            self.kinds[Kind.FREE].setChecked(True)
        self._update()

    def _typed(self) -> None:
        self.kinds[Kind.FORMULA].setChecked(True)
        self._update()

    def _update(self) -> None:
        kind, trials = self.kind, self._trials
        self.value.setEnabled(kind is Kind.FIXED)
        self._editing.setVisible(kind is Kind.MATRIX)
        self.ok.setEnabled(False)
        self._background.cancel()
        if kind is not Kind.MATRIX or self._rows_for != self.ticked:
            self._rows_for = None
        try:
            if kind is Kind.MATRIX and self._rows_for is None:
                self._start_matrix()
                return
            design = self._chosen(kind)
        except Refusal as refusal:
            self._refuse(str(refusal))
            return
        if kind is not Kind.FORMULA:
            self.formula.setText(str(design) if design and not design.rows else "")
        if trials is None:
            self._show(design, _Preview((), (), "Open data to see the matrix."))
            return
        counter = self._counter
        self._background.request(
            lambda: _preview(design, trials, self._name, counter),
            lambda preview: self._show(design, preview),
            self._refuse,
        )

    def _chosen(self, kind: Kind) -> Design | None:
        if kind in (Kind.AUTOMATIC, Kind.EQUAL):
            return Design() if kind is Kind.EQUAL else None
        if kind is Kind.MATRIX:
            return self.grid.design(self.ticked)
        if kind is Kind.FORMULA:
            return Design.parse(self.formula.text())
        if kind is Kind.FIXED:
            try:
                return Design.parse(str(float(self.value.text().replace(",", "."))))
            except ValueError:
                raise Refusal("Type the number at which it is fixed.") from None
        return Design.parse(formula(kind, self.ticked, self._numeric))

    def _start_matrix(self) -> None:
        """A column for each condition, to begin from."""
        trials, ticked = self._trials, self.ticked
        if trials is None or not ticked:
            raise Refusal("Tick the columns whose levels are the matrix's rows.")

        def conditions() -> tuple[str, ...]:
            variables = tuple(Variable(name, factor=True) for name in ticked)
            cells = cells_of(trials.take(Design(terms=(variables,)).usable(trials)), variables)
            if len(cells) > MOST_COEFFICIENTS:
                raise Refusal(f"A matrix has at most {MOST_COEFFICIENTS} rows.")
            return cells.names

        def fill(names: tuple[str, ...]) -> None:
            rows = [(name, [float(name == other) for other in names]) for name in names]
            self.grid.present([f"b{n + 1}" for n in range(len(names))], rows, editable=True)
            self._rows_for = ticked
            self._update()

        self._background.request(conditions, fill, self._refuse)

    def _show(self, design: Design | None, preview: _Preview) -> None:
        self.design = design
        if self.kind is not Kind.MATRIX:
            self.grid.present(preview.names, preview.rows, editable=False)
        self.status.setText(preview.words)
        self.ok.setEnabled(True)

    def _refuse(self, reason: str) -> None:
        self.status.setText(reason)
        if self._rows_for is None:
            self.grid.present((), (), editable=False)


def _preview(design: Design | None, trials: Trials, name: str, counter: Counter) -> _Preview:
    names: tuple[str, ...] = ()
    rows: list[tuple[str, float | list[float]]] = []
    words = f"The design of {name} is chosen from the data."
    if design:
        usable = design.usable(trials)
        if not usable.any():
            raise Refusal("No trial has a value in all of these columns.")
        coded = design.matrix(trials.take(usable), name)
        shown = replace(coded.cells, first=coded.cells.first[:MOST_SHOWN])
        names = coded.names
        rows = [
            (condition, float(held) if held or not coded.k else numbers.tolist())
            for condition, numbers, held in zip(
                shown.names, coded.matrix, coded.offset, strict=False
            )
        ]
        words = f"{name} has {count(coded.k, 'free parameter')}."
        if len(coded.cells) > len(rows):
            words += f" The first {len(rows)} of {len(coded.cells):,} rows are shown."
        if lost := int((~usable).sum()):
            words += f" Left out for an empty cell: {count(lost, 'trial')}."
    if (total := counter(design, trials)) is not None:
        words += f" The whole model has {total}."
    return _Preview(names, rows, words)
