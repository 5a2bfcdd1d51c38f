"""What the diffusion family adds to the catalogue."""

from typing import Any

import numpy as np

from chronofit.analysis import Analysis, Simulator
from chronofit.diffusion import methods
from chronofit.diffusion.density import predict
from chronofit.diffusion.explorer import Exploration, Simulation, explore, preview, simulate
from chronofit.diffusion.fit import fit_diffusion, unmet
from chronofit.diffusion.settings import DiffusionSettings
from chronofit.diffusion.shrinkage import study_rule
from chronofit.diffusion.simulate import draw
from chronofit.fitting.contrasts import WALD
from chronofit.fitting.nesting import LIKELIHOOD_RATIO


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
