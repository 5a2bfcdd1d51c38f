"""The settings of the mixture analysis."""

from dataclasses import dataclass
from typing import Any, Literal

from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.models.mixture.models import MODELS
from chronofit.settings import setting
from chronofit.tasks.stop_signal.study import IgnoreSettings

ModelName = Literal["mms", "qms", "constant", "pause", "minimum", "none"]
TITLES = {name: model.title for name, model in MODELS.items()}
NAMES = {name: model.noun for name, model in MODELS.items()}
PUBLISHED: tuple[ModelName, ...] = ("mms", "qms")
ONE_VALUE = Design()


def models_setting(default: tuple[ModelName, ...]) -> Any:
    return setting(
        default,
        "Models of ignore trials",
        "MMS is the mixture with shift and QMS the quantile mixture. The others are their rivals.",
        captions=TITLES,
    )


@dataclass(frozen=True)
class MixtureSettings(IgnoreSettings):
    method: Literal["likelihood", "moments"] = setting(
        "likelihood", "Estimator", "Moments is the published method; likelihood is more precise."
    )
    models: tuple[ModelName, ...] = models_setting(PUBLISHED)
    alpha: Design = setting(
        ONE_VALUE,
        "Alpha",
        "The time that MMS adds to the delay, in ms: free, held at a number, or varying with a "
        "condition such as how hard the signals are to tell apart.",
        unit="ms",
        folded=True,
    )
    lowest_alpha: float = setting(
        0.0,
        "Lowest alpha",
        "Jahansa et al. take alpha to be 0 or more. Enter -500, say, to lift that bound.",
        low=-10_000,
        high=0,
        unit="ms",
        folded=True,
    )
    pi: Literal["auto", "free", "linear"] = setting(
        "auto",
        "Pi over delays",
        "Free at each delay, or linear in the delay on the logit scale. Automatic is free for "
        "fixed delays and linear for a staircase. Moments always leaves it free.",
        captions={"auto": "automatic"},
        folded=True,
    )

    @property
    def fitted_models(self) -> list[str]:
        """Those chosen that the estimator can fit, in the order of their pages."""
        possible = PUBLISHED if self.method == "moments" else TITLES
        return [name for name in possible if name in self.models]

    @property
    def fewer_resamples(self) -> int:
        """For the models that are behind the first two."""
        return min(self.resamples, max(100, self.resamples // 10))

    def __post_init__(self) -> None:
        if not self.fitted_models:
            raise Refusal(
                "Only MMS and QMS can be fitted by moments. Use likelihood for the others."
            )
        if self.method == "moments" and self.alpha.variables:
            raise Refusal("Alpha can vary with a condition only when the estimator is likelihood.")
