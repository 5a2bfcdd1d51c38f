"""A result as a folder of files: what Export and `chronofit run` write."""

import json
from importlib.metadata import version
from pathlib import Path

from chronofit import tables
from chronofit.errors import Refusal
from chronofit.jobs import Job, Result
from chronofit.monitor import checkpoint
from chronofit.output.csv import write_table
from chronofit.settings import as_texts

RECORD = "settings.json"


def holds_export(folder: Path) -> bool:
    return (folder / RECORD).exists() or (folder / "estimates.csv").exists()


def write_folder(result: Result, folder: Path) -> None:
    """Write every table, the points behind every figure, and how they were made.

    An earlier export in the folder is replaced whole, so that no stale table passes for new.
    """
    written = []
    try:
        stale = _earlier_files(folder)
        (folder / "points").mkdir(parents=True, exist_ok=True)
        points = tables.points(result.sections, result.job.by)
        for prefix, frames in (("", result.tables.items()), ("points/", points)):
            for name, frame in frames:
                checkpoint()
                written.append(f"{prefix}{name}.csv")
                write_table(frame, folder / written[-1])
        record = {"version": version("chronofit"), **_record(result.job), "files": written}
        (folder / RECORD).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        for name in stale.difference(written):
            (folder / name).unlink()
    except OSError as error:
        raise Refusal(f"Could not write to {error.filename or folder}: {error.strerror}.") from None


def _earlier_files(folder: Path) -> set[str]:
    """The tables in this folder that its own record says an export wrote."""
    present = [*folder.glob("*.csv"), *folder.glob("points/*.csv")]
    try:
        listed = json.loads((folder / RECORD).read_text(encoding="utf-8"))["files"]
        return {path.relative_to(folder).as_posix() for path in present} & set(listed)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return set()


def _record(job: Job) -> dict[str, object]:
    record: dict[str, object] = {
        "analysis": job.analysis.name,
        "seed": job.seed,
        "settings": as_texts(job.settings),
    }
    if data := job.data:
        record |= {
            "data": data.name,
            "import": data.notes,
            "by": data.by,
            "participants_left_out": sorted(data.left_out),
            "screening": as_texts(data.screening),
            "screening_summary": data.sentence,
        }
    if job.results:
        record["inputs"] = [_record(result.job) for result in job.results]
    return record
