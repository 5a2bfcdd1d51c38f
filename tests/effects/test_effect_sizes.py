import numpy as np
import pytest
from scipy import stats

from chronofit.analyses.effects.anova import standardised
from chronofit.inference.statistics import Mean


@pytest.mark.parametrize("df", [1, 1.4, 2, 4, 30])
def test_a_huge_effect_has_the_interval_of_its_sd(df):
    """The error of the mean is then negligible, which leaves the chi distribution of the SD."""
    for t in np.geomspace(60, 310, 12):
        d, *ends = standardised(Mean(t, 1.0, df), 2.0)
        exact = d * np.sqrt(stats.chi2.ppf([0.025, 0.975], df) / df)
        assert ends == pytest.approx(exact, abs=0.02 * d)
