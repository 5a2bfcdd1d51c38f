"""The one rule for every write.

An input is never replaced. Any other file is replaced only if the user says so, or if it is
provably what Chronofit wrote there for the same purpose, unchanged.
"""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.output.atomic import replacing, writing_to
from chronofit.running.jobs import Job
from chronofit.settings import describe
from chronofit.trials.importing import Recipe
from chronofit.trials.inputs import NO_INPUTS, Inputs, identities

Write = Callable[[BinaryIO], object]

RECIPE = "recipe"


def inputs_of(job: Job) -> Inputs:
    """The files behind a job's data and settings, and behind the jobs that it rests on."""
    inputs = job.data.inputs if job.data else NO_INPUTS
    kind: type = type(job.settings)
    for item in describe(kind):
        inputs |= getattr(getattr(job.settings, item.name), "inputs", NO_INPUTS)
    for result in job.results:
        inputs |= inputs_of(result.job)
    return inputs


def spare_inputs(paths: Iterable[Path], inputs: Inputs, untouched: Collection[Path] = ()) -> None:
    """Refuse if a path is an input. An `untouched` export that merely lies among them is none."""
    if not (present := [path for path in paths if path.is_file()]):
        return
    read, passed_over = identities(inputs.read), identities(inputs.passed_over)
    if clashes := [
        path
        for path in present
        if identities([path]) & (read if path in untouched else read | passed_over)
    ]:
        raise Refusal(
            f"This would replace {listed(clashes, 3)}, which this work was read from. Chronofit "
            "never replaces an input: write to another place."
        )


def check_file(path: Path, kind: str, inputs: Inputs, *, overwrite: bool) -> None:
    """Refuse unless a file of this `kind`, such as 'recipe', may be written there."""
    with writing_to(path):
        if not path.is_file():
            return
        untouched = _receipt(path, kind).exists()
        spare_inputs([path], inputs, [path] if untouched else [])
        if not (overwrite or untouched or path.stat().st_size == 0):
            raise Refusal(
                f"{path} exists, and is not an unchanged {kind} that Chronofit wrote there. "
                "Give another name, or add --overwrite (Python: overwrite=True)."
            )


def write_file(path: Path, write: Write, kind: str, inputs: Inputs, *, overwrite: bool) -> None:
    """Write one file under the rule. The window asks first, and so gives `overwrite`."""
    check_file(path, kind, inputs, overwrite=overwrite)
    with writing_to(path):
        outdated = _receipt(path, kind) if path.is_file() else None
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as stream:
            write(stream)
    with suppress(OSError):  # Without a receipt, the next write needs --overwrite.
        if outdated:
            outdated.unlink(missing_ok=True)
        if path.is_file():
            receipt = _receipt(path, kind)
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()


def write_recipe(recipe: Recipe, path: Path, inputs: Inputs, *, overwrite: bool) -> None:
    """In `--save-recipe data/*.csv` the shell gives the first data file as the recipe's name."""
    spare_inputs([path], Inputs(inputs.read))
    with writing_to(path):
        alike = {(file.parent, file.suffix) for file in inputs.read}
        if path.is_file() and (path.absolute().parent, path.suffix) in alike:
            with path.open("rb") as stream:
                if b'"chronofit_recipe"' not in stream.read(200):
                    raise Refusal(
                        f"{path} seems to be one of the data files, so the recipe is not saved "
                        "over it. Name the recipe's own file, as in --save-recipe lab.json."
                    )
    content = recipe.as_text().encode(errors="backslashreplace")
    write_file(path, lambda stream: stream.write(content), RECIPE, inputs, overwrite=overwrite)


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("CHRONOFIT_HOME") or user_cache_path("chronofit"), name)


def _receipt(path: Path, kind: str) -> Path:
    """An empty file whose name proves that this content was written at this place, as this kind.

    A table has no room for a checksum of its own, and a file beside it would be clutter.
    """
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256")
    digest.update(kind.encode() + os.fsencode(path.resolve()))
    return cache_folder("written") / digest.hexdigest()[:32]
