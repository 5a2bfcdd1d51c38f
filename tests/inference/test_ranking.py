import numpy as np
import pytest
from scipy import stats

from chronofit.inference.left_out import far_out
from chronofit.inference.ranking import POOR_FIT, Ranking
from chronofit.inference.statistics import signed_rank_p
from chronofit.results import Fit


def verdict(gains, extra_parameters=0, flags=()):
    """`gains` are each participant's log-likelihood under a, above that under b."""
    people = [
        {"a": Fit("a", 500, 3 + extra_parameters, gain, flags), "b": Fit("b", 500, 3, 0.0)}
        for gain in gains
    ]
    ranking = Ranking(people, {"a": "a", "b": "b"})
    return [finding.headline for finding in (*ranking.verdict(), *ranking.rejection())]


def test_a_model_is_the_best_only_if_its_advantage_holds_across_people():
    assert verdict(np.linspace(1, 3, 10)) == ["a is the best of these models."]
    one_carries_it = verdict([200, *np.linspace(-2, -1, 9)])
    assert one_carries_it == ["a has the lowest AIC, but does not clearly beat b."]


def test_disagreeing_criteria_and_a_rejected_winner_are_said():
    assert verdict(np.linspace(1.5, 2.5, 10), extra_parameters=1)[1] == "AIC and BIC disagree."
    assert verdict(np.linspace(1, 3, 10), flags=(POOR_FIT,))[1] == "Even a fits badly."


@pytest.mark.parametrize("size", [5, 30, 200])
def test_the_signed_rank_test_is_scipys(size):
    differences = np.random.default_rng(size).normal(0.2, 1, size)
    known = stats.wilcoxon(differences, alternative="greater", correction=True)
    assert signed_rank_p(differences) == pytest.approx(known.pvalue)


def test_one_odd_time_is_far_out_but_a_second_population_or_a_long_tail_is_not():
    random = np.random.default_rng(0)
    usual = random.normal(300, 20, (40, 1))
    assert list(np.flatnonzero(far_out(np.vstack([usual[:5], [3000]])))) == [5]
    assert not far_out(np.vstack([usual, usual[:12] + 600])).any()
    assert not far_out(300 + random.exponential(40, (100, 1)).clip(max=250)).any()
