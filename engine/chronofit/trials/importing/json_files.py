"""The tables in a JSON file, or in JSON lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from chronofit.core.errors import Refusal
from chronofit.trials.importing.layouts import suggests
from chronofit.trials.importing.sheets import Sheet, from_records
from chronofit.trials.importing.variables import tables_in

_BETWEEN_VALUES = re.compile(r"[\s,]*")


def read_json(text: str) -> list[Sheet]:
    """One value, or a series of them: a trial on each line, or a list for each participant."""
    values = list(_values(text))
    if len(values) == 1 and isinstance(values[0], list) and all(map(_trials, values[0])):
        values = values[0]
    tables = [_trials(value) for value in values]
    if not any(tables) and len(values) > 1 and all(isinstance(one, dict) for one in values):
        return [from_records(values)]
    if len(values) == 1 and tables[0]:
        return [from_records(tables[0])]
    if len(values) == 1 and isinstance(values[0], dict):
        vectors = {
            name: np.array(item, dtype=object) if isinstance(item, list) else item
            for name, item in values[0].items()
        }
        sheets = [sheet for sheet in tables_in("", vectors) if sheet.header]
        sheets = [one for one in sheets if any(suggests(name, "rt_ms") for name in one.header)]
    else:
        sheets = [from_records(one, f"part {at}") for at, one in enumerate(tables, 1) if one]
    if not sheets:
        raise Refusal("it is not a list of trials")
    return sheets


def _values(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        value, end = decoder.raw_decode(text, gap.end())
        yield value


def _trials(value: Any) -> list[dict[str, Any]]:
    """A list of trials, which take on the participant that is named beside them."""
    beside: dict[str, Any] = {}
    if isinstance(value, dict):
        beside = {name: item for name, item in value.items() if suggests(name, "participant")}
        value = value.get("trials", value.get("data"))
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return []
    return [beside | item for item in value] if beside else value
