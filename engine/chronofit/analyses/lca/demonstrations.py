"""What the explorer draws. Always the same noise, so that the curves follow the sliders.

Unit 1 is the correct one. Each demonstration returns a headline and its figures.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.models.lca.reduction import gathered, reward_weight, spread, weight
from chronofit.models.lca.stepping import WIDEST, Singles, pooled, race, rates, states
from chronofit.models.lca.switching import FRAME, switching
from chronofit.models.lca.timed import BIASES

Shown = tuple[str, list[Figure]]

STEP, STEPS = 0.01, 200
TIMES = STEP * np.arange(1, STEPS + 1)
PULSE_STEPS, PULSE_ONSETS = 20, np.arange(0, 81, 20)
CUE_STEPS, CUE_INPUT, CUE_PATHS = 100, 20.0, 4096
START_SD, REWARD_LEAD = 0.3, 0.1
_TIME, _DENSITY = Axis("Time", "ms"), Axis("Density")
_OUTCOMES = ((1, "Correct", 0), (0, "Wrong", 1))


def _run(
    leak: float,
    inhibition: float,
    inputs: float,
    advantage: float | Callable[[int], Floats],
    noise: float,
    paths: int = WIDEST,
    steps: int = STEPS,
) -> Iterator[Singles]:
    def drive(step: int) -> Floats:
        lead = advantage(step) if callable(advantage) else advantage
        return np.asarray(inputs + np.array([[-0.5], [0.5]]) * lead)

    by, random = rates(leak, inhibition, noise, STEP), np.random.default_rng(1)
    return states(np.zeros((2, paths)), drive, by, steps, random, pooled)


def _histogram(
    name: str, values: Floats | Singles, edges: Floats, colour: int, of: int = 0
) -> Layer:
    """A density among `of` paths, or among these."""
    heights = np.histogram(values, len(edges) - 1, (edges[0], edges[-1]))[0] / np.diff(edges)
    return layer(
        "line", name, (edges[1:] + edges[:-1]) / 2, heights / max(of or len(values), 1), colour
    )


def _mean(values: Floats | Singles, form: str) -> str:
    return format(values.mean(), form) if len(values) >= 10 else "too rare to tell"


def paths(leak: float, inhibition: float, inputs: float, advantage: float, noise: float) -> Shown:
    x = np.full((STEPS + 2, 2, 8), np.nan)
    x[0] = 0
    for step, now in enumerate(_run(leak, inhibition, inputs, advantage, noise, x.shape[2])):
        x[step + 1] = now
    top = 2 * float(np.ceil(np.nanmax(x) / 2))
    time = np.tile(1000 * np.r_[0, TIMES, np.nan], 3)
    units = [
        layer("line", f"{name} unit", time, x[:, unit, :3].T.ravel(), colour)
        for unit, name, colour in _OUTCOMES
    ]
    winner = x[STEPS].argmax(axis=0)
    plane = [
        layer("line", f"{name} wins", trials[:, 1].T.ravel(), trials[:, 0].T.ravel(), colour)
        for unit, name, colour in _OUTCOMES
        for trials in [x[:, :, winner == unit]]
    ]
    # A unit is at rest where its input equals its leak plus the inhibition that it gets.
    other, drives = np.linspace(0, top, 200), (inputs - advantage / 2, inputs + advantage / 2)
    wrong, right = (np.maximum(it - inhibition * other, 0) / max(leak, 1e-6) for it in drives)
    for across, up in ((right, other), (other, wrong)):
        plane.append(
            layer("dashes", "A unit at rest", np.minimum(across, 2 * top), np.minimum(up, 2 * top))
        )
    level = Axis("Activation", span=(0, top))
    axes = Axis("Correct unit", span=(0, top)), Axis("Wrong unit", span=(0, top))
    net = leak - inhibition
    verdict = (
        "Neither dominates" if net == 0 else f"{'Leak' if net > 0 else 'Inhibition'} dominates"
    )
    return f"{verdict}: lambda = {net:.3g} per s.", [
        Figure("trajectories", "Three trials", _TIME, level, tuple(units)),
        Figure("phase_plane", "The phase plane", *axes, tuple(plane)),
    ]


def accuracy(
    leak: float, inhibition: float, inputs: float, advantage: float, noise: float
) -> Shown:
    middle, layers, last = (leak + inhibition) / 2, list[Layer](), []
    cases = {
        "As set": (leak, inhibition),
        "Swapped": (inhibition, leak),
        "Balanced": (middle, middle),
    }
    for colour, (name, (case_leak, case_inhibition)) in enumerate(cases.items()):
        times, shares = [], []
        for step, x in enumerate(_run(case_leak, case_inhibition, inputs, advantage, noise)):
            if (step + 1 + 5 * (name == "Swapped")) % 10 == 0 or step == STEPS - 1:
                times.append(1000 * TIMES[step])
                shares.append(np.count_nonzero(x[1] > x[0]) / x.shape[1])
        net = case_leak - case_inhibition
        linear = special.ndtr(
            advantage * gathered(net, 0, TIMES, TIMES) / spread(net, TIMES) / noise
        )
        layers += [
            layer("dashes", f"{name}: linear", 1000 * TIMES, linear, colour, legend=False),
            layer("points", name, times, shares, colour),
        ]
        last.append(f"{shares[-1]:.2f} {name.lower()}")
    title, share = "The full model (dots) and its linear reduction", Axis("Accuracy", span=(0.5, 1))
    figure = Figure("time_accuracy", title, _TIME, share, tuple(layers))
    return f"Accuracy at 2 s: {', '.join(last)}.", [figure]


def pulses(leak: float, inhibition: float, inputs: float, advantage: float, noise: float) -> Shown:
    net, steps, shares = leak - inhibition, PULSE_ONSETS[-1] + PULSE_STEPS, []
    for onset in PULSE_ONSETS:
        lit = advantage * np.isin(np.arange(steps), onset + np.arange(PULSE_STEPS))
        *_, x = _run(leak, inhibition, inputs, lit.__getitem__, noise, steps=steps)
        shares.append(np.mean(x[1] > x[0]))
    end, first = STEP * steps, STEP * np.arange(PULSE_ONSETS[-1] + 1)
    mean = advantage * gathered(net, first, first + STEP * PULSE_STEPS, end)
    effect = (
        layer("dashes", "Linear", 1000 * first, special.ndtr(mean / spread(net, end) / noise), 0),
        layer("points", "Full model", 1000 * STEP * PULSE_ONSETS, shares, 0),
    )
    times = TIMES[:steps]
    weights = (layer("line", "Weight", 1000 * times, weight(net, times, end), 0, legend=False),)
    share = Axis("Choices that follow the pulse", span=(0.48, 1))
    return f"An early, middle and late pulse: {', '.join(f'{p:.2f}' for p in shares[::2])}.", [
        Figure("pulse_effect", "One pulse in 1 s", Axis("Onset", "ms"), share, effect),
        Figure(
            "pulse_weights",
            "The weight of each moment",
            _TIME,
            Axis("Weight", span=(0, 1)),
            weights,
        ),
    ]


def decision_states(
    leak: float, inhibition: float, inputs: float, advantage: float, noise: float
) -> Shown:
    *_, x = _run(leak, inhibition, inputs, advantage, noise)
    right, edges = x[1] > x[0], np.linspace(0, np.ceil(x.max()) + 1e-9, 61)
    won = {unit: x[unit, right == unit] for unit in (0, 1)}
    winners = [_histogram(f"{name} winner", won[unit], edges, at) for unit, name, at in _OUTCOMES]
    cloud = [
        layer("points", f"{name} wins", shown[1], shown[0], colour)
        for unit, name, colour in _OUTCOMES
        for shown in [x[:, :500][:, right[:500] == unit]]
    ]
    span = 0.0, float(edges[-1])
    axes = Axis("Correct unit", span=span), Axis("Wrong unit", span=span)
    headline = f"At 2 s the winner stands at {_mean(won[1], '.2f')} if correct, and "
    return f"{headline}{_mean(won[0], '.2f')} if wrong; the loser at {x.min(axis=0).mean():.2f}.", [
        Figure("winners", "The winner's activation", Axis("Activation"), _DENSITY, tuple(winners)),
        Figure("states", "The states of 500 trials", *axes, tuple(cloud)),
    ]


def reward(leak: float, inhibition: float, advantage: float, reward: float) -> Shown:
    net, times = leak - inhibition, np.r_[0, TIMES]
    mean, sd = advantage * gathered(net, 0, times, times), spread(net, times, START_SD)
    biases, choices, ends = [], [], []
    for colour, (kind, name) in enumerate(BIASES.items()):
        pull = reward * reward_weight(kind, net, times, REWARD_LEAD)
        share = special.ndtr((pull + np.array([mean, -mean])) / sd).mean(axis=0)
        biases.append(layer("line", name.capitalize(), 1000 * times, pull / sd, colour))
        choices.append(layer("line", name.capitalize(), 1000 * times, share, colour))
        ends.append(f"{pull[-1] / sd[-1]:.2f} for {name}")
    share_axis = Axis("Choices of the higher reward", span=(0.5, 1))
    return f"Bias at 2 s: {', '.join(ends)}.", [
        Figure("reward_bias", "The bias, if reward is", _TIME, Axis("Bias", "SDs"), tuple(biases)),
        Figure(
            "reward_choices", "With the stimulus on either side", _TIME, share_axis, tuple(choices)
        ),
    ]


def go_cue(
    leak: float, inhibition: float, inputs: float, advantage: float, noise: float, threshold: float
) -> Shown:
    *_, x = _run(leak, inhibition, inputs, advantage, noise, CUE_PATHS, CUE_STEPS)
    drive = inputs + CUE_INPUT + np.array([-0.5, 0.5]) * advantage
    by, random = rates(leak, inhibition, noise, STEP), np.random.default_rng(2)
    seconds, winner = race(x.astype(float), drive, by, threshold, 1.0, random)
    times = {unit: 1000 * seconds[winner == unit] for unit in (0, 1)}
    edges = np.linspace(0, 200 * np.ceil(np.nanmax([0.1, *seconds]) / 0.2), 41)
    densities = [_histogram(name, times[unit], edges, colour) for unit, name, colour in _OUTCOMES]
    order = np.argsort(seconds)[: np.count_nonzero(winner >= 0) // 8 * 8].reshape(8, -1)
    points = (1000 * seconds[order].mean(1), winner[order].mean(1)) if order.size else (np.nan,) * 2
    after = Axis("Time after the cue", "ms")
    headline = f"Mean time after the cue, in ms: correct {_mean(times[1], '.0f')}, "
    headline += f"wrong {_mean(times[0], '.0f')}."
    if late := np.mean(winner < 0):
        headline += f" In {late:.1%} of trials no unit crosses within 1 s."
    octiles = (layer("points", "Eighths of the trials", points[0], points[1], 0, legend=False),)
    return headline, [
        Figure("go_times", f"The cue adds {CUE_INPUT:g} at 1 s", after, _DENSITY, tuple(densities)),
        Figure("go_accuracy", "Accuracy by speed", after, Axis("Accuracy", span=(0, 1)), octiles),
    ]


def continuous_report(
    leak: float, inhibition: float, inputs: float, advantage: float, noise: float
) -> Shown:
    levels, reports = advantage * np.array([0, 1, 2]), []
    for level in levels:
        *_, x = _run(leak, inhibition, inputs, level, noise)
        reports.append(x[1] - x[0])
    reach = np.ceil(np.abs(reports).max()) + 1e-9
    layers = tuple(
        _histogram(f"Advantage {level:.3g}", report, np.linspace(-reach, reach, 81), colour)
        for colour, (level, report) in enumerate(zip(levels, reports, strict=True))
    )
    means = ", ".join(_mean(report[report > 0], ".2f") for report in reports)
    axis = Axis("Correct unit minus wrong unit")
    figure = Figure("reports", "The difference at 2 s", axis, _DENSITY, layers)
    return f"Reports on the correct side average {means} as the evidence grows.", [figure]


def three_way(leak: float, inhibition: float, bound: float) -> Shown:
    lca_shares, trial = switching(leak, inhibition)
    shares = np.array([lca_shares, switching(0.0, 0.0)[0], switching(0.0, 0.0, bound)[0]])
    trial = trial[np.isfinite(trial[:, 0, 0])]
    time = FRAME * np.arange(len(trial))
    units = tuple(layer("line", name, time, trial[:, at, 0], at) for at, name in enumerate("ABC"))
    choices = (
        layer("horizontal", "Half", np.nan, 0.5, "faint", legend=False),
        layer("points", "A and B lead first", range(3), shares[:, 0], 3),
        layer("rings", "C leads first", range(3), shares[:, 1], 2),
    )
    models = Axis("Model", ticks=("LCA", "Race", "Diffusion"))
    lca, raced, bounded = (f"{share:.0%}" for share in shares[:, 0])
    headline = f"When A and B lead first, C wins {lca} of trials in the LCA, {raced} in a race "
    return f"{headline}and {bounded} in bounded diffusion.", [
        Figure(
            "switching_trial", "One trial of the LCA", Axis("Time", "s"), Axis("Activation"), units
        ),
        Figure("switching_choices", "Choices of C", models, Axis("Share", span=(0, 1)), choices),
    ]
