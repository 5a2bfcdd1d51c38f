"""Axes and layers that the stopping analyses share."""

from collections.abc import Callable, Sequence

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.figures import GO_COLOUR, STOP_COLOUR, Axis, Colour, Figure, Layer, layer
from chronofit.inference.statistics import mean_of, wilson
from chronofit.tasks.stop_signal.study import Person, Study, levels_of

DELAY = Axis("Signal delay", "ms")
CUMULATIVE = Axis("Share of RTs below", span=(0, 1))
RESPOND = Axis("P(respond | stop)", span=(0, 1))
MOST_STEPS = 200
CURVE_POINTS = 64
MOST_DELAYS_SHOWN = 25


def rt_axis(*samples: Floats, name: str = "Response time") -> Axis:
    """Opens on the bulk of the RTs, so that one stray does not squeeze the rest."""
    low, first, third, high = np.quantile(np.concatenate(samples), [0, 0.25, 0.75, 1])
    reach = 4 * (third - first) or 1.0
    return Axis(name, "ms", span=(max(low, first - reach), max(min(high, third + reach), low + 1)))


def share_below(sample: Floats, x: Floats) -> Floats:
    """The empirical CDF."""
    return np.searchsorted(np.sort(sample), x, side="right") / len(sample)


def cdf_steps(label: str, sample: Floats, colour: Colour) -> Layer:
    x = np.unique(sample)
    x = x[np.unique(np.linspace(0, len(x) - 1, MOST_STEPS).round().astype(int))]
    return layer("steps", label, np.r_[x[0], x], np.r_[0, share_below(sample, x)], colour)


def cdf_figure(
    model: str,
    study: Study,
    people: Sequence[Person],
    predicted: Callable[[int, int, Floats], Floats],
) -> Figure:
    """Observed against `predicted(person, level, x)` CDFs of ignore RTs.

    A group's curves are means of its people's, each moved to the group's median go RT.
    """
    labels, colours = study.delays.labels, study.delays.colours
    moves = np.array([np.median(one.go_ms) for one in people])
    moves -= moves.mean()
    aligned = [np.r_[one.go_ms, one.rt_ms] - move for one, move in zip(people, moves, strict=True)]
    first, last = np.quantile(np.concatenate(aligned), [0.001, 0.997])
    x = np.linspace(first, last, CURVE_POINTS)
    alone = len(people) == 1

    def observed(label: str, samples: Sequence[Floats], colour: Colour) -> Layer:
        if alone:
            return cdf_steps(label, samples[0], colour)
        moved = [sample - move for sample, move in zip(samples, moves, strict=True)]
        return layer("line", label, x, share_below(np.concatenate(moved), x), colour)

    layers = [observed("Go", [one.go_ms for one in people], GO_COLOUR)]
    for level in levels_of(people):
        samples = [one.at(level) for one in people]
        present = [at for at, sample in enumerate(samples) if len(sample)]
        curves = [predicted(at, level, x + moves[at]) for at in present]
        fitted = np.average(curves, axis=0, weights=[len(samples[at]) for at in present])
        layers.append(observed(labels[level], samples, colours[level]))
        layers.append(
            layer("dashes", f"{labels[level]}, fitted", x, fitted, colours[level], legend=False)
        )
    name = "Response time" if alone else "Response time, aligned on go median"
    title = "Ignore-trial CDFs: observed (solid), fitted (dashed)"
    return Figure(f"{model}_cdfs", title, rt_axis(x, name=name), CUMULATIVE, (*layers,))


def violation_band(x: Floats, lowest: Floats, go: Floats) -> Layer:
    """Shades where the lowest failed-stop CDF lies under the go CDF."""
    near = np.convolve(lowest < go, [1, 1, 1])[1:-1] > 0
    lower = np.where(near, np.minimum(lowest, go), np.nan)
    needed = near | np.r_[False, near[:-1]]
    interval = lower[needed], go[needed]
    return layer("band", "Below the go CDF", x[needed], go[needed], "alert", interval=interval)


def inhibition_points(delay_ms: Floats, rt_ms: Floats) -> Layer:
    """P(respond) with Wilson's intervals, at each delay or, if there are many, in 50 ms bins."""
    _, which, n = np.unique(delay_ms, return_inverse=True, return_counts=True)
    if len(n) > MOST_DELAYS_SHOWN:
        _, which, n = np.unique(delay_ms // 50, return_inverse=True, return_counts=True)
    x, p = np.bincount(which, delay_ms) / n, np.bincount(which, np.isfinite(rt_ms)) / n
    return layer("points", "Observed", x, p, STOP_COLOUR, interval=wilson(p, n.astype(float)))


def means_with_intervals(
    label: str, x: Floats, samples: Sequence[Floats], colour: Colour
) -> list[Layer]:
    """Joined means with 95% intervals, one sample for each x."""
    means = [mean_of(sample) for sample in samples]
    y = np.array([mean.estimate for mean in means])
    lower, upper = np.array([mean.interval for mean in means]).reshape(-1, 2).T
    known = np.isfinite(x + y)
    return [
        layer("line", label, x[known], y[known], colour, legend=False),
        layer("points", label, x[known], y[known], colour, interval=(lower[known], upper[known])),
    ]
