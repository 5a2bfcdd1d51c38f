"""What the report lists at its end for each job: flags, settings, and any tables not yet shown."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from chronofit.core.words import listed
from chronofit.output.apa import apa_table
from chronofit.output.report.blocks import Block, Table
from chronofit.results import GROUP, Estimate, Fit, Section
from chronofit.running.jobs import Job, Result
from chronofit.settings import AUTOMATIC, NONE, as_text, describe

MOST_ROWS, MOST_PARTICIPANT_ROWS, MOST_COLUMNS = 120, 30, 11
LONGEST_VALUE = 300


def appendix(result: Result, name: str) -> Iterator[Block]:
    if len(flags := _flags(result.sections)):
        yield Table(f"{name}: flags, and how many participants have each", apa_table(flags))
    # The pages that release 0.2.0 saved have no tables of their own.
    if not any(section.small_tables for section in result.sections):
        yield from _exported_tables(result, name)
    yield Table(f"{name}: settings", apa_table(_settings(result.job)))


def _exported_tables(result: Result, job_name: str) -> Iterator[Block]:
    too_large = []
    for name, frame in result.tables.items():
        if "scope" not in frame or name == "verdicts":
            continue
        for scope, whose in ("group", "the group"), ("participant", "each participant"):
            rows = frame[frame["scope"] == scope].dropna(axis=1, how="all")
            most = MOST_ROWS if scope == "group" or name == "estimates" else MOST_PARTICIPANT_ROWS
            if len(rows) > most or rows.shape[1] - 2 > MOST_COLUMNS:
                too_large.append(f"{name}.csv")
            elif len(rows):
                yield Table(f"{job_name}: {name.replace('_', ' ')}, for {whose}", apa_table(rows))
    if too_large:
        yield f"Further rows are in the exported {listed(dict.fromkeys(too_large), 40)}."


def _flags(sections: Sequence[Section]) -> pd.DataFrame:
    people: dict[tuple[str, str], set[str]] = defaultdict(set)
    parameters: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for section in (it for it in sections if it.participant != GROUP):
        items: list[Estimate | Fit] = [*section.estimates, *section.fits]
        of_all = {flag for fit in section.fits for flag in fit.flags}
        for item in items:
            for flag in (it for it in item.flags if it != "fixed"):
                key = item.model, re.sub(r"= -?[\d.]+", "= …", flag)
                people[key].add(section.participant)
                if isinstance(item, Estimate) and flag not in of_all:
                    parameters[key][item.parameter] = None
    rows = [(*key, listed(parameters[key], 4), len(names)) for key, names in people.items()]
    rows.sort(key=lambda row: -row[-1])
    frame = pd.DataFrame(rows[:MOST_ROWS], columns=["model", "flag", "parameters", "participants"])
    return frame if frame["model"].nunique() > 1 else frame.drop(columns="model")


def _settings(job: Job) -> pd.DataFrame:
    """As the form labels them, and as the command line takes them."""
    kind: type = type(job.settings)
    rows = [("Seed", "seed", str(job.seed))]
    for item in (it for it in describe(kind) if not it.idle):
        value = getattr(job.settings, item.name)
        if item.usual and job.source and not value:
            value = tuple(item.usual(job.results if item.of_results else job.source.chosen)) or NONE
        text = as_text(value)
        if getattr(value, "from_file", False) and not text.startswith("{"):
            text = text.replace("\\", "/").rpartition("/")[2]  # Its folder is the user's business.
        if len(text) > LONGEST_VALUE:
            text = f"{text[:LONGEST_VALUE]}…"
        unit = "" if text in (AUTOMATIC, "") else item.unit
        rows.append((item.label, item.name, f"{text or 'not set'} {unit}".strip()))
    return pd.DataFrame(rows, columns=["setting", "name", "value"])
