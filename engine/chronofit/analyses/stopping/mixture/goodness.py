"""The test of whether a model fits, by a parametric bootstrap of each participant."""

from dataclasses import dataclass

import numpy as np

from chronofit.core.arrays import Floats
from chronofit.core.words import capitalised, p_value
from chronofit.inference.resampling import FEWEST_PEOPLE, simulated_p
from chronofit.inference.statistics import LEVEL
from chronofit.models.mixture.settings import NAMES
from chronofit.results import Finding, Test

TEST = "goodness-of-fit"


@dataclass(frozen=True, eq=False)
class Goodness:
    """Each participant's misfit, and its values in studies simulated from their own fit."""

    observed: Floats
    simulated: Floats
    """[participant, resample]"""

    def test(self, model: str) -> tuple[Test, Finding]:
        """A group's test adds up its people's, so that differences between them are no misfit.

        The one who is fitted worst is set aside, so that no single person rejects a model.
        """
        people = len(self.observed)
        counted = np.ones(people, dtype=bool)
        if people >= FEWEST_PEOPLE:
            counted[np.argmax(self.observed - np.nanmean(self.simulated, axis=1))] = False
        total = float(self.observed[counted].sum())
        p = simulated_p(total, self.simulated[counted].sum(axis=0))
        detail = f"Parametric bootstrap, {p_value(p)}."
        if people > 1:
            pairs = zip(self.observed, self.simulated, strict=True)
            rejected = sum(simulated_p(*pair) < LEVEL for pair in pairs)
            detail += (
                f" It is rejected for {rejected} of {people} participants"
                f" ({LEVEL * people:.1f} would be by chance)."
            )
        finding = Finding(f"No misfit of {NAMES[model]} was detected.", detail)
        if p < LEVEL:
            finding = Finding(f"{capitalised(NAMES[model])} fits badly.", detail, "doubt")
        return Test(TEST, finding.headline, model, total, p=p), finding
