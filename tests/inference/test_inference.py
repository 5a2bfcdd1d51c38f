import numpy as np
import pandas as pd
import pytest
from scipy import stats

from chronofit.inference import statistics as inference
from chronofit.inference.resampling import bootstrap, percentile_interval

RANDOM = np.random.default_rng(0)
FIRST, SECOND = RANDOM.normal(1, 1, 12), RANDOM.normal(0, 3, 30)


@pytest.mark.parametrize("pooled", [True, False])
def test_t_tests_are_scipys(pooled):
    known = stats.ttest_ind(FIRST, SECOND, equal_var=pooled)
    found = inference.difference(FIRST, SECOND, pooled=pooled)
    assert (found.t, found.df, found.p) == pytest.approx((known.statistic, known.df, known.pvalue))
    assert found.interval == pytest.approx(tuple(known.confidence_interval()))


def test_bayes_factors_are_those_of_the_bayesfactor_package(shared):
    known = pd.read_csv(shared / "reference/stopping/t_test_bayes_factors.csv")
    found = [inference.t_test_log_bf10(row.t, row.n1, row.n2, row.r) for row in known.itertuples()]
    assert found == pytest.approx(known.lnbf10.to_numpy(), abs=1e-3, rel=1e-3)


def test_holm_by_hand():
    adjusted = inference.holm(np.array([0.04, np.nan, 0.01, 0.03]))
    assert adjusted == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_resampling_few_people_gives_about_the_t_interval():
    def mean(drawn):
        return FIRST[drawn[0]].mean(axis=1, keepdims=True)

    value, draws = bootstrap(mean, [12], 20_000, np.random.default_rng(1))
    known = inference.mean_of(FIRST)
    assert value[0] == pytest.approx(known.estimate)
    assert percentile_interval(draws[:, 0], 12) == pytest.approx(
        (known.se, *known.interval), abs=0.08
    )
