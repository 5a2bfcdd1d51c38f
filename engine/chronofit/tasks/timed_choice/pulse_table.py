"""Finding each trial's pulses, in columns of the trials or in a second table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import count, level, listed, natural_order
from chronofit.tasks.timed_choice.settings import PulseSettings
from chronofit.trials.attached import Attached
from chronofit.trials.importing.ids import match_ids
from chronofit.trials.importing.layouts import suggests
from chronofit.trials.importing.side_tables import stray_cell
from chronofit.trials.table import ROLES, Trials

_PULSE = r"pulse|sample|frame"
_ONSET = r"onset|time|start"
_WIDTH = r"width|dur|length"
_SIZE = r"size|llr|evidence|strength|coh|amp|value|contrast|magnitude|energy"
_OTHER = r"count|number|^n_?[a-z]|num|gap|index|trial|^rt|resp"
PULSE_SETTINGS = ("pulses", "sizes", "onsets", "widths", "width", "time_unit")
LONGEST_SECONDS = 60.0
"""Without durations to go by, onsets that reach beyond this are in milliseconds."""


@dataclass(frozen=True, eq=False)
class Pulses:
    """One entry a pulse, with times in seconds from the start of its trial."""

    trial: Ints
    size: Floats
    onset: Floats
    offset: Floats
    end: Floats
    """For each trial, when it ends."""
    known: Mask
    """For each trial, whether its pulses could be read."""
    source: str

    def of(self, rows: Ints) -> "Pulses":
        place = np.full(len(self.end), -1)
        place[rows] = np.arange(len(rows))
        inside = place[self.trial] >= 0
        parts = (
            self.size[inside],
            self.onset[inside],
            self.offset[inside],
            self.end[rows],
            self.known[rows],
        )
        return Pulses(place[self.trial[inside]], *parts, self.source)

    def columns(self) -> dict[str, Floats]:
        """Columns of the trial table in which `read_pulses` finds these by name."""
        place = pd.Series(self.trial).groupby(self.trial).cumcount().to_numpy()
        parts = {"size": self.size, "onset_ms": 1000 * self.onset}
        parts["width_ms"] = 1000 * (self.offset - self.onset)
        columns = {"duration_ms": 1000 * self.end}
        for name, values in parts.items():
            wide = np.full((place.max() + 1, len(self.end)), np.nan)
            wide[place, self.trial] = values
            columns |= {f"pulse_{name}{at}": column for at, column in enumerate(wide, 1)}
        return columns

    def summed(self, values: Floats) -> Floats:
        """Over each trial's pulses."""
        return np.bincount(self.trial, values, len(self.end)).astype(float)


def _named(columns: Sequence[str], pattern: str, but: str = _OTHER) -> list[str]:
    names = [x for x in columns if re.search(pattern, x.lower()) and not re.search(but, x.lower())]
    return sorted(names, key=natural_order)


def _roles(numeric: Sequence[str], settings: PulseSettings) -> list[Sequence[str]]:
    """The columns of sizes, onsets and widths."""
    given = (*settings.sizes, *settings.onsets, *settings.widths)
    if wrong := [name for name in given if name not in numeric]:
        raise Refusal(f"There is no column of numbers called {listed(wrong)}.")
    free = [name for name in numeric if name not in given]
    free = free if settings.pulses else _named(free, rf"{_PULSE}|^(onset|width|llr|evidence)_?\d")
    onsets, widths = _named(free, _ONSET), _named(free, _WIDTH)
    free = [name for name in free if name not in (*onsets, *widths)]
    sizes = _named(free, _SIZE) or ([] if settings.pulses else free)
    widths = [] if settings.width else widths
    return [settings.sizes or sizes, settings.onsets or onsets, settings.widths or widths]


def _candidates(frame: pd.DataFrame, but: Iterable[str]) -> list[str]:
    """The columns of numbers, even if a few of their cells are not."""
    taken = set(but)
    names = [name for name in frame.columns if name not in taken]
    return [name for name in names if frame[name].dtype.kind in "fiu" or stray_cell(frame[name])]


def columns_found(trials: Trials, settings: PulseSettings) -> list[str]:
    """The trials' columns from which the pulses are read, or by which their table is joined."""
    if settings.pulses:
        return list(_keys(trials, settings.pulses.frame).values())
    roles = _roles(_candidates(trials.frame, ROLES), settings)
    return [name for names in roles for name in names]


