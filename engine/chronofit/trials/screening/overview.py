"""A few measures of every participant, and who stands out on them. Nobody is excluded here."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Mask
from chronofit.trials.screening.ewma import choice_accuracy
from chronofit.trials.screening.limits import FEWEST_RESPONSES, MAD_TO_SD
from chronofit.trials.screening.rules import Screening
from chronofit.trials.table import Trials

ODD_MADS = 3.5
FEWEST_PEOPLE = 6
"""In a smaller group nobody can be said to differ from the rest."""
MOST_MISSED_PERCENT = 10.0
MOST_LOST_PERCENT = 25.0
USABLE_STOP_PERCENT = (25.0, 75.0)
"""Outside this range a stop-signal RT is unreliable."""


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    unit: str
    help: str
    values: Floats
    odd: Mask
    signed: bool = False

    def text(self, value: float) -> str:
        if np.isnan(value):
            return "none"
        if self.unit == "ms":
            return f"{value:,.0f} ms"
        if self.signed:
            return f"{round(value):+}%".replace("+0", "0")
        return f"{value:.1f}%".replace(".0%", "%")


@dataclass(frozen=True, eq=False)
class Overview:
    people: list[str]
    measures: list[Measure]

    @property
    def odd(self) -> Mask:
        nobody = np.zeros(len(self.people), dtype=bool)
        return reduce(np.logical_or, (measure.odd for measure in self.measures), nobody)

    def oddities(self, place: int) -> str:
        """'omissions 31%, accuracy 52%', or nothing."""
        return ", ".join(
            f"{item.name[0].lower()}{item.name[1:]} {item.text(item.values[place])}"
            for item in self.measures
            if item.odd[place]
        )

    def table(self) -> pd.DataFrame:
        numbers = {f"{item.name} ({item.unit})": item.values.round(1) for item in self.measures}
        notes = [self.oddities(place) for place in range(len(self.people))]
        return pd.DataFrame({"Participant": self.people, **numbers, "Stands out by": notes})


def overview(screened: Trials, rules: Screening) -> Overview:
    """Measured on all trials, excluded or not, so that screening cannot hide an odd participant."""
    progress = np.zeros(len(screened))
    for rows in screened.people.values():
        progress[rows] = np.arange(len(rows)) / len(rows)

    def each(values: Floats | Mask, among: Mask, statistic: str = "mean") -> Floats:
        series = pd.Series(np.where(among, values, np.nan))
        return series.groupby(screened.person_of).agg(statistic).to_numpy(dtype=np.float64)

    rt_ms, stop, timed = screened.numbers("rt_ms"), screened.of_type("stop"), screened.has("rt_ms")
    usual = screened.of_type("go") if screened.of_type("go").any() else ~stop
    everything, measures = np.ones(len(screened), dtype=bool), []

    medians = each(rt_ms, usual, "median")
    odd = _far(100 * np.log(np.maximum(medians, 1)), 35) != 0
    measures.append(Measure("Median RT", "ms", "Of go trials, if there are any.", medians, odd))

    if timed:
        missed = 100 * each(np.isnan(rt_ms), ~stop)
        odd = (_far(missed, 5) > 0) | (missed > MOST_MISSED_PERCENT)
        about = "Trials without a response, stop trials aside."
        measures.append(Measure("Omissions", "%", about, missed, odd))

    judged = choice_accuracy(screened) if timed else screened.numbers("correct")
    accuracy, chance = 100 * each(judged, ~stop), rules.ewma_chance
    luck = 1.645 * np.sqrt(chance * (1 - chance) / np.maximum(each(judged, ~stop, "count"), 1))
    odd = (_far(accuracy, 10) < 0) | (accuracy < 100 * (chance + luck))
    about = "Correct choices among the responses, stop trials aside."
    measures.append(Measure("Accuracy", "%", about, accuracy, odd))

    if timed:
        stopped = 100 * each(np.isnan(rt_ms), stop)
        odd = (stopped < USABLE_STOP_PERCENT[0]) | (stopped > USABLE_STOP_PERCENT[1])
        measures.append(Measure("Stopped", "%", "Stop trials without a response.", stopped, odd))

    thirds = [usual & (progress < 1 / 3), usual & (progress >= 2 / 3)]
    early, late = (np.maximum(each(rt_ms, third, "median"), 1) for third in thirds)
    enough = np.minimum(*(each(rt_ms, third, "count") for third in thirds)) >= FEWEST_RESPONSES
    ratio = np.where(enough, late / early, np.nan)
    odd = (_far(100 * np.log(ratio), 20) != 0) | (np.abs(np.log(ratio)) > np.log(2))
    about = "The change in median RT from the first third of the trials to the last."
    measures.append(Measure("RT drift", "%", about, 100 * (ratio - 1), odd, signed=True))

    lost = 100 * each(~screened.kept, everything)
    odd = (_far(lost, 5) > 0) | (lost > MOST_LOST_PERCENT)
    measures.append(Measure("Excluded", "%", "Trials excluded, for any reason.", lost, odd))
    return Overview(list(screened.people), [m for m in measures if np.isfinite(m.values).any()])


def _far(values: Floats, least: float) -> Floats:
    """1 far above the group's median, -1 far below, else 0. Less than `least` is never far."""
    known = values[np.isfinite(values)]
    if len(known) < FEWEST_PEOPLE:
        return np.zeros(len(values))
    centre = np.median(known)
    reach = max(ODD_MADS * MAD_TO_SD * float(np.median(np.abs(known - centre))), least)
    return np.where(np.abs(values - centre) > reach, np.sign(values - centre), 0.0)
