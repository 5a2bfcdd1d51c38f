"""Sections laid out as the tables that are shown and exported."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from chronofit.core.figures import Axis, Figure, Layer
from chronofit.core.monitor import checkpoint
from chronofit.results import GROUP, Row, Section
from chronofit.trials.dataset import Dataset
from chronofit.trials.screening import exclusion_counts
from chronofit.trials.table import Trials

STANDARD = {
    "estimates": [
        "model", "parameter", "condition", "estimate", "se", "lower", "upper", "unit", "flags"
    ],
    "fits": ["model", "n", "k", "loglik", "aic", "bic", "flags"],
    "tests": ["test", "condition", "statistic", "df1", "df2", "p", "bf01", "verdict"],
}  # fmt: skip
EARLY_ROWS = 500
_SPLIT = "\0split"


def gather(sections: Sequence[Section], by: str, data: Dataset | None) -> dict[str, pd.DataFrame]:
    """The three standard tables, the wide one, the analysis's own, the verdicts and exclusions."""
    rows: dict[str, list[Row]] = defaultdict(list, {name: [] for name in STANDARD})
    verdicts = []
    for section in sections:
        checkpoint()
        whose = _whose(section)
        for name, columns in STANDARD.items():
            for item in getattr(section, name):
                rows[name].append(whose | {key: _cell(getattr(item, key)) for key in columns})
        for name, extra in section.tables.items():
            rows[name].extend({**whose, **row} for row in extra)
        verdicts += [
            whose | {"topic": section.topic, "verdict": item.headline, "detail": item.detail}
            for item in section.findings
        ]
    rows["verdicts"] += verdicts
    frames = {
        name: _frame(name, cells) for name, cells in rows.items() if cells or name in STANDARD
    }
    frames["wide"] = _wide(frames["estimates"], by)
    if sampled := [section for section in sections if section.draws]:
        frames["draws"] = pd.concat(map(_draws, sampled), ignore_index=True)
        if len({section.topic for section in sampled}) == 1:
            del frames["draws"]["topic"]
    if data:
        frames["wide"] = _with_participant_columns(frames["wide"], data)
        frames["exclusions"] = _exclusions(data)
    return {name: _name_split(frame, by) for name, frame in frames.items()}


def _draws(section: Section) -> pd.DataFrame:
    chain, draw = np.indices(next(iter(section.draws.values())).shape).reshape(2, -1) + 1
    columns = {name: values.ravel() for name, values in section.draws.items()}
    whose = {_SPLIT: section.split, "topic": section.topic, "chain": chain, "draw": draw}
    return pd.DataFrame(whose | columns)


def _frame(name: str, rows: list[Row]) -> pd.DataFrame:
    checkpoint()
    columns = [*_whose(Section("")), *STANDARD[name]] if name in STANDARD else None
    return pd.DataFrame(rows, columns=columns)


