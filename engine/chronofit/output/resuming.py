"""A study outside the window keeps its sums in a project file, and goes on from there."""

from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic

from chronofit.core.errors import Refusal
from chronofit.output.atomic import writing_to
from chronofit.output.project import Project, SavedJob, read_project, write_project
from chronofit.output.protection import inputs_of, spare_inputs
from chronofit.output.sharing import shareable
from chronofit.results import Section
from chronofit.running.jobs import Job, Result

SAVE_SECONDS = 5


def resumed(job: Job, path: Path, execute: Callable[..., Result]) -> Result:
    """`execute` takes `earlier` and `on_section`. The file stays when the study is done."""
    if not job.analysis.resumes:
        raise Refusal(f"'{job.analysis.name}' is no study, so it cannot be resumed.")
    latest, saved = Result(job, tuple(_earlier(job, path))), monotonic()

    shared = shareable(latest).job  # The file may be left in a folder of results.

    def save() -> None:
        with writing_to(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        progress = SavedJob(Result(shared, latest.sections), state="waiting")
        write_project(Project(queue=(progress,), shown=1), path)

    def keep(section: Section) -> None:
        nonlocal latest, saved
        latest = latest.updated([section])
        if monotonic() - saved > SAVE_SECONDS:
            save()
            saved = monotonic()

    try:
        return execute(earlier=latest.sections, on_section=keep)
    finally:
        if latest.sections:
            save()


def _earlier(job: Job, path: Path) -> Sequence[Section]:
    if not path.exists():
        return ()
    spare_inputs([path], inputs_of(job))
    project = read_project(path)
    if project.data or project.forms or [item.state for item in project.queue] != ["waiting"]:
        raise Refusal(f"{path} is a saved project, not a study's progress. Choose another place.")
    if _identity((earlier := project.queue[0].result).job) == _identity(job):
        return earlier.sections
    raise Refusal(f"{path} holds a study with other settings. Delete it, or choose another place.")


def _identity(job: Job) -> tuple[object, ...]:
    return job.settings, job.seed, [given.estimates.to_csv() for given in job.results]
