"""How the diffusion simulator and analysis correspond, for studies and for simulating a fit."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chronofit.analyses.diffusion.explorer import Simulation
from chronofit.analyses.diffusion.settings import DiffusionSettings
from chronofit.models.diffusion.density import NAMES
from chronofit.planning.simulation import Adopter, Bridge, usual_deadline
from chronofit.trials.table import Trials


def _truth(settings: Simulation, frame: pd.DataFrame) -> dict[str, ArrayLike]:
    found = {
        name: np.resize(row, len(frame)) for name, row in zip(NAMES, settings.values, strict=True)
    }
    return {**found, "guesses": settings.fast, "lapses": settings.slow}


def _adopt(trials: Trials, settings: DiffusionSettings) -> Adopter:
    deadline = settings.deadline or usual_deadline(trials)

    def adopt(values: dict[str, float]) -> dict[str, object]:
        for name in {"a", "v", "sv"} & values.keys():
            values[name] /= float(settings.scale)
        for name in ("z", "sz"):
            values.pop(name, None)
        stray, gamma = 1 - values.pop("pi", 1), np.nan_to_num(values.pop("gamma", 0))
        fast, slow = values.pop("guesses", stray * gamma), values.pop("lapses", stray * (1 - gamma))
        return {"deadline": deadline, "fast": fast, "slow": slow}

    return adopt


BRIDGES = {
    "diffusion": Bridge(
        "diffusion", _truth, conventions=("scale", "upper"), adopt=_adopt, sources=("diffusion",)
    )
}