def points(sections: Sequence[Section], by: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """One long table for each figure, over all participants, and `axes`: what x and y are."""
    figures: dict[str, list[tuple[Section, Figure]]] = defaultdict(list)
    for section in sections:
        for figure in section.figures:
            if figure.layers:
                figures[figure.name].append((section, figure))
    axes = dict.fromkeys(
        (name, _whose(section)["scope"], figure.x.caption, figure.y.caption)
        for name, versions in figures.items()
        for section, figure in versions
    )
    yield "axes", pd.DataFrame(list(axes), columns=["figure", "scope", "x", "y"])
    for name, versions in figures.items():
        yield name, _name_split(_points_of(versions), by)


def _points_of(versions: Sequence[tuple[Section, Figure]]) -> pd.DataFrame:
    panels = len(versions) > len({section.key for section, _ in versions})
    labels = pd.DataFrame(
        _whose(section) | ({"panel": figure.title} if panels else {}) | {"series": layer.label}
        for section, figure in versions
        for layer in figure.layers
    )
    drawn = [(figure, layer) for _, figure in versions for layer in figure.layers]
    rows = np.repeat(labels.index, [len(layer.x) for _, layer in drawn])
    frame = labels.astype("category").take(rows).reset_index(drop=True)
    for column in ("x", "y", "lower", "upper"):
        if any(getattr(layer, column) is not None for _, layer in drawn):
            frame[column] = np.concatenate([_values(layer, column) for _, layer in drawn])
    if any(layer.names or figure.x.ticks for figure, layer in drawn):
        frame["point"] = [name for pair in drawn for name in point_names(*pair)]
    return frame


def point_names(figure: Figure, layer: Layer) -> list[str]:
    """What each point stands for: its own name, and its category on a categorical axis."""
    ticks = dict(enumerate(figure.x.ticks))
    names = layer.names or [""] * len(layer.x)
    if not ticks:
        return list(names)
    return [
        ", ".join(filter(None, [name, ticks.get(x, "")]))
        for name, x in zip(names, np.rint(layer.x).tolist(), strict=True)
    ]


def extent(figure: Figure, side: str) -> tuple[float, float]:
    """The range of the axis 'x' or 'y' that is shown at first, on screen and in print."""
    axis: Axis = getattr(figure, side)
    if axis.span:
        return axis.span
    if axis.ticks:
        return -0.5, len(axis.ticks) - 0.5
    across, columns = (
        ("horizontal", ["x"]) if side == "x" else ("vertical", ["y", "lower", "upper"])
    )
    layers = [layer for layer in figure.layers if layer.kind != across]
    values = np.concatenate([[], *(_values(layer, name) for layer in layers for name in columns)])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    return (low, high) if low < high else (low - 1, high + 1)


def _values(layer: Layer, column: str) -> np.ndarray:
    values = getattr(layer, column)
    return np.full(len(layer.x), np.nan) if values is None else values


def _whose(section: Section) -> dict[str, object]:
    scope = "group" if section.participant == GROUP else "participant"
    return {_SPLIT: section.split, "scope": scope, "participant": section.participant}


def _cell(value: object) -> object:
    return "; ".join(value) if isinstance(value, tuple) else value


def _name_split(frame: pd.DataFrame, by: str) -> pd.DataFrame:
    if not by:
        return frame.drop(columns=_SPLIT, errors="ignore")
    return frame.rename(columns={_SPLIT: f"by_{by}" if by in frame.columns else by})


def _wide(estimates: pd.DataFrame, by: str) -> pd.DataFrame:
    """One row a participant. Each flag goes along, with the columns that it is about.

    If anyone is in several levels of the split, each level has columns of its own, named after it.
    """
    personal = estimates[estimates["scope"] == "participant"]
    within = bool(by) and bool((personal.groupby("participant")[_SPLIT].nunique() > 1).any())
    values: dict[str, dict[str, object]] = {}
    flagged: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    wanted = personal[
        [_SPLIT, "participant", "estimate", "flags", "model", "parameter", "condition"]
    ]
    for split, name, estimate, flags, *parts in wanted.itertuples(index=False):
        checkpoint()
        column = "_".join(filter(None, [*parts, split if within else ""]))
        if name not in values:
            values[name] = {"participant": name} if within else {_SPLIT: split, "participant": name}
        values[name][column] = estimate
        if flags:
            flagged[name][flags].append(column)
    frame = pd.DataFrame(list(values.values()), columns=None if values else [_SPLIT, "participant"])
    frame["flags"] = [
        " | ".join(f"{', '.join(columns)}: {flags}" for flags, columns in flagged[name].items())
        for name in values
    ]
    return frame


def participant_columns(trials: Trials) -> list[str]:
    """The conditions that have one value for each participant, such as group and age."""
    leaders = np.array([rows[0] for rows in trials.people.values()], dtype=np.int64)[
        trials.person_of
    ]
    # Most columns already differ within the first rows.
    early = slice(EARLY_ROWS)

    def constant(column: str, rows: slice) -> bool:
        cells = trials.frame[column].array
        return bool(cells[rows].equals(cells[leaders[rows]]))

    return [it for it in trials.conditions if constant(it, early) and constant(it, slice(None))]


def _with_participant_columns(wide: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """They stand after the participant's id."""
    trials = data.chosen
    names = [it for it in participant_columns(trials) if it != data.by and it not in wide]
    leaders = [rows[0] for rows in trials.people.values()]
    people = trials.frame[names].iloc[leaders].set_axis(list(trials.people))
    after = list(wide.columns).index("participant") + 1
    about = people.reindex(wide["participant"]).set_axis(wide.index)
    return pd.concat([wide.iloc[:, :after], about, wide.iloc[:, after:]], axis=1)


def _exclusions(data: Dataset) -> pd.DataFrame:
    rows = [
        {_SPLIT: split, **row}
        for split, part in data.parts.items()
        for row in exclusion_counts(part)
    ]
    for name, broken in data.left_out_reasons.items():
        reason = f"participant: {'; '.join(broken)}" if broken else "participant left out"
        trials = data.left_out_trials[name]
        rows.append({_SPLIT: "", "participant": name, "reason": reason, "trials": trials})
    return pd.DataFrame(rows, columns=[_SPLIT, "participant", "reason", "trials"])
