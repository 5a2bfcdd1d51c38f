"""What the data hold: counts, errors and omissions by trial type and delay, and mean RTs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import exp, nan
from typing import Any

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import IGNORE_COLOUR, STOP_COLOUR, Axis, Figure, Layer, layer
from chronofit.core.monitor import Monitor, checkpoint
from chronofit.core.words import count, listed, number_text, p_value
from chronofit.inference.left_out import FAR_OUT, left_out_finding
from chronofit.inference.statistics import LEVEL, Mean, difference, mean_of, t_test_log_bf10
from chronofit.results import Finding, Row, Section, SmallTable, Test
from chronofit.tasks.stop_signal.delays import Delays, find_delays
from chronofit.tasks.stop_signal.plots import DELAY, means_with_intervals
from chronofit.tasks.stop_signal.study import (
    DelaySettings,
    drift_of,
    far_out_by_speed,
    usable,
    wants_drift_removed,
)
from chronofit.tasks.times import EXTREME, extreme, extreme_finding
from chronofit.trials.table import TRIAL_TYPES, Trials

TOPIC = "Overview"
_SERIES = {"stop": ("Stop", STOP_COLOUR), "ignore": ("Ignore", IGNORE_COLOUR)}
_FATES = ("trials", "excluded", "no_delay", "no_response", "wrong_key")
MANY_OMISSIONS, MANY_WITH_STRAYS = 0.05, 0.1
_UNORDERED = Finding(
    "Slow drift in speed could not be removed, and may pass for an effect of delay.",
    "The order of the trials is unknown. Open the data with their trial numbers.",
    "doubt",
)


@dataclass(frozen=True, eq=False)
class _Cell:
    """One participant's trials of one type and level."""

    counts: dict[str, int]
    delay_ms: Floats
    rt_ms: Floats

    @property
    def unanswered(self) -> Floats:
        """1 or 0 for each trial, screened or not."""
        return (np.arange(self.counts["trials"]) < self.counts["no_response"]).astype(np.float64)


Cells = dict[tuple[str, str], _Cell]


def overview(trials: Trials, settings: DelaySettings, monitor: Monitor, *, test: bool) -> None:
    """With `test`, also whether ignore trials are slowed at all."""
    delays = {kind: find_delays(trials, kind, settings.bins) for kind in _SERIES}
    rt_ms, delay_ms = trials.numbers("rt_ms"), trials.numbers("delay_ms")
    kinds = {kind: trials.of_type(kind) for kind in TRIAL_TYPES}
    silent = np.isnan(rt_ms)
    fates = {
        "trials": np.ones(len(trials), dtype=bool),
        "excluded": ~trials.kept,
        "no_delay": trials.kept & ~kinds["go"] & np.isnan(delay_ms),
        "no_response": silent,
        "wrong_key": trials.kept & ~silent & ~kinds["stop"] & (trials.numbers("correct") == 0),
    }
    used = usable(trials, errors=settings.uses_errors)
    rules = {kind: delays[kind].rule for kind in delays if kinds[kind].any()}
    drifting = [kind for kind in rules if wants_drift_removed(delays[kind], settings)]
    drift_ms = drift_of(trials) if drifting else np.zeros(len(trials))
    detrended = bool(drift_ms.any())
    for kind in drifting if detrended else ():
        rules[kind] += " Slow drift in speed was removed, here and in the other tabs."
    rt_ms -= drift_ms * np.any([kinds[kind] for kind in ("go", *drifting)], axis=0)
    rule = " ".join(set(rules.values()))
    if len(set(rules.values())) > 1:
        rule = " ".join(f"On {kind} trials: {text}" for kind, text in rules.items())
    cells = partial(_cells, kinds, fates, delays, delay_ms, np.where(used, rt_ms, nan))
    page = partial(_section, rule=rule, test=test, detrended=detrended)
    # The group's page takes a while in a large study, so one participant's is shown meanwhile.
    first, rows = next(iter(trials.people.items()))
    monitor.publish(replace(page({"this participant": cells(rows)}, ()), participant=first))
    people = {name: cells(rows) for name, rows in trials.people.items()}
    group = page(people, far_out_by_speed(trials), group=True)
    if drifting and not trials.ordered:
        group = replace(group, findings=[*group.findings, _UNORDERED])
    monitor.publish(group)
    monitor.each(TOPIC, lambda person, _: (page({"this participant": person}, ()), None), people)


