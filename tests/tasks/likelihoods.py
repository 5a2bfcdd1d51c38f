"""The likelihoods that the analyses of choices and times build, for tests and benchmarks."""

from dataclasses import replace

import numpy as np

from chronofit.analyses.choice_rt.fit import ChoiceRTAnalysis
from chronofit.analyses.conflict import ConflictAnalysis
from chronofit.analyses.diffusion.fit import DiffusionAnalysis
from chronofit.analyses.lca.free_fit import FreeAnalysis
from chronofit.catalogue import ANALYSES
from chronofit.models.lba import LBA
from chronofit.models.racing_diffusion import RacingDiffusion
from chronofit.settings import build

_ANALYSES = {
    "diffusion": DiffusionAnalysis(),
    "lca": FreeAnalysis(),
    "conflict": ConflictAnalysis(),
    "racing-diffusion": ChoiceRTAnalysis(RacingDiffusion(), ""),
    "lba": ChoiceRTAnalysis(LBA(), ""),
}


def task_of(name, trials, settings):
    return _ANALYSES[name].task(trials, build(ANALYSES[name].settings, settings))


def with_outcomes(likelihood, seconds, choice):
    """The same model and trials, with these times and outcomes."""
    observed = replace(likelihood.session.observed, seconds=seconds, choice=choice)
    session, contaminants = replace(likelihood.session, observed=observed), likelihood.contaminants
    return type(likelihood)(likelihood.model, session, likelihood.layout, type(contaminants))


def likelihood_of(name, trials, **settings):
    """With all the trials as one participant's."""
    return task_of(name, trials, settings).likelihood(np.arange(len(trials)))
