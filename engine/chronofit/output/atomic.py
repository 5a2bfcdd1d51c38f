"""Writing that leaves either the old file or the new one, whatever happens on the way."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from errno import EACCES
from pathlib import Path
from typing import BinaryIO

from chronofit.core.errors import Refusal

UNFINISHED = ".unfinished"
_HELD_OPEN = (5, 32)
"""Windows' errors for renaming over an open file, and for renaming one."""


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the file's place once all of it is on the disk."""
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:  # A pipe or a device must not be renamed over.
            yield stream
        return
    path = path.resolve()
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(EACCES, "the file is read-only")
    stem = f".{path.name[:50]}."
    draft = path.with_name(f"{stem}{secrets.token_hex(4)}{UNFINISHED}")
    try:
        with draft.open("xb") as stream:
            with suppress(OSError):
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        move(draft, path, path.name)
    finally:
        # Also the drafts of earlier writers that were killed.
        for left in path.parent.glob(f"{glob.escape(stem)}{'?' * 8}{UNFINISHED}"):
            with suppress(OSError):
                left.unlink()


def move(source: Path, target: Path, name: str) -> None:
    """Rename a file, over another if need be. `name` is the one of the two that the user knows."""
    try:
        source.replace(target)
    except PermissionError as error:
        if getattr(error, "winerror", None) not in _HELD_OPEN:
            raise
        problem = f"{name} seems to be open in another program. Close it there, and try again"
        raise PermissionError(EACCES, problem) from error


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Inside, a full disk or a locked folder is a refusal that names the path."""
    try:
        yield
    except OSError as error:
        raise Refusal(f"Could not write to {path}: {error.strerror or error}.") from None
