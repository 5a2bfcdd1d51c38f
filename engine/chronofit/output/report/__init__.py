"""The report of a study: one description of its content, written for Word, as HTML or as PDF."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO

from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.output.protection import check_file, inputs_of, write_file
from chronofit.output.report.blocks import Block
from chronofit.output.report.content import blocks_of, descriptives_for, title_of
from chronofit.output.report.html import page
from chronofit.output.sharing import shareable_together
from chronofit.running.jobs import Result
from chronofit.trials.inputs import NO_INPUTS, Inputs

FORMATS = {"docx": "Word", "pdf": "PDF", "html": "Web page"}
KIND = "report"


class Report:
    """Its figures are drawn once, for all formats."""

    def __init__(
        self,
        results: Sequence[Result],
        *,
        title: str = "",
        greyscale: bool = False,
        descriptives: bool = True,
    ) -> None:
        self._results, self._greyscale, self._descriptives = results, greyscale, descriptives
        self._title = title or title_of(results)

    @cached_property
    def blocks(self) -> list[Block]:
        described = descriptives_for(self._results) if self._descriptives else []
        return blocks_of([*described, *self._results], self._title, self._greyscale)

    def write(self, suffix: str, stream: BinaryIO) -> None:
        """In one of `FORMATS`. The libraries for Word and PDF load only when they are needed."""
        if suffix == "docx":
            from chronofit.output.report.word import write_word

            write_word(self._title, self.blocks, stream)
        elif suffix == "pdf":
            from chronofit.output.report.pdf import write_pdf

            write_pdf(self._title, self.blocks, stream)
        else:
            stream.write(page(self._title, self.blocks).encode(errors="replace"))


def write_report(
    results: Sequence[Result],
    paths: Sequence[Path],
    inputs: Inputs = NO_INPUTS,
    *,
    overwrite: bool,
    title: str = "",
    greyscale: bool = False,
    descriptives: bool = True,
) -> None:
    """The same report to each path, in the format of its suffix, and fit to be shared.

    `descriptives` are by the columns that the jobs use, so that they disclose no other.
    """
    if not results:
        raise Refusal("A report needs at least one finished job.")
    for result in results:
        inputs |= inputs_of(result.job)
    for path in paths:
        if path.suffix.lower()[1:] not in FORMATS:
            suffixes = listed(f".{suffix}" for suffix in FORMATS)
            raise Refusal(f"A report's name ends in one of {suffixes}, and {path.name} does not.")
        check_file(path, KIND, inputs, overwrite=overwrite)
    shared = shareable_together(results)
    report = Report(shared, title=title, greyscale=greyscale, descriptives=descriptives)
    for path in paths:
        write = partial(report.write, path.suffix.lower()[1:])
        write_file(path, write, KIND, inputs, overwrite=overwrite)
