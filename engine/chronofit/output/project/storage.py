"""A project on the disk: as one zip file, or as a folder that autosave keeps up to date."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import BinaryIO
from weakref import ref

from chronofit.core.errors import Refusal
from chronofit.core.monitor import checkpoint
from chronofit.output.atomic import replacing, writing_to
from chronofit.output.project.contents import Project
from chronofit.output.project.manifest import FORMAT, Loaded, Part, Reader, Writer
from chronofit.output.project.plain import Packer, Unknown, columns_of, unpacker
from chronofit.running.jobs import Result
from chronofit.trials.importing.workbooks import unpacked
from chronofit.trials.inputs import Inputs

SUFFIX = ".chronofit"
MANIFEST = "project.json"
FREE_BYTES = 64_000_000
MOST_GROWTH = 50
"""A file may unpack to `FREE_BYTES` and this many times its own size."""

_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError)
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError)

Put = Callable[[str, bytes], object]


def is_project(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


class _Parts:
    """Names the parts, and packs those that were not there the last time."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[ref[Part], str]] = {}
        self._numbers = count(1)

    def write(self, project: Project, put: Put) -> set[str]:
        """The manifest goes last, so that it never names a part that is not there yet."""
        used: dict[int, tuple[ref[Part], str]] = {}

        def name_of(part: Part) -> str:
            known = self._known.get(id(part))
            if known is None or known[0]() is not part:
                kind = "sections" if isinstance(part, Result) else "table"
                known = ref(part), f"{kind}-{next(self._numbers)}"
                contents = _packed(part)
                for suffix in (".jsonl", ".bin"):
                    put(known[1] + suffix, next(contents))
            used[id(part)] = self._known[id(part)] = known
            return known[1]

        manifest = Writer(name_of).manifest(project)
        put(MANIFEST, json.dumps(manifest, indent=1, default=Packer().plain).encode())
        self._known = used
        return {name for _, name in used.values()}


def _packed(part: Part) -> Iterator[bytes]:
    """The lines of JSON and then the numbers. A large result's are not held twice over."""
    packer, lines = Packer(share=isinstance(part, Result)), BytesIO()
    for item in part.sections if isinstance(part, Result) else columns_of(part.frame):
        checkpoint()
        lines.write(packer.line(item))
    yield lines.getvalue()
    lines.close()
    yield b"".join(packer.blocks)


def stream_project(project: Project, stream: BinaryIO) -> None:
    if not _zip(project, stream, zipfile.ZIP_DEFLATED):
        stream.seek(0)
        stream.truncate()
        _zip(project, stream, zipfile.ZIP_STORED)


def _zip(project: Project, stream: BinaryIO, method: int) -> bool:
    """Whether the file stays within the growth that reading allows."""
    with zipfile.ZipFile(stream, "w") as archive:

        def put(name: str, content: bytes) -> None:
            # Computed numbers hardly shrink. No date is stored, so equal work gives equal files.
            dense = name.startswith("sections") and name.endswith(".bin")
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_STORED if dense else method, 1)

        _Parts().write(project, put)
    return _modest(archive, stream.tell())


def _modest(archive: zipfile.ZipFile, size: int) -> bool:
    return sum(item.file_size for item in archive.infolist()) <= FREE_BYTES + MOST_GROWTH * size


def write_project(project: Project, path: Path) -> None:
    with writing_to(path), replacing(path) as stream:
        stream_project(project, stream)


class Mirror:
    """The members of a project file, loose in a folder, so that an update writes only the news."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._parts = _Parts()

    def update(self, project: Project) -> None:
        with writing_to(self.folder):
            if not self.folder.is_dir():
                self._parts = _Parts()
                self.folder.mkdir(0o700, parents=True)
            used = self._parts.write(project, self._put)
            for path in [*self.folder.glob("*.jsonl"), *self.folder.glob("*.bin")]:
                if path.stem not in used:
                    path.unlink()

    def _put(self, name: str, content: bytes) -> None:
        with replacing(self.folder / name) as stream:
            stream.write(content)


def read_project(path: Path) -> Project:
    """A project file or a `Mirror`'s folder. It is only ever opened for reading."""
    try:
        if path.is_dir():
            return _read(lambda name: (path / Path(name).name).read_bytes(), path)
        with zipfile.ZipFile(path) as archive:
            if not _modest(archive, path.stat().st_size):
                raise Refusal(
                    f"{path.name} would unpack to over {MOST_GROWTH} times its size, which no "
                    "project that Chronofit saves does. It was not opened."
                )
            return _read(lambda name: unpacked(archive, name), path)
    except Refusal:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise Refusal(f"Could not open {path}: {error.strerror}.") from None
    except (*_DAMAGE, *_BROKEN_ZIP, OSError) as error:
        raise Refusal(
            f"{path.name} is damaged, or is not a Chronofit project ({str(error)[:100]}). "
            "It was left as it is."
        ) from None


def _read(member: Callable[[str], bytes], path: Path) -> Project:
    def load(name: str) -> Loaded:
        numbers = bytearray(member(f"{name}.bin"))

        def lines() -> Iterator[object]:
            unpack = unpacker(numbers)
            for line in BytesIO(member(f"{name}.jsonl")):
                checkpoint()
                yield unpack(line)

        return Loaded(lines(), len(numbers))

    manifest = json.loads(member(MANIFEST))
    try:
        if manifest["chronofit_project"] > FORMAT:
            raise Unknown(f"file format {manifest['chronofit_project']}")
        return Reader(load, Inputs.of([path])).project(manifest)
    except Unknown as unknown:
        raise Refusal(
            f"{path.name} needs a newer Chronofit: it was saved by release "
            f"{str(manifest.get('release'))[:20]} and uses {str(unknown)[:300]}. "
            "Update Chronofit to open it. The file was left as it is."
        ) from None
