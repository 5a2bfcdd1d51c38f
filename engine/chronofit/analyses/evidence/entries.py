"""What the evidence family adds to the catalogue."""

from typing import Any

from chronofit.analyses.evidence import methods
from chronofit.analyses.evidence.fit import BOTH_STAGES, Choices, TwoStages
from chronofit.analyses.evidence.linearity import check_linearity, preview
from chronofit.analyses.fit.entry import entry
from chronofit.analysis import Analysis, Simulator
from chronofit.models.evidence.psychometric import TYPE_1
from chronofit.models.evidence.simulators import Bending, Choosing, Rating, simulate, with_values
from chronofit.tasks.evidence.settings import (
    ConfidenceSettings,
    LinearitySettings,
    PsychometricSettings,
)
from chronofit.tasks.evidence.study import columns_found, unmet

ANALYSES: list[Analysis[Any, Any]] = [
    Analysis(
        "linearity",
        "Linearity of evidence",
        "Tests whether evidence is in proportion to the stimulus, and makes it so.",
        LinearitySettings,
        check_linearity,
        unmet=unmet,
        preview=preview,
        about=methods.LINEARITY,
        finds=columns_found,
    ),
    entry(
        "psychometric",
        "Psychometric curve",
        "Fits sensory noise and bias to choices (ReMeta's type 1 model).",
        PsychometricSettings,
        TYPE_1,
        Choices.of,
        unmet=unmet,
        about=methods.PSYCHOMETRIC,
        finds=columns_found,
    ),
    entry(
        "confidence",
        "Confidence model",
        "Fits metacognitive noise and criteria to confidence (ReMeta's type 2 model).",
        ConfidenceSettings,
        BOTH_STAGES,
        TwoStages,
        unmet=lambda trials: unmet(trials) or trials.lacking("confidence"),
        about=methods.CONFIDENCE_MODEL,
        finds=columns_found,
    ),
]
SIMULATORS: list[Simulator[Any]] = [
    Simulator(
        "psychometric",
        "Psychometric curve",
        with_values(Choosing),
        simulate,
        trials=1000,
        stands_for={"psychometric": ()},
    ),
    Simulator(
        "confidence",
        "Confidence model",
        with_values(Rating),
        simulate,
        trials=1000,
        stands_for={"confidence": ()},
    ),
    Simulator(
        "linearity",
        "Nonlinear evidence",
        with_values(Bending),
        simulate,
        trials=820,
        participants=12,
        example="Stimulus strength and confidence",
    ),
]
