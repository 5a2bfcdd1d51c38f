import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from hypothesis import given
from hypothesis import strategies as st

from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.trials.table import Trials


@pytest.fixture(scope="module")
def trials():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "level": random.choice([0.0, 2, 10], 200),
            "task": random.choice(["speed", "accuracy"], 200),
            "my theta": random.normal(size=200),
            "same": 3.0,
        }
    )
    return Trials(frame.assign(copy=frame["task"] + "!", twice=2 * frame["level"]))


def built(text, trials):
    return Design.parse(text).matrix(trials, "v")


@pytest.mark.parametrize(
    "text",
    [
        "~ 1",
        "~ 0 + task",
        "~ level",
        "~ C(level) * task",
        "~ 0 + C(level):task",
        "~ C(level) + task",
        "~ task * `my theta`",
        "~ 0 + task + task:level",
        "~ level:`my theta` + sqrt(level)",
    ],
)
def test_formulas_give_the_columns_that_formulaic_gives(text, trials):
    theirs = np.asarray(model_matrix(text, trials.frame, context={"sqrt": np.sqrt}))
    ours = np.broadcast_to(built(text, trials).span()[:, 1:], theirs.shape)
    assert sorted(map(tuple, ours.T.round(9))) == sorted(map(tuple, theirs.T.round(9)))


def test_conditions_and_coefficients_have_readable_names(trials):
    assert built("~ C(level)", trials).reported()[0] == ("0", "2", "10")
    assert built("~ task:C(level)", trials).reported()[0][0] == "accuracy, level=0"
    assert built("~ level", trials).reported()[0][:3] == ("intercept", "slope of level", "level=0")
    assert built("~ task * `my theta`", trials).reported()[0] == (
        "intercept",
        "change of intercept in speed",
        "slope of my theta",
        "change of slope of my theta in speed",
    )
    assert built("~ C(sign(`my theta`))", trials).names == ("intercept", "change for 1")


def test_nested_factors_and_absent_conditions_leave_a_full_rank(trials):
    assert built("~ task * copy", trials).k == 2
    some = trials.take((trials.frame["level"] > 0).to_numpy())
    assert built("~ C(level)", some).reported()[0] == ("2", "10")


def test_a_matrix_holds_cells_and_reads_back(trials):
    design = Design.explicit(["level"], ["base", "step"], {"0": 0.5, "2": [1, 0], "10": [1, 1]})
    assert Design.parse(str(design)) == design
    assert design.matrix(trials, "v").values(np.array([2.0, 1.0])).tolist() == [0.5, 2, 3]


def test_empty_cells_are_unusable():
    trials = Trials(pd.DataFrame({"x": [1, np.nan, 2, 3], "f": ["a", "b", "", None]}))
    assert Design.parse("~ x + f").usable(trials).tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("~ levl", "no column 'levl'"),
        ("~ same", "slope of same"),
        ("~ level + twice", "slope of twice"),
        ("~ C(level) + twice", "slope of twice"),
        ("~ log(level)", "does not exist"),
        ("~ log(task)", "holds text"),
        ("~ C(`my theta`)", "more than 100"),
        ("~ level^2", "square"),
        ("rt ~ level", "neither a number"),
        ("0,5", "neither a number|cannot contain|no column"),
        ("~ 0", "no terms"),
        ("nan", "cannot be held"),
        ("~ " + "*".join("abcdefghijklmnopqrstuvwxyz"), "at most 12"),
        ('{"by": "task", "rows": {"speed": [1]}}', "no row for 'accuracy'"),
        ('{"by": "task", "rows": {"speed": [1, 2], "accuracy": [2, 4]}}', "'b2' cannot be told"),
        ('{"by": "task", "rows": {"speed": [1, 2], "accuracy": [2]}}', "needs 2 numbers"),
        ('{"by": "task"}', "is written as"),
    ],
)
def test_refusals_name_the_cause(text, cause, trials):
    with pytest.raises(Refusal, match=cause):
        built(text, trials)


@pytest.mark.parametrize("form", ["~ {}", "~ C({})", "~ {{{}}}", "~ log({})", '{{"by": {}}}'])
def test_a_design_runs_no_code(form, trials, tmp_path):
    with pytest.raises(Refusal):
        built(form.format(f"open({str(tmp_path / 'ran')!r}, 'w')"), trials)
    assert not list(tmp_path.iterdir())


@given(st.text("~01+-*:/()`{}[]|.,'% Cxin", max_size=12))
def test_any_text_is_refused_or_reads_back(text):
    try:
        design = Design.parse(text)
    except Refusal:
        return
    assert Design.parse(str(design)) == design
