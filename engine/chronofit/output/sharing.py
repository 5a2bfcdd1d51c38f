"""A result with no more of the data than reproduces it, since people publish their exports."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chronofit.core.monitor import checkpoint
from chronofit.designs.design import MOST_LISTED, Design
from chronofit.output.project import ReadData
from chronofit.output.redaction import mentions, redacted
from chronofit.results import Estimate, Fit
from chronofit.running.jobs import Job, Result, chain_of
from chronofit.settings import as_text, describe
from chronofit.trials.dataset import Dataset
from chronofit.trials.screening import kept_range
from chronofit.trials.screening.reasons import RESTORED
from chronofit.trials.table import Trials


def shareable(result: Result) -> Result:
    """The same sections, on data without unused columns, people left out or names of files."""
    return shareable_together([result])[0]


def shareable_together(results: Sequence[Result], columns: Iterable[str] = ()) -> list[Result]:
    """As `shareable`. Jobs on the same data keep the columns that any of them uses, and these."""
    steps = chain_of(results)
    needed: dict[Dataset, set[str]] = defaultdict(lambda: set(columns))
    for step in steps:
        for data in _datasets(step.job):
            needed[data] |= _columns_used(step, data)
    reduced = {data: _reduced(data, names) for data, names in needed.items()}
    _share_tables(reduced)
    copies: dict[Result, Result] = {}
    for step in steps:
        job, settings = step.job, step.job.settings
        if job.data and job.analysis.trimmed:
            settings = job.analysis.trimmed(job.data.chosen, settings)
        earlier = tuple(copies[given] for given in job.results)
        job = replace(job, data=job.data and reduced[job.data], settings=settings, results=earlier)
        copies[step] = replace(step, job=job)
    return [copies[result] for result in results]


def _datasets(job: Job) -> list[Dataset]:
    """A tool may read the trials of any job that it rests on."""
    earlier = [data for given in job.results for data in _datasets(given.job)]
    return [job.data] if job.data else earlier


def _columns_used(result: Result, data: Dataset) -> set[str]:
    job, rules = result.job, data.screening
    columns = {data.by, RESTORED, *rules.screen_within}
    columns |= {column for item in rules.own_cutoffs.entries for column, _ in item.where}
    columns |= set(_named_in_settings(job.settings, data.trials.conditions))
    columns |= set(_named_in_verdicts(result, data.chosen))
    if job.data and job.analysis.finds:
        for part in data.parts.values():
            columns |= set(job.analysis.finds(part, job.settings))
    elif job.results and job.analysis.finds:
        columns |= set(job.analysis.finds(job.results, job.settings))
    return columns


def _named_in_settings(settings: Any, columns: Iterable[str]) -> Iterator[str]:
    kind: type = type(settings)
    for item in describe(kind):
        value = getattr(settings, item.name)
        if isinstance(value, Design):
            yield from (variable.column for variable in value.variables)
        elif item.kind is str and value and not item.choices:
            yield from value if item.many else [value]
        elif hasattr(value, "parse") and not getattr(value, "from_file", False):
            # Such as a study's analyses, which have settings of their own.
            yield from (name for name in columns if mentions(as_text(value), name))


def _named_in_verdicts(result: Result, trials: Trials) -> Iterator[str]:
    """Conditions that an analysis remarks on unasked, such as one that its model ignores."""
    texts: set[str] = set()
    for section in result.sections:
        flagged: list[Estimate | Fit] = [*section.estimates, *section.fits]
        texts.update(flag for item in flagged for flag in item.flags)
        texts.update(f"{item.headline} {item.detail}" for item in section.findings)
    said = "\n".join(texts)
    for name in trials.conditions:
        checkpoint()
        # A column called `trials` or `time` is not meant wherever that word is used.
        cue = rf"(effect of |by |with |across |between |column |'){re.escape(name)}(?!\w)"
        if name in said and re.search(cue, said):
            levels = trials.frame[name].groupby(trials.person_of).nunique()
            if 1 < levels.max() <= MOST_LISTED:
                yield name


def _reduced(data: Dataset, needed: set[str]) -> Dataset:
    whole = data.without_left_out()
    # With fewer columns or people, the design might be guessed otherwise.
    declared = {name: item for name, item in data.screened.declared.items() if name in needed}
    whole = replace(whole, trials=replace(whole.trials, declared=declared))
    unused = [name for name in data.trials.conditions if name not in needed]
    reduced = _without(whole, unused)
    if unused and _inferred(reduced) != (inferred := _inferred(data)):
        reduced = whole
        for name in unused:
            checkpoint()
            if _inferred(fewer := _without(reduced, [name])) == inferred:
                reduced = fewer
    return redacted(reduced, data) if isinstance(reduced, ReadData) else reduced


def _without(data: Dataset, columns: list[str]) -> Dataset:
    if not columns:
        return data
    return replace(data, trials=replace(data.trials, frame=data.trials.frame.drop(columns=columns)))


def _inferred(data: Dataset) -> list[object]:
    """What analyses are told about the trials that may rest on any of their columns."""
    return [(part.ordered, np.array(kept_range(part)).tobytes()) for part in data.parts.values()]


def _share_tables(reduced: dict[Dataset, Dataset]) -> None:
    """Jobs on equal trials get one table, which a project then stores once."""
    tables: list[Trials] = []
    for original, data in reduced.items():
        alike = (table for table in tables if table.declared == data.trials.declared)
        if equal := [table for table in alike if table.frame.equals(data.trials.frame)]:
            reduced[original] = replace(data, trials=equal[0])
        else:
            tables.append(data.trials)
