"""Putting results into a folder, in the place of an earlier export: all of them or none."""

import json
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from errno import EACCES, EISDIR
from pathlib import Path
from typing import Any

from chronofit.core.errors import Refusal
from chronofit.core.monitor import checkpoint
from chronofit.core.words import listed
from chronofit.output.atomic import UNFINISHED, move, writing_to
from chronofit.output.folder import RECORD, Extras, files_of, record_of, report_files
from chronofit.output.protection import inputs_of, spare_inputs
from chronofit.output.sharing import shareable_together
from chronofit.running.jobs import Result
from chronofit.trials.inputs import NO_INPUTS, Inputs, identities

_SUBFOLDER = "subfolder"
_PARENT = "parent_checksum"
_DRAFTS = ".export."
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)

Record = dict[str, Any]


class Export:
    """`results` are by subfolder, where '' is the folder itself.

    A `nested` folder belongs to the export in its parent, and goes when that is replaced.
    """

    def __init__(
        self,
        results: Mapping[str, Result],
        folder: Path,
        extras: Extras | None = None,
        inputs: Inputs = NO_INPUTS,
        *,
        nested: bool = False,
    ) -> None:
        extras = extras or Extras()
        for result in results.values():
            inputs |= inputs_of(result.job)
            _check_columns(result, extras.columns)
        self.folder, self._inputs, self._nested = folder, inputs, nested
        self._results = dict(results)
        if not extras.all_data:
            self._results = {
                name: shareable_together([result], extras.columns)[0]
                for name, result in results.items()
            }
        self._files = {name: files_of(result, extras) for name, result in self._results.items()}
        if extras.report and "" in results and len(results) > 1:
            # The folder's own report covers the tools in its subfolders too.
            study = [*results.values()]
            study = study if extras.all_data else shareable_together(study)
            self._files[""] = {**self._files[""], **report_files(study, extras)}

    @property
    def paths(self) -> list[Path]:
        return [
            self.folder / subfolder / name
            for subfolder, files in self._files.items()
            for name in (*files, RECORD)
        ]

    def survey(self) -> tuple[set[Path], list[str]]:
        """The untouched files of an earlier export, and the names of others that are in the way."""
        return _survey(self.folder, self._files, self.paths, self._inputs)

    def write(self, *, overwrite: bool, on_advance: Callable[[float], object] = float) -> None:
        """An earlier export goes whole, so that no stale table passes for new."""
        with writing_to(self.folder):
            self._check(overwrite)
            created = not self.folder.exists()
            drafts = self.folder / f"{_DRAFTS}{secrets.token_hex(4)}{UNFINISHED}"
            # On Windows a temporary directory would pass its owner-only rights on to the files.
            drafts.mkdir(parents=True)
            try:
                ready = self._draft(drafts, on_advance)
                earlier, read = self._check(overwrite), identities(self._inputs.read)
                stale = [path for path in earlier - ready.keys() if not identities([path]) & read]
                _swap(ready, stale, drafts)
            finally:
                shutil.rmtree(drafts, ignore_errors=True)
                _remove_if_empty([self.folder] if created else [])
            _remove_if_empty(_folders_between(self.folder, stale))
            for abandoned in self.folder.glob(f"{_DRAFTS}{'?' * 8}{UNFINISHED}"):
                shutil.rmtree(abandoned, ignore_errors=True)

    def _check(self, overwrite: bool) -> set[Path]:
        earlier, foreign = self.survey()
        if not overwrite:
            _refuse_foreign(self.folder, foreign)
        return earlier

    def _draft(self, drafts: Path, on_advance: Callable[[float], object]) -> dict[Path, Path]:
        """Write every file into `drafts`. Gives the draft for each final path."""
        ready = {path: drafts / str(at) for at, path in enumerate(self.paths)}
        share = 1 / sum(map(len, self._files.values()))
        for subfolder, files in self._files.items():
            folder = self.folder / subfolder
            for name, write in files.items():
                checkpoint()
                with ready[folder / name].open("w+b") as stream:
                    write(stream)
                on_advance(share)
            result = self._results[subfolder]
            record = {"version": result.release, **record_of(result.job)}
            if subfolder or self._nested:
                record[_SUBFOLDER] = folder.name
                record[_PARENT] = _digest(folder.resolve().parent.name)
            record["files"] = {name: _checksum(ready[folder / name]) for name in files}
            text = json.dumps(record | {"checksum": _record_checksum(record)}, indent=2)
            ready[folder / RECORD].write_text(text + "\n", encoding="utf-8")
        return ready


def _check_columns(result: Result, columns: Sequence[str]) -> None:
    data = result.job.source
    if data and (absent := [name for name in columns if not data.trials.has(name)]):
        raise Refusal(f"There is no column {listed(absent)} to put into wide.csv.")


