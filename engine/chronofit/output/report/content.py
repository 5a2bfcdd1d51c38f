"""What the report of a study says, in its order, with its tables and figures numbered."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.designs.departures import departures
from chronofit.output.report.appendix import appendix
from chronofit.output.report.blocks import Block, Heading, Picture, Source, Table
from chronofit.output.report.methods import methods_of
from chronofit.output.report.pages import pages
from chronofit.output.report.participants import data_chapter
from chronofit.running.jobs import Job, Result, collect
from chronofit.trials.study_design import design_of


def title_of(results: Sequence[Result]) -> str:
    """The name of the data or, without any, of the jobs."""
    names = [result.job.source.name for result in results if result.job.source]
    return listed(dict.fromkeys(names or (result.job.title for result in results)), 3)


def descriptives_for(results: Sequence[Result]) -> list[Result]:
    """Describes the data of the first job that has any, unless one of these jobs does."""
    from chronofit.analyses.describe.analysis import DESCRIBE

    data = next((result.job.source for result in results if result.job.source), None)
    if not data or any(result.job.analysis is DESCRIBE for result in results):
        return []
    design = design_of(data.chosen)
    if data.by in (*design.within, *design.between):
        data = replace(data, by="")
    try:
        return [collect(Job(DESCRIBE, DESCRIBE.settings(), data, seed=results[0].job.seed))]
    except Refusal:
        return []


def blocks_of(results: Sequence[Result], title: str, greyscale: bool) -> list[Block]:
    numbers = Counter[type]()
    blocks = []
    for block in _unnumbered(results, title, greyscale):
        if isinstance(block, Table | Picture):
            numbers[type(block)] += 1
            block = replace(block, number=numbers[type(block)])
        blocks.append(block)
    return blocks


def _unnumbered(results: Sequence[Result], title: str, greyscale: bool) -> Iterator[Block]:
    yield Heading(title, 1)
    yield f"Analysed with Chronofit {listed(dict.fromkeys(it.release for it in results))}."
    yield from data_chapter([result.job.source for result in results if result.job.source])
    chapters = _chapters(results)
    names, drawn = {}, set[Hashable]()
    for chapter, members in chapters.items():
        yield Heading(chapter)
        for result, name in zip(members, _names(chapter, members), strict=True):
            names[result] = name
            if len(members) > 1:
                yield Heading(name, 3)
            yield from pages(result, name, 3 if len(members) == 1 else 4, greyscale, drawn)
    paragraphs, references = methods_of(*names)
    yield Heading("Methods")
    yield from paragraphs
    if references:
        yield Heading("References")
        yield from map(Source, references)
    yield Heading("Appendix")
    for result, name in names.items():
        yield from appendix(result, name)


def _chapters(results: Iterable[Result]) -> dict[str, list[Result]]:
    """Descriptives, then each analysis of the data, the comparison of models, and the effects."""
    # The catalogue loads the compiled engine, which the window does not wait for.
    from chronofit.analyses.catalogue import COMPARISON, DESCRIPTION, EFFECTS, KINDS

    ranks = {DESCRIPTION: 0, COMPARISON: 2, EFFECTS: 3}

    def rank(result: Result) -> int:
        return ranks.get(KINDS.get(result.job.analysis.name, ""), 1 if result.job.data else 4)

    chapters = defaultdict(list)
    for result in sorted(results, key=rank):
        kind = KINDS.get(result.job.analysis.name, "")
        chapters[kind if kind in ranks else result.job.analysis.title].append(result)
    return chapters


def _names(chapter: str, results: Sequence[Result]) -> list[str]:
    """The user's own name for each job or, among several, what tells it from the others."""
    names = []
    for job in (result.job for result in results):
        details = departures(job)
        if job.results:
            inputs = listed(dict.fromkeys(given.job.title for given in job.results), 3)
            details = f"{inputs}; {details}" if details else inputs
        plain = chapter if len(results) == 1 else f"{chapter} ({details or 'default settings'})"
        names.append(job.name or plain)
    return [
        name if names.count(name) == 1 else f"{name}, {names[: place + 1].count(name)}"
        for place, name in enumerate(names)
    ]
