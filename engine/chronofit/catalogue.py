"""Every analysis and simulator, in the order in which the window offers them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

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
from chronofit.simulation import Bridge
from chronofit.stopping import analyses as stopping
from chronofit.stopping.planning import BRIDGES as STOPPING_BRIDGES
from chronofit.studies import analyses as studies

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
