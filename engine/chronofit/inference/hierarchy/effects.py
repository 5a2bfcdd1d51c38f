"""Effects in a hierarchical fit: their draws, and their Bayes factors.

An effect d is linear in the weights. Given the people and W it is normal, N(m, v), so its posterior
density is the mean of those normals over the draws. Divided by its prior, N(0, s^2), that is a
likelihood L(d). The Bayes factor of effects N(0, t^2) against none is (Dickey, 1971)

    BF10 = integral of L(d) N(d; 0, t^2) / L(0)
         = mean of [N(0; m / (1 - v / s^2), u + t^2) N(0; m, v) / N(0; m / (1 - v / s^2), u)]
           / mean of N(0; m, v),      with u = v / (1 - v / s^2).

So effects are estimated under the wide prior s, which hardly shrinks them, and tested under t.

An interaction depends on the scale: equal differences between unequal values are unequal ratios. So
it is a difference of differences in the parameter's own unit, whatever the link. For its Bayes
factor, its posterior is taken as one normal, and divided by the slope of the inverse link.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats
from chronofit.designs.contrasts import Effect, effects_of
from chronofit.inference.hierarchy.joint import Joint
from chronofit.inference.hierarchy.posterior import Posterior
from chronofit.inference.hierarchy.space import Space

WIDTHS = 1.0, 0.5, 2.0
"""Bayes factors are given at these multiples of the prior's width."""
MOST_EFFECTS = 100


@dataclass(frozen=True, eq=False)
class EstimatedEffect:
    effect: Effect
    draws: Floats
    """[chain, draw], in the parameter's unit."""
    bayes_factors: Floats
    """BF10 at each of `WIDTHS`."""


def _conditionals(space: Space, posterior: Posterior) -> tuple[Floats, Floats]:
    """The weights' mean and covariance given the rest of each draw, with all chains in a row."""
    group, size = space.group, space.layout.k
    W, x = posterior.W.reshape(-1, size, size), group.predictor
    sums = posterior.theta.reshape(len(W), size, -1) @ x.T
    of_weight = np.eye(len(space.weights))[group.weight]
    by_entry = W[:, group.coefficient][:, :, group.coefficient] * (x @ x.T)
    covariance = np.linalg.inv(of_weight.T @ by_entry @ of_weight + np.diag(group.precision))
    shift = np.einsum("dek,dke->de", W[:, group.coefficient], sums) @ of_weight
    mean = covariance @ (shift + group.precision * group.centre)[..., None]
    return mean[..., 0], covariance.astype(float)


def _bayes_factors(mean: Floats, variance: Floats, prior_variance: float, width: float) -> Floats:
    kept = np.maximum(1 - variance / prior_variance, 1e-9)
    centre, spread = mean / kept, variance / kept
    at_zero = -(mean**2 / variance + np.log(variance)) / 2
    tested = (width * np.array(WIDTHS)[:, None]) ** 2
    ratio = centre**2 * tested / (spread * (spread + tested)) - np.log1p(tested / spread)
    logs = special.logsumexp(at_zero + ratio / 2, axis=1) - special.logsumexp(at_zero)
    return np.asarray(np.exp(np.minimum(logs, 690)))


def _interaction(
    joint: Joint, effect: Effect, cells: Floats, signs: Floats, weights: Floats
) -> Floats:
    """Its draws in the parameter's unit. `cells`, [cell, coefficient], count by their `signs`."""
    total = np.zeros(weights.shape[1])
    for sides in product((1, -1), repeat=len(effect.between)):
        codes = {
            variable: item.middle + side * item.difference / 2
            for (variable, item), side in zip(effect.between.items(), sides, strict=True)
        }
        theta = joint.space.means(codes) @ weights
        for cell, sign in zip(cells[signs != 0], signs[signs != 0], strict=True):
            total += np.prod(sides) * sign * joint.at_level(theta, effect.parameter, cell @ theta)
    return total


def estimated_effects(joint: Joint, posterior: Posterior) -> list[EstimatedEffect]:
    space, layout = joint.space, joint.space.layout
    effects = [
        effect
        for name in space.free
        if name in layout.designs
        for effect in effects_of(
            name, layout.designs[name], layout.matrices[name], space.predictors
        )
    ][:MOST_EFFECTS]
    if not effects:
        return []
    weights = posterior.weights.reshape(-1, len(space.weights)).T
    means, covariances = _conditionals(space, posterior)
    estimated = []
    for effect in effects:
        name, within, span = effect.parameter, effect.within, effect.span
        cells = space.rows(name)
        if (signs := within.cells) is None:
            slope = np.eye(layout.k)[space.places(name)[within.coefficient]]
            signs, span = np.array([1.0, -1.0]), span * space.coded[name].span[within.coefficient]
            cells = cells.mean(axis=0) + np.outer(signs / 2, slope)
        contrast, middle = signs @ cells, np.abs(signs) @ cells / np.abs(signs).sum()
        differences = {variable: item.difference for variable, item in effect.between.items()}
        exactly = [weight.columns.keys() == differences.keys() for weight in space.weights]
        row = contrast @ space.means(differences) * exactly
        if np.abs(row).max() < 1e-9:  # The design holds this difference at zero.
            continue
        draws, mean, variance = row @ weights, means @ row, covariances @ row @ row
        if space.priors[name].link != "identity":
            theta = space.means({x: item.middle for x, item in effect.between.items()}) @ weights
            above, below = (
                joint.at_level(theta, name, middle @ theta + side * draws) for side in (0.5, -0.5)
            )
            if len(within.variables) + len(effect.between) > 1:
                steepness = np.median((above - below) / draws)
                draws = _interaction(joint, effect, cells, signs, weights)
                mean = (draws / steepness).mean(keepdims=True)
                variance = (draws / steepness).var(keepdims=True)
            else:
                draws = above - below
        prior_variance = float(row**2 @ (1 / space.group.precision))
        factors = _bayes_factors(mean, variance, prior_variance, space.priors[name].effect)
        by_chain = draws.reshape(posterior.weights.shape[:2]) / span
        estimated.append(EstimatedEffect(effect, by_chain, factors))
    return estimated
