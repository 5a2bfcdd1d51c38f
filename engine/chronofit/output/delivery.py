"""The results of one command on their way to its folder. A failure costs neither old nor new."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import TracebackType

from chronofit.core.errors import Refusal
from chronofit.output.atomic import writing_to
from chronofit.output.export import Export, check_folder
from chronofit.output.folder import ALWAYS, Extras
from chronofit.output.project import SUFFIX, Project, SavedJob, write_project
from chronofit.output.protection import cache_folder
from chronofit.running.jobs import Result
from chronofit.trials.inputs import Inputs


class Delivery:
    """In an empty place each result is written as it comes. Otherwise all are, on leaving.

    It is made before the work, and refuses then what can be foreseen.
    """

    def __init__(
        self,
        folder: Path,
        subfolders: Sequence[str],
        extras: Extras,
        inputs: Inputs,
        *,
        overwrite: bool,
    ) -> None:
        self._folder, self._extras = folder, extras
        self._inputs, self._overwrite = inputs, overwrite
        self._replaces = check_folder(folder, subfolders, ALWAYS, inputs, overwrite=overwrite)
        self._waiting: dict[str, Result] = {}
        self._written: dict[str, Result] = {}
        self._one_report = extras.report and "" in subfolders and len(subfolders) > 1
        """The report covers every result, so all that is not numbers waits for the last."""
        place = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:12]
        self._refuge = cache_folder("unexported") / f"{place}{SUFFIX}"

    def add(self, subfolder: str, result: Result) -> None:
        self._waiting[subfolder] = result
        if self._replaces:
            return
        # The numbers go first, so that no trouble with a figure can cost a long run.
        numbers = replace(self._extras, workbook=False, report=False, figures=(), sheets=False)
        for extras in dict.fromkeys([numbers, numbers if self._one_report else self._extras]):
            folder, nested = self._folder / subfolder, bool(subfolder)
            export = Export({"": result}, folder, extras, self._inputs, nested=nested)
            export.write(overwrite=self._overwrite)
            self._waiting.clear()
        self._written[subfolder] = result

    def __enter__(self) -> "Delivery":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if error:
            self._rescue(error)
            return
        try:
            if results := self._waiting or (self._written if self._one_report else {}):
                export = Export(results, self._folder, self._extras, self._inputs)
                export.write(overwrite=self._overwrite)
        except BaseException as failure:
            self._rescue(failure)
            raise
        with suppress(OSError):
            self._refuge.unlink()

    def _rescue(self, error: BaseException) -> None:
        """Keep the results that were not written, and note on the error where they are."""
        if not (results := list(self._waiting.values())):
            return
        queue = tuple(SavedJob(result, number) for number, result in enumerate(results, 1))
        with suppress(Refusal):
            with writing_to(self._refuge):
                self._refuge.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_project(Project(results[0].job.source, queue, shown=1), self._refuge)
            error.add_note(
                f"{self._folder} was left as it was. The results that were finished are in "
                f"{self._refuge}, which the window opens."
            )
