import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from chronofit.core.errors import Refusal
from chronofit.designs.formula import Variable, read_formula


def test_six_crossed_factors_are_within_the_limit():
    assert len(read_formula("~ " + " * ".join("abcdef"))) == 2**6


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (" * ".join("abcdefghijkl"), "at most 100 terms, not 4,096"),
        (" * ".join("abcdefghijklm"), "at most 12 columns"),
        (" * ".join(map(str, range(2, 60))), "cannot contain '2'"),
        (" * ".join(f"'{at}'" for at in range(60)), "cannot contain ''0''"),
        ("eval(level)", r"cannot contain 'eval\(level\)'"),
    ],
)
def test_what_would_grow_too_large_or_be_misread_is_refused(formula, cause):
    with pytest.raises(Refusal, match=cause):
        read_formula(f"~ {formula}")


@given(st.text(min_size=1, max_size=12))
@example("lambda")
@example("None")
@example("1")
@example("C")
@example("log")
@example("_0_")
@example("key_resp.rt")
@example("\N{MICRO SIGN}")
@example("a`b ~ (c)")
def test_any_column_name_can_stand_in_a_formula(name):
    plain, factor, logged = Variable(name), Variable(name, factor=True), Variable(name, "log")
    assert read_formula(f"~ 0 + {plain} + {factor}:{logged}") == ((plain,), (factor, logged))
