"""A job's pages as blocks of the report: sentences, tables, and figures in lettered panels."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from string import ascii_uppercase

from chronofit.core.figures import SAME_PARTICIPANT, Figure
from chronofit.core.words import count, listed, shared_and_rest, uncapitalised
from chronofit.output.apa import ApaTable
from chronofit.output.figure_file import draw
from chronofit.output.figure_style import Lettered, Style
from chronofit.output.layouts import across_levels, overlaid, side_by_side
from chronofit.output.report.blocks import Block, Heading, Picture, Table
from chronofit.results import GROUP, Finding, Section, SmallTable
from chronofit.running.jobs import Result

PANEL = Style("png", 82, 62, dpi=220, font_size=7.5)
ALONE = replace(PANEL, width=120, height=78, font_size=8.5)
MOST_ROWS_OF_PANELS = 3
"""So that a figure fits a page with its caption."""
MOST_SHOWN = 4
"""Up to so many participants' own pages stand in, where a topic shows nothing of the group."""
MOST_IN_CAPTION = 3
MOST_REASONS = 5
MOST_ROWS = 120


def pages(
    result: Result, name: str, level: int, greyscale: bool, drawn: set[Hashable]
) -> Iterator[Block]:
    """Each topic, under a heading of this level. Captions call the job by `name`.

    `drawn` collects the report's figures so far, of which none is drawn again.
    """
    topics: dict[str, list[Section]] = defaultdict(list)
    for section in _without_repeats(result.sections, drawn):
        topics[section.topic].append(section)
    for place, (topic, sections) in enumerate(topics.items()):
        title = f"{name}: {topic}" if place else name
        group = [part for part in sections if part.participant == GROUP]
        people: dict[str, list[Section]] = defaultdict(list)
        for section in sections:
            if section.participant != GROUP and not section.skipped:
                people[section.participant].append(section)
        if len(people) > MOST_SHOWN or any(part.figures or part.small_tables for part in group):
            people.clear()
        if place and (group or people):
            yield Heading(topic, level)
        yield from _page(group, result.job.by, title, greyscale)
        yield from _not_analysed(sections)
        for person, parts in people.items():
            yield Heading(f"Participant {person}", level + 1 if place else level)
            yield from _page(parts, result.job.by, f"{title}, participant {person}", greyscale)


def _without_repeats(sections: Sequence[Section], drawn: set[Hashable]) -> Iterator[Section]:
    """Tabs may share a table, a figure, or a note without a headline. A document has each once."""
    few = len({section.participant for section in sections}) <= MOST_SHOWN + 1
    seen: set[Hashable] = set()

    def is_new(section: Section, key: Hashable, among: set[Hashable] = seen) -> bool:
        before = len(among)
        among.add((section.split, section.participant, key))
        return len(among) > before

    for section in sections:
        if section.participant != GROUP and not few:
            yield section
            continue
        findings = [
            finding
            for place, finding in enumerate(section.findings)
            if finding.headline or is_new(section, finding) or place < section.opening
        ]
        yield replace(
            section,
            findings=findings,
            small_tables=[it for it in section.small_tables if is_new(section, str(it))],
            figures=[it for it in section.figures if is_new(section, _content(it), drawn)],
        )


def _content(figure: Figure) -> Hashable:
    return figure.title, *((it.label, it.x.tobytes(), it.y.tobytes()) for it in figure.layers)


def _page(levels: Sequence[Section], by: str, title: str, greyscale: bool) -> Iterator[Block]:
    """One page, or the same page for every level of a split."""
    yield from _findings({part.split: part.findings[: part.opening] for part in levels}, by)
    for table in _tables(levels, by):
        if len(table.rows) > MOST_ROWS:
            note = f"The first {MOST_ROWS} of {len(table.rows):,} rows. {table.note}"
            table = replace(table, rows=table.rows[:MOST_ROWS], note=note)
        yield Table(table.caption, ApaTable.of(table))
    yield from _findings({part.split: part.findings[part.opening :] for part in levels}, by)
    figures = _figures(levels, by)
    # Panels lie three across only if they are narrow.
    most = MOST_ROWS_OF_PANELS * (3 if figures and Lettered(figures).narrow else 2)
    for start in range(0, len(figures), most):
        continued = f"{title} (continued)" if start else title
        yield _picture(figures[start : start + most], continued, greyscale)


