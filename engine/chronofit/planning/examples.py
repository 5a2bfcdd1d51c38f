"""The simulated studies that the window offers, and that the manual's worked examples use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from chronofit.analyses.catalogue import SIMULATORS
from chronofit.core.monitor import Monitor
from chronofit.planning.simulation import joined, planned
from chronofit.running.jobs import DEFAULT_SEED


@dataclass(frozen=True)
class Sample:
    """Participants from one population. Without a `group`, the study has no such column."""

    participants: int
    values: Mapping[str, object] = field(default_factory=dict)
    group: str = ""


@dataclass(frozen=True)
class Example:
    title: str
    model: str
    samples: Sequence[Sample]
    columns: Mapping[str, str] = field(default_factory=dict)
    """The study's own names for the simulator's columns."""
    levels: Mapping[str, str] = field(default_factory=dict)
    """And for its conditions, c1 and c2."""

    def simulate(self) -> pd.DataFrame:
        monitor = Monitor(DEFAULT_SEED)
        people: list[pd.DataFrame] = []
        for sample in self.samples:
            population, size = planned(SIMULATORS[self.model], sample.values)
            for number in range(len(people) + 1, len(people) + 1 + sample.participants):
                random = monitor.generator("simulate", number)
                blocks = population.blocks(population.person(random), size.trials, random)
                frame = joined(blocks, number)
                people.append(frame.assign(group=sample.group) if sample.group else frame)
        trials = pd.concat(people, ignore_index=True)
        if self.levels:
            trials["condition"] = trials["condition"].map(self.levels)
        return trials.rename(columns=self.columns)


_STOPPING = {"trials": 400, "stop_share": 0.25, "delays": 200, "trigger_failure": 0, "tau": 80}
_CONTROLS = _STOPPING | {"mu": 380, "ssrt": "210+-25"}
_PATIENTS = _STOPPING | {"mu": 420, "ssrt": "245+-25"}
_DECIDING = {"trials": 240, "v": "1.6+-0.3", "st": 0.1}

_STUDIES = (
    Example(
        "Stop signal, two groups",
        "stop-race",
        (
            Sample(20, _CONTROLS, "controls"),
            Sample(19, _PATIENTS, "patients"),
            Sample(1, _PATIENTS | {"trigger_failure": 0.85}, "patients"),
        ),
    ),
    Example(
        "Speed and accuracy, two groups",
        "diffusion",
        (
            Sample(12, _DECIDING | {"a": "0.9/1.5+-0.12+-0.08", "ter": "0.3+-0.03"}, "young"),
            Sample(12, _DECIDING | {"a": "1.2/1.8+-0.12+-0.08", "ter": "0.38+-0.03"}, "older"),
        ),
        columns={"condition": "instruction", "response": "correct"},
        levels={"c1": "speed", "c2": "accuracy"},
    ),
)


def _examples() -> dict[str, Example]:
    """In the catalogue's order: each simulator's own example, and then its studies."""
    examples = []
    for name, simulator in SIMULATORS.items():
        if simulator.example:
            examples.append(Example(simulator.example, name, [Sample(simulator.participants)]))
        examples += [study for study in _STUDIES if study.model == name]
    return {example.title: example for example in examples}


EXAMPLES = _examples()
