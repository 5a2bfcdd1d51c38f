"""How the simulated observers and the analyses correspond, for studies and for simulating a fit."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chronofit.core.errors import Refusal
from chronofit.designs.design import MOST_LISTED
from chronofit.models.evidence.psychometric import NAMES
from chronofit.models.evidence.simulators import Choosing, Rating
from chronofit.planning.simulation import Adopter, Bridge
from chronofit.tasks.evidence.settings import ConfidenceSettings, PsychometricSettings
from chronofit.tasks.evidence.study import Study
from chronofit.trials.table import Trials


def _truth(settings: Choosing, frame: pd.DataFrame) -> dict[str, ArrayLike]:
    strength = frame["stimulus"].abs().to_numpy() / max(settings.magnitudes)
    found: dict[str, ArrayLike] = {name: getattr(settings, name) for name in NAMES}
    found["evidence"] = strength**settings.exponent
    if isinstance(settings, Rating):
        found |= {"meta_noise": settings.meta_noise, "evidence_bias": settings.evidence_bias}
        found |= {f"criterion_{at}": it for at, it in enumerate(settings.criteria or (), 1)}
    return found


def _adopt(trials: Trials, settings: PsychometricSettings) -> Adopter:
    study = Study(trials, settings)
    if settings.linearize or settings.curve or study.names:
        raise Refusal("This fit is to linearized evidence. Simulate it at its own trials.")
    levels = np.unique(study.magnitude[study.used])
    continuous = len(levels) > MOST_LISTED
    design: dict[str, object] = {"link": settings.link, "continuous": continuous}
    design["magnitudes"] = tuple(levels[-1:] if continuous else levels)

    def adopt(values: dict[str, float]) -> dict[str, object]:
        if not isinstance(settings, ConfidenceSettings):
            return design
        criteria = [values.pop(name) for name in list(values) if name.startswith("criterion_")]
        return design | {"source": settings.source, "criteria": tuple(criteria) or None}

    return adopt


BRIDGES = {
    name: Bridge(
        name,
        _truth,
        inherited=("link", "source"),
        conventions=("stimulus", "upper", "difficulty", "linearize"),
        adopt=_adopt,
        sources=(name,),
    )
    for name in ("psychometric", "confidence")
} | {"linearity": Bridge("linearity", _truth, inherited=("link",))}
