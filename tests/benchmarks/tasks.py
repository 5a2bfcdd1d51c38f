"""What the overall benchmark times, and on which simulated data."""

from dataclasses import dataclass, field

STUDIES = {
    "stopping": ("mms", 14, 840, {"alpha": "40+-10"}),
    "two sessions": ("mms", 14, 840, {"ssrt": "220/250+-25", "staircase": 50}),
    "choices": ("diffusion", 20, 1000, {"v": "0.5,1,2,3+-0.4", "a": "1.4+-0.2", "sv": 0.8}),
    "short sessions": ("diffusion", 30, 60, {"v": "1.5+-0.4", "a": "1.4+-0.2", "sv": 0.8}),
    "two conditions": ("diffusion", 20, 400, {"v": "1.5+-0.4", "a": "1.2/1.6+-0.2"}),
    "ballistic": ("lba", 20, 1000, {"v": "1,2.5+-0.3"}),
    "racing": ("racing-diffusion", 20, 1000, {}),
    "flanker": ("conflict", 20, 400, {}),
    "confidence": ("meta-d", 20, 400, {}),
    "ratings": ("linearity", 20, 820, {}),
    "three choices": ("lca", 2, 1000, {}),
    "durations": ("lca-time", 10, 1200, {}),
    "pulses": ("lca-pulses", 10, 2000, {}),
}
"""The model, the usual numbers of participants and trials, and settings."""
SEED = 2027


@dataclass(frozen=True)
class Task:
    study: str = ""
    settings: dict = field(default_factory=dict)
    on: tuple = ()
    """The jobs whose results it takes, each an analysis and its settings."""
    by: str = ""
    grows: str = ""
    """The setting that is made ten times as large, if there are no data."""
    analysis: str = ""
    """If it is not the task's name."""


_ONE_DRIFT, _DRIFTS = ("diffusion", {"v": "~ 1"}), ("diffusion", {})
_QUICK_SSRT = ("ssrt", {"resamples": 0})
_FITTED = Task("stopping", on=(("stopping", {"resamples": 50}),))

TASKS = {
    "import": Task("stopping"),
    "simulate": Task("stopping"),
    **dict.fromkeys(("stopping", "race-check", "fixed-point", "mixture"), Task("stopping")),
    **dict.fromkeys(("ssrt", "strategy", "stop-race", "selective-race"), Task("stopping")),
    **dict.fromkeys(("describe", "diffusion"), Task("choices")),
    "hierarchical": Task("short sessions", {"estimation": "hierarchical"}, analysis="diffusion"),
    "lba": Task("ballistic"),
    "racing-diffusion": Task("racing"),
    "conflict": Task("flanker"),
    "meta-d": Task("confidence"),
    **dict.fromkeys(("linearity", "psychometric", "confidence"), Task("ratings")),
    "lca": Task("three choices"),
    "lca-time": Task("durations"),
    "lca-pulses": Task("pulses"),
    "compare": Task("stopping", on=(("mixture", {"models": "mms,qms,pause", "resamples": 0}),)),
    "between": Task("two sessions", on=(_QUICK_SSRT,), by="condition"),
    "reliability": Task("two sessions", on=(_QUICK_SSRT,)),
    "effects": Task("choices", on=(_DRIFTS,)),
    "which-parameter": Task("two conditions", on=(_DRIFTS,)),
    "wald": Task("choices", on=(_DRIFTS,)),
    "likelihood-ratio": Task("choices", on=(_ONE_DRIFT, _DRIFTS)),
    "diffusion-explorer": Task(),
    "lca-explorer": Task(),
    "recovery": Task(settings={"replicates": 100}, grows="replicates"),
    "power": Task(settings={"replicates": 25}, grows="replicates"),
    **dict.fromkeys(("export", "report", "save", "open", "switch"), _FITTED),
}


def model_for(analysis):
    """The simulator of the same name, or else the first whose trials it takes."""
    import chronofit
    from chronofit.catalogue import ANALYSES, SIMULATORS
    from chronofit.trials.table import Trials

    return next(
        name
        for name in sorted(SIMULATORS, key=lambda name: name != analysis)
        if not ANALYSES[analysis].unmet(Trials(chronofit.simulate(name).assign(excluded="")))
    )


def task_of(name):
    """An analysis of trials that is not listed gets 10 participants."""
    if name in TASKS:
        return TASKS[name]
    model = model_for(name)
    STUDIES[name] = model, 10, 1000, {}
    return Task(name)


def simulation(task, growth):
    """The model and its settings. `growth` is '', 'participants' or 'trials'."""
    model, participants, trials, settings = STUDIES[task.study]
    size = {"participants": participants, "trials": trials}
    return model, settings | {name: n * (10 if name == growth else 1) for name, n in size.items()}


def settings_of(task, growth):
    return {k: v * 10 if growth and k == task.grows else v for k, v in task.settings.items()}


def write_data(task, growth, path):
    import chronofit

    chronofit.simulate(*simulation(task, growth), seed=SEED).to_csv(path, index=False)
