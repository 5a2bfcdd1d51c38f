"""The analyses of data and the simulators, in the order in which the window offers them.

All are imported by name, since the standalone build holds only the modules that it sees imported.
"""

from chronofit.analyses.choice_rt.entries import Entry, entries, model_entries
from chronofit.analyses.conflict import ConflictAnalysis
from chronofit.analyses.describe.analysis import DESCRIBE
from chronofit.analyses.diffusion.fit import DiffusionAnalysis
from chronofit.analyses.effects import analysis as effects
from chronofit.analyses.evidence import entries as evidence
from chronofit.analyses.lca import entries as lca
from chronofit.analyses.stopping import entries as stopping
from chronofit.analyses.tools.between import BETWEEN
from chronofit.analyses.tools.comparison import COMPARE
from chronofit.analyses.tools.contrasts import WALD
from chronofit.analyses.tools.nesting import LIKELIHOOD_RATIO
from chronofit.analyses.tools.reliability import RELIABILITY
from chronofit.analyses.tools.which_parameter import WHICH_PARAMETER
from chronofit.analysis import Analysis, Simulator
from chronofit.models.lba import LBA
from chronofit.models.racing_diffusion import RacingDiffusion

DESCRIPTION, COMPARISON, EFFECTS = "Descriptive statistics", "Model comparison", "Effects"

_ENTRIES: list[str | Entry] = [
    "Stop-signal tasks",
    *stopping.ANALYSES,
    *stopping.SIMULATORS,
    COMPARISON,
    COMPARE,
    WHICH_PARAMETER,
    LIKELIHOOD_RATIO,
    EFFECTS,
    effects.EFFECTS,
    BETWEEN,
    WALD,
    "Reliability",
    RELIABILITY,
    "Choices and response times",
    *entries(DiffusionAnalysis(), "Two-choice decisions"),
    *entries(ConflictAnalysis(), "Flanker task"),
    *model_entries(LBA(), "lba.md", "Ballistic decisions"),
    *model_entries(RacingDiffusion(), "racing-diffusion.md"),
    "Evidence and confidence",
    *evidence.ANALYSES,
    *evidence.SIMULATORS,
    "Competing accumulators",
    *lca.ANALYSES,
    *lca.SIMULATORS,
    DESCRIPTION,
    DESCRIBE,
]
"""A heading names the kind of task, or of question, of the entries after it."""


def _kinds() -> dict[str, str]:
    kinds, heading = {}, ""
    for item in _ENTRIES:
        if isinstance(item, str):
            heading = item
        elif isinstance(item, Analysis):
            kinds[item.name] = heading
    return kinds


KINDS = _kinds()
"""Each analysis's heading, by its name."""
ANALYSES = {item.name: item for item in _ENTRIES if isinstance(item, Analysis)}
SIMULATORS = {item.name: item for item in _ENTRIES if isinstance(item, Simulator)}
