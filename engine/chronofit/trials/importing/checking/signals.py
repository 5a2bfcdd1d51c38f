"""Stop trials are found, have all their responses, and are ones on which people do stop."""

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.core.words import listed
from chronofit.trials.importing.cells import ANY
from chronofit.trials.importing.checking.evidence import Doubt, Evidence, as_read, share
from chronofit.trials.importing.guessing.draft import typical
from chronofit.trials.importing.layouts import OTHER_NAMES, is_named, says, slug, suggests
from chronofit.trials.importing.meaning import SECONDS_BELOW
from chronofit.trials.importing.recipe import Recipe
from chronofit.trials.importing.staircase import has_delay, is_tracked
from chronofit.trials.table import BLANK

FEWEST_STOPS = 10


def _races(evidence: Evidence, rows: Mask) -> bool:
    """Whether these trials are a minority, answered about half the time among answered ones."""
    rate, others = (share(evidence.answered, of=among) for among in (rows, ~rows))
    minority = FEWEST_STOPS <= int(np.count_nonzero(rows)) <= 0.55 * len(rows)
    return minority and others > 0.85 and 0.15 < rate < min(0.85, others - 0.2)


def _response_rate(evidence: Evidence, rows: Mask) -> str:
    return f"{share(evidence.answered, of=rows):.0%} of trials have a response"


def _could_be_delays(numbers: Floats, rows: Mask) -> bool:
    size = typical(numbers, rows)
    return (0.03 < size < 1.2 or 30 < size < 1200) and share(numbers > 0, of=rows) > 0.6


def check_unmarked(evidence: Evidence) -> Doubt | None:
    """A stop task whose columns have unfamiliar names still behaves like one."""
    if not evidence.draft.is_open("trial_type") or share(evidence.answered, evidence.go) > 0.98:
        return None
    names = evidence.recipe.columns("delay_ms") or evidence.draft.unused()
    numbers = {name: evidence.numbers(name) for name in names}
    not_stop = {"There are no stop trials": Recipe(map={"trial_type": []})}
    ranked: list[tuple[int, Doubt]] = []
    for flag in evidence.labels:
        levels = evidence.levels(flag)
        commonest = next(iter(levels))
        for value, rows in levels.items() if len(levels) <= 3 else ():
            if not _races(evidence, rows):
                continue
            delay, strength = _delay_of(evidence, rows, levels[commonest], numbers, flag)
            scored = share((evidence.scores == 1) != evidence.answered, of=rows) > 0.98
            if not strength and (not scored or len(levels) > 2 or says(value, "nogo")):
                continue
            go = next(other for other in levels if other != value)
            stop = Recipe(map={"trial_type": [flag]}, types={go: "go", value: "stop"})
            text = f"Where {flag} is {value}, {_response_rate(evidence, rows)}"
            if delay:
                stop |= Recipe(map={"delay_ms": [delay]})
                text += f", and {delay} behaves like a signal's delay"
            answers = {"They are stop trials": stop} | not_stop
            ranked.append((strength, Doubt(f"{text}.", answers, sure=strength > 1)))
    if ranked:
        return max(ranked, key=lambda entry: entry[0])[1]
    for name, delays in numbers.items():
        rows = has_delay(delays)
        if _races(evidence, rows) and _could_be_delays(delays, rows):
            absent = list(evidence.column(name).counts(~rows)) or [BLANK]
            stop = Recipe(
                map={"trial_type": [name], "delay_ms": [name]},
                types=dict.fromkeys(absent, "go") | {ANY: "stop"},
            )
            text = f"Where {name} has a value, {_response_rate(evidence, rows)}."
            return Doubt(text, {"They are stop trials, and it is their delay": stop} | not_stop)
    return None


def _delay_of(
    evidence: Evidence, rows: Mask, go: Mask, numbers: dict[str, Floats], flag: str
) -> tuple[str, int]:
    """The column most like these trials' delay, and how many signs of that it shows."""
    signs = {
        name: suggests(name, "delay_ms")
        + (share(has_delay(delays), of=go) < 0.02)
        + 2 * is_tracked(delays[rows], evidence.answered[rows], evidence.people[rows])
        for name, delays in numbers.items()
        if name != flag and _could_be_delays(delays, rows) and not suggests(name, "rt_ms")
    }
    best = max(signs, key=signs.__getitem__, default="")
    return (best, signs[best]) if best and signs[best] else ("", 0)


