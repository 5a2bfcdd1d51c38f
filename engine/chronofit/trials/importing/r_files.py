"""The data frames in a file that R's save or saveRDS wrote."""

import re
import warnings
from functools import partial
from typing import Any

from chronofit.core.errors import Refusal
from chronofit.trials.importing.limits import check_table
from chronofit.trials.importing.sheets import Sheet
from chronofit.trials.importing.variables import tables_in


def read_r(data: bytes) -> list[Sheet]:
    """`data` is unpacked. The library parses it in Python, and evaluates nothing."""
    from rdata import conversion, parser

    if not re.match(rb"RD[XAB][23]\r?\n(?=[XAB]\r?\n)|[XAB]\r?\n", data):
        raise Refusal("it is not a file that R's save or saveRDS wrote")
    expanders = dict(parser.DEFAULT_ALTREP_MAP)
    for name in b"compact_intseq", b"compact_realseq":
        expanders[name] = partial(_within_limit, expanders[name])
    # It warns of each class that it does not know, such as a tibble, and reads the data frame.
    with warnings.catch_warnings(action="ignore"):
        parsed = parser.parse_data(data, altrep_constructor_dict=expanders)
        content = conversion.convert(parsed, default_encoding="utf-8")
    if not (sheets := list(tables_in("", content))):
        raise Refusal("it holds no data frame")
    return sheets


def _within_limit(expand: Any, sequence: Any) -> Any:
    """R stores 1:n as three numbers, the first of which is n."""
    check_table(int(sequence.value[0]), 1)
    return expand(sequence)