def _cells(
    kinds: dict[str, Mask],
    fates: dict[str, Mask],
    delays: dict[str, Delays],
    delay_ms: Floats,
    rt_ms: Floats,
    rows: Ints,
) -> Cells:
    checkpoint()
    cells = {}
    for kind, of_kind in kinds.items():
        members = rows[of_kind[rows]]
        timed = np.isfinite(delay_ms[members]) & (kind != "go")
        groups = {"": members[~timed]}
        if timed.any():
            levels = delays[kind].levels(delay_ms[members[timed]])
            groups |= {
                name: members[timed][levels == at] for at, name in enumerate(delays[kind].names)
            }
        for name, cell in groups.items():
            if len(cell):
                counts = {fate: int(mask[cell].sum()) for fate, mask in fates.items()}
                times = rt_ms[cell]
                cells[kind, name] = _Cell(counts, delay_ms[cell], times[np.isfinite(times)])
    return cells


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else nan


def _section(
    named: Mapping[str, Cells],
    far_out: Sequence[str],
    *,
    rule: str,
    test: bool,
    detrended: bool,
    group: bool = False,
) -> Section:
    """A group's means are means of its participants' means. Its counts are of everyone."""
    everyone = list(named.values())
    named = {name: person for name, person in named.items() if name not in far_out}
    people = list(named.values())
    strays = [
        name for name, person in named.items() if extreme(*(it.rt_ms for it in person.values()))
    ]
    rows: list[Row] = []
    times: dict[tuple[str, str], Floats] = {}
    silences: dict[tuple[str, str], Floats] = {}
    delay_of: dict[tuple[str, str], float] = {}
    for key in dict.fromkeys(key for person in everyone for key in person):
        counted = [person[key] for person in everyone if key in person]
        cells = [person[key] for person in people if key in person] or counted
        times[key], silences[key] = cells[0].rt_ms, cells[0].unanswered
        if len(people) > 1:
            times[key] = np.array([_mean(cell.rt_ms) for cell in cells])
            silences[key] = np.array([_mean(cell.unanswered) for cell in cells])
        delay_of[key] = float(np.mean([cell.delay_ms.mean() for cell in cells]))
        rows.append(
            {"trial_type": key[0], "condition": key[1]}
            | {fate: sum(cell.counts[fate] for cell in counted) for fate in _FATES}
            | {
                "rts_used": sum(len(cell.rt_ms) for cell in counted),
                "mean_rt_ms": mean_of(times[key]).estimate,
                "mean_delay_ms": delay_of[key],
                "shortest_delay_ms": min(cell.delay_ms.min() for cell in cells),
                "longest_delay_ms": max(cell.delay_ms.max() for cell in cells),
            }
        )
    findings, tests = (
        _slowing(people, len(strays) > MANY_WITH_STRAYS * len(people)) if test else ([], [])
    )
    findings += extreme_finding(strays)
    findings += left_out_finding({name: [FAR_OUT] for name in far_out}, len(everyone))
    findings += _losses(everyone, rule, group)
    rt_axis = Axis("RT without drift" if detrended else "Response time", "ms")
    figures = [
        Figure(name, title, DELAY, axis, _against_delay(samples, delay_of))
        for name, title, axis, samples in (
            ("mean_rt", "Mean RT, with 95% intervals", rt_axis, times),
            ("no_response", "No response", Axis("Share of trials", span=(0, 1)), silences),
        )
    ]
    return Section(
        TOPIC,
        findings=findings,
        figures=figures,
        tests=tests,
        tables={"trial_counts": rows},
        small_tables=[_table(rows, rt_axis.caption)],
    )


