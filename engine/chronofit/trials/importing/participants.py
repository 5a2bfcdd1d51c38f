"""A table with a row for each participant, such as age and group, joined on to the trials."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from chronofit.arrays import Ints
from chronofit.errors import Refusal
from chronofit.trials.importing.cells import Column
from chronofit.trials.importing.formats import read_file
from chronofit.trials.importing.layouts import suggests
from chronofit.trials.importing.raw import stack
from chronofit.trials.importing.sheets import from_frame
from chronofit.trials.table import ROLES
from chronofit.words import count, listed


def join(trials: pd.DataFrame, table: Path | pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The trials with the table's columns as conditions, and notes on who was not in it."""
    sheet = from_frame(table) if isinstance(table, pd.DataFrame) else read_file(table)[0]
    raw = stack([sheet], sheet.title)
    key = next((name for name in raw.columns if suggests(name, "participant")), raw.names[0])
    ids = [raw[key].text(row) for row in range(len(raw))]
    if twice := [name for name, rows in pd.Series(ids).value_counts().items() if name and rows > 1]:
        raise Refusal(f"{sheet.title} has more than one row for {listed(twice)}, in column {key}.")
    codes, people = pd.factorize(trials["participant"])
    rows = _matches(people.tolist(), ids)
    if (rows < 0).all():
        raise Refusal(
            f"No participant in {sheet.title} ({listed(filter(None, ids), 4)}) is among those "
            f"with trials ({listed(people, 4)})."
        )
    columns = {}
    for name in (name for name in raw.columns if name != key):
        cells = np.append(np.asarray(raw[name].cells, dtype=object), "")
        unique = f"participant_{name}" if name in trials or name in ROLES else name
        columns[unique] = Column(cells[rows]).as_condition(codes)
    notes = [f"Joined {listed(columns)} from {sheet.title}."]
    if absent := people[rows < 0].tolist():
        notes.append(f"It has no row for {count(len(absent), 'participant')}: {listed(absent)}.")
    return trials.assign(**columns), notes


def _matches(people: Sequence[str], ids: Sequence[str]) -> Ints:
    """Each person's row or -1. Failing an exact match, sub-01 is 1 if that confuses no one."""
    forms: list[Callable[[str], str]] = [str.casefold, _number]
    rows = np.full(len(people), -1)
    for form in forms:
        ours, theirs = [form(name) for name in people], [form(name) for name in ids if name]
        if (rows < 0).all() and len(set(ours)) == len(ours) and len(set(theirs)) == len(theirs):
            places = {form(name): row for row, name in enumerate(ids) if name}
            rows = np.array([places.get(name, -1) for name in ours])
    return rows


def _number(name: str) -> str:
    match = re.fullmatch(r"\D*0*(\d+)", name)
    return match[1] if match else name
