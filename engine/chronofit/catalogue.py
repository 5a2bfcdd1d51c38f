"""Every analysis and simulator, in the order in which the window offers them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from chronofit.analyses.diffusion import entries as diffusion
from chronofit.analyses.diffusion.planning import BRIDGES as DIFFUSION_BRIDGES
from chronofit.analyses.evidence import entries as evidence
from chronofit.analyses.evidence.planning import BRIDGES as EVIDENCE_BRIDGES
from chronofit.analyses.lca import entries as lca
from chronofit.analyses.lca.planning import BRIDGES as LCA_BRIDGES
from chronofit.analyses.stopping import entries as stopping
from chronofit.analyses.stopping.planning import BRIDGES as STOPPING_BRIDGES
from chronofit.analyses.tools.between import BETWEEN
from chronofit.analyses.tools.comparison import COMPARE
from chronofit.analyses.tools.reliability import RELIABILITY
from chronofit.analysis import Analysis, Simulator
from chronofit.core.errors import Refusal
from chronofit.planning import entries as studies
from chronofit.planning.simulation import Bridge

T = TypeVar("T")


class Family(NamedTuple):
    analyses: Sequence[Analysis[Any, Any]]
    simulators: Sequence[Simulator[Any]] = ()
    bridges: Mapping[str, Bridge] = {}
    """One for each simulator, by its name."""


# Imported by name, since the standalone build holds only the modules that it sees imported.
_FAMILIES = [
    Family(stopping.ANALYSES, stopping.SIMULATORS, STOPPING_BRIDGES),
    Family([COMPARE, BETWEEN, RELIABILITY]),
    Family(diffusion.ANALYSES, diffusion.SIMULATORS, DIFFUSION_BRIDGES),
    Family(evidence.ANALYSES, evidence.SIMULATORS, EVIDENCE_BRIDGES),
    Family(lca.ANALYSES, lca.SIMULATORS, LCA_BRIDGES),
    Family(studies.ANALYSES),
]

ANALYSES = {item.name: item for family in _FAMILIES for item in family.analyses}
SIMULATORS = {item.name: item for family in _FAMILIES for item in family.simulators}
BRIDGES = {name: item for family in _FAMILIES for name, item in family.bridges.items()}


def find(name: str, among: Mapping[str, T]) -> T:
    if name not in among:
        raise Refusal(f"There is no '{name}'. Choose from {', '.join(among)}.")
    return among[name]