def trimmed(trials: Trials, settings: PulseSettings) -> PulseSettings:
    """With only the pulses of these trials, the columns that are read, and no folder's name."""
    if not (table := settings.pulses):
        return settings
    keys = _keys(trials, table.frame)
    roles = _roles(_candidates(table.frame, keys), settings)
    used = {*keys, *(name for names in roles for name in names)}
    rows = (_join(trials, table.frame, keys) >= 0) & ~_repeated(table.frame, roles[1])
    frame = table.frame.loc[rows, [name for name in table.frame.columns if name in used]]
    name = PureWindowsPath(table.name).name
    if name == table.name and frame.shape == table.frame.shape:
        return settings
    return replace(settings, pulses=Attached(name, frame))


def _repeated(frame: pd.DataFrame, onsets: Sequence[str]) -> Mask:
    """Rows that are there twice. Without onsets, equal rows may be successive samples."""
    return frame.duplicated().to_numpy() if onsets else np.zeros(len(frame), dtype=bool)


def _refuse_strays(trials: Trials, settings: PulseSettings, columns: Iterable[str]) -> None:
    for name in columns:
        if settings.pulses and (stray := stray_cell(settings.pulses.frame[name])):
            raise Refusal(f"{PureWindowsPath(settings.pulses.name).name}, {stray}")
        if not settings.pulses and trials.frame[name].dtype.kind not in "fiu":
            places = trials.frame.groupby("participant").cumcount() + 1
            labels = places.astype(str) + " of participant " + trials.frame["participant"]
            raise Refusal(f"In the trials, {stray_cell(trials.frame[name].set_axis(labels))}")


def read_pulses(trials: Trials, settings: PulseSettings) -> Pulses:
    if settings.pulses:
        frame, keys = settings.pulses.frame, _keys(trials, settings.pulses.frame)
        trial, numeric = _join(trials, frame, keys), _candidates(frame, keys)
        _refuse_strays(
            trials, settings, (x for x in keys if trials.frame[keys[x]].dtype.kind in "fiu")
        )
    else:
        frame, trial, numeric = (
            trials.frame,
            np.arange(len(trials)),
            _candidates(trials.frame, ROLES),
        )
    sizes, onsets, widths = _roles(numeric, settings)
    _refuse_strays(trials, settings, [*sizes, *onsets, *widths])
    notes = list(settings.pulses.notes) if settings.pulses else []
    if settings.pulses and (repeated := _repeated(frame, onsets)).any():
        frame, trial = frame[~repeated], trial[~repeated]
        notes.append(f"Set aside {count(int(repeated.sum()), 'row')} that the table has twice.")
    if not sizes or (settings.pulses and len(sizes) > 1 and not settings.sizes):
        raise Refusal(
            "It is not clear which columns hold the pulses' sizes. Choose a pulse table, or name "
            f"them under 'Size columns' (sizes). There are: {listed(numeric, 20) or 'none'}."
        )
    if len(onsets) not in (0, len(sizes)) or len(widths) not in (0, 1, len(sizes)):
        raise Refusal(
            f"The pulses have sizes in {listed(sizes)}, but times in {listed([*onsets, *widths])}. "
            "Name one onset column for each size column, and one width column for each or for all."
        )
    size, onset, width = (
        frame[list(names)].to_numpy(dtype=float, na_value=np.nan)[trial >= 0]
        for names in (sizes, onsets, widths)
    )
    given, strays = np.isfinite(size), int((trial < 0).sum())
    known = np.isin(np.arange(len(trials)), trial)
    trial = np.broadcast_to(trial[trial >= 0, None], size.shape)
    if settings.pulses:
        known[trial[~given.any(axis=1)]] = False
    if not given.any():
        raise Refusal(f"There are no pulses in {listed(sizes)}.")
    end = trials.numbers("duration_ms") / 1000
    unit = _unit([*onsets, *widths], np.hstack([onset, width]), end[trial[:, 0]], settings)
    lasts = np.broadcast_to(width * unit, size.shape)[given] if widths else None
    lasts = np.full(given.sum(), settings.width / 1000) if settings.width and not widths else lasts
    if onsets:
        if lasts is None:
            raise Refusal("Say how long the pulses last, under 'Pulse width' (width, in ms).")
        begins = unit * onset[given]
    else:
        begins, lasts = _in_turn(trial, given, lasts, end)
    trial, size = trial[given], size[given]
    placed = (begins >= 0) & (lasts > 0)
    known[trial[~placed & (size != 0)]] = False
    trial, size, begins, ends = (part[placed] for part in (trial, size, begins, begins + lasts))
    source = f"Pulses: {listed(sizes, 3)}" + (f", at {listed(onsets, 3)}" if onsets else "")
    source += f" (in {'s' if unit == 1 else 'ms'})." if onsets or widths else "."
    if not trials.has("duration_ms"):
        np.fmax.at(end, trial, ends)
        if onsets and np.bincount(trial).max(initial=0) < 2:
            raise Refusal("With one pulse in a trial, the trials need a column for duration.")
        source += " With no duration column, a trial ends with its last pulse."
    if late := int((begins >= end[trial]).sum()):
        if late > len(trial) / 2:
            raise Refusal("Most pulses begin after their trial's duration. Check the units.")
        source += f" No weight is given to {count(late, 'pulse')} after the end of the trial."
    if strays:
        notes.append(f"The table has {count(strays, 'row')} for none of these trials.")
    begins, ends = np.fmin(begins, end[trial]), np.fmin(ends, end[trial])
    return Pulses(trial, size, begins, ends, end, known, " ".join([source, *notes]))


