import pytest

from chronofit.errors import Refusal
from chronofit.fitting.formula import read_formula


def test_six_crossed_factors_are_within_the_limit():
    assert len(read_formula("~ " + " * ".join("abcdef"))) == 2**6


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (" * ".join("abcdefghijkl"), "at most 100 terms, not 4,096"),
        (" * ".join("abcdefghijklm"), "at most 12 columns"),
        (" * ".join(map(str, range(2, 60))), "cannot contain '2'"),
        (" * ".join(f"'{at}'" for at in range(60)), "cannot contain ''0''"),
        ("0 + `1`", "cannot contain '1'"),
    ],
)
def test_what_would_grow_too_large_or_be_misread_is_refused(formula, cause):
    with pytest.raises(Refusal, match=cause):
        read_formula(f"~ {formula}")
