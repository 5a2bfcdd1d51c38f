"""From the files that experiment software writes to the trial table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from chronofit.errors import Refusal
from chronofit.trials.table import ROLES, Trials

Data = pd.DataFrame | str | PathLike[str] | Sequence[str | PathLike[str]]
_TEXT = ("participant", "trial_type", "response", "excluded")


@dataclass(frozen=True, eq=False)
class Imported:
    trials: Trials
    name: str
    notes: tuple[str, ...]
    roles: Mapping[str, str]
    recipe: dict[str, Any]


def import_data(
    data: Data,
    *,
    map: Mapping[str, str] | None = None,
    keep: Mapping[str, object] | None = None,
    on_advance: Callable[[float], None] = lambda share: None,
) -> Imported:
    if isinstance(data, pd.DataFrame):
        name, frame = "data", data.reset_index(drop=True)
    else:
        paths = [Path(data)] if isinstance(data, str | PathLike) else [Path(p) for p in data]
        if missing := [path for path in paths if not path.is_file()]:
            raise Refusal(f"There is no file {missing[0]}.")
        text = dict.fromkeys(_TEXT, "str")
        frames = [pd.read_csv(path, dtype=text, float_precision="round_trip") for path in paths]
        name, frame = paths[0].stem, pd.concat(frames, ignore_index=True)
    for column, value in (keep or {}).items():
        values = value if isinstance(value, list) else [value]
        frame = frame[frame[column].astype("str").isin([str(one) for one in values])]
    frame = frame.rename(columns={column: role for role, column in (map or {}).items()})
    roles = {role: (map or {}).get(role, role) for role in ROLES if role in frame}
    frame = frame.assign(
        participant=frame.get("participant", "1"), excluded=frame.get("excluded", "")
    )
    frame = frame.fillna({"excluded": ""}).reset_index(drop=True)
    kinds = {role: "str" if role in _TEXT else "float64" for role in ROLES if role != "trial"}
    frame = frame.astype({role: kind for role, kind in kinds.items() if role in frame})
    on_advance(1.0)
    return Imported(Trials(frame), name, (), roles, {})
