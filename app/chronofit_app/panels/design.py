"""The Data panel's Design tab: each column's use, and the names and order of its levels."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QDialog,
    QGridLayout,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.trials.dataset import Dataset
from chronofit.trials.declaring import levels_of, with_levels, with_use
from chronofit.trials.study_design import StudyDesign
from chronofit.trials.table import ROLES, Use
from chronofit_app.widgets import (
    STRETCH,
    Combo,
    Line,
    button,
    closing_buttons,
    column,
    holding,
    label,
    row,
    scrolling,
    small_button,
    tell,
)
from chronofit_app.workspace import Workspace

USES: dict[Use, str] = {
    "within": "within",
    "between": "between",
    "covariate": "covariate",
    "unused": "unused",
}
MOST_COLUMNS = 60
_USES_TIP = (
    "Within: a condition that each participant meets. Between: a group. Covariate: one number for "
    "each participant. Describe and Test effects go by this."
)
_NO_COLUMNS = (
    "No column divides these trials or participants. To add groups or covariates, join a table of "
    "participants under Columns > Correct the reading."
)


class LevelsDialog(QDialog):
    def __init__(self, parent: QWidget, name: str, levels: Sequence[str], ordered: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Levels of {name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.levels = QListWidget()
        self.levels.setAccessibleName("Levels")
        self.levels.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        for level in levels:
            item = QListWidgetItem(level, self.levels)
            item.setData(Qt.ItemDataRole.UserRole, level)
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        self.levels.setCurrentRow(0)
        self.ordered = QCheckBox("These are steps of a scale, to be drawn in shades")
        self.ordered.setChecked(ordered)
        self.ordered.setVisible(len(levels) > 2)
        about = label(
            "Tables and plots take this order, and differences are later minus earlier. "
            "Double-click a level to rename it."
        )
        moves = column(
            button("Up", partial(self.move_level, -1)),
            button("Down", partial(self.move_level, 1)),
            button("Rename", lambda: self.levels.editItem(self.levels.currentItem())),
            STRETCH,
        )
        buttons, self.go = closing_buttons(self, "OK")
        self.setLayout(column(about, row(self.levels, moves), self.ordered, buttons, margin=10))
        self.resize(380, 300)

    def move_level(self, step: int) -> None:
        place = self.levels.currentRow()
        if 0 <= place + step < self.levels.count():
            self.levels.insertItem(place + step, self.levels.takeItem(place))
            self.levels.setCurrentRow(place + step)

    @property
    def names(self) -> dict[str, str]:
        """Each level's new name by its present one, in the new order."""
        items = map(self.levels.item, range(self.levels.count()))
        return {item.data(Qt.ItemDataRole.UserRole): item.text() for item in items}


class DesignTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.uses: dict[str, Combo] = {}
        self._order: list[str] = []
        self._area = scrolling(column())
        self.setLayout(column(self._area))

    def present(self, design: StudyDesign) -> None:
        """The design's own columns come first, but rows stay put while their uses are changed."""
        if set(self._order) != design.uses.keys():
            self._order = sorted(design.uses, key=lambda name: design.uses[name] == "unused")
            self._lay_out(design)
        for name, combo in self.uses.items():
            combo.offer({use: USES[use] for use in (*design.possible[name], "unused")})
            combo.setCurrentIndex(combo.findData(design.uses[name]))

    def _lay_out(self, design: StudyDesign) -> None:
        grid, self.uses = QGridLayout(), {}
        grid.setSpacing(3)
        grid.setColumnStretch(0, 1)
        for place, name in enumerate(self._order[:MOST_COLUMNS]):
            title, combo = Line(), Combo(f"Use of {name}", 6, _USES_TIP)
            title.setText(name)
            combo.activated.connect(partial(self._choose_use, name))
            self.uses[name] = combo
            grid.addWidget(title, place, 0)
            grid.addWidget(combo, place, 1)
            if name not in ROLES and {"within", "between"} & set(design.possible[name]):
                tip = f"Rename and order the levels of {name}"
                grid.addWidget(small_button("…", partial(self.edit_levels, name), tip), place, 2)
        rest = self._order[MOST_COLUMNS:]
        note = f"Not shown: {listed(rest)}." if rest else "" if self._order else _NO_COLUMNS
        page = holding(column(grid, label(note, quiet=True), STRETCH, margin=3))
        self._area.setWidget(page)

    def _choose_use(self, name: str, _: int) -> None:
        use = self.uses[name].currentData()
        self._change(f"use of {name}", lambda data: with_use(data, name, use))

    def edit_levels(self, name: str) -> LevelsDialog:
        trials = self._workspace.trials
        assert trials is not None
        dialog = LevelsDialog(self, name, levels_of(trials, name), trials.declaration(name).ordered)

        def edited(data: Dataset) -> Dataset:
            return with_levels(data, name, dialog.names, dialog.ordered.isChecked())

        dialog.accepted.connect(lambda: self._change(f"levels of {name}", edited))
        dialog.open()
        return dialog

    def _change(self, what: str, change: Callable[[Dataset], Dataset]) -> None:
        if not (data := self._workspace.data):
            return
        try:
            changed = change(data)
        except Refusal as refusal:
            tell(self, str(refusal))
            return
        self._workspace.change(what, trials=changed.trials, screening=changed.screening)
