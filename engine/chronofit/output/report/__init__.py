"""The report: one description of its content, written as HTML or as PDF."""

from functools import cached_property
from typing import BinaryIO

from chronofit.output.report.content import Block, blocks_of
from chronofit.output.report.html import page
from chronofit.running.jobs import Result


class Report:
    """Its figures are drawn once, for both formats."""

    def __init__(self, result: Result, *, greyscale: bool = False) -> None:
        self._result, self._greyscale = result, greyscale

    @cached_property
    def blocks(self) -> list[Block]:
        return list(blocks_of(self._result, self._greyscale))

    def write_html(self, stream: BinaryIO) -> None:
        stream.write(page(self._result.job.title, self.blocks).encode(errors="replace"))

    def write_pdf(self, stream: BinaryIO) -> None:
        from chronofit.output.report.pdf import write_pdf

        write_pdf(self._result.job.title, self.blocks, stream)
