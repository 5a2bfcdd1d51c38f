"""The files that make up an exported folder, and what goes into each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO, Literal

from chronofit.core.figures import Figure
from chronofit.core.monitor import checkpoint
from chronofit.output.csv import DECIMAL_COMMA, PLAIN, stream_table
from chronofit.output.figure_file import draw
from chronofit.output.figure_style import FORMATS, MOST_PANELS, Panels, Style, panels
from chronofit.output.project import SUFFIX, Project, ReadData
from chronofit.output.project.storage import stream_project
from chronofit.output.protection import Write
from chronofit.output.report import FORMATS as REPORT_FORMATS
from chronofit.output.report import Report
from chronofit.results import GROUP
from chronofit.running import tables
from chronofit.running.jobs import Job, Result, chain_of
from chronofit.running.tables import participant_columns
from chronofit.settings import as_texts, setting

RECORD = "settings.json"
PROJECT = f"project{SUFFIX}"
ALWAYS = (RECORD, PROJECT, "wide.csv", "verdicts.csv", *(f"{name}.csv" for name in tables.STANDARD))

Files = Mapping[str, Write]


@dataclass(frozen=True)
class Extras:
    """What is written besides the CSV files, the settings and the project."""

    workbook: bool = setting(False, "Excel workbook", "Every table, on a sheet of its own.")
    report: bool = setting(False, "Report", "For Word, as PDF and as HTML, with the methods.")
    figures: tuple[Literal["pdf", "svg", "png", "tiff"], ...] = setting(
        (), "Figures", "The group's figures, in each of these formats.", captions=FORMATS
    )
    sheets: bool = setting(False, "Participants' sheets", "Each figure for everyone, on one sheet.")
    greyscale: bool = setting(False, "Greyscale", "Tells series apart by shade and symbol.")
    decimal_comma: bool = setting(
        False, "Decimal comma", "CSV with 0,5 and semicolons, as Excel reads it in much of Europe."
    )
    columns: tuple[str, ...] = setting(
        (),
        "Participants' columns for wide.csv",
        "Such as group and age. Those that the analysis used are always there.",
        options=participant_columns,
    )
    all_data: bool = setting(
        False,
        "All data (not for sharing)",
        "Also the unused columns, the participants left out, and notes that name files or people.",
    )


def safe_name(text: str) -> str:
    """Text as part of a file's name, on any system."""
    return re.sub(r"[^\w.+-]+", "_", text).strip("._")[:60] or "_"


def files_of(result: Result, extras: Extras) -> Files:
    """Each file's name, and what writes it."""
    dialect = DECIMAL_COMMA if extras.decimal_comma else PLAIN
    points = tables.points(result.sections, result.job.by)
    files: dict[str, Write] = {}
    for prefix, frames in (("", result.tables.items()), ("points/", points)):
        for name, frame in frames:
            checkpoint()
            write: Write = partial(stream_table, frame, dialect=dialect)
            _add(files, prefix + safe_name(name), "csv", write)
    files[PROJECT] = partial(stream_project, Project.of(result))
    if extras.workbook:
        from chronofit.output.workbook import write_workbook

        files["results.xlsx"] = partial(write_workbook, result.tables)
    if extras.report:
        files |= report_files([result], extras)
    for kind in extras.figures or (("pdf",) if extras.sheets else ()):
        style = Style(kind, greyscale=extras.greyscale)
        for name, subject, sized in _figures(result, style, extras.sheets):
            _add(files, f"figures/{name}", kind, partial(_figure, subject, sized))
    return files


def report_files(results: Sequence[Result], extras: Extras) -> Files:
    """One report of these results and of all that they rest on, in every format."""
    report = Report(chain_of(results), greyscale=extras.greyscale)
    return {f"report.{suffix}": partial(report.write, suffix) for suffix in REPORT_FORMATS}


def _add(files: dict[str, Write], stem: str, suffix: str, write: Write) -> None:
    """Under a name that is free even where capitals do not count."""
    taken, name, number = {name.casefold() for name in files}, f"{stem}.{suffix}", 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}_{number}.{suffix}"
    files[name] = write


def _figures(
    result: Result, style: Style, sheets: bool
) -> Iterator[tuple[str, Figure | Panels, Style]]:
    """The group's figures. Where a topic has none, its participants' stand in."""
    sections, done = result.sections, set()
    covered = {part.key[:2] for part in sections if part.participant == GROUP and part.figures}
    for section in sections:
        for figure in section.figures:
            name = "_".join(map(safe_name, filter(None, [figure.name, section.split])))
            key = *section.key[:2], figure.name
            if section.participant == GROUP:
                yield name, figure, style
            elif key not in done and (sheets or key[:2] not in covered):
                done.add(key)
                everyone = panels(sections, section, figure.name)
                if len(everyone) == 1:
                    yield f"{name}_{safe_name(section.participant)}", figure, style
                    continue
                page = replace(style, width=180, dpi=300 if len(everyone) < 200 else 150)
                for at in range(0, len(everyone), MOST_PANELS):
                    yield f"{name}_participants", everyone[at : at + MOST_PANELS], page


def _figure(subject: Figure | Panels, style: Style, stream: BinaryIO) -> None:
    stream.write(draw(subject, style))


def record_of(job: Job) -> dict[str, object]:
    """The job as `RECORD` describes it."""
    record: dict[str, object] = {
        "analysis": job.analysis.name,
        "seed": job.seed,
        "settings": as_texts(job.settings),
    }
    if data := job.data:
        record |= {
            "data": data.name,
            "import": data.notes,
            "recipe": data.recipe if isinstance(data, ReadData) else {},
            "by": data.by,
            "participants_left_out": list(data.left_out_trials),
            "screening": as_texts(data.screening),
            "screening_summary": data.sentence,
        }
    if job.results:
        record["inputs"] = [record_of(result.job) for result in job.results]
    return record
