"""The report's account of the data: who took part, and what was excluded."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from chronofit.core.words import count, listed, number_text
from chronofit.output.apa import ApaTable, apa_table
from chronofit.output.report.blocks import Block, Heading, Table
from chronofit.results import SmallTable
from chronofit.trials.dataset import Dataset
from chronofit.trials.study_design import design_of
from chronofit.trials.table import TRIAL_TYPES

MOST_REASONS = 30


def data_chapter(datasets: Sequence[Dataset]) -> Iterator[Block]:
    """Jobs on the same trials, screened in the same way, share one account."""
    distinct: dict[tuple[str, str, str], Dataset] = {}
    for data in datasets:
        distinct.setdefault((data.name, size_of(data), data.sentence), data)
    if distinct:
        yield Heading("Participants and exclusions")
    for number, data in enumerate(distinct.values(), 1):
        if len(distinct) > 1:
            yield Heading(f"Data set {number}: {data.name}", 3)
        yield " ".join([size_of(data), *data.notes])
        yield data.sentence
        if data.absent:
            yield f"Left out: {listed(data.absent, 60)}."
        if (people := _participants(data)).rows:
            yield Table(people.caption, ApaTable.of(people))
        if len((counts := _trial_counts(data)).rows) > 1:
            yield Table("The trials of all participants together", ApaTable.of(counts))
        if len(exclusions := _exclusions(data)) > 1:
            yield Table("Excluded trials", apa_table(exclusions))


def size_of(data: Dataset) -> str:
    people, trials = len(data.chosen.people), len(data.chosen)
    if absent := len(data.left_out_trials):
        everyone = count(people + absent, "participant")
        return f"We analysed {people:,} of {everyone}, who had {count(trials, 'trial')}."
    return f"The data were {count(trials, 'trial')} of {count(people, 'participant')}."


def _participants(data: Dataset) -> SmallTable:
    """The size of each group, with the mean and SD of each covariate. Empty if there is neither."""
    trials, design = data.chosen, design_of(data.chosen)
    people = trials.take(np.array([rows[0] for rows in trials.people.values()]))
    groups = {
        f"{column}: {name}" if len(design.between) > 1 else name: rows
        for column in design.between
        for name, rows in people.rows_by(column).items()
    }
    if groups or design.covariates:
        groups["All"] = np.arange(len(people))
    rows = []
    for name, members in groups.items():
        cells = [name, f"{len(members):,}"]
        for column in design.covariates:
            values = pd.Series(people.numbers(column)[members])
            like = np.nanmax(np.abs(people.numbers(column)))
            cells.append(f"{number_text(values.mean(), like)} ({number_text(values.std(), like)})")
        rows.append(cells)
    first = design.between[0] if len(design.between) == 1 else "Group"
    headings = first, "n", *(f"{it}, M (SD)" for it in design.covariates)
    return SmallTable("The participants", headings, rows)


def _trial_counts(data: Dataset) -> SmallTable:
    trials, rows = data.chosen, []
    for kind in TRIAL_TYPES:
        if (of_kind := trials.of_type(kind)).any():
            kept = of_kind & trials.kept
            times = pd.Series(trials.numbers("rt_ms")[kept])
            correct = 100 * pd.Series(trials.numbers("correct")[kept]).mean()
            timed = trials.has("rt_ms")
            rows.append(
                (
                    kind.capitalize(),
                    f"{of_kind.sum():,}",
                    f"{kept.sum():,}",
                    f"{times.count():,}" if timed else "",
                    number_text(times.mean(), 100) if timed else "",
                    number_text(correct, 10) if trials.has("correct") else "",
                )
            )
    headings = "Trials", "Recorded", "Kept", "With an RT", "Mean RT (ms)", "Correct (%)"
    return SmallTable.of("", headings, rows, "Mean RT includes errors." if timed else "")


def _exclusions(data: Dataset) -> pd.DataFrame:
    lost = data.chosen.frame.loc[~data.chosen.kept].groupby("excluded")["participant"]
    counts = pd.DataFrame({"trials": lost.size(), "participants": lost.nunique()})
    return counts.nlargest(MOST_REASONS, "trials").rename_axis("reason").reset_index()
