"""What the diffusion family adds to the catalogue."""

from typing import Any

import numpy as np

from chronofit.analyses.diffusion import methods
from chronofit.analyses.diffusion.explorer import (
    Exploration,
    Simulation,
    explore,
    preview,
    simulate,
)
from chronofit.analyses.diffusion.fit import fit_diffusion, unmet
from chronofit.analyses.diffusion.settings import DiffusionSettings
from chronofit.analyses.diffusion.shrinkage import study_rule
from chronofit.analyses.tools.contrasts import WALD
from chronofit.analyses.tools.nesting import LIKELIHOOD_RATIO
from chronofit.analysis import Analysis, Simulator
from chronofit.models.diffusion.density import predict
from chronofit.models.diffusion.simulate import draw


def _warm() -> None:
    predict(Simulation().values, 0.5, 0, True)
    draw(Simulation().values, np.random.default_rng(0))


ANALYSES: list[Analysis[Any, Any]] = [
    Analysis(
        "diffusion",
        "Diffusion model",
        "Splits two-choice times and responses into drift, caution, bias and non-decision time.",
        DiffusionSettings,
        fit_diffusion,
        unmet=unmet,
        shared=study_rule,
        warm=_warm,
        about=methods.DIFFUSION,
    ),
    WALD,
    LIKELIHOOD_RATIO,
    Analysis(
        "diffusion-explorer",
        "Explore the diffusion model",
        "Move the parameters, and watch the predicted distributions and sample paths.",
        Exploration,
        explore,
        takes="nothing",
        preview=preview,
        about=methods.EXPLORER,
    ),
]
SIMULATORS: list[Simulator[Any]] = [
    Simulator(
        "diffusion",
        "Diffusion model",
        Simulation,
        simulate,
        trials=1000,
        participants=12,
        example="Two-choice decisions",
    )
]
