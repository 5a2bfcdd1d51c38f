"""One participant's trials, laid out for screening by eye."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.figures import GO_COLOUR, IGNORE_COLOUR, STOP_COLOUR, Colour
from chronofit.core.words import level
from chronofit.trials.dataset import Dataset
from chronofit.trials.screening.accuracy import accuracy_figure
from chronofit.trials.screening.cutoffs import EVERYONE, SIDES, Side, Where
from chronofit.trials.screening.ewma import choice_accuracy
from chronofit.trials.screening.limits import Limits
from chronofit.trials.screening.reasons import (
    Marks,
    excluded_in_file,
    kept_in_file,
    marked,
    unmarked_reasons,
)
from chronofit.trials.screening.rules import FASTEST_MS, MOST_LEVELS, groupings
from chronofit.trials.table import Trials

MOST_RULERS = 6
ERROR_COLOUR = 3
ALL_TRIALS = {"all trials": EVERYONE}


@dataclass(frozen=True, eq=False)
class Series:
    """Trials that are drawn alike."""

    name: str
    colour: Colour
    members: Mask


def subsets(trials: Trials) -> dict[str, Where]:
    """The parts of a participant's trials that can be looked at alone, by caption."""
    by_caption = dict(ALL_TRIALS)
    for column in [*filter(trials.has, ["trial_type"]), *groupings(trials)]:
        present = {level(value) for value in trials.frame[column].dropna().unique()} - {""}
        names = trials.in_order(column, present)
        for name in names if 1 < len(names) <= MOST_LEVELS else ():
            caption = f"{name} trials" if column == "trial_type" else f"{column}: {name}"
            by_caption[caption] = frozenset({(column, name)})
    return by_caption


class Sheet:
    """Arrays have a value for each trial shown. Making one is work for a worker; using it is not.

    Cut-offs moved on it hold for the subset `shown`, of this participant `alone` or of everyone.
    """

    def __init__(self, data: Dataset, name: str, shown: Where = EVERYONE, alone: bool = False):
        self.data, self.name, self.shown = data, name, shown
        self.scope = shown | {("participant", name)} if alone else shown
        rows = data.trials.people[name]
        limits = Limits(data.trials.take(rows), data.screening)
        here = limits.finder.rows(shown)
        self.rows: Ints = rows[here]
        self.trials = data.screened.take(self.rows)
        self.numbers = _trial_numbers(limits.trials)[here]
        self.rt_ms = limits.rt_ms[here]
        self.responses = int(np.isfinite(self.rt_ms).sum())
        self.excluded = ~self.trials.kept
        self.reasons = Counter(self.trials.frame["excluded"].to_numpy()[self.excluded])
        self.series = _series(self.trials)
        self.ceiling_ms = _ceiling(limits.rt_ms)
        """The top of the RT axis. A few far slower responses would squash all the others."""
        self._by_rule = (unmarked_reasons(limits) != "")[here]
        self._find_cutoffs(limits, here)
        self.edges = _edges(self.responses, self.ceiling_ms)
        self._bins = np.searchsorted(self.edges, np.maximum(self.rt_ms, 0), "right") - 1
        self.accuracy = accuracy_figure(limits, here, self.ceiling_ms)

    def _find_cutoffs(self, limits: Limits, here: Ints) -> None:
        rules, trials = limits.rules, limits.trials
        self.cutoffs: dict[Side, float] = {}
        """Where the handles stand. There are none when the rules are off."""
        self.inherited: dict[Side, float | None] = dict.fromkeys(SIDES)
        """What would hold with no cut-off set for this scope. None is the automatic slow one."""
        self.rulers: Floats = np.empty(0)
        """Limits other than the handles: the SD or MAD rule's, and other scopes' cut-offs."""
        self.overruled = False
        """Whether some trials have a narrower cut-off, which the handles do not move."""
        if rules.screening == "none":
            return
        by_eye = np.isin(self.rows, marked(self.data.marks)[0])
        self._free = ~by_eye & ~(excluded_in_file(trials) | kept_in_file(trials))[here]
        self._otherwise = self.excluded & (~self._free | limits.within_cutoffs[here])
        self._present = {side: limits.absolute[side][here] for side in SIDES}
        self._follows = {side: _governed(limits, self.scope, side)[here] for side in SIDES}
        rulers = [np.unique(ends[here]) for ends in limits.spread]
        rulers = rulers if sum(map(len, rulers)) <= MOST_RULERS else []
        for side in SIDES:
            given = rules.cutoff(self.scope, side)
            self.cutoffs[side] = float(limits.automatic(side)[0]) if given is None else given
            wider = rules.with_cutoff(self.scope, side, None).cutoff(self.scope, side)
            self.inherited[side] = FASTEST_MS if wider is None and side == "fast" else wider
            self.overruled |= not self._follows[side].all()
            rulers.append(np.setdiff1d(self._present[side], [self.cutoffs[side]]))
        values = np.concatenate(rulers)
        self.rulers = values[values > 0]

    def beyond(self, side: Side, ms: float | Floats) -> Mask:
        return self.rt_ms < ms if side == "fast" else self.rt_ms > ms

    def same_trials(self, other: "Sheet") -> bool:
        mine, theirs = (self.name, self.shown), (other.name, other.shown)
        return self.data.trials is other.data.trials and mine == theirs

    def excluded_at(self, cutoffs: dict[Side, float]) -> Mask:
        """A preview of the exclusions with the handles here. The other rules are not redone."""
        if cutoffs == self.cutoffs:
            return self.excluded
        past = np.zeros(len(self.rows), dtype=bool)
        for side, ms in cutoffs.items():
            moved = self._follows[side] & (ms != self.cutoffs[side])
            past |= self.beyond(side, np.where(moved, ms, self._present[side]))
        return self._otherwise | (past & self._free)

    def groups(self, excluded: Mask) -> list[tuple[Colour, Mask]]:
        """The kept trials of each series, and then the excluded ones."""
        return [*((s.colour, s.members & ~excluded) for s in self.series), ("faint", excluded)]

    def histogram(self, excluded: Mask) -> list[tuple[Colour, Ints]]:
        """Each group's responses between `edges`."""
        size = len(self.edges) - 1
        return [
            (colour, np.bincount(self._bins[members], minlength=size)[:size])
            for colour, members in self.groups(excluded)
        ]

    def toggled(self, marks: Marks, picked: Ints, restore: bool) -> tuple[Marks, bool, int]:
        """Exclude the picked trials, or restore them if asked to or if all are excluded.

        Returns the new marks, whether trials were excluded, and how many changed.
        """
        pairs = list(zip(self.rows[picked].tolist(), self._by_rule[picked].tolist(), strict=True))
        exclude = not restore and not all(marks.get(*pair) for pair in pairs)
        changing = [pair for pair in pairs if marks.get(*pair) != exclude]
        changed = dict(marks)
        for row, by_rule in changing:
            if by_rule == exclude:
                del changed[row]
            else:
                changed[row] = exclude
        return changed, exclude, len(changing)

    def describe(self, place: int) -> str:
        """One trial in a few lines."""
        trial, rt_ms = self.trials.frame.iloc[place], self.rt_ms[place]
        facts = ["no response" if np.isnan(rt_ms) else f"{rt_ms:,.0f} ms"]
        facts += [series.name for series in self.series if series.members[place]]
        if np.isfinite(delay := trial.get("delay_ms", np.nan)):
            facts.append(f"delay {delay:,.0f} ms")
        reason = trial["excluded"].removeprefix("excluded ")
        verdict = f"Excluded: {reason}. Click to restore." if reason else "Click to exclude."
        return f"Trial {self.numbers[place]:.0f}: {', '.join(filter(None, facts))}\n{verdict}"


