"""The tables in a MATLAB file."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from chronofit.core.errors import Refusal
from chronofit.trials.importing.limits import check_bytes
from chronofit.trials.importing.sheets import Sheet
from chronofit.trials.importing.variables import tables_in

# The codes of data types and array classes, from MathWorks' "MAT-File Format".
_NUMBERS = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_ARRAY, _COMPRESSED = 14, 15
_CHARACTERS, _SPARSE, _FUNCTION, _COMPLEX = 4, 5, 16, 0x800


def read_matlab(data: bytes) -> list[Sheet]:
    from scipy.io.matlab import loadmat, matfile_version

    if data.startswith(b"MATLAB 7.3"):
        raise Refusal("it is in MATLAB's v7.3 format. Save it again with save(..., '-v7')")
    source: Any = io.BytesIO(data)
    if matfile_version(source)[0] == 1:
        order = "<" if data[126:128] == b"IM" else ">"
        for variable in _variables(memoryview(data)[128:], order):
            _check_arrays(variable, order)
    variables = loadmat(source, simplify_cells=True)
    sheets = list(tables_in("", {k: v for k, v in variables.items() if k[:2] != "__"}))
    if not sheets:
        raise Refusal("it holds no matrix or struct of trials. Save a MATLAB table with writetable")
    return sheets


def _variables(data: memoryview, order: str) -> Iterator[memoryview]:
    """Each is unpacked only as far as the size that it declares."""
    total = 0
    while data:
        kind, size = struct.unpack_from(f"{order}II", data)
        variable, data = data[: 8 + size], data[8 + size :]
        if kind == _COMPRESSED:
            size = struct.unpack(f"{order}4xI", zlib.decompressobj().decompress(variable[8:], 8))[0]
            check_bytes(total := total + size)
            variable = memoryview(zlib.decompressobj().decompress(variable[8:], 8 + size))
        yield variable


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """The type and content of each element. An array is followed by its own elements."""
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if small := kind >> 16:
            yield kind & 0xFFFF, data[at + 4 : at + 4 + small]
        elif kind != _ARRAY and at + 8 + size > len(data):
            raise ValueError("an array is cut off")
        else:
            yield kind, data[at + 8 : at + 8 + size]
        at += 8 if small or kind == _ARRAY else 8 + size + -size % 8


def _check_arrays(variable: memoryview, order: str) -> None:
    """SciPy trusts an array's size and type, and a wrong type ends the whole process."""
    elements = _elements(variable, order)
    for kind, content in elements:
        if kind != _ARRAY or not content:
            continue
        flags = struct.unpack(f"{order}I4x", next(elements)[1])[0]
        if (form := flags & 0xFF) >= _FUNCTION:
            continue
        (_, shape), _name = islice(elements, 2)
        cells = math.prod(struct.unpack(f"{order}{len(shape) // 4}I", shape))
        parts = (3 if form == _SPARSE else 1) + bool(flags & _COMPLEX) if form >= _CHARACTERS else 0
        numeric = sum(element_type in _NUMBERS for element_type, _ in islice(elements, parts))
        if numeric < parts or len(shape) < 8 or (cells > len(variable) and form != _SPARSE):
            raise ValueError("an array is not what it declares")