def _in_turn(trial: Ints, given: Mask, lasts: Floats | None, end: Floats) -> tuple[Floats, Floats]:
    """Onsets and widths of samples that follow one another. An empty cell keeps its place."""
    place = pd.Series(trial.ravel()).groupby(trial.ravel()).cumcount().to_numpy()[given.ravel()]
    if lasts is None:
        if np.isnan(end).all():
            raise Refusal("Samples need a column for duration, or a 'Pulse width' (width, in ms).")
        number = np.ones(len(end))
        np.maximum.at(number, trial[given], place + 1)
        lasts = (end / number)[trial[given]]
    return place * lasts, lasts


def _unit(names: Sequence[str], times: Floats, end: Floats, settings: PulseSettings) -> float:
    """Seconds in one unit of the pulses' times."""
    endings = {
        match[1] for name in names if (match := re.search(r"[_ (](m?s)\)?\d*$", name.lower()))
    }
    if len(endings) > 1:
        raise Refusal(f"The columns {listed(names)} are in different units.")
    if settings.time_unit or endings:
        return 1.0 if (settings.time_unit or endings.pop()) == "s" else 0.001
    longest = float(np.nanmax(end)) if np.isfinite(end).any() else LONGEST_SECONDS / 5
    return 0.001 if np.nanmax(times, initial=0) > 5 * longest else 1.0


def _key(column: "pd.Series[str]") -> "pd.Index[str]":
    """Text in which 1, 1.0 and 01 are the same."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    numbers = pd.to_numeric(pd.Series(distinct), errors="coerce").astype(float).tolist()
    names = [str(x) if np.isnan(n) else level(n) for x, n in zip(distinct, numbers, strict=True)]
    return pd.Index(names).take(codes)


def _keys(trials: Trials, frame: pd.DataFrame) -> dict[str, str]:
    """The table's columns that tell a row's trial, each with the trials' name for it."""
    ours = {name.lower(): name for name in trials.frame.columns.drop("excluded")}
    for role, pattern in (
        ("participant", r"subj|partic|^(id|pp|sub|observer)$"),
        ("trial", "trial"),
    ):
        named = [name for name in frame.columns if re.search(pattern, name.lower())]
        named.sort(key=lambda name: not suggests(name, role) or name.lower() == "id")
        if role in ours and role not in map(str.lower, frame.columns):
            values = set(_key(trials.frame[role]))
            for name in (name for name in named if name.lower() not in ours):
                theirs = (
                    _people(trials, frame[name]) if role == "participant" else _key(frame[name])
                )
                if set(theirs) & (set(trials.people) if role == "participant" else values):
                    ours[name.lower()] = role
                    break
    return {name: ours[name.lower()] for name in frame.columns if name.lower() in ours}


def _people(trials: Trials, column: "pd.Series[str]") -> "pd.Index[str]":
    """Each row's participant as the trials call them, or nothing."""
    codes, ids = pd.factorize(column, use_na_sentinel=False)
    people = list(trials.people)
    places = match_ids([level(name) for name in ids.tolist()], people)
    return pd.Index([*people, ""]).take(places[codes])


def _join(trials: Trials, frame: pd.DataFrame, keys: Mapping[str, str]) -> Ints:
    """Each row's trial, or -1."""
    ours, theirs = [], []
    for name, role in keys.items():
        person = role == "participant"
        ours.append(pd.Index(trials.frame[role]) if person else _key(trials.frame[role]))
        theirs.append(_people(trials, frame[name]) if person else _key(frame[name]))
    if not keys or not (known := pd.MultiIndex.from_arrays(ours)).is_unique:
        raise Refusal(
            f"The pulse table needs columns that tell the trials apart, such as participant, block "
            f"and trial number. It shares {listed(keys) or 'none'} with them."
        )
    rows = known.get_indexer(pd.MultiIndex.from_arrays(theirs))
    if (rows < 0).all():
        raise Refusal(f"No row of the pulse table matches a trial in {listed(keys)}.")
    return rows.astype(np.int64)
