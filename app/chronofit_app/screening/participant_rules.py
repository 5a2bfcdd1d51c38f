"""The dialog that excludes participants by rule, and shows whom it would exclude."""

from dataclasses import make_dataclass, replace

import pandas as pd
from PySide6.QtWidgets import QWidget

from chronofit.core.errors import Refusal
from chronofit.core.words import count
from chronofit.settings import as_texts, describe, setting
from chronofit.trials.dataset import Dataset
from chronofit.trials.screening import Screening
from chronofit.trials.screening.participants import applicable_rules, rules_table
from chronofit_app.background import Background
from chronofit_app.form import Form
from chronofit_app.form_dialog import FormDialog
from chronofit_app.table_view import TableView
from chronofit_app.widgets import label
from chronofit_app.workspace import Workspace


def _settings_class(names: list[str]) -> type:
    """These settings of `Screening`, with none folded away."""
    fields = [
        (
            item.name,
            Screening.__annotations__[item.name],
            setting(
                item.default,
                item.label,
                item.help,
                unit=item.unit,
                captions=item.captions,
                low=item.low,
                high=item.high,
            ),
        )
        for item in describe(Screening)
        if item.name in names
    ]
    return make_dataclass("ParticipantRules", fields, frozen=True)


class ParticipantRulesDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, data: Dataset) -> None:
        names = applicable_rules(data.trials)
        form = Form(_settings_class(names))
        form.set_texts(
            {name: text for name, text in as_texts(data.screening).items() if name in names}
        )
        self._data = data
        self.table, self.outcome = TableView(), label(bold=True)
        self.table.horizontalHeader().setStretchLastSection(True)
        super().__init__(
            parent,
            "Exclude participants by rule",
            "Apply",
            form,
            self.table,
            self.outcome,
            unmet=self._refusal,
        )
        self._background = Background(self)
        self.resize(920, 600)
        self.table.setMinimumHeight(340)
        form.changed.connect(self._preview)
        self.finished.connect(self._background.cancel)
        self.accepted.connect(
            lambda: workspace.change(
                "rules for participants", screening=self._rules(), kept_anyway=self._kept()
            )
        )
        self._preview()

    def _rules(self) -> Screening:
        return replace(self._data.screening, **vars(self.form.values()[0]))

    def _kept(self) -> frozenset[str]:
        """Exceptions were made to the old rules, not to new ones."""
        return self._data.kept_anyway if self._rules() == self._data.screening else frozenset()

    def _refusal(self) -> str:
        try:
            self._rules()
        except Refusal as refusal:
            return str(refusal)
        return ""

    def _preview(self) -> None:
        if self._refusal():
            return
        rules, data = self._rules(), self._data

        def show(table: pd.DataFrame) -> None:
            self.table.show_frame(table)
            breakers, people = (
                int((table["excluded for"] != "").sum()),
                count(len(table), "participant"),
            )
            self.outcome.setText(f"These rules exclude {breakers or 'none'} of {people}.")
            if rules.screening == "none":
                self.outcome.setText("All rules are turned off under Screening.")

        self._background.request(
            lambda: rules_table(data.screened, rules), show, self.outcome.setText
        )
