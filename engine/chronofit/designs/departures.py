"""A job's settings in the words of its form. They tell jobs apart in lists, plots and reports."""

from weakref import WeakKeyDictionary

from chronofit.designs.design import Design
from chronofit.designs.kinds import in_words, numeric_columns
from chronofit.running.jobs import Job
from chronofit.settings import AUTOMATIC, Setting, as_text, describe

LONGEST_VALUE = 200

_departures: WeakKeyDictionary[Job, str] = WeakKeyDictionary()


def setting_in_words(job: Job, item: Setting) -> str:
    """'v by difficulty', 'one value of a' or 'Method: EZ'."""
    value = getattr(job.settings, item.name)
    if isinstance(value, Design):
        words = in_words(value, numeric_columns(job.source.trials if job.source else None))
        return f"one value of {item.name}" if words == "one value" else f"{item.name} {words}"
    if item.kind is Design:
        return f"{item.name} {item.captions.get(AUTOMATIC) or 'automatic'}"
    texts = [as_text(part) for part in (value if item.many and value is not None else [value])]
    if getattr(value, "from_file", False):  # Its folder is the user's business.
        texts = [text.replace("\\", "/").rpartition("/")[2] for text in texts]
    captions = {AUTOMATIC: "automatic", **item.captions}
    words = ", ".join(captions.get(text, text) for text in texts) or "none"
    return f"{item.label}: {words[:LONGEST_VALUE]}"


def departures(job: Job) -> str:
    """The settings that are not the defaults, and the split."""
    if job not in _departures:
        kind: type = type(job.settings)
        parts = [
            setting_in_words(job, item)
            for item in describe(kind)
            if getattr(job.settings, item.name) != item.default
        ]
        _departures[job] = "; ".join([f"Split by {job.by}", *parts] if job.by else parts)
    return _departures[job]
