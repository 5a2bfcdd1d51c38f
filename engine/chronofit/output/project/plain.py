"""Dataclasses, arrays and tables as JSON and a block of numbers.

Writing follows the values. Reading follows the declared types, so a file never names a class.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from math import prod
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ARRAY = "$array"
_NUMERIC = re.compile(r"[<|][biuf][1248]")
_SCALARS = {str: (str,), bool: (bool,), int: (int, float), float: (int, float, NoneType)}

Reader = Callable[[Any], Any]


class Unknown(Exception):
    """The file names something that this release does not have."""


@cache
def field_names(kind: type) -> tuple[str, ...]:
    """Those that are saved."""
    return tuple(
        item.name for item in fields(kind) if item.init and item.metadata.get("saved", True)
    )


class Packer:
    """Makes lines of JSON, and gathers the arrays that they point to."""

    def __init__(self, *, share: bool = True) -> None:
        self.blocks: list[bytes] = []
        self._size = 0
        self._places: dict[bytes, int] | None = {} if share else None
        self._encoder = json.JSONEncoder(separators=(",", ":"), default=self.plain)

    def line(self, value: object) -> bytes:
        return self._encoder.encode(value).encode() + b"\n"

    def plain(self, value: Any) -> object:
        if isinstance(value, np.ndarray):
            return self._array(value) if value.dtype.kind in "biuf" else value.tolist()
        if is_dataclass(value):
            kind: type = type(value)
            return {name: getattr(value, name) for name in field_names(kind)}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, set | frozenset):
            return sorted(value)
        return None if value is pd.NA else str(value)

    def _array(self, values: NDArray[Any]) -> object:
        values = values.astype(values.dtype.newbyteorder("<"), copy=False)
        block = values.tobytes() + bytes(-values.nbytes % 8)
        place = self._size if self._places is None else self._places.setdefault(block, self._size)
        if place == self._size:
            self.blocks.append(block)
            self._size += len(block)
        return {ARRAY: [place, values.dtype.str, *values.shape]}


def unpacker(numbers: bytearray) -> Callable[[bytes], Any]:
    """Reads a line of JSON, whose arrays become views of `numbers`."""

    def array(item: dict[str, Any]) -> object:
        if not isinstance(item.get(ARRAY), list):
            return item
        place, dtype, *shape = item[ARRAY]
        if not _NUMERIC.fullmatch(dtype) or min(shape, default=0) < 0:
            raise ValueError("an array is not of numbers")
        return np.frombuffer(numbers, dtype, prod(shape), place).reshape(shape)

    decoder = json.JSONDecoder(object_hook=array)
    return lambda line: decoder.decode(line.decode())


def expect(value: Any, *kinds: type) -> Any:
    if not isinstance(value, kinds):
        raise TypeError(f"{kinds[0].__name__} expected")
    return value


@cache
def reader(hint: Any) -> Reader:
    """What turns JSON into a value of this type, or raises."""
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if is_dataclass(origin):
        return lambda value: instance(origin, value)  # type: ignore[arg-type]
    if origin in (Union, UnionType) and len(parts) == 2 and parts[1] is NoneType:
        inner = reader(parts[0])
        return lambda value: None if value is None else inner(value)
    if origin is Literal:
        return lambda value: parts[parts.index(value)]
    if origin is np.ndarray:
        return lambda value: expect(value, np.ndarray)
    if origin in (Mapping, dict):
        key, inner = int if parts[0] is int else str, reader(parts[1])
        return lambda value: {key(name): inner(item) for name, item in value.items()}
    if origin is tuple and parts[-1] is not ...:
        each = [reader(part) for part in parts]
        return lambda value: tuple(read(item) for read, item in zip(each, value, strict=True))
    if origin in (Sequence, tuple, list, frozenset):
        whole, inner = tuple if origin is Sequence else origin, reader(parts[0])
        return lambda value: whole(map(inner, expect(value, list, np.ndarray)))
    if kinds := _SCALARS.get(origin):
        return lambda value: expect(value, *kinds)
    return lambda value: value


@cache
def _readers(kind: type) -> dict[str, Reader]:
    hints = get_type_hints(kind)
    return {name: reader(hints[name]) for name in field_names(kind)}


def instance(kind: type, saved: Mapping[str, Any], **ready: object) -> Any:
    """A dataclass from its saved fields and those that are `ready`. The rest keep their default."""
    readers = _readers(kind)
    if unknown := saved.keys() - readers.keys():
        raise Unknown(f"'{min(unknown)}'")
    values = {name: readers[name](item) for name, item in saved.items() if name not in ready}
    return kind(**values, **ready)


def columns_of(frame: pd.DataFrame) -> list[object]:
    """Numbers as they are; anything else as its distinct values and a code for each row."""
    columns: list[object] = []
    for name, column in frame.items():
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            columns.append({"name": name, "values": column.to_numpy()})
        else:
            codes, levels = column.factorize()
            small = codes.astype(np.min_scalar_type(-len(levels) - 1))
            columns.append({"name": name, "levels": levels.tolist(), "values": small})
    return columns


def frame_of(columns: Sequence[Mapping[str, Any]], room: int) -> pd.DataFrame:
    """`room` is the size of the block of numbers, which columns may not use twice."""
    if sum(column["values"].nbytes for column in columns) > room:
        raise ValueError("a table is larger than its numbers")
    arrays = {}
    for column in columns:
        values, levels = column["values"], column.get("levels")
        if levels is not None:
            text = all(isinstance(expect(level, str, int, float), str) for level in levels)
            values = pd.array([*levels, None], dtype="str" if text else object).take(values)
        arrays[column["name"]] = values
    return pd.DataFrame(arrays)