def _governed(limits: Limits, scope: Where, side: Side) -> Mask:
    """The trials that a cut-off for this scope would reach, since no narrower one covers them."""
    reached = np.zeros(len(limits.trials), dtype=bool)
    for item in limits.rules.own_cutoffs.changed(scope, side, 0).entries:
        if item.side == side:
            reached[limits.finder.rows(item.where)] = item.where == scope
    return reached


def _trial_numbers(trials: Trials) -> Floats:
    """The file's own numbers, unless they start again in each block."""
    numbers = trials.numbers("trial")
    rising = np.isfinite(numbers).all() and (np.diff(numbers) > 0).all()
    return numbers if rising else np.arange(1.0, len(trials) + 1)


def _series(trials: Trials) -> list[Series]:
    wrong = choice_accuracy(trials) == 0
    plain = "go" if trials.has("trial_type") else "correct" if trials.has("correct") else ""
    found = [
        Series(plain, GO_COLOUR if plain == "go" else 0, trials.of_type("go") & ~wrong),
        Series("ignore", IGNORE_COLOUR, trials.of_type("ignore") & ~wrong),
        Series("stop", STOP_COLOUR, trials.of_type("stop")),
        Series("error", ERROR_COLOUR if trials.has("trial_type") else 1, wrong),
    ]
    if plain == "correct":
        unjudged = np.isnan(choice_accuracy(trials))
        found[0] = replace(found[0], members=found[0].members & ~unjudged)
        found.append(Series("", "ink", unjudged))
    return [series for series in found if series.members.any()]


def _ceiling(rt_ms: Floats) -> float:
    known = rt_ms[rt_ms > 0]
    if not len(known):
        return 1000.0
    middle, high = np.quantile(known, [0.5, 0.98], method="lower")
    return 1.08 * float(known[known <= min(max(3 * middle, 1.6 * high), 20 * middle)].max())


def _edges(responses: int, ceiling_ms: float) -> Floats:
    """Bins of a round width, more of them for more responses."""
    wanted = ceiling_ms / np.clip(2.5 * np.sqrt(responses), 20, 120)
    widths = 10 ** np.floor(np.log10(wanted)) * np.array([1, 2, 2.5, 5, 10])
    width = widths[np.argmin(np.abs(np.log(widths / wanted)))]
    edges: Floats = width * np.arange(np.ceil(ceiling_ms / width) + 1)
    return edges
