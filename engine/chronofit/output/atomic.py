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
        draft.replace(path)
    finally:
        # Also the drafts of earlier writers that were killed.
        for left in path.parent.glob(f"{glob.escape(stem)}{'?' * 8}{UNFINISHED}"):
            with suppress(OSError):
                left.unlink()


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Inside, a full disk or a locked folder is a refusal that names the path."""
    try:
        yield
    except OSError as error:
        raise Refusal(f"Could not write to {path}: {error.strerror or error}.") from None
