"""What the report says, as a list of blocks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count as counter

import pandas as pd

from chronofit.core.words import count, listed
from chronofit.output.apa import ApaTable, apa_table
from chronofit.output.figure_style import Style, draw
from chronofit.output.report.methods import methods_of
from chronofit.results import GROUP, Estimate, Finding, Fit, Section
from chronofit.running.jobs import Job, Result
from chronofit.settings import as_text, describe
from chronofit.trials.dataset import Dataset
from chronofit.trials.table import TRIAL_TYPES

FIGURE = Style("png", 85, 68, dpi=220, font_size=7.5)
MOST_SHOWN = 4
"""Participants whose own verdicts and figures stand in, where a topic has no group's figures."""
MOST_ROWS = 120
MOST_OWN_ROWS = 30
MOST_COLUMNS = 11


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Picture:
    description: str
    png: bytes


@dataclass(frozen=True)
class Table:
    number: int
    title: str
    body: ApaTable


@dataclass(frozen=True)
class Source:
    """An entry of the reference list, with *italics* between asterisks."""

    entry: str


Block = Heading | str | Finding | list[Picture] | Table | Source


def blocks_of(result: Result, greyscale: bool) -> Iterator[Block]:
    job, numbers = result.job, counter(1)

    def table(title: str, frame: pd.DataFrame) -> Iterator[Block]:
        if len(frame):
            yield Table(next(numbers), title, apa_table(frame))

    yield Heading(job.title, 1)
    source = f"{job.source.name}. " if job.source else ""
    yield f"{source}Made by Chronofit {result.release}."
    if data := job.source:
        yield Heading("Data")
        yield " ".join([_size(data), *data.notes])
        yield from table(
            "The trials of all participants together, errors included", _trial_counts(data)
        )
        yield Heading("Exclusions")
        yield data.sentence
        if data.left_out:
            yield f"Left out: {listed(sorted(data.left_out), 60)}."
        yield from table("Excluded trials", _exclusions(data))
    yield from _topics(result, greyscale, numbers)
    paragraphs, references = methods_of(result)
    yield Heading("Methods")
    yield from paragraphs
    if references:
        yield Heading("References")
        yield from map(Source, references)
    yield Heading("Tables")
    yield from table("Flags, and how many participants have each", _flags(result.sections))
    left = []
    for name, frame in result.tables.items():
        if "scope" not in frame or name == "verdicts":
            continue
        for scope, whose in ("group", "the group"), ("participant", "each participant"):
            rows = frame[frame["scope"] == scope].dropna(axis=1, how="all")
            most = MOST_ROWS if scope == "group" or name == "estimates" else MOST_OWN_ROWS
            if len(rows) <= most and rows.shape[1] - 2 <= MOST_COLUMNS:
                yield from table(f"{name.replace('_', ' ').capitalize()}, for {whose}", rows)
            elif len(rows):
                left.append(f"{name}.csv")
    if left:
        yield f"Further rows are in the exported {listed(dict.fromkeys(left), 40)}."
    yield Heading("Settings")
    yield from table("The settings of this job", _settings(job))


def _size(data: Dataset) -> str:
    people, trials = len(data.chosen.people), len(data.chosen)
    return f"{count(people, 'participant')} and {count(trials, 'trial')}."


def _trial_counts(data: Dataset) -> pd.DataFrame:
    trials, rows = data.chosen, []
    for kind in TRIAL_TYPES:
        if (own := trials.of_type(kind)).any():
            kept = own & trials.kept
            times = pd.Series(trials.numbers("rt_ms")[kept])
            rows.append(
                {
                    "trial type": kind if trials.has("trial_type") else "all",
                    "trials": int(own.sum()),
                    "kept": int(kept.sum()),
                    "with an RT": int(times.count()) if trials.has("rt_ms") else None,
                    "mean RT (ms)": times.mean(),
                    "correct (%)": 100 * pd.Series(trials.numbers("correct")[kept]).mean(),
                }
            )
    return pd.DataFrame(rows)


def _exclusions(data: Dataset) -> pd.DataFrame:
    lost = data.chosen.frame.loc[~data.chosen.kept].groupby("excluded")["participant"]
    counts = pd.DataFrame({"trials": lost.size(), "participants": lost.nunique()})
    return counts.nlargest(MOST_ROWS, "trials").rename_axis("reason").reset_index()


def _topics(result: Result, greyscale: bool, numbers: Iterator[int]) -> Iterator[Block]:
    topics: dict[tuple[str, str], list[Section]] = defaultdict(list)
    for section in result.sections:
        topics[section.split, section.topic].append(section)
    for (split, topic), sections in topics.items():
        yield Heading(f"{topic} ({result.job.by}: {split})" if split else topic)
        group = [part for part in sections if part.participant == GROUP]
        people = [part for part in sections if part.participant != GROUP and not part.skipped]
        for section in group:
            yield from _section(section, greyscale, numbers)
        reasons: dict[str, list[str]] = defaultdict(list)
        for section in sections:
            if section.skipped and section.participant != GROUP:
                reasons[" ".join(item.detail for item in section.findings)] += [section.participant]
        if reasons:
            failed = sum(map(len, reasons.values()))
            why = [f"{listed(names)}: {reason}" for reason, names in reasons.items()]
            why[5:] = ["verdicts.csv has the rest."] * (len(why) > 5)
            yield Finding(f"{count(failed, 'participant')} not analysed.", " ".join(why), "doubt")
        if not any(section.figures for section in group):
            for section in people[:MOST_SHOWN]:
                yield Heading(f"Participant {section.participant}", 3)
                yield from _section(section, greyscale, numbers)
            if len(people) > MOST_SHOWN:
                yield f"verdicts.csv has all {len(people):,} participants."


def _section(section: Section, greyscale: bool, numbers: Iterator[int]) -> Iterator[Block]:
    yield from section.findings[:1]
    for table in section.small_tables:
        if table.rows:
            yield Table(next(numbers), table.caption, ApaTable.of(table))
    yield from section.findings[1:]
    style = replace(FIGURE, greyscale=greyscale)
    pictures = [Picture(item.title, draw(item, style)) for item in section.figures]
    yield from (pictures[at : at + 2] for at in range(0, len(pictures), 2))


def _flags(sections: Sequence[Section]) -> pd.DataFrame:
    people: dict[tuple[str, str], set[str]] = defaultdict(set)
    for section in sections:
        items: list[Estimate | Fit] = [*section.estimates, *section.fits]
        for item in items:
            for flag in item.flags:
                if section.participant != GROUP and flag != "fixed":
                    people[item.model, re.sub(r"= -?[\d.]+", "= …", flag)].add(section.participant)
    rows = sorted(((*key, len(names)) for key, names in people.items()), key=lambda row: -row[2])
    return pd.DataFrame(rows[:MOST_ROWS], columns=["model", "flag", "participants"])


def _settings(job: Job) -> pd.DataFrame:
    kind: type = type(job.settings)
    rows = [("Seed", "seed", str(job.seed))]
    for item in describe(kind):
        value = getattr(job.settings, item.name)
        text = as_text(value)
        if getattr(value, "from_file", False) and not text.startswith("{"):
            text = text.replace("\\", "/").rpartition("/")[2]  # Its folder is the user's business.
        unit = item.unit if value is not None else ""
        rows.append((item.label, item.name, f"{text[:300]}{'…' * (len(text) > 300)} {unit}"))
    return pd.DataFrame(rows, columns=["setting", "name", "value"])
