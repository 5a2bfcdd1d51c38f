"""What a project holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from chronofit.running.jobs import Job, Result
from chronofit.trials.dataset import Dataset
from chronofit.trials.importing import Imported


@dataclass(frozen=True, eq=False)
class ReadData(Dataset):
    """Data that remember how their files were read."""

    roles: Mapping[str, str] = field(default_factory=dict)
    recipe: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, read: Imported, **more: Any) -> "ReadData":
        more |= {"roles": read.roles, "recipe": read.recipe, "inputs": read.inputs}
        return cls(read.trials, read.name, read.notes, **more)

    @property
    def imported(self) -> Imported:
        """Without the files' raw rows, which a project does not keep."""
        return Imported(self.trials, self.name, self.notes, self.roles, dict(self.recipe))


@dataclass(frozen=True)
class SavedJob:
    """A row of the queue. A job that was running is saved as waiting."""

    result: Result
    number: int = 1
    state: Literal["waiting", "done", "failed", "cancelled"] = "done"
    seconds: float = 0.0
    problem: str = ""


@dataclass(frozen=True, eq=False)
class Project:
    data: Dataset | None = None
    queue: tuple[SavedJob, ...] = ()
    forms: tuple[Job, ...] = ()
    """The settings as they stand in the window, as jobs without data."""
    analysis: str = ""
    """The one that is chosen under Settings."""
    shown: int = 0
    """The number of the job on display."""

    @classmethod
    def of(cls, result: Result) -> "Project":
        """One finished job, with all that it rests on."""
        job = result.job
        form = Job(job.analysis, job.settings, seed=job.seed, name=job.name)
        forms = (form,) if job.data else ()
        return cls(job.source, (SavedJob(result),), forms, job.analysis.name, 1)
