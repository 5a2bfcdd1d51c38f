"""The files that some work was read from, so that nothing is written over them."""

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Inputs:
    read: frozenset[Path] = frozenset()
    """Files that were named, or whose content was used."""
    passed_over: frozenset[Path] = frozenset()
    """The other data files of the folders that were named."""

    @classmethod
    def of(cls, read: Iterable[Path], passed_over: Iterable[Path] = ()) -> "Inputs":
        """The paths stay right if the working folder changes."""
        return cls(frozenset(map(Path.absolute, read)), frozenset(map(Path.absolute, passed_over)))

    def __or__(self, other: "Inputs") -> "Inputs":
        return Inputs(self.read | other.read, self.passed_over | other.passed_over)


NO_INPUTS = Inputs()


def with_wildcards_expanded(words: Iterable[str | Path]) -> list[Path]:
    """The files that `data/*.csv` stands for, since the shells of Windows pass it on as typed.

    A pattern without a match is kept, so that the refusal can name it.
    """
    paths = []
    for path in map(Path, words):
        # Brackets stand for themselves, as they do on Windows.
        pattern = str(path).replace("[", "[[]")
        matches = [] if os.path.lexists(path) else sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207
        # Excel keeps a hidden ~$ file beside an open workbook.
        paths += [match for match in matches if not match.name.startswith("~$")] or [path]
    return paths


def identities(paths: Iterable[Path]) -> set[object]:
    """What the existing files are, under whichever name, link or spelling they are reached."""
    files: set[object] = set()
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            # Some network drives number no files.
            numbered = status.st_dev, status.st_ino
            files.add(numbered if status.st_ino else os.path.normcase(path.resolve()))
    return files
