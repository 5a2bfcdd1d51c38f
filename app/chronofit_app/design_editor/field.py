"""A design's place in a form: a list of the usual ones, whose last entry opens the dialog."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject

from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.designs.kinds import in_words, numeric_columns, usual_designs
from chronofit.settings import AUTOMATIC, Setting, as_text
from chronofit.trials.table import Trials
from chronofit_app.design_editor.dialog import DesignDialog
from chronofit_app.editor import Editor
from chronofit_app.widgets import Combo, row

OTHER = "Other…"


class DesignEditor(Editor):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._text = ""
        self._trials: Trials | None = None
        self.combo = Combo(setting.label)
        self.combo.activated.connect(self._pick)
        self.setFocusProxy(self.combo)
        self.setLayout(row(self.combo))

    def text(self) -> str:
        return self._text

    def set_text(self, text: str) -> None:
        self._text = text
        self._describe()
        self.changed.emit()

    def set_trials(self, trials: Trials | None) -> None:
        if trials is not self._trials:
            self._trials = trials
            self._describe()

    def _design(self) -> Design | None:
        design: Design | None = self.setting.default
        with suppress(Refusal):
            design = self.setting.read(self._text)
        return design

    def _words(self, text: str) -> str:
        with suppress(Refusal):
            if design := self.setting.read(text):
                return in_words(design, numeric_columns(self._trials))
            return self.setting.captions.get(AUTOMATIC) or "automatic"
        return text

    def _describe(self) -> None:
        plain = (as_text(self.setting.default), str(Design()))
        offered = {self._words(text): text for text in plain}
        offered |= usual_designs(self._trials) if self._trials else {}
        offered[now := self._words(self._text)] = self._text
        self.combo.clear()
        for words, text in offered.items():
            self.combo.addItem(words, text)
        self.combo.addItem(OTHER)
        self.combo.setCurrentIndex(list(offered).index(now))

    def _pick(self, place: int) -> None:
        if place == self.combo.count() - 1:
            self._describe()
            self.edit()
        else:
            self.set_text(self.combo.itemData(place))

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
            settings = form.values() if form is not None else ()
            return next((item for item in settings if hasattr(item, "free_parameters")), None)
        return None
