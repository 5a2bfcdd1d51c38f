"""A hierarchical fit, from the participants' likelihoods to draws that have converged."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.core.words import count, listed
from chronofit.inference.hierarchy.chain import Sampler
from chronofit.inference.hierarchy.joint import Joint
from chronofit.inference.hierarchy.options import Estimation
from chronofit.inference.hierarchy.posterior import MOST_ITERATIONS, Posterior, sample
from chronofit.inference.hierarchy.space import Space
from chronofit.inference.hierarchy.warmup import modes, warm_up
from chronofit.inference.left_out import far_out_people
from chronofit.inference.likelihood import Likelihood
from chronofit.results import Estimate
from chronofit.trials.table import Trials

FEWEST_PEOPLE = 3
SWEEPS, ITERATION_SECONDS = 5, 1e-4
"""An iteration's calls of the likelihood, and about how long it spends in Python beside them."""
SIMULATED = (
    "A hierarchical fit needs a likelihood that is a fixed function of the parameters, and this "
    "model's is estimated by simulation. Fit each participant alone, or choose a model that is "
    "not simulated."
)


@dataclass(frozen=True, eq=False)
class Hierarchy:
    joint: Joint

    @classmethod
    def of(
        cls, likelihoods: Mapping[str, Likelihood], study: Trials, settings: Estimation
    ) -> "Hierarchy":
        if any(item.noisy for item in likelihoods.values()):
            raise Refusal(SIMULATED)
        if len(likelihoods) < FEWEST_PEOPLE:
            raise Refusal(
                f"A hierarchical fit needs {FEWEST_PEOPLE} or more participants, and these data "
                f"have {count(len(likelihoods), 'that can be fitted', 'that can be fitted')}."
            )
        if not all(item.kind for item in likelihoods.values()):
            raise Refusal("A hierarchical fit needs a likelihood, which this method does not have.")
        layouts = {name: item.layout for name, item in likelihoods.items()}
        correlated = settings.covariance == "full"
        space = Space(layouts, study, settings.priors.numbers, correlated=correlated)
        return cls(Joint(space, list(likelihoods.values())))

    @cached_property
    def alone(self) -> Floats:
        """Everyone's mode under the wide prior of the group's mean, [coefficient, participant]."""
        space, joint = self.joint.space, self.joint
        sd = np.array([space.priors[owner.name].sd for owner in space.owners])
        centre, unit = space.centre[:, None], space.group.between
        theta = modes(joint.log_likelihood, joint.starts(), centre, sd, unit)[0]
        if (impossible := ~np.isfinite(joint.log_likelihood(theta))).any():
            names = listed(np.array(space.people)[impossible])
            raise Refusal(f"No values within the model's limits were found for {names}.")
        return theta

    def far_out(self) -> list[str]:
        """Those who would distort the group's normal distribution, by the rule of every fit."""
        space = self.joint.space
        return far_out_people(
            {
                name: [
                    Estimate("", item.parameter.name, x, item.condition, unit=item.parameter.unit)
                    for item, x in zip(space.layout.quantities, values, strict=True)
                ]
                for name, values in zip(
                    space.people, self.joint.quantities(self.alone).T, strict=True
                )
            }
        )

    def sample(
        self,
        monitor: Monitor,
        show: Callable[[Posterior], None] = lambda _: None,
        enough: Callable[[Posterior], bool] = lambda posterior: bool(posterior.passed.all()),
    ) -> tuple[Sampler, Posterior]:
        """Until there are `enough` draws, or no more are allowed. `show` is given earlier ones."""
        joint, group = self.joint, self.joint.space.group
        centre = np.median(self.alone, axis=1, keepdims=True)
        sd = np.maximum(2 * group.between, self.alone.std(axis=1))
        mode, stand_in = modes(joint.log_likelihood, [self.alone], centre, sd, group.between)
        sampler, ends = warm_up(
            group,
            joint.space.curves,
            joint.log_likelihood,
            mode,
            stand_in,
            monitor.part(0.2),
            show,
            ITERATION_SECONDS + SWEEPS * joint.python_seconds,
        )
        reported = 0.0
        for posterior in sample(sampler, joint.space.curves, ends, monitor):
            if enough(posterior) or posterior.iterations >= MOST_ITERATIONS:
                break
            progress = max(posterior.progress, reported)
            monitor.on_advance(0.8 * monitor.weight * (progress - reported))
            reported = progress
            show(posterior)
        monitor.on_advance(0.8 * monitor.weight * (1 - reported))
        return sampler, posterior
