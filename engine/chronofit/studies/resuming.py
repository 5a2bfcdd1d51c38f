"""A study outside the window keeps its sums in a project file, and goes on from there."""

from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic

from chronofit.errors import Refusal
from chronofit.jobs import Job, Result
from chronofit.output.atomic import writing_to
from chronofit.output.project import Project, SavedJob, read_project, write_project
from chronofit.results import Section

SAVE_SECONDS = 5


def resumed(job: Job, path: Path, execute: Callable[..., Result]) -> Result:
    """`execute` takes `earlier` and `on_section`. The file stays when the study is done."""
    if not job.analysis.resumes:
        raise Refusal(f"'{job.analysis.name}' is no study, so it cannot be resumed.")
    latest, saved = Result(job, tuple(_earlier(job, path))), monotonic()

    def save() -> None:
        with writing_to(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        write_project(Project(queue=(SavedJob(latest, state="waiting"),), shown=1), path)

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
    queue = read_project(path).queue
    for item in queue if len(queue) == 1 else ():
        if _identity(item.result.job) == _identity(job):
            return item.result.sections
    raise Refusal(f"{path} holds a study with other settings. Delete it, or choose another place.")


def _identity(job: Job) -> tuple[object, ...]:
    return job.settings, job.seed, [given.estimates.to_csv() for given in job.results]
