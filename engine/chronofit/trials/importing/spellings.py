"""Labels that are different texts but equal numbers, such as the items 1.1 and 1.10."""

import re
from typing import Any

import pandas as pd

from chronofit.core.arrays import Ints
from chronofit.trials.importing.cells import Column, text_array

_FRACTION = re.compile(r"\d+[.,]\d*[1-9]0*")


def as_condition(column: Column, rows: Ints | slice, *writers: Ints) -> Any:
    """Text if numbers would merge two labels, and otherwise numbers if every cell is one.

    Rows that are equal in all of `writers`, such as file and participant, spell a number in one
    way. Between them 0.10 is 0.1, since a spreadsheet may have saved some again.
    """
    values = column.as_condition(rows)
    if column.is_numeric or values.dtype.kind != "f":
        return values
    texts = pd.Series(column.texts)
    suspects = texts.groupby(column.values).transform("nunique").to_numpy() > 1
    suspects[suspects] = [bool(_FRACTION.fullmatch(text)) for text in texts[suspects]]
    if not suspects.any():
        return values
    codes = column.codes[rows]
    among = suspects[codes]
    spellings = pd.Series(pd.factorize(texts)[0][codes[among]])
    keys = [values[among], *(writer[rows][among] for writer in writers)]
    if spellings.groupby(keys).nunique().max() > 1:
        return text_array(column.texts, codes)
    return values
