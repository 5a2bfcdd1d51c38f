"""Every analysis and simulator, in the order in which the window offers them."""

from collections.abc import Mapping
from typing import Any, TypeVar

from chronofit.analysis import Analysis, Simulator
from chronofit.diffusion import analyses as diffusion
from chronofit.diffusion.planning import BRIDGES as DIFFUSION_BRIDGES
from chronofit.errors import Refusal
from chronofit.evidence import analyses as evidence
from chronofit.evidence.planning import BRIDGES as EVIDENCE_BRIDGES
from chronofit.fitting.between import BETWEEN
from chronofit.fitting.comparison import COMPARE
from chronofit.fitting.reliability import RELIABILITY
from chronofit.lca import analyses as lca
from chronofit.lca.planning import BRIDGES as LCA_BRIDGES
from chronofit.stopping import analyses as stopping
from chronofit.stopping.planning import BRIDGES as STOPPING_BRIDGES
from chronofit.studies import analyses as studies

T = TypeVar("T")

_ANALYSES: list[Analysis[Any, Any]] = [
    *stopping.ANALYSES,
    COMPARE,
    BETWEEN,
    RELIABILITY,
    *diffusion.ANALYSES,
    *evidence.ANALYSES,
    *lca.ANALYSES,
    *studies.ANALYSES,
]
_SIMULATORS: list[Simulator[Any]] = [
    *stopping.SIMULATORS,
    *diffusion.SIMULATORS,
    *evidence.SIMULATORS,
    *lca.SIMULATORS,
]

ANALYSES = {item.name: item for item in _ANALYSES}
SIMULATORS = {item.name: item for item in _SIMULATORS}
BRIDGES = STOPPING_BRIDGES | DIFFUSION_BRIDGES | LCA_BRIDGES | EVIDENCE_BRIDGES
"""By the simulator's name."""


def find(name: str, among: Mapping[str, T]) -> T:
    if name not in among:
        raise Refusal(f"There is no '{name}'. Choose from {', '.join(among)}.")
    return among[name]