def _table(counts: Sequence[Mapping[str, Any]], rt_caption: str) -> SmallTable:
    rows, before = [], ""
    for row in sorted(
        counts, key=lambda it: (TRIAL_TYPES.index(it["trial_type"]), it["mean_delay_ms"])
    ):
        kind, before = "" if row["trial_type"] == before else row["trial_type"], row["trial_type"]
        rows.append(
            (
                kind.capitalize(),
                number_text(row["mean_delay_ms"], 100) if row["condition"] else "",
                f"{row['trials']:,}",
                number_text(100 * row["no_response"] / row["trials"], 10),
                number_text(row["mean_rt_ms"], 100),
            )
        )
    headings = "Trial type", "Mean delay (ms)", "Trials", "No response (%)", rt_caption
    return SmallTable.of("Trials and mean RTs by type and delay", headings, rows)


def _against_delay(
    samples: dict[tuple[str, str], Floats], delay_of: dict[tuple[str, str], float]
) -> tuple[Layer, ...]:
    layers = []
    if ("go", "") in samples:
        layers.append(layer("horizontal", "Go", nan, mean_of(samples["go", ""]).estimate))
    for kind, (label, colour) in _SERIES.items():
        if keys := sorted(
            (key for key in samples if key[0] == kind and key[1]), key=lambda key: delay_of[key]
        ):
            x = np.array([delay_of[key] for key in keys])
            layers += means_with_intervals(label, x, [samples[key] for key in keys], colour)
    return tuple(layers)


def _times(person: Cells, kind: str) -> Floats:
    return np.concatenate([[], *(cell.rt_ms for key, cell in person.items() if key[0] == kind)])


def _slowing(people: Sequence[Cells], strays: bool) -> tuple[list[Finding], list[Test]]:
    pairs = [(_times(person, "ignore"), _times(person, "go")) for person in people]
    if len(pairs) == 1:
        slowing, sizes = difference(*pairs[0]), (len(pairs[0][0]), len(pairs[0][1]))
    else:
        gaps = np.array([_mean(ignore) - _mean(go) for ignore, go in pairs])
        slowing, sizes = mean_of(gaps), (int(np.isfinite(gaps).sum()), 0)
    if np.isnan(slowing.t):
        return [], []
    verdict = _slowing_verdict(slowing)
    if strays:
        verdict += f" But {EXTREME}."
    low, high = slowing.interval
    detail = (
        f"Ignore minus go: {slowing.estimate:.0f} ms (95% interval {low:.0f} to {high:.0f}), "
        f"t({slowing.df:.0f}) = {slowing.t:.2f}, {p_value(slowing.p)}."
    )
    bf01 = exp(-t_test_log_bf10(slowing.t, *sizes))
    row = Test("ignore-slowing", verdict, "", slowing.t, slowing.df, nan, slowing.p, bf01)
    return [Finding(verdict, detail)], [row]


def _slowing_verdict(slowing: Mean) -> str:
    if slowing.p >= LEVEL:
        return "No slowing of ignore responses was detected."
    return f"Ignore responses are {'slower' if slowing.t > 0 else 'faster'} than go responses."


def _losses(people: Sequence[Cells], rule: str, group: bool) -> list[Finding]:
    def total(fate: str, kinds: Sequence[str] = TRIAL_TYPES) -> int:
        return sum(
            c.counts[fate] for person in people for key, c in person.items() if key[0] in kinds
        )

    held = [
        f"{total('trials', [kind]):,} {kind}" for kind in TRIAL_TYPES if total("trials", [kind])
    ]
    fates = {
        "screened out": total("excluded"),
        "omitted": total("no_response", ["go", "ignore"]),
        "answered with the wrong key": total("wrong_key"),
        "without a delay": total("no_delay"),
    }
    lost = listed(f"{count(n, 'was', 'were')} {fate}" for fate, n in fates.items() if n)
    who = count(len(people), "participant") if group else "This participant"
    detail = f"Of these, {lost}. {rule}" if lost else rule
    findings = [Finding(f"{who} had {listed(held)} trials.", detail)]
    omitted = total("no_response", ["ignore"]) / max(1, total("trials", ["ignore"]))
    if omitted > MANY_OMISSIONS:
        findings.append(
            Finding(
                f"{omitted:.0%} of ignore trials have no response.",
                "The mixture models predict a response on every one, and see only the others.",
                "doubt",
            )
        )
    return findings
