"""The methods paragraphs of a job and of those that it rests on, with their references."""

from collections import defaultdict

from chronofit.analysis import Done
from chronofit.core.words import count, listed
from chronofit.running.jobs import Result


def methods_of(result: Result) -> tuple[list[str], list[str]]:
    """Paragraphs, and the references that they cite, in alphabetical order."""
    paragraphs, references = [], set[str]()
    for own in _chain(result):
        if data := own.job.data:
            people, trials = len(data.chosen.people), len(data.chosen)
            split = f" The analysis was repeated for each level of {data.by}." if data.by else ""
            size = f"The data were {count(trials, 'trial')} of {count(people, 'participant')}."
            paragraphs.append(f"{size} {data.sentence}{split}")
        paragraphs += _analysis(own)
        if about := own.job.analysis.about:
            text = " ".join(paragraphs)
            references |= {item.entry for item in about.references if item.cited in text}
        if failed := {part.participant for part in own.sections if part.skipped} - {""}:
            paragraphs[-1] += (
                f" For {count(len(failed), 'participant')}, at least one part of the analysis "
                "could not be done."
            )
    releases = listed(dict.fromkeys(own.release for own in _chain(result)))
    seeds = ", ".join(dict.fromkeys(str(own.job.seed) for own in _chain(result)))
    paragraphs[-1] += f" We used Chronofit {releases} (random seed {seeds})."
    return list(dict.fromkeys(paragraphs)), sorted(references, key=str.casefold)


def _analysis(result: Result) -> list[str]:
    """One paragraph, unless automatic choices differed between the levels of a split."""
    job, levels = result.job, defaultdict[str, list[str]](list)
    for split, given in job.inputs().items():
        sections = [part for part in result.sections if not split or part.split == split]
        if job.analysis.about and not all(part.skipped for part in sections):
            levels[job.analysis.about.methods(Done(given, job.settings, sections))].append(split)
    if len(levels) < 2:
        return list(levels) or [job.analysis.summary]
    return [f"For {job.by} {listed(splits)}: {text}" for text, splits in levels.items()]


def _chain(result: Result) -> list[Result]:
    earlier = [own for given in result.job.results for own in _chain(given)]
    return list(dict.fromkeys([*earlier, result]))
