"""The tables among the nested variables of a MATLAB, R or JSON file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chronofit.trials.importing.layouts import OTHER_NAMES, is_named, slug, suggests
from chronofit.trials.importing.limits import check_table
from chronofit.trials.importing.sheets import (
    Sheet,
    from_frame,
    from_grid,
    from_records,
    known_names,
    single,
)

Struct = Mapping[Any, Any]
Columns = dict[str, Any]
FEWEST_TRIALS = 10
_OF_ONE_TRIAL = ("rt_ms", "response", "correct", "trial", "delay_ms")


def tables_in(name: str, value: object) -> Iterator[Sheet]:
    """Data frames, matrices, lists of structs, and the equally shaped arrays of a struct."""
    if isinstance(value, pd.DataFrame):
        yield from_frame(value, name)
    elif isinstance(value, dict):
        arrays = _trial_arrays(value)
        if arrays:
            yield _sheet(pd.DataFrame(_columns(arrays, value)), name)
        timed = _has_rt(arrays)
        for field, item in value.items():
            if not (timed and field in arrays):
                for sheet in tables_in(str(field), item):
                    yield sheet if sheet.header else _named_by(value, sheet)
    elif _is_structs(value):
        yield _from_structs(name, list(value))  # type: ignore[call-overload]
    elif isinstance(value, np.ndarray) and value.ndim == 2 and value.size:
        if value.dtype == object:
            yield from_grid([[single(cell) for cell in row] for row in value], name)
        elif value.dtype.kind in "fiub":
            matrix = value.T if len(value) < value.shape[1] else value
            yield Sheet([], list(matrix.T.astype(np.float64)), 1, name)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for place, item in enumerate(value if isinstance(value, list) else value.flat, 1):
            yield from tables_in(f"{name}{place}", item)


def _named_by(struct: Struct, matrix: Sheet) -> Sheet:
    """The names of a matrix's columns are often in a cell array beside it."""
    for item in struct.values():
        if isinstance(item, np.ndarray) and item.shape == (len(matrix.cells),):
            names = [cell.strip() for cell in item if isinstance(cell, str)]
            if len(names) == len(item) and known_names(names) > 1:
                return replace(matrix, header=names)
    return matrix


def _is_structs(value: object) -> bool:
    listed = isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim == 1)
    items: Any = value
    return listed and len(items) > 0 and all(isinstance(item, dict) for item in items)


def _has_rt(names: Struct) -> bool:
    return any(suggests(str(name), "rt_ms") for name in names)


def _sheet(frame: pd.DataFrame, name: str) -> Sheet:
    return from_records(frame.to_dict("records"), name)


def _trial_arrays(struct: Struct) -> dict[str, NDArray[Any]]:
    """The largest set of arrays of one shape that has RTs, or else the longest set of vectors."""
    by_shape: dict[tuple[int, ...], dict[str, NDArray[Any]]] = defaultdict(dict)
    for field, item in struct.items():
        if isinstance(item, np.ndarray) and item.ndim and item.size and not item.dtype.names:
            by_shape[item.shape][str(field)] = item
    groups = [
        (_has_rt(arrays) and np.prod(shape) >= FEWEST_TRIALS, int(np.prod(shape)), arrays)
        for shape, arrays in by_shape.items()
        if len(arrays) > 1 and (len(shape) == 1 or _has_rt(arrays))
    ]
    return max(groups, key=lambda group: group[:2])[2] if groups else {}


def _constants(struct: Struct) -> Columns:
    """Single values hold for every trial, except those left over from the last one."""
    return {
        str(field): item
        for field, item in struct.items()
        if isinstance(item, str | int | float) and not suggests(str(field), *_OF_ONE_TRIAL)
    }


def _columns(arrays: Mapping[str, NDArray[Any]], struct: Struct) -> Columns:
    """Matrices are laid out trial after trial, with a column for each of their other axes."""
    shape, constants = next(iter(arrays.values())).shape, _constants(struct)
    check_table(int(np.prod(shape)), len(arrays) + len(constants))
    names = [_axis_name(length, constants) for length in shape]
    trials = names.index("trial") if "trial" in names else int(np.argmax(shape))
    columns = {name: np.moveaxis(array, trials, -1).ravel() for name, array in arrays.items()}
    for axis, places in enumerate(np.meshgrid(*map(np.arange, shape), indexing="ij")):
        if axis != trials:
            name = names[axis] if names[axis] not in ("", "trial", *columns) else f"axis{axis + 1}"
            columns[name] = np.moveaxis(places, trials, -1).ravel() + 1
    return constants | columns if len(shape) > 1 else columns | constants


def _axis_name(length: int, constants: Columns) -> str:
    """What an axis counts, going by a variable such as nBlocks that equals its length."""
    for name, value in constants.items():
        if value == length and is_named(name, OTHER_NAMES["size"]):
            for word, axis in ("trial", "trial"), ("block", "block"), ("sub", "participant"):
                if word in slug(name):
                    return axis
    return ""


def _from_structs(name: str, structs: Sequence[Struct]) -> Sheet:
    """Each struct is one trial, unless it holds many, as one for each person or block does."""
    parts = [_trials_within(struct) for struct in structs]
    if not any(part is not None for part in parts):
        return from_records(structs, name)
    counted = suggests(name, "participant") or is_named(name, OTHER_NAMES["session"])
    counter = name if counted else f"{name}_element".lstrip("_")
    frames = [
        part.assign(**{counter: part.get(counter, place)})
        for place, part in enumerate(parts, 1)
        if part is not None
    ]
    check_table(sum(map(len, frames)), max(frame.shape[1] for frame in frames))
    table = pd.concat(frames)
    if any(suggests(column, "participant") for column in table if column != counter):
        same = table.groupby(counter).ngroups == max(
            table[column].astype(str).nunique()
            for column in table
            if column != counter and suggests(column, "participant")
        )
        table = table.drop(columns=counter) if same else table
    return _sheet(table, name)


def _trials_within(struct: Struct) -> pd.DataFrame | None:
    """A struct with a single RT is one trial, whatever else it holds, such as a trajectory."""
    timed = {field: item for field, item in struct.items() if suggests(str(field), "rt_ms")}
    if timed and all(np.size(item) <= 1 for item in timed.values()):
        return None
    for sheet in tables_in("", dict(struct)):
        if _has_rt(sheet.columns):
            return pd.DataFrame(_constants(struct) | dict(sheet.columns))
    return None
