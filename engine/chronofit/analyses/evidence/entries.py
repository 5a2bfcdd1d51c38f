"""What the evidence family adds to the catalogue."""

from typing import Any

from chronofit.analyses.evidence import meta_d, methods
from chronofit.analyses.evidence.fit import BOTH_STAGES, Choices, TwoStages
from chronofit.analyses.evidence.linearity import check_linearity, preview
from chronofit.analyses.fit.entry import entry
from chronofit.analysis import Analysis, Simulator
from chronofit.models.evidence.meta_d import MetaD
from chronofit.models.evidence.psychometric import TYPE_1
from chronofit.models.evidence.simulators import (
    DETECTING,
    Bending,
    Choosing,
    Rating,
    simulate,
    simulate_detection,
    with_values,
)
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
    entry(
        "meta-d",
        "Meta-d'",
        "How well confidence tells correct choices from errors: meta-d', M-ratio and the ROC.",
        meta_d.MetaSettings,
        MetaD.parameters,
        meta_d.MetaFit,
        unmet=lambda trials: unmet(trials) or trials.lacking("confidence"),
        about=methods.META_D,
        finds=columns_found,
    ),
    Analysis(
        "meta-d-explorer",
        "Explore meta-d'",
        "Move d' and the M-ratio, and watch the ratings and the type 2 ROC.",
        meta_d.EXPLORATION,
        lambda _, settings, monitor: monitor.publish(meta_d.explored(settings)),
        takes="nothing",
        preview=lambda _, settings, __: meta_d.explored(settings),
        about=methods.META_D_EXPLORER,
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
        "meta-d",
        "Meta-d'",
        DETECTING,
        simulate_detection,
        trials=400,
        participants=12,
        stands_for={"meta-d": ()},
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