def _findings(levels: dict[str, Sequence[Finding]], by: str) -> Iterator[Finding]:
    """What holds for every level is said once."""
    alike: dict[Finding, dict[str, str]] = defaultdict(dict)
    for level, findings in levels.items():
        for finding in findings:
            details = alike[replace(finding, detail="")]
            details[level] = f"{details.get(level, '')} {finding.detail}".strip()
    for finding, details in alike.items():
        shared, rest = shared_and_rest(details)
        detail = " ".join([shared, *(f"For {by} {level}: {text}" for level, text in rest.items())])
        headline = finding.headline
        if "" not in details and not len(details) == len(levels) > 1:
            headline = f"{by[:1].upper()}{by[1:]} {listed(details, 20)}: {headline}"
        elif "" not in details:
            headline = f"Each {by}: {headline}"
        yield Finding(headline, detail.strip(), finding.tone)


def _tables(levels: Sequence[Section], by: str) -> Iterator[SmallTable]:
    """The levels' tables of one caption become one, with a first column for the level."""
    alike: dict[tuple[str, int], list[tuple[str, SmallTable]]] = defaultdict(list)
    for section in levels:
        captions = [table.caption for table in section.small_tables]
        for place, table in enumerate(section.small_tables):
            if table.rows:
                repeats = captions[:place].count(table.caption)
                alike[table.caption, repeats].append((section.split, table))
    for (caption, _), tables in alike.items():
        widest = max((table.headings for _, table in tables), key=len)
        if not tables[0][0]:
            yield from (table for _, table in tables)
        elif len(set(widest)) == len(widest) and all(
            {*it.headings} <= {*widest} for _, it in tables
        ):
            rows = []
            for level, table in tables:
                for place, row in enumerate(table.rows):
                    cells = dict(zip(table.headings, row, strict=True))
                    rows.append(("" if place else level, *(cells.get(it, "") for it in widest)))
            notes = dict.fromkeys(table.note for _, table in tables)
            note = " ".join(f"{name}: {it.note}" for name, it in tables if it.note)
            note = note if len(notes) > 1 else tables[0][1].note
            yield SmallTable(f"{caption}, by {by}", (by[:1].upper() + by[1:], *widest), rows, note)
        else:
            yield from (replace(it, caption=f"{caption}, {by} {name}") for name, it in tables)


def _figures(levels: Sequence[Section], by: str) -> list[Figure]:
    """The levels of a split are overlaid where that stays legible, and else lie side by side."""
    figures: list[Figure] = []
    done: set[Figure] = set()
    for section in levels:
        for figure in section.figures:
            if figure in done or not figure.layers:
                continue
            versions = across_levels(levels, section, figure) | {section.split: figure}
            done.update(versions.values())
            if not section.split:
                figures.append(figure)
            elif together := overlaid(versions):
                figures.append(together)
            else:
                figures += side_by_side(versions, by)
    return figures


def _picture(figures: Sequence[Figure], title: str, greyscale: bool) -> Picture:
    if len(figures) == 1:
        style = replace(ALONE, greyscale=greyscale)
        png = draw(replace(figures[0], title=""), style)
        return Picture(
            f"{title}. {figures[0].title}", png, style.width, style.height, _key(figures)
        )
    lettered = Lettered(figures)
    down = lettered.grid[1]
    style = replace(PANEL, width=2 * PANEL.width, height=down * PANEL.height, greyscale=greyscale)
    note = " ".join(
        f"({letter}) {figure.title.rstrip('.')}."
        for letter, figure in zip(ascii_uppercase, figures, strict=False)
    )
    subjects = dict.fromkeys(re.split(r": |, with ", figure.title)[0] for figure in figures)
    if len(subjects) <= MOST_IN_CAPTION and ":" not in title:
        title = f"{title}: {listed(map(uncapitalised, subjects))}"
    note = f"{note} {_key(figures)}".strip()
    return Picture(title, draw(lettered, style), style.width, style.height, note)


def _key(figures: Sequence[Figure]) -> str:
    """What the grey marks are. On screen they have their names under the pointer."""
    grey = [it for figure in figures for it in figure.layers if it.colour == "faint"]
    if not any(it.names and not it.legend for it in grey):
        return ""
    joined = any(it.label == SAME_PARTICIPANT for it in grey)
    return (
        f"Grey dots are participants{', whose conditions are joined by lines' if joined else ''}."
    )


def _not_analysed(sections: Sequence[Section]) -> Iterator[Finding]:
    reasons: dict[str, list[str]] = defaultdict(list)
    for section in sections:
        if section.skipped and section.participant != GROUP:
            reasons[" ".join(item.detail for item in section.findings)].append(section.participant)
    if reasons:
        failed = len({name for names in reasons.values() for name in names})
        why = [f"{listed(dict.fromkeys(names))}: {reason}" for reason, names in reasons.items()]
        if len(why) > MOST_REASONS:
            why[MOST_REASONS:] = ["An export's verdicts.csv has the rest."]
        yield Finding(f"{count(failed, 'participant')} not analysed.", " ".join(why), "doubt")
