"""The form that makes a job, in the Settings panel or in a dialog."""

from dataclasses import dataclass
from typing import Any

from chronofit.analysis import Analysis
from chronofit.planning.choices import Choices
from chronofit.running.jobs import DEFAULT_SEED, Job, Result
from chronofit.settings import Setting, as_texts, setting
from chronofit.trials.dataset import Dataset
from chronofit_app.editor import Editor
from chronofit_app.form import Form
from chronofit_app.planning.choosing import ChoicesEditor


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

    def _editor(self, setting: Setting) -> Editor:
        listed = issubclass(setting.kind, Choices)
        return ChoicesEditor(setting) if listed else super()._editor(setting)

    def job(self, data: Dataset | None = None, results: tuple[Result, ...] = ()) -> Job:
        settings, identity = self.values()
        return Job(self.analysis, settings, data, results, identity.seed, identity.job_name)

    def show_job(self, job: Job) -> None:
        self.set_texts(as_texts(job.settings) | as_texts(Identity(job.seed, job.name)))
