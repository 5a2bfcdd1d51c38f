"""The analyses of data and the simulators, in the order in which the window offers them.

All are imported by name, since the standalone build holds only the modules that it sees imported.
"""

from chronofit.analyses.choice_rt.entries import Entry, entries, model_entries
from chronofit.analyses.diffusion.fit import DiffusionAnalysis
from chronofit.analyses.evidence import entries as evidence
from chronofit.analyses.lca import entries as lca
from chronofit.analyses.stopping import entries as stopping
from chronofit.analyses.tools.between import BETWEEN
from chronofit.analyses.tools.comparison import COMPARE
from chronofit.analyses.tools.contrasts import WALD
from chronofit.analyses.tools.nesting import LIKELIHOOD_RATIO
from chronofit.analyses.tools.reliability import RELIABILITY
from chronofit.analysis import Analysis, Simulator
from chronofit.models.lba import LBA

_ENTRIES: list[Entry] = [
    *stopping.ANALYSES,
    *stopping.SIMULATORS,
    COMPARE,
    BETWEEN,
    RELIABILITY,
    WALD,
    LIKELIHOOD_RATIO,
    *entries(DiffusionAnalysis(), "Two-choice decisions"),
    *model_entries(LBA(), "lba.md", "Ballistic decisions"),
    *evidence.ANALYSES,
    *evidence.SIMULATORS,
    *lca.ANALYSES,
    *lca.SIMULATORS,
]

ANALYSES = {item.name: item for item in _ENTRIES if isinstance(item, Analysis)}
SIMULATORS = {item.name: item for item in _ENTRIES if isinstance(item, Simulator)}