def check_split_rts(evidence: Evidence) -> Doubt | None:
    """A response after the signal is often logged by another object, on that object's clock."""
    recipe, meaning, given = evidence.recipe, evidence.meaning, evidence.draft.given
    names, stop = recipe.columns("rt_ms"), evidence.stop
    if not names or evidence.accepts("rts") or recipe.map.get("rt_from_signal") == []:
        return None
    if not recipe.columns("delay_ms") or np.count_nonzero(stop) < FEWEST_STOPS:
        return None
    delays = meaning.milliseconds("delay_ms", evidence.rows)
    go_ms = evidence.typical_ms(evidence.go)
    unused = [name for name in evidence.draft.unused() if _names_rt(name)]
    plain = recipe.map.get("rt_ms", [])
    merged = plain if len(plain) > 1 and "stop-rt" not in given.assume else []
    later = recipe.columns("rt_from_signal")
    for name in merged + unused:
        times = evidence.raw[name].first_of_lists.numbers[evidence.rows]
        rows = stop & (times > 0) & (True if name in names else ~evidence.answered)
        if np.count_nonzero(rows) < 3 or share(times > 0, of=evidence.go) > 0.02:
            continue
        # A column that has a time for every successful stop holds an SSRT or a deadline.
        if share(evidence.answered | rows, of=stop) > 0.95 or np.ptp(times[rows]) == 0:
            continue
        times = times * (1000 if typical(times, rows) < SECONDS_BELOW else 1)
        alone, added = (typical(rt, rows) / go_ms for rt in (times, times + delays))
        rest = [other for other in plain if other != name]
        answers = {
            "They count from the signal": Recipe(
                map={"rt_ms": rest, "rt_from_signal": [*later, name]}
            ),
            "They count from the go stimulus": Recipe(
                map={"rt_ms": [*rest, name]}, assume={"stop-rt": "from-go"}
            ),
        }
        before_signal = share(times <= delays, of=rows) > 0.95 and alone > 0.45
        from_signal = abs(added - 0.95) < abs(alone - 0.9) and not before_signal
        if name in names and not from_signal:
            continue
        if not from_signal:
            answers = dict(reversed(answers.items()))
        if name not in names:
            answers["They are not responses"] = as_read("rts")
        return Doubt(
            f"{name} has RTs on stop trials alone, typically {alone * go_ms:.0f} ms against "
            f"{go_ms:.0f} ms on go trials.",
            answers,
            sure=name in names and alone < 0.6 and 0.7 < added < 1.2,
        )
    return None


def _names_rt(name: str) -> bool:
    """E-Prime's object that lasts until the signal is often called SSD."""
    return suggests(name, "rt_ms") or slug(name).endswith("ssd_rt")


def check_ignored(evidence: Evidence) -> Doubt | None:
    """A signal that is always answered, where others stop the response, was to be ignored."""
    recipe, stop, answered = evidence.recipe, evidence.stop, evidence.answered
    if evidence.accepts("signals") or np.count_nonzero(stop) < 2 * FEWEST_STOPS:
        return None
    delays = evidence.meaning.milliseconds("delay_ms", evidence.rows)
    for name in recipe.columns("trial_type")[:1] + evidence.labels:
        if is_named(name, OTHER_NAMES["of_response"]):
            continue
        kinds = _without_outcomes(evidence.levels(name), stop)
        rates = {kind: share(answered, of=rows) for kind, (_, rows) in kinds.items()}
        if len(kinds) < 2 or min(rates.values()) < 0.1:
            continue
        for kind, (values, rows) in kinds.items():
            rest = stop & ~rows & np.isin(evidence.people, evidence.people[rows])
            if min(np.count_nonzero(rows), np.count_nonzero(rest)) < FEWEST_STOPS:
                continue
            usual, named = share(answered, of=rest), says(kind, "ignored")
            unlikely = rates[kind] > 0.9 and usual ** np.count_nonzero(rows) < 1e-4
            later = typical(delays, rows) > typical(delays, rest) + 60
            if not unlikely or usual > 0.75 or (later and not named):
                continue
            if name in recipe.columns("trial_type"):
                ignored = Recipe(types=dict(recipe.types) | dict.fromkeys(values, "ignore"))
            else:
                ignored = Recipe(ignore={name: [*recipe.ignore.get(name, []), *values]})
            return Doubt(
                f"Where {name} is {listed(values)}, {rates[kind]:.0%} of stop trials have a "
                f"response, against {usual:.0%} of the others.",
                {
                    "These signals were to be ignored": ignored,
                    "They are stop trials": as_read("signals"),
                },
                sure=named and not evidence.draft.given.types,
            )
    return None


def _without_outcomes(levels: dict[str, Mask], stop: Mask) -> dict[str, tuple[list[str], Mask]]:
    """The kinds of stop trial, of which 'failed stop' and 'successful stop' are one."""
    kinds: dict[str, tuple[list[str], Mask]] = {}
    for value, rows in levels.items():
        if (rows & stop).any():
            kind = "_".join(word for word in slug(value).split("_") if not says(word, "outcome"))
            values, before = kinds.get(kind, ([], np.zeros_like(stop)))
            kinds[kind] = [*values, value], before | (rows & stop)
    return kinds


def check_go_blocks(evidence: Evidence) -> Doubt | None:
    """People respond faster in a block that has no signals, which would shorten the SSRT."""
    if evidence.accepts("blocks") or not evidence.stop.any():
        return None
    for name in filter(evidence.names_kinds, evidence.labels):
        if evidence.is_settled(name):
            continue
        values = []
        for value, rows in evidence.levels(name).items():
            trials, runs = np.count_nonzero(rows), np.count_nonzero(np.diff(rows)) / 2
            if trials < 15 * max(runs, 1) or not evidence.go[rows].all():
                continue
            elsewhere = ~rows & np.isin(evidence.people, evidence.people[rows])
            if (1 - share(evidence.stop, of=elsewhere)) ** trials < 1e-3:
                values.append(value)
        if values:
            answers = {
                "Set them aside": evidence.dropping(name, values),
                "They are go trials like the others": as_read("blocks"),
            }
            return Doubt(f"There are no stop trials where {name} is {listed(values)}.", answers)
    return None
