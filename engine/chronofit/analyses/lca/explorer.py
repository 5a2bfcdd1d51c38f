"""The explorer: one topic for each demonstration, with sliders that start at its own values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from chronofit.analyses.lca import demonstrations as show
from chronofit.core.figures import Figure
from chronofit.core.monitor import Monitor
from chronofit.models.lca import switching
from chronofit.results import GROUP, Finding, Section, Slider
from chronofit.settings import setting

_RANGES = {
    "leak": (0.0, 10.0),
    "inhibition": (0.0, 10.0),
    "inputs": (0.0, 20.0),
    "advantage": (0.0, 5.0),
    "noise": (0.1, 3.0),
    "reward": (0.0, 1.0),
    "threshold": (5.0, 15.0),
    "bound": (1.0, 50.0),
}


def _slider(name: str, label: str, meaning: str, unit: str = "") -> Any:
    low, high = _RANGES[name]
    return setting(None, label, meaning, low=low, high=high, unit=unit)


@dataclass(frozen=True)
class Exploration:
    """A value that is left automatic is each demonstration's own."""

    leak: float | None = _slider("leak", "Leak", "How fast a unit's activation decays.", "/s")
    inhibition: float | None = _slider(
        "inhibition", "Inhibition", "How strongly each unit lowers the others.", "/s"
    )
    inputs: float | None = _slider("inputs", "Mean input", "What the two units get on average.")
    advantage: float | None = _slider(
        "advantage", "Advantage", "The correct unit's input minus the other's, or a pulse's size."
    )
    noise: float | None = _slider("noise", "Noise", "Each unit's SD per root second.")
    reward: float | None = _slider("reward", "Reward bias", "The head start, input or offset.")
    threshold: float | None = _slider("threshold", "Threshold", "Reached only after the go cue.")
    bound: float | None = _slider("bound", "Bound", "The lead at which diffusion stops.")


@dataclass(frozen=True)
class Preset:
    draw: Callable[..., tuple[str, list[Figure]]]
    """From the sliders' values, a headline and the figures."""
    values: Mapping[str, float]
    explanation: str


_RATES = {"leak": 2.0, "inhibition": 6.0}
_USUAL = _RATES | {"inputs": 10.0, "advantage": 1.0, "noise": 1.0}
PRESETS = {
    "Paths": Preset(
        show.paths,
        _USUAL,
        "Both units rise together, and then their difference is pulled to a resting point if leak "
        "dominates, or pushed away from it if inhibition does. The floor at zero stops the loser, "
        "which leaves two stable states.",
    ),
    "Accuracy": Preset(
        show.accuracy,
        _USUAL,
        "Accuracy levels off whenever leak and inhibition differ, and the linear reduction "
        "predicts the full model's choices. Swapping the two gives the same curve, so a curve "
        "cannot say which dominates.",
    ),
    "Pulses": Preset(
        show.pulses,
        _USUAL | {"advantage": 2.0},
        "A 200 ms pulse matters most when it comes early if inhibition dominates, and when it "
        "comes late if leak does. Kiani, Hanks and Shadlen (2008) found that early pulses matter "
        "more.",
    ),
    "States": Preset(
        show.decision_states,
        _USUAL,
        "When inhibition dominates, the loser rests near zero and the winner near its input "
        "divided by the leak. The state is nearly discrete, yet a correct winner stands higher "
        "than a wrong one.",
    ),
    "Reward": Preset(
        show.reward,
        _RATES | {"advantage": 1.0, "reward": 0.3},
        "Under inhibition a head start for the better-paid response gives a bias that falls with "
        "time but stays above zero, as Gao, Tortell and McClelland (2011) found. A late offset "
        "fades away, and a steady input builds up.",
    ),
    "Go cue": Preset(
        show.go_cue,
        _USUAL | {"threshold": 8.0},
        "In this reading of the high-threshold model, the threshold is out of reach until a go "
        "cue adds the same input to both units. A correct winner starts higher, and so crosses "
        "sooner.",
    ),
    "Report": Preset(
        show.continuous_report,
        _USUAL,
        "If the difference between the units is reported on a continuous scale, inhibition splits "
        "the reports into two modes. More evidence moves trials to the correct mode, and shifts "
        "both modes its way.",
    ),
    "Switching": Preset(
        show.three_way,
        {"leak": switching.LEAK, "inhibition": switching.INHIBITION, "bound": 10.0},
        "A and B rise and fall together, opposite to C, and so share their wins (after Tsetsos, "
        "Usher and McClelland, 2011; the values are not the published ones). Only the LCA lets a "
        "suppressed C recover to win most trials that A and B led first.",
    ),
}


def explore(_: None, settings: Exploration, monitor: Monitor) -> None:
    for section in monitor.map(lambda topic: preview(None, settings, Section(topic)), [*PRESETS]):
        monitor.publish(section)


def preview(_: None, settings: Exploration, shown: Section) -> Section:
    preset = PRESETS[shown.topic]
    values = {
        name: usual if getattr(settings, name) is None else getattr(settings, name)
        for name, usual in preset.values.items()
    }
    headline, figures = preset.draw(**values)
    sliders = [Slider(name, value, *_RANGES[name]) for name, value in values.items()]
    findings = [Finding(headline, preset.explanation)]
    return replace(shown, participant=GROUP, findings=findings, figures=figures, sliders=sliders)
