"""The methods paragraphs of jobs and of those that they rest on, with their references."""

from collections import defaultdict

from chronofit.analysis import Done
from chronofit.core.words import count, listed, sentences, shared_and_rest
from chronofit.designs.departures import departures
from chronofit.output.report.participants import size_of
from chronofit.running.jobs import Result, chain_of


def methods_of(*results: Result) -> tuple[list[str], list[str]]:
    """Paragraphs, and the references that they cite, in alphabetical order."""
    paragraphs: list[str] = []
    references: set[str] = set()
    steps = chain_of(results)
    first_of: dict[str, str] = {}
    for step in steps:
        if data := step.job.data:
            paragraphs.append(f"{size_of(data)} {data.sentence}")
        text = _analysis(step)
        first = first_of.setdefault(step.job.analysis.name, text)
        paragraphs.append(_as_variant(text, first, step) if data and text != first else text)
        if about := step.job.analysis.about:
            references |= {item.entry for item in about.references if item.cited in text}
        if failed := {part.participant for part in step.sections if part.skipped} - {""}:
            paragraphs[-1] += (
                f" For {count(len(failed), 'participant')}, at least one part of the analysis "
                "could not be done."
            )
    paragraphs = list(dict.fromkeys(paragraphs))
    releases = listed(dict.fromkeys(step.release for step in steps))
    seeds = ", ".join(dict.fromkeys(str(step.job.seed) for step in steps))
    paragraphs[-1] += f" We used Chronofit {releases} (random seed {seeds})."
    return paragraphs, sorted(references, key=str.casefold)


def _analysis(result: Result) -> str:
    """What was done at every level of a split, and then what differed between them."""
    job, texts = result.job, {}
    for split, given in job.inputs().items():
        sections = [part for part in result.sections if not split or part.split == split]
        if job.analysis.about and not all(part.skipped for part in sections):
            texts[split] = job.analysis.about.methods(Done(given, job.settings, sections))
    if not texts:
        return job.analysis.summary
    shared, rest = shared_and_rest(texts)
    levels: dict[str, list[str]] = defaultdict(list)
    for split, text in rest.items():
        levels[text].append(split)
    parts = [shared]
    if job.data and job.by:
        parts.append(f"The analysis was repeated for each level of {job.by}.")
    parts += [f"For {job.by} {listed(splits)}: {text}" for text, splits in levels.items()]
    return " ".join(filter(None, parts))


def _as_variant(text: str, first: str, result: Result) -> str:
    """Only what differs from the first job of its analysis, if nothing of that one is dropped."""
    _, rest = shared_and_rest({"first": first, "this": text})
    dropped, added = (sentences(rest.get(name, "")) for name in ("first", "this"))
    # A sentence that opens with the same two words takes the place of the first job's.
    replaced = {tuple(it.split()[:2]) for it in dropped} <= {tuple(it.split()[:2]) for it in added}
    if not added or not replaced:
        return text
    name = result.job.name or departures(result.job) or "default settings"
    return f"A further analysis ({name}) was the same but for the following. {' '.join(added)}"
