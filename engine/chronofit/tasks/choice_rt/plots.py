"""The data against any model: defective CDFs, quantiles, and choices along a covariate."""

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.tasks.choice_rt.predictions import DATA, MODEL, SHARES, Predictions
from chronofit.tasks.choice_rt.study import Study

_DOTS = np.searchsorted(SHARES, np.arange(0.05, 1, 0.1) - 1e-9)
_FIVE = np.searchsorted(SHARES, np.arange(0.1, 1, 0.2) - 1e-9)
_TIME = "Response time", "ms"
FEWEST_FOR_MEDIAN = 3


def figures(shown: Predictions, study: Study, drift: str) -> tuple[Figure, ...]:
    """`drift` names the parameter that moves predictions along one curve."""
    labels = range(len(study.labels))
    upper_first = reversed(labels) if len(labels) == 2 and not study.valued else labels
    drawn = [_cdf(shown, study, label) for label in upper_first]
    drawn.append(_quantile_probability(shown, study, drift))
    if not study.groups.axis.ticks:
        medians = 1000 * shown.quantiles[..., _FIVE[2]]
        medians[shown.trials < FEWEST_FOR_MEDIAN] = np.nan
        share, time = Axis("Share of trials", span=(0, 1)), Axis(*_TIME)
        drawn += [
            _along(shown, study, shown.chance, "choices", "Choices", share),
            _along(shown, study, medians, "medians", "Median response times", time),
        ]
    return tuple(drawn)


def _cdf(shown: Predictions, study: Study, label: int) -> Figure:
    layers: list[Layer] = []
    for at, group in enumerate(shown.groups.tolist()):
        times, chance = 1000 * shown.quantiles[at, label], shown.chance[at, label]
        name, seen, dots = study.groups.names[group], int(shown.trials[at, label]), _DOTS
        colour = study.colours.get(name, group)
        if seen < len(_DOTS):
            dots = np.searchsorted(SHARES, (np.arange(seen) + 0.5) / max(seen, 1) - 1e-9)
        model = ", ".join(filter(None, [study.labels[label], name, "fitted"]))
        layers += [
            layer("dashes", model, times[MODEL], SHARES * chance[MODEL], colour, legend=False),
            layer("points", name or "Data", times[DATA, dots], SHARES[dots] * chance[DATA], colour),
        ]
    # All outcomes share one range of times, which a rare one's tail does not stretch.
    common = shown.quantiles[shown.trials >= min(len(_DOTS), shown.trials.max())]
    span = 855 * np.nanmin(common[:, DATA, _DOTS[0]]), 1100 * np.nanmax(common[:, DATA, _DOTS[-1]])
    sided = len(study.labels) == 2 and not study.valued
    return Figure(
        f"cdf_{('lower', 'upper')[label] if sided else label + 1}",
        f"{study.labels[label]}: data (dots) and model",
        Axis(*_TIME, span=span),
        Axis("Cumulative probability"),
        tuple(layers),
    )


def _quantile_probability(shown: Predictions, study: Study, drift: str) -> Figure:
    times = 1000 * shown.quantiles[..., _FIVE]
    # With under five trials, only the median means anything.
    times[shown.trials < len(_FIVE)] *= [np.nan, np.nan, 1, np.nan, np.nan]
    times[shown.trials == 0] = np.nan
    chance = np.broadcast_to(shown.chance[..., None], times.shape)
    layers = []
    varying = {name for name, design in study.designs.items() if design.variables}
    if varying <= {drift} and (study.accuracy or len(shown.groups) == 1):
        # Only then do the predictions lie on one function of probability.
        order = np.argsort(shown.chance[..., MODEL].ravel())
        x, y = (
            np.pad(
                part[:, :, MODEL].reshape(-1, len(_FIVE))[order],
                ((0, 1), (0, 0)),
                constant_values=np.nan,
            )
            for part in (chance, times)
        )
        layers.append(layer("line", "Model", x.T.ravel(), y.T.ravel(), "faint", legend=False))
    for at, group in enumerate(shown.groups.tolist()):
        name = study.groups.names[group]
        colour = study.colours.get(name, group)
        x, y = (part[at].swapaxes(0, 1).reshape(2, -1) for part in (chance, times))
        model = f"{name}, fitted" if name else "Model"
        layers += [
            layer("rings", model, x[MODEL], y[MODEL], colour, legend=not name),
            layer("points", name or "Data", x[DATA], y[DATA], colour),
        ]
    return Figure(
        "quantile_probability",
        "Quantiles .1 to .9 of each response: data (dots) and model (rings)",
        Axis("Probability of the response", span=(0, 1)),
        Axis(*_TIME),
        tuple(layers),
    )


def _along(
    shown: Predictions, study: Study, y: Floats, name: str, title: str, axis: Axis
) -> Figure:
    """`y` is [group, label, data or model]."""
    x, layers = study.groups.x[shown.groups], []
    for at, label in enumerate(study.labels):
        colour = 1 - at if study.coding.accuracy else at
        layers += [
            layer("dashes", f"{label}, fitted", x, y[:, at, MODEL], colour, legend=False),
            layer("points", label, x, y[:, at, DATA], colour),
        ]
    return Figure(name, f"{title}: data (dots) and model", study.groups.axis, axis, tuple(layers))
