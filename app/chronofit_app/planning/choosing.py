"""Choosing a model or an analysis together with its settings, and a list of such choices."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QComboBox, QListWidget

from chronofit.core.errors import Refusal
from chronofit.planning.choices import OWN_TRIALS, Choice, Choices, Models, files_among
from chronofit.settings import AUTOMATIC, Setting, setting
from chronofit.trials.screening import Screening
from chronofit.trials.table import Trials
from chronofit_app.editor import Editor
from chronofit_app.form import Form
from chronofit_app.form_dialog import FormDialog
from chronofit_app.widgets import STRETCH, button, column, label, row

USUAL = "The analysis that fits the simulated model"
FITTED = "The participants fitted by {}, each at their own trials"
HINT = "1.4+-0.2 varies a value between participants, and 20/60 between conditions."


@dataclass(frozen=True)
class Naming:
    label: str = setting("", "Label", "What the results call it. By default, its name.")


class ChoiceForm(Form):
    """A list of models or analyses, the fields of `classes`, and the chosen one's settings."""

    def __init__(self, kind: type[Choices], *classes: type, trials: Trials | None = None) -> None:
        super().__init__(*classes)
        self._kind, self._trials = kind, trials
        self.combo, self.inner = QComboBox(), Form()
        self.combo.setAccessibleName(kind.noun.capitalize())
        for name, item in kind.offered().items():
            self.combo.addItem(item.title, name)
        self._column = cast(QBoxLayout, self.layout())
        self._column.insertWidget(0, self.combo)
        self._hint = label(HINT, quiet=True)
        self._column.addWidget(self._hint)
        self._hint.setVisible(kind is Models)
        self._own_trials: Choice | None = None
        self._column.addWidget(self.inner)
        self.rules = Form() if kind is Models else Form(Screening)
        self.rules.set_trials(trials)
        self.rules.changed.connect(self.changed)
        if self.rules.editors:
            self._column.addWidget(label("Screening", bold=True))
            self._column.addWidget(self.rules)
        self._no_rules = self.rules.texts()
        self.combo.currentIndexChanged.connect(self._switch)
        self._switch()

    def _switch(self) -> None:
        settings, old = self._kind.find(self.combo.currentData()).settings, self.inner
        self.inner = Form(settings)
        self.inner.set_trials(self._trials)
        for name in files_among(settings):
            self.inner.editors[name].setEnabled(False)
        self._usual = self.inner.texts() | self._no_rules
        self.inner.changed.connect(self.changed)
        self._column.replaceWidget(old, self.inner)
        old.hide()
        old.deleteLater()
        self.changed.emit()

    @property
    def choice(self) -> Choice:
        """With the settings that differ from the defaults."""
        if self._own_trials:
            return self._own_trials
        texts = self.inner.texts() | self.rules.texts()
        changed = {name: text for name, text in texts.items() if text != self._usual[name]}
        return Choice(self.combo.currentData(), changed)

    def show_choice(self, choice: Choice) -> None:
        """A fit's own participants have no settings to show."""
        self._own_trials = choice if choice.name == OWN_TRIALS else None
        self.combo.setVisible(not self._own_trials)
        self.inner.setVisible(not self._own_trials)
        self._hint.setVisible(self._kind is Models and not self._own_trials)
        if self._own_trials:
            return
        self.combo.setCurrentIndex(self.combo.findData(choice.name))
        texts = {**self._usual, **choice.values}
        for form in (self.inner, self.rules):
            form.set_texts({name: texts[name] for name in form.editors})

    def problem(self) -> str:
        try:
            self._kind((self.choice,)).check()
        except Refusal as refusal:
            return str(refusal)
        if any(mark in text for text in self.texts().values() for mark in ";|"):
            return "A label cannot contain ; or |."
        return super().problem()


class ChoicesEditor(Editor):
    wide = True

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._kind = cast(type[Choices], setting.kind)
        self._items: list[Choice] = []
        self._trials: Trials | None = None
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setAccessibleName(setting.label)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.add = button("Add…", lambda: self._edit(len(self._items)))
        self.edit = button("Edit…", lambda: self._edit(self.list.currentRow()))
        self.remove = button("Remove", lambda: self._put(self.list.currentRow(), []))
        self.list.doubleClicked.connect(self.edit.click)
        self.setFocusProxy(self.list)
        buttons = column(self.edit, self.add, self.remove, STRETCH)
        buttons.setSpacing(1)
        self.setLayout(row(self.list, buttons))
        self.list.setFixedHeight(buttons.sizeHint().height())

    def text(self) -> str:
        return str(self._kind(tuple(self._items)))

    def set_text(self, text: str) -> None:
        self._items = [] if text == AUTOMATIC else list(self._kind.read(text).items)
        self._put(0, self._items[:1])

    def set_trials(self, trials: Trials | None) -> None:
        self._trials = trials

    def _put(self, place: int, items: list[Choice]) -> None:
        self._items[place : place + 1] = items
        self.list.clear()
        own_trials = Models(tuple(self._items)).own_trials
        texts = [
            FITTED.format(it.label) if own_trials else self._in_words(it) for it in self._items
        ]
        self.list.addItems(texts or [USUAL] * self.setting.optional)
        self.list.setCurrentRow(min(place, len(self._items) - 1))
        modes = QListWidget.SelectionMode
        self.list.setSelectionMode(modes.SingleSelection if self._items else modes.NoSelection)
        self.add.setEnabled(not own_trials)
        self.edit.setEnabled(bool(self._items) and not own_trials)
        self.remove.setEnabled(bool(self._items))
        self.changed.emit()

    def _in_words(self, choice: Choice) -> str:
        known = self._kind.offered().get(choice.name)
        return str(replace(choice, name=known.title) if known else choice)

    def _edit(self, place: int) -> None:
        form = ChoiceForm(self._kind, Naming, trials=self._trials)
        if self._items:
            choice = self._items[min(place, len(self._items) - 1)]
            form.show_choice(choice)
            form.set_texts({"label": choice.label * (place < len(self._items))})
        elif self._trials:
            offered = self._kind.offered()
            usable = [name for name, item in offered.items() if not item.unmet(self._trials)]
            form.show_choice(Choice([*usable, *offered][0]))
        dialog = FormDialog(self, self.setting.label, "OK", form)
        dialog.resize(500, 600)
        dialog.accepted.connect(partial(self._accept, place, form))
        dialog.open()

    def _accept(self, place: int, form: ChoiceForm) -> None:
        self._put(place, [replace(form.choice, label=form.texts()["label"].strip())])
