import numpy as np
import pandas as pd
import pytest

from chronofit.settings import build
from chronofit.trials.dataset import Dataset
from chronofit.trials.screening import Screening, kept_range, screen, table_to_save
from chronofit.trials.table import Trials


def study():
    random = np.random.default_rng(0)
    hard, guess = random.random(1200) < 0.5, random.random(1200) < 0.1
    rt_ms = 350 + 400 * hard + random.lognormal(5, 0.6, 1200)
    frame = pd.DataFrame(
        {
            "participant": np.repeat(["a", "b", "c"], 400),
            "rt_ms": np.where(guess, random.uniform(80, 300, 1200), rt_ms).round(),
            "correct": 1.0 * (random.random(1200) < np.where(guess, 0.5, 0.95)),
            "level": np.where(hard, "hard", "easy"),
            "excluded": "",
        }
    )
    return Trials(frame)


def screened(marks=None, **settings):
    return screen(study(), build(Screening, settings), marks or {})


RULES = [
    {"cutoff_slow_ms": 1100, "cutoff_fast_ms": 200},
    {"own_cutoffs": "level=easy:..700; level=hard:250..1100"},
    {"own_cutoffs": "participant=a:..900; participant=b&level=easy:..650"},
    {"outlier_rule": "sd", "outlier_limit": 2},
    {"outlier_rule": "mad", "screen_within": "level", "cutoff_slow_ms": 1300},
    {"ewma_rule": "sustained"},
]


@pytest.mark.parametrize("settings", RULES)
def test_the_range_is_what_divides_kept_from_cut_also_in_a_saved_table(settings):
    trials = screened(**settings)
    saved = Trials(table_to_save(trials, build(Screening, settings)))
    assert list(saved.frame.columns) == list(study().frame.columns)
    for table in trials, screen(saved, Screening(), {}):
        (low, high), rt_ms = kept_range(table), table.numbers("rt_ms")
        assert not table.kept.all()
        assert np.array_equal((low <= rt_ms) & (rt_ms <= high), trials.kept)


def test_a_saved_table_gives_back_named_cut_offs_exactly():
    trials = screened(**RULES[1])
    again = screen(Trials(trials.frame), Screening(), {})
    assert np.array_equal(kept_range(again), kept_range(trials))


@pytest.mark.parametrize("settings", [{}, {"screening": "none", "cutoff_slow_ms": 900}])
def test_automatic_limits_and_marks_by_eye_set_no_range(settings):
    low, high = kept_range(screened({3: True}, **settings))
    assert (low == -np.inf).all()
    assert (high == np.inf).all()


def test_the_range_follows_the_rows_into_splits_and_halves():
    data = Dataset(study(), screening=build(Screening, RULES[1]), by="level", left_out={"b"})
    half = Dataset(data.chosen.take(np.arange(0, 800, 2)), by="level", prescreened=True)
    for parts in data.parts, half.parts:
        assert set(kept_range(parts["easy"])[1]) == {700}
        assert set(kept_range(parts["hard"])[0]) == {250}


def test_restoring_lifts_the_limit_for_that_trial_or_with_the_last_for_its_participant():
    slow = np.flatnonzero(study().numbers("rt_ms")[:400] > 1100).tolist()
    one = kept_range(screened({slow[0]: False}, cutoff_slow_ms=1100))[1]
    assert np.flatnonzero(one == np.inf).tolist() == slow[:1]
    every = kept_range(screened(dict.fromkeys(slow, False), cutoff_slow_ms=1100))[1]
    assert np.array_equal(every, np.repeat([np.inf, 1100, 1100], 400))
