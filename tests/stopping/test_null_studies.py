"""Quick versions of the benchmark of null studies. They catch a claim that is often false."""

import pytest

from tests.benchmarks.null_studies import CHECKS, PAPER, WHERE_TRUE, rates
from tests.benchmarks.stopping_worlds import DESIGNS, WORLDS, Plan

SLOW = "accounts", "stop_race", "joint_times", "joint_models"


@pytest.mark.parametrize("name", CHECKS)
def test_a_claim_is_seldom_made_where_it_is_false(name):
    plans = [Plan(design, world) for design in DESIGNS for world in WORLDS]
    if name in SLOW:  # Each world once, and the designs in turn.
        plans = [Plan(DESIGNS[at // 2 % 2], world, people=6) for at, world in enumerate(WORLDS)]
    studies = [CHECKS[name](plan, seed) for seed, plan in enumerate(plans, 100)]
    for claim in studies[0]:
        assert sum(made[claim] for made in studies) <= len(studies) // 8, claim


@pytest.mark.parametrize("check", WHERE_TRUE[:4])
def test_a_claim_is_made_where_it_is_true(check):
    assert list(rates(check, PAPER, 2).values()) == [1]
