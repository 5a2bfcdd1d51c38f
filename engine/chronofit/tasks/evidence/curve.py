"""An evidence curve, which is also the settings type for a saved one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.words import level, listed
from chronofit.results import Row
from chronofit.trials.attached import Attached
from chronofit.trials.importing.side_tables import stray_cell
from chronofit.trials.inputs import NO_INPUTS, Inputs

MOST_POINTS = 5000
LONGEST_TEXT = 100 * MOST_POINTS
_FORM = "A saved curve is the file curve.csv that a linearity check exports"


def interpolate(magnitudes: Floats, evidence: Floats, wanted: Floats) -> Floats:
    """Along straight lines. Past an end, a rising curve stays in proportion to the magnitude."""
    values = np.interp(wanted, magnitudes, evidence)
    ends = np.clip(wanted, magnitudes[0], magnitudes[-1])
    if evidence[-1] > evidence[0] and magnitudes[0] >= 0:
        values *= np.divide(np.maximum(wanted, 0), ends, out=np.ones_like(values), where=ends > 0)
    return np.asarray(values)


@dataclass(frozen=True)
class Curve:
    """Its text is the curve itself, so that a saved project needs no other file."""

    levels: tuple[str, ...]
    """Magnitudes, or the names of difficulty levels."""
    evidence: tuple[float, ...]
    source: str = ""
    """Digests of the choices that it was estimated from."""
    inputs: Inputs = field(default=NO_INPUTS, compare=False, repr=False)
    from_file: ClassVar[bool] = True

    def __str__(self) -> str:
        points = dict(zip(self.levels, self.evidence, strict=True))
        return json.dumps({"evidence": points, "source": self.source}, ensure_ascii=False)

    @property
    def rows(self) -> list[Row]:
        first = self.levels[0]
        return [
            {"magnitude": name, "evidence": value, "source": self.source if name == first else ""}
            for name, value in zip(self.levels, self.evidence, strict=True)
        ]

    @classmethod
    def parse(cls, text: str) -> "Curve":
        if len(text) > LONGEST_TEXT:
            raise Refusal(f"A curve may have at most {MOST_POINTS:,} points.")
        try:
            if text.startswith("{"):
                given = json.loads(text)
                points = given["evidence"]
                return _checked(list(points), list(points.values()), given.get("source", ""))
            table = Attached.parse(text)
            frame = table.frame.rename(columns=lambda name: name.strip().lower())
            if stray := stray_cell(frame["evidence"]) or stray_cell(frame["magnitude"]):
                raise Refusal(f"{Path(table.name).name}, {stray}")
            source = (
                " ".join(map(str, frame["source"].dropna())).strip() if "source" in frame else ""
            )
            curve = _checked(frame["magnitude"].tolist(), frame["evidence"].tolist(), source)
            return replace(curve, inputs=table.inputs)
        except Refusal:
            raise
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OSError):
            raise Refusal(
                f"'{Path(text).name[:60]}' is not a curve. {_FORM}: a table with a column "
                "'magnitude' and a column of numbers, 'evidence'."
            ) from None

    def at(self, magnitudes: Floats, names: Sequence[str]) -> tuple[Floats, int]:
        """The evidence of these trials, and how many of them lie past the curve's ends.

        If the levels have `names`, the magnitudes are places among those.
        """
        if names:
            known = dict(zip(self.levels, self.evidence, strict=True))
            if lacking := [f"'{name}'" for name in names if name not in known]:
                raise Refusal(f"The saved curve has no level {listed(lacking)}.")
            return np.array([known[name] for name in names])[magnitudes.astype(np.int64)], 0
        points = np.asarray(pd.to_numeric(list(self.levels), errors="coerce"), dtype=float)
        if not np.isfinite(points).all():
            raise Refusal(f"The saved curve is for the levels {listed(self.levels)}, not numbers.")
        order = np.argsort(points)
        points, slack = points[order], 1e-6 * np.abs(points).max()
        outside = (magnitudes < points[0] - slack) | (magnitudes > points[-1] + slack)
        if outside.mean() > 0.5 or np.abs(magnitudes).max() > 2 * np.abs(points).max():
            raise Refusal(
                f"The saved curve runs from {points[0]:g} to {points[-1]:g}, and these "
                f"magnitudes from {magnitudes.min():g} to {magnitudes.max():g}. Are they in the "
                "same unit?"
            )
        return interpolate(points, np.array(self.evidence)[order], magnitudes), int(outside.sum())


def _checked(levels: Sequence[Any], values: Sequence[Any], source: object) -> Curve:
    names, evidence = tuple(map(level, levels)), np.array(values, dtype=float)
    if not 2 <= len(names) <= MOST_POINTS:
        raise Refusal(f"A curve needs from 2 to {MOST_POINTS:,} points.")
    if {"", "nan"} & set(names):
        raise Refusal("A row of the curve has no magnitude.")
    if len(set(names)) < len(names):
        raise Refusal(f"The curve lists a magnitude twice. {_FORM}, from a job that is not split.")
    if not (np.isfinite(evidence).all() and evidence.min() >= 0 < evidence.max()):
        raise Refusal(
            "A curve's evidence must be a number, 0 or more, in every row, and not all 0."
        )
    return Curve(names, tuple(evidence.tolist()), source if isinstance(source, str) else "")
