"""The editor for each type of setting."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

from PySide6.QtWidgets import QCheckBox, QGridLayout, QLayout, QLineEdit

from chronofit.designs.design import Design
from chronofit.running.jobs import Result
from chronofit.settings import AUTOMATIC, NONE, Setting
from chronofit.trials.table import Trials
from chronofit_app.design_editor import DesignEditor
from chronofit_app.editor import Editor
from chronofit_app.files import open_file
from chronofit_app.widgets import Combo, column, label, row, small_button, unmarked


class TextEditor(Editor):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.line = QLineEdit()
        self._comma = ", " if setting.many and setting.kind in (int, float) else ","
        """With a space, so that 100, 200 is not read as one number."""
        if setting.optional:
            self.line.setPlaceholderText(setting.captions.get(AUTOMATIC, "automatic"))
        self.line.textChanged.connect(self.changed)
        self.setFocusProxy(self.line)
        self.setLayout(row(self.line, *([label(setting.unit, wrap=False)] if setting.unit else [])))

    def text(self) -> str:
        return self.line.text().replace(self._comma, ",")

    def set_text(self, text: str) -> None:
        blank = self.setting.optional and text == AUTOMATIC
        self.line.setText("" if blank else text.replace(self._comma, ",").replace(",", self._comma))
        self.line.setCursorPosition(0)


class FileEditor(TextEditor):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.line.setPlaceholderText(setting.captions.get(AUTOMATIC, "none"))
        self.line.setMaxLength(2**30)
        cast(QLayout, self.layout()).addWidget(small_button("…", self._choose, "Choose a file"))

    def _choose(self) -> None:
        open_file(self, self.setting.label, lambda path: self.line.setText(str(path)))


class SwitchEditor(Editor):
    labelled = True

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.box = QCheckBox(unmarked(setting.label))
        self.box.toggled.connect(self.changed)
        self.setFocusProxy(self.box)
        self.setLayout(row(self.box))

    def text(self) -> str:
        return "yes" if self.box.isChecked() else "no"

    def set_text(self, text: str) -> None:
        self.box.setChecked(text == "yes")


class ChoiceEditor(Editor):
    """One of a Literal's values, or of the options that the data give."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.combo = Combo(setting.label)
        self.combo.currentIndexChanged.connect(self.changed)
        self.setFocusProxy(self.combo)
        self.setLayout(row(self.combo))
        self.set_trials(None)

    def text(self) -> str:
        return str(self.combo.currentData() or "")

    def set_text(self, text: str) -> None:
        if self.combo.findData(text) < 0:
            self.combo.addItem(text, text)
        self.combo.setCurrentIndex(self.combo.findData(text))

    def set_trials(self, trials: Trials | None) -> None:
        setting = self.setting
        values = [AUTOMATIC] if setting.optional else [""] if setting.default == "" else []
        values += setting.options(trials) if setting.options and trials else setting.choices
        captions = {AUTOMATIC: "automatic", "": "none", **setting.captions}
        self.combo.blockSignals(True)
        self.combo.offer({value: captions.get(value, value) for value in values})
        self.combo.blockSignals(False)


class TicksEditor(Editor):
    """Any number of a Literal's values, or of the options that the data give."""

    wide = True

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.boxes: dict[str, QCheckBox] = {}
        self._usual: list[str] = []
        self._list = QGridLayout()
        self._list.setContentsMargins(0, 0, 0, 0)
        self._list.setVerticalSpacing(0)
        self._none = label("None to choose from.", quiet=True)
        self.setLayout(column(self._list, self._none))
        self.set_trials(None)

    def text(self) -> str:
        ticked = [value for value, box in self.boxes.items() if box.isChecked()]
        return "" if set(ticked) == set(self._usual) else ",".join(ticked) or NONE

    def set_text(self, text: str) -> None:
        for value, box in self.boxes.items():
            box.setChecked(value in (text.split(",") if text else self._usual))

    def set_trials(self, trials: Trials | None) -> None:
        if not self.setting.of_results:
            self._offer(trials)

    def set_results(self, results: Sequence[Result]) -> None:
        if self.setting.of_results:
            self._offer(results)

    def _offer(self, given: object) -> None:
        setting, text = self.setting, self.text()
        values = setting.options(given) if setting.options and given else setting.choices
        usual = list(setting.usual(given)) if setting.usual and given else []
        self._none.setVisible(not values)
        if list(values) == list(self.boxes) and usual == self._usual:
            return
        before = text.split(",") if text else usual
        if usual and text != NONE and not set(before) & set(values):
            before = usual
        self._usual = usual
        captions = values if isinstance(values, Mapping) else setting.captions
        for box in self.boxes.values():
            box.deleteLater()
        self.boxes = {}
        longest = max((len(captions.get(value, value)) for value in values), default=0)
        across = 4 if longest < 5 else 2 if longest < (28 if setting.of_results else 16) else 1
        for place, value in enumerate(values):
            box = self.boxes[value] = QCheckBox(unmarked(captions.get(value, value)))
            box.setChecked(value in before)
            box.toggled.connect(self.changed)
            self._list.addWidget(box, *divmod(place, across))


def editor_for(setting: Setting) -> Editor:
    """A new type of setting adds its editor here. Without one it is typed as text."""
    if setting.choices or setting.options:
        return TicksEditor(setting) if setting.many else ChoiceEditor(setting)
    if setting.kind is Design:
        return DesignEditor(setting)
    if setting.kind is bool:
        return SwitchEditor(setting)
    if setting.kind is Path or getattr(setting.kind, "from_file", False):
        return FileEditor(setting)
    return TextEditor(setting)
