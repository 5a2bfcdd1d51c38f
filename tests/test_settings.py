import pytest
from hypothesis import given
from hypothesis import strategies as st

from chronofit.catalogue import ANALYSES, SIMULATORS
from chronofit.core.errors import Refusal
from chronofit.core.words import natural_order
from chronofit.settings import as_texts, build, describe
from chronofit.trials.screening import Screening

CLASSES = {item.settings for item in (*ANALYSES.values(), *SIMULATORS.values())}
STOPPING = ANALYSES["stopping"].settings


@pytest.mark.parametrize("kind", sorted(CLASSES, key=str))
def test_defaults_read_back_from_their_text(kind):
    assert build(kind, as_texts(kind())) == kind()


def test_no_analysis_shares_a_name_with_screening():
    taken = {item.name for item in describe(Screening)}
    assert not [
        it.name for one in ANALYSES.values() for it in describe(one.settings) if it.name in taken
    ]


@given(st.floats(1, 1e5))
def test_numbers_keep_every_digit(value):
    assert build(STOPPING, as_texts(STOPPING(bandwidth=value))).bandwidth == value


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"resamples": "1.5"}, "whole number"),
        ({"resamples": "-1"}, "at least 0"),
        ({"bandwidth": "nan"}, "must be a number"),
        ({"rule": "best"}, "one of default, classic"),
        ({"models": ""}, "at least one"),
        ({"speed": "1"}, "no setting 'speed'"),
        ({"method": "moments", "models": "pause"}, "Only MMS and QMS"),
    ],
)
def test_a_bad_value_is_refused_with_the_rule(values, message):
    with pytest.raises(Refusal, match=message):
        build(STOPPING, values)


def test_names_sort_as_people_count():
    names = ["-50", "0.25", "0.5", "2", "10", "s2", "S10"]
    assert sorted(set(names), key=natural_order) == names
