"""What the draws of a hierarchical fit say about the group and about each participant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, product

import numpy as np

from chronofit.core.arrays import Floats, Mask
from chronofit.designs.between import between_variables
from chronofit.designs.layout import Quantity
from chronofit.inference.fitted import BORROWED, FIXED
from chronofit.inference.hierarchy.effects import EstimatedEffect, estimated_effects
from chronofit.inference.hierarchy.joint import Joint
from chronofit.inference.hierarchy.posterior import Posterior
from chronofit.inference.statistics import LEVEL
from chronofit.results import Estimate

UNCONVERGED = "the sampling has not converged"
LIKE_PRIOR = "hardly narrower than its prior"
MEDIAN = "the group's median, from a hierarchical fit"
MEAN = "the group's mean, from a hierarchical fit"
SHRUNKEN = "drawn towards the group by a hierarchical fit, so not for tests across people"
NARROWER = 0.7
"""A posterior is like its prior if it is wider than this share of it."""
HALF_T_RANGE, HALF_T_LOG_SD = 1.239, 1.283
"""The interquartile range of a standard half-t(2), and the SD of its logarithm."""
PERSON_RHAT = 1.1
FEW_DRAWS = 1000
MOST_GROUPS = 12


def described(draws: Floats) -> Floats:
    """[mean or SD or lower or upper end, ...], over the last axis."""
    ends = np.quantile(draws, [LEVEL / 2, 1 - LEVEL / 2], axis=-1)
    return np.array([draws.mean(axis=-1), draws.std(axis=-1), *ends])


def in_group(condition: str, group: str) -> str:
    return ", ".join(filter(None, [condition, group]))


@dataclass(frozen=True, eq=False)
class GroupValue:
    quantity: Quantity
    condition: str
    """With the group, if the value is that of one."""
    draws: Floats
    """All chains in a row."""


@dataclass(frozen=True, eq=False)
class Summary:
    joint: Joint
    posterior: Posterior

    @property
    def model(self) -> str:
        return self.joint.likelihoods[0].name

    @cached_property
    def _weights(self) -> Floats:
        return np.vstack(list(self.posterior.weights)).T

    @cached_property
    def names(self) -> list[str]:
        """Of each weight and then each SD, as the diagnostics have them."""
        space = self.joint.space
        return [*(item.name for item in space.weights), *(f"sd:{name}" for name in space.names)]

    @cached_property
    def sampled(self) -> Floats:
        """[each of `names`, chain, draw]"""
        return np.moveaxis(np.dstack([self.posterior.weights, self.posterior.sd]), 2, 0)

    @cached_property
    def like_prior(self) -> Mask:
        """For each of `names`."""
        group, sd = self.joint.space.group, np.vstack(list(self.posterior.sd))
        low, high = np.quantile(sd, [0.25, 0.75], axis=0)
        wide = (high - low > NARROWER * HALF_T_RANGE * group.between) & (
            np.log(sd).std(axis=0) > NARROWER * HALF_T_LOG_SD
        )
        return np.concatenate([self._weights.std(axis=1) > NARROWER / group.precision**0.5, wide])

    def affected(self, doubtful: Mask, *, spreads: bool) -> list[str]:
        """The parameters that have a doubtful weight, or a doubtful SD."""
        space = self.joint.space
        if spreads:
            owners, doubtful = [it.name for it in space.owners], doubtful[len(space.weights) :]
        else:
            owners = [item.parameter for item in space.weights]
        return list(dict.fromkeys(name for name, it in zip(owners, doubtful, strict=False) if it))

    def flags(self, names: Sequence[str], *, spreads: bool = False) -> tuple[str, ...]:
        """Of a value that depends on these parameters."""
        doubts = {UNCONVERGED: ~self.posterior.passed, LIKE_PRIOR: self.like_prior}
        return tuple(
            flag
            for flag, doubtful in doubts.items()
            if {*names} & {*self.affected(doubtful, spreads=spreads)}
        )

    def _inputs(self, quantity: Quantity) -> list[str]:
        owners = self.joint.space.owners
        return [owners[j].name for j in np.flatnonzero(quantity.rows.any(axis=0))]

    def _groups(self, name: str) -> Iterator[tuple[str, Floats, Mask]]:
        """Each group in a parameter's design, its means, [coefficient, weight], and its members."""
        space, designs = self.joint.space, self.joint.space.layout.designs
        variables = between_variables(
            [designs[name]] if name in space.free.keys() & designs else []
        )
        factors = [it for variable in variables if (it := space.predictors[variable]).levels]
        groups = list(product(*(item.levels for item in factors)))
        for levels in groups if factors and len(groups) <= MOST_GROUPS else ():
            codes = {it.variable: it.levels[x] for it, x in zip(factors, levels, strict=True)}
            members = [(it.codes == codes[it.variable]).all(axis=1) for it in factors]
            yield ", ".join(levels), space.means(codes), np.all(members, axis=0)

    def groups_of(self, name: str) -> dict[str, str]:
        """Each participant's, if the parameter's design has groups."""
        people = self.joint.space.people
        return {it: group for group, _, its in self._groups(name) for it in compress(people, its)}

    @cached_property
    def values(self) -> list[GroupValue]:
        """Of the average person, and then of each group's."""
        joint, quantities = self.joint, self.joint.space.layout.quantities
        average = joint.quantities(joint.space.means({}) @ self._weights)
        values = []
        for name in dict.fromkeys(item.parameter.name for item in quantities):
            groups = [
                (group, joint.quantities(means @ self._weights))
                for group, means, _ in self._groups(name)
            ]
            for group, draws in [("", average), *groups]:
                values += [
                    GroupValue(item, in_group(item.condition, group), row)
                    for item, row in zip(quantities, draws, strict=True)
                    if item.parameter.name == name and not (group and item.fixed)
                ]
        return values

    def _estimate(self, quantity: Quantity, numbers: Floats, flags: Sequence[str]) -> Estimate:
        (mean, sd, lower, upper), parameter = numbers.tolist(), quantity.parameter
        held = Estimate(
            self.model, parameter.name, round(mean, 12), quantity.condition, unit=parameter.unit,
            flags=(FIXED,), coefficient=quantity.coefficient, shrunken=True,
        )  # fmt: skip
        if quantity.fixed:
            return held
        return replace(held, estimate=mean, se=sd, lower=lower, upper=upper, flags=(*flags,))

    @cached_property
    def group(self) -> list[Estimate]:
        estimates, priors = [], self.joint.space.priors
        for value in self.values:
            inputs = self._inputs(value.quantity)
            kind = MEAN if all(priors[name].link == "identity" for name in inputs) else MEDIAN
            flags = *self.flags(inputs), kind
            estimate = self._estimate(value.quantity, described(value.draws), flags)
            estimates.append(replace(estimate, condition=value.condition))
        return estimates

    @cached_property
    def spreads(self) -> list[Estimate]:
        """The SD of each value between people, in its own unit, from points one SD either side."""
        joint, chosen = self.joint, self.posterior.evenly(FEW_DRAWS)
        mean = joint.space.means({}) @ self.posterior.weights[chosen].T
        axes = np.linalg.cholesky(self.posterior.covariance[chosen]).T
        halves = [(joint.quantities(mean + it) - joint.quantities(mean - it)) / 2 for it in axes]
        numbers = described(np.linalg.norm(halves, axis=0)).T
        return [
            replace(
                self._estimate(item, row, self.flags(self._inputs(item), spreads=True)),
                parameter=f"{item.parameter.name}_sd",
            )
            for item, row in zip(joint.space.layout.quantities, numbers, strict=True)
            if not item.fixed
        ]

    @cached_property
    def correlations(self) -> dict[tuple[int, int], Floats]:
        """The draws, [chain, draw], for each pair of coefficients that may correlate."""
        block, sd = self.joint.space.group.block, self.posterior.sd
        return {
            (j, k): self.posterior.covariance[..., j, k] / (sd[..., j] * sd[..., k])
            for j, k in np.argwhere(np.triu(block[:, None] == block, 1)).tolist()
        }

    @cached_property
    def effects(self) -> list[EstimatedEffect]:
        return estimated_effects(self.joint, self.posterior)

    def theta(self, person: int, draws: int) -> Floats:
        """[coefficient, draw]"""
        return self.posterior.theta[..., person][self.posterior.evenly(draws)].T.astype(float)

    def person(self, person: int) -> list[Estimate]:
        """Posterior means, in the conditions that this participant has."""
        space, draws = self.joint.space, self.posterior.theta[..., person].astype(float)
        within = draws.var(axis=1).mean(axis=0)
        apart = 1 + draws.mean(axis=1).var(axis=0, ddof=1) / within > PERSON_RHAT**2
        borrowed = within > 0.8 * (self.posterior.sd**2).mean(axis=(0, 1))
        layout = self.joint.likelihoods[person].layout
        present = {item.name for item in layout.quantities}
        numbers = described(self.joint.quantities(self.theta(person, FEW_DRAWS))).T
        estimates = []
        for item, row in zip(space.layout.quantities, numbers, strict=True):
            inputs = item.rows.any(axis=0)
            doubts = {
                UNCONVERGED: apart[inputs].any() or UNCONVERGED in self.flags(self._inputs(item)),
                BORROWED: borrowed[inputs].all(),
            }
            flags = [flag for flag, raised in doubts.items() if raised]
            if item.name in present:
                estimates.append(self._estimate(item, row, [*flags, SHRUNKEN]))
        return estimates

    def columns(self) -> dict[str, Floats]:
        """Every group-level quantity, [chain, draw], for draws.csv."""
        names, shape = self.joint.space.names, self.posterior.weights.shape[:2]
        columns = {}
        for value in self.values:
            name, condition = value.quantity.parameter.name, value.condition
            if not value.quantity.fixed:
                columns[f"{name}[{condition}]" if condition else name] = value.draws.reshape(shape)
        columns |= {
            f"effect:{it.effect.parameter}[{it.effect.name}]": it.draws for it in self.effects
        }
        columns |= dict(zip(self.names, self.sampled, strict=True))
        columns |= {f"cor:{names[j]}:{names[k]}": r for (j, k), r in self.correlations.items()}
        return {name: draws.astype(np.float32) for name, draws in columns.items()}
