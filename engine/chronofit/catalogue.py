"""Every analysis and simulator, in the order in which the window offers them."""

from collections.abc import Mapping
from typing import Any, TypeVar

from chronofit.analysis import Analysis, Simulator
from chronofit.diffusion import analyses as diffusion
from chronofit.errors import Refusal
from chronofit.evidence import analyses as evidence
from chronofit.fitting.between import BETWEEN
from chronofit.fitting.comparison import COMPARE
from chronofit.fitting.reliability import RELIABILITY
from chronofit.lca import analyses as lca
from chronofit.stopping import analyses as stopping

T = TypeVar("T")

_ANALYSES: list[Analysis[Any, Any]] = [
    *stopping.ANALYSES,
    COMPARE,
    BETWEEN,
    RELIABILITY,
    *diffusion.ANALYSES,
    *lca.ANALYSES,
    *evidence.ANALYSES,
]
_SIMULATORS: list[Simulator[Any]] = [
    *stopping.SIMULATORS,
    *diffusion.SIMULATORS,
    *lca.SIMULATORS,
    *evidence.SIMULATORS,
]

ANALYSES = {item.name: item for item in _ANALYSES}
SIMULATORS = {item.name: item for item in _SIMULATORS}


def find(name: str, among: Mapping[str, T]) -> T:
    if name not in among:
        raise Refusal(f"There is no '{name}'. Choose from {', '.join(among)}.")
    return among[name]
