"""A form made from a settings class."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QToolButton, QWidget

from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.designs.kinds import columns_of
from chronofit.settings import Setting, as_text, build, describe
from chronofit.trials.table import Trials
from chronofit_app.editor import Editor
from chronofit_app.editors import editor_for
from chronofit_app.widgets import column, holding, label, tooltip


class Form(QWidget):
    """The options that matter, with the rest folded away. It may join several classes."""

    changed = Signal()

    def __init__(self, *classes: type) -> None:
        super().__init__()
        self._classes = classes
        self.editors: dict[str, Editor] = {}
        shown, folded = _rows(), _rows()
        for setting in (item for kind in classes for item in describe(kind)):
            editor = self.editors[setting.name] = self._editor(setting)
            editor.set_text(as_text(setting.default))
            editor.changed.connect(self.changed)
            editor.setToolTip(tooltip(setting.help))
            editor.setAccessibleName(setting.label)
            if not setting.idle:
                _add(folded if setting.folded else shown, editor)
        self._folded = holding(folded)
        self.more = QToolButton(autoRaise=True)
        self.more.setText("More options")
        self.more.setCheckable(True)
        self.more.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.more.toggled.connect(self._unfold)
        self.setLayout(column(shown, self.more, self._folded))
        self.more.setVisible(folded.rowCount() > 0)
        self._unfold(False)

    def _editor(self, setting: Setting) -> Editor:
        return editor_for(setting)

    def _unfold(self, unfolded: bool) -> None:
        self._folded.setVisible(unfolded)
        self.more.setArrowType(Qt.ArrowType.DownArrow if unfolded else Qt.ArrowType.RightArrow)

    def texts(self) -> dict[str, str]:
        return {name: editor.text() for name, editor in self.editors.items()}

    def set_texts(self, texts: Mapping[str, str]) -> None:
        self.blockSignals(True)
        for name, text in texts.items():
            self.editors[name].set_text(text)
        self.blockSignals(False)
        self.changed.emit()

    def set_trials(self, trials: Trials | None) -> None:
        """A design on a column that these trials lack goes back to its default."""
        for editor in self.editors.values():
            editor.set_trials(trials)
            if trials and editor.setting.kind is Design:
                with suppress(Refusal):
                    if not all(map(trials.has, columns_of(editor.setting.read(editor.text())))):
                        editor.set_text(as_text(editor.setting.default))

    def values(self) -> list[Any]:
        """One checked instance of each class. Raises a Refusal that names the bad field."""
        texts = self.texts()
        return [
            build(kind, {item.name: texts[item.name] for item in describe(kind)})
            for kind in self._classes
        ]

    def problem(self) -> str:
        try:
            self.values()
        except Refusal as refusal:
            return str(refusal)
        return ""


def _add(rows: QFormLayout, editor: Editor) -> None:
    if editor.labelled:
        rows.addRow(editor)
        return
    caption = label(editor.setting.label, wrap=False)
    caption.setToolTip(editor.toolTip())
    if editor.wide:
        rows.addRow(caption)
        rows.addRow(editor)
    else:
        rows.addRow(caption, editor)


def _rows() -> QFormLayout:
    rows = QFormLayout()
    rows.setContentsMargins(0, 0, 0, 0)
    rows.setVerticalSpacing(4)
    rows.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
    rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return rows
