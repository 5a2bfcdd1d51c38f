"""Priors, posteriors, effects and traces as figures."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from chronofit.analyses.fit.summary import parameter_figures
from chronofit.core.arrays import Floats
from chronofit.core.figures import Axis, Colour, Figure, Layer, layer
from chronofit.designs.parameters import Parameter
from chronofit.inference.fitted import FIXED
from chronofit.inference.hierarchy.links import linked, unlinked
from chronofit.inference.hierarchy.space import Space
from chronofit.inference.hierarchy.summary import Summary, in_group
from chronofit.results import Estimate

DENSITY = "Density"
GRID_POINTS, KERNELS = 80, 600
MOST_CURVES, MOST_TRACES, TRACE_POINTS = 8, 12, 256


def _density(draws: Floats, x: Floats) -> Floats:
    """By normal kernels at evenly spaced quantiles, with Silverman's bandwidth."""
    centres = np.quantile(draws, (np.arange(KERNELS) + 0.5) / KERNELS)
    spread = min(centres.std(), (centres[3 * KERNELS // 4] - centres[KERNELS // 4]) / 1.34)
    width = max(0.9 * spread * KERNELS**-0.2, 1e-12)
    heights = np.exp(-(((x[:, None] - centres) / width) ** 2) / 2).mean(axis=1)
    return np.asarray(heights / (width * np.sqrt(2 * np.pi)))


def _grid(draws: Floats) -> Floats:
    low, high = np.quantile(draws, [0.002, 0.998])
    margin = 0.1 * (high - low)
    return np.linspace(
        low - margin if low < 0 else max(low - margin, 0), high + margin, GRID_POINTS
    )


def _curves(draws: Mapping[str, Floats], colours: Mapping[str, int]) -> list[Layer]:
    layers = []
    for place, (name, values) in enumerate(list(draws.items())[:MOST_CURVES]):
        x = _grid(values)
        colour: Colour = colours[name] if draws.keys() <= colours.keys() else place
        layers.append(layer("line", name or "Posterior", x, _density(values, x), colour))
    return layers


def _axis(parameter: Parameter) -> Axis:
    return Axis(parameter.name, parameter.unit)


def prior_figures(space: Space) -> list[Figure]:
    figures = []
    for name, parameter in space.free.items():
        prior = space.priors[name]
        z = np.linspace(-3, 2 if prior.link == "log" else 3, 2 * GRID_POINTS)
        x = unlinked(prior.link, linked(prior.link, prior.centre) + prior.sd * z)
        density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / np.maximum(np.gradient(x, z), 1e-12)
        curve = layer("line", "Prior", x, density, legend=False)
        figures.append(
            Figure(f"prior_{name}", parameter.title, _axis(parameter), Axis(DENSITY), (curve,))
        )
    return figures


def posterior_figures(summary: Summary, colours: Mapping[str, int]) -> list[Figure]:
    """Of the group's values, over the prior of the first."""
    from scipy.stats import norm

    joint, space, figures = summary.joint, summary.joint.space, []
    # The prior's quantiles, shuffled in a fixed way, stand for draws from it.
    z = np.tile(norm.ppf((np.arange(2000) + 0.5) / 2000), (len(space.weights), 1))
    z = np.random.default_rng(0).permuted(z, axis=1) / space.group.precision[:, None] ** 0.5
    priors = joint.quantities(space.means({}) @ (space.group.centre[:, None] + z))
    for name, parameter in space.free.items():
        values = [
            item
            for item in summary.values
            if item.quantity.parameter.name == name and not item.quantity.fixed
        ]
        values = [item for item in values if not item.quantity.coefficient] or values
        curves = _curves({item.condition: item.draws for item in values}, colours)
        x = np.linspace(min(it.x[0] for it in curves), max(it.x[-1] for it in curves), GRID_POINTS)
        prior = priors[space.layout.quantities.index(values[0].quantity)]
        layers = layer("dashes", "Prior", x, _density(prior, x), "faint"), *curves
        figures.append(
            Figure(f"posterior_{name}", parameter.title, _axis(parameter), Axis(DENSITY), layers)
        )
    return figures


def effect_figures(summary: Summary) -> list[Figure]:
    figures, none = [], layer("vertical", "No effect", 0, np.nan, "faint", legend=False)
    for name, parameter in summary.joint.space.free.items():
        draws = {it.effect.name: it.draws for it in summary.effects if it.effect.parameter == name}
        if draws:
            axes = Axis(f"Effect on {name}", parameter.unit), Axis(DENSITY)
            layers = none, *_curves({key: it.ravel() for key, it in draws.items()}, {})
            figures.append(Figure(f"effects_{name}", parameter.title, *axes, layers))
    return figures


def trace_figures(summary: Summary) -> list[Figure]:
    """Of the quantities that mix worst."""
    posterior, figures = summary.posterior, []
    kept = summary.sampled.shape[2]
    places = np.arange(0, kept, -(-kept // TRACE_POINTS))
    x = (places + 1) * max(posterior.iterations / kept, 1)
    for at in np.argsort(posterior.diagnostics[1])[:MOST_TRACES]:
        name = summary.names[at]
        layers = tuple(
            layer("line", f"Chain {chain + 1}", x, draws[places], chain, legend=False)
            for chain, draws in enumerate(summary.sampled[at])
        )
        file = f"trace_{at + 1}_" + re.sub(r"\W+", "_", name, flags=re.ASCII)[:40]
        figures.append(Figure(file, name, Axis("Iteration"), Axis("Value"), layers))
    return figures


def value_figures(
    summary: Summary,
    parameters: Sequence[Parameter],
    people: Mapping[str, Sequence[Estimate]],
    colours: Mapping[str, int],
) -> list[Figure]:
    """Where a design has groups, each one's value stands beside its own members."""
    figures = []
    for parameter in parameters:
        groups = summary.groups_of(parameter.name)
        values = [item for item in summary.group if item.parameter == parameter.name]
        if any(FIXED in item.flags for item in values):
            groups = {}
        dots = {
            name: [
                replace(item, condition=in_group(item.condition, groups.get(name, "")))
                for item in estimates
                if item.parameter == parameter.name
            ]
            for name, estimates in people.items()
        }
        shown = {item.condition for estimates in dots.values() for item in estimates}
        values = [item for item in values if item.condition in shown]
        figures += parameter_figures([parameter], values, dots, colours)
    return figures


def shrinkage_figures(
    space: Space,
    together: Mapping[str, Sequence[Estimate]],
    alone: Mapping[str, Sequence[Estimate]],
    colours: Mapping[str, int],
) -> list[Figure]:
    """Each participant's estimate against that of their separate fit."""
    pairs: dict[str, dict[str, list[tuple[str, float, float]]]] = {it: {} for it in space.free}
    for person, estimates in together.items():
        separate = {(it.parameter, it.condition): it.estimate for it in alone.get(person, ())}
        for item in estimates:
            x = separate.get((item.parameter, item.condition), np.nan)
            if item.parameter in pairs and np.isfinite(x):
                pairs[item.parameter].setdefault(item.condition, []).append(
                    (person, x, item.estimate)
                )
    figures = []
    for name, conditions in pairs.items():
        layers = []
        for place, (condition, rows) in enumerate(conditions.items()):
            names, *xy = zip(*rows, strict=True)
            colour = colours.get(condition, place)
            label = condition or "Participants"
            layers.append(
                layer("points", label, xy[0], xy[1], colour, names=names, legend=bool(condition))
            )
        if layers:
            ends = np.quantile(np.concatenate([item.y for item in layers]), [0, 1])
            equal = layer("dashes", "Equal", ends, ends, "faint", legend=False)
            title, unit = space.free[name].title, space.free[name].unit
            axes = Axis("Fitted alone", unit), Axis("Hierarchical", unit)
            figures.append(Figure(f"shrinkage_{name}", title, *axes, (equal, *layers)))
    return figures
