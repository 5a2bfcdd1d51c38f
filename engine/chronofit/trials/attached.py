"""A settings type for a second table, such as the pulses within each trial."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import ClassVar
from weakref import WeakValueDictionary

import pandas as pd

from chronofit.core.errors import Refusal
from chronofit.trials.importing.side_tables import read_table
from chronofit.trials.inputs import NO_INPUTS, Inputs

_MARK = " #"


@dataclass(frozen=True)
class Attached:
    """Its text is the file's name and a digest. While the table is in use, that text finds it."""

    name: str
    frame: pd.DataFrame = field(compare=False, repr=False)
    notes: tuple[str, ...] = field(default=(), compare=False, metadata={"saved": False})
    """What reading set aside."""
    inputs: Inputs = field(default=NO_INPUTS, compare=False, metadata={"saved": False})
    digest: str = field(init=False)
    from_file: ClassVar[bool] = True
    _in_use: ClassVar[WeakValueDictionary[str, "Attached"]] = WeakValueDictionary()

    def __post_init__(self) -> None:
        rows = pd.util.hash_pandas_object(self.frame, index=False).to_numpy().tobytes()
        digest = hashlib.sha256(rows + repr(list(self.frame.columns)).encode()).hexdigest()[:8]
        object.__setattr__(self, "digest", digest)
        self._in_use[str(self)] = self

    def __str__(self) -> str:
        return f"{self.name}{_MARK}{self.digest}"

    @classmethod
    def parse(cls, text: str) -> "Attached":
        if known := cls._in_use.get(text):
            return known
        for path in Path(text), Path(text.rpartition(_MARK)[0]):
            if path.is_file():
                return _read(path, path.absolute(), path.stat().st_mtime_ns)
        raise Refusal(f"There is no file {text}.")


@lru_cache(maxsize=2)
def _read(path: Path, _place: Path, _changed: int) -> Attached:
    """A form parses its texts on every keystroke."""
    table = read_table(path, "table")
    return Attached(str(path), table.frame, table.notes, Inputs.of([path]))
