"""The form that makes a job, in the Settings panel or in a dialog."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from chronofit.analysis import Analysis
from chronofit.designs.design import Design
from chronofit.running.jobs import DEFAULT_SEED, Job, Result
from chronofit.settings import as_text, as_texts, describe, setting
from chronofit.trials.dataset import Dataset
from chronofit_app.design_editor.kinds import in_words, numeric_columns
from chronofit_app.form import Form
from chronofit_app.widgets import STRETCH, closing_buttons, column, label, scrolling

LONGEST_VALUE = 200


@dataclass(frozen=True)
class Identity:
    seed: int = setting(
        DEFAULT_SEED, "Seed", "The same seed gives the same random numbers.", low=0, folded=True
    )
    job_name: str = setting("", "Job name", "Shown in the queue and in comparisons.", folded=True)


class JobForm(Form):
    def __init__(self, analysis: Analysis[Any, Any]) -> None:
        super().__init__(analysis.settings, Identity)
        self.analysis = analysis

    def job(self, data: Dataset | None = None, results: tuple[Result, ...] = ()) -> Job:
        settings, identity = self.values()
        return Job(self.analysis, settings, data, results, identity.seed, identity.job_name)

    def show_job(self, job: Job) -> None:
        self.set_texts(as_texts(job.settings) | as_texts(Identity(job.seed, job.name)))


_departures: WeakKeyDictionary[Job, str] = WeakKeyDictionary()


def departures(job: Job) -> str:
    """The settings that are not the defaults, as the form words them. They tell jobs apart."""
    if job not in _departures:
        kind: type = type(job.settings)
        numeric, parts = numeric_columns(job.source.trials if job.source else None), []
        for item in describe(kind):
            if (value := getattr(job.settings, item.name)) == item.default:
                continue
            if isinstance(value, Design):
                parts.append(f"{item.name} {in_words(value, numeric)}")
            else:
                texts = map(as_text, value if item.many else [value])
                words = ", ".join(item.captions.get(text, text) for text in texts)
                parts.append(f"{item.label}: {words[:LONGEST_VALUE]}")
        _departures[job] = "; ".join(parts)
    return _departures[job]


class FormDialog(QDialog):
    """A form with one action, which is greyed out with the reason while it cannot be done."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        verb: str,
        form: Form,
        *above: QWidget,
        unmet: Callable[[], str] = str,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.form, self._unmet, self.problem = form, unmet, label()
        buttons, self.go = closing_buttons(self, verb)
        self.setLayout(
            column(*above, scrolling(column(form, STRETCH)), self.problem, buttons, margin=10)
        )
        self.resize(460, 440)
        form.changed.connect(self.check)
        self.check()

    def check(self) -> None:
        self.problem.setText(self._unmet() or self.form.problem())
        self.go.setEnabled(not self.problem.text())
