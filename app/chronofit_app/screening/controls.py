"""The cut-off bar and the panel of rules."""

from itertools import chain

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from chronofit.core.errors import Refusal
from chronofit.settings import as_text, as_texts, describe
from chronofit.trials.screening import Screening
from chronofit.trials.screening.cutoffs import EVERYONE, SIDES, Side, Where
from chronofit.trials.table import Trials
from chronofit_app.form import Form
from chronofit_app.widgets import STRETCH, Combo, column, label, row, scrolling, tooltip

TYPING_PAUSE_MS = 600
_SETTINGS = {item.name: item for item in describe(Screening)}


class CutoffBar(QWidget):
    """Reads as a sentence: keep RTs from ... to ... ms on these trials of these participants."""

    typed = Signal(str, object)
    refused = Signal(str)
    aimed = Signal()
    """Other trials, or other participants, are meant from now on."""

    def __init__(self) -> None:
        super().__init__()
        self.boxes = {side: self._box(side) for side in SIDES}
        self.subset = Combo(
            "Trials shown", 9, "The trials that are plotted, and that these cut-offs are for."
        )
        self.whose = Combo(
            "Whose cut-offs", 10, "A participant's own cut-offs replace those for everyone."
        )
        self.whose.addItems(["everyone", "this participant"])
        self._subsets: list[Where] = [EVERYONE]
        for combo in (self.subset, self.whose):
            combo.activated.connect(self.aimed)
        words = [label(text, wrap=False) for text in ("Keep", "to", "ms on", "of")]
        fields = (self.boxes["fast"], self.boxes["slow"], self.subset, self.whose)
        self.setLayout(row(*chain(*zip(words, fields, strict=True)), STRETCH))

    def _box(self, side: Side) -> QLineEdit:
        box, setting = QLineEdit(), _SETTINGS[f"cutoff_{side}_ms"]
        box.setFixedWidth(self.fontMetrics().horizontalAdvance("0000000") + 8)
        box.setAccessibleName(setting.label)
        box.setToolTip(tooltip(f"{setting.help} Type a value, or drag a red line."))

        def finish() -> None:
            if box.isModified():
                box.setModified(False)
                try:
                    self.typed.emit(side, setting.read(box.text()))
                except Refusal:
                    self.refused.emit(f"'{box.text()}' is no cut-off. Type a number of ms.")

        box.editingFinished.connect(finish)
        return box

    @property
    def shown(self) -> Where:
        return self._subsets[max(self.subset.currentIndex(), 0)]

    @property
    def alone(self) -> bool:
        return self.whose.currentIndex() == 1

    def offer(self, subsets: dict[str, Where]) -> None:
        self._subsets = list(subsets.values())
        self.subset.clear()
        self.subset.addItems(list(subsets))

    def show_cutoff(self, side: Side, ms: float | None, otherwise: float | None = None) -> None:
        """`otherwise` holds if none is set here, and is shown faintly."""
        box = self.boxes[side]
        if not box.isModified():
            box.setText("" if ms is None else as_text(ms))
        box.setPlaceholderText("auto" if otherwise is None else as_text(otherwise))


class RulesPanel(QWidget):
    """Every screening setting. A change applies by itself, once typing pauses."""

    edited = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.form, self.problem = Form(Screening), label(bold=True)
        self._trials: Trials | None = None
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._apply)
        self.form.changed.connect(self._schedule)
        self.setLayout(column(scrolling(column(self.form, STRETCH, margin=2)), self.problem))
        self.setFixedWidth(35 * self.fontMetrics().horizontalAdvance("0") - 10)

    def present(self, trials: Trials, rules: Screening) -> None:
        """The form is left alone if it already says this, so that typing is not disturbed."""
        if trials is self._trials and (self._timer.isActive() or self._read() == rules):
            return
        if trials is not self._trials:
            self._trials = trials
            self.form.set_trials(trials)
            self.form.editors["ewma_rule"].setEnabled(trials.has("correct"))
        self.form.set_texts(as_texts(rules))
        self.complain("")
        self._timer.stop()

    def complain(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))

    def _read(self) -> Screening | None:
        return None if self.form.problem() else self.form.values()[0]

    def _schedule(self) -> None:
        self._timer.start(TYPING_PAUSE_MS if isinstance(self.focusWidget(), QLineEdit) else 0)

    def _apply(self) -> None:
        self.complain(self.form.problem())
        if rules := self._read():
            self.edited.emit(rules)
