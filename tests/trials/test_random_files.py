from random import Random

import pytest

from chronofit.core.errors import Refusal
from tests.trials.cases import CASES


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_the_outcome_is_right_or_a_refusal(case, tmp_path_factory):
    read = 0
    for seed in range(CASES[case]):
        try:
            case(Random(seed), tmp_path_factory.mktemp(f"seed{seed}_"))
            read += 1
        except Refusal as refusal:
            assert str(refusal).strip() and "enough memory" not in str(refusal), seed
    assert read > CASES[case] / 20
