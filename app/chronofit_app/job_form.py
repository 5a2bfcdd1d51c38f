"""The form that makes a job, in the Settings panel or in a dialog."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from chronofit.analysis import Analysis
from chronofit.running.jobs import DEFAULT_SEED, Job, Result
from chronofit.settings import as_texts, setting
from chronofit.trials.dataset import Dataset
from chronofit_app.form import Form
from chronofit_app.widgets import STRETCH, closing_buttons, column, label, scrolling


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