def check_folder(
    folder: Path,
    subfolders: Sequence[str],
    names: Sequence[str],
    inputs: Inputs,
    *,
    overwrite: bool,
) -> bool:
    """Refuse now what an export of these files would. Says whether it would replace anything."""
    paths = [folder / subfolder / name for subfolder in subfolders for name in names]
    earlier, foreign = _survey(folder, subfolders, paths, inputs)
    if not overwrite:
        _refuse_foreign(folder, foreign)
    return bool(earlier or foreign)


def _survey(
    folder: Path, subfolders: Iterable[str], paths: Sequence[Path], inputs: Inputs
) -> tuple[set[Path], list[str]]:
    with writing_to(folder):
        earlier = _earlier_export(folder)
        for place in (folder / name for name in ("", *subfolders)):
            if place.exists() and not place.is_dir():
                raise Refusal(f"{place} is a file, and the results need a folder there.")
            if place != folder:
                earlier |= _earlier_export(place)
        spare_inputs(paths, inputs, earlier)
        foreign = [path for path in paths if path not in earlier and os.path.lexists(path)]
    return earlier, sorted(path.relative_to(folder).as_posix() for path in foreign)


def _refuse_foreign(folder: Path, foreign: Sequence[str]) -> None:
    if foreign:
        raise Refusal(
            f"{folder} holds {listed(foreign)}, which Chronofit did not write or which "
            "changed since. Choose another folder, or add --overwrite (Python: overwrite=True)."
        )


def _earlier_export(folder: Path) -> set[Path]:
    """What an export wrote here and in its subfolders, less anything that has been changed."""
    record = _read_record(folder)
    files = _untouched(folder, record)
    for subfolder in (path.parent for path in folder.glob(f"*/{RECORD}")):
        inner = _read_record(subfolder)
        if not subfolder.is_symlink() and _belongs(subfolder, inner, record):
            files |= _untouched(subfolder, inner)
    return files


def _belongs(subfolder: Path, inner: Record, outer: Record) -> bool:
    """Whether a subfolder was written with its parent, and has not been renamed or moved there.

    Release 0.2.0 marked no subfolders, so for its records the folder's name has to do.
    """
    name, marked = subfolder.name, "checksum" in inner
    if not inner or (marked and inner.get(_SUBFOLDER) != name):
        return False
    if name == inner["analysis"]:
        with suppress(*_UNREADABLE):
            return all(
                inner["inputs"][0].get(key) == outer.get(key)
                for key in ("analysis", "seed", "data")
            )
    if marked:
        return inner.get(_PARENT) == _digest(subfolder.resolve().parent.name)
    return re.sub(r"^\d+-", "-", name) == f"-{inner['analysis']}"


def _read_record(folder: Path) -> Record:
    """Empty unless an export wrote it."""
    with suppress(*_UNREADABLE):
        record: Record = json.loads((folder / RECORD).read_bytes())
        if isinstance(record["files"], dict) and "version" in record and "analysis" in record:
            return record
    return {}


def _untouched(folder: Path, record: Record) -> set[Path]:
    if not record:
        return set()
    present = [*folder.glob("*"), *folder.glob("points/*"), *folder.glob("figures/*")]
    files = set()
    for path in present:
        with suppress(OSError):
            written = record["files"].get(path.relative_to(folder).as_posix())
            if written and path.is_file() and _checksum(path) == written:
                files.add(path)
    if record.get("checksum") in (None, _record_checksum(record)):
        files.add(folder / RECORD)
    return files


def _checksum(path: Path) -> str:
    total = 0
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            total = zlib.crc32(block, total)
    return f"{total:08x}"


def _record_checksum(record: Record) -> str:
    content = {key: value for key, value in record.items() if key != "checksum"}
    return _digest(content)


def _digest(value: object) -> str:
    return f"{zlib.crc32(json.dumps(value).encode()):08x}"


def _swap(ready: Mapping[Path, Path], stale: Sequence[Path], drafts: Path) -> None:
    """Move the old files into `drafts` and the new ones into place. A failure undoes every move."""
    old = [path for path in (*stale, *ready) if os.path.lexists(path)]
    for path in old:
        if path.is_dir():
            raise IsADirectoryError(EISDIR, f"{path.name} is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(EACCES, f"{path.name} is read-only")
    moves = [(path, drafts / f"old-{at}") for at, path in enumerate(old)]
    moves += [(draft, path) for path, draft in ready.items()]
    new_folders = [path for path in _folders_between(drafts.parent, ready) if not path.exists()]
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            done.append((source, target))
            move(source, target, (source if source in old else target).name)
    except BaseException:
        for source, target in reversed(done):
            if not os.path.lexists(source):
                target.replace(source)
        _remove_if_empty(new_folders)
        raise


def _folders_between(top: Path, files: Iterable[Path]) -> list[Path]:
    """The subfolders that lead to these files, the deepest first."""
    folders = {top / inner for path in files for inner in path.relative_to(top).parents} - {top}
    return sorted(folders, reverse=True)


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
