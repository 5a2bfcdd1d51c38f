"""The methods paragraphs of a job and of those that it rests on, with their references."""

from importlib.metadata import version

from chronofit.jobs import Result
from chronofit.words import count


def methods_of(result: Result) -> tuple[list[str], list[str]]:
    """Paragraphs, and the references that they cite, in alphabetical order."""
    paragraphs, references = [], set()
    for own in _chain(result):
        job = own.job
        if data := job.data:
            people, trials = len(data.chosen.people), len(data.chosen)
            split = f" The analysis was repeated for each level of {data.by}." if data.by else ""
            size = f"The data were {count(trials, 'trial')} of {count(people, 'participant')}."
            paragraphs.append(f"{size} {data.sentence}{split}")
        about = job.analysis.about
        text = about.methods(job.settings, own.sections) if about else job.analysis.summary
        failed = {part.participant for part in own.sections if part.skipped and part.participant}
        if failed:
            text += (
                f" For {count(len(failed), 'participant')}, at least one part of the analysis "
                "could not be done."
            )
        paragraphs.append(text)
        references |= (
            {item.entry for item in about.references if item.cited in text} if about else set()
        )
    seeds = ", ".join(dict.fromkeys(str(own.job.seed) for own in _chain(result)))
    paragraphs[-1] += f" We used Chronofit {version('chronofit')} (random seed {seeds})."
    return list(dict.fromkeys(paragraphs)), sorted(references, key=str.casefold)


def _chain(result: Result) -> list[Result]:
    earlier = [own for given in result.job.results for own in _chain(given)]
    return list(dict.fromkeys([*earlier, result]))
