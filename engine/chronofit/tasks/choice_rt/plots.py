"""The data against the model: defective CDFs and the quantile-probability plot."""

import numpy as np

from chronofit.core.figures import Axis, Figure, Layer, layer
from chronofit.tasks.choice_rt.predictions import DATA, MODEL, SHARES, Predictions
from chronofit.tasks.choice_rt.task import Study

_DOTS = np.searchsorted(SHARES, np.arange(0.05, 1, 0.1) - 1e-9)
_FIVE = np.searchsorted(SHARES, np.arange(0.1, 1, 0.2) - 1e-9)
_TIME = "Response time", "ms"


def figures(found: Predictions, study: Study) -> tuple[Figure, ...]:
    cdfs = (_cdf(found, study, side) for side in (1, 0))
    return (*cdfs, _quantile_probability(found, study))


def _cdf(found: Predictions, study: Study, side: int) -> Figure:
    layers: list[Layer] = []
    for index, name in enumerate(found.conditions):
        times, chance = 1000 * found.quantiles[index, side], found.chance[index, side]
        colour, seen = study.colours.get(name, 0), int(found.trials[index, side])
        dots = _DOTS
        if seen < len(_DOTS):
            dots = np.searchsorted(SHARES, (np.arange(seen) + 0.5) / max(seen, 1) - 1e-9)
        model = ", ".join(filter(None, [study.sides[side], name, "fitted"]))
        layers += [
            layer("dashes", model, times[MODEL], SHARES * chance[MODEL], colour, legend=False),
            layer("points", name or "Data", times[DATA, dots], SHARES[dots] * chance[DATA], colour),
        ]
    # Both boundaries share one range of times, which a rare response's tail does not stretch.
    common = found.quantiles[found.trials >= min(len(_DOTS), found.trials.max())]
    span = (
        950 * np.nanmin(common[:, DATA, _DOTS[0]]) * 0.9,
        1100 * np.nanmax(common[:, DATA, _DOTS[-1]]),
    )
    return Figure(
        f"cdf_{'upper' if side else 'lower'}",
        f"{study.sides[side]}: data (dots) and model",
        Axis(*_TIME, span=span),
        Axis("Cumulative probability"),
        tuple(layers),
    )


def _quantile_probability(found: Predictions, study: Study) -> Figure:
    times = 1000 * found.quantiles[..., _FIVE]
    # With under five trials, only the median means anything.
    times[found.trials < len(_FIVE)] *= [np.nan, np.nan, 1, np.nan, np.nan]
    times[found.trials == 0] = np.nan
    chance = np.broadcast_to(found.chance[..., None], times.shape)
    layers = []
    only_drift = not any(design.variables for name, design in study.designs.items() if name != "v")
    if only_drift and (study.accuracy or len(found.conditions) == 1):
        # Only then do the predictions lie on one function of probability.
        order = np.argsort(found.chance[..., MODEL].ravel())
        x, y = (
            np.pad(
                part[:, :, MODEL].reshape(-1, len(_FIVE))[order],
                ((0, 1), (0, 0)),
                constant_values=np.nan,
            )
            for part in (chance, times)
        )
        layers.append(layer("line", "Model", x.T.ravel(), y.T.ravel(), "faint", legend=False))
    for index, name in enumerate(found.conditions):
        colour = study.colours.get(name, 0)
        x, y = (part[index].swapaxes(0, 1).reshape(2, -1) for part in (chance, times))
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
