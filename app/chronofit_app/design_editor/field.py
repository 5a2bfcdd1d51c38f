"""A design's place in a form: a button that says what it is, and opens the dialog."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from chronofit.errors import Refusal
from chronofit.fitting.design import Design
from chronofit.settings import AUTOMATIC, Setting, as_text
from chronofit.trials.table import Trials
from chronofit_app.design_editor.dialog import DesignDialog, numeric_columns
from chronofit_app.design_editor.kinds import in_words
from chronofit_app.editor import Editor
from chronofit_app.widgets import button, row


class DesignEditor(Editor):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._text, self._words = "", ""
        self._trials: Trials | None = None
        self.button = button("", self.edit)
        self.button.setAutoDefault(False)
        self.button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.button.setMinimumWidth(100)
        self.setFocusProxy(self.button)
        self.setLayout(row(self.button))

    def text(self) -> str:
        return self._text

    def set_text(self, text: str) -> None:
        self._text = text
        self._describe()
        self.changed.emit()

    def set_trials(self, trials: Trials | None) -> None:
        self._trials = trials
        self._describe()

    def _design(self) -> Design | None:
        design: Design | None = self.setting.default
        with suppress(Refusal):
            design = self.setting.read(self._text)
        return design

    def _describe(self) -> None:
        self._words = self._text
        with suppress(Refusal):
            design = self.setting.read(self._text)
            automatic = self.setting.captions.get(AUTOMATIC) or "automatic"
            self._words = in_words(design, numeric_columns(self._trials)) if design else automatic
        self._caption()

    def _caption(self) -> None:
        room = max(self.width(), 100) - 16
        text = self.fontMetrics().elidedText(f"{self._words}…", Qt.TextElideMode.ElideRight, room)
        self.button.setText(text.replace("&", "&&"))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._caption()

    def edit(self) -> DesignDialog:
        settings, name = self._counting_settings(), self.setting.name

        def counter(design: Design | None, trials: Trials) -> int | None:
            with suppress(Refusal):
                if settings:
                    return int(replace(settings, **{name: design}).free_parameters(trials))
            return None

        dialog = DesignDialog(self, self.setting, self._design(), self._trials, counter)
        dialog.accepted.connect(lambda: self.set_text(as_text(dialog.design)))
        dialog.open()
        return dialog

    def _counting_settings(self) -> Any:
        """The form's settings, if they have a method `free_parameters(trials)`."""
        form: QObject | None = self
        while form is not None and not hasattr(form, "values"):
            form = form.parent()
        with suppress(Refusal):
            found = form.values() if form is not None else ()
            return next((item for item in found if hasattr(item, "free_parameters")), None)
        return None
